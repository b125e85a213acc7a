"""Reads the photos, articles and images that the desk displays beside a record.

Every read checks in the index that the item is still public, because the index is updated before the records are.
"""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from datetime import UTC, datetime
from threading import Lock

from bildtext.errors import UnavailableError
from bildtext.pipeline.captioning import CaptionSources, load_sources
from bildtext.pipeline.join.index import JoinCandidates
from bildtext.pipeline.join.versions import ItemId, resolve_envelope, select_content_version
from bildtext.pipeline.plan import plan_records
from bildtext.schema.items import Article, Photo
from bildtext.schema.record import Record
from bildtext.stream.clients import Message, OffsetReader, translate_client_errors
from bildtext.stream.cluster import Cluster
from bildtext.stream.recovery import IndexEpoch
from bildtext.stream.redis.published_records import get_published_articles
from bildtext.wire.reader import read_message


class SourceReader:
    """Reads public source items from the Redis index, and their images from Kafka.

    Methods block, are thread-safe, and raise `UnavailableError` if a server is unreachable or the index is being
    rebuilt.
    """

    def __init__(self, cluster: Cluster) -> None:
        self._cluster = cluster
        self._index_epoch = IndexEpoch(cluster)
        self._reader_lock, self._exit_stack = Lock(), ExitStack()
        self._reader: OffsetReader | None = None

    def get_sources(self, record: Record) -> CaptionSources | None:
        """Return the latest versions of the record's photo and article, or None if the pair may no longer have text."""
        with translate_client_errors():
            pairings = plan_records(self._get_join_candidates(record.photo.guid), datetime.now(UTC)).pairings
            pairings = tuple(
                pairing for pairing in pairings if (pairing.article and pairing.article.guid) == record.article_guid
            )
            return next(iter(load_sources(pairings, self._cluster.store, self._cluster.settings.language)), None)

    def read_image(self, photo_guid: str) -> bytes | None:
        """Read the photo's working rendition, a JPEG, from the input topic: the index stores no pixels.

        Returns None if the photo is not public, has no image, or retention has deleted its message.
        """
        with translate_client_errors():
            pairings = plan_records(self._get_join_candidates(photo_guid), datetime.now(UTC)).pairings
            versions = self._cluster.store.get_versions([pairing.photo for pairing in pairings])
        version = next((version for version in versions if version and version.origin), None)
        if version is None or not isinstance(version.item, Photo):
            return None
        message = self._read_message(version.origin)
        items = read_message(message.value or b"", version.origin).items if message else ()
        photos = (item for item in items if isinstance(item, Photo))
        return next((photo.rendition for photo in photos if photo.picture_hash == version.item.picture_hash), None)

    def get_candidate_articles(self, photo_guid: str) -> list[Article]:
        """Return the public articles among the index's candidates for the photo."""
        with translate_client_errors():
            return self.get_public_articles(self._get_join_candidates(photo_guid).articles)

    def get_public_articles(self, guids: Collection[str]) -> list[Article]:
        """Return the current version of each article in `guids` that is public and whose text is in the index."""
        store = self._cluster.store
        with translate_client_errors(), self._require_complete_index():
            histories = filter(None, store.get_summaries([ItemId("article", guid) for guid in guids]).values())
            summaries = [
                select_content_version(history)
                for history in histories
                if resolve_envelope(history).is_public(datetime.now(UTC))
            ]
            versions = store.get_versions([summary for summary in summaries if not summary.notice_only])
        return [
            version.item for version in versions if version and not version.husk and isinstance(version.item, Article)
        ]

    def close(self) -> None:
        """Close the Kafka consumer, if one was opened."""
        self._exit_stack.close()

    def _read_message(self, address: str) -> Message | None:
        """Read the message at "topic/partition/offset" with the shared Kafka consumer, which opens on first use."""
        with self._reader_lock:
            self._reader = self._reader or self._exit_stack.enter_context(OffsetReader(self._cluster.settings))
            return self._reader.read_message_at(address)

    def _get_join_candidates(self, photo_guid: str) -> JoinCandidates:
        """Return what the index holds for planning the photo's records, including its published articles."""
        with self._require_complete_index():
            published_articles = get_published_articles(self._cluster.published_records.get_entries([photo_guid]))
            return self._cluster.index.find_candidates([photo_guid], published_articles)[0]

    @contextmanager
    def _require_complete_index(self) -> Iterator[None]:
        """Raise `UnavailableError` if the index is incomplete on entry, or its epoch has changed on exit."""
        if (epoch := self._index_epoch.get_current_epoch()) is None:
            raise UnavailableError("the index is being rebuilt")
        yield
        self._index_epoch.check_epoch(epoch)
