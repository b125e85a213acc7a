"""Composes the record for a photo, alone or with one article."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import replace
from itertools import islice

from bildtext.captions.caption_builder import CaptionBuilder, build_wire_caption
from bildtext.captions.facts.description import build_sentence_text, partition_sentences
from bildtext.captions.facts.extraction import Facts, build_scene_text, extract_facts
from bildtext.captions.facts.parsing import MAX_SENTENCE_LENGTH
from bildtext.captions.facts.pictured_people import Person, get_listed_persons
from bildtext.captions.generation.alt_text import build_alt_text
from bildtext.captions.generation.provenance import list_entities
from bildtext.context.analyser import parse_texts
from bildtext.context.selector.model import Selector, get_candidate_people
from bildtext.language.registry import REGISTRY, get_language
from bildtext.models.interface import Features, Scene
from bildtext.schema.analysis import Story
from bildtext.schema.items import Photo
from bildtext.schema.match import Match
from bildtext.schema.reasons import Reason
from bildtext.schema.record import ArticleRef, Entity, PhotoRef, Record, Suggestion
from bildtext.schema.sourced_text import SourcedText, copy_span, join_texts
from bildtext.wire.agency_caption.parser import parse_caption
from bildtext.wire.agency_caption.parts import CaptionParts

_MAX_PREFETCH_PHOTOS = 256


def compose_record(
    photo: Photo,
    features: Features | None,
    scene: Scene | None,
    story: Story | None,
    match: Match | None,
    *,
    language: str,
    max_length: int | None = None,
    selector: Selector | None = None,
    confirmed_person: str | None = None,
) -> Record:
    """Compose the record for `photo` and, optionally, one article. Its status is "ready" or "review".

    The result is deterministic. `selector` replaces the shipped person selector, as cross-validation requires.
    `confirmed_person` is the name of a suggested person whom an editor recognised in the image; it is ignored if the
    article lacks that name or the photo names its own people.
    """
    parts = parse_caption(photo)
    reasons = [Reason.NO_PIXELS] if features is None and scene is None else []
    scene = scene if scene and scene.language == language and scene.text.strip() else None
    record = Record(
        photo=PhotoRef(photo.guid, photo.version),
        article=_build_article_ref(story, match) if story else None,
        status="ready",
        language=language,
        scene=scene.text if scene else None,
        credit=photo.credit or parts.credit or None,
        restrictions=tuple(dict.fromkeys(photo.restrictions + parts.restrictions)),
        topics=(story.analysis.topics if story else ()) or photo.topics,
        model=scene.model if scene else None,
        machine_written=("scene",) if scene else (),
    )
    if language in REGISTRY:
        builder = CaptionBuilder(
            extract_facts(photo, parts, scene, story, get_language(language)), features, match, max_length, selector
        )
        record = _add_generated_texts(record, builder, _find_confirmed_people(builder.facts, confirmed_person))
        reasons += builder.find_review_reasons()
    else:
        record = _add_agency_text(record, photo, parts)
        reasons.append(Reason.UNSUPPORTED_LANGUAGE)
    if match and not match.certain:
        reasons.append(Reason.UNCERTAIN_MATCH)
    if max_length is not None and len(record.caption or "") > max_length:
        reasons.append(Reason.TOO_LONG)
    reason_codes = tuple(reason.value for reason in Reason if reason in reasons)
    return replace(record, status="review" if reason_codes else "ready", reasons=reason_codes)


def prefetch_parses(photos: Iterable[tuple[Photo, Scene | None, str]]) -> None:
    """Parse the sentences of several photos in one batch per language, to warm the cache for `compose_record`.

    Each element of `photos` is (photo, scene, language code). Only the first `_MAX_PREFETCH_PHOTOS` are parsed.
    """
    texts: defaultdict[str, list[str]] = defaultdict(list)
    for photo, scene, code in islice(photos, _MAX_PREFETCH_PHOTOS):
        if code in REGISTRY:
            language = get_language(code)
            sentences = partition_sentences(photo.guid, parse_caption(photo), language)[0][:2]
            sentences += [build_scene_text(scene, language)] if scene and scene.language == code else []
            texts[code] += [sentence.text for sentence in sentences if len(sentence) <= MAX_SENTENCE_LENGTH]
    for code, language_texts in texts.items():
        parse_texts(language_texts, code)


def build_fallback_wire_caption(caption: str, credit: str | None) -> str:
    """Return "caption (credit)", the wire caption for a language without caption rules."""
    return f"{caption} ({credit})" if credit and caption else caption


def _find_confirmed_people(facts: Facts, name: str | None) -> tuple[Person, ...]:
    """Return the article's person called `name` as a 1-tuple; empty if absent or if the photo names its own people."""
    if name is None or facts.story is None or facts.people.pictured:
        return ()
    guid, candidates = facts.story.article.guid, get_candidate_people(facts.story)
    return tuple(Person(copy_span(guid, entity.name)) for entity in candidates if entity.name.text == name)[:1]


def _add_generated_texts(record: Record, builder: CaptionBuilder, confirmed_people: tuple[Person, ...]) -> Record:
    """Return `record` with the texts from `builder` and their entities, suggestions and excerpts."""
    caption, suggestions = (
        builder.build_caption(confirmed_people),
        [] if confirmed_people else builder.build_suggestions(),
    )
    facts = (
        replace(builder.facts, people=replace(builder.facts.people, pictured=confirmed_people))
        if confirmed_people
        else builder.facts
    )
    texts = {
        "caption": caption,
        "wire_caption": build_wire_caption(caption, facts, record.credit),
        "draft": builder.build_draft(confirmed_people) if facts.scene else SourcedText(),
        "alt_text": build_alt_text(facts),
    }
    return replace(
        record,
        caption=caption.text or None,
        wire_caption=texts["wire_caption"].text or None,
        draft=texts["draft"].text or None,
        alt_text=texts["alt_text"].text or None,
        entities=list_entities(
            facts, [*texts.values(), *(text for _, text, _ in suggestions)], builder.agency_sentences
        ),
        suggestions=tuple(Suggestion(name, text.text, confidence) for name, text, confidence in suggestions),
        excerpts=caption.get_excerpts(),
        machine_written=record.machine_written + tuple(name for name, text in texts.items() if text.is_generated),
    )


def _add_agency_text(record: Record, photo: Photo, parts: CaptionParts) -> Record:
    """Return `record` with the agency's sentences as its caption, for a language without caption rules."""
    fixture = [copy_span(photo.guid, parts.fixture.line) + "."] if parts.fixture else []
    notes = ["(" + copy_span(photo.guid, span) + ")" for span in parts.note_spans]
    caption = join_texts(
        [*fixture, *(build_sentence_text(photo.guid, sentence) for sentence in parts.sentences), *notes]
    )
    names = [person.name.segments[0] for person in get_listed_persons(photo)]
    return replace(
        record,
        caption=caption.text or None,
        wire_caption=build_fallback_wire_caption(caption.text, record.credit) or None,
        entities=tuple(Entity(name.text, "PER", True, name.source) for name in names if name.source),
        excerpts=caption.get_excerpts(),
    )


def _build_article_ref(story: Story, match: Match | None) -> ArticleRef:
    match = match or Match(story.article.guid, "link")
    return ArticleRef(story.article.guid, story.article.version, match.kind, match.score)
