"""Ranking of an item's versions. Which versions apply depends on their set, never on their order of arrival."""

import hashlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, fields, replace
from datetime import UTC, datetime
from typing import Annotated, Literal, NamedTuple

from pydantic import Field

from bildtext.matching.profiles import ArticleProfile, PhotoProfile, build_article_profile, build_photo_profile
from bildtext.models.interface import Features
from bildtext.schema.analysis import Analysis, Story
from bildtext.schema.items import Article, Envelope, Item, Package, Photo, Status, get_strictest_status
from bildtext.wire.parsing.embargo import get_latest_time
from bildtext.wire.parsing.envelope import GENERATED_GUID_PREFIX, build_picture_guid
from bildtext.wire.parsing.expiry import get_earliest_time

ItemKind = Literal["article", "photo", "package"]
_MIN_TIMESTAMP = datetime.min.replace(tzinfo=UTC)


class ItemId(NamedTuple):
    """Identifies an item across all its versions."""

    kind: ItemKind
    guid: str


@dataclass(frozen=True, slots=True, kw_only=True)
class ItemVersion:
    """One received version of an item with its model outputs, without pixels. The fields are stored in `wire.state`."""

    item: Annotated[Item, Field(discriminator="kind")]
    features: Features | None = None
    analysis: Analysis = field(default_factory=Analysis)
    embeddings: tuple[bytes, ...] = ()
    """One per passage of `analysis`."""
    husk: bool = False
    """True for a headline stub: a superseded article reduced to its headline, which photos may still quote."""
    origin: str = ""
    """The address (topic/partition/offset) of the input message that contains the photo's pixels."""

    @property
    def story(self) -> Story:
        """The article with its analysis and embeddings. Raises `TypeError` if the item is not an article."""
        if not isinstance(self.item, Article):
            raise TypeError(f"story requires item.kind 'article', got {self.item.kind!r}")
        return Story(self.item, self.analysis, self.embeddings)


@dataclass(frozen=True, slots=True, kw_only=True)
class VersionSummary(Envelope):
    """The part of an `ItemVersion` that ranking and matching need. The fields are stored in Redis.

    A job reads many summaries and few full versions.
    """

    kind: ItemKind
    has_pixels: bool = False
    has_newsml: bool = False
    restriction_count: int = 0
    """The number of a photo's usage terms."""
    picture_guid: str | None = None
    """For a photo whose guid was generated from other content than its image: the guid that its image would give."""
    inside: str | None = None
    """The guid of the article in which this version of a photo was embedded; None for a standalone item."""
    inside_version: int = 0
    """The version number of that article."""
    husk: bool = False
    """True if the version is a headline stub."""
    photo: PhotoProfile | None = None
    article: ArticleProfile | None = None
    ties: tuple[tuple[str, str], ...] = ()
    """The (photo guid, article guid) pairs of a package."""

    @property
    def item_id(self) -> ItemId:
        return ItemId(self.kind, self.guid)

    @property
    def version_id(self) -> str:
        """A 16-digit hash that distinguishes the versions of one item, including those with equal version numbers.

        It is part of the key in `wire.state`, so its inputs and their formatting must not change.
        """
        created, embargo = (timestamp and timestamp.timestamp() for timestamp in (self.version_created, self.embargo))
        id_parts = (self.version, self.status.value, self.notice_only, self.inside, created, embargo, self.content_hash)
        id_text = "|".join(map(str, id_parts))
        # An edit that restores earlier metadata has the earlier content hash, but is a version of its own.
        if self.metadata_modified and self.metadata_modified > (self.version_created or _MIN_TIMESTAMP):
            id_text += f"|{self.metadata_modified.timestamp()}"
        return hashlib.sha256(id_text.encode()).hexdigest()[:16]


def _get_envelope_fields(item: Envelope) -> dict[str, object]:
    return {envelope_field.name: getattr(item, envelope_field.name) for envelope_field in fields(Envelope)}


def build_ranking_summary(item: Item) -> VersionSummary:
    """Return a summary without matching data, which suffices to rank `item` before the models have run."""
    summary = VersionSummary(kind=item.kind, **_get_envelope_fields(item))  # type: ignore[arg-type]
    if isinstance(item, Photo):
        is_generated = item.guid.startswith(GENERATED_GUID_PREFIX)
        picture_guid = build_picture_guid(item.picture_hash) if item.picture_hash and is_generated else None
        return replace(
            summary,
            has_pixels=item.picture_hash is not None,
            has_newsml=bool(item.newsml),
            restriction_count=len(item.restrictions),
            picture_guid=None if picture_guid == item.guid else picture_guid,
            inside=item.inside,
            inside_version=item.inside_version,
        )
    return summary


def build_summary(version: ItemVersion) -> VersionSummary:
    """Return the complete summary of `version`, with its matching profile or its package links."""
    summary = build_ranking_summary(version.item)
    match version.item:
        case Photo():
            return replace(summary, photo=build_photo_profile(version.item, version.features))
        case Article():
            profile = build_article_profile(version.story)
            return replace(summary, article=profile.to_headline_stub() if version.husk else profile, husk=version.husk)
        case Package():
            return replace(summary, ties=version.item.ties)


def build_headline_stub(article: Article) -> ItemVersion:
    """Return a version with only the envelope, headline and language of `article`, to replace a superseded one."""
    stub = Article(headline=article.headline, language=article.language, **_get_envelope_fields(article))  # type: ignore[arg-type]
    return ItemVersion(item=stub, husk=True)


def _get_file_times(summary: VersionSummary) -> tuple[datetime, ...]:
    """Return the times that order the image files of one photo, the most reliable first."""
    times = summary.metadata_modified, summary.file_modified or summary.received, summary.received
    return tuple(time or _MIN_TIMESTAMP for time in times)


def _get_rank(summary: VersionSummary) -> tuple[object, ...]:
    """Return the sort key by which the greatest version is the newest."""
    return (
        summary.status is Status.CANCELED,  # a cancellation is final, whatever its version number
        summary.version,
        not summary.notice_only,
        summary.has_pixels,
        summary.inside is None,
        summary.version_created or _MIN_TIMESTAMP,
        summary.status is Status.WITHHELD,
        summary.has_newsml,
        *_get_file_times(summary),
        # Of two copies of one version, such as two releases parsed from one file, the more restricted one wins.
        summary.embargo or _MIN_TIMESTAMP,
        summary.expires is not None,
        summary.restriction_count,
        summary.content_hash,
        summary.version_id,
    )


def _get_rank_preferring_parsed(summary: VersionSummary) -> tuple[object, ...]:
    """Return a sort key that ranks usable versions that failed to parse below all others."""
    return summary.status is not Status.USABLE or not summary.notice_only, *_get_rank(summary)


def _get_rank_by_time(summary: VersionSummary) -> tuple[object, ...]:
    """Return a sort key that orders by version number and creation time before status and pixels."""
    return (
        summary.version,
        summary.version_created or _MIN_TIMESTAMP,
        summary.status is Status.WITHHELD,
        summary.expires is not None and summary.notice_only,
        *_get_rank(summary),
    )


def _select_newest_file(summaries: Iterable[VersionSummary]) -> VersionSummary:
    """Return the newest of versions that all came from image files: a cancellation, else by their file times."""
    return max(
        summaries, key=lambda summary: (summary.status is Status.CANCELED, _get_file_times(summary), _get_rank(summary))
    )


def select_newest(summaries: Iterable[VersionSummary]) -> VersionSummary:
    """Return the highest-ranked version: a cancellation, else the highest version number, with fixed tie-breaks."""
    return max(summaries, key=_get_rank)


def _select_authoritative(summaries: Sequence[VersionSummary]) -> list[VersionSummary]:
    """Return the versions, possibly identical, whose restrictions apply to the item.

    These are the newest; the newest that parsed, because a rejected version lifts no restriction; and the last one
    sent, because a notice has no pixels and so loses to another version with the same number. Image files have
    no version numbers, so among them these are the newest file and the one that supplies the text.
    """
    if all(summary.received for summary in summaries):
        return [_select_newest_file(summaries), select_content_version(summaries)]
    return [max(summaries, key=get_rank) for get_rank in (_get_rank, _get_rank_preferring_parsed, _get_rank_by_time)]


def resolve_envelope(summaries: Sequence[VersionSummary]) -> VersionSummary:
    """Return the newest of an item's `summaries`, with the strictest status, embargo and expiry that apply to it."""
    if len(summaries) == 1:  # fast path for most of a job's candidates
        return summaries[0]
    authoritative = _select_authoritative(summaries)
    status = get_strictest_status(*(summary.status for summary in authoritative))
    return replace(
        authoritative[0],
        status=status,
        embargo=get_latest_time(*(summary.embargo for summary in authoritative)),
        expires=get_earliest_time(*(summary.expires for summary in authoritative)),
    )


def select_content_version(summaries: Sequence[VersionSummary]) -> VersionSummary:
    """Return the version that supplies the item's text: the newest usable, fully parsed one, else the newest.

    A withdrawal may contain no text, so a withdrawn item is matched by its last usable version.
    """
    parsed = [summary for summary in summaries if summary.status is Status.USABLE and not summary.notice_only]
    if parsed and all(summary.received for summary in parsed):
        return _select_newest_file(parsed)
    return select_newest(parsed or summaries)


def find_superseded(summaries: Sequence[VersionSummary]) -> list[VersionSummary]:
    """Return those of an item's `summaries` that can never again determine its status, embargo or content.

    A photo keeps its best versions from each article that embedded it, because one of those may be non-public. It
    also keeps the image files that lost only by their time of arrival, so that a redelivery is recognised as one.
    """
    kept_ids = set()
    siblings_by_parent: dict[str | None, list[VersionSummary]] = {}
    for summary in summaries:
        siblings_by_parent.setdefault(summary.inside, []).append(summary)
    for siblings in siblings_by_parent.values():
        content = select_content_version(siblings)
        kept_ids |= {summary.version_id for summary in (*_select_authoritative(siblings), content)}
        if content.received:
            kept_ids |= {
                summary.version_id
                for summary in siblings
                if not summary.received or summary.metadata_modified == content.metadata_modified
            }
    return [summary for summary in summaries if summary.version_id not in kept_ids]
