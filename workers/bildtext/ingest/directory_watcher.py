"""Watches directories and sends each new file once, when its upload is complete, together with its images."""

import hashlib
import logging
import threading
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path

from bildtext.errors import BildtextError, UnavailableError
from bildtext.ingest.message_builder import InputMessage, ReportFailure, SendMessages, build_messages
from bildtext.ingest.sent_files import SentFile, SentFiles
from bildtext.schema.items import Photo, Status
from bildtext.wire.files.contents import FileContents, ItemGroup
from bildtext.wire.files.directory_walker import get_disk_file, list_directory
from bildtext.wire.files.file import File
from bildtext.wire.files.image_resolver import ImageResolver
from bildtext.wire.files.loader import load_file
from bildtext.wire.parsing.envelope import GENERATED_GUID_PREFIX, build_notices, build_picture_guid
from bildtext.wire.parsing.errors import ParseError, ParseFailure

SETTLE_SECONDS = 1.0
"""How long a file must be unchanged before it is read."""
PAIRING_TIMEOUT_SECONDS = 30.0
"""How long an item waits for its image, an image for its item, and an unparsable file for the rest of its upload."""

_UPLOAD_SUFFIXES = (".tmp", ".temp", ".part", ".partial", ".filepart", ".crdownload", ".download", ".lock", "~")
_RETRY_DELAY_SECONDS = 5.0
_MAX_DIGESTS_PER_FILE = 1_000
"""Bounds the digests of earlier contents that are kept for a file that is overwritten repeatedly."""

log = logging.getLogger(__name__)


def watch_directories(
    directories: Iterable[Path],
    database_path: Path,
    send: SendMessages,
    report_failure: ReportFailure,
    stop: threading.Event,
    *,
    settle_seconds: float = SETTLE_SECONDS,
    pairing_timeout_seconds: float = PAIRING_TIMEOUT_SECONDS,
    on_poll: Callable[[str], object] = lambda error_message: None,
) -> None:
    """Poll `directories` and pass the messages of new and changed files to `send`. Blocks until `stop` is set.

    Files are never moved or deleted; the SQLite database at `database_path` records what was sent. If `send` raises
    `UnavailableError`, a later poll sends the file again. After each poll, `on_poll` receives its error message, or ""
    on success. Raises `BildtextError` if a directory is missing or the database cannot be opened.
    """
    with closing(SentFiles(database_path)) as sent_files:
        watchers = [
            DirectoryWatcher(
                directory,
                sent_files,
                send,
                report_failure,
                settle_seconds=settle_seconds,
                pairing_timeout_seconds=pairing_timeout_seconds,
            )
            for directory in directories
        ]
        while not stop.is_set():
            # Polling also detects files on a network share, which sends no file system events.
            delay_seconds = settle_seconds / 2
            try:
                for watcher in watchers:
                    watcher.poll_directory(time.monotonic(), stop)
                    delay_seconds += 2 * watcher.listing_seconds
                on_poll("")
            except UnavailableError as error:
                log.warning("%s; trying again", error)
                on_poll(str(error))
                delay_seconds = min(_RETRY_DELAY_SECONDS, pairing_timeout_seconds)
            stop.wait(delay_seconds)


@dataclass(slots=True)
class _TrackedFile:
    """A file in the latest directory listing. Its times are on the clock that is passed to `poll_directory`."""

    file: File
    fingerprint: str
    first_seen_at: float
    changed_at: float
    is_image: bool
    was_read: bool = False
    """It was read after settling. What is still pending is due only after the pairing timeout."""


class DirectoryWatcher:
    """Tracks the files in one directory tree, pairs documents with their images, and sends each message once."""

    def __init__(
        self,
        directory: Path,
        database: SentFiles,
        send: SendMessages,
        report_failure: ReportFailure,
        *,
        settle_seconds: float = SETTLE_SECONDS,
        pairing_timeout_seconds: float = PAIRING_TIMEOUT_SECONDS,
    ) -> None:
        if not directory.is_dir():
            raise BildtextError(f"cannot watch {directory}: it is not a directory")
        self.listing_seconds = 0.0
        """The duration of the last directory scan."""
        self._directory = directory.resolve()
        self._database, self._send, self._report_failure = database, send, report_failure
        self._settle_seconds, self._pairing_timeout_seconds = settle_seconds, pairing_timeout_seconds
        self._sent_files = database.load_entries(self._directory)
        self._tracked_files: dict[str, _TrackedFile] = {}
        self._unreadable_prefixes: set[str] = set()

    def poll_directory(self, now: float, stop: threading.Event | None = None) -> None:
        """Scan the directory once and send the files that are due at `now`, a monotonic time in seconds.

        Returns early if `stop` is set. An error of `send` propagates, and the next call repeats the unsent work.
        """
        self._refresh_listing(now)
        due_files = [tracked for tracked in self._tracked_files.values() if self._is_due(tracked, now)]
        if not due_files:
            return
        images = {tracked.file.path: tracked for tracked in due_files if tracked.is_image}
        referencing_documents = self._find_referencing_documents([tracked.file for tracked in images.values()])
        document_paths = {tracked.file.path for tracked in due_files if not tracked.is_image}.union(
            *referencing_documents.values()
        )
        resolver = ImageResolver(tracked.file for tracked in self._tracked_files.values() if tracked.is_image)
        for path in sorted(document_paths):
            if stop and stop.is_set():
                return
            self._process_document(self._tracked_files[path], resolver, now)
        uploading_since = min(
            (tracked.first_seen_at for tracked in self._tracked_files.values() if self._is_uploading(tracked, now)),
            default=now,
        )
        for path, tracked in images.items():
            if stop and stop.is_set():
                return
            if path in referencing_documents or path in resolver.claimed_paths:
                self._withdraw_standalone_photo(path)
                self._save_sent_file(path, SentFile(tracked.fingerprint))
            # A document whose upload began within the timeout may still reference this image.
            elif uploading_since - tracked.changed_at >= self._pairing_timeout_seconds:
                self._send_standalone_image(tracked)
            tracked.was_read = True
        for path in resolver.claimed_paths - images.keys():
            self._withdraw_standalone_photo(path)

    def _is_due(self, tracked: _TrackedFile, now: float) -> bool:
        """Return True if a file is not fully processed and has been unchanged for long enough to be read."""
        if self._get_sent_file(tracked.file.path).stamp == tracked.fingerprint:
            return False
        return now - tracked.changed_at >= (self._pairing_timeout_seconds if tracked.was_read else self._settle_seconds)

    def _is_uploading(self, tracked: _TrackedFile, now: float) -> bool:
        """Return True if `tracked` is a document that is not fully processed and changed within the pairing timeout."""
        is_pending = not tracked.is_image and self._get_sent_file(tracked.file.path).stamp != tracked.fingerprint
        return is_pending and now - tracked.changed_at < self._pairing_timeout_seconds

    def _find_referencing_documents(self, images: list[File]) -> dict[str, set[str]]:
        """Map the path of each of `images` that previously read documents reference to those documents' paths."""
        referencing_documents: dict[str, set[str]] = {}
        resolver = ImageResolver(images)
        for document_path, sent_file in self._sent_files.items() if images else ():
            for image_ref in sent_file.wishes if document_path in self._tracked_files else ():
                resolver.claim_image(image_ref)
            while resolver.claimed_paths:
                referencing_documents.setdefault(resolver.claimed_paths.pop(), set()).add(document_path)
        return referencing_documents

    def _process_document(self, tracked: _TrackedFile, resolver: ImageResolver, now: float) -> None:
        """Load a document with its images, send what is ready, and save its state.

        Until the pairing timeout, photos without their image and parse failures are held back, and the document stays
        pending.
        """
        file = tracked.file
        contents = FileContents(file.name) if file.is_sidecar() else load_file(file, resolver)
        age_seconds = now - max(
            self._tracked_files[path].changed_at for path in (file.path, *contents.used_image_paths)
        )
        sent_file = replace(self._get_sent_file(file.path), stamp="", wishes=contents.image_refs)
        tracked.was_read = age_seconds >= self._settle_seconds
        if tracked.was_read:
            ready_contents = contents
            if age_seconds < self._pairing_timeout_seconds:  # the upload may only be stalled
                groups = [group for group in contents.groups if not (contents.image_refs and _is_awaiting_image(group))]
                ready_contents = FileContents(contents.name, groups)
            sent_file.done = self._send_new_messages(ready_contents, sent_file.done)
            # A document that gives an image no guid describes the standalone photo itself, which must not be withdrawn.
            for path in self._sent_files.keys() & _find_images_with_generated_guid(ready_contents):
                self._save_sent_file(path, replace(self._get_sent_file(path), alone=""))
            if len(ready_contents.groups) == len(contents.groups) and ready_contents.failures == contents.failures:
                sent_file.stamp = tracked.fingerprint
        self._save_sent_file(file.path, sent_file)

    def _send_standalone_image(self, tracked: _TrackedFile) -> None:
        """Send an image that no document references as a photo of its own, and save its guid if it is generated."""
        contents = load_file(tracked.file, ImageResolver())
        digests = self._send_new_messages(contents, self._get_sent_file(tracked.file.path).done)
        guid = next((item.guid for item in contents.get_items() if item.guid.startswith(GENERATED_GUID_PREFIX)), "")
        self._save_sent_file(tracked.file.path, SentFile(tracked.fingerprint, digests, alone=guid))

    def _withdraw_standalone_photo(self, path: str) -> None:
        """If the image at `path` was sent as a standalone photo, withdraw that photo: a document now references it."""
        if (sent_file := self._get_sent_file(path)).alone:
            withdrawal = FileContents(self._tracked_files[path].file.name)
            withdrawal.add_textless_items(build_notices(Photo(guid=sent_file.alone, version=2, status=Status.WITHHELD)))
            self._send_new_messages(withdrawal, [])
            self._save_sent_file(path, SentFile(sent_file.stamp))

    def _send_new_messages(self, contents: FileContents, digests: list[str]) -> list[str]:
        """Send the messages and report the failures of `contents` that are not in `digests`.

        Returns the digests to store: the most recent of `digests`, and those of everything in `contents`.
        """
        known_digests = set(digests)
        outcomes = {_compute_digest(outcome): outcome for outcome in build_messages(contents)}
        new_outcomes = [outcome for digest, outcome in outcomes.items() if digest not in known_digests]
        if messages := [outcome for outcome in new_outcomes if isinstance(outcome, InputMessage)]:
            self._send(messages)
        for outcome in new_outcomes:
            if isinstance(outcome, ParseFailure):
                self._report_failure(outcome)
        return list(dict.fromkeys([*digests[-_MAX_DIGESTS_PER_FILE:], *outcomes]))

    def _refresh_listing(self, now: float) -> None:
        """Scan the directory, restart the timers of changed files, and delete the stored state of removed ones."""
        start_time = time.monotonic()
        previous_files, self._tracked_files = self._tracked_files, {}
        reported_prefixes, self._unreadable_prefixes = self._unreadable_prefixes, set()
        for path, fingerprint in self._scan_fingerprints("", reported_prefixes):
            tracked = previous_files.get(path)
            if not tracked or tracked.fingerprint != fingerprint:
                file = get_disk_file(self._directory, path)
                tracked = _TrackedFile(
                    file, fingerprint, tracked.first_seen_at if tracked else now, now, file.is_image()
                )
            self._tracked_files[path] = tracked
        # An unmounted share looks empty, and its files must not count as new when it is mounted again.
        if self._tracked_files and not self._unreadable_prefixes:
            deleted_paths = self._sent_files.keys() - self._tracked_files.keys()
            self._database.delete_entries(self._directory, deleted_paths)
            for path in deleted_paths:
                del self._sent_files[path]
        self.listing_seconds = time.monotonic() - start_time

    def _scan_fingerprints(self, prefix: str, reported_prefixes: set[str]) -> Iterator[tuple[str, str]]:
        """Yield the relative path and fingerprint of each file below `prefix`, except temporary upload files.

        Symbolic links to directories are not followed. An unreadable directory is reported unless it is in
        `reported_prefixes`.
        """
        try:
            names, subdirectories = list_directory(self._directory / prefix)
        except ParseError as error:
            self._unreadable_prefixes.add(prefix)
            if prefix not in reported_prefixes:
                self._report_failure(error.to_failure(str(self._directory / prefix)))
            return
        for name in names:
            try:
                file_stat = (self._directory / prefix / name).stat()
            except OSError:  # renamed or removed since the listing
                continue
            if not name.lower().endswith(_UPLOAD_SUFFIXES):
                yield prefix + name, f"{file_stat.st_size}:{file_stat.st_mtime_ns}:{file_stat.st_mode}"
        for name in subdirectories:
            if not (self._directory / prefix / name).is_symlink():
                yield from self._scan_fingerprints(f"{prefix}{name}/", reported_prefixes)

    def _get_sent_file(self, path: str) -> SentFile:
        """Return the stored state of the file at `path`, or an empty state if there is none."""
        return self._sent_files.get(path) or SentFile()

    def _save_sent_file(self, path: str, sent_file: SentFile) -> None:
        """Store the state of the file at `path` in the database and in memory."""
        self._database.save_entry(self._directory, path, sent_file)
        self._sent_files[path] = sent_file


def _is_awaiting_image(group: ItemGroup) -> bool:
    """Return True if every item is a usable photo without an image or embargo. Nothing else is ever held back."""
    return all(
        isinstance(item, Photo) and not (item.picture_hash or item.embargo) and item.status is Status.USABLE
        for item in group.items.values()
    )


def _find_images_with_generated_guid(contents: FileContents) -> Iterator[str]:
    """Yield the path of each image in `contents` whose photo has no guid other than the one derived from the image."""
    for group in contents.groups:
        for index, file in group.original_files.items():
            photo = group.items[index]
            if isinstance(photo, Photo) and photo.guid == build_picture_guid(photo.picture_hash or ""):
                yield file.path


def _compute_digest(outcome: InputMessage | ParseFailure) -> str:
    """Return a 128-bit hex digest of a message's data or a failure's text."""
    return hashlib.sha256(outcome.data if isinstance(outcome, InputMessage) else str(outcome).encode()).hexdigest()[:32]
