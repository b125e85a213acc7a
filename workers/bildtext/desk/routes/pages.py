"""The page, and the fragments that its scripts fetch. These routes are not part of the public API.

A page can stay open across an upgrade, so the JSON keys here and the templates' data attributes must not change.
"""

import getpass
from collections.abc import Collection
from contextlib import suppress
from typing import Annotated, Any

from fastapi import APIRouter, File, Form, HTTPException, Query, Request, Response, UploadFile
from fastapi.responses import HTMLResponse
from pydantic import BaseModel, Field, field_validator

from bildtext.desk import uploads
from bildtext.desk.rendering import Renderer, RendererDependency
from bildtext.desk.routes.articles import find_article_choices
from bildtext.desk.state import Desk, DeskDependency
from bildtext.desk.stream.backend import StreamBackend
from bildtext.desk.stream.feed import MAX_SORT_KEY, PAGE_SIZE, FeedEntry, FeedQuery, Status
from bildtext.errors import UnavailableError
from bildtext.language.registry import LanguageCode

router = APIRouter(include_in_schema=False)

MAX_ROWS = 500
SearchText = Annotated[str, Field(max_length=1000)]
SortKey = Annotated[int, Field(ge=0, le=MAX_SORT_KEY)]


class FeedFilter(BaseModel):
    """The page's query parameters: which entries to list, and which to open."""

    status: Status | None = None
    q: SearchText = ""
    before: SortKey = MAX_SORT_KEY
    record: str = ""
    """The id of the open entry."""

    @field_validator("status", mode="before")
    @classmethod
    def _normalize_status(cls, status: object) -> object:
        """Convert "" and "all" to None, which selects every status."""
        return None if status in ("", "all") else status

    @property
    def query(self) -> FeedQuery:
        return FeedQuery(self.status, self.q, self.before)


class ClientState(FeedFilter):
    """What a browser displays. It is sent with every poll, so the desk keeps no session and can be restarted."""

    rows: Annotated[dict[str, str], Field(max_length=2 * MAX_ROWS)] = {}
    """The fingerprint of each listed entry, by id."""
    drafts: Annotated[list[str], Field(max_length=2 * MAX_ROWS)] = []
    """The ids of the entries with unsaved text, listed or not."""
    floor: SortKey = 0
    """The lowest sort key that counts as new. Lower ones belong to pages that the browser has not loaded."""
    take: bool = False
    """Whether to return the HTML of the new rows, and not only their count."""


@router.get("/")
def get_page(
    request: Request, desk: DeskDependency, renderer: RendererDependency, feed_filter: Annotated[FeedFilter, Query()]
) -> HTMLResponse:
    """Render the whole page: the newest entries that match `feed_filter`, and the requested or first one in the pane.

    A `lang` query parameter is saved in a cookie.
    """
    matches = desk.feed.find_sort_keys(feed_filter.query)
    entries = desk.feed.get_entries([entry_id for entry_id, _ in matches[:PAGE_SIZE]])
    open_entry = desk.feed.get_entry(feed_filter.record) or next(iter(entries), None)
    html = renderer.render_template(
        "page.html",
        feed_filter=feed_filter,
        before=feed_filter.before if feed_filter.before < MAX_SORT_KEY else None,
        entries=entries,
        has_more=len(matches) > PAGE_SIZE,
        counts=desk.feed.count_by_status(feed_filter.q),
        pane=open_entry and _build_record_context(desk, open_entry),
        notice=_get_notice(desk, renderer),
        authenticated_editor=request.state.editor,
        local_user=get_local_user(),
        wire_language=desk.settings.language,
        limits={"rows": MAX_ROWS, "bytes": uploads.MAX_BYTES},
    )
    response = HTMLResponse(html)
    if "lang" in request.query_params:
        response.set_cookie("bildtext-language", renderer.language, max_age=365 * 86400, httponly=True)
    return response


@router.post("/feed")
def get_feed_changes(desk: DeskDependency, renderer: RendererDependency, client: ClientState) -> dict[str, Any]:
    """Compare the feed with what `client` displays, and return the differences.

    - `rows`: the HTML of the changed rows, of their successors, and of the new rows if `client.take`.
    - `heirs`, `draft_heirs`: the successor's id for each superseded row and draft.
    - `gone`: the ids that are no longer in the feed. Empty until the feed is complete.
    - `new`: the number of new rows. `gap`: whether they fill a page, so that more may lie between them and the old.
    - `more`: whether the filter matches more than one page. `counts`: the search's number of entries by status.
    - `stamp`: the open entry's fingerprint. `notice`: a message about the feed's state, or "".
    """
    is_complete = desk.is_feed_complete
    displayed_ids = [*client.rows, client.record]
    fingerprints = desk.feed.get_fingerprints(displayed_ids)
    matches = desk.feed.find_sort_keys(client.query)
    new_ids = [
        entry_id
        for entry_id, sort_key in matches[:PAGE_SIZE]
        if entry_id not in client.rows and sort_key >= client.floor
    ]
    changed_ids = [
        entry_id
        for entry_id, fingerprint in client.rows.items()
        if fingerprints.get(entry_id, fingerprint) != fingerprint
    ]
    successors = _find_successors(desk, changed_ids, client.rows)
    new_ids = [entry_id for entry_id in new_ids if entry_id not in successors.values()]
    entries = desk.feed.get_entries([*changed_ids, *successors.values(), *(new_ids if client.take else ())])
    return {
        "heirs": successors,
        "draft_heirs": _find_successors(desk, client.drafts, client.drafts),
        "rows": renderer.render_template("rows.html", entries=entries) if entries else "",
        "gone": [entry_id for entry_id in displayed_ids if is_complete and entry_id and entry_id not in fingerprints],
        "new": len(new_ids),
        "more": len(matches) > PAGE_SIZE,
        "gap": len(new_ids) == PAGE_SIZE < len(matches),
        "counts": desk.feed.count_by_status(client.q),
        "stamp": fingerprints.get(client.record),
        "notice": _get_notice(desk, renderer),
    }


@router.get("/records/{entry_id}")
def get_record_pane(desk: DeskDependency, renderer: RendererDependency, entry_id: str) -> HTMLResponse:
    """Render one entry with its sources and action buttons, as an HTML fragment."""
    pane = _build_record_context(desk, require_entry(desk, entry_id))
    return HTMLResponse(renderer.render_template("record.html", pane=pane))


@router.get("/records/{entry_id}/picture")
def get_image(desk: DeskDependency, entry_id: str) -> Response:
    """Return the photo's working rendition as JPEG. Respond 404 if it has none or is not public."""
    if jpeg := require_backend(desk).get_image(require_entry(desk, entry_id)):
        return Response(jpeg, media_type="image/jpeg")
    raise HTTPException(404, "there is no such picture")


@router.get("/records/{entry_id}/articles")
def get_article_choices(
    desk: DeskDependency, renderer: RendererDependency, entry_id: str, q: SearchText = ""
) -> HTMLResponse:
    """Render the articles that could replace the entry's current one, filtered by search text `q`, as a fragment."""
    entry, backend = require_entry(desk, entry_id), require_backend(desk)
    sources = backend.source_reader.get_sources(entry.record) if entry.is_public else None
    current_guid = entry.record.article_guid
    choices = find_article_choices(backend, sources.photo, q) if sources else []
    articles = [article for article in choices if article.guid != current_guid]
    html = renderer.render_template("articles.html", articles=articles, can_unlink=current_guid and not q.strip())
    return HTMLResponse(html)


@router.post("/drop")
async def caption_dropped_files(
    desk: DeskDependency,
    renderer: RendererDependency,
    files: Annotated[list[UploadFile] | None, File()] = None,
    text: Annotated[str, Form()] = "",
    language: Annotated[LanguageCode | None, Form()] = None,
) -> HTMLResponse:
    """Caption the files of the page's upload dialog, and render the results as an HTML fragment."""
    upload = await desk.caption_files(files or [], text, language)
    return HTMLResponse(renderer.render_template("upload_results.html", upload=upload))


def require_entry(desk: Desk, entry_id: str) -> FeedEntry:
    """Return the feed's entry `entry_id`.

    If it is missing, raise a 404 `HTTPException`, or `UnavailableError` while the feed is incomplete.
    """
    if entry := desk.feed.get_entry(entry_id):
        return entry
    if not desk.is_feed_complete:
        raise UnavailableError("the feed is still being read")
    raise HTTPException(404, "there is no such record")


def require_backend(desk: Desk) -> StreamBackend:
    """Return `desk.backend`. Raise `UnavailableError` if no Kafka is configured."""
    if desk.backend is None:
        raise UnavailableError(desk.get_readiness_errors()[0])
    return desk.backend


def get_local_user() -> str:
    """Return the login name of the process's user, or "editor" if it has none, as in some containers."""
    with suppress(KeyError, OSError):
        return getpass.getuser()
    return "editor"


def _find_successors(desk: Desk, entry_ids: Collection[str], excluded_ids: Collection[str]) -> dict[str, str]:
    """Map each superseded entry in `entry_ids` to the id of a distinct current entry of the same photo.

    Entries in `excluded_ids` are not chosen. When a photo's article changes, the page moves the old entry's row and
    draft to the successor.
    """
    successors: dict[str, str] = {}
    for entry in desk.feed.get_entries(entry_ids):
        if entry.record.superseded:
            for sibling in desk.feed.get_photo_entries(entry.record.photo.guid):
                if sibling.id not in excluded_ids and sibling.id not in successors.values():
                    successors[entry.id] = sibling.id
                    break
    return successors


def _build_record_context(desk: Desk, entry: FeedEntry) -> dict[str, object]:
    """Return the values that record.html needs: `entry`, its sources, the photo's other entries, and `is_public`.

    The index is updated before the records are, so `is_public` is also False if only the index has withdrawn or
    embargoed a source. If the index is unavailable, `sources` is None and the record's status decides.
    """
    sources, is_public = None, entry.is_public
    if is_public:
        with suppress(UnavailableError):
            sources = require_backend(desk).source_reader.get_sources(entry.record)
            is_public = sources is not None
    siblings = [sibling for sibling in desk.feed.get_photo_entries(entry.record.photo.guid) if sibling.id != entry.id]
    return {"entry": entry, "is_public": is_public, "sources": sources, "siblings": siblings}


def _get_notice(desk: Desk, renderer: Renderer) -> str:
    """Return the translated banner text if the feed is absent, stalled or still loading, and otherwise ""."""
    notices: dict[str, str] = renderer.translations["notices"]
    if desk.backend is None:
        return notices["no_stream"]
    consumer = desk.backend.consumer
    return notices["stalled"] if consumer.error_message else notices["loading"] if consumer.backlog else ""
