"""One process's connections to the live topics and their index."""

from datetime import timedelta

from bildtext.pipeline.join.index import JoinIndex
from bildtext.settings import Settings
from bildtext.stream.clients import Producer
from bildtext.stream.kafka.state_topic import StateTopic
from bildtext.stream.kafka.topics import Topics
from bildtext.stream.redis.client import create_redis_client
from bildtext.stream.redis.deferred_jobs import DeferredJobs
from bildtext.stream.redis.jobs import JobQueue
from bildtext.stream.redis.leases import PhotoLeases
from bildtext.stream.redis.published_records import PublishedRecords
from bildtext.stream.redis.replay_throttle import ReplayThrottle
from bildtext.stream.redis.store import RedisStore, build_key_prefix


class Cluster:
    """The Kafka and Redis clients of one feed, and the stores built on them. Connects on first use; thread-safe."""

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self.topics = Topics.from_settings(settings)
        self.retention = timedelta(days=settings.retention_days)
        # An index mirrors one state topic, so its name separates the feeds that share a Redis.
        self.index_name = self.topics.state.removesuffix(".state")
        self.prefix = build_key_prefix(self.index_name)
        self.redis = create_redis_client(settings)
        self.producer = Producer(settings)
        self.store = RedisStore(self.redis, self.prefix, self.retention, StateTopic(settings, self.producer))
        self.index = JoinIndex(self.store)
        self.leases = PhotoLeases(self.redis, self.prefix, self.retention)
        self.published_records = PublishedRecords(self.redis, self.prefix, self.store, self.leases)
        self.replay_throttle = ReplayThrottle(self.redis, self.prefix)
        self.jobs = JobQueue(self.redis, self.prefix, self.leases, self.producer, self.topics.jobs)
        self.deferred_jobs = DeferredJobs(self.redis, self.prefix, self.jobs)

    def create_transactional_producer(self, job_partition: int | str) -> Producer:
        """Return an unconnected transactional producer. Connecting it fences all earlier ones for `job_partition`."""
        return Producer(self.settings, f"{self.settings.group}.{self.topics.jobs}.{job_partition}")

    def close(self) -> None:
        """Close the shared producer and the Redis connections."""
        self.producer.close()
        self.redis.close()
