"""Caption jobs that wait until the articles in the input are indexed. A photo has at most one.

A job is deferred for a photo that would be published without an article, and for one that a burst of items affects
repeatedly. Redis holds the deferrals. The jobs topic records the start and the end of each, so that they survive the
loss of Redis.
"""

from collections.abc import Callable, Collection, Mapping
from itertools import batched
from math import ceil
from typing import cast

from redis import Redis

from bildtext.stream.clients import OffsetReader
from bildtext.stream.redis.jobs import Job, JobQueue
from bildtext.stream.redis.urgent_photos import UrgentPhotos, build_photo_tag

MAX_SETTLE_FACTOR = 4
"""Under continuous input, a job is deferred for this multiple of `settle_seconds`."""

_BATCH_SIZE = 1000
_SETTLED_TTL_SECONDS = 30 * 24 * 3600
_RESTORE_WINDOW_SECONDS = 7 * 24 * 3600

# KEYS: the start times, the trigger timestamps, the released set.
# ARGV: the latest start time, the maximum count, the key prefix and the TTL of the settled flags.
_RELEASE_SCRIPT = """
local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', ARGV[1], 'WITHSCORES', 'LIMIT', 0, ARGV[2])
for index = 1, #due, 2 do
    local guid, start_time = due[index], due[index + 1]
    redis.call('SET', ARGV[3] .. guid, 1, 'EX', ARGV[4])
    redis.call('SADD', KEYS[3], start_time .. ' ' .. (redis.call('HGET', KEYS[2], guid) or start_time) .. ' ' .. guid)
    redis.call('ZREM', KEYS[1], guid)
    redis.call('HDEL', KEYS[2], guid)
end
return #due / 2
"""


class DeferredJobs:
    """Defers and releases jobs, and remembers which photos have settled: those whose deferral has ended."""

    def __init__(self, redis: Redis, prefix: str, jobs: JobQueue) -> None:
        self._redis = redis
        self._jobs = jobs
        self._urgent_photos = UrgentPhotos(redis, prefix)
        self._start_times_key = f"{prefix}deferred"
        self._triggers_key = f"{prefix}deferred-triggers"
        self._released_key = f"{prefix}released"
        self._settled_prefix = f"{prefix}settled:"
        self._request_counts_prefix = f"{prefix}requests:"

    def get_server_time(self) -> float:
        """Return the Unix time of Redis, the one clock that all workers share."""
        seconds, microseconds = self._redis.time()
        return seconds + microseconds / 1e6

    def count_jobs(self) -> int:
        """Return the number of jobs that are deferred, or released but not yet in Kafka."""
        pipe = self._redis.pipeline()
        pipe.zcard(self._start_times_key)
        pipe.scard(self._released_key)
        return int(sum(pipe.execute()))

    def count_requests(self, photo_guids: Collection[str], cause: str, settle_seconds: float) -> dict[str, int]:
        """Count a job request with `cause` for each photo, and return the counts by guid.

        A count restarts once its photo has had no such request for the maximum settling time.
        """
        pipe = self._redis.pipeline(transaction=False)
        for guid in photo_guids:
            pipe.incr(key := f"{self._request_counts_prefix}{cause}:{guid}")
            pipe.pexpire(key, ceil(1000 * MAX_SETTLE_FACTOR * settle_seconds))
        return dict(zip(photo_guids, pipe.execute()[::2], strict=True))

    def defer_jobs(self, trigger_timestamps: Mapping[str, float]) -> None:
        """Defer a job for each photo guid in `trigger_timestamps` that has none. Blocks until Kafka has recorded it."""
        if not trigger_timestamps:
            return
        start_times = self._redis.zmscore(self._start_times_key, list(trigger_timestamps))
        new_guids = [guid for guid, start in zip(trigger_timestamps, start_times, strict=True) if start is None]
        if not new_guids:
            return
        now = self.get_server_time()
        self._jobs.send_jobs([Job(guid, trigger_timestamps[guid], starts_deferral=now) for guid in new_guids])
        pipe = self._redis.pipeline()
        pipe.zadd(self._start_times_key, dict.fromkeys(new_guids, now), nx=True)
        pipe.hset(self._triggers_key, mapping={guid: trigger_timestamps[guid] for guid in new_guids})
        pipe.execute()

    def release_jobs(self, latest_start_time: float) -> None:
        """Mark the photos deferred up to `latest_start_time` as settled, and block until Kafka has their jobs."""
        keys = self._start_times_key, self._triggers_key, self._released_key
        arguments = latest_start_time, _BATCH_SIZE, self._settled_prefix, _SETTLED_TTL_SECONDS
        while self._redis.eval(_RELEASE_SCRIPT, len(keys), *keys, *arguments) == _BATCH_SIZE:
            pass
        if members := sorted(cast(set[bytes], self._redis.smembers(self._released_key))):
            urgent_tags = self._urgent_photos.get_tags()
            self._jobs.send_jobs(
                [
                    Job(guid, float(trigger), build_photo_tag(guid) in urgent_tags, ends_deferral=float(start_time))
                    for start_time, trigger, guid in (member.decode().split(" ", 2) for member in members)
                ]
            )
            self._redis.srem(self._released_key, *members)

    def filter_settled(self, photo_guids: Collection[str]) -> set[str]:
        """Return those of the non-empty `photo_guids` whose deferral has ended since their last `reset_settled`."""
        flags = self._redis.mget([self._settled_prefix + guid for guid in photo_guids])
        return {guid for guid, flag in zip(photo_guids, flags, strict=True) if flag}

    def reset_settled(self, photo_guids: Collection[str]) -> None:
        """Make the photos wait again before they are next published without an article."""
        if photo_guids:
            self._redis.delete(*(self._settled_prefix + guid for guid in photo_guids))

    def restore_jobs(self, reader: OffsetReader, jobs_topic: str, on_progress: Callable[[], None]) -> None:
        """Send a job for each deferral that the last seven days of `jobs_topic` show as started but not as ended.

        Call it after the loss of Redis. Blocks on Kafka, and calls `on_progress` before each batch.
        """
        ranges = reader.get_offset_ranges(jobs_topic)
        last_messages = reader.read_messages({partition: offsets[-1:] for partition, offsets in ranges.items()})
        last_timestamp = max((message.timestamp for message in last_messages), default=0)
        starts = reader.find_offsets_at_time(ranges, last_timestamp - _RESTORE_WINDOW_SECONDS)
        recent_ranges = {partition: range(starts[partition], offsets.stop) for partition, offsets in ranges.items()}
        open_deferrals: dict[str, float] = {}
        for messages in batched(reader.read_messages(recent_ranges), _BATCH_SIZE, strict=False):
            on_progress()
            for message in (message for message in messages if b'_deferral": ' in (message.value or b"")):
                job = Job.from_message(message)
                if job.starts_deferral:
                    open_deferrals[job.photo_guid] = job.starts_deferral
                elif open_deferrals.get(job.photo_guid) == job.ends_deferral:
                    del open_deferrals[job.photo_guid]
        now = self.get_server_time()
        self._jobs.send_jobs([Job(guid, now, ends_deferral=start_time) for guid, start_time in open_deferrals.items()])
