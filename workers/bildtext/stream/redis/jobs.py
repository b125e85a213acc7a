"""Caption jobs. Each names a photo whose records may have changed; timers delay some, as until an embargo ends."""

import json
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import datetime
from time import time
from typing import Self, cast

from redis import Redis

from bildtext.stream.clients import Message, OutgoingMessage, Producer
from bildtext.stream.redis.leases import PhotoLeases

_OPTIONAL_FIELDS = ("is_priority", "starts_deferral", "ends_deferral")


@dataclass(frozen=True, slots=True)
class Job:
    """A request to recompute one photo's records."""

    photo_guid: str
    trigger_timestamp: float
    """The Unix time at which the triggering message arrived. Latency is measured from it."""
    is_priority: bool = False
    """Whether the job runs ahead of the other jobs of its partition."""
    starts_deferral: float = 0
    """If set, the job does not run: it only records in Kafka that a deferral with this start time exists."""
    ends_deferral: float = 0
    """The start time of the deferral that this job ends, if any."""
    partition: int = 0
    """The partition of the jobs topic from which the job was read."""
    sequence_number: int = 0
    """Orders the job relative to leases, and is assigned when it is sent: see `PhotoLeases.increment_sequence`."""

    @classmethod
    def from_message(cls, message: Message) -> Self:
        """Decode a message of the jobs topic."""
        value = json.loads(message.value or b"")
        return cls(
            (message.key or b"").decode(),
            value["since"],
            partition=message.partition,
            sequence_number=value["tick"],
            **{name: value[name] for name in _OPTIONAL_FIELDS if name in value},
        )

    @staticmethod
    def is_priority_message(message: Message) -> bool:
        """Return True if `message` is a priority job, without decoding it."""
        return b'"is_priority": true' in (message.value or b"")

    def encode_value(self, sequence_number: int) -> bytes:
        """Return the job's message value, with `sequence_number`."""
        options = {name: value for name in _OPTIONAL_FIELDS if (value := getattr(self, name))}
        return json.dumps({"since": self.trigger_timestamp, "tick": sequence_number, **options}).encode()


class JobQueue:
    """Sends jobs to the jobs topic, at once or through timers in a Redis sorted set."""

    def __init__(self, redis: Redis, prefix: str, leases: PhotoLeases, producer: Producer, topic: str) -> None:
        self._redis = redis
        self._timers_key = f"{prefix}timers"
        self._leases = leases
        self._producer = producer
        self._topic = topic

    def enqueue_jobs(
        self, photo_guids: Collection[str], trigger_timestamp: float, *, is_priority: bool = False
    ) -> None:
        """Send one job for each of `photo_guids`, and block until Kafka has acknowledged them."""
        self.send_jobs([Job(guid, trigger_timestamp, is_priority) for guid in sorted(photo_guids)])

    def send_jobs(self, jobs: Sequence[Job]) -> None:
        """Send `jobs` with a new sequence number, and block until Kafka has acknowledged them."""
        if jobs:
            number = self._leases.increment_sequence()
            self._producer.send_messages(
                [OutgoingMessage(self._topic, job.photo_guid.encode(), job.encode_value(number)) for job in jobs]
            )

    def schedule_jobs(self, due_times: Mapping[str, datetime]) -> None:
        """Add a timer for each photo guid in `due_times`. `enqueue_due_jobs` sends its job once the time has passed."""
        if due_times:
            # Each timer has a unique name. A worker whose clock is behind sees the embargo as active and sets a new
            # timer, which must survive the removal of the one that triggered the job.
            timers = {f"{time()} {guid}": due_time.timestamp() for guid, due_time in due_times.items()}
            self._redis.zadd(self._timers_key, timers)

    def get_due_timers(self) -> list[bytes]:
        """Return the names ("<creation time> <photo guid>") of up to 1,000 timers whose time has passed."""
        return cast(list[bytes], self._redis.zrangebyscore(self._timers_key, "-inf", time(), 0, 1000))

    def enqueue_due_jobs(self) -> None:
        """Send priority jobs for up to 1,000 due timers, then delete those timers."""
        if timers := self.get_due_timers():
            self.enqueue_jobs({timer.decode().partition(" ")[2] for timer in timers}, time(), is_priority=True)
            self._redis.zrem(self._timers_key, *timers)
