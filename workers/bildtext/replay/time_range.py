"""The time range of a replay, and the offsets of the input topics that it must read."""

from dataclasses import dataclass
from datetime import UTC, datetime
from math import inf

from kafka import TopicPartition

from bildtext.errors import BildtextError
from bildtext.matching.keys import MATCH_WINDOW
from bildtext.stream.clients import OffsetReader
from bildtext.stream.lag import GroupLag

_SLICE_SIZE = 64


@dataclass(frozen=True, slots=True)
class ReplayRequest:
    """Requests the records of the input from `start` up to `end` (None is unbounded), written to `topic`."""

    start: datetime | None
    end: datetime | None
    topic: str

    def contains_timestamp(self, timestamp: float) -> bool:
        """Return True if `timestamp`, in Unix seconds, is at or after `start` and before `end`."""
        return (
            (self.start.timestamp() if self.start else -inf) <= timestamp < (self.end.timestamp() if self.end else inf)
        )


@dataclass(frozen=True, slots=True, order=True)
class Slice:
    """A range of offsets in one partition: the unit of work and of resumption.

    Redis stores the fields, and the hash of the `repr` of each completed slice.
    """

    start: int
    stop: int
    topic: str
    partition: int

    def __len__(self) -> int:
        return self.stop - self.start

    @property
    def offset_ranges(self) -> dict[TopicPartition, range]:
        """The slice in the form that `OffsetReader.read_messages` takes."""
        return {TopicPartition(self.topic, self.partition): range(self.start, self.stop)}


def plan_slices(request: ReplayRequest, group_lag: GroupLag) -> list[Slice]:
    """Return sorted slices that cover the request's range, widened by `MATCH_WINDOW` on both sides.

    They also cover all messages that the live workers have not committed, because the live index lacks those. Blocks
    on Kafka. Raises `BildtextError` if retention has deleted the start of the range.
    """
    reader, input_topics = group_lag.reader, group_lag.cluster.topics.inputs
    offset_ranges = reader.get_offset_ranges(*input_topics)
    margin_seconds = MATCH_WINDOW.total_seconds()
    if request.start:
        _check_retention(request.start, reader, offset_ranges)
    start_offsets = (
        reader.find_offsets_at_time(offset_ranges, request.start.timestamp() - margin_seconds) if request.start else {}
    )
    stop_offsets = (
        reader.find_offsets_at_time(offset_ranges, request.end.timestamp() + margin_seconds) if request.end else {}
    )
    slices = []
    for partition, uncommitted in group_lag.get_uncommitted_ranges(*input_topics).items():
        start, stop = (
            start_offsets.get(partition, offset_ranges[partition].start),
            stop_offsets.get(partition, offset_ranges[partition].stop),
        )
        before, after = range(uncommitted.start, start), range(max(stop, uncommitted.start), uncommitted.stop)
        for offset_range in (before, range(start, stop), after):
            slices += [
                Slice(offset, min(offset + _SLICE_SIZE, offset_range.stop), *partition)
                for offset in offset_range[::_SLICE_SIZE]
            ]
    return sorted(slices)


def _check_retention(start: datetime, reader: OffsetReader, offset_ranges: dict[TopicPartition, range]) -> None:
    """Raise `BildtextError` if `start` precedes the oldest message of a partition that retention has truncated."""
    truncated = [
        (partition, offset_range) for partition, offset_range in offset_ranges.items() if offset_range.start > 0
    ]
    oldest_messages = [
        next(reader.read_messages({partition: offset_range}), None) for partition, offset_range in truncated
    ]
    oldest_times = [
        datetime.fromtimestamp(message.timestamp, UTC) if message else datetime.now(UTC) for message in oldest_messages
    ]
    if oldest_times and start < max(oldest_times):
        raise BildtextError(
            f"retention has removed part of this range: the input is complete from {max(oldest_times):%FT%T}Z"
        )
