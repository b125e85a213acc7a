"""Applies editors' decisions to generated records, and flags an approval whose sources were corrected since."""

import hashlib
import json
from collections.abc import Callable
from dataclasses import replace

from bildtext.pipeline.join.decision_state import DecisionState
from bildtext.schema.decisions import Approval
from bildtext.schema.items import Article, Photo
from bildtext.schema.reasons import Reason
from bildtext.schema.record import Record, Review

REJECTED = "rejected"


def compute_basis_hash(photo: Photo, article: Article | None) -> str:
    """Return a hash of the source fields that an editor checks a caption against.

    A new version with the same hash is not a correction. The hash is stored in `Approval.basis`, so its inputs and
    their formatting must not change.
    """
    location = photo.place.city, photo.place.area, photo.place.country
    photo_fields = photo.picture_hash, photo.caption, photo.long_caption, photo.persons, location, str(photo.taken)
    article_fields = article and (article.guid, article.headline, article.teaser, article.body)
    return hashlib.sha256(json.dumps([photo_fields, article_fields]).encode()).hexdigest()[:20]


def apply_decisions(
    record: Record, decision_state: DecisionState, basis_hash: str, apply_approved_texts: Callable[[Approval], Record]
) -> Record:
    """Return the generated `record` with the texts, status, reasons and review that the photo's decisions give it.

    A rejected record is withdrawn and has no text. `basis_hash` is that of the record's current sources.
    `apply_approved_texts` returns the record with an approval's non-empty texts in place of the generated ones.
    """
    article_guid = record.article_guid
    decision = decision_state.get_effective_decision(article_guid)
    review = Review(decision.id, decision.action, decision.editor, decision.time) if decision else None
    conflict_reasons = (
        (Reason.CONFLICTING_DECISIONS.value,) if decision and decision.id in decision_state.conflicting_ids else ()
    )
    if decision and decision.action == "reject":
        reasons = (REJECTED, *conflict_reasons)
        return Record(photo=record.photo, article=record.article, status="withdrawn", reasons=reasons, review=review)
    if decision and decision.approval:
        is_pinned_by_approval = (
            record.article and record.article.match == "editor" and article_guid not in decision_state.added_articles
        )
        has_lost_link = is_pinned_by_approval and not decision.approval.inferred
        record = _apply_approval(record, decision.approval, None if has_lost_link else basis_hash, apply_approved_texts)
    elsewhere_reasons = (Reason.DECIDED_ELSEWHERE.value,) if decision_state.is_overruled_elsewhere(article_guid) else ()
    reasons = (*record.reasons, *elsewhere_reasons, *conflict_reasons)
    return replace(record, status="review" if reasons else "ready", reasons=reasons, review=review)


def _apply_approval(
    record: Record, approval: Approval, basis_hash: str | None, apply_approved_texts: Callable[[Approval], Record]
) -> Record:
    """Return `record` with the approved texts and no reasons if `basis_hash` equals the approval's.

    Otherwise keep only the texts that the editor wrote and add the reason "source-changed", unless the editor wrote
    none, the generated texts equal the approved ones, and there is no new review reason.
    """
    if approval.basis == basis_hash:  # a new model or release must not change approved text
        return replace(apply_approved_texts(approval), reasons=())
    new_reasons = tuple(reason for reason in record.reasons if reason not in approval.reasons)
    is_unchanged = (record.caption, record.alt_text) == (approval.caption, approval.alt_text)
    if is_unchanged and not approval.own and not new_reasons:
        return replace(record, reasons=())
    editor_texts = replace(
        approval,
        caption=approval.caption if "caption" in approval.own else "",
        alt_text=approval.alt_text if "alt_text" in approval.own else None,
    )
    return replace(apply_approved_texts(editor_texts), reasons=(*new_reasons, Reason.SOURCE_CHANGED.value))
