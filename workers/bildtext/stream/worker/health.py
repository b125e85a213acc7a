"""A worker's readiness and liveness: whether its servers and models respond, and its agents make progress."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import partial
from math import inf
from time import monotonic

from bildtext.monitoring import endpoint, metrics
from bildtext.stream.cluster import Cluster
from bildtext.stream.lag import get_agents_by_topic
from bildtext.stream.worker.feed_metrics import FeedCollector
from bildtext.stream.worker.model_health import MonitoredCaptioner
from bildtext.stream.worker.runner import Runner

_NOT_READY_AFTER_SECONDS = 60


class WorkerHealth:
    """Answers a worker's probes from in-memory state. The worker keeps the public attributes up to date."""

    def __init__(self, cluster: Cluster, captioner: MonitoredCaptioner) -> None:
        self._settings = cluster.settings
        self._agents_by_topic = get_agents_by_topic(cluster.topics)
        self._captioner = captioner
        self._feed_collector = FeedCollector(cluster)
        self._last_triton_wait_times: dict[str, float] = {}
        self.runners: dict[str, Runner] = {}
        """By agent name."""
        self.assigned_partitions: Collection[tuple[str, int]] | None = None
        """None until the worker has joined the consumer group."""
        self.index_error = "checking the index"
        """Why the index is unusable, or "" if it is complete."""

    @contextmanager
    def serve_endpoint(self, register_target: endpoint.RegisterTarget | None = None) -> Iterator[None]:
        """Serve the worker's metrics and probes while the context is open, and start polling its servers and models."""
        metrics.INFERENCE_UP.set_function(lambda: not self._captioner.error_message)
        for agent in self.runners:
            metrics.STALLED_SECONDS.labels(agent).set_function(partial(self.get_stall_seconds, agent))
        with endpoint.serve_endpoint(
            self._settings,
            "worker",
            self.get_readiness_errors,
            liveness_check=self.get_liveness_errors,
            collectors=[self._feed_collector, self._captioner],
            register_target=register_target,
        ):
            self._feed_collector.start()
            self._captioner.start()
            yield

    def get_readiness_errors(self) -> list[str]:
        """Return the distinct reasons why the worker is not ready, or an empty list. Does not block."""
        error_messages = [
            "joining the group" if self.assigned_partitions is None else "",
            self._feed_collector.error_message,
            self.index_error,
            self._captioner.error_message,
            *(runner.retry_reason for runner in self.runners.values()),
            *self._get_stall_errors(
                self.runners, min(_NOT_READY_AFTER_SECONDS, self._settings.stall_timeout_seconds / 2)
            ),
        ]
        return list(dict.fromkeys(filter(None, error_messages)))

    def get_liveness_errors(self) -> list[str]:
        """Return an error for each agent that has stalled for longer than the stall timeout, unless Triton is why."""
        agents = [agent for agent in self.runners if not self.is_excused_by_triton(agent)]
        return self._get_stall_errors(agents, self._settings.stall_timeout_seconds)

    def is_excused_by_triton(self, agent: str) -> bool:
        """Return True if this or an earlier call within the stall timeout found `agent` waiting for Triton.

        A restart would not bring Triton back, and would interrupt the withdrawals, which do not need it.
        """
        captioner = self._captioner
        if self._settings.triton and (
            captioner.error_message or self.runners[agent].thread_id in captioner.waiting_thread_ids
        ):
            self._last_triton_wait_times[agent] = monotonic()
        return monotonic() - self._last_triton_wait_times.get(agent, -inf) <= self._settings.stall_timeout_seconds

    def get_stall_seconds(self, agent: str) -> float:
        """Return how long `agent` has had work without making progress, or 0 if it has no work.

        An idle agent is stalled too while one of its partitions has pending messages, as when its consumer has stopped
        fetching.
        """
        runner = self.runners[agent]
        if runner.is_busy:
            return runner.stalled_seconds
        partitions = {
            partition
            for partition in self.assigned_partitions or ()
            if self._agents_by_topic.get(partition[0]) == agent
        }
        head_ages = [
            monotonic() - head_time
            for partition, head_time in self._feed_collector.get_head_times().items()
            if partition in partitions
        ]
        return min(max(head_ages, default=0), runner.stalled_seconds)

    def _get_stall_errors(self, agents: Collection[str], timeout_seconds: float) -> list[str]:
        """Return an error for each of `agents` that has stalled for longer than `timeout_seconds`."""
        return [
            f"the {agent} agent has made no progress for {seconds:.0f} s"
            for agent in agents
            if (seconds := self.get_stall_seconds(agent)) > timeout_seconds
        ]
