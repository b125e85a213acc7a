"""What Redis records about a rollback to a checkpoint: which jobs to repeat, and when publishing may resume."""

import json
from collections.abc import Callable, Collection, Iterator, Mapping
from dataclasses import dataclass
from itertools import batched
from time import time
from typing import cast

from kafka import TopicPartition

from bildtext.codec import Codec
from bildtext.errors import UnavailableError
from bildtext.pipeline.join.versions import ItemId
from bildtext.stream.checkpoints import Checkpoint, GroupPosition, is_checkpoint
from bildtext.stream.clients import Message, OffsetReader
from bildtext.stream.cluster import Cluster
from bildtext.stream.kafka.tail import decode_record

_BATCH_SIZE = 200
_MAX_HOLD_SECONDS = 60


@dataclass(frozen=True, slots=True)
class _VerifiedEnds:
    """The fields `verified_state_ends` and `verified_caption_ends` of a `GroupPosition`."""

    state: dict[int, int]
    captions: dict[int, int] | None


_VERIFIED_ENDS_CODEC = Codec(_VerifiedEnds)


class Rollback:
    """Carries a rollback across the index rebuild that it causes. Every method blocks on Redis."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._redis = cluster.redis
        # Outside the prefix, which a rebuild deletes.
        self._verified_ends_key = f"{cluster.prefix.rstrip(':')}/verified-ends"
        self._hold_key = f"{cluster.prefix.rstrip(':')}/publishing-hold"

    def record_position(self, position: GroupPosition) -> None:
        """Record the rollback to `position`. Call this before invalidating the index."""
        caption_ends = None if position.verified_caption_ends is None else dict(position.verified_caption_ends)
        ends = _VerifiedEnds(dict(position.verified_state_ends), caption_ends)
        self._redis.sadd(self._verified_ends_key, _VERIFIED_ENDS_CODEC.to_json(ends))
        offsets = [(*key, position.redo_offsets.get(key, 0), end) for key, end in position.rescan_offsets.items()]
        if offsets:
            self._redis.set(self._hold_key, json.dumps([position.checkpoint.generation, offsets]))

    def suspend_hold_timeout(self) -> None:
        """Begin a rebuild: keep the hold from expiring, however long the rebuild takes."""
        self._redis.persist(self._hold_key)

    def enqueue_lost_jobs(self, on_progress: Callable[[], None]) -> None:
        """End a rebuild: repeat the jobs that a recorded rollback may have lost, and start the hold's timeout.

        The jobs go to Kafka, where they survive if the rebuild is repeated.
        """
        cluster = self._cluster
        for value in cast(set[bytes], self._redis.smembers(self._verified_ends_key)):
            ends = _VERIFIED_ENDS_CODEC.from_json(value)
            with OffsetReader(cluster.settings) as reader:
                photo_guids = _find_unverified_photos(cluster, reader, ends.state, on_progress)
                if ends.captions is not None:
                    photo_guids |= _mark_unverified_records(cluster, reader, ends.captions, on_progress)
            for guids in batched(photo_guids, _BATCH_SIZE, strict=False):
                on_progress()
                cluster.jobs.enqueue_jobs(guids, time(), is_priority=True)
            self._redis.srem(self._verified_ends_key, value)
        self._redis.expire(self._hold_key, _MAX_HOLD_SECONDS)

    def check_hold(self) -> None:
        """Raise `UnavailableError` while input is processed again: until then, the index may lack a withdrawal."""
        if self._redis.exists(self._hold_key):
            self._redis.expire(self._hold_key, _MAX_HOLD_SECONDS, nx=True)
            raise UnavailableError("the input since the last intact checkpoint is being processed again")

    def record_scanned_offsets(self, offsets: Mapping[TopicPartition, int], epoch: str) -> None:
        """During a hold, record that the index with `epoch` has all restrictions before `offsets`."""
        if offsets and self._redis.exists(self._hold_key):
            pipe = self._redis.pipeline(transaction=False)
            for partition, offset in offsets.items():
                pipe.set(self._get_scanned_key(partition, epoch), offset, ex=_MAX_HOLD_SECONDS)
            pipe.execute()

    def release_hold_if_reached(self, checkpoint: Checkpoint, get_epoch: Callable[[], str | None]) -> None:
        """Let publishing resume once the group and the look-ahead have reached their offsets from before the rollback.

        `checkpoint` has the group's offsets, and `get_epoch` returns the index's current epoch.
        """
        if not (value := self._redis.get(self._hold_key)):
            return
        generation, offsets = json.loads(value)
        if generation != checkpoint.generation:
            return
        entries, epoch = checkpoint.by_partition, get_epoch()
        for topic, number, redo_offset, rescan_offset in offsets:
            partition = TopicPartition(topic, number)
            group_offset = entries[partition].group_offset
            scanned_offset = int(self._redis.get(self._get_scanned_key(partition, epoch)) or 0)
            if group_offset < redo_offset or max(group_offset, scanned_offset) < rescan_offset:
                return
        self._redis.delete(self._hold_key)

    def _get_scanned_key(self, partition: TopicPartition, epoch: str | None) -> str:
        return f"{self._cluster.prefix}scanned:{partition.topic}/{partition.partition}:{epoch}"


def _read_messages_from(reader: OffsetReader, topic: str, start_offsets: Mapping[int, int]) -> Iterator[Message]:
    """Yield the messages of `topic` from `start_offsets`, by partition number. The default is a partition's start."""
    starts = {TopicPartition(topic, number): offset for number, offset in start_offsets.items()}
    return reader.read_messages(reader.get_ranges_from(starts, topic))


def _find_unverified_photos(
    cluster: Cluster, reader: OffsetReader, state_offsets: Mapping[int, int], on_progress: Callable[[], None]
) -> set[str]:
    """Return the guids of the photos that depend on an item written after `state_offsets`, by state partition.

    Kafka may have lost their jobs together with the input that caused them. The index must be complete.
    """
    item_ids = set()
    for messages in batched(
        _read_messages_from(reader, cluster.topics.state, state_offsets), _BATCH_SIZE, strict=False
    ):
        on_progress()
        item_ids |= {
            ItemId(*json.loads(message.key)[:2]) for message in messages if message.key and not is_checkpoint(message)
        }
    # The index no longer leads from an article to a photo whose link it has dropped.
    photo_guids = _find_published_photos(cluster, reader, item_ids, on_progress) if item_ids else set()
    for batch in batched(item_ids, 20, strict=False):
        on_progress()
        photo_guids |= cluster.index.find_affected_photos(batch)
    return photo_guids


def _mark_unverified_records(
    cluster: Cluster, reader: OffsetReader, caption_offsets: Mapping[int, int], on_progress: Callable[[], None]
) -> set[str]:
    """Make the next jobs publish the keys written after `caption_offsets` again, and return their photos' guids."""
    photo_guids = set()
    all_messages = _read_messages_from(reader, cluster.topics.captions, caption_offsets)
    for messages in batched(all_messages, _BATCH_SIZE, strict=False):
        on_progress()
        records = [decode_record(message.value) for message in messages if message.value]
        cluster.published_records.restore_pending_records(records)
        photo_guids |= {record.photo.guid for record in records}
    return photo_guids


def _find_published_photos(
    cluster: Cluster, reader: OffsetReader, item_ids: Collection[ItemId], on_progress: Callable[[], None]
) -> set[str]:
    """Return the guids of the photos that have a record in the captions topic with an article in `item_ids`."""
    photo_guids = set()
    all_messages = reader.read_messages(reader.get_offset_ranges(cluster.topics.captions))
    for messages in batched(all_messages, _BATCH_SIZE, strict=False):
        on_progress()
        keys = (json.loads(message.key) for message in messages if message.key)
        photo_guids |= {photo for photo, article in keys if ItemId("article", article) in item_ids}
    return photo_guids
