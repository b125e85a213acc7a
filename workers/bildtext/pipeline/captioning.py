"""Builds the records of photos from the newest state of the index."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from itertools import compress, islice
from operator import not_
from typing import Self

from bildtext.captions.compose import compose_record, prefetch_parses
from bildtext.captions.editing import apply_edited_texts
from bildtext.models.interface import Captioner, Features, Scene
from bildtext.pipeline.join.decision_state import DecisionState
from bildtext.pipeline.join.index import JoinCandidates, JoinIndex
from bildtext.pipeline.join.store import StaleReadError, Store
from bildtext.pipeline.join.versions import select_newest
from bildtext.pipeline.model_cache import describe_scenes
from bildtext.pipeline.plan import Pairing, plan_records
from bildtext.pipeline.record_cache import MIN_CACHED_RECORD_COUNT, ComposedRecord, RecordCache
from bildtext.pipeline.redaction import NameRedactor, build_redactor, list_short_names, redact_record
from bildtext.pipeline.review_overrides import apply_decisions, compute_basis_hash
from bildtext.schema.analysis import Story
from bildtext.schema.decisions import Approval
from bildtext.schema.items import Photo
from bildtext.schema.match import Match
from bildtext.schema.reasons import Reason
from bildtext.schema.record import Record
from bildtext.settings import Settings


@dataclass(frozen=True, slots=True)
class CaptionOptions:
    """The settings that affect the text of a caption."""

    language: str = "de"
    """The default for items that declare no language."""
    max_length: int | None = None

    @classmethod
    def from_settings(cls, settings: Settings) -> Self:
        """Take the options from the settings `language` and `max_caption_length`."""
        return cls(settings.language, settings.max_caption_length)


@dataclass(frozen=True, slots=True)
class CaptionSources:
    """The inputs from which one record's texts are composed."""

    photo: Photo
    features: Features | None
    story: Story | None
    match: Match | None
    language: str


@dataclass(frozen=True, slots=True)
class CaptionResult:
    """A record with the sources and the scene description from which it was composed."""

    record: Record
    sources: CaptionSources | None = None
    """None for a record without text."""
    scene: Scene | None = None
    redactor: NameRedactor = field(default_factory=NameRedactor)
    """Whatever outputs text of `sources` must pass it through this."""

    @property
    def photo(self) -> Photo | None:
        return self.sources.photo if self.sources else None


@dataclass(frozen=True, slots=True)
class PhotoResults:
    """All current records of one photo, and when they must be rebuilt because of an embargo's end or an expiry."""

    guid: str
    version: int
    results: tuple[CaptionResult, ...]
    next_transition: datetime | None
    skipped_pairings: tuple[Pairing, ...] = ()
    """The pairings that were not composed. Whatever is published under their keys stays."""

    @property
    def has_explicit_match(self) -> bool:
        """True if a record with text is matched by "link", "reference" or "title"."""
        matches = [result.sources.match for result in self.results if result.sources]
        return any(match and match.kind not in ("similarity", "editor") for match in matches)


def caption_photos(
    photo_guids: Sequence[str],
    index: JoinIndex,
    captioner: Captioner,
    options: CaptionOptions,
    now: datetime,
    published_articles: Mapping[str, Collection[str]] | None = None,
    *,
    failed: bool = False,
    should_compose: Callable[[JoinCandidates, Pairing], bool] = lambda *_: True,
    record_cache: RecordCache | None = None,
) -> list[PhotoResults]:
    """Return the records that each photo has at time `now`, omitting photos that `index` does not contain.

    `published_articles` maps a photo's guid to the articles with which it already has a record. With `failed`, no
    text is composed and the records that would have text are held. A pairing for which `should_compose` is False gets
    no record. Blocks on the store and on `captioner`. Raises `StaleReadError` if a version is superseded during the
    call.
    """
    all_candidates = [
        candidates for candidates in index.find_candidates(photo_guids, published_articles or {}) if candidates.photo
    ]
    plans = [plan_records(candidates, now, failed=failed) for candidates in all_candidates]
    selections = [
        [should_compose(candidates, pairing) for pairing in plan.pairings]
        for candidates, plan in zip(all_candidates, plans, strict=True)
    ]
    # A record depends on the short names of all its photo's articles, so skipped pairings are loaded too.
    loaded = [
        *zip(plan.pairings, flags, strict=True) for plan, flags in zip(plans, selections, strict=True) if any(flags)
    ]
    loaded_sources = load_sources([pairing for pairing, _ in loaded], index.store, options.language)
    short_names: defaultdict[str, dict[str, None]] = defaultdict(dict)
    for sources in loaded_sources:
        short_names[sources.photo.guid] |= dict.fromkeys(list_short_names(sources.story))
    all_sources = list(compress(loaded_sources, (is_selected for _, is_selected in loaded)))
    inputs = list(zip(all_sources, _describe_sources(all_sources, index.store, captioner), strict=True))
    prefetch_parses((sources.photo, scene, sources.language) for sources, scene in inputs)
    remaining_inputs = iter(inputs)
    photos = []
    for candidates, plan, flags in zip(all_candidates, plans, selections, strict=True):
        guid, cache = candidates.photo[0].guid, record_cache if sum(flags) >= MIN_CACHED_RECORD_COUNT else None
        photo_inputs = islice(remaining_inputs, sum(flags))
        results = _compose_results(photo_inputs, tuple(short_names[guid]), candidates.decision_state, options, cache)
        photos.append(
            PhotoResults(
                guid,
                select_newest(candidates.photo).version,
                (*results, *map(CaptionResult, plan.textless_records)),
                plan.next_transition,
                tuple(compress(plan.pairings, map(not_, flags))),
            )
        )
    return photos


def _compose_results(
    inputs: Iterable[tuple[CaptionSources, Scene | None]],
    short_names: tuple[str, ...],
    decision_state: DecisionState,
    options: CaptionOptions,
    cache: RecordCache | None,
) -> Iterator[CaptionResult]:
    """Yield the result for each of one photo's `inputs`, taking unchanged records from `cache`."""
    shared_hash = hash((short_names, repr(decision_state), options)) if cache else 0
    for sources, scene in inputs:
        compose = partial(_compose_record, sources, scene, short_names, decision_state, options)
        if cache:
            # Each article that embeds the photo brings a version that differs in these fields, which no caption uses.
            photo = replace(sources.photo, inside=None, inside_version=0, version_created=None, content_hash="")
            key = photo.guid, sources.story and sources.story.article.guid
            record, redactor = cache.get_or_compose(key, (replace(sources, photo=photo), scene, shared_hash), compose)
        else:
            record, redactor = compose()
        yield CaptionResult(record) if record.status == "withdrawn" else CaptionResult(record, sources, scene, redactor)


def _compose_record(
    sources: CaptionSources,
    scene: Scene | None,
    short_names: Collection[str],
    decision_state: DecisionState,
    options: CaptionOptions,
) -> ComposedRecord:
    """Compose one record from `sources` and `scene`, and apply the editors' decisions to it.

    `short_names` are the names that any of the photo's public articles shortens.
    """
    compose = partial(
        compose_record,
        sources.photo,
        sources.features,
        scene,
        sources.story,
        sources.match,
        language=sources.language,
        max_length=options.max_length,
    )
    record = _flag_unreadable_dates(compose(), sources)
    redactor = build_redactor(sources.photo, sources.story, short_names, record)
    record = generated_record = redact_record(record, redactor)

    def apply_approved_texts(approval: Approval) -> Record:
        base_record = (
            redact_record(compose(confirmed_person=approval.person), redactor) if approval.person else generated_record
        )
        caption, alt_text = approval.caption or base_record.caption or "", approval.alt_text or base_record.alt_text
        return apply_edited_texts(base_record, sources.photo, sources.story, caption=caption, alt_text=alt_text)

    if decision_state.last_number:
        basis_hash = compute_basis_hash(sources.photo, sources.story.article if sources.story else None)
        record = apply_decisions(record, decision_state, basis_hash, apply_approved_texts)
    return record, redactor


def _flag_unreadable_dates(record: Record, sources: CaptionSources) -> Record:
    """Return `record`, sent to review if its photo or article has a date field that could not be parsed."""
    if sources.photo.unreadable_dates or (sources.story and sources.story.article.unreadable_dates):
        return replace(record, status="review", reasons=(*record.reasons, Reason.UNREADABLE_DATE.value))
    return record


def load_sources(pairings: Sequence[Pairing], store: Store, default_language: str) -> list[CaptionSources]:
    """Read the full photo and article of each pairing from `store`, in one blocking call.

    The language is the photo's, else the article's, else `default_language`. Raises `StaleReadError` if a version has
    been deleted or reduced to a headline stub since the pairings were planned.
    """
    summaries = {
        (summary.item_id, summary.version_id): summary
        for pairing in pairings
        for summary in (pairing.photo, pairing.article)
        if summary
    }
    versions = {}
    for key, version in zip(summaries, store.get_versions(list(summaries.values())), strict=True):
        if version is None or version.husk:
            raise StaleReadError("an item version was superseded while it was being captioned")
        versions[key] = version
    all_sources = []
    for pairing in pairings:
        version = versions[pairing.photo.item_id, pairing.photo.version_id]
        if not isinstance(version.item, Photo):
            raise TypeError(f"pairing.photo must have kind 'photo', got {version.item.kind!r}")
        story = versions[pairing.article.item_id, pairing.article.version_id].story if pairing.article else None
        language = version.item.language or (story.article.language if story else None) or default_language
        all_sources.append(CaptionSources(version.item, version.features, story, pairing.match, language))
    return all_sources


def _describe_sources(all_sources: Sequence[CaptionSources], store: Store, captioner: Captioner) -> list[Scene | None]:
    """Return the scene description for each entry, or None if it has no image, with one model call per language."""
    features_by_language: defaultdict[str, dict[int, Features]] = defaultdict(dict)
    for index, sources in enumerate(all_sources):
        if sources.features:
            features_by_language[sources.language][index] = sources.features
    scenes: dict[int, Scene | None] = {}
    for language, features in features_by_language.items():
        scenes.update(zip(features, describe_scenes(list(features.values()), language, store, captioner), strict=True))
    return [scenes.get(index) for index in range(len(all_sources))]
