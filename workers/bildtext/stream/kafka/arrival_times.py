"""The times at which messages reached Kafka, as a worker observed them. A producer's timestamp may be any time."""

from bisect import bisect_right
from collections.abc import Mapping
from operator import itemgetter
from threading import Lock
from time import time

from kafka import TopicPartition

from bildtext.stream.clients import Message


class ArrivalTimes:
    """Remembers when each partition's end offset grew. Thread-safe."""

    def __init__(self) -> None:
        self._observations: dict[tuple[str, int], list[tuple[int, float]]] = {}
        """Ascending (end offset, Unix time) pairs by partition."""
        self._lock = Lock()

    def record_ranges(self, uncommitted: Mapping[TopicPartition, range]) -> None:
        """Note that the offsets in `uncommitted` exist now, and forget all others of these partitions."""
        with self._lock:
            for partition, offsets in uncommitted.items():
                observations = self._observations.setdefault(partition, [])
                del observations[bisect_right(observations, offsets.stop, key=itemgetter(0)) :]
                del observations[: bisect_right(observations, offsets.start, key=itemgetter(0))]
                if offsets and not (observations and observations[-1][0] == offsets.stop):
                    observations.append((offsets.stop, time()))

    def get_arrival_time(self, message: Message) -> float:
        """Return the Unix time at which the offset of `message` was first observed, or else the current time."""
        with self._lock:
            observations = self._observations.get((message.topic, message.partition), [])
            index = bisect_right(observations, message.offset, key=itemgetter(0))
            return observations[index][1] if index < len(observations) else time()
