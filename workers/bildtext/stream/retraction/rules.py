"""Decides which replayed records must lose their text.

A replay may pair a photo with another article than the live workers do, so each record is checked against the index
and not against the live record.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import datetime

from bildtext.pipeline import visibility
from bildtext.pipeline.join.decision_state import DecisionState
from bildtext.pipeline.join.store import Store
from bildtext.pipeline.join.versions import ItemId, VersionSummary, resolve_envelope
from bildtext.pipeline.review_overrides import REJECTED
from bildtext.schema.record import PhotoRef, Record, Review
from bildtext.stream.retraction.replayed_records import ReplayedRecord

_FINAL_REASONS = ("canceled", "superseded")


@dataclass(slots=True)
class RetractionPlan:
    """The records to send to replay topics now, and when to check again."""

    retractions: list[tuple[ReplayedRecord, Record]] = field(default_factory=list)
    """Each outdated entry with the record without text that replaces it."""
    expiry_times: dict[str, datetime] = field(default_factory=dict)
    """By photo guid, the next time at which one of its records expires."""


def plan_retractions(entries: Sequence[ReplayedRecord], store: Store, now: datetime) -> RetractionPlan:
    """Return the changes that the state of `store` at `now` requires of `entries`. Blocks on `store`."""
    plan = RetractionPlan()
    entries = [entry for entry in entries if entry.textless_reason not in _FINAL_REASONS]
    if not entries:
        return plan
    photo_guids = list({entry.photo.guid for entry in entries})
    photos = store.get_summaries([ItemId("photo", guid) for guid in photo_guids])
    decision_states = dict(
        zip(photo_guids, map(DecisionState.from_decisions, store.get_decisions(photo_guids)), strict=True)
    )
    article_guids = {entry.article_guid for entry in entries}
    article_guids |= {version.inside for versions in photos.values() for version in versions}
    articles = store.get_summaries([ItemId("article", guid) for guid in article_guids if guid])
    article_envelopes = {item_id.guid: resolve_envelope(versions) for item_id, versions in articles.items() if versions}
    for entry in entries:
        guid = entry.photo.guid
        envelopes = _find_envelopes(entry, photos[ItemId("photo", guid)], article_envelopes, now)
        record = _build_restricted_record(entry, envelopes, now) or _build_rejected_record(entry, decision_states[guid])
        if record and record.reasons[0] != entry.textless_reason:
            plan.retractions.append((entry, record))
        for envelope in envelopes:
            if envelope.expires and envelope.expires > now:
                plan.expiry_times[guid] = min(envelope.expires, plan.expiry_times.get(guid, envelope.expires))
    return plan


def _find_envelopes(
    entry: ReplayedRecord,
    photo_versions: Sequence[VersionSummary],
    article_envelopes: Mapping[str, VersionSummary],
    now: datetime,
) -> list[VersionSummary]:
    """Return the envelopes whose restrictions apply to `entry`.

    They are the photo's, the article's, and those of the articles that embed the replayed photo version if it has no
    public source. An envelope that is older than the replayed version counts only if canceled, since a replay also
    reads input that the live workers have not reached.
    """
    envelopes = []
    if photo_versions:
        parent_guids = {version.inside for version in photo_versions if version.inside}
        hidden_guids = {
            guid
            for guid in parent_guids - {entry.article_guid}
            if guid in article_envelopes and not article_envelopes[guid].is_public(now)
        }
        visible = visibility.select_visible_versions(photo_versions, parent_guids - hidden_guids)
        envelopes.append(visibility.resolve_photo_envelope(visible or photo_versions, photo_versions))
        sources = [version for version in photo_versions if version.version == entry.photo.version] or photo_versions
        if all(version.inside in hidden_guids for version in sources):
            envelopes += [article_envelopes[version.inside] for version in sources if version.inside]
    if entry.article and entry.article.guid in article_envelopes:
        envelopes.append(article_envelopes[entry.article.guid])
    replayed_versions = {ItemId("photo", entry.photo.guid): entry.photo.version}
    if entry.article:
        replayed_versions[ItemId("article", entry.article.guid)] = entry.article.version
    return [
        envelope
        for envelope in envelopes
        if envelope.version >= replayed_versions.get(envelope.item_id, 0)
        or visibility.find_restriction([envelope], now) == "canceled"
    ]


def _build_restricted_record(
    entry: ReplayedRecord, envelopes: Sequence[VersionSummary], now: datetime
) -> Record | None:
    """Return the record without text that replaces `entry` if one of `envelopes` is not public at `now`, else None."""
    if not (restriction := visibility.find_restriction(envelopes, now)):
        return None
    versions = {envelope.item_id: envelope.version for envelope in envelopes}
    photo, article = entry.photo, entry.article
    return Record(
        photo=PhotoRef(photo.guid, versions.get(ItemId("photo", photo.guid), photo.version)),
        article=article and replace(article, version=versions.get(ItemId("article", article.guid), article.version)),
        status="held" if restriction == "embargo" else "withdrawn",
        reasons=(restriction,),
    )


def _build_rejected_record(entry: ReplayedRecord, decision_state: DecisionState) -> Record | None:
    """Return the withdrawal of `entry` if an editor has rejected it or removed its article, else None.

    An undecided photo-only record follows a rejection of the photo with any article: the live workers have superseded
    it, so no editor can reject it.
    """
    record = Record(photo=entry.photo, article=entry.article, status="withdrawn", reasons=("superseded",))
    own_decision = decision_state.get_effective_decision(entry.article_guid)
    decisions = [own_decision] if own_decision or entry.article else decision_state.latest_decisions.values()
    if rejection := next((decision for decision in decisions if decision and decision.action == "reject"), None):
        review = Review(rejection.id, rejection.action, rejection.editor, rejection.time)
        return replace(record, reasons=(REJECTED,), review=review)
    return record if entry.article_guid in decision_state.removed_articles else None
