"""The latest record of each key of the captions topic, sorted newest first and searchable.

It is stored in a temporary SQLite database, so memory does not grow with the feed, and nothing outlives the process.
"""

import hashlib
import logging
import re
import sqlite3
import unicodedata
import zlib
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import lru_cache
from threading import Lock
from typing import Any, Literal, NamedTuple, get_args

from pydantic import ValidationError

from bildtext.schema.record import Record
from bildtext.stream.clients import Message

log = logging.getLogger(__name__)

Status = Literal["review", "ready", "held", "withdrawn"]
STATUSES: tuple[Status, ...] = get_args(Status)
PAGE_SIZE = 50
MAX_SORT_KEY = 1 << 60

_SORT_KEYS_PER_MILLISECOND = 1 << 16
_MAX_SEARCH_WORDS = 12
_HIDDEN = "hidden"
"""The stored status of a key whose latest message is superseded, a tombstone or unparsable."""
_SCHEMA = """
PRAGMA journal_mode = MEMORY;
PRAGMA synchronous = OFF;
PRAGMA cache_size = -32000;
CREATE TABLE entries (
    sort_key INTEGER PRIMARY KEY, id TEXT UNIQUE, photo_guid TEXT, status TEXT, fingerprint TEXT, decision_id TEXT,
    kafka_partition INTEGER, kafka_offset INTEGER, timestamp REAL, record BLOB
);
CREATE INDEX by_photo ON entries (photo_guid);
CREATE INDEX by_status ON entries (status);
-- rowid = 4 * sort_key + index in STATUSES, so that one pass over the hits counts them by status.
CREATE VIRTUAL TABLE search USING fts5(words, tokenize = ascii, detail = none, columnsize = 0, prefix = 2);
"""


@dataclass(frozen=True, slots=True)
class FeedEntry:
    """The latest record of one key, with its identity and position in the feed."""

    id: str
    """A digest of the record's key, used in URLs."""
    sort_key: int
    """Unique, and derived from the message's timestamp. An editor's decision does not change it."""
    fingerprint: str
    """A digest of the serialized record."""
    record: Record

    @property
    def time(self) -> datetime:
        """The timestamp that `sort_key` encodes."""
        return datetime.fromtimestamp(self.sort_key // _SORT_KEYS_PER_MILLISECOND / 1000, UTC)

    @property
    def is_public(self) -> bool:
        """Whether the record's status allows its text and image to be displayed."""
        return self.record.status in ("ready", "review")


@dataclass(frozen=True, slots=True)
class FeedQuery:
    """A filter on the feed's entries. The defaults match all of them."""

    status: Status | None = None
    search_text: str = ""
    before: int = MAX_SORT_KEY
    """An exclusive upper bound on the sort key, for pagination."""


class _StoredEntry(NamedTuple):
    """The columns of an entry that decide whether and how a message replaces it."""

    sort_key: int
    status: str
    decision_id: str | None
    partition: int
    offset: int
    timestamp: float

    def supersedes_message(self, message: Message) -> bool:
        """Return True if this entry was stored from `message` or from a later message with the same key."""
        if message.partition == self.partition:
            return self.offset >= message.offset
        # A key moves to another partition when partitions are added, and then offsets are not comparable.
        return self.timestamp > message.timestamp


def split_search_words(text: str) -> list[str]:
    """Split `text` into case-folded words without diacritics: "Großkönig" becomes "grosskonig"."""
    normalized = re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFKD", text.casefold()))
    return re.findall(r"[^\W_]+", normalized)


class Feed:
    """A thread-safe store of the latest record of each key, with filtering, pagination and full-text search."""

    def __init__(self) -> None:
        self._database = sqlite3.connect("", check_same_thread=False)
        self._database.executescript(_SCHEMA)
        self._lock = Lock()
        self._counts: dict[str, int] = dict.fromkeys((*STATUSES, _HIDDEN), 0)
        self._revision = 0
        # Each open page repeats its search on every poll. The revision is in the key, so a write invalidates the cache.
        self._fetch_cached_rows = lru_cache(256)(lambda _revision, sql, *parameters: self._fetch_rows(sql, *parameters))

    def add_messages(self, messages: Sequence[Message]) -> None:
        """Store a batch of the captions topic in one transaction, ignoring messages older than their key's entry.

        Batches may be added in any order. Within a batch, each partition's messages must be in offset order.
        """
        with self._lock, self._database:
            counts = dict(self._counts)
            for message in {(message.partition, message.key): message for message in messages}.values():
                self._store_message(message, counts)
            self._counts = counts
            self._revision += 1

    def clear_entries(self) -> None:
        """Delete all entries."""
        with self._lock:
            self._database.executescript("DELETE FROM entries; DELETE FROM search;")
            self._counts = dict.fromkeys(self._counts, 0)
            self._revision += 1

    def find_sort_keys(self, query: FeedQuery, limit: int = PAGE_SIZE + 1) -> list[tuple[str, int]]:
        """Return (id, sort key) for up to `limit` entries that match `query`, newest first."""
        if fts_query := _build_fts_query(query.search_text):
            condition = f"rowid % 4 = {STATUSES.index(query.status)}" if query.status else "1"
            subquery = f"SELECT rowid / 4 FROM search(?) WHERE rowid < ? AND {condition} ORDER BY rowid DESC LIMIT ?"
            sql = f"SELECT id, sort_key FROM entries WHERE sort_key IN ({subquery}) ORDER BY sort_key DESC"
            return self._fetch_cached_rows(self._revision, sql, fts_query, 4 * query.before, limit)
        # One indexed query for each status, so that SQLite never scans rows with another status.
        sql = "SELECT id, sort_key FROM entries WHERE status = ? AND sort_key < ? ORDER BY sort_key DESC LIMIT ?"
        statuses = [query.status] if query.status else STATUSES
        rows = [*self._fetch_rows(sql, status, query.before, limit) for status in statuses]
        return sorted(rows, key=lambda row: -row[1])[:limit]

    def count_by_status(self, search_text: str = "") -> dict[str, int]:
        """Return, for each of `STATUSES`, the number of entries that match `search_text`."""
        if not (fts_query := _build_fts_query(search_text)):
            return {status: self._counts[status] for status in STATUSES}
        columns = ", ".join(f"count(*) FILTER (WHERE rowid % 4 = {index})" for index in range(4))
        [counts] = self._fetch_cached_rows(self._revision, f"SELECT {columns} FROM search(?)", fts_query)
        return dict(zip(STATUSES, counts, strict=True))

    def get_entries(self, entry_ids: Collection[str]) -> list[FeedEntry]:
        """Return the entries with these ids, superseded ones included, newest first. Unknown ids are skipped."""
        return self._select_entries(f"id IN ({','.join('?' * len(entry_ids))})", *entry_ids)

    def get_entry(self, entry_id: str) -> FeedEntry | None:
        """Return the entry with this id, or None if there is none."""
        return next(iter(self.get_entries([entry_id])), None)

    def get_photo_entries(self, photo_guid: str) -> list[FeedEntry]:
        """Return the photo's entries that are not superseded, newest first."""
        return [entry for entry in self._select_entries("photo_guid = ?", photo_guid) if not entry.record.superseded]

    def get_fingerprints(self, entry_ids: Collection[str]) -> dict[str, str]:
        """Return the entries' fingerprints by id, without loading their records. Unknown ids are skipped."""
        placeholders = ",".join("?" * len(entry_ids))
        sql = f"SELECT id, fingerprint FROM entries WHERE id IN ({placeholders}) AND record IS NOT NULL"
        return dict(self._fetch_rows(sql, *entry_ids))

    def _select_entries(self, condition: str, *parameters: object) -> list[FeedEntry]:
        """Return the entries that have a record and satisfy the SQL `condition`, newest first."""
        sql = (
            "SELECT id, sort_key, fingerprint, record FROM entries "
            f"WHERE {condition} AND record NOT NULL ORDER BY sort_key DESC"
        )
        return [
            FeedEntry(entry_id, sort_key, fingerprint, Record.from_json(zlib.decompress(compressed_record)))
            for entry_id, sort_key, fingerprint, compressed_record in self._fetch_rows(sql, *parameters)
        ]

    def _fetch_rows(self, sql: str, *parameters: object) -> list[Any]:
        with self._lock:
            return self._database.execute(sql, parameters).fetchall()

    def _store_message(self, message: Message, counts: dict[str, int]) -> None:
        """Replace the entry and search row of `message.key` unless they are newer, and update `counts` in place.

        The caller holds the lock. The entry moves to the message's timestamp unless the change is a decision.
        """
        execute, entry_id = self._database.execute, _compute_digest(message.key or b"")
        sql = "SELECT sort_key, status, decision_id, kafka_partition, kafka_offset, timestamp FROM entries WHERE id = ?"
        stored = next((_StoredEntry(*row) for row in execute(sql, [entry_id])), None)
        if stored and stored.supersedes_message(message):
            return
        record = _parse_record(message)
        status = record.status if record and not record.superseded else _HIDDEN
        decision_id = record and record.review and record.review.id
        if stored:
            execute("DELETE FROM entries WHERE sort_key = ?", [stored.sort_key])
            if stored.status != _HIDDEN:
                execute("DELETE FROM search WHERE rowid = ?", [4 * stored.sort_key + STATUSES.index(stored.status)])
            counts[stored.status] -= 1
        keeps_position = stored and stored.status != _HIDDEN and decision_id != stored.decision_id
        sort_key = stored.sort_key if stored and keeps_position else self._allocate_sort_key(message.timestamp)
        compressed_record = record and zlib.compress(message.value or b"", 1)
        metadata = (entry_id, record and record.photo.guid, status, _compute_digest(message.value or b""), decision_id)
        origin = (message.partition, message.offset, message.timestamp)
        execute("INSERT INTO entries VALUES (?,?,?,?,?,?,?,?,?,?)", (sort_key, *metadata, *origin, compressed_record))
        if record and status != _HIDDEN:
            rowid = 4 * sort_key + STATUSES.index(record.status)
            execute("INSERT INTO search (rowid, words) VALUES (?,?)", (rowid, _build_search_text(record)))
        counts[status] += 1

    def _allocate_sort_key(self, timestamp: float) -> int:
        """Return the next unused sort key in the millisecond of `timestamp`, which is in Unix seconds."""
        first_key = max(0, round(timestamp * 1000)) * _SORT_KEYS_PER_MILLISECOND
        last_key = first_key + _SORT_KEYS_PER_MILLISECOND - 1
        sql = "SELECT max(sort_key) + 1 FROM entries WHERE sort_key BETWEEN ? AND ?"
        return int(self._database.execute(sql, (first_key, last_key)).fetchone()[0] or first_key)


def _compute_digest(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()[:20]


def _parse_record(message: Message) -> Record | None:
    """Return the record in `message`, or None for a tombstone. An invalid value is logged and also gives None."""
    try:
        return Record.from_json(message.value) if message.value else None
    except ValidationError:
        log.warning("%s is not a valid caption record", message)
        return None


def _build_search_text(record: Record) -> str:
    """Return the normalized words by which a search finds `record`, separated by spaces."""
    texts = [record.photo.guid, record.article_guid]
    texts += [record.review.editor if record.review else None]
    texts += [record.caption, record.wire_caption, record.alt_text, record.credit, *record.reasons]
    texts += [entity.text for entity in record.entities]
    # The texts overlap, so normalizing each distinct word once is several times faster than normalizing them all.
    distinct_words = dict.fromkeys(" ".join(filter(None, texts)).split())
    return " ".join(split_search_words(" ".join(distinct_words)))


def _build_fts_query(search_text: str) -> str:
    """Return an FTS5 query that requires each word of `search_text` as a prefix, or "" if it has no words.

    Single letters and numbers must match a whole word.
    """
    words = list(dict.fromkeys(split_search_words(search_text)))[:_MAX_SEARCH_WORDS]
    return " AND ".join(f'"{word}"' + "*" * (len(word) > 1 and not word.isdigit()) for word in words)
