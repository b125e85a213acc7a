"""Runs the desk under uvicorn, and requires authentication on any address but loopback."""

import logging
import socket

import uvicorn

from bildtext.desk.app import create_app
from bildtext.desk.editors import Editors, get_editors_path
from bildtext.desk.middleware import is_loopback
from bildtext.desk.state import Desk
from bildtext.desk.stream.backend import StreamBackend
from bildtext.desk.stream.feed import Feed
from bildtext.errors import BildtextError
from bildtext.monitoring import endpoint
from bildtext.settings import Settings

log = logging.getLogger(__name__)


def serve_desk(
    settings: Settings, editors: Editors | None, register_target: endpoint.RegisterTarget | None = None
) -> None:
    """Serve the desk, blocking until SIGINT or SIGTERM.

    `register_target` announces the metrics port to Prometheus. Raises `BildtextError` if the TLS files cannot be loaded
    or the port cannot be bound.
    """
    feed = Feed()
    desk = Desk(settings, feed, StreamBackend(settings, feed) if settings.kafka else None)
    config = uvicorn.Config(
        create_app(desk, editors),
        ssl_certfile=settings.desk_certificate,
        ssl_keyfile=settings.desk_key,
        log_config=None,
        access_log=False,  # URLs contain editors' search terms
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=2,
    )
    try:
        config.load()
    except OSError as error:
        raise BildtextError(f"wrong setting desk_certificate or desk_key: {error}") from None
    with (
        _create_listener(settings.desk_host, settings.desk_port) as listener,
        endpoint.serve_endpoint(settings, "desk", desk.get_readiness_errors, register_target=register_target),
    ):
        host = f"[{settings.desk_host}]" if ":" in settings.desk_host else settings.desk_host
        log.info("the desk is at %s://%s:%d/", "https" if config.is_ssl else "http", host, settings.desk_port)
        uvicorn.Server(config).run([listener])


def load_editors(settings: Settings) -> Editors | None:
    """Return the editors to authenticate against, or None if `desk_host` is loopback and no password file exists.

    Raises `BildtextError` if there are no editors although `desk_editors` is set or `desk_host` is not loopback.
    """
    editors = Editors(get_editors_path(settings))
    if editors.read_hashes():
        return editors
    if settings.desk_editors:
        raise BildtextError(
            f"wrong setting desk_editors: {editors.file} lists no editors: run `bildtext editors add NAME`"
        )
    if not is_loopback(settings.desk_host):
        raise BildtextError(
            f"wrong setting desk_host: {settings.desk_host} is not a loopback address, so the desk needs "
            "authentication. Give each editor a password with `bildtext editors add NAME`"
        )
    # Removing the last editor must not turn authentication off.
    return editors if editors.file.exists() else None


def _create_listener(host: str, port: int) -> socket.socket:
    """Return a listening TCP socket with TCP_NODELAY. Raise `BildtextError` if `host`:`port` cannot be bound."""
    try:
        listener = socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET)
    except OSError as error:
        error_message = f"cannot listen on {host}:{port}: {error.strerror}"
        raise BildtextError(f"wrong setting desk_host or desk_port: {error_message}") from None
    # Accepted connections inherit the option. asyncio sets it only on sockets created with an explicit protocol, and
    # without it each response is delayed by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
