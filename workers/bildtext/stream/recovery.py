"""Detects the loss of the Redis index, and rebuilds it from the state, reviews and captions topics."""

import logging
import uuid
from collections.abc import Callable
from contextlib import closing
from datetime import UTC, datetime, timedelta
from functools import partial
from itertools import batched
from time import monotonic, sleep, time

from redis import Redis
from redis.lock import Lock

from bildtext.errors import UnavailableError
from bildtext.monitoring import metrics
from bildtext.pipeline.join.postings import build_postings
from bildtext.pipeline.join.store import StaleReadError
from bildtext.pipeline.join.versions import ItemId, build_summary
from bildtext.pipeline.model_cache import build_features_cache_entry
from bildtext.schema.items import Photo
from bildtext.stream.checkpoints import is_checkpoint
from bildtext.stream.clients import Message, OffsetReader, open_admin_client
from bildtext.stream.cluster import Cluster
from bildtext.stream.kafka.review_topic import decode_decisions
from bildtext.stream.kafka.state_topic import decode_version
from bildtext.stream.kafka.tail import decode_record
from bildtext.stream.redis.client import REDIS_REPLICA_MESSAGE, check_no_eviction
from bildtext.stream.redis.published_records import PublishedRecords
from bildtext.stream.redis.store import LAYOUT, build_key_prefix
from bildtext.stream.retraction.registry import is_registration_key
from bildtext.stream.retraction.retractor import Retractor
from bildtext.stream.rollback import Rollback

log = logging.getLogger(__name__)

_BATCH_SIZE = 200
_LOCK_TTL_SECONDS = 15


def delete_keys_with_prefix(redis: Redis, prefix: str, on_progress: Callable[[], None] = lambda: None) -> None:
    """Delete all keys that start with `prefix`, calling `on_progress` before each batch."""
    for keys in batched(redis.scan_iter(f"{prefix}*", count=1000), 1000, strict=False):
        on_progress()
        redis.unlink(*keys)


def rebuild_index(cluster: Cluster, on_progress: Callable[[], None]) -> int:
    """Delete the feed's Redis keys, restore them from Kafka, and return the number of keys in the state topic.

    Blocks until done. `on_progress` is called before each batch, and may raise to abort the rebuild.
    """
    # Fence the publishers first: an open transaction could commit records after the captions topic has been read.
    for partition in range(cluster.producer.get_partition_count(cluster.topics.jobs)):
        with closing(cluster.create_transactional_producer(partition)) as producer:
            producer.connect()
        on_progress()
    for layout in range(1, LAYOUT + 1):  # an earlier release's index holds text that withdrawals no longer reach
        delete_keys_with_prefix(cluster.redis, build_key_prefix(cluster.index_name, layout), on_progress)

    embargoed: set[ItemId] = set()
    with OffsetReader(cluster.settings) as reader:
        # Only each key's last message counts, whether or not compaction has removed the others yet.
        state_ranges = reader.get_offset_ranges(cluster.topics.state)
        last_offsets: dict[bytes | None, int] = {}
        for messages in batched(reader.read_messages(state_ranges), _BATCH_SIZE, strict=False):
            on_progress()
            last_offsets.update((message.key, message.offset) for message in messages if not is_checkpoint(message))
        for messages in batched(reader.read_messages(state_ranges), _BATCH_SIZE, strict=False):
            on_progress()
            embargoed |= _restore_versions(
                cluster, [message for message in messages if message.offset == last_offsets.get(message.key)]
            )
        review_ranges = reader.get_offset_ranges(cluster.topics.reviews)
        for messages in batched(reader.read_messages(review_ranges), _BATCH_SIZE, strict=False):
            on_progress()
            cluster.index.add_decisions(decode_decisions(messages)[0])
        restore_published_records(cluster.published_records, reader, cluster.topics.captions, on_progress)
        cluster.deferred_jobs.restore_jobs(reader, cluster.topics.jobs, on_progress)
    Retractor(cluster).restore_topics(last_offsets, on_progress)

    # The embargo timers are lost too. A job sets its photo's timer again, or publishes if the embargo has ended.
    for item_ids in batched(embargoed, 20, strict=False):
        on_progress()
        cluster.jobs.schedule_jobs(dict.fromkeys(cluster.index.find_affected_photos(item_ids), datetime.now(UTC)))
    return len(last_offsets)


def restore_published_records(
    published_records: PublishedRecords,
    reader: OffsetReader,
    topic: str,
    on_progress: Callable[[], None] = lambda: None,
) -> None:
    """Load all records of the output topic `topic` into `published_records`, calling `on_progress` for each batch."""
    for messages in batched(reader.read_messages(reader.get_offset_ranges(topic)), _BATCH_SIZE, strict=False):
        on_progress()
        published_records.restore_records(
            [(decode_record(message.value), message.timestamp) for message in messages if message.value]
        )


def _restore_versions(cluster: Cluster, messages: list[Message]) -> set[ItemId]:
    """Write the item versions in state topic `messages` to Redis, with their postings and cached image features.

    Return the items that arrived under embargo or with an expiry, unless that time precedes the retention period or
    the last 30 days, whichever is longer.
    """
    embargo_cutoff = time() - max(cluster.retention, timedelta(days=30)).total_seconds()
    embargoed = set()
    model_outputs: dict[str, bytes] = {}
    pipe = cluster.redis.pipeline(transaction=False)
    for message in messages:
        if message.value is None or is_registration_key(message.key):
            continue
        version = decode_version(message.value)
        summary = build_summary(version)
        ttl = cluster.retention - timedelta(seconds=time() - message.timestamp)
        is_retained = ttl > timedelta(0)
        cluster.store.queue_version_write(pipe, summary, message.value, f"{message.partition}:{message.offset}", ttl)
        cluster.store.queue_postings(
            pipe, [posting for posting in build_postings(summary) if is_retained or posting.is_permanent]
        )
        if is_retained and version.features and isinstance(version.item, Photo) and version.item.picture_hash:
            model_outputs |= build_features_cache_entry(version.item.picture_hash, version.features)
        cutoff = max(message.timestamp, embargo_cutoff)
        if any(transition and transition.timestamp() > cutoff for transition in (summary.embargo, summary.expires)):
            embargoed.add(summary.item_id)
    pipe.execute()
    cluster.store.put_model_outputs(model_outputs)
    return embargoed


class IndexEpoch:
    """Tells whether the Redis index is complete, and rebuilds it if not.

    Each rebuild ends by storing a new epoch, a unique string that starts with Redis's run id and the state topic's id.
    The index is complete while both ids match. A restarted Redis may have loaded an old snapshot, so any restart
    invalidates the epoch.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._redis = cluster.redis
        self._epoch_key = f"{cluster.prefix}epoch"
        self._lock_key = f"{cluster.prefix.rstrip(':')}/rebuilding"  # outside the prefix, which a rebuild deletes
        self._first_rebuild_token: object = None
        self._state_topic_id: str | None = None

    def ensure_index(self, on_progress: Callable[[], None]) -> str:
        """Return the current epoch. If there is none, first rebuild the index or wait for another process's rebuild.

        `on_progress` is called repeatedly, but only during the first rebuild observed since this method last returned:
        a rebuild that keeps restarting must not count as progress.
        """
        while (epoch := self.get_current_epoch()) is None:
            token = uuid.uuid4().hex.encode()
            lock = self._redis.lock(self._lock_key, timeout=_LOCK_TTL_SECONDS)
            if not lock.acquire(blocking=False, token=token):
                self._report_rebuild_progress(self._redis.get(self._lock_key), on_progress)
                sleep(0.2)
                continue
            if self.get_current_epoch() is None:
                self._rebuild_index(partial(self._renew_lock, lock, token, on_progress))
            lock.release()
        self._first_rebuild_token = None
        return epoch

    def invalidate_index(self) -> None:
        """Force a rebuild, aborting a running one, because Kafka may have lost messages that the index reflects."""
        temporary_keys = self._redis.scan_iter(f"{self._lock_key}/*", count=10_000)
        self._redis.delete(self._epoch_key, self._lock_key, *temporary_keys)

    def _renew_lock(self, lock: Lock, token: bytes, on_progress: Callable[[], None]) -> None:
        """Reset the rebuild lock's TTL and report progress. Raises `LockError` if the lock was lost."""
        lock.reacquire()  # fails if Redis was flushed again
        self._report_rebuild_progress(token, on_progress)

    def _report_rebuild_progress(self, token: object, on_progress: Callable[[], None]) -> None:
        """Call `on_progress` if `token` is the lock token of the first rebuild observed."""
        self._first_rebuild_token = self._first_rebuild_token or token
        if token == self._first_rebuild_token:
            on_progress()

    def check_epoch(self, epoch: str) -> None:
        """Raise `StaleReadError` if the index was lost or rebuilt since `ensure_index` returned `epoch`."""
        if self.get_current_epoch() != epoch:
            raise StaleReadError("Redis has lost the index")

    def get_current_epoch(self) -> str | None:
        """Return the epoch stored in Redis, or None if the index is incomplete and needs a rebuild.

        Raises `UnavailableError` if the server has become a replica; the next call uses a new connection.
        """
        pipe = self._redis.pipeline(transaction=False)
        pipe.info("replication")
        pipe.info("server")
        pipe.get(self._epoch_key)
        replication_info, server_info, epoch = pipe.execute()
        if replication_info.get("role", "master") != "master":  # a process that only reads never gets READONLY
            self._redis.connection_pool.disconnect(inuse_connections=False)
            raise UnavailableError(f"Redis is not available: {REDIS_REPLICA_MESSAGE}")
        run_id, topic_id, _ = epoch.decode().split(" ", 2) if epoch else (None, None, None)
        if run_id != str(server_info["run_id"]):
            return None
        # The cached id is outdated if another process has rebuilt the index from a recreated topic.
        is_valid = topic_id == self._state_topic_id or topic_id == self._fetch_state_topic_id()
        return epoch.decode() if is_valid else None

    def _rebuild_index(self, on_progress: Callable[[], None]) -> None:
        """Rebuild the index and store a new epoch. Raises `BildtextError` if Redis is configured to evict keys."""
        start_time = monotonic()
        info = self._redis.info()
        check_no_eviction(info)
        log.info("rebuilding the index from Kafka")
        # The epoch is written to a temporary key first. Renaming it fails if Redis was flushed during the rebuild.
        temporary_key = f"{self._lock_key}/{uuid.uuid4().hex}"
        self._redis.set(temporary_key, f"{info['run_id']} {self._fetch_state_topic_id()} {temporary_key}")
        rollback = Rollback(self._cluster)
        rollback.suspend_hold_timeout()
        key_count = rebuild_index(self._cluster, on_progress)
        rollback.enqueue_lost_jobs(on_progress)
        on_progress()
        self._redis.rename(temporary_key, self._epoch_key)
        metrics.REBUILDS.inc()
        log.info("rebuilt the index from %d state keys in %.1f s", key_count, monotonic() - start_time)

    def _fetch_state_topic_id(self) -> str:
        """Return and cache Kafka's id of the state topic, which changes if the topic is deleted and created again."""
        with open_admin_client(self._cluster.settings) as admin_client:
            self._state_topic_id = str(admin_client.describe_topics([self._cluster.topics.state])[0]["topic_id"])
        return self._state_topic_id
