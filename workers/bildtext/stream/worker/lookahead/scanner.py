"""Scans the messages that a worker's agents have not committed, and handles those that must not wait.

The scan only brings work forward. It commits no offset, and the agents process every message as if it had not run.
"""

import logging
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from itertools import batched
from math import inf
from threading import Thread
from time import monotonic, sleep
from typing import NoReturn

from kafka import TopicPartition

from bildtext.errors import BildtextError
from bildtext.logs import describe_error
from bildtext.schema.items import Status
from bildtext.stream.clients import Message, OffsetReader, UnreadableBatchError, open_admin_client
from bildtext.stream.cluster import Cluster
from bildtext.stream.lag import GroupLag, get_agents_by_topic
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.redis.jobs import Job
from bildtext.stream.redis.urgent_photos import UrgentPhotos, build_tags
from bildtext.stream.rollback import Rollback
from bildtext.stream.worker.caption_step import CaptionStep
from bildtext.stream.worker.lookahead.crash_guard import process_with_crash_guard
from bildtext.stream.worker.lookahead.partition_scan import PartitionScan
from bildtext.stream.worker.lookahead.priority_queue import PriorityQueue
from bildtext.stream.worker.lookahead.settling import SettlingMonitor
from bildtext.stream.worker.review_step import ReviewStep
from bildtext.stream.worker.steps import IntakeStep, Step, parse_message
from bildtext.wire.preview import is_urgent, preview_items

log = logging.getLogger(__name__)

_POLL_SECONDS = 0.2
_COMMITTED_OFFSETS_TTL_SECONDS = 1
_INPUT_CHUNK_SIZE = 16
_JOB_CHUNK_SIZE = 500
_RESTRICTION_BATCH_SIZE = 32


class Scanner:
    """The look-ahead of one worker, over the partitions that `get_assignment` returns. It never calls a model.

    Work that needs the models goes to `urgent_input` and `priority_jobs`, each of which has its own thread.
    """

    def __init__(
        self,
        cluster: Cluster,
        index_epoch: IndexEpoch,
        steps: tuple[IntakeStep, ReviewStep, CaptionStep],
        get_assignment: Callable[[], Collection[tuple[str, int]]],
    ) -> None:
        self._cluster, self._index_epoch, self._get_assignment = cluster, index_epoch, get_assignment
        self._intake_step, self._review_step, self._caption_step = steps
        self._urgent_photos = UrgentPhotos(cluster.redis, cluster.prefix)
        self.urgent_input = PriorityQueue(self._index_urgent_input, capacity=500, batch_size=8)
        self.priority_jobs = PriorityQueue(partial(self._run_step, self._caption_step), capacity=10_000, batch_size=16)
        self._reset_state("")

    def start(self, is_any_agent_busy: Callable[[], bool]) -> None:
        """Start the three daemon threads. While no agent is busy and no job is deferred, Kafka is not polled."""
        Thread(target=self._scan_forever, args=[is_any_agent_busy], name="look-ahead", daemon=True).start()
        Thread(target=self.urgent_input.process_forever, name="urgent input", daemon=True).start()
        Thread(target=self.priority_jobs.process_forever, name="priority jobs", daemon=True).start()

    def scan_once(self, group_lag: GroupLag) -> bool:
        """Scan one chunk of each partition, release the settled jobs, and return True if more is known to be waiting.

        Blocks on Kafka and Redis, and raises `UnavailableError` during an outage.
        """
        cluster, topics, reader = self._cluster, self._cluster.topics, group_lag.reader
        if (epoch := self._index_epoch.get_current_epoch()) is None:
            return False
        if epoch != self._epoch:
            self._reset_state(epoch)
        now = cluster.deferred_jobs.get_server_time()
        uncommitted = self._fetch_uncommitted_ranges(group_lag)
        self._intake_step.arrival_times.record_ranges(uncommitted)
        self._update_scans(uncommitted)
        self._has_enqueued_jobs = False
        self._scan_topics(reader, [topics.jobs], _JOB_CHUNK_SIZE, self._handle_jobs)
        self._scan_topics(reader, [topics.reviews], _JOB_CHUNK_SIZE, self._handle_decisions)
        self._scan_topics(reader, topics.inputs, _INPUT_CHUNK_SIZE, self._handle_input)
        Rollback(cluster).record_scanned_offsets(
            {key: scan.end_offset for key, scan in self._scans.items() if not scan.unscanned_ranges}, epoch
        )
        self._promote_related_input(reader)
        if cluster.deferred_jobs.count_jobs():
            self._settling_monitor.share_article_offsets(
                {key: scan.first_article_offset for key, scan in self._scans.items() if key.topic in topics.inputs}
            )
            self._settling_monitor.release_settled_jobs(
                {key: offsets for key, offsets in uncommitted.items() if key.topic in topics.inputs}, now
            )
        return self._has_enqueued_jobs or any(scan.unscanned_ranges for scan in self._scans.values())

    def _reset_state(self, epoch: str) -> None:
        """Forget all offsets: after a rebuild of the index, they may refer to a truncated log."""
        self._epoch = epoch
        self._scans: dict[TopicPartition, PartitionScan] = {}
        self._settling_monitor = SettlingMonitor(self._cluster)
        self._committed_offsets: dict[TopicPartition, int] = {}
        self._committed_fetch_time = -inf
        self._has_enqueued_jobs = False

    def _scan_forever(self, is_any_agent_busy: Callable[[], bool]) -> NoReturn:
        """Call `scan_once` whenever there may be work, reconnecting after each error and logging each new one."""
        settings, logged_error = self._cluster.settings, ""
        while True:
            try:
                with open_admin_client(settings) as admin_client, OffsetReader(settings) as reader:
                    group_lag, has_more = GroupLag(self._cluster, admin_client, reader), False
                    while True:
                        sleep(0 if has_more else _POLL_SECONDS)
                        if has_more or is_any_agent_busy() or self._cluster.deferred_jobs.count_jobs():
                            has_more, logged_error = self.scan_once(group_lag), ""
            except Exception as error:
                is_expected = isinstance(error, BildtextError)
                if (error_message := str(error) if is_expected else describe_error(error)) != logged_error:
                    log.warning("the look-ahead will try again: %s", error_message, exc_info=not is_expected)
                logged_error = error_message
                sleep(_POLL_SECONDS if is_expected else 1)

    def _fetch_uncommitted_ranges(self, group_lag: GroupLag) -> dict[TopicPartition, range]:
        """Return the uncommitted offsets of all consumed topics, with current ends and starts up to a second old."""
        topics = get_agents_by_topic(self._cluster.topics)
        if monotonic() - self._committed_fetch_time > _COMMITTED_OFFSETS_TTL_SECONDS:
            ranges = group_lag.get_uncommitted_ranges(*topics)
            self._committed_offsets = {partition: offsets.start for partition, offsets in ranges.items()}
            self._committed_fetch_time = monotonic()
            return ranges
        return group_lag.reader.get_ranges_from(self._committed_offsets, *topics)

    def _update_scans(self, uncommitted: Mapping[TopicPartition, range]) -> None:
        """Keep a `PartitionScan` with current bounds for exactly the assigned partitions."""
        assignment = set(self._get_assignment())
        self._scans = {key: self._scans.get(key) or PartitionScan() for key in uncommitted if key in assignment}
        for partition, scan in self._scans.items():
            scan.update_bounds(uncommitted[partition])

    def _scan_topics(
        self,
        reader: OffsetReader,
        topics: Collection[str],
        chunk_size: int,
        handle_messages: Callable[[Sequence[Message]], None],
    ) -> None:
        """Pass the next `chunk_size` messages of each partition of `topics` to `handle_messages`."""
        chunks = {
            partition: offsets
            for partition, scan in self._scans.items()
            if partition.topic in topics and (offsets := scan.get_next_range(chunk_size))
        }
        try:
            messages = list(reader.read_messages(chunks))
        except UnreadableBatchError:
            messages = [*_read_decodable(reader, partition, offsets) for partition, offsets in chunks.items()]
        if messages:
            handle_messages(messages)
        for partition, offsets in chunks.items():
            self._scans[partition].mark_scanned(offsets)

    def _handle_jobs(self, messages: Sequence[Message]) -> None:
        """Publish the withdrawals of the priority jobs among `messages`, and queue those jobs for a full run."""
        priority_messages = [message for message in messages if Job.is_priority_message(message)]
        publish = partial(self._caption_step.publish_restrictions, epoch=self._epoch)
        for batch in batched(priority_messages, _RESTRICTION_BATCH_SIZE, strict=False):
            process_with_crash_guard(self._cluster, "scan", publish, batch)
        self.priority_jobs.add_messages(priority_messages)

    def _handle_decisions(self, messages: Sequence[Message]) -> None:
        """Index the editors' decisions in `messages`, which need no model."""
        process_batch = partial(self._review_step.process_batch, epoch=self._epoch)
        process_with_crash_guard(self._cluster, "scan", process_batch, messages)
        self._has_enqueued_jobs = True

    def _handle_input(self, messages: Sequence[Message]) -> None:
        """Classify `messages`. One that cannot be classified counts as holding an article."""
        for message in messages:
            self._get_scan(message).article_offsets.add(message.offset)
        process_with_crash_guard(self._cluster, "scan", self._classify_input, messages)

    def _classify_input(self, messages: Sequence[Message]) -> None:
        """Apply the restrictions in `messages`, queue the urgent ones, and note which items the others hold."""
        now, restricted_messages = datetime.now(UTC), []
        for message in messages:
            data, scan = message.value or b"", self._get_scan(message)
            items = preview_items(data)
            if items is None:
                items = list(parse_message(message).items)
            if not all(item.is_public(now) for item in items):
                restricted_messages.append(message)
            if not any(item.kind != "photo" and item.status is Status.USABLE for item in items):
                scan.article_offsets.discard(message.offset)
            if is_urgent(data):
                self._urgent_photos.add_items(item for item in items if item.guid)
                self.urgent_input.add_messages([message])
            else:
                scan.tags_by_offset[message.offset] = {*build_tags(item) for item in items}
        if restricted_messages:
            self._intake_step.index_active_restrictions(restricted_messages, self._epoch)
            self._has_enqueued_jobs = True

    def _promote_related_input(self, reader: OffsetReader) -> None:
        """Queue each scanned message that holds a photo of an urgent article, or an article of an urgent photo."""
        if not (urgent_tags := self._urgent_photos.get_tags()):
            return
        for partition, scan in self._scans.items():
            for offset in [offset for offset, tags in scan.tags_by_offset.items() if not tags.isdisjoint(urgent_tags)]:
                self.urgent_input.add_messages(list(reader.read_messages({partition: range(offset, offset + 1)})))
                del scan.tags_by_offset[offset]

    def _index_urgent_input(self, messages: Sequence[Message]) -> None:
        """Run the intake step on `messages`, after which their articles no longer delay photos without one."""
        for message in self._run_step(self._intake_step, messages):
            self._get_scan(message).article_offsets.discard(message.offset)

    def _run_step(self, step: Step, messages: Sequence[Message]) -> list[Message]:
        """Run `step` on those `messages` whose partition is still assigned, and return the ones that it processed."""
        assignment, processed = set(self._get_assignment()), list[Message]()
        epoch = self._index_epoch.ensure_index(lambda: None)

        def process_batch(batch: Sequence[Message]) -> None:
            step.process_batch(batch, epoch)
            processed.extend(batch)

        assigned = [message for message in messages if (message.topic, message.partition) in assignment]
        process_with_crash_guard(self._cluster, "priority", process_batch, assigned)
        return processed

    def _get_scan(self, message: Message) -> PartitionScan:
        """Return the scan of the partition of `message`, or a detached one if that partition was revoked."""
        return self._scans.get(TopicPartition(message.topic, message.partition)) or PartitionScan()


def _read_decodable(reader: OffsetReader, partition: TopicPartition, offsets: range) -> Iterator[Message]:
    """Yield the messages at `offsets` up to the first batch that cannot be decoded, which `status` reports."""
    with suppress(UnreadableBatchError):
        yield from reader.read_messages({partition: offsets})
