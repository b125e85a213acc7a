"""Collects the health and the metrics that `bildtext status` reports."""

from collections.abc import Callable
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path

from bildtext import logs
from bildtext.errors import BildtextError, UnavailableError
from bildtext.local.scrape_targets import list_targets
from bildtext.local.service import get_probe_error
from bildtext.local.stack import Stack, list_stack_homes
from bildtext.models.factory import build_triton_captioner
from bildtext.monitoring import metrics
from bildtext.settings import Server, Settings
from bildtext.stream import preflight
from bildtext.stream.clients import OffsetReader, open_admin_client, translate_client_errors
from bildtext.stream.cluster import Cluster
from bildtext.stream.dead_letters import DeadLetterReader
from bildtext.stream.lag import GroupLag, get_agents_by_topic
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.redis.rate_counters import MAX_WINDOW_MINUTES, RateCounters, ReplayProgress
from bildtext.stream.redis.record_counts import RecordCounts


@dataclass(frozen=True, slots=True)
class Rates:
    """Throughput and latency over a recent time window."""

    minutes: int
    """The length of the time window."""
    messages_per_minute: dict[str, float]
    """Finished, by topic."""
    records_per_minute: dict[str, float]
    """By status."""
    mean_latency_seconds: float | None


@dataclass(slots=True, kw_only=True)
class Status:
    """The result of `bildtext status`. A metric is None if its server did not respond."""

    running: bool
    healthy: bool = False
    problems: list[str] = field(default_factory=list)
    home: str
    other_stacks: list[str] = field(default_factory=list)
    """The homes of the demos that run beside the reported stack."""
    kafka: str | None
    triton: str | None
    metrics_urls: list[str] = field(default_factory=list)
    desk_url: str | None = None
    prometheus_url: str | None = None
    processes: dict[str, int] = field(default_factory=dict)
    states: dict[str, str] = field(default_factory=dict)
    """Of each local process: "ready", "not ready", "down", or "running" for a server."""
    model: str | None = None
    workers: int | None = None
    lag: dict[str, int] | None = None
    dead_letters: int | None = None
    rates: list[Rates] = field(default_factory=list)
    photos_waiting: int | None = None
    held: dict[str, int] | None = None
    replays: dict[str, ReplayProgress] = field(default_factory=dict)


def collect_status(settings: Settings) -> Status:
    """Query the local processes, Triton, Kafka and Redis, and return their status.

    Without a configured cluster or a stack in `settings.home`, the status is that of a demo's stack, if one is running.
    Blocks on each server. A failure is listed in `Status.problems` and not raised.
    """
    stacks = {} if settings.kafka else _find_live_stacks(settings.home)
    home, stack = next(iter(stacks.items()), (settings.home, None))
    settings = stack.apply_to(settings).model_copy(update={"home": home}) if stack else settings
    logs.register_settings_secrets(settings)
    status = Status(running=bool(settings.kafka), home=str(settings.home), kafka=settings.kafka, triton=settings.triton)
    status.other_stacks = [str(other_home) for other_home in stacks if other_home != home]
    orphaned_homes = [other_home for other_home, other in stacks.items() if not other.supervisor.find_process()]
    status.problems += [
        f"the supervisor of {orphaned_home} has died, so nothing restarts its servers: run `bildtext down`"
        for orphaned_home in orphaned_homes
    ]
    if stack:
        status.metrics_urls = list(stack.metrics_urls)
        status.desk_url, status.prometheus_url = stack.desk_url, stack.prometheus_url
        status.processes = {name: process.pid for name, process in stack.processes.items()}
    if not settings.kafka or (stack and not stack.ready):
        if home not in orphaned_homes:
            status.problems.append("the stack is starting" if stack else "no stack is running: try `bildtext up`")
        return status
    if stack:
        _collect_process_states(status, stack, settings)
    collectors: dict[Server, Callable[[Status, Cluster], None]] = {
        "triton": _collect_triton_status,
        "kafka": _collect_kafka_status,
        "redis": _collect_index_status,
    }
    with closing(Cluster(settings)) as cluster:
        for server, collect in collectors.items():
            if status.states.get(server) == "down":
                continue
            try:
                if not stack:
                    preflight.check_servers(settings, server)
                with translate_client_errors():
                    collect(status, cluster)
            except BildtextError as error:
                status.problems.append(logs.redact_secrets(str(error)))
    status.healthy = not status.problems
    return status


def _find_live_stacks(home: Path) -> dict[Path, Stack]:
    """Return the stacks that have a live process, by home: the one in `home` first, then those of its demos."""
    return {
        stack_home: stack
        for stack_home in list_stack_homes(home)
        if (stack := Stack.read_from(stack_home)) and stack.has_live_process()
    }


def _collect_process_states(status: Status, stack: Stack, settings: Settings) -> None:
    """Set `status.states` from each local process and its readiness probe."""
    status.states = {name: "running" if process.find_process() else "down" for name, process in stack.processes.items()}
    status.problems += [f"{name} is down" for name, state in status.states.items() if state == "down"]
    for target in list_targets(settings.home):
        if target.job != "triton" and status.states.get(target.name) != "down":
            probe_error = get_probe_error(f"http://{target.address}/ready")
            status.states[target.name] = "not ready" if probe_error else "ready"
            if probe_error:
                status.problems.append(f"{target.name} is not ready: {probe_error}")


def _collect_triton_status(status: Status, cluster: Cluster) -> None:
    """Run a test inference and set `status.model`, if Triton is configured."""
    if cluster.settings.triton:
        with closing(build_triton_captioner(cluster.settings, timeout=15)) as captioner:
            captioner.check_health()
            status.model = captioner.get_model_id()


def _collect_kafka_status(status: Status, cluster: Cluster) -> None:
    """Set the worker count, consumer lag and dead letter count of `status`."""
    with open_admin_client(cluster.settings) as kafka, OffsetReader(cluster.settings) as reader:
        group_lag = GroupLag(cluster, kafka, reader)
        status.workers, status.lag = group_lag.count_workers(), group_lag.get_lag_by_topic()
        status.problems += group_lag.find_problems()
        status.dead_letters = len(DeadLetterReader(cluster.topics.dead_letters).read_open_dead_letters(reader))
    if not status.workers:
        status.problems.append("no worker is in the group")


def _collect_index_status(status: Status, cluster: Cluster) -> None:
    """Set the record counts, rates and replay progress of `status` from Redis."""
    if status.lag is None:
        cluster.redis.ping()  # only Kafka can tell whether the index is complete
        return
    if not IndexEpoch(cluster).get_current_epoch():
        raise UnavailableError("the index in Redis is not rebuilt yet")
    counts, rate_counters = (
        RecordCounts(cluster.redis, cluster.prefix).get_counts(),
        RateCounters(cluster.redis, cluster.prefix),
    )
    status.photos_waiting, status.held, status.replays = (
        counts.photos_waiting,
        counts.held,
        rate_counters.get_replay_progress(),
    )
    for minutes in (1, MAX_WINDOW_MINUTES):
        totals = rate_counters.get_totals(minutes)
        messages = {
            topic: totals.message_counts[agent] / minutes
            for topic, agent in get_agents_by_topic(cluster.topics).items()
        }
        records = {name: totals.record_counts[name] / minutes for name in metrics.RECORD_STATUSES}
        status.rates.append(Rates(minutes, messages, records, totals.mean_latency_seconds))
