"""Sends retractions to replay topics, and restores the knowledge of their records after Redis has lost it."""

import logging
from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Sequence
from contextlib import closing, suppress
from datetime import UTC, datetime, timedelta
from itertools import batched

from kafka import errors
from pydantic import ValidationError

from bildtext.errors import BildtextError, UnavailableError
from bildtext.pipeline.captioning import CaptionResult
from bildtext.pipeline.join.store import Store
from bildtext.schema.record import Record
from bildtext.stream.clients import OffsetReader, Producer, UnreadableBatchError, open_admin_client
from bildtext.stream.cluster import Cluster
from bildtext.stream.kafka.topics import derive_newsml_topic
from bildtext.stream.publisher import build_messages
from bildtext.stream.retraction.registry import find_replay_topics
from bildtext.stream.retraction.replayed_records import ReplayedRecord, ReplayedRecords
from bildtext.stream.retraction.rules import plan_retractions

log = logging.getLogger(__name__)

_BATCH_SIZE = 200
_RETRY_DELAY = timedelta(seconds=30)


class Retractor:
    """Keeps text that is no longer public out of one feed's replay topics. Every method blocks on Redis and Kafka."""

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self.replayed_records = ReplayedRecords(cluster.redis, cluster.prefix, cluster.store)

    def retract_photos(self, photo_guids: Collection[str]) -> None:
        """Retract the replayed records of `photo_guids` that the live index restricts. Needs no model."""
        self.retract_entries(self.replayed_records.get_entries(photo_guids), self._cluster.store)

    def retract_entries(self, entries: Sequence[ReplayedRecord], store: Store) -> None:
        """Publish a record without text for each of `entries` that `store` restricts, and set timers for expiries.

        If a replay topic rejects its records, that is logged and retried by a timer, so that the live topics never
        depend on it.
        """
        plan = plan_retractions(entries, store, datetime.now(UTC))
        records_by_topic: defaultdict[str, list[Record]] = defaultdict(list)
        for entry, record in plan.retractions:
            records_by_topic[entry.topic].append(record)
        self._cluster.jobs.schedule_jobs(plan.expiry_times)
        for topic, records in records_by_topic.items():
            try:
                self._send_retractions(topic, records)
            except BildtextError as error:
                log.error("cannot withdraw records from the replay topic %s, and will try again: %s", topic, error)
                retry_time = datetime.now(UTC) + _RETRY_DELAY
                self._cluster.jobs.schedule_jobs({record.photo.guid: retry_time for record in records})

    def restore_topics(self, state_keys: Iterable[bytes | None], on_progress: Callable[[], None]) -> None:
        """Load every replay topic that still exists, given the keys of the state topic. The index must be complete."""
        with open_admin_client(self._cluster.settings) as admin_client:
            existing_topics = admin_client.list_topics()
        for topic in sorted(find_replay_topics(self._cluster.topics, state_keys, existing_topics)):
            try:
                self.load_topic(topic, on_progress)
            except UnavailableError as error:
                if not isinstance(error.__cause__ or error, errors.AuthorizationError | UnreadableBatchError):
                    raise
                log.error("withdrawals will not reach the replay topic %s: %s", topic, error)

    def load_topic(self, topic: str, on_progress: Callable[[], None] = lambda: None) -> None:
        """Store an entry for each record in `topic`, if it exists, and retract those that are restricted by now."""
        if not self._filter_existing_topics([topic]):
            return
        photo_guids = set()
        with OffsetReader(self._cluster.settings) as reader:
            for messages in batched(reader.read_messages(reader.get_offset_ranges(topic)), _BATCH_SIZE, strict=False):
                on_progress()
                entries = []
                for message in messages:
                    with suppress(ValidationError):  # a tombstone, or another producer's message
                        entries.append(ReplayedRecord.from_record(topic, Record.from_json(message.value or b"")))
                self.replayed_records.put_entries(entries)
                photo_guids |= {entry.photo.guid for entry in entries}
        for guids in batched(photo_guids, _BATCH_SIZE, strict=False):
            on_progress()
            self.retract_photos(guids)

    def _send_retractions(self, topic: str, records: Sequence[Record]) -> None:
        """Send `records` to those of `topic` and its NewsML-G2 topic that exist, then update their entries."""
        entries = [ReplayedRecord.from_record(topic, record) for record in records]
        newsml_topic = derive_newsml_topic(topic)
        if not (existing_topics := self._filter_existing_topics([topic, newsml_topic])):
            self.replayed_records.delete_entries(entries)
            return
        # A producer of its own, since a failed send closes it.
        with closing(Producer(self._cluster.settings)) as producer:
            json_topic, xml_topic = (name if name in existing_topics else None for name in (topic, newsml_topic))
            producer.send_messages(build_messages(list(map(CaptionResult, records)), json_topic, xml_topic, producer))
        self.replayed_records.put_entries(entries)

    def _filter_existing_topics(self, names: list[str]) -> list[str]:
        """Return those of `names` that exist. Raises `UnavailableError` if the ACLs hide one."""
        with open_admin_client(self._cluster.settings) as admin_client:
            error_types = {
                topic["name"]: errors.for_code(topic["error_code"]) for topic in admin_client.describe_topics(names)
            }
            if errors.TopicAuthorizationFailedError in error_types.values():
                raise errors.TopicAuthorizationFailedError(names)
        return [name for name in names if error_types[name] is not errors.UnknownTopicOrPartitionError]
