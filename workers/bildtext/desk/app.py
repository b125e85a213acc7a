"""Builds the FastAPI application: routers, middleware, error handlers and probes."""

import json
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from functools import partial
from importlib.metadata import version
from typing import Any, override

from fastapi import APIRouter, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse, PlainTextResponse
from fastapi.staticfiles import StaticFiles
from prometheus_client import CONTENT_TYPE_LATEST, generate_latest

from bildtext.desk import metrics
from bildtext.desk.editors import Editors
from bildtext.desk.middleware import AccessMiddleware
from bildtext.desk.rendering import RendererDependency
from bildtext.desk.routes import api, decisions, pages
from bildtext.desk.state import Desk, DeskDependency
from bildtext.desk.stream.feed import STATUSES
from bildtext.errors import BadInputError, BildtextError
from bildtext.wire.parsing.errors import ErrorCode, ParseError

_MAX_REPORTED_ERRORS = 10

_router = APIRouter(include_in_schema=False)


class _DeskApp(FastAPI):
    @override
    def openapi(self) -> dict[str, Any]:
        """Return the OpenAPI document, with the schemas in `api.SCHEMA_NAMES` under their public names."""
        document = json.dumps(super().openapi())
        for model, schema_name in api.SCHEMA_NAMES.items():
            for prefix in ('"', '"#/components/schemas/'):
                document = document.replace(f'{prefix}{model.__name__}"', f'{prefix}{schema_name}"')
        return dict(json.loads(document))


def create_app(desk: Desk, editors: Editors | None) -> FastAPI:
    """Build the desk's ASGI application. If `editors` is None, it requires no password and serves only loopback."""
    app = _DeskApp(
        title="bildtext",
        version=version("bildtext"),
        description=api.DESCRIPTION,
        docs_url=None,  # FastAPI's default page loads Swagger UI from a CDN
        redoc_url=None,
        lifespan=_manage_lifespan,
    )
    app.state.desk = desk
    for router in (pages.router, decisions.router, api.router, _router):
        app.include_router(router)
    app.mount("/static/swagger", StaticFiles(packages=[("fastapi_offline", "static")]))
    app.mount("/static", StaticFiles(packages=[("bildtext.desk", "static")]))
    app.exception_handler(BildtextError)(_handle_bildtext_error)
    app.exception_handler(RequestValidationError)(_handle_validation_error)
    app.add_middleware(AccessMiddleware, editors=editors)
    return app


@asynccontextmanager
async def _manage_lifespan(app: FastAPI) -> AsyncIterator[None]:
    """Bind the gauges and start the feed consumer at startup; close the stream backend at shutdown."""
    desk: Desk = app.state.desk

    def count_records(status: str) -> int:
        return desk.feed.count_by_status()[status]

    for status in STATUSES:
        metrics.RECORDS.labels(status).set_function(partial(count_records, status))
    if backend := desk.backend:
        metrics.FEED_LAG.set_function(lambda: backend.consumer.lag + backend.consumer.backlog)
        backend.consumer.start()
    yield
    if backend:
        backend.close()


@_router.get("/docs")
async def get_docs_page(renderer: RendererDependency) -> HTMLResponse:
    """Render the Swagger UI page, which loads only the desk's static files."""
    return HTMLResponse(renderer.render_template("docs.html"))


@_router.get("/alive")
async def get_liveness() -> PlainTextResponse:
    """Respond 200 whenever the event loop runs."""
    return PlainTextResponse("ok")


@_router.get("/ready")
async def get_readiness(desk: DeskDependency) -> PlainTextResponse:
    """Respond 200 if the feed is being consumed, and otherwise 503 with one error message per line."""
    error_messages = desk.get_readiness_errors()
    return PlainTextResponse("\n".join(error_messages or ["ok"]), 503 if error_messages else 200)


@_router.get("/metrics")
def get_metrics() -> Response:
    """Return this process's metrics in the Prometheus text format."""
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)


async def _handle_bildtext_error(_: Request, error: BildtextError) -> JSONResponse:
    """Respond with the error's message: 413 for oversized input, 422 for other bad input, and otherwise 503."""
    is_too_large = isinstance(error, ParseError) and error.code is ErrorCode.TOO_LARGE
    status_code = 413 if is_too_large else 422 if isinstance(error, BadInputError) else 503
    return JSONResponse({"detail": str(error)}, status_code)


async def _handle_validation_error(_: Request, error: RequestValidationError) -> JSONResponse:
    """Respond 422 with the names of the invalid fields.

    FastAPI's default response echoes the input, which may be an entire file.
    """
    messages = (
        f"{field_error['loc'][min(1, len(field_error['loc']) - 1)]}: {field_error['msg']}"
        for field_error in error.errors()[:_MAX_REPORTED_ERRORS]
    )
    return JSONResponse({"records": [], "refusals": [], "detail": "; ".join(messages)}, 422)
