"""Gives live traffic priority over a replay, with which it shares Triton."""

from collections.abc import Iterator
from contextlib import contextmanager
from time import sleep

from redis import Redis

_BUSY_TTL_MS = 10_000
_HANDOVER_MS = 40
"""Covers the gap between one agent's batch and the next agent's."""
_RECENT_ACTIVITY_TTL_MS = 20_000


class ReplayThrottle:
    """Expiring Redis flags that live agents set and replays wait for."""

    def __init__(self, redis: Redis, prefix: str) -> None:
        self._redis = redis
        self._busy_keys = {agent: f"{prefix}busy:{agent}" for agent in ("article", "photo", "review", "caption")}
        self._recent_activity_key = f"{prefix}busy"

    @contextmanager
    def mark_agent_busy(self, agent: str) -> Iterator[None]:
        """Flag the live `agent` as busy while the context is open, for at most 10 s, so that replays pause."""
        pipe = self._redis.pipeline(transaction=False)
        pipe.set(self._busy_keys[agent], 1, px=_BUSY_TTL_MS)
        pipe.set(self._recent_activity_key, 1, px=_RECENT_ACTIVITY_TTL_MS)
        pipe.execute()
        yield
        self._redis.pexpire(self._busy_keys[agent], _HANDOVER_MS)

    def wait_for_batch_size(self, max_size: int) -> int:
        """Block while a live agent is busy, then return the size of a replay's next batch.

        The size is 1 if a live batch started in the last 20 s, and otherwise `max_size`.
        """
        while self._redis.exists(*self._busy_keys.values()):
            sleep(0.02)
        return 1 if self._redis.exists(self._recent_activity_key) else max_size
