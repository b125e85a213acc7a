"""Recent throughput of all workers and progress of all replays, kept in Redis so that any process can report them."""

import json
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from time import time
from typing import cast

from prometheus_client import Metric
from prometheus_client.core import GaugeMetricFamily
from redis import Redis
from redis.client import Pipeline

from bildtext.schema.record import Record

MAX_WINDOW_MINUTES = 15
REPLAY_STAGES = ("reading", "captioning")

_BUCKET_SECONDS = 5

type ReplayProgress = dict[str, tuple[int, int]]
"""The completed count and the total count, by stage."""


@dataclass(frozen=True, slots=True)
class WindowTotals:
    """What all workers processed and published within a time window."""

    message_counts: Counter[str]
    """By agent."""
    record_counts: Counter[str]
    """By status."""
    mean_latency_seconds: float | None
    """None if no record was published."""


class RateCounters:
    """Counters in 5-second buckets, each a Redis hash that expires after the longest window."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis = redis
        self._prefix = f"{prefix}tally:"
        self._replays_key = f"{self._prefix}replays"

    def add_messages(self, pipe: Pipeline, agent: str, count: int) -> None:
        """Queue on `pipe` the commands that add `count` to the messages processed by `agent`."""
        self._queue_increments(pipe, {f"messages {agent}": count})

    def add_records(self, records: Sequence[tuple[Record, float]]) -> None:
        """Count published records by status and sum their latency. `records` has (record, latency in seconds) pairs."""
        if records:
            counts = Counter(f"records {record.status}" for record, _ in records)
            pipe = self._redis.pipeline(transaction=False)
            self._queue_increments(pipe, {**counts, "latency": round(1000 * sum(seconds for _, seconds in records))})
            pipe.execute()

    def get_totals(self, minutes: int) -> WindowTotals:
        """Sum the counters over the last `minutes`, which must not exceed `MAX_WINDOW_MINUTES`."""
        current_bucket = int(time()) // _BUCKET_SECONDS
        pipe = self._redis.pipeline(transaction=False)
        for age in range(60 * minutes // _BUCKET_SECONDS):
            pipe.hgetall(f"{self._prefix}{current_bucket - age}")
        sums: defaultdict[str, Counter[str]] = defaultdict(Counter)
        for bucket in pipe.execute():
            for field, count in bucket.items():
                name, _, label = field.decode().partition(" ")
                sums[name][label] += int(count)
        record_count = sums["records"].total()
        return WindowTotals(
            sums["messages"], sums["records"], sums["latency"].total() / record_count / 1000 if record_count else None
        )

    def _queue_increments(self, pipe: Pipeline, counts: Mapping[str, int]) -> None:
        """Queue on `pipe` the commands that add `counts` to the current bucket."""
        bucket_key = f"{self._prefix}{int(time()) // _BUCKET_SECONDS}"
        for field, count in counts.items():
            pipe.hincrby(bucket_key, field, count)
        pipe.expire(bucket_key, 60 * (MAX_WINDOW_MINUTES + 1))

    def put_replay_progress(self, topic: str, progress: ReplayProgress, ttl_seconds: float) -> None:
        """Store the progress of the replay into `topic`. It expires, because a killed replay cannot delete it."""
        pipe = self._redis.pipeline(transaction=False)
        pipe.hset(self._replays_key, topic, json.dumps({"until": time() + ttl_seconds, "progress": progress}))
        pipe.expire(self._replays_key, 24 * 3600)
        pipe.execute()

    def get_replay_progress(self) -> dict[str, ReplayProgress]:
        """Return the unexpired progress of each replay, by output topic."""
        stored = cast(dict[bytes, bytes], self._redis.hgetall(self._replays_key))
        entries = {topic.decode(): json.loads(entry) for topic, entry in stored.items()}
        return {topic: entry["progress"] for topic, entry in entries.items() if entry["until"] > time()}


def build_replay_gauges(*replays: ReplayProgress) -> Iterator[Metric]:
    """Yield the gauges `bildtext_replay_done` and `bildtext_replay_planned` by stage, summed over `replays`."""
    for index, (name, description) in enumerate({"done": "have finished", "planned": "have to do in all"}.items()):
        gauge = GaugeMetricFamily(
            f"bildtext_replay_{name}",
            f"Messages to read and photos to caption that replays {description}.",
            labels=["stage"],
        )
        for stage in REPLAY_STAGES:
            gauge.add_metric([stage], sum(replay[stage][index] for replay in replays if stage in replay))
        yield gauge
