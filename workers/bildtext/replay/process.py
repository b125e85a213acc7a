"""The state and the tasks of one process of a replay."""

import hashlib
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime, timedelta
from functools import cached_property, partial

from bildtext import retry
from bildtext.errors import BadInputError, BildtextError
from bildtext.models.factory import build_captioner
from bildtext.pipeline.captioning import CaptionOptions, PhotoResults, caption_photos
from bildtext.pipeline.intake import collect_item_ids, index_items
from bildtext.pipeline.isolation import format_internal_error, is_input_error, process_with_isolation
from bildtext.pipeline.join.index import JoinIndex
from bildtext.replay.overlay import OverlayStore
from bildtext.replay.time_range import ReplayRequest, Slice
from bildtext.schema.items import Item
from bildtext.settings import Settings
from bildtext.stream.clients import Message, OffsetReader, translate_client_errors
from bildtext.stream.cluster import Cluster
from bildtext.stream.dead_letters import POISON, MessageFailure, MessageFailures, list_open_dead_letters
from bildtext.stream.kafka.topics import derive_newsml_topic
from bildtext.stream.publisher import Publisher
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.redis.leases import PhotoLeases
from bildtext.stream.redis.published_records import PublishedRecords, get_published_articles
from bildtext.stream.redis.store import RedisStore, build_key_prefix
from bildtext.stream.retraction.replayed_records import ReplayedRecord
from bildtext.stream.retraction.retractor import Retractor
from bildtext.stream.worker.runner import process_batch_with_isolation
from bildtext.stream.worker.steps import IntakeStep, collect_parse_failures, parse_message

INDEX_RETENTION = timedelta(days=365)
"""A replay deletes its index when it ends; this only limits how long an abandoned one stays."""
_MAX_BATCH_SIZE = 16


def compute_replay_id(request: ReplayRequest, model_id: str, epoch: str) -> str:
    """Return the part of the Redis keys that lets a replay resume only with the same request, model and live index.

    The hashed text must not change, or a replay that was interrupted before an upgrade would start again.
    """
    identity = f"Order(start={request.start!r}, end={request.end!r}, topic={request.topic!r}) {model_id} {epoch}"
    return hashlib.sha256(identity.encode()).hexdigest()[:8]


class ReplayProcess:
    """One process's connections, model and view of the replay's index, which all its processes share in Redis."""

    def __init__(self, settings: Settings, request: ReplayRequest) -> None:
        """Block until the live index is complete and the model is available."""
        self.cluster = Cluster(settings)
        self.index_epoch = IndexEpoch(self.cluster)
        self.request = request
        self.captioner = build_captioner(settings)
        self.targets_live_topic = request.topic == self.cluster.topics.captions
        self.epoch = self.call_with_retry(lambda: self.index_epoch.ensure_index(lambda: None))
        model_id = self.call_with_retry(self.captioner.get_model_id)
        self.topic_prefix = build_key_prefix(f"replay/{request.topic}")
        self.prefix = f"{self.topic_prefix}{compute_replay_id(request, model_id, self.epoch)}:"
        self.requested_items_key, self.completed_tasks_key = f"{self.prefix}wanted", f"{self.prefix}done"
        private_store = RedisStore(self.cluster.redis, self.prefix, INDEX_RETENTION)
        self.index = JoinIndex(OverlayStore(private_store, self.cluster.store))
        self.leases = PhotoLeases(self.cluster.redis, self.prefix, INDEX_RETENTION)
        self.published_records = PublishedRecords(self.cluster.redis, self.prefix, private_store, self.leases)

    def call_with_retry[Result](self, function: Callable[[], Result]) -> Result:
        """Call `function`, retrying while a server is down; raise `UnavailableError` after the stall timeout."""
        return retry.call_with_retry(
            translate_client_errors()(function), timeout_seconds=self.cluster.settings.stall_timeout_seconds
        )

    def index_slice(self, offset_slice: Slice) -> list[str]:
        """Read and index the messages of `offset_slice`, skipping those that are known to crash a worker.

        Blocks, yielding to the live workers. Returns an error line for each rejected message in the requested range.
        """
        messages = self.call_with_retry(lambda: list(self._reader.read_messages(offset_slice.offset_ranges)))
        if self.targets_live_topic:
            messages = [message for message in messages if self.request.contains_timestamp(message.timestamp)]
        failures = {
            message: MessageFailure(POISON, error_message)
            for message in messages
            if (error_message := self._poison_messages.get(str(message)))
        }
        messages = [message for message in messages if message not in failures]
        for batch in self._split_throttled(messages):
            failures |= self.call_with_retry(partial(process_batch_with_isolation, self._index_messages, batch))
        return [
            f"{message}: {failure.error_message}"
            for message, failure in failures.items()
            if self.request.contains_timestamp(message.timestamp)
        ]

    def caption_and_publish(self, photo_guids: Sequence[str]) -> list[str]:
        """Caption the photos and publish their records to the output topic, yielding to the live workers.

        Blocks until they are published. A photo that raises is held without text, and gets one of the returned error
        lines.
        """
        publish_batch = partial(
            process_with_isolation,
            translate_client_errors()(self._publish_batch),
            is_element_error=is_input_error,
            handle_failure=self._hold_failed_photo,
        )
        return [
            *error_lines
            for batch in self._split_throttled(photo_guids)
            for error_lines in self.call_with_retry(partial(publish_batch, batch))
        ]

    def _hold_failed_photo(self, photo_guid: str, error: Exception) -> list[str]:
        """Publish the photo's records without text, and return an error line that quotes none."""
        self._publish_batch([photo_guid], failed=True)
        return [f"{photo_guid}: {error if isinstance(error, BadInputError) else format_internal_error(error)}"]

    def _split_throttled[Element](self, elements: Sequence[Element]) -> Iterator[Sequence[Element]]:
        """Yield `elements` in batches, blocking before each until the throttle grants a batch size."""
        while elements:
            size = self.call_with_retry(lambda: self.cluster.replay_throttle.wait_for_batch_size(_MAX_BATCH_SIZE))
            yield elements[:size]
            elements = elements[size:]

    def _index_messages(self, messages: Sequence[Message]) -> MessageFailures:
        """Run the models on the items of `messages` and index them; return the parse failures.

        For the live topic, the items go to the live index and the live workers caption them. Otherwise they go to the
        replay's private index.
        """
        self._check_index_epoch()
        if self.targets_live_topic:
            step = IntakeStep(self.cluster, self.index_epoch, self.captioner, reprocess=True)
            return step.process_batch(messages, self.epoch)
        parse_results = {message: parse_message(message) for message in messages}
        items = [*parse_result.items for parse_result in parse_results.values()]
        index_items(items, self.index, self.captioner, self.cluster.settings.language, reprocess=True)
        self._add_requested_items(
            [
                *parse_result.items
                for message, parse_result in parse_results.items()
                if self.request.contains_timestamp(message.timestamp)
            ]
        )
        return collect_parse_failures(parse_results)

    def _add_requested_items(self, items: Sequence[Item]) -> None:
        """Add `items`, and the photos of packages among them, to the Redis set of the items in the requested range.

        The photos that they affect are looked up later, because a photo in the margin may be read after its article.
        """
        members = [f"{item_id.kind} {item_id.guid}" for item_id in collect_item_ids(items)]
        members += [f"photo {guid}" for item in items if item.kind == "package" for guid, _ in item.ties]
        if members:
            self.cluster.redis.sadd(self.requested_items_key, *members)

    def _publish_batch(self, photo_guids: Sequence[str], *, failed: bool = False) -> list[str]:
        """Caption the photos, publish the changed records of those in the requested range, and return no error lines.

        With `failed`, the records are held instead of captioned.
        """
        lease = self.leases.acquire_lease(photo_guids)
        published_entries = self.published_records.get_entries(photo_guids)
        options = CaptionOptions.from_settings(self.cluster.settings)
        published_articles = get_published_articles(published_entries)
        photos = caption_photos(
            photo_guids, self.index, self.captioner, options, datetime.now(UTC), published_articles, failed=failed
        )
        self._check_index_epoch()
        publisher = Publisher(self.published_records, self.request.topic, derive_newsml_topic(self.request.topic))
        requested_photos = list(filter(self._is_requested, photos))
        # The entries are stored first, so that workers know of every record that Kafka may hold. A worker's retraction
        # may overtake the send, so they are stored again and checked afterwards.
        retractor, topic = Retractor(self.cluster), self.request.topic
        entries = [
            ReplayedRecord.from_record(topic, result.record) for photo in requested_photos for result in photo.results
        ]
        retractor.replayed_records.put_entries([entry for entry in entries if entry.textless_reason is None])
        records = publisher.publish_changes(requested_photos, published_entries, lease, self.cluster.producer)
        entries += [ReplayedRecord.from_record(topic, record) for record in records if record.superseded]
        retractor.replayed_records.put_entries(entries)
        retractor.retract_entries(entries, self.index.store)
        return []

    def _is_requested(self, photo: PhotoResults) -> bool:
        """Return True if the photo, or the article of any of its records, arrived in the requested range."""
        articles = [f"article {result.record.article.guid}" for result in photo.results if result.record.article]
        return any(self.cluster.redis.smismember(self.requested_items_key, [f"photo {photo.guid}", *articles]))

    def _check_index_epoch(self) -> None:
        """Raise `BildtextError` if Redis has been emptied since this process started."""
        if self.index_epoch.get_current_epoch() != self.epoch:
            raise BildtextError("Redis has lost the replay's index: run the replay again")

    @cached_property
    def _reader(self) -> OffsetReader:
        return OffsetReader(self.cluster.settings)

    @cached_property
    def _poison_messages(self) -> dict[str, str]:
        """The error messages of the open poison dead letters, by message address."""
        return {
            dead_letter.address: dead_letter.cause
            for dead_letter in list_open_dead_letters(self.cluster)
            if dead_letter.code == POISON
        }
