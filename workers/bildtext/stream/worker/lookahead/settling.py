"""Decides when deferred jobs may run: after the settling time, once the articles sent until then are indexed."""

from collections import deque
from collections.abc import Mapping
from typing import NamedTuple, cast

from kafka import TopicPartition

from bildtext.stream.cluster import Cluster
from bildtext.stream.redis.deferred_jobs import MAX_SETTLE_FACTOR


class _Barrier(NamedTuple):
    """Releases the jobs deferred up to `latest_start_time` once all articles before `end_offsets` are indexed."""

    end_offsets: dict[TopicPartition, int]
    latest_start_time: float


class SettlingMonitor:
    """Follows the input topics of all workers. Every worker runs one; the first to pass a barrier releases the jobs."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._article_offsets_key = f"{cluster.prefix}first-article-offsets"
        self._barriers: deque[_Barrier] = deque()
        self._end_offsets: dict[TopicPartition, int] = {}
        self._last_input_time = 0.0

    def share_article_offsets(self, offsets: Mapping[TopicPartition, int]) -> None:
        """Tell all workers the first offset of each of these partitions that may hold an unindexed article."""
        if offsets:
            fields = {_format_partition(partition): offset for partition, offset in offsets.items()}
            self._cluster.redis.hset(self._article_offsets_key, mapping=fields)  # type: ignore[arg-type]

    def release_settled_jobs(self, uncommitted: Mapping[TopicPartition, range], now: float) -> None:
        """Send the deferred jobs that have settled, and block until Kafka has them.

        `uncommitted` has all input partitions, and must have been read after the Redis server's time `now`.
        """
        self._add_barrier({partition: offsets.stop for partition, offsets in uncommitted.items()}, now)
        shared_offsets = cast(dict[bytes, bytes], self._cluster.redis.hgetall(self._article_offsets_key))
        indexed_offsets = {
            partition: max(offsets.start, int(shared_offsets.get(_format_partition(partition), 0)))
            for partition, offsets in uncommitted.items()
        }
        latest_start_time = 0.0
        while self._barriers and all(
            indexed_offsets[partition] >= offset for partition, offset in self._barriers[0].end_offsets.items()
        ):
            latest_start_time = max(latest_start_time, self._barriers.popleft().latest_start_time)
        self._cluster.deferred_jobs.release_jobs(latest_start_time)

    def _add_barrier(self, end_offsets: dict[TopicPartition, int], now: float) -> None:
        """Append the barrier for `end_offsets`, replacing an earlier one. New input extends the settling time."""
        if end_offsets != self._end_offsets:
            self._end_offsets, self._last_input_time = end_offsets, now
        elif self._barriers:
            self._barriers.pop()
        settle_seconds = self._cluster.settings.settle_seconds
        is_quiet = now - self._last_input_time >= settle_seconds
        self._barriers.append(_Barrier(end_offsets, now - settle_seconds * (1 if is_quiet else MAX_SETTLE_FACTOR)))


def _format_partition(partition: TopicPartition) -> bytes:
    return f"{partition.topic}/{partition.partition}".encode()
