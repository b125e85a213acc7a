"""Counts the photos that wait for an article and the records that are held.

The Redis sorted sets are updated and rebuilt together with `PublishedRecords`, so every worker reads the same counts,
and the cost of reading them does not grow with the archive.
"""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from time import time

from redis import Redis
from redis.client import Pipeline

from bildtext.matching.keys import MATCH_WINDOW
from bildtext.schema.record import Record

HOLD_REASONS = ("embargo", "unreadable", "failed")
_WAITING_SET = "waiting"

# ARGV: the sets' key prefix, their names, the lease token or "", the updates, the start of the match window.
_UPDATE_SCRIPT = """
local sets = cjson.decode(ARGV[2])
for _, update in ipairs(cjson.decode(ARGV[4])) do
    local lease_key, member, target_set, timestamp = unpack(update)
    if ARGV[3] == '' or redis.call('GET', lease_key) == ARGV[3] then
        for _, set in ipairs(sets) do
            if set == target_set then redis.call('ZADD', ARGV[1] .. set, timestamp, member)
            else redis.call('ZREM', ARGV[1] .. set, member) end
        end
    end
end
redis.call('ZREMRANGEBYSCORE', ARGV[1] .. sets[1], '-inf', ARGV[5])
"""


@dataclass(frozen=True, slots=True)
class PendingCounts:
    """The numbers of waiting photos and of held records."""

    photos_waiting: int
    """Photos published without an article within the match window. Older ones no longer count as waiting."""
    held: dict[str, int]
    """Held records by reason."""


class RecordCounts:
    """Keeps the keys of waiting and of held records in sorted sets, scored by publication time."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis = redis
        self._prefix = f"{prefix}census:"

    def queue_updates(self, pipe: Pipeline, published: Sequence[tuple[Record, float, str]], token: str = "") -> None:
        """Queue on `pipe` a script that moves each record's key into the set for its status, and out of the others.

        `published` has (record, Unix time, lease key) triples. With `token`, a record is skipped unless its lease key
        still holds that token: the new lease holder publishes it again.
        """
        updates = [(key, record.key, _get_set_name(record), int(timestamp)) for record, timestamp, key in published]
        set_names = json.dumps([_WAITING_SET, *HOLD_REASONS])
        pipe.eval(_UPDATE_SCRIPT, 0, self._prefix, set_names, token, json.dumps(updates), _get_window_start())

    def get_counts(self) -> PendingCounts:
        """Read the current numbers of waiting photos and held records from Redis."""
        pipe = self._redis.pipeline(transaction=False)
        pipe.zcount(f"{self._prefix}{_WAITING_SET}", _get_window_start(), "+inf")
        for reason in HOLD_REASONS:
            pipe.zcard(f"{self._prefix}{reason}")
        waiting_count, *held_counts = pipe.execute()
        return PendingCounts(waiting_count, dict(zip(HOLD_REASONS, held_counts, strict=True)))


def _get_set_name(record: Record) -> str:
    """Return the set that counts `record`: its hold reason, "waiting", or "" for none."""
    if record.status == "held":
        return record.reasons[0]
    return _WAITING_SET if record.article is None and record.status != "withdrawn" else ""


def _get_window_start() -> int:
    """Return the Unix time before which a published photo no longer counts as waiting."""
    return int(time() - MATCH_WINDOW.total_seconds())
