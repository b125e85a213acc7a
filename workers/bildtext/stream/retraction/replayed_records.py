"""Which replay topics hold records of each photo. Unlike a replay's own index, this stays when the replay ends."""

import json
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Self

from redis import Redis

from bildtext.codec import Codec
from bildtext.pipeline.join.postings import build_dependency_posting
from bildtext.schema.record import ArticleRef, PhotoRef, Record
from bildtext.stream.redis.store import RedisStore


@dataclass(frozen=True, slots=True)
class ReplayedRecord:
    """What Redis stores about the last record under one key of a replay topic."""

    topic: str
    photo: PhotoRef
    article: ArticleRef | None
    textless_reason: str | None
    """Why the record is held or withdrawn; None if it has text."""

    @classmethod
    def from_record(cls, topic: str, record: Record) -> Self:
        has_text = record.status in ("ready", "review")
        return cls(topic, record.photo, record.article, None if has_text else next(iter(record.reasons), ""))

    @property
    def article_guid(self) -> str | None:
        return self.article.guid if self.article else None


_CODEC = Codec(ReplayedRecord)


class ReplayedRecords:
    """Stores one Redis hash of `ReplayedRecord` values for each photo, among the keys of the live index."""

    def __init__(self, redis: Redis, prefix: str, store: RedisStore) -> None:
        self._redis = redis
        self._prefix = prefix
        self._store = store

    def get_entries(self, photo_guids: Collection[str]) -> list[ReplayedRecord]:
        """Return the entries of `photo_guids` in all replay topics."""
        pipe = self._redis.pipeline(transaction=False)
        for guid in photo_guids:
            pipe.hvals(self._get_key(guid))
        return [_CODEC.from_json(value) for values in pipe.execute() for value in values]

    def put_entries(self, entries: Sequence[ReplayedRecord]) -> None:
        """Store `entries` in order, and make each photo depend on its article, which the live records may lack."""
        pipe = self._redis.pipeline(transaction=False)
        for entry in entries:
            pipe.hset(self._get_key(entry.photo.guid), _get_field(entry), _CODEC.to_json(entry))
        self._store.queue_postings(
            pipe, [build_dependency_posting(entry.photo.guid, entry.article.guid) for entry in entries if entry.article]
        )
        pipe.execute()

    def delete_entries(self, entries: Sequence[ReplayedRecord]) -> None:
        """Delete the stored entries with the topics and keys of `entries`."""
        pipe = self._redis.pipeline(transaction=False)
        for entry in entries:
            pipe.hdel(self._get_key(entry.photo.guid), _get_field(entry))
        pipe.execute()

    def _get_key(self, photo_guid: str) -> str:
        return f"{self._prefix}replayed:{photo_guid}"


def _get_field(entry: ReplayedRecord) -> str:
    """Return the entry's field in its photo's hash."""
    return json.dumps([entry.topic, entry.article_guid])
