"""Loads files and directories from disk."""

import os
import stat
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from bildtext.wire.files.contents import FileContents
from bildtext.wire.files.file import File, is_system_file
from bildtext.wire.files.image_resolver import ImageResolver
from bildtext.wire.files.loader import load_file
from bildtext.wire.parsing.errors import ErrorCode, ParseError


def load_paths(paths: Iterable[Path | str]) -> Iterator[FileContents]:
    """Lazily load `paths` in the order given, and each directory recursively in name order.

    An image that no item claims is yielded after the other files of its directory, since any of them may claim it.
    Blocks on disk reads; I/O errors are returned as failures.
    """
    inputs = [(Path(path), os.path.isdir(path)) for path in paths]  # noqa: PTH112 (Path.is_dir raises on a long name)
    pending_counts = Counter(path.parent for path, is_directory in inputs if not is_directory)
    state_by_directory: dict[Path, tuple[ImageResolver, list[File]]] = {}
    for path, is_directory in inputs:
        if is_directory:
            yield from _walk_directory(path, set(), frozenset())
            continue
        directory = path.parent
        if directory not in state_by_directory:
            try:
                state_by_directory[directory] = _build_image_resolver(directory, list_directory(directory)[0]), []
            except ParseError:
                state_by_directory[directory] = ImageResolver(), []
        resolver, images = state_by_directory[directory]
        file = get_disk_file(directory, path.name)
        if file.is_image():
            images.append(file)
        else:
            yield load_file(file, resolver)
        pending_counts[directory] -= 1
        if not pending_counts[directory]:
            del state_by_directory[directory]
            yield from (load_file(image, resolver) for image in images if image.path not in resolver.claimed_paths)


def list_directory(directory: Path) -> tuple[list[str], list[str]]:
    """Return the sorted names of the files and of the subdirectories in `directory`, without system files.

    Raises ParseError if `directory` cannot be read.
    """
    files: list[str] = []
    subdirectories: list[str] = []
    try:
        with os.scandir(directory) as entries:
            for entry in entries:
                if not is_system_file(entry.name):
                    (subdirectories if entry.is_dir() else files).append(entry.name)
    except OSError as error:
        raise _build_unreadable_error(error) from None
    return sorted(files), sorted(subdirectories)


def get_disk_file(directory: Path, name: str) -> File:
    """Return a File for the relative path `name` in `directory`, without accessing the disk."""
    path = directory / name
    return File(
        str(path),
        name,
        partial(_get_file_size, path),
        partial(_read_file_prefix, path),
        partial(_get_modified_time, path),
    )


def _get_modified_time(path: Path) -> datetime | None:
    """Return the modification time of `path`, but no later than now; None if it is unavailable."""
    try:
        return datetime.fromtimestamp(min(path.stat().st_mtime, time.time()), UTC)
    except OSError, ValueError, OverflowError:
        return None


def _build_image_resolver(directory: Path, names: Iterable[str]) -> ImageResolver:
    """Return a resolver for the images among `names` in `directory`, and those that an href names in a subdirectory."""

    def find_in_subdirectory(path: str) -> File | None:
        if "/" not in path or ":" in path or path.startswith(("/", "../")) or not os.path.isfile(directory / path):  # noqa: PTH113
            return None
        file = get_disk_file(directory, path)
        return file if file.is_image() else None

    return ImageResolver(
        (file for name in names if (file := get_disk_file(directory, name)).is_image()),
        find_in_subdirectory=find_in_subdirectory,
    )


def _walk_directory(directory: Path, claimed_paths: set[str], ancestors: frozenset[Path]) -> Iterator[FileContents]:
    """Yield the contents of each file in `directory` and then in its subdirectories.

    `claimed_paths` are the images that documents in parent directories have claimed. `ancestors` are the resolved paths
    of those directories.
    """
    if (real_path := directory.resolve()) in ancestors:  # a symlink cycle
        return
    try:
        names, subdirectories = list_directory(directory)
    except ParseError as error:
        yield FileContents(str(directory), failures=[error.to_failure(str(directory))])
        return
    resolver = _build_image_resolver(directory, names)
    resolver.claimed_paths |= claimed_paths
    image_names = []
    for name in names:
        file = get_disk_file(directory, name)
        if file.is_image():
            image_names.append(name)
        else:
            yield (
                FileContents(file.name, skipped_kinds=["other file"])
                if file.is_sidecar()
                else load_file(file, resolver)
            )
    yield from (
        load_file(get_disk_file(directory, name), resolver)
        for name in image_names
        if name not in resolver.claimed_paths
    )
    claimed_by_subdirectory: dict[str, set[str]] = {}
    for subdirectory, _, relative_path in (path.partition("/") for path in resolver.claimed_paths if "/" in path):
        claimed_by_subdirectory.setdefault(subdirectory, set()).add(relative_path)
    del resolver, names, image_names
    for name in subdirectories:
        yield from _walk_directory(directory / name, claimed_by_subdirectory.get(name, set()), ancestors | {real_path})


def _get_file_size(path: Path) -> int:
    """Return the size of `path` in bytes. Raises ParseError unless it is an accessible regular file."""
    try:
        status = path.stat()
    except OSError as error:
        raise _build_unreadable_error(error) from None
    if not stat.S_ISREG(status.st_mode):  # opening a FIFO would block indefinitely
        raise ParseError(ErrorCode.UNREADABLE, "not a regular file")
    return status.st_size


def _read_file_prefix(path: Path, max_bytes: int) -> bytes:
    max_bytes = min(max_bytes, _get_file_size(path))
    try:
        with path.open("rb") as file:
            return file.read(max_bytes)
    except OSError as error:
        raise _build_unreadable_error(error) from None


def _build_unreadable_error(error: OSError) -> ParseError:
    return ParseError(ErrorCode.UNREADABLE, (error.strerror or "cannot be read").lower())
