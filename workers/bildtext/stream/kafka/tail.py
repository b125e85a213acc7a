"""Reads the records of an output topic."""

from collections import OrderedDict
from collections.abc import Iterator, Mapping
from math import inf
from time import monotonic, sleep

from kafka import TopicPartition
from pydantic import ValidationError

from bildtext.errors import BildtextError
from bildtext.retry import call_with_retry
from bildtext.schema.record import Record
from bildtext.settings import Settings
from bildtext.stream.clients import Message, OffsetReader

_REFRESH_INTERVAL_SECONDS = 0.1


def read_current_values(settings: Settings, topic: str, *, follow: bool) -> Iterator[bytes]:
    """Yield each key's last value, as if `topic` were fully compacted. With `follow`, then wait for new ones.

    A value that has been replaced by the time the caller asks for it is never yielded, so neither is withdrawn text.
    With `follow`, an outage of Kafka after the start is waited out; otherwise it raises `UnavailableError`.
    """
    return (message.value for message in _read_current_messages(settings, topic, follow=follow) if message.value)


def read_latest_values(settings: Settings, topic: str, newsml_topic: str | None = None) -> Iterator[bytes]:
    """Yield each key's last value, omitting keys whose last record in the JSON topic `topic` is superseded.

    The values come from `newsml_topic` if given, which has the same keys.
    """
    superseded: dict[bytes | None, bool] = {}
    if newsml_topic:
        with OffsetReader(settings) as reader:
            messages = reader.read_messages(reader.get_offset_ranges(topic))
            superseded = {message.key: _is_superseded(message) for message in messages}
    for message in _read_current_messages(settings, newsml_topic or topic, follow=False):
        if message.value and not (superseded.get(message.key) if newsml_topic else _is_superseded(message)):
            yield message.value


def _read_current_messages(settings: Settings, topic: str, *, follow: bool) -> Iterator[Message]:
    """Yield each key's last message. The backlog is read twice, so that only its keys stay in memory."""
    with OffsetReader(settings) as backlog_reader, OffsetReader(settings) as update_reader:
        ranges = backlog_reader.get_offset_ranges(topic)
        last_offsets = {message.key: message.offset for message in backlog_reader.read_messages(ranges)}
        updates = _UpdateBuffer(update_reader, topic, ranges, retry_timeout_seconds=None if follow else 0)
        for message in backlog_reader.read_messages(ranges):
            if last_offsets.get(message.key) == message.offset:
                updates.refresh_messages()
                yield updates.messages.pop(message.key, message)
        last_offsets.clear()
        while follow:
            updates.refresh_messages()
            if updates.messages:
                yield updates.messages.popitem(last=False)[1]
            else:
                sleep(_REFRESH_INTERVAL_SECONDS)


class _UpdateBuffer:
    """Holds each key's last message among those that follow `ranges`, until the caller removes it from `messages`."""

    def __init__(
        self,
        reader: OffsetReader,
        topic: str,
        ranges: Mapping[TopicPartition, range],
        retry_timeout_seconds: float | None,
    ) -> None:
        self.messages: OrderedDict[bytes | None, Message] = OrderedDict()
        self._reader = reader
        self._topic = topic
        self._positions = {partition: offsets.stop for partition, offsets in ranges.items()}
        self._retry_timeout_seconds = retry_timeout_seconds
        self._refreshed_at = -inf

    def refresh_messages(self) -> None:
        """Read up to the end of the topic, unless that was done within `_REFRESH_INTERVAL_SECONDS`. Blocks on Kafka."""
        if monotonic() - self._refreshed_at >= _REFRESH_INTERVAL_SECONDS:
            call_with_retry(self._read_new_messages, timeout_seconds=self._retry_timeout_seconds)
            self._refreshed_at = monotonic()

    def _read_new_messages(self) -> None:
        """Add the messages after the stored positions. A partition that has become shorter is read from its start."""
        new_ranges = {}
        for partition, offsets in self._reader.get_offset_ranges(self._topic).items():
            position = self._positions.get(partition, 0)
            start = position if offsets.start <= position <= offsets.stop else offsets.start
            new_ranges[partition] = range(start, offsets.stop)
        for message in self._reader.read_messages(new_ranges):
            self.messages[message.key] = message
            self.messages.move_to_end(message.key)
        self._positions = {partition: offsets.stop for partition, offsets in new_ranges.items()}


def decode_record(value: bytes) -> Record:
    """Parse a message value as a JSON record. Raises `BildtextError`, without quoting `value`, if it is invalid."""
    try:
        return Record.from_json(value)
    except ValidationError:  # its message would quote the value
        raise BildtextError("the topic holds a message that is not a caption record") from None


def _is_superseded(message: Message) -> bool:
    """Return True if `message` is a tombstone or a superseded record."""
    return not message.value or decode_record(message.value).superseded
