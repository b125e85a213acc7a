"""The routes to which the page posts an editor's decisions. They are not part of the public API."""

from typing import Literal

from fastapi import APIRouter, HTTPException, Request
from pydantic import BaseModel

from bildtext.desk.rendering import Renderer, RendererDependency
from bildtext.desk.routes.pages import get_local_user, require_backend, require_entry
from bildtext.desk.state import DeskDependency
from bildtext.pipeline.decision_builder import ConflictError, DecisionRequest
from bildtext.schema.record import Action

router = APIRouter(include_in_schema=False)


class EditorBody(BaseModel):
    """The base of the request bodies that name an editor."""

    editor: str = ""
    """The name typed into the page. Ignored if the request is authenticated."""

    def resolve_editor(self, request: Request) -> str:
        """Return the authenticated editor's name, or else `editor`, or else the name of the process's user."""
        return str(request.state.editor or self.editor.strip() or get_local_user())


class DecisionBody(EditorBody):
    """An action on a record, with the fields that the action needs."""

    stamp: str
    """The fingerprint of the record that the page displays."""
    action: Action
    caption: str | None = None
    alt_text: str | None = None
    person: str | None = None
    article: str | None = None


class UndoBody(EditorBody):
    """A request to undo one decision."""

    decision: str
    """The decision's id."""


@router.post("/records/{entry_id}/decision")
def submit_decision(
    request: Request, desk: DeskDependency, renderer: RendererDependency, entry_id: str, body: DecisionBody
) -> dict[Literal["decision"], str]:
    """Write the decision in `body` to Kafka and return its id. Respond 409 if the record has changed meanwhile."""
    entry = require_entry(desk, entry_id)
    decision_request = DecisionRequest(
        body.resolve_editor(request), body.action, body.caption, body.alt_text, body.person, body.article
    )
    try:
        return {"decision": require_backend(desk).submit_decision(entry, body.stamp, decision_request).id}
    except ConflictError as error:
        raise _build_conflict_exception(error, renderer) from None


@router.post("/records/{entry_id}/undo")
def undo_decision(
    request: Request, desk: DeskDependency, renderer: RendererDependency, entry_id: str, body: UndoBody
) -> dict[Literal["id", "stamp"], str]:
    """Undo `body.decision`, and return the id and fingerprint of the entry that the decision had produced.

    Blocks until a worker has published that entry. Responds 409 if the photo has a later decision.
    """
    backend = require_backend(desk)
    try:
        entry = backend.wait_for_decision_entry(body.decision, require_entry(desk, entry_id).record.photo.guid)
        backend.submit_decision(entry, entry.fingerprint, DecisionRequest(body.resolve_editor(request), "undo"))
    except ConflictError as error:
        raise _build_conflict_exception(error, renderer) from None
    return {"id": entry.id, "stamp": entry.fingerprint}


def _build_conflict_exception(error: ConflictError, renderer: Renderer) -> HTTPException:
    """Return a 409 exception with a translated message, which names the other editor if a decision caused `error`."""
    messages, decision = renderer.translations["conflict"], error.decision
    return HTTPException(409, messages["decided"].format(editor=decision.editor) if decision else messages["changed"])
