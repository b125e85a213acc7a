"""A process's HTTP endpoint: /metrics for Prometheus, /ready and /alive for probes."""

import logging
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from socket import AF_INET, AF_INET6
from threading import Thread
from time import monotonic
from typing import Any, override
from wsgiref.simple_server import WSGIRequestHandler, make_server
from wsgiref.types import StartResponse, WSGIApplication, WSGIEnvironment

from prometheus_client import REGISTRY, CollectorRegistry, Metric, make_wsgi_app
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.exposition import ThreadingWSGIServer
from prometheus_client.registry import Collector

from bildtext import logs
from bildtext.errors import BildtextError
from bildtext.monitoring import metrics
from bildtext.settings import Settings

log = logging.getLogger(__name__)

type HealthCheck = Callable[[], list[str]]
"""Returns error messages, or an empty list if healthy. It must not block on a server."""

type RegisterTarget = Callable[[metrics.Role, int], AbstractContextManager[None]]
"""Takes a role and a port, and registers that port as a scrape target while the returned context is open."""

_NOT_READY_AFTER_SECONDS = 120
_LOOPBACK = "127.0.0.1"


class Heartbeat:
    """Readiness and liveness checks for a loop that calls `record_progress` after each iteration."""

    def __init__(self, loop_name: str, stall_timeout_seconds: float) -> None:
        self._loop_name, self._stall_timeout_seconds = loop_name, stall_timeout_seconds
        self._error_message = f"{loop_name} is starting"
        self._last_progress_time = monotonic()

    def record_progress(self, error_message: str = "") -> None:
        """Record that an iteration has ended, with its `error_message` if it failed."""
        self._error_message, self._last_progress_time = error_message, monotonic()

    def get_readiness_errors(self) -> list[str]:
        """Return the last iteration's error, or else an error after 120 s (or the stall timeout) without progress."""
        if self._error_message:
            return [self._error_message]
        return self._get_stall_errors(min(_NOT_READY_AFTER_SECONDS, self._stall_timeout_seconds))

    def get_liveness_errors(self) -> list[str]:
        """Return an error if no iteration has ended within the stall timeout."""
        return self._get_stall_errors(self._stall_timeout_seconds)

    def _get_stall_errors(self, timeout_seconds: float) -> list[str]:
        """Return an error if no iteration has ended within `timeout_seconds`."""
        seconds = monotonic() - self._last_progress_time
        return [f"{self._loop_name} has made no progress for {seconds:.0f} s"] if seconds > timeout_seconds else []


class _UnloggedRequestHandler(WSGIRequestHandler):
    """A request handler that writes no access log."""

    timeout = 10

    @override
    def log_message(self, format: str, *args: Any) -> None:
        pass


class _ProcessCollector(Collector):
    """Collects `collectors`, the role's metrics, the default process metrics, readiness and the version."""

    def __init__(self, role: metrics.Role, readiness_check: HealthCheck, collectors: Sequence[Collector]) -> None:
        self._role, self._readiness_check = role, readiness_check
        self._collectors = (*collectors, metrics.REGISTRIES[role], REGISTRY)

    @override
    def collect(self) -> Iterator[Metric]:
        for collector in self._collectors:
            yield from collector.collect()
        ready = GaugeMetricFamily("bildtext_ready", "1 while /ready answers 200.", labels=["role"])
        ready.add_metric([self._role], not self._readiness_check())
        build_info = GaugeMetricFamily("bildtext_build_info", "The running version.", labels=["role", "version"])
        build_info.add_metric([self._role, metrics.VERSION], 1)
        yield from (ready, build_info)


@contextmanager
def serve_endpoint(
    settings: Settings,
    role: metrics.Role,
    readiness_check: HealthCheck,
    *,
    liveness_check: HealthCheck = list,
    collectors: Sequence[Collector] = (),
    register_target: RegisterTarget | None = None,
) -> Iterator[None]:
    """Serve /metrics, /ready and /alive on `settings.metrics_port` in a background thread while the context is open.

    `readiness_check` lists the errors that keep the process from working, and `liveness_check` those that need a
    restart. With `register_target`, the port is registered, and a free loopback port is used if `metrics_port` is
    unset or in use. Raises `BildtextError` if a worker cannot listen on `metrics_port`; other roles log a warning.
    """
    registry = CollectorRegistry()
    registry.register(_ProcessCollector(role, readiness_check, collectors))
    application = _build_application(make_wsgi_app(registry), {"/ready": readiness_check, "/alive": liveness_check})
    with ExitStack() as exit_stack:
        port = None
        if settings.metrics_port:
            try:
                port = exit_stack.enter_context(_run_server(settings.metrics_host, settings.metrics_port, application))
            except BildtextError as error:
                if role == "worker":
                    raise
                # The other commands share a worker's settings, and often its machine.
                log.warning("%s, so this process serves no metrics there", error)
        if register_target:
            port = port or exit_stack.enter_context(_run_server(_LOOPBACK, 0, application))
            exit_stack.enter_context(register_target(role, port))
        yield


def _build_application(metrics_application: WSGIApplication, checks: Mapping[str, HealthCheck]) -> WSGIApplication:
    """Return a WSGI application that answers each path in `checks` with 200 or 503, and any other with the metrics."""

    def handle_request(environ: WSGIEnvironment, start_response: StartResponse) -> Iterable[bytes]:
        if environ["PATH_INFO"] not in checks:
            return metrics_application(environ, start_response)
        errors = checks[environ["PATH_INFO"]]()
        status = "503 Service Unavailable" if errors else "200 OK"
        start_response(status, [("Content-Type", "text/plain; charset=utf-8")])
        lines = dict.fromkeys(error.partition("\n")[0] for error in errors or ["ok"])  # Triton appends a traceback
        return [logs.redact_secrets("\n".join(lines)).encode(errors="replace")]

    return handle_request


@contextmanager
def _run_server(host: str, port: int, application: WSGIApplication) -> Iterator[int]:
    """Serve `application` in a background thread and yield the bound port. Raises `BildtextError` if binding fails."""

    class Server(ThreadingWSGIServer):
        address_family = AF_INET6 if ":" in host else AF_INET

        @override
        def handle_error(self, request: Any, client_address: Any) -> None:
            log.debug("a client disconnected before the response was sent", exc_info=True)

    try:
        server = make_server(host, port, application, Server, _UnloggedRequestHandler)
    except OSError as error:
        raise BildtextError(f"wrong setting metrics_port: cannot listen on {host}:{port}: {error.strerror}") from None
    Thread(target=server.serve_forever, name="health", daemon=True).start()
    with server:
        try:
            yield server.server_port
        finally:
            server.shutdown()
