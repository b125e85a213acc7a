"""Decides which records a photo has, and which of them may contain text, by the rules of `visibility.py`."""

from collections.abc import Collection, Mapping, Sequence, Set
from dataclasses import dataclass
from datetime import datetime
from functools import partial

from bildtext.matching.selection import Candidate, select_matches
from bildtext.pipeline import visibility
from bildtext.pipeline.join.decision_state import DecisionState
from bildtext.pipeline.join.index import JoinCandidates
from bildtext.pipeline.join.versions import VersionSummary, resolve_envelope, select_content_version
from bildtext.schema.items import Status
from bildtext.schema.match import Match
from bildtext.schema.record import ArticleRef, PhotoRef, Record


@dataclass(frozen=True, slots=True)
class Pairing:
    """A public version of a photo, alone or with a public article, from which a caption may be composed."""

    photo: VersionSummary
    article: VersionSummary | None = None
    match: Match | None = None


@dataclass(frozen=True, slots=True)
class RecordPlan:
    """All records of one photo: those to caption, and those that must have no text."""

    pairings: tuple[Pairing, ...] = ()
    textless_records: tuple[Record, ...] = ()
    """The held and withdrawn records."""
    next_transition: datetime | None = None
    """The time at which the photo must be planned again, because an embargo ends or an item expires."""


@dataclass(frozen=True, slots=True)
class PhotoView:
    """A photo as a record sees it that may use the versions embedded in a given set of articles."""

    envelope: VersionSummary
    content: VersionSummary
    parent_envelope: VersionSummary | None
    """If the photo exists only inside other articles, that of the one that embeds the newest version."""


def plan_records(candidates: JoinCandidates, now: datetime, *, failed: bool = False) -> RecordPlan:
    """Return the records that the photo of `candidates` has at `now`: one per match, and possibly a photo-only one.

    The plan is empty if the photo has no valid version. With `failed`, every record that would be captioned is held
    instead, so that no outdated text stays published.
    """
    if not candidates.photo:
        return RecordPlan()
    photo_guid = candidates.photo[0].guid
    article_envelopes = {guid: resolve_envelope(versions) for guid, versions in candidates.articles.items()}
    package_envelopes = [resolve_envelope(versions) for versions in candidates.packages]
    public_guids = visibility.find_public_articles(article_envelopes, now)
    packaged_guids = visibility.find_packaged_articles(photo_guid, package_envelopes, now)
    parent_guids = visibility.find_parent_articles(photo_guid, candidates.articles, packaged_guids)
    valid_versions = visibility.select_valid_versions(
        candidates.photo, {guid: article_envelopes[guid] for guid in parent_guids}
    )
    if not valid_versions:
        return RecordPlan()

    resolve_view = partial(resolve_photo_view, candidates, valid_versions, article_envelopes)
    public_view = resolve_view(public_guids)
    matches = match_articles(public_view.content, candidates.articles, public_guids, packaged_guids)
    is_standalone = has_standalone_content(valid_versions)
    if not is_standalone:
        matches = [match for match in matches if match.kind == "link"]
    matches = apply_editor_matches(matches, candidates.decision_state, candidates.articles.keys())
    has_photo_only_record = needs_photo_only_record(
        matches, public_guids, candidates.decision_state, is_standalone=is_standalone
    )

    entries = []
    for match in [*matches, None] if has_photo_only_record else matches:
        view = resolve_view(public_guids | {match.guid}) if match and match.guid not in public_guids else public_view
        entries.append(plan_record(match, candidates, view, article_envelopes, now, failed=failed))
    return RecordPlan(
        tuple(entry for entry in entries if isinstance(entry, Pairing)),
        tuple(entry for entry in entries if isinstance(entry, Record)),
        visibility.find_next_transition([*candidates.photo, *article_envelopes.values(), *package_envelopes], now),
    )


def match_articles(
    photo: VersionSummary,
    articles: Mapping[str, Sequence[VersionSummary]],
    public_guids: Set[str],
    packaged_guids: Set[str],
) -> list[Match]:
    """Return the matches of `photo` among `articles`, sorted by guid.

    The matches with public articles are computed as if no other article existed, so they reveal nothing about one.
    Each non-public article gets the match that it would have if it alone became public.
    """
    if photo.photo is None:
        raise TypeError(f"photo must have a photo profile, got a summary of kind {photo.kind!r}")
    candidates = {guid: _build_candidate(versions) for guid, versions in articles.items()}
    public_candidates = [candidate for guid, candidate in candidates.items() if guid in public_guids]
    matches = select_matches(photo.photo, public_candidates, packaged_guids & public_guids)
    for guid, candidate in candidates.items():
        if guid in public_guids:
            continue
        if photo.guid in candidate.current.links:  # needs no comparison with the others, of which there may be many
            matches.append(Match(guid, "link"))
        else:
            matches_if_public = select_matches(
                photo.photo, [*public_candidates, candidate], packaged_guids & {guid, *public_guids}
            )
            matches += [match for match in matches_if_public if match.guid == guid]
    return sorted(matches, key=lambda match: match.guid)


def has_standalone_content(photo_versions: Sequence[VersionSummary]) -> bool:
    """Return True if the photo arrived outside an article, and as more than a notice of withdrawal or embargo."""
    return any(version.inside is None and not version.notice_only for version in photo_versions)


def apply_editor_matches(
    matches: Sequence[Match], decision_state: DecisionState, indexed_guids: Collection[str]
) -> list[Match]:
    """Return `matches` without the articles that editors removed, and with those they pinned, sorted by guid.

    A pinned article must be in `indexed_guids`. Once an editor has changed the photo's article, all similarity
    matches are dropped.
    """
    reassigned_guids = decision_state.added_articles | decision_state.removed_articles
    kept_matches = {
        match.guid: match
        for match in matches
        if match.guid not in reassigned_guids and not (reassigned_guids and match.kind == "similarity")
    }
    pinned_matches = {guid: Match(guid, "editor") for guid in decision_state.pinned_articles if guid in indexed_guids}
    return sorted((pinned_matches | kept_matches).values(), key=lambda match: match.guid)


def needs_photo_only_record(
    matches: Sequence[Match], public_guids: Collection[str], decision_state: DecisionState, *, is_standalone: bool
) -> bool:
    """Return True if no public article is matched, and the photo is standalone or an editor removed its article."""
    has_public_match = any(match.guid in public_guids for match in matches)
    return (is_standalone or bool(decision_state.removed_articles)) and not has_public_match


def resolve_photo_view(
    candidates: JoinCandidates,
    valid_versions: Sequence[VersionSummary],
    article_envelopes: Mapping[str, VersionSummary],
    visible_guids: Set[str],
) -> PhotoView:
    """Return the photo's view for a record whose own article and the public ones are `visible_guids`."""
    visible_versions = visibility.select_visible_versions(valid_versions, visible_guids)
    record_versions = visible_versions or valid_versions
    return PhotoView(
        visibility.resolve_photo_envelope(record_versions, candidates.photo),
        select_content_version(record_versions),
        None if visible_versions else article_envelopes[resolve_envelope(valid_versions).inside or ""],
    )


def plan_record(
    match: Match | None,
    candidates: JoinCandidates,
    view: PhotoView,
    article_envelopes: Mapping[str, VersionSummary],
    now: datetime,
    *,
    failed: bool = False,
) -> Pairing | Record:
    """Return the pairing to caption for `match` (None: the photo-only record), or its record without text.

    The record has no text if the photo or the matched article is restricted at `now`, or if the photo exists only
    inside other, non-public articles. It is also held if `failed` is set or either item failed to parse.
    """
    photo, photo_envelope = view.content, view.envelope
    envelopes = list(
        filter(None, [photo_envelope, article_envelopes[match.guid] if match else None, view.parent_envelope])
    )
    if restriction := visibility.find_restriction(envelopes, now):
        return build_textless_record(photo_envelope, match, article_envelopes, restriction)
    if failed:
        return build_textless_record(photo_envelope, match, article_envelopes, "failed")
    article = select_content_version(candidates.articles[match.guid]) if match else None
    if photo.notice_only or (article and article.notice_only):
        return build_textless_record(photo_envelope, match, article_envelopes, "unreadable")
    return Pairing(photo, article, match)


def build_textless_record(
    photo_envelope: VersionSummary, match: Match | None, article_envelopes: Mapping[str, VersionSummary], reason: str
) -> Record:
    """Return a record with only ids and `reason`: withdrawn for a withdrawal or an expiry, else held."""
    article = ArticleRef(match.guid, article_envelopes[match.guid].version, match.kind, match.score) if match else None
    return Record(
        photo=PhotoRef(photo_envelope.guid, photo_envelope.version),
        article=article,
        status="withdrawn" if reason in (Status.CANCELED, Status.WITHHELD, "expired") else "held",
        reasons=(reason,),
    )


def _build_candidate(versions: Sequence[VersionSummary]) -> Candidate:
    """Return the profile of an article's content version, with the headline stubs of its other `versions`."""
    current = select_content_version(versions)
    if current.article is None:
        raise TypeError(f"versions must have an article profile, got a summary of kind {current.kind!r}")
    others = sorted((version for version in versions if version is not current), key=lambda other: other.version_id)
    return Candidate(current.article, tuple(other.article.to_headline_stub() for other in others if other.article))
