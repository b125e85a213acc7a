"""The public HTTP API: `POST /v1/captions`. Class names and docstrings here appear in its OpenAPI schema."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, File, Form, Request, Response, UploadFile

from bildtext.desk.state import DeskDependency
from bildtext.desk.uploads import MAX_BYTES, MAX_FILES, MAX_ITEMS
from bildtext.errors import BadInputError
from bildtext.language.registry import LanguageCode
from bildtext.schema.record import Record
from bildtext.wire.parsing.errors import ErrorCode, ParseFailure

router = APIRouter()

DESCRIPTION = """Captions news photos from their context.

    curl -F files=@photo.jpg -F files=@article.xml http://127.0.0.1:8400/v1/captions

If the desk has editors, send an editor's name and password with HTTP Basic: `curl -u NAME`.
"""
SCHEMA_NAMES: dict[type, str] = {ParseFailure: "Refusal", ErrorCode: "Code"}
"""The OpenAPI names that differ from their class's name. Generated clients depend on them."""


@dataclass(frozen=True, slots=True)
class Captions:
    """The records for the uploaded photos, and the files that were rejected."""

    records: Sequence[Record]
    """One for each photo and article, as on the captions topic."""
    refusals: Sequence[ParseFailure]
    """One for each file that could not be parsed."""
    detail: str | None = None
    """The error message if `records` is empty."""


@dataclass(frozen=True, slots=True)
class Problem:
    """The body of an error response."""

    detail: str


_TOO_LARGE_DESCRIPTION = f"More than {MAX_BYTES // 10**6} MB, {MAX_FILES} files, or {MAX_ITEMS} photos and articles."


@router.post(
    "/v1/captions",
    tags=["captions"],
    summary="Caption photos",
    operation_id="caption",
    response_description="The records. A rejected file does not affect the others.",
    responses={
        413: {"model": Problem, "description": _TOO_LARGE_DESCRIPTION},
        422: {"model": Captions, "description": "No usable photo was sent, or a field is wrong."},
        503: {"model": Problem, "description": "The models are not available. Try again."},
    },
)
async def create_captions(
    request: Request,
    response: Response,
    desk: DeskDependency,
    files: Annotated[
        list[UploadFile], File(default_factory=list, description="JPEG, PNG, NewsML-G2, dpa JSON, zip or .txt.")
    ],
    text: Annotated[str, Form(description="An article as plain text, with its headline on the first line.")] = "",
    language: Annotated[LanguageCode | None, Form(description="For items that state none.")] = None,
) -> Captions:
    """Caption the uploaded photos and return their records.

    If the request has one article, every photo is captioned for it; with several, matching assigns them.
    Files are accepted under any field name, such as `photo` or `article`.

    Nothing is stored or published. An embargoed or withdrawn photo gives a record without text.
    """
    parts = (await request.form()).multi_items()
    if unknown_fields := {name for name, part in parts if isinstance(part, str)} - {"files", "text", "language"}:
        raise BadInputError(
            f"unknown field {min(unknown_fields)[:50]!r}: send files, or a plain-text article as `text`"
        )
    result = await desk.caption_files([part for _, part in parts if not isinstance(part, str)], text, language)
    if result.captions:
        return Captions([caption.record for caption in result.captions], result.failures)
    response.status_code = 422
    default_detail = (
        "there is no photo in these files" if parts else "there is no photo: send files as multipart/form-data"
    )
    return Captions([], result.failures, "; ".join(map(str, result.failures)) or default_detail)
