"""The whole pipeline in one process, without servers."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from datetime import datetime
from functools import partial
from itertools import batched
from typing import Any

from bildtext.errors import BadInputError, BildtextError
from bildtext.models.interface import Captioner
from bildtext.pipeline.captioning import CaptionOptions, CaptionResult, PhotoResults, caption_photos
from bildtext.pipeline.intake import index_items
from bildtext.pipeline.isolation import format_internal_error, process_with_isolation
from bildtext.pipeline.join.index import JoinIndex
from bildtext.pipeline.join.sqlite_store import SqliteStore
from bildtext.pipeline.join.versions import ItemVersion
from bildtext.pipeline.model_cache import describe_scenes
from bildtext.schema.items import Item, Photo

BATCH_SIZE = 32
_MAX_PENDING_TASKS = 4


class OfflinePipeline:
    """Accepts items in any order, then yields the records that the stream would end with."""

    def __init__(
        self,
        captioner: Captioner,
        options: CaptionOptions,
        *,
        keep_renditions: bool = False,
        on_failure: Callable[[str], None] | None = None,
    ) -> None:
        """Create an empty pipeline on a temporary SQLite index.

        `on_failure` receives a message for each photo whose captioning raises an unexpected error, and that photo's
        records are held. Without it, the error propagates.
        """
        self.index = JoinIndex(SqliteStore())
        self.photo_guids: dict[str, None] = {}
        """An ordered set, in order of arrival."""
        self.renditions: dict[str, bytes] = {}
        """By image hash; filled only with `keep_renditions`."""
        self._keep_renditions = keep_renditions
        self._captioner = captioner
        self._options = options
        self._on_failure = on_failure

    def add_items(self, items: Sequence[Item]) -> None:
        """Run the models on `items` and index them, as one batch in the calling thread."""
        self._register_photos(items)
        self._index_items(items)

    def add_items_concurrently(self, items: Iterable[Item]) -> None:
        """Index `items` in batches, and block until all are done.

        Iterating over `items`, encoding images and analysing articles run in three threads, like a worker's agents.
        """
        pending: deque[Future[Any]] = deque()
        with ThreadPoolExecutor(1, "photo") as photo_executor, ThreadPoolExecutor(1, "article") as article_executor:
            for batch in batched(items, BATCH_SIZE, strict=False):
                self._register_photos(batch)
                photos = [item for item in batch if item.kind == "photo"]
                other_items = [item for item in batch if item.kind != "photo"]
                pending.append(photo_executor.submit(self._index_and_describe_photos, photos))
                pending.append(article_executor.submit(self._index_items, other_items))
                while len(pending) > _MAX_PENDING_TASKS:
                    pending.popleft().result()
            for future in pending:
                future.result()

    def generate_captions(self, now: datetime) -> Iterator[CaptionResult]:
        """Yield every record that the added photos have at `now`, in the photos' order of arrival."""
        for photo_guids in batched(self.photo_guids, BATCH_SIZE, strict=False):
            for photo_results in self._caption_batch(photo_guids, now):
                yield from photo_results.results

    def _index_items(self, items: Sequence[Item]) -> list[ItemVersion]:
        return index_items(items, self.index, self._captioner, self._options.language)

    def _index_and_describe_photos(self, photos: Sequence[Item]) -> None:
        """Index `photos` and cache their scene descriptions now, because captioning later uses only one core."""
        encoded_photos = [
            (version.item, version.features) for version in self._index_items(photos) if isinstance(version.item, Photo)
        ]
        for language in {photo.language for photo, _ in encoded_photos}:
            batch = [features for photo, features in encoded_photos if features and photo.language == language]
            describe_scenes(batch, language or self._options.language, self.index.store, self._captioner)

    def _register_photos(self, items: Sequence[Item]) -> None:
        """Add the photos among `items` to `photo_guids` and, if requested, to `renditions`."""
        for photo in (item for item in items if item.kind == "photo"):
            self.photo_guids[photo.guid] = None
            if self._keep_renditions and photo.picture_hash and photo.rendition:
                self.renditions[photo.picture_hash] = photo.rendition

    def _caption_batch(self, photo_guids: Sequence[str], now: datetime) -> list[PhotoResults]:
        """Caption the photos. With `on_failure`, one that raises an unexpected error is held, as on the stream."""
        caption = partial(caption_photos, index=self.index, captioner=self._captioner, options=self._options, now=now)
        if (report_failure := self._on_failure) is None:
            return caption(photo_guids)

        def hold_photo(photo_guid: str, error: Exception) -> list[PhotoResults]:
            report_failure(f"{photo_guid}: {format_internal_error(error)}")
            return caption([photo_guid], failed=True)

        batches = process_with_isolation(
            caption,
            photo_guids,
            is_element_error=lambda error: isinstance(error, BadInputError) or not isinstance(error, BildtextError),
            handle_failure=hold_photo,
        )
        return [*batch for batch in batches]
