"""Checkpoints of the consumer group in the state topic, which outlast expired offsets and truncated logs.

A checkpoint has the group's offsets, and the end offsets of the logs that hold the effects of all earlier messages.
A log loses messages only when its leader changes, and producers may refill it past the committed offset before a worker
looks. So after every leader change, the group resumes from the newest checkpoint whose effects have survived, under a
new generation. Commits carry their generation as metadata, and those of another generation are ignored.
"""

import hashlib
import json
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, field
from functools import cache
from typing import Any, NamedTuple

from kafka import KafkaAdminClient, TopicPartition, errors
from kafka.protocol.consumer import OffsetSpec

from bildtext.codec import Codec
from bildtext.errors import BildtextError, UnavailableError
from bildtext.stream.client_workarounds import fetch_epoch_end_offset
from bildtext.stream.clients import Message, OffsetReader, OutgoingMessage, call_group_coordinator
from bildtext.stream.cluster import Cluster

_KEY_PREFIX = b'["checkpoint", '
_FIRST_SCAN_LENGTH = 16


class PartitionCheckpoint(NamedTuple):
    """The state of one partition in a checkpoint."""

    topic: str
    partition: int
    topic_id: str
    leader_epoch: int
    end_offset: int
    group_offset: int
    """The next offset to process, or 0 in a topic that the group does not consume."""


@dataclass(frozen=True, slots=True)
class Checkpoint:
    """A value in partition 0 of the state topic, under the key `["checkpoint", group]`."""

    generation: str
    partitions: tuple[PartitionCheckpoint, ...]
    format: int = 1

    @property
    def by_partition(self) -> dict[TopicPartition, PartitionCheckpoint]:
        """The entries of `partitions`, by their topic and partition number."""
        return {TopicPartition(entry.topic, entry.partition): entry for entry in self.partitions}

    def get_end_offsets(self, topic: str) -> dict[int, int]:
        """Return the end offsets of `topic`, by partition number."""
        return {entry.partition: entry.end_offset for entry in self.partitions if entry.topic == topic}


@dataclass(frozen=True, slots=True)
class GroupPosition:
    """Where the group must continue, given its commits, its checkpoints and the logs as they are now."""

    checkpoint: Checkpoint
    is_saved: bool
    """Whether the last checkpoint in Kafka is equivalent to `checkpoint`."""
    is_rollback: bool = False
    truncated: tuple[TopicPartition, ...] = ()
    """The partitions that are known to have lost messages."""
    may_have_lost_data: bool = False
    """Whether Redis may hold something that Kafka no longer does."""
    verified_state_ends: Mapping[int, int] = field(default_factory=dict)
    """In a rollback, the offsets in the state topic up to which the caption jobs are known to have survived."""
    verified_caption_ends: Mapping[int, int] | None = None
    """If the NewsML-G2 topic is truncated, the offsets in the captions topic up to which it still has the records."""
    redo_offsets: Mapping[TopicPartition, int] = field(default_factory=dict)
    """In a rollback, the offsets up to which input and decisions may already have affected published records."""
    rescan_offsets: Mapping[TopicPartition, int] = field(default_factory=dict)
    """In a rollback, the offsets up to which the look-ahead may already have published their restrictions."""


class _Log(NamedTuple):
    """A partition's current metadata."""

    topic_id: str
    leader_id: int
    leader_epoch: int
    replica_count: int
    end_offset: int


_CHECKPOINT_CODEC = Codec(Checkpoint)


def is_checkpoint(message: Message) -> bool:
    """Return True if the state topic's `message` is a checkpoint, not an item version."""
    return (message.key or b"").startswith(_KEY_PREFIX)


class CheckpointLog:
    """Reads and writes the checkpoints of the group that consumes `consumed_topics`. Not thread-safe.

    Every method blocks on Kafka.
    """

    def __init__(
        self, cluster: Cluster, admin_client: KafkaAdminClient, reader: OffsetReader, consumed_topics: Collection[str]
    ) -> None:
        self._cluster, self._admin_client, self._reader = cluster, admin_client, reader
        topics = cluster.topics
        self._effect_topics = {topics.state, topics.jobs, topics.captions, topics.newsml, topics.dead_letters}
        self._topics = sorted({*consumed_topics, *self._effect_topics})
        self._partition = TopicPartition(topics.state, 0)
        self._key = json.dumps(["checkpoint", cluster.settings.group]).encode()
        self._last_scan: tuple[_Log, Checkpoint | None] | None = None

    def get_position(self) -> GroupPosition:
        """Return the group's position. Writes nothing. Raises `BildtextError` if a topic does not exist."""
        # The commits are read before the end offsets, which then cover all their effects.
        commits = self._fetch_commits()
        logs = self._fetch_logs()
        last = self._find_last_checkpoint(logs[self._partition])
        entries = last.by_partition if last else {}
        offsets = {key: entry.group_offset for key, entry in entries.items() if _is_same_topic(entry, logs.get(key))}
        is_suspect = any(_may_be_truncated(entry, logs.get(key)) for key, entry in entries.items())
        for partition, commit in commits.items():
            if partition not in logs:
                continue
            is_in_range = commit.offset <= logs[partition].end_offset
            if last and commit.metadata == last.generation:
                offsets[partition] = commit.offset
                is_suspect |= not is_in_range
            elif not commit.metadata:  # committed by Kafka's tools, or by a release without checkpoints
                offsets |= {partition: commit.offset} if is_in_range else {}
            else:
                is_suspect |= last is None
        if is_suspect:
            return self._build_rollback(last, commits)
        checkpoint = _build_checkpoint(last.generation if last else _derive_generation(None, logs), logs, offsets)
        # Saving a checkpoint advances the end offset of its own partition, which must not cause another.
        is_saved = last is not None and all(
            entries.get(key) == entry for key, entry in checkpoint.by_partition.items() if key != self._partition
        )
        return GroupPosition(checkpoint, is_saved)

    def save_checkpoint(self, checkpoint: Checkpoint) -> None:
        """Append `checkpoint` to the state topic, and block until Kafka has acknowledged it."""
        value = _CHECKPOINT_CODEC.to_json(checkpoint)
        self._cluster.producer.send_messages([OutgoingMessage(self._partition.topic, self._key, value, 0)])

    def _build_rollback(self, last: Checkpoint | None, commits: Mapping[TopicPartition, Any]) -> GroupPosition:
        """Return the position of the newest checkpoint whose effects have survived, or else the start of each log."""
        logs = self._fetch_logs()

        @cache
        def get_surviving_end(partition: TopicPartition, topic_id: str, leader_epoch: int) -> int:
            log = logs.get(partition)
            if log is None or log.topic_id != topic_id:
                return 0
            if not 0 <= leader_epoch < log.leader_epoch:
                return log.end_offset
            return fetch_epoch_end_offset(self._admin_client, partition, log.leader_id, leader_epoch)

        def get_surviving_ends(checkpoint: Checkpoint) -> dict[TopicPartition, int]:
            return {
                key: get_surviving_end(key, entry.topic_id, entry.leader_epoch)
                for key, entry in checkpoint.by_partition.items()
            }

        def find_truncated(checkpoint: Checkpoint) -> tuple[TopicPartition, ...]:
            ends = get_surviving_ends(checkpoint)
            return tuple(key for key, entry in checkpoint.by_partition.items() if ends[key] < entry.end_offset)

        base = next(
            (
                checkpoint
                for checkpoint in self._read_checkpoints_backwards(0)
                if not any(partition.topic in self._effect_topics for partition in find_truncated(checkpoint))
            ),
            Checkpoint("", ()),
        )
        ends, entries = get_surviving_ends(base), base.by_partition
        offsets = {key: min(entry.group_offset, ends[key]) for key, entry in entries.items()}
        truncated = find_truncated(last) if last else ()
        # A leader elected from the in-sync replicas has every acknowledged message. An only replica may not.
        has_restarted_only_replica = last is None or any(
            key in logs and logs[key].replica_count == 1 and _may_be_truncated(entry, logs[key])
            for key, entry in last.by_partition.items()
        )
        topics, truncated_topics = self._cluster.topics, {partition.topic for partition in truncated}
        has_lost_state = topics.state in truncated_topics
        redo_offsets = {
            key: logs[key].end_offset if has_lost_state else min(commit.offset, logs[key].end_offset)
            for key, commit in commits.items()
            if key in logs and key.topic not in self._effect_topics
        }
        return GroupPosition(
            _build_checkpoint(_derive_generation(last, logs), logs, offsets),
            is_saved=False,
            is_rollback=True,
            truncated=truncated,
            redo_offsets={key: offset for key, offset in redo_offsets.items() if offset > offsets.get(key, 0)},
            rescan_offsets={
                key: log.end_offset
                for key, log in logs.items()
                if key.topic not in self._effect_topics and log.end_offset > offsets.get(key, 0)
            },
            may_have_lost_data=bool(truncated) or has_restarted_only_replica,
            verified_state_ends=base.get_end_offsets(topics.state),
            verified_caption_ends=base.get_end_offsets(topics.captions) if topics.newsml in truncated_topics else None,
        )

    def _fetch_commits(self) -> dict[TopicPartition, Any]:
        """Return the group's committed offsets with their metadata."""
        group = self._cluster.settings.group
        commits = call_group_coordinator(lambda: self._admin_client.list_group_offsets(group))
        return {partition: commit for partition, commit in commits[group].items() if commit.offset >= 0}

    def _fetch_logs(self) -> dict[TopicPartition, _Log]:
        """Return the metadata of all partitions. Raises `UnavailableError` if a leader changes during the call."""
        before = self._describe_partitions()
        ends = self._admin_client.list_partition_offsets(dict.fromkeys(before, OffsetSpec.LATEST))
        if self._describe_partitions() != before:
            raise UnavailableError("Kafka is not available: the leader of a partition is changing")
        return {partition: log._replace(end_offset=ends[partition].offset) for partition, log in before.items()}

    def _describe_partitions(self) -> dict[TopicPartition, _Log]:
        """Return the metadata of all partitions, with end offsets of 0."""
        logs = {}
        for topic in self._admin_client.describe_topics(self._topics):
            if (error_type := errors.for_code(topic["error_code"])) is errors.UnknownTopicOrPartitionError:
                raise BildtextError(f"there is no topic {topic['name']}")
            if error_type is not errors.NoError:
                raise error_type(topic["name"])
            for partition in topic["partitions"]:
                if partition["leader_id"] < 0:
                    raise errors.LeaderNotAvailableError(topic["name"])
                logs[TopicPartition(topic["name"], partition["partition_index"])] = _Log(
                    str(topic.get("topic_id")),
                    partition["leader_id"],
                    partition.get("leader_epoch", -1),
                    len(partition["replica_nodes"]),
                    0,
                )
        return logs

    def _find_last_checkpoint(self, log: _Log) -> Checkpoint | None:
        """Return the newest checkpoint. While `log` has the same leader, only the new messages are read."""
        start, previous = 0, None
        if self._last_scan and self._last_scan[0]._replace(end_offset=log.end_offset) == log:
            start, previous = self._last_scan[0].end_offset, self._last_scan[1]
        if start < log.end_offset:
            previous = next(self._read_checkpoints_backwards(start), previous)
        self._last_scan = log, previous
        return previous

    def _read_checkpoints_backwards(self, start: int) -> Iterator[Checkpoint]:
        """Yield the group's checkpoints at or after the offset `start`, newest first."""
        offsets = self._reader.get_offset_ranges(self._partition.topic)[self._partition]
        start, stop, length = max(start, offsets.start), offsets.stop, _FIRST_SCAN_LENGTH
        while stop > start:
            messages = self._reader.read_messages({self._partition: range(max(start, stop - length), stop)})
            values = [message.value for message in messages if message.key == self._key and message.value]
            yield from map(_CHECKPOINT_CODEC.from_json, reversed(values))
            stop, length = stop - length, 4 * length


def _is_same_topic(entry: PartitionCheckpoint, log: _Log | None) -> bool:
    """Return False if the topic of `entry` is no longer in use, or was deleted and created again."""
    return log is not None and log.topic_id == entry.topic_id


def _may_be_truncated(entry: PartitionCheckpoint, log: _Log | None) -> bool:
    """Return True if `log` is shorter than `entry` recorded, or has had an opportunity to lose messages since."""
    return log is not None and (
        log.topic_id != entry.topic_id or log.leader_epoch > entry.leader_epoch or log.end_offset < entry.end_offset
    )


def _derive_generation(last: Checkpoint | None, logs: Mapping[TopicPartition, _Log]) -> str:
    """Return the generation after that of `last`. Workers that see the same leaders derive the same one."""
    epochs = sorted((*partition, log.topic_id, log.leader_epoch) for partition, log in logs.items())
    return hashlib.sha256(json.dumps([last and last.generation, epochs]).encode()).hexdigest()[:16]


def _build_checkpoint(
    generation: str, logs: Mapping[TopicPartition, _Log], offsets: Mapping[TopicPartition, int]
) -> Checkpoint:
    """Return a checkpoint of `logs`, in which a partition that `offsets` lacks has the group offset 0."""
    entries = (
        PartitionCheckpoint(
            key.topic, key.partition, log.topic_id, log.leader_epoch, log.end_offset, offsets.get(key, 0)
        )
        for key, log in sorted(logs.items())
    )
    return Checkpoint(generation, tuple(entries))
