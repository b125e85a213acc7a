"""Moves entries from dpa's wireQ to Kafka. An entry is deleted only once it and each image are in Kafka or gone."""

import logging
import re
import threading
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import PurePosixPath
from urllib.parse import unquote

from bildtext.errors import UnavailableError
from bildtext.ingest.image_downloader import ImageDownloader, MissingImageCounter
from bildtext.ingest.message_builder import InputMessage, ReportFailure, SendMessages, build_messages
from bildtext.ingest.wireq_client import WireQClient
from bildtext.retry import Backoff, call_with_retry
from bildtext.wire.digitalwires.fields import parse_entries, serialize_entry
from bildtext.wire.digitalwires.reader import parse_digitalwires
from bildtext.wire.files.file import File
from bildtext.wire.files.image_attachment import attach_images
from bildtext.wire.files.zip_archive import build_archive
from bildtext.wire.images.metadata import serialize_jpeg
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.document import ParsedItem
from bildtext.wire.parsing.errors import ParseError, ParseFailure

POLL_INTERVAL_SECONDS = 2.0
"""The minimum delay between polls of an empty or failing queue."""

_SOURCE_NAME = "wireQ"
_MAX_BACKOFF_SECONDS = 60.0
_RETRYABLE_ERRORS = (UnavailableError, ParseError)

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _QueueState:
    """What `poll_queue` remembers from one batch to the next."""

    missing_images: MissingImageCounter = field(default_factory=MissingImageCounter)
    delete_error_message: str = ""
    """Why the latest DELETE failed; empty if it succeeded."""


def poll_queue(
    base_url: str,
    image_hosts: Iterable[str],
    send: SendMessages,
    report_failure: ReportFailure,
    stop: threading.Event,
    *,
    poll_interval_seconds: float = POLL_INTERVAL_SECONDS,
    on_poll: Callable[[str], object] = lambda error_message: None,
) -> None:
    """Poll the wireQ at `base_url`, pass each entry's messages to `send`, and delete the entry. Blocks until `stop`.

    Images are downloaded from public addresses, `image_hosts` and the queue's own host. A failed poll is retried with
    exponential backoff. After each poll, `on_poll` receives its error message, or that of the latest DELETE, or "" if
    both succeeded. Raises `BildtextError` if `base_url` is invalid or the server rejects it.
    """
    state = _QueueState()

    def report_error(error: BaseException, _attempt_count: int) -> None:
        if not stop.is_set():
            log.warning("%s: %s; trying again", _SOURCE_NAME, error)
        on_poll(f"{_SOURCE_NAME}: {error}")

    # `call_with_retry` raises a retryable error only once `stop` is set.
    with closing(WireQClient(base_url, image_hosts, stop)) as client, suppress(*_RETRYABLE_ERRORS):
        while not stop.is_set():
            has_deleted = call_with_retry(
                partial(_transfer_batch, client, state, send, report_failure, stop, poll_interval_seconds),
                backoff=Backoff(poll_interval_seconds, _MAX_BACKOFF_SECONDS),
                stop=stop,
                retry_on=_RETRYABLE_ERRORS,
                on_retry=report_error,
            )
            on_poll(state.delete_error_message)
            stop.wait(0 if has_deleted else poll_interval_seconds)


def _transfer_batch(
    client: WireQClient,
    state: _QueueState,
    send: SendMessages,
    report_failure: ReportFailure,
    stop: threading.Event,
    retry_delay_seconds: float,
) -> bool:
    """Fetch one batch of entries, send each, and delete the complete ones. Return True if any was deleted.

    Blocks while Kafka is unavailable, until `stop` is set. Raises `UnavailableError` if wireQ is unavailable, and
    `ParseError` if its response is invalid.
    """
    batch = client.fetch_entries()
    has_deleted = False
    for entry in parse_entries(batch, limits.MAX_FILE_BYTES) if batch else ():
        outcomes, is_complete = _build_entry_messages(serialize_entry(entry), client, state.missing_images)
        messages = [outcome for outcome in outcomes if isinstance(outcome, InputMessage)]
        # wireQ hides a fetched entry for minutes, so waiting here for Kafka is faster than fetching it again.
        if messages and not _send_with_retry(messages, send, stop, retry_delay_seconds):
            return False
        for outcome in outcomes:
            if isinstance(outcome, ParseFailure):
                report_failure(outcome)
        receipt = entry.get("_wireq_receipt") if isinstance(entry, dict) else None
        if is_complete and isinstance(receipt, str) and receipt.strip("."):
            try:
                client.delete_entry(receipt)
                has_deleted, state.delete_error_message = True, ""
            except UnavailableError as error:
                if stop.is_set():
                    return False
                state.delete_error_message = f"an entry could not be deleted and will be delivered again: {error}"
                log.error("%s", state.delete_error_message)
    return has_deleted


def _send_with_retry(
    messages: list[InputMessage], send: SendMessages, stop: threading.Event, delay_seconds: float
) -> bool:
    """Block until `send` succeeds and return True, or return False once `stop` is set."""
    try:
        call_with_retry(
            partial(send, messages),
            backoff=Backoff(delay_seconds, delay_seconds),
            stop=stop,
            on_retry=lambda error, _: log.warning("%s; trying again", error),
        )
    except UnavailableError:
        return False
    return True


def _build_entry_messages(
    data: bytes, client: WireQClient, missing_images: MissingImageCounter
) -> tuple[list[InputMessage | ParseFailure], bool]:
    """Parse one entry and download its images. Return its messages and failures, and whether it may be deleted."""
    document = parse_digitalwires(data)
    parsed_items = [*entry.parsed_items for entry in document.entries] or document.rejected_items
    guid = parsed_items[0].item.guid[: limits.MAX_GUID_LENGTH] if parsed_items else ""
    name = f"{_SOURCE_NAME} entry {guid}".strip()
    downloader = ImageDownloader(client, missing_images, name)
    # A worker rejects the unchanged entry again, which preserves it as a dead letter. Until all of it can be sent, only
    # its notices are: a dead letter for every delivery would count towards `dead_letter_limit`.
    if document.errors and (payload := _build_rejected_payload(data, document.rejected_items, downloader)):
        failures = [error.to_failure(name) for error in document.errors]
        return [*failures, *downloader.failures, InputMessage("article", guid, payload, name)], True
    contents = attach_images(document, File.from_bytes(data, name), downloader.resolver, downloader.download_image)
    outcomes = list(build_messages(contents))
    is_complete = downloader.is_complete and not any(isinstance(outcome, ParseFailure) for outcome in outcomes)
    return [*downloader.failures, *outcomes], is_complete


def _build_rejected_payload(data: bytes, parsed_items: list[ParsedItem], downloader: ImageDownloader) -> bytes | None:
    """Return the rejected entry `data`, in a zip with the images of its `parsed_items` if it has any.

    Returns None if an image is still outstanding or the result does not fit a message.
    """
    files = {"entry.json": data}
    for index, parsed_item in enumerate(parsed_items):
        if file := downloader.download_image(index, parsed_item):
            url_path = PurePosixPath(unquote(parsed_item.hrefs[0].partition("?")[0]))
            file_name = re.sub(r"\W", "_", url_path.stem) + ".jpg"  # by which the photo finds its image again
            try:
                files[file_name] = serialize_jpeg(downloader.resolver.decode_file(file).photo)
            except ParseError:
                return None
    payload = data if len(files) == 1 and len(data) <= limits.MAX_MESSAGE_BYTES else build_archive(files)
    return payload if downloader.is_complete and len(payload) <= limits.MAX_MESSAGE_BYTES else None
