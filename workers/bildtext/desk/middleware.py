"""ASGI middleware for access control, body size limits, security headers and request metrics."""

import logging
from base64 import b64decode
from contextlib import suppress
from ipaddress import ip_address
from time import perf_counter
from urllib.parse import urlsplit

from anyio import CapacityLimiter, to_thread
from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from bildtext.desk import metrics, uploads
from bildtext.desk.editors import Editors
from bildtext.errors import BildtextError

log = logging.getLogger(__name__)

_PROBE_PATHS = ("/alive", "/ready", "/metrics")
_UPLOAD_PATHS = ("/v1/captions", "/drop")
_MAX_BODY_BYTES = 200_000
_SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self' data:; "
    "connect-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
}


def is_loopback(host: str) -> bool:
    """Return True if `host` is a loopback IP address or "localhost". Does no DNS lookup."""
    with suppress(ValueError):
        return ip_address(host).is_loopback
    return host == "localhost"


class AccessMiddleware:
    """Rejects unauthorized and oversized requests, adds security headers to responses, and records request metrics.

    With `editors`, every path but the probes requires HTTP Basic authentication. `request.state.editor` is the
    authenticated name, or None.
    """

    def __init__(self, app: ASGIApp, editors: Editors | None) -> None:
        self._app = app
        self._editors = editors
        # One bcrypt check at a time slows down password guessing. Cached passwords do not wait for it.
        self._bcrypt_limiter = CapacityLimiter(1)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        start_time, status_code = perf_counter(), 500

        async def send_with_headers(message: Message) -> None:
            nonlocal status_code
            if message["type"] == "http.response.start":
                status_code, headers = message["status"], MutableHeaders(scope=message)
                headers.update(_SECURITY_HEADERS)
                # A cached text or image would outlive its withdrawal.
                headers["Cache-Control"] = "no-cache" if scope["path"].startswith("/static/") else "no-store"
            await send(message)

        max_body_bytes = uploads.MAX_BYTES if scope["path"] in _UPLOAD_PATHS else _MAX_BODY_BYTES
        handler: ASGIApp = RequestBodyLimitMiddleware(self._app, max_body_bytes)
        try:
            scope.setdefault("state", {})["editor"] = await self._authorize_request(scope, max_body_bytes)
        except HTTPException as error:
            handler = JSONResponse({"detail": error.detail}, error.status_code, error.headers)
        try:
            await handler(scope, receive, send_with_headers)
        finally:
            route = getattr(scope.get("route"), "path", "other")
            metrics.REQUESTS.labels(route, status_code).inc()
            metrics.REQUEST_SECONDS.labels(route).observe(perf_counter() - start_time)

    async def _authorize_request(self, scope: Scope, max_body_bytes: int) -> str | None:
        """Check Host, origin, credentials and Content-Length, and return the editor's name if one was required.

        Raises `HTTPException` with status 401, 403, 413 or 503.
        """
        headers, editor = Headers(scope=scope), None
        # Prevent DNS rebinding: a site whose name resolves to loopback still sends that name in Host.
        if self._editors is None and not is_loopback(_parse_hostname(headers.get("host", ""))):
            raise HTTPException(403, "without passwords the desk answers only as localhost: see `bildtext editors`")
        if scope["method"] not in ("GET", "HEAD") and _is_cross_origin(headers):
            raise HTTPException(403, "other sites may not post to the desk")
        if self._editors and scope["path"] not in _PROBE_PATHS:
            editor = await self._authenticate_editor(self._editors, headers.get("authorization", ""))
        if (length := headers.get("content-length", "")).isdecimal() and int(length) > max_body_bytes:
            raise HTTPException(413, f"the request is too large: the limit is {max_body_bytes / 1e6:g} MB")
        return editor

    async def _authenticate_editor(self, editors: Editors, authorization: str) -> str:
        """Return the editor's name from the HTTP Basic header value `authorization`.

        Raises `HTTPException`: 401 if the credentials are wrong, 503 if the password file is unreadable.
        """
        scheme, _, credentials = authorization.partition(" ")
        try:
            name, _, password = b64decode(credentials).decode().partition(":")
        except ValueError:
            name = password = ""
        try:
            if (scheme.lower() == "basic" and name) and (
                editors.is_password_cached(name, password)
                or await to_thread.run_sync(editors.verify_password, name, password, limiter=self._bcrypt_limiter)
            ):
                return name
        except BildtextError as error:
            log.error("%s", error)
            raise HTTPException(503, "the file of editors cannot be read") from None
        challenge = {"WWW-Authenticate": 'Basic realm="bildtext", charset="UTF-8"'}
        raise HTTPException(401, "sign in with your editor's name and password", challenge)


def _parse_hostname(host: str) -> str:
    """Return the Host header value `host` without port and brackets, or "" if it is malformed."""
    with suppress(ValueError):
        return urlsplit(f"//{host}").hostname or ""
    return ""


def _is_cross_origin(headers: Headers) -> bool:
    """Return True if Sec-Fetch-Site, or else Origin, shows that another origin sent the request.

    Browsers send one of these headers with every POST. Clients such as curl send neither, and pass.
    """
    if site := headers.get("sec-fetch-site"):
        return site not in ("same-origin", "none")
    origin = headers.get("origin")
    return origin is not None and origin.partition("://")[2] != headers.get("host")
