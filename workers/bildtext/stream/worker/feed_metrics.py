"""Metrics of the whole feed, read from Kafka and Redis. Every worker reports the same values."""

from collections import Counter
from collections.abc import Iterator, Mapping
from contextlib import ExitStack
from dataclasses import dataclass
from time import monotonic
from typing import override

from kafka import TopicPartition
from prometheus_client import Metric
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily
from prometheus_client.registry import Collector

from bildtext.monitoring import metrics
from bildtext.stream.clients import OffsetReader, open_admin_client
from bildtext.stream.cluster import Cluster
from bildtext.stream.dead_letters import DeadLetterReader
from bildtext.stream.lag import GroupLag, get_agents_by_topic
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.redis.rate_counters import RateCounters, ReplayProgress, build_replay_gauges
from bildtext.stream.redis.record_counts import PendingCounts, RecordCounts
from bildtext.stream.worker.poller import Poller

_SCRAPE_TIMEOUT_SECONDS = 2


@dataclass(frozen=True, slots=True)
class _KafkaSnapshot:
    """The result of one poll of Kafka."""

    pending_ranges: dict[TopicPartition, range]
    head_times: dict[TopicPartition, float]
    """See `FeedCollector.get_head_times`."""
    open_dead_letter_counts: Counter[str]
    """By code."""


@dataclass(frozen=True, slots=True)
class _RedisSnapshot:
    """The result of one poll of Redis."""

    counts: PendingCounts | None
    """None during a rebuild."""
    replays: list[ReplayProgress]
    memory_bytes: int
    memory_limit_bytes: int


class FeedCollector(Collector):
    """Polls Kafka and Redis in the background and exports the feed's metrics.

    A server's metrics are omitted while it is unreachable: a stale value or a zero would hide the outage.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._index_epoch = IndexEpoch(cluster)
        self._agents_by_topic = get_agents_by_topic(cluster.topics)
        self._connections = ExitStack()
        self._group_lag: GroupLag | None = None
        self._dead_letter_reader = DeadLetterReader(cluster.topics.dead_letters)
        self._kafka_poller = Poller("Kafka", self._fetch_kafka_snapshot, interval_seconds=10)
        self._redis_poller = Poller("Redis", self._fetch_redis_snapshot, interval_seconds=300)

    def start(self) -> None:
        """Start the two polling threads."""
        self._kafka_poller.start()
        self._redis_poller.start()

    @property
    def error_message(self) -> str:
        """Why Kafka cannot be polled, or "" if it can."""
        return self._kafka_poller.error_message

    def get_head_times(self) -> Mapping[TopicPartition, float]:
        """Return, for each partition with pending messages, the monotonic time since which the same one is first."""
        return snapshot.head_times if (snapshot := self._kafka_poller.response) else {}

    @override
    def collect(self) -> Iterator[Metric]:
        """Trigger both polls, wait up to 2 s for them, and yield the metrics of the latest valid snapshots."""
        deadline = monotonic() + _SCRAPE_TIMEOUT_SECONDS
        for poll_done in (self._kafka_poller.request_poll(), self._redis_poller.request_poll()):
            poll_done.wait(deadline - monotonic())
        kafka_snapshot, redis_snapshot = self._kafka_poller.response, self._redis_poller.response
        is_up = {"kafka": kafka_snapshot is not None, "redis": redis_snapshot is not None}
        yield _build_gauge("server_up", "1 while this worker reaches the server.", "server", is_up)
        if kafka_snapshot:
            yield from self._build_kafka_metrics(kafka_snapshot)
        if redis_snapshot:
            yield from _build_redis_metrics(redis_snapshot)

    def _build_kafka_metrics(self, snapshot: _KafkaSnapshot) -> Iterator[Metric]:
        """Yield each topic's lag and message count, and the open dead letters by code."""
        labels = ["agent", "topic"]
        lag = GaugeMetricFamily("bildtext_consumer_lag", "Messages that the group has not finished.", labels=labels)
        total = CounterMetricFamily("bildtext_topic_messages", "The sum of the topic's end offsets.", labels=labels)
        for topic, agent in self._agents_by_topic.items():
            ranges = [offsets for partition, offsets in snapshot.pending_ranges.items() if partition.topic == topic]
            lag.add_metric([agent, topic], sum(map(len, ranges)))
            total.add_metric([agent, topic], sum(offsets.stop for offsets in ranges))
        yield from (lag, total)
        counts = {code: snapshot.open_dead_letter_counts[code] for code in metrics.DEAD_LETTER_CODES}
        yield _build_gauge("open_dead_letters", "Dead letters that have not been retried.", "code", counts)

    def _fetch_kafka_snapshot(self) -> _KafkaSnapshot:
        """Read the pending offsets and open dead letters from Kafka. After an error, the next call reconnects."""
        try:
            if self._group_lag is None:
                settings, enter_context = self._cluster.settings, self._connections.enter_context
                self._group_lag = GroupLag(
                    self._cluster, enter_context(open_admin_client(settings)), enter_context(OffsetReader(settings))
                )
            pending_ranges = self._group_lag.get_pending_ranges()
            dead_letters = self._dead_letter_reader.read_open_dead_letters(self._group_lag.reader)
        except Exception:
            self._group_lag = None
            self._connections.close()
            raise
        previous = self._kafka_poller.response or _KafkaSnapshot({}, {}, Counter())
        unchanged_head_times = {
            partition: head_time
            for partition, head_time in previous.head_times.items()
            if _has_same_head(partition, previous, pending_ranges)
        }
        head_times = {
            partition: unchanged_head_times.get(partition, monotonic())
            for partition, offsets in pending_ranges.items()
            if offsets
        }
        return _KafkaSnapshot(pending_ranges, head_times, Counter(dead_letter.code for dead_letter in dead_letters))

    def _fetch_redis_snapshot(self) -> _RedisSnapshot:
        """Read the record counts, the replays' progress and the memory usage from Redis."""
        redis, prefix = self._cluster.redis, self._cluster.prefix
        epoch = self._index_epoch.get_current_epoch()
        counts, memory = RecordCounts(redis, prefix).get_counts(), redis.info("memory")
        is_index_complete = epoch is not None and epoch == self._index_epoch.get_current_epoch()
        replays = list(RateCounters(redis, prefix).get_replay_progress().values())
        return _RedisSnapshot(
            counts if is_index_complete else None, replays, memory["used_memory"], memory["maxmemory"]
        )


def _has_same_head(
    partition: TopicPartition, previous: _KafkaSnapshot, pending_ranges: Mapping[TopicPartition, range]
) -> bool:
    """Return True if the first pending offset of `partition` is the same in `previous` and `pending_ranges`."""
    return partition in pending_ranges and previous.pending_ranges[partition].start == pending_ranges[partition].start


def _build_redis_metrics(snapshot: _RedisSnapshot) -> Iterator[Metric]:
    """Yield the memory and replay gauges and, unless a rebuild is running, the waiting and held counts."""
    yield GaugeMetricFamily("bildtext_redis_memory_bytes", "Redis's used_memory.", snapshot.memory_bytes)
    yield GaugeMetricFamily(
        "bildtext_redis_memory_limit_bytes", "Redis's maxmemory, or 0.", snapshot.memory_limit_bytes
    )
    yield from build_replay_gauges(*snapshot.replays)
    if counts := snapshot.counts:
        description = "Photos published in the last 48 hours that have no article."
        yield GaugeMetricFamily("bildtext_photos_waiting", description, counts.photos_waiting)
        yield _build_gauge("held_records", "Records that are held now.", "reason", counts.held)


def _build_gauge(name: str, description: str, label: str, values: Mapping[str, float]) -> Metric:
    """Return the gauge `bildtext_<name>` with one sample for each entry of `values`, whose key is the `label` value."""
    gauge = GaugeMetricFamily(f"bildtext_{name}", description, labels=[label])
    for label_value, value in values.items():
        gauge.add_metric([label_value], value)
    return gauge
