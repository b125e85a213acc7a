"""A digest of the last record published under each key, so that only changes are published.

An entry is marked pending before a send and committed after it. A worker that finds a pending entry publishes the key
again, so a crash between the two causes a duplicate and never a stale record.
"""

import hashlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from time import time

from redis import Redis
from redis.client import Pipeline

from bildtext.codec import Codec
from bildtext.pipeline.join.postings import build_dependency_posting
from bildtext.pipeline.join.store import StaleReadError
from bildtext.schema.record import ArticleRef, Record
from bildtext.stream.redis.leases import Lease, PhotoLeases
from bildtext.stream.redis.record_counts import RecordCounts
from bildtext.stream.redis.store import RedisStore

# KEYS: the photo's lease, its hash of entries. ARGV: the lease token, a field, its value or "" to delete it.
_SET_IF_LEASED_SCRIPT = """
if redis.call('GET', KEYS[1]) ~= ARGV[1] then return 0 end
if ARGV[3] == '' then redis.call('HDEL', KEYS[2], ARGV[2]) else redis.call('HSET', KEYS[2], ARGV[2], ARGV[3]) end
return 1
"""


@dataclass(frozen=True, slots=True)
class PublishedEntry:
    """What Redis stores about the last record published under one key."""

    article: ArticleRef | None
    digest: str | None
    """None while the send is pending."""
    has_text: bool = True
    """False for a held or withdrawn record."""


type PublishedEntries = Mapping[str, Mapping[str, PublishedEntry]]
"""Entries by photo guid, then by article guid; "" stands for the record without an article."""

_ENTRY_CODEC = Codec(PublishedEntry)


def compute_digest(record: Record) -> str:
    """Return the first 20 hex digits of the SHA-256 of the record's JSON."""
    return hashlib.sha256(record.to_json()).hexdigest()[:20]


def get_hash_field(record: Record) -> str:
    """Return the record's field in its photo's Redis hash: the article guid, or "" without an article."""
    return record.article_guid or ""


def get_published_articles(published: PublishedEntries) -> dict[str, set[str]]:
    """Return, by photo guid, the guids of the articles with which the photo has a published record."""
    return {photo_guid: entries.keys() - {""} for photo_guid, entries in published.items()}


class PublishedRecords:
    """Stores one Redis hash of `PublishedEntry` values for each photo."""

    def __init__(self, redis: Redis, prefix: str, store: RedisStore, leases: PhotoLeases) -> None:
        self._redis = redis
        self._prefix = prefix
        self._store = store
        self._leases = leases
        self._record_counts = RecordCounts(redis, prefix)

    def get_entries(self, photo_guids: Sequence[str]) -> PublishedEntries:
        """Return the entries of `photo_guids`. Only the holder of their lease can rely on them staying unchanged."""
        pipe = self._redis.pipeline(transaction=False)
        for guid in photo_guids:
            pipe.hgetall(self._get_entries_key(guid))
        return {
            guid: {field.decode(): _ENTRY_CODEC.from_json(entry) for field, entry in entries.items()}
            for guid, entries in zip(photo_guids, pipe.execute(), strict=True)
        }

    def mark_records_pending(self, lease: Lease, records: Sequence[Record]) -> None:
        """Store entries without a digest for `records`, before they are sent.

        Raises `StaleReadError` if `lease` is no longer held for one of their photos.
        """
        pipe = self._redis.pipeline()
        for record in records:
            self._queue_entry_write(pipe, lease, record, _encode_pending_entry(record))
        self._queue_dependency_postings(pipe, records)
        if not all(pipe.execute()[: len(records)]):
            raise StaleReadError("another worker has acquired the lease on these photos")

    def mark_records_committed(self, lease: Lease, records: Sequence[Record]) -> None:
        """Store the digests of the sent `records` and update the counts, skipping photos that `lease` has lost."""
        pipe = self._redis.pipeline()
        for record in records:
            self._queue_entry_write(pipe, lease, record, _encode_committed_entry(record))
        self._record_counts.queue_updates(
            pipe, [(record, time(), self._leases.get_key(record.photo.guid)) for record in records], lease.token
        )
        pipe.execute()

    def restore_records(self, published: Sequence[tuple[Record, float]]) -> None:
        """Mark records as committed without a lease. `published` has (record, Unix time) pairs in topic order."""
        records = [record for record, _ in published]
        pipe = self._redis.pipeline(transaction=False)
        for record in records:
            if value := _encode_committed_entry(record):
                pipe.hset(self._get_entries_key(record.photo.guid), get_hash_field(record), value)
            else:
                pipe.hdel(self._get_entries_key(record.photo.guid), get_hash_field(record))
        self._queue_dependency_postings(pipe, records)
        self._record_counts.queue_updates(pipe, [(record, timestamp, "") for record, timestamp in published])
        pipe.execute()

    def restore_pending_records(self, records: Sequence[Record]) -> None:
        """Mark `records` as pending without a lease, so that the next job for each photo publishes its key again."""
        pipe = self._redis.pipeline(transaction=False)
        for record in records:
            pipe.hset(self._get_entries_key(record.photo.guid), get_hash_field(record), _encode_pending_entry(record))
        pipe.execute()

    def _queue_dependency_postings(self, pipe: Pipeline, records: Sequence[Record]) -> None:
        """Queue on `pipe` a posting from article to photo for each record whose match is not a link."""
        inferred_pairs = [
            (record.photo.guid, record.article.guid)
            for record in records
            if record.article and record.article.match != "link"
        ]
        self._store.queue_postings(pipe, [build_dependency_posting(*pair) for pair in inferred_pairs])

    def _queue_entry_write(self, pipe: Pipeline, lease: Lease, record: Record, value: bytes) -> None:
        """Queue on `pipe` a command that sets the record's entry, or deletes it for b"", if `lease` is still held."""
        guid = record.photo.guid
        keys = self._leases.get_key(guid), self._get_entries_key(guid)
        pipe.eval(_SET_IF_LEASED_SCRIPT, 2, *keys, lease.token, get_hash_field(record), value)

    def _get_entries_key(self, photo_guid: str) -> str:
        return f"{self._prefix}published:{photo_guid}"


def _encode_pending_entry(record: Record) -> bytes:
    """Return the serialised entry of `record` without a digest."""
    return _ENTRY_CODEC.to_json(PublishedEntry(record.article, None))


def _encode_committed_entry(record: Record) -> bytes:
    """Return the serialised entry with the record's digest, or b"" if the record is superseded and needs no entry."""
    if record.superseded:
        return b""
    has_text = record.status in ("ready", "review")
    return _ENTRY_CODEC.to_json(PublishedEntry(record.article, compute_digest(record), has_text))
