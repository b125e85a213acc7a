"""The application state that all routes share."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Annotated

from anyio import CapacityLimiter, to_thread
from fastapi import Depends, Request
from starlette.datastructures import UploadFile

from bildtext.desk import uploads
from bildtext.desk.stream.backend import StreamBackend
from bildtext.desk.stream.feed import Feed
from bildtext.models.factory import build_captioner
from bildtext.models.interface import Captioner
from bildtext.pipeline.captioning import CaptionOptions
from bildtext.settings import Settings
from bildtext.wire.parsing.errors import ErrorCode, ParseError


@dataclass
class Desk:
    """The settings, feed, stream backend and captioner of one desk process."""

    settings: Settings
    feed: Feed
    backend: StreamBackend | None
    """None if no Kafka is configured. Uploads work without it."""
    _upload_limiter: CapacityLimiter = field(default_factory=lambda: CapacityLimiter(1))

    def get_readiness_errors(self) -> list[str]:
        """Return the messages that say why the feed is not being updated, or an empty list if it is."""
        if self.backend is None:
            return ["no stream: run `bildtext up`, or set BILDTEXT_KAFKA"]
        return [self.backend.consumer.error_message] if self.backend.consumer.error_message else []

    @property
    def is_feed_complete(self) -> bool:
        """False while the consumer has an error or a backlog, when a record missing from `feed` may still exist."""
        return not (self.backend and (self.backend.consumer.error_message or self.backend.consumer.backlog))

    async def caption_files(self, files: Sequence[UploadFile], text: str, language: str | None) -> uploads.UploadResult:
        """Caption the photos in `files` in a worker thread. `text` is an optional plain-text article.

        Uploads run one at a time and stay spooled while they wait, which bounds memory and leaves threads for other
        requests. `language` applies to items that state none. Raises `ParseError` for too many files or items.
        """
        if len(files) > uploads.MAX_FILES:
            raise ParseError(ErrorCode.TOO_LARGE, f"too many files: the limit is {uploads.MAX_FILES}")
        options = replace(CaptionOptions.from_settings(self.settings), language=language or self.settings.language)

        def read_and_caption_files() -> uploads.UploadResult:
            contents = [(file.filename or "", file.file.read()) for file in files if file.filename or file.size]
            return uploads.caption_upload(contents, text, self._captioner, options)

        return await to_thread.run_sync(read_and_caption_files, limiter=self._upload_limiter)

    @cached_property
    def _captioner(self) -> Captioner:
        return build_captioner(self.settings)


async def _get_desk(request: Request) -> Desk:
    desk: Desk = request.app.state.desk
    return desk


DeskDependency = Annotated[Desk, Depends(_get_desk)]
