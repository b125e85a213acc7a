"""Leases on photos: which worker may publish a photo's records, and the result of the last completed lease.

A worker acquires the photo's lease before it reads the index. The new token fences the previous holder and overwrites
the last result, so a writer that still finds that result knows that the next holder will see its write.
"""

import uuid
from collections.abc import Collection, Mapping
from dataclasses import dataclass
from datetime import timedelta
from typing import NamedTuple

from redis import Redis

# KEYS: the lease. ARGV: the holder's token, the result, its TTL in milliseconds.
_RELEASE_SCRIPT = "if redis.call('GET', KEYS[1]) == ARGV[1] then redis.call('SET', KEYS[1], ARGV[2], 'PX', ARGV[3]) end"


@dataclass(frozen=True, slots=True)
class Lease:
    """The right to publish a set of photos, valid for each photo until another worker acquires its lease."""

    token: str
    sequence_number: int
    """The sequence number at acquisition."""


class _LeaseResult(NamedTuple):
    """What a released lease leaves in its Redis key."""

    sequence_number: int
    has_explicit_match: bool


class PhotoLeases:
    """Acquires and releases leases in Redis. A released lease's result expires after `ttl`."""

    def __init__(self, redis: Redis, prefix: str, ttl: timedelta) -> None:
        self._redis = redis
        self._prefix = prefix
        self._ttl_ms = ttl // timedelta(milliseconds=1)

    def get_key(self, photo_guid: str) -> str:
        """Return the Redis key that holds the token of the photo's active lease, or else its last result."""
        return f"{self._prefix}turn:{photo_guid}"

    def increment_sequence(self) -> int:
        """Increment and return the shared counter that orders jobs and leases. Clocks cannot: they differ and jump."""
        return self._redis.incr(f"{self._prefix}ticks")

    def acquire_lease(self, photo_guids: Collection[str]) -> Lease:
        """Acquire one lease on all `photo_guids`. Never waits: any current holder loses its lease."""
        lease = Lease(uuid.uuid4().hex, self.increment_sequence())
        pipe = self._redis.pipeline(transaction=False)
        for guid in photo_guids:
            pipe.set(self.get_key(guid), lease.token, px=max(self._ttl_ms, 3_600_000))
        pipe.execute()
        return lease

    def release_lease(self, lease: Lease, explicit_matches: Mapping[str, bool]) -> None:
        """Replace the token by a result for each photo guid in `explicit_matches` that `lease` still holds.

        The result stores the lease's sequence number and whether the photo has an explicit match.
        """
        pipe = self._redis.pipeline(transaction=False)
        for guid, has_explicit_match in explicit_matches.items():
            result = f"{lease.sequence_number} {has_explicit_match:d}"
            pipe.eval(_RELEASE_SCRIPT, 1, self.get_key(guid), lease.token, result, self._ttl_ms)
        pipe.execute()

    def filter_outstanding(self, job_sequence_numbers: Mapping[str, int]) -> list[str]:
        """Return the photo guids whose job must still run: no lease acquired after the job has been released."""
        results = self._get_results(job_sequence_numbers)
        return [
            guid
            for guid, sequence_number in job_sequence_numbers.items()
            if guid not in results or results[guid].sequence_number < sequence_number
        ]

    def filter_without_explicit_match(self, photo_guids: set[str]) -> set[str]:
        """Return `photo_guids` without those whose last lease was released with an explicit match."""
        return photo_guids - {
            guid for guid, result in self._get_results(photo_guids).items() if result.has_explicit_match
        }

    def filter_leased(self, photo_guids: Collection[str]) -> set[str]:
        """Return those of `photo_guids` whose lease was acquired and not released."""
        values = self._redis.mget([self.get_key(guid) for guid in photo_guids]) if photo_guids else []
        return {guid for guid, value in zip(photo_guids, values, strict=True) if len((value or b"").split()) == 1}

    def _get_results(self, photo_guids: Collection[str]) -> dict[str, _LeaseResult]:
        """Return the last lease's result by photo guid, omitting photos whose lease is active or expired."""
        values = self._redis.mget([self.get_key(guid) for guid in photo_guids]) if photo_guids else []
        fields_by_guid = {guid: (value or b"").split() for guid, value in zip(photo_guids, values, strict=True)}
        return {
            guid: _LeaseResult(int(fields[0]), bool(int(fields[1])))
            for guid, fields in fields_by_guid.items()
            if len(fields) == 2
        }
