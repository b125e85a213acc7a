"""Dead letters: the address and error of each rejected message, without its content."""

import logging
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import NamedTuple

from kafka import TopicPartition
from pydantic import ValidationError

from bildtext.codec import Codec
from bildtext.errors import BildtextError
from bildtext.monitoring import metrics
from bildtext.stream.clients import Message, OffsetReader, OutgoingMessage
from bildtext.stream.cluster import Cluster

log = logging.getLogger(__name__)

POISON = "poison"
"""The code for a message that crashes or hangs the process."""


class MessageFailure(NamedTuple):
    """Why a message was rejected."""

    code: str
    """One of `metrics.DEAD_LETTER_CODES`."""
    error_message: str
    guids: tuple[str, ...] = ()
    """The guids of the message's items that could be parsed, for the log."""


type MessageFailures = Mapping[Message, MessageFailure]


@dataclass(frozen=True, slots=True, kw_only=True)
class DeadLetter:
    """A value in the dead letter topic. `topic`, `partition` and `offset` locate the rejected message."""

    schema: int = 1
    """The format version."""
    topic: str
    partition: int
    offset: int
    cause: str
    """The error message."""
    code: str
    time: datetime
    """When the message was rejected."""

    @property
    def address(self) -> str:
        """The rejected message's "topic/partition/offset", which is also this dead letter's key."""
        return f"{self.topic}/{self.partition}/{self.offset}"

    def to_json(self) -> bytes:
        """Serialise as stored in the topic."""
        return _DEAD_LETTER_CODEC.to_json(self)


_DEAD_LETTER_CODEC = Codec(DeadLetter)


def write_dead_letters(cluster: Cluster, batch: Sequence[Message], failures: MessageFailures) -> None:
    """Send, log and count a dead letter for each of `failures`, the rejected messages of `batch`.

    Call this for every batch: one with an accepted message resets the count of consecutive rejections. Once that count
    has reached `dead_letter_limit`, raises `BildtextError` instead: a bad release is then likelier than bad input.
    """
    # The count is in Redis, so that a restarted worker does not continue to discard the feed.
    rejections_key = f"{cluster.prefix}refused:{batch[0].topic}"
    if len(failures) < len(batch):
        cluster.redis.delete(rejections_key)
    elif not (new_messages := [message for message in batch if not message.resent]):
        pass  # resent messages were counted on their first delivery
    elif cluster.redis.scard(rejections_key) >= cluster.settings.dead_letter_limit:
        raise BildtextError(
            f"{cluster.settings.dead_letter_limit} messages in a row from {batch[0].topic} were rejected. "
            "See `bildtext dead-letters list`; if they are invalid, raise dead_letter_limit to continue."
        )
    else:
        cluster.redis.sadd(rejections_key, *map(str, new_messages))
    dead_letters = [
        DeadLetter(
            topic=message.topic,
            partition=message.partition,
            offset=message.offset,
            cause=failure.error_message,
            code=failure.code,
            time=datetime.now(UTC),
        )
        for message, failure in failures.items()
    ]
    cluster.producer.send_messages(
        [
            OutgoingMessage(cluster.topics.dead_letters, dead_letter.address.encode(), dead_letter.to_json())
            for dead_letter in dead_letters
        ]
    )
    for message, (code, error_message, guids) in failures.items():
        address = str(message)
        log.warning("refused %s: %s", address, error_message, extra={"address": address, "code": code, "guids": guids})
        metrics.DEAD_LETTERS.labels(code).inc()


class DeadLetterReader:
    """Tracks the open (not yet retried) dead letters of a topic incrementally."""

    def __init__(self, topic: str) -> None:
        self._topic = topic
        self._positions: dict[TopicPartition, int] = {}
        self._open_by_key: dict[bytes | None, DeadLetter] = {}

    def read_open_dead_letters(self, reader: OffsetReader) -> Collection[DeadLetter]:
        """Read the messages added since the last call, and return all dead letters that have not been retried."""
        ranges = reader.get_ranges_from(self._positions, self._topic)
        for message in reader.read_messages(ranges):
            self._open_by_key.pop(message.key, None)
            if message.value:
                with suppress(ValidationError):  # another program's message must not make every worker unready
                    self._open_by_key[message.key] = _DEAD_LETTER_CODEC.from_json(message.value)
        self._positions = {partition: offsets.stop for partition, offsets in ranges.items()}
        return self._open_by_key.values()


def list_open_dead_letters(cluster: Cluster) -> list[DeadLetter]:
    """Read the whole dead letter topic, and return the dead letters that have not been retried, oldest first."""
    with OffsetReader(cluster.settings) as reader:
        return sorted(
            DeadLetterReader(cluster.topics.dead_letters).read_open_dead_letters(reader),
            key=lambda dead_letter: dead_letter.time,
        )


def retry_dead_letters(cluster: Cluster, dead_letters: Sequence[DeadLetter]) -> list[DeadLetter]:
    """Resend each rejected message to its partition, and delete its dead letter with a tombstone.

    Return the dead letters whose message Kafka no longer holds; they stay open.
    """
    expired = []
    with OffsetReader(cluster.settings) as reader:
        for dead_letter in dead_letters:
            if message := reader.read_message_at(dead_letter.address):
                cluster.producer.send_messages(
                    [OutgoingMessage(message.topic, message.key, message.value, message.partition, resent=True)]
                )
                cluster.producer.send_messages(
                    [OutgoingMessage(cluster.topics.dead_letters, dead_letter.address.encode(), None)]
                )
            else:
                expired.append(dead_letter)
    return expired
