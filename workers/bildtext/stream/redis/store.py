"""The join index's `Store` in Redis.

Item versions expire after the retention period. Their addresses in `wire.state` remain, so that a late link,
correction or withdrawal can reload them.
"""

import json
import zlib
from collections.abc import Collection, Mapping, Sequence
from datetime import timedelta
from typing import cast

from redis import Redis
from redis.client import Pipeline

from bildtext.codec import Codec
from bildtext.pipeline.join.store import Posting, RangeQuery
from bildtext.pipeline.join.versions import ItemId, ItemVersion, VersionSummary, build_summary
from bildtext.schema.decisions import Decision
from bildtext.stream.kafka.state_topic import StateTopic, VersionKey, decode_version, encode_version

LAYOUT = 2
"""Part of every key. Increment it when the format of a key or value changes: the index is then rebuilt from Kafka.

Workers with different layouts must never run concurrently, because neither would see what the other indexes.
"""

_SUMMARY_CODEC = Codec(VersionSummary)
_DECISION_CODEC = Codec(Decision)
_SUMMARY_KEY_PART = "card"
_VERSION_KEY_PART = "copy"

# An article has about a hundred postings. One command each would cost the client more than the rest of its indexing.
# ARGV: the terms' key prefix, the postings, the TTL in milliseconds.
_ADD_POSTINGS_SCRIPT = """
for _, posting in ipairs(cjson.decode(ARGV[2])) do
    local key, timestamp, member, is_permanent = ARGV[1] .. posting[1], posting[2], posting[3], posting[4]
    redis.call('ZADD', key, timestamp, member)
    if not is_permanent then redis.call('PEXPIRE', key, ARGV[3]) end
end
"""
# ARGV: the terms' key prefix, the queries.
_QUERY_POSTINGS_SCRIPT = """
local results = {}
for index, query in ipairs(cjson.decode(ARGV[2])) do
    local key, from, to, limit = ARGV[1] .. query[1], query[2], query[3], tonumber(query[4]) or -1
    local command = to < from and 'ZREVRANGEBYSCORE' or 'ZRANGEBYSCORE'
    results[index] = redis.call(command, key, from, to, 'WITHSCORES', 'LIMIT', 0, limit)
end
return cjson.encode(results)
"""


def build_key_prefix(name: str, layout: int = LAYOUT) -> str:
    """Return the prefix of all Redis keys of the index `name` in `layout`."""
    return f"bildtext:{layout}:{name}:"


class RedisStore:
    """Implements `Store` under the key prefix `prefix`. Without `state_topic`, versions are stored in Redis only."""

    def __init__(self, redis: Redis, prefix: str, retention: timedelta, state_topic: StateTopic | None = None) -> None:
        self._redis = redis
        self._prefix = prefix
        self._retention = retention
        self._state_topic = state_topic

    def get_summaries(self, item_ids: Collection[ItemId]) -> dict[ItemId, list[VersionSummary]]:
        """Return the summaries of each item's stored versions. Blocks on Kafka to reload expired ones."""
        pipe = self._redis.pipeline(transaction=False)
        for item_id in item_ids:
            pipe.hgetall(self._get_addresses_key(item_id))
        addresses = {
            VersionKey(item_id, version_id.decode()): address.decode()
            for item_id, item_addresses in zip(item_ids, pipe.execute(), strict=True)
            for version_id, address in item_addresses.items()
        }
        values = self._get_values([self._get_data_key(_SUMMARY_KEY_PART, key) for key in addresses])
        summaries = {key: _SUMMARY_CODEC.from_json(data) for key, data in zip(addresses, values, strict=True) if data}
        summaries |= self._reload_expired_versions(
            {key: address for key, address in addresses.items() if key not in summaries}
        )
        summaries_by_item: dict[ItemId, list[VersionSummary]] = {item_id: [] for item_id in item_ids}
        for key, summary in summaries.items():
            summaries_by_item[key.item_id].append(summary)
        return summaries_by_item

    def get_versions(self, summaries: Sequence[VersionSummary]) -> list[ItemVersion | None]:
        """Return the full version for each of `summaries`, or None where it has expired or been deleted."""
        values = self._get_values(
            [self._get_data_key(_VERSION_KEY_PART, _build_version_key(summary)) for summary in summaries]
        )
        return [decode_version(zlib.decompress(data)) if data else None for data in values]

    def put_versions(self, entries: Sequence[tuple[VersionSummary, ItemVersion]], postings: Sequence[Posting]) -> None:
        """Append the versions to the state topic, then write them and `postings` in one Redis transaction."""
        encoded = [(_build_version_key(summary), encode_version(version)) for summary, version in entries]
        addresses = self._state_topic.append_versions(encoded) if self._state_topic and encoded else [""] * len(encoded)
        pipe = self._redis.pipeline()
        for (summary, _), (_, data), address in zip(entries, encoded, addresses, strict=True):
            self.queue_version_write(pipe, summary, data, address, self._retention)
        self.queue_postings(pipe, postings)
        pipe.execute()

    def queue_version_write(
        self, pipe: Pipeline, summary: VersionSummary, data: bytes, address: str, ttl: timedelta
    ) -> None:
        """Queue on `pipe` the writes of a version's state topic `address` and, for `ttl`, its summary and `data`."""
        pipe.hset(self._get_addresses_key(summary.item_id), summary.version_id, address)
        self._queue_data_write(pipe, summary, data, ttl)

    def queue_postings(self, pipe: Pipeline, postings: Sequence[Posting]) -> None:
        """Queue on `pipe` a script that adds `postings`, and renews the TTL of their terms unless permanent."""
        if postings:
            ttl_ms = self._retention // timedelta(milliseconds=1)
            pipe.eval(_ADD_POSTINGS_SCRIPT, 0, self._get_term_key(""), json.dumps(postings), ttl_ms)

    def delete_versions(self, summaries: Sequence[VersionSummary], postings: Sequence[Posting]) -> None:
        """Send tombstones for the versions to the state topic, then delete them and `postings` from Redis."""
        if self._state_topic and summaries:
            self._state_topic.append_versions([(_build_version_key(summary), None) for summary in summaries])
        pipe = self._redis.pipeline()
        for key in map(_build_version_key, summaries):
            pipe.hdel(self._get_addresses_key(key.item_id), key.version_id)
            pipe.delete(self._get_data_key(_SUMMARY_KEY_PART, key), self._get_data_key(_VERSION_KEY_PART, key))
        for posting in postings:
            pipe.zrem(self._get_term_key(posting.term), posting.member)
        pipe.execute()

    def query_postings(self, queries: Sequence[RangeQuery]) -> list[list[tuple[int, str]]]:
        """Return, for each query, the (timestamp, member) pairs of its term within its time range."""
        if not queries:
            return []
        response = self._redis.eval(_QUERY_POSTINGS_SCRIPT, 0, self._get_term_key(""), json.dumps(queries))
        results = json.loads(cast(bytes, response))
        return [[(int(hits[index + 1]), hits[index]) for index in range(0, len(hits), 2)] for hits in results]

    def get_model_outputs(self, names: Sequence[str]) -> list[bytes | None]:
        """Return the cached model output for each of `names`, or None on a cache miss."""
        return self._get_values([f"{self._prefix}{name}" for name in names])

    def put_model_outputs(self, outputs: Mapping[str, bytes]) -> None:
        """Cache `outputs` by name for the retention period."""
        pipe = self._redis.pipeline(transaction=False)
        for name, output in outputs.items():
            pipe.set(f"{self._prefix}{name}", output, px=self._retention)
        pipe.execute()

    def get_decisions(self, photo_guids: Sequence[str]) -> list[list[Decision]]:
        """Return the editors' decisions on each photo, in no particular order."""
        pipe = self._redis.pipeline(transaction=False)
        for guid in photo_guids:
            pipe.hvals(self._get_decisions_key(guid))
        return [list(map(_DECISION_CODEC.from_json, values)) for values in pipe.execute()]

    def put_decisions(self, decisions: Sequence[Decision], postings: Sequence[Posting]) -> None:
        """Write `decisions`, which never expire, and `postings` in one Redis transaction."""
        pipe = self._redis.pipeline()
        for decision in decisions:
            pipe.hset(self._get_decisions_key(decision.photo), decision.id, _DECISION_CODEC.to_json(decision))
        self.queue_postings(pipe, postings)
        pipe.execute()

    def _get_decisions_key(self, photo_guid: str) -> str:
        return f"{self._prefix}decisions:{photo_guid}"

    def _reload_expired_versions(self, addresses: dict[VersionKey, str]) -> dict[VersionKey, VersionSummary]:
        """Fetch the versions at `addresses` from the state topic, write them to Redis, and return their summaries."""
        if not (addresses and self._state_topic):
            return {}
        summaries = {}
        pipe = self._redis.pipeline()
        for key, data in self._state_topic.fetch_versions(addresses).items():
            summaries[key] = build_summary(decode_version(data))
            self._queue_data_write(pipe, summaries[key], data, max(self._retention, timedelta(minutes=1)))
        pipe.execute()
        return summaries

    def _queue_data_write(self, pipe: Pipeline, summary: VersionSummary, data: bytes, ttl: timedelta) -> None:
        """Queue on `pipe` the writes of `summary` and the encoded version `data`, unless `ttl` is under a second."""
        if ttl < timedelta(seconds=1):
            return
        key = _build_version_key(summary)
        pipe.set(self._get_data_key(_SUMMARY_KEY_PART, key), _SUMMARY_CODEC.to_json(summary), px=ttl)
        # The version outlives its summary, so that a reader of the summary still finds it.
        pipe.set(self._get_data_key(_VERSION_KEY_PART, key), zlib.compress(data, 1), px=ttl + timedelta(minutes=10))

    def _get_values(self, keys: list[str]) -> list[bytes | None]:
        """Run MGET, which itself rejects an empty list of keys."""
        return cast(list[bytes | None], self._redis.mget(keys)) if keys else []

    def _get_addresses_key(self, item_id: ItemId) -> str:
        """Return the key of the hash that maps the item's version ids to their state topic addresses."""
        return f"{self._prefix}{item_id.kind}:{item_id.guid}"

    def _get_data_key(self, key_part: str, key: VersionKey) -> str:
        """Return the Redis key of a version's summary or of its full data, depending on `key_part`."""
        return f"{self._prefix}{key_part}:{key.item_id.kind}:{key.version_id}:{key.item_id.guid}"

    def _get_term_key(self, term: str) -> str:
        return f"{self._prefix}term:{term}"


def _build_version_key(summary: VersionSummary) -> VersionKey:
    return VersionKey(summary.item_id, summary.version_id)
