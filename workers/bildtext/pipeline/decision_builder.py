"""Validates an editor's request and builds the decision to store. The error messages are shown to the editor."""

import uuid
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Literal

from bildtext.captions.highlighting import is_entity_at_source
from bildtext.errors import BadInputError, BildtextError
from bildtext.pipeline.captioning import CaptionSources
from bildtext.pipeline.join.decision_state import DecisionState
from bildtext.pipeline.join.store import Store
from bildtext.pipeline.join.versions import ItemId, resolve_envelope
from bildtext.pipeline.review_overrides import compute_basis_hash
from bildtext.schema.decisions import Approval, Decision, TextField
from bildtext.schema.items import Article, Photo
from bildtext.schema.record import Action, Record
from bildtext.wire.parsing.text import clean_text

MAX_TEXT_LENGTHS = {"caption": 2000, "alt_text": 250, "editor": 100}


class ConflictError(BildtextError):
    """The record has changed since it was displayed. `decision` is set if another editor's decision changed it."""

    def __init__(self, decision: Decision | None = None) -> None:
        super().__init__(f"{decision.editor} has decided on it meanwhile" if decision else "it has changed meanwhile")
        self.decision = decision


@dataclass(frozen=True, slots=True)
class DecisionRequest:
    """The action that an editor requests on a record, with the action's arguments."""

    editor: str
    action: Action | Literal["undo"]
    """An undo is stored as a repeat of the decision before the last."""
    caption: str | None = None
    alt_text: str | None = None
    person: str | None = None
    """The suggested person, for "take-suggestion"."""
    article: str | None = None
    """The guid of the new article, for "change-article"; None for no article."""


def build_decision(
    request: DecisionRequest, displayed_record: Record, sources: CaptionSources | None, store: Store, now: datetime
) -> Decision:
    """Return the decision that carries out `request` on `displayed_record`, without storing it.

    `sources` are the newest sources under the record's key, or None if it may no longer have text. Blocks on `store`.
    Raises `ConflictError` if the sources or decisions have changed since the record was displayed, and
    `BadInputError` if the request is invalid for the record.
    """
    photo_guid, article_guid = displayed_record.photo.guid, displayed_record.article_guid
    [history] = store.get_decisions([photo_guid])
    decision_state = DecisionState.from_decisions(history)
    previous_decision = decision_state.get_effective_decision(article_guid)
    if displayed_record.status in ("held", "withdrawn") and not displayed_record.review:
        raise BadInputError(f"a {displayed_record.status} record takes no decision")
    if sources is None:
        raise ConflictError(decision_state.reassignments.get(article_guid))
    if (previous_decision and previous_decision.id) != (displayed_record.review and displayed_record.review.id):
        raise ConflictError(previous_decision)
    article = sources.story.article if sources.story else None
    if not _is_based_on(displayed_record, sources.photo, article):
        raise ConflictError
    if displayed_record.status == "withdrawn" and request.action not in ("reopen", "undo"):
        raise BadInputError("the record is rejected: reopen it first")
    decision = Decision(
        id=uuid.uuid4().hex,
        photo=photo_guid,
        article=article_guid,
        number=decision_state.last_number + 1,
        follows=previous_decision.id if previous_decision else None,
        editor=_validate_text("editor", request.editor),
        time=now,
        action="reopen" if request.action == "undo" else request.action,
    )
    if request.action == "undo":
        return _build_undo_decision(decision, previous_decision, history)
    if request.action == "change-article":
        return replace(decision, target=_validate_target_article(request.article, article_guid, store, now))
    if request.action in ("reject", "reopen"):
        return decision
    previous_approval = previous_decision.approval if previous_decision else None
    approval = Approval(
        caption=displayed_record.caption or "",
        alt_text=displayed_record.alt_text,
        own=previous_approval.own if previous_approval else (),
        person=previous_approval.person if previous_approval else None,
        reasons=(*(previous_approval.reasons if previous_approval else ()), *displayed_record.reasons),
        basis=compute_basis_hash(sources.photo, article),
        inferred=bool(displayed_record.article and displayed_record.article.match in ("similarity", "editor")),
    )
    return replace(decision, approval=_apply_request(request, displayed_record, approval))


def _is_based_on(displayed_record: Record, photo: Photo, article: Article | None) -> bool:
    """Return True if the record has the version numbers of `photo` and `article` and its entities match their text.

    The index is ahead of the published records, and a correction may keep its version number.
    """
    if (photo.version, article and article.version) != (
        displayed_record.photo.version,
        displayed_record.article and displayed_record.article.version,
    ):
        return False
    return all(is_entity_at_source(entity, displayed_record, photo, article) for entity in displayed_record.entities)


def _build_undo_decision(
    reopen_decision: Decision, last_decision: Decision | None, history: Sequence[Decision]
) -> Decision:
    """Return `reopen_decision` changed to repeat the decision that preceded `last_decision`.

    It is returned unchanged if there is no such decision, or if either changed the article. Raises `BadInputError`
    if `last_decision` is None.
    """
    if last_decision is None:
        raise BadInputError("there is no decision to undo")
    restored_decision = next((decision for decision in history if decision.id == last_decision.follows), None)
    if restored_decision is None or "change-article" in (last_decision.action, restored_decision.action):
        return reopen_decision
    return replace(reopen_decision, action=restored_decision.action, approval=restored_decision.approval)


def _apply_request(request: DecisionRequest, displayed_record: Record, approval: Approval) -> Approval:
    """Return `approval` with the edited texts or the suggestion of `request`, and the changed fields in `own`.

    Raises `BadInputError` for an unknown suggestion, an invalid text or an empty caption.
    """
    texts: dict[TextField, str] = {}
    if request.action == "take-suggestion":
        suggestion = next(
            (candidate for candidate in displayed_record.suggestions if candidate.person == request.person), None
        )
        if suggestion is None:
            raise BadInputError("that person is not among the record's suggestions")
        texts["caption"] = suggestion.caption
        approval = replace(
            approval,
            person=suggestion.person,
            alt_text=displayed_record.alt_text if "alt_text" in approval.own else None,
        )
    elif request.action == "edit":
        if request.caption is not None:
            texts["caption"] = _validate_text("caption", request.caption)
        if request.alt_text is not None and (clean_text(request.alt_text) or displayed_record.alt_text):
            texts["alt_text"] = _validate_text("alt_text", request.alt_text)
    edited_fields = [field_name for field_name, text in texts.items() if text != getattr(displayed_record, field_name)]
    approval = replace(
        approval,
        caption=texts.get("caption", approval.caption),
        alt_text=texts.get("alt_text", approval.alt_text),
        own=tuple(sorted({*approval.own, *edited_fields})),
        reasons=tuple(dict.fromkeys(approval.reasons)),
    )
    if not approval.caption:
        raise BadInputError("the record has no caption yet: write one")
    return approval


def _validate_target_article(
    requested_guid: str | None, current_guid: str | None, store: Store, now: datetime
) -> str | None:
    """Return `requested_guid`; raise `BadInputError` if it is the current, an unknown or a non-public article."""
    if requested_guid == current_guid:
        raise BadInputError("the record has that article already")
    if requested_guid is not None:
        summaries = store.get_summaries([ItemId("article", requested_guid)])[ItemId("article", requested_guid)]
        # Both cases share one message, so that it does not reveal that an embargoed article exists.
        if not summaries or not resolve_envelope(summaries).is_public(now):
            raise BadInputError("there is no such article")
    return requested_guid


def _validate_text(field_name: str, raw_text: str) -> str:
    """Return `raw_text` cleaned; raise `BadInputError` if it is empty or exceeds the limit for `field_name`."""
    text = clean_text(raw_text[: 4 * MAX_TEXT_LENGTHS[field_name]])
    if not text:
        raise BadInputError(f"{field_name} is empty")
    if len(text) > MAX_TEXT_LENGTHS[field_name] or len(raw_text) > 4 * MAX_TEXT_LENGTHS[field_name]:
        raise BadInputError(f"{field_name} is longer than {MAX_TEXT_LENGTHS[field_name]} characters")
    return text
