"""The lag of the workers' consumer group."""

from collections import deque
from contextlib import suppress
from time import monotonic, sleep

from kafka import KafkaAdminClient, TopicPartition
from redis import RedisError

from bildtext.errors import BildtextError
from bildtext.stream.checkpoints import CheckpointLog
from bildtext.stream.clients import (
    OffsetReader,
    UnreadableBatchError,
    call_group_coordinator,
    open_admin_client,
    translate_client_errors,
)
from bildtext.stream.cluster import Cluster
from bildtext.stream.kafka.topics import Topics
from bildtext.stream.recovery import IndexEpoch

_NO_WORKER_TIMEOUT_SECONDS = 60
_PROBE_LENGTH = 64
_MAX_MARKER_OFFSETS = 4
"""A range up to this length is read, to see whether it holds only transaction markers."""


def get_agents_by_topic(topics: Topics) -> dict[str, str]:
    """Return the name of the agent that consumes each topic, in data flow order.

    If articles and photos share a topic, the photo agent consumes it.
    """
    return {topics.articles: "article", topics.photos: "photo", topics.reviews: "review", topics.jobs: "caption"}


class GroupLag:
    """Compares the consumer group's position with the topics' end offsets. Every method blocks on Kafka."""

    def __init__(self, cluster: Cluster, admin_client: KafkaAdminClient, reader: OffsetReader) -> None:
        self.cluster, self.admin_client, self.reader = cluster, admin_client, reader
        self._checkpoint_log = CheckpointLog(cluster, admin_client, reader, get_agents_by_topic(cluster.topics))

    def get_uncommitted_ranges(self, *topics: str) -> dict[TopicPartition, range]:
        """Return, for each partition of `topics`, the offsets that the group has still to process.

        They start at the committed offset, or at the checkpoint's if that has expired or a rollback is due.
        """
        entries = self._checkpoint_log.get_position().checkpoint.by_partition
        return self.reader.get_ranges_from({key: entry.group_offset for key, entry in entries.items()}, *topics)

    def is_rollback_due(self) -> bool:
        """Return True if a partition has had a new leader or a shorter log since the workers' last checkpoint."""
        return self._checkpoint_log.get_position().is_rollback

    def find_problems(self) -> list[str]:
        """Return a message for each truncated log not yet repaired, and each undecodable batch next in a partition."""
        problems = [
            f"Kafka has lost the end of {topic}/{number}: a worker will resume from the last intact checkpoint"
            for topic, number in self._checkpoint_log.get_position().truncated
        ]
        for partition, offsets in self.get_uncommitted_ranges(*get_agents_by_topic(self.cluster.topics)).items():
            try:
                # A consumer that fails on a batch discards the messages that it fetched with it.
                deque(self.reader.read_messages({partition: offsets[:_PROBE_LENGTH]}), maxlen=0)
            except UnreadableBatchError as error:
                problems.append(str(error))
        return problems

    def get_pending_ranges(self) -> dict[TopicPartition, range]:
        """Return the uncommitted ranges of all consumed topics, emptying those that hold only transaction markers."""
        ranges = self.get_uncommitted_ranges(*get_agents_by_topic(self.cluster.topics))
        marker_only = set()
        for partition, offsets in ranges.items():
            with suppress(UnreadableBatchError):
                if len(offsets) <= _MAX_MARKER_OFFSETS and not any(self.reader.read_messages({partition: offsets})):
                    marker_only.add(partition)
        return {
            partition: range(offsets.stop, offsets.stop) if partition in marker_only else offsets
            for partition, offsets in ranges.items()
        }

    def get_lag_by_topic(self) -> dict[str, int]:
        """Return the number of pending offsets in each consumed topic, with the deferred jobs."""
        lag = dict.fromkeys(get_agents_by_topic(self.cluster.topics), 0)
        for partition, offsets in self.get_pending_ranges().items():
            lag[partition.topic] += len(offsets)
        with suppress(RedisError):  # `status` reports Redis separately
            lag[self.cluster.topics.jobs] += self.cluster.deferred_jobs.count_jobs()
        return lag

    def count_workers(self) -> int:
        """Return the number of members of the consumer group."""
        group = self.cluster.settings.group
        return len(call_group_coordinator(lambda: self.admin_client.describe_groups([group]))[group]["members"])

    def is_drained(self, *topics: str) -> bool:
        """Return True if `topics` hold no message past the group's committed offsets."""
        ranges = self.get_uncommitted_ranges(*topics)
        # The remaining offsets may be only the markers and aborted messages of a transactional producer.
        return not any(ranges.values()) or next(self.reader.read_messages(ranges), None) is None


def wait_until_idle(cluster: Cluster) -> None:
    """Block until the workers have processed all input, decisions and due jobs, and published the resulting records.

    Raises `BildtextError` if no offset is committed for 60 s while the group is empty, or else for the stall timeout.
    """
    index_epoch, topics = IndexEpoch(cluster), cluster.topics
    with (
        open_admin_client(cluster.settings) as admin_client,
        OffsetReader(cluster.settings) as reader,
        translate_client_errors(),
    ):
        group_lag = GroupLag(cluster, admin_client, reader)
        last_progress_time, previous_positions = monotonic(), None
        while True:
            ranges = group_lag.get_uncommitted_ranges(*get_agents_by_topic(topics))
            if not any(offsets.stop for offsets in ranges.values()):
                return  # a new feed, whose index no worker may have built yet
            lag, positions = sum(map(len, ranges.values())), [offsets.start for offsets in ranges.values()]
            # Checked in data flow order: each stage produces its output before it commits its input.
            if (not lag or positions == previous_positions) and (
                group_lag.is_drained(*topics.inputs, topics.reviews)
                and not group_lag.is_rollback_due()
                and index_epoch.get_current_epoch()
                and not cluster.jobs.get_due_timers()
                and group_lag.is_drained(topics.jobs)
                # A job may defer another, and a deferred job ends as a job in the topic.
                and not cluster.deferred_jobs.count_jobs()
                and group_lag.is_drained(topics.jobs)
            ):
                reader.wait_for_open_transactions(topics.captions, topics.newsml)
                return
            if positions != previous_positions:
                last_progress_time, previous_positions = monotonic(), positions
            elif monotonic() - last_progress_time > _NO_WORKER_TIMEOUT_SECONDS and not group_lag.count_workers():
                raise BildtextError("input is waiting, but no worker is running")
            elif monotonic() - last_progress_time > cluster.settings.stall_timeout_seconds:
                raise BildtextError("the workers make no progress: see `bildtext status` and their logs")
            sleep(min(0.1 + lag / 50, 3))  # a poll costs the broker and this process more than a message does
