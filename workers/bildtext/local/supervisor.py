"""Starts the local stack, restarts whatever dies, and leaves no process behind."""

import logging
import signal
import subprocess
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from os import getpid
from pathlib import Path
from threading import Event, Thread
from time import monotonic, sleep
from typing import Any

from filelock import FileLock, Timeout

from bildtext.errors import BildtextError
from bildtext.language.registry import REGISTRY
from bildtext.language.spacy_models import fetch_model_directory
from bildtext.local import kafka, processes, prometheus, redis, scrape_targets, triton, triton_environment
from bildtext.local.addresses import assign_addresses
from bildtext.local.service import LOOPBACK, ProcessId, Service, kill_process_group, stop_process_groups
from bildtext.local.stack import Stack, delete_stack_file, stop_stack
from bildtext.models.encoders.encoder import prefetch_encoders
from bildtext.models.encoders.siglip import detect_device
from bildtext.models.factory import get_repository_path
from bildtext.models.repository import read_served_manifests
from bildtext.settings import Settings
from bildtext.stream.kafka.topics import Topics, create_missing_topics
from bildtext.stream.retraction.registry import register_existing_topics

log = logging.getLogger(__name__)

START_TIMEOUT_SECONDS = 300
_PROBE_INTERVAL_SECONDS = 15
_STABLE_UPTIME_SECONDS = 60


def fetch_dependencies(settings: Settings, *, monitoring: bool = False) -> None:
    """Download the servers and models that the local stack needs and the cache lacks. Blocks until that is done."""
    if monitoring:
        prometheus.find_prometheus_server()
    kafka.find_java()
    kafka.fetch_jars()
    redis.find_redis_server()
    if not triton_environment.get_unsupported_reason():
        triton_environment.fetch_environment(detect_device())
    for language in REGISTRY:
        fetch_model_directory(language)
    for manifest in read_served_manifests(get_repository_path(settings), model=settings.model).values():
        prefetch_encoders(manifest)


@dataclass(slots=True)
class _Child:
    """A running service with its restart state."""

    service: Service
    process: subprocess.Popen[bytes]
    id: ProcessId
    started_at: float
    restart_delay_seconds: float = 0
    restart_at: float | None = None
    has_been_ready: bool = False


class Supervisor:
    """Runs the servers, workers and desk of one home as child processes on its loopback ports."""

    def __init__(self, settings: Settings, worker_count: int, *, desk: bool = False, monitoring: bool = False) -> None:
        home = settings.home.resolve()
        self._home = home
        self._children: dict[str, _Child] = {}
        names = [f"worker-{number}" for number in range(1, worker_count + 1)]
        metrics_names = [*names, "desk", "triton"]
        server_names = ["kafka", "kafka-controller", "redis", "triton", "desk", "prometheus"]
        addresses = assign_addresses(home, [*server_names, *(f"{name}-metrics" for name in metrics_names)])
        kafka_port, controller_port, redis_port, triton_port, desk_port, prometheus_port = (
            addresses.ports[name] for name in server_names
        )
        metrics_ports = {name: addresses.ports[f"{name}-metrics"] for name in metrics_names}
        password = addresses.redis_password
        self._servers = [
            kafka.build_service(home / "kafka", kafka_port, controller_port),
            redis.build_service(home / "redis", redis_port, password),
        ]
        if unsupported_reason := triton_environment.get_unsupported_reason():
            log.warning("%s, so each worker runs the models in its own process.", unsupported_reason)
            del metrics_ports["triton"]
        else:
            self._servers.append(
                triton.build_service(
                    home / "triton", get_repository_path(settings), triton_port, metrics_ports["triton"]
                )
            )
        if monitoring:
            self._servers.append(
                prometheus.build_service(
                    home / "prometheus", prometheus_port, scrape_targets.get_targets_directory(home)
                )
            )
        if not desk:
            del metrics_ports["desk"]
        elif "desk_port" not in settings.model_fields_set:  # stacks run side by side
            settings = settings.model_copy(update={"desk_port": desk_port})
        scrape_targets.replace_targets(home, metrics_ports)
        self.stack = Stack(
            supervisor=ProcessId.from_pid(getpid()),
            processes={},
            ready=False,
            kafka=f"{LOOPBACK}:{kafka_port}",
            redis=f"redis://:{password}@{LOOPBACK}:{redis_port}",
            triton=None if unsupported_reason else f"{LOOPBACK}:{triton_port}",
            metrics_urls=tuple(f"http://{LOOPBACK}:{port}/metrics" for port in metrics_ports.values()),
            topic_prefix=settings.topic_prefix,
            group=settings.group,
            topics={name: value for name, value in settings if name.startswith("topic_")},
            desk_url=processes.build_desk_url(settings) if desk else None,
            prometheus_url=f"http://{LOOPBACK}:{prometheus_port}/" if monitoring else None,
        )
        self.settings = self.stack.apply_to(settings)
        self._clients = [
            processes.build_service(self.settings, name, metrics_ports[name]) for name in names + ["desk"] * desk
        ]

    def start(self) -> None:
        """Start the servers, create the topics, then start the workers and the desk.

        Blocks until all are ready. Raises `BildtextError` if one exits or exceeds `START_TIMEOUT_SECONDS`.
        """
        for services in filter(None, (self._servers, self._clients)):
            log.info("Starting %s", ", ".join(service.name for service in services))
            for service in services:
                self._start_child(service)
            self._wait_until_ready(services)
            if services is self._servers:
                create_missing_topics(self.settings, Topics.from_settings(self.settings).configs)
                register_existing_topics(self.settings)
        self._update_stack_file(ready=True)

    def supervise_children(self, stop_event: Event) -> None:
        """Restart each child that exits, with back-off after an early failure. Blocks until `stop_event` is set."""
        if "triton" in self._children:
            Thread(target=self._probe_triton, args=(stop_event,), daemon=True).start()
        Thread(target=self._prune_targets_periodically, args=(stop_event,), daemon=True).start()
        while not stop_event.wait(0.1):
            for name, child in list(self._children.items()):
                if child.process.poll() is None:
                    continue
                if child.restart_at is None:
                    log.warning(
                        "%s ended with status %d; see %s", name, child.process.returncode, self._get_log_path(name)
                    )
                    self._clean_up_child(child)
                    was_stable = monotonic() - child.started_at > _STABLE_UPTIME_SECONDS or child.process.returncode < 0
                    child.restart_delay_seconds = 0 if was_stable else min(2 * child.restart_delay_seconds + 1, 30)
                    child.restart_at = monotonic() + child.restart_delay_seconds
                if monotonic() >= child.restart_at:
                    self._start_child(child.service, child.restart_delay_seconds)

    def stop(self) -> None:
        """Stop the workers and the desk, then the servers, and delete the stack file. Blocks until all have exited."""
        for services, grace_seconds in ((self._clients, 8), (self._servers, 30)):
            children = [self._children[service.name] for service in services if service.name in self._children]
            stop_process_groups([child.id for child in children], grace_seconds)
            for child in children:
                self._clean_up_child(child)
        delete_stack_file(self._home)

    def _start_child(self, service: Service, restart_delay_seconds: float = 0) -> None:
        process = service.start(self._get_log_path(service.name))
        self._children[service.name] = _Child(
            service, process, ProcessId.from_pid(process.pid), monotonic(), restart_delay_seconds
        )
        self._update_stack_file(processes={name: child.id for name, child in self._children.items()})

    def _wait_until_ready(self, services: Sequence[Service]) -> None:
        """Block until `services` are ready. Raise `BildtextError` with the log's end if one exits or times out."""
        deadline = monotonic() + START_TIMEOUT_SECONDS
        for service in services:
            while not service.is_ready():
                if self._children[service.name].process.poll() is not None or monotonic() > deadline:
                    last_lines = self._get_log_path(service.name).read_text(errors="replace").splitlines()[-15:]
                    raise BildtextError(
                        "\n".join(
                            [f"{service.name} did not start; {self._get_log_path(service.name)} ends:", *last_lines]
                        )
                    )
                sleep(0.2)
            self._children[service.name].has_been_ready = True

    def _prune_targets_periodically(self, stop_event: Event) -> None:
        """Delete stale scrape targets until `stop_event` is set, so that Prometheus stops reporting them as down."""
        while not stop_event.wait(_PROBE_INTERVAL_SECONDS):
            scrape_targets.remove_stale_targets(self._home)

    def _probe_triton(self, stop_event: Event) -> None:
        """Kill Triton when two test inferences in a row fail, so that it is restarted. Runs until `stop_event` is set.

        Triton itself does not restart a model whose process has died.
        """
        failed_child = None
        while not stop_event.wait(1 if failed_child else _PROBE_INTERVAL_SECONDS):
            child = self._children["triton"]
            if child.service.is_ready():
                failed_child, child.has_been_ready = None, True
            elif failed_child is not child:
                failed_child = child
            elif child.has_been_ready or monotonic() - child.started_at > START_TIMEOUT_SECONDS:
                log.warning("Triton fails a test inference, and is restarted")
                kill_process_group(child.process.pid)

    def _clean_up_child(self, child: _Child) -> None:
        """Kill what remains of the child's process group and remove its leftovers, once for each exit."""
        if child.restart_at is None:
            kill_process_group(child.process.pid)
            if child.service.remove_leftovers:
                child.service.remove_leftovers()

    def _update_stack_file(self, **changes: Any) -> None:
        self.stack = replace(self.stack, **changes)
        self.stack.write_to(self._home)

    def _get_log_path(self, name: str) -> Path:
        return self._home / "logs" / f"{name}.log"


def create_home(home: Path) -> Path:
    """Create `home` and its private subdirectories, and return the log directory.

    Raises `BildtextError` if `home` is not writable.
    """
    try:
        home.mkdir(mode=0o700, parents=True, exist_ok=True)
        for name in ("kafka", "redis", "logs"):  # the topics hold embargoed items
            (home / name).mkdir(mode=0o700, exist_ok=True)
    except OSError as error:
        raise BildtextError(f"wrong setting home: cannot use {home}: {error.strerror}") from None
    return home / "logs"


@contextmanager
def run_local_stack(
    settings: Settings, worker_count: int, *, desk: bool = False, monitoring: bool = False
) -> Iterator[Supervisor]:
    """Run a stack in `settings.home` for the duration of the block, downloading what it needs first.

    Raises `BildtextError` if a stack is already running there or a server does not start.
    """
    create_home(settings.home)
    try:
        lock = FileLock(settings.home / "lock").acquire(timeout=0)
    except Timeout:
        raise BildtextError(f"a stack is already running in {settings.home}") from None
    with lock:
        stop_stack(settings.home)  # what a killed supervisor left
        fetch_dependencies(settings, monitoring=monitoring)
        supervisor = Supervisor(settings, worker_count, desk=desk, monitoring=monitoring)
        stop_event = Event()
        supervisor_thread = Thread(target=supervisor.supervise_children, args=(stop_event,))
        try:
            supervisor.start()
            supervisor_thread.start()
            yield supervisor
        finally:
            with _ignore_stop_signals():
                stop_event.set()
                if supervisor_thread.is_alive():
                    supervisor_thread.join()
                supervisor.stop()


@contextmanager
def _ignore_stop_signals() -> Iterator[None]:
    """Ignore SIGINT, SIGTERM and SIGHUP during the block, so that a second Ctrl-C cannot leave servers running."""
    previous_handlers = {
        number: signal.signal(number, signal.SIG_IGN) for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    }
    try:
        yield
    finally:
        for number, handler in previous_handlers.items():
            signal.signal(number, handler)
