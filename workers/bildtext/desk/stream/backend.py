"""The desk's connection to the stream: it consumes records, reads their sources and writes decisions."""

import logging
from threading import Lock
from time import monotonic, sleep

from cachetools import LRUCache

from bildtext.desk import metrics
from bildtext.desk.stream.consumer import FeedConsumer
from bildtext.desk.stream.decisions import DecisionWriter
from bildtext.desk.stream.feed import Feed, FeedEntry
from bildtext.desk.stream.sources import SourceReader
from bildtext.errors import BadInputError, UnavailableError
from bildtext.pipeline.decision_builder import ConflictError, DecisionRequest
from bildtext.schema.decisions import Decision
from bildtext.settings import Settings
from bildtext.stream.clients import translate_client_errors
from bildtext.stream.cluster import Cluster

log = logging.getLogger(__name__)

_IMAGE_CACHE_SIZE = 500
_PUBLISH_TIMEOUT_SECONDS = 5


class StreamBackend:
    """Owns the desk's Kafka and Redis clients.

    Methods block, are thread-safe, and raise `UnavailableError` if a server is unreachable.
    """

    def __init__(self, settings: Settings, feed: Feed) -> None:
        self.feed = feed
        self.consumer = FeedConsumer(settings, feed)
        self.cluster = Cluster(settings)
        self.source_reader = SourceReader(self.cluster)
        self._decision_writer = DecisionWriter(self.cluster)
        self._image_cache: LRUCache[str, bytes] = LRUCache(_IMAGE_CACHE_SIZE)
        self._cache_lock = Lock()

    def close(self) -> None:
        """Stop the consumer and close all connections."""
        self.consumer.close()
        self.source_reader.close()
        self.cluster.close()

    def get_image(self, entry: FeedEntry) -> bytes | None:
        """Return the working rendition of the entry's photo, or None if it has none or is no longer public.

        Every call checks the index. Only the read from Kafka is cached.
        """
        if not (image_hash := self._get_public_image_hash(entry)):
            return None
        with self._cache_lock:
            if image := self._image_cache.get(image_hash):
                return image
        # Fail fast: each read would occupy one of the browser's few connections until it times out.
        if self.consumer.error_message:
            raise UnavailableError(self.consumer.error_message)
        image = self.source_reader.read_image(entry.record.photo.guid)
        if self._get_public_image_hash(entry) != image_hash:  # a new version arrived during the read
            return None
        if image:
            with self._cache_lock:
                self._image_cache[image_hash] = image
        return image

    def submit_decision(self, entry: FeedEntry, displayed_fingerprint: str, request: DecisionRequest) -> Decision:
        """Write the decision that `request` describes for `entry` to Kafka, and count the outcome in the metrics.

        Raises `ConflictError` if the record has changed since the editor saw it with `displayed_fingerprint`, and
        `BadInputError` if `request` is invalid for it.
        """
        outcome = "unavailable"
        try:
            if displayed_fingerprint != entry.fingerprint:
                raise ConflictError
            decision = self._decision_writer.write_decision(entry.record, request)
            outcome = "saved"
        except (ConflictError, BadInputError) as error:
            outcome = "conflict" if isinstance(error, ConflictError) else "refused"
            raise
        finally:
            metrics.DECISIONS.labels(request.action, outcome).inc()
        log.info("decided", extra={"photo": decision.photo, "article": decision.article, "action": request.action})
        return decision

    def wait_for_decision_entry(self, decision_id: str, photo_guid: str) -> FeedEntry:
        """Block until the feed has the record that decision `decision_id` produced, and return its entry.

        While there is no such record, raises `ConflictError` if that is not the photo's latest decision, and
        `UnavailableError` after `_PUBLISH_TIMEOUT_SECONDS`.
        """
        deadline = monotonic() + _PUBLISH_TIMEOUT_SECONDS
        while True:
            for entry in self.feed.get_photo_entries(photo_guid):
                if entry.record.review and entry.record.review.id == decision_id:
                    return entry
            with translate_client_errors():
                [decisions] = self.cluster.store.get_decisions([photo_guid])
            latest_decision = max(decisions, key=lambda decision: decision.number, default=None)
            if latest_decision is None or latest_decision.id != decision_id:
                raise ConflictError(latest_decision)
            if monotonic() > deadline:
                raise UnavailableError("no worker has published that decision yet")
            sleep(0.05)

    def _get_public_image_hash(self, entry: FeedEntry) -> str | None:
        """Return the photo's current `picture_hash`, or None unless both the record and the index say it is public."""
        sources = self.source_reader.get_sources(entry.record) if entry.is_public else None
        return sources.photo.picture_hash if sources else None
