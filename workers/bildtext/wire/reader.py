"""Reads wire files of any format into articles, photos and packages. Bad input is reported, never raised."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from bildtext.schema.items import Item, Photo
from bildtext.wire.files.contents import FileContents
from bildtext.wire.files.directory_walker import load_paths
from bildtext.wire.files.file import File
from bildtext.wire.files.image_resolver import ImageResolver
from bildtext.wire.files.loader import load_file
from bildtext.wire.parsing.errors import ParseFailure

__all__ = ["ParseFailure", "ParseResult", "read_message", "read_paths"]


@dataclass(frozen=True, slots=True)
class ParseResult:
    """The items and failures from parsing one file."""

    items: tuple[Item, ...] = ()
    failures: tuple[ParseFailure, ...] = ()
    skipped_kinds: tuple[str, ...] = ()
    """The kind of each item that was skipped because it needs no caption, such as "audio" or "planning"."""


def read_message(data: bytes, name: str, received: datetime | None = None) -> ParseResult:
    """Parse `data`, the bytes of one file or input message in any wire format.

    `name` only labels failures. `received` is the message's timestamp, which orders the image files of one photo; the
    default is the current time.
    """
    result = _build_parse_result(load_file(File.from_bytes(data, name), ImageResolver()))
    items = (replace(item, received=received) if received and item.received else item for item in result.items)
    return replace(result, items=tuple(items))


def read_paths(
    paths: Iterable[Path | str], on_original: Callable[[Photo, File], None] | None = None
) -> Iterator[ParseResult]:
    """Lazily parse the files, directories and zips at `paths`, and yield one result per file.

    A photo's image is looked up in its document's directory. `on_original` is called with each photo that has an image
    and the file that the image came from. Blocks on disk reads.
    """
    for contents in load_paths(paths):
        for group in contents.groups:
            for index, file in group.original_files.items():
                if on_original and isinstance(photo := group.items[index], Photo):
                    on_original(photo, file)
        yield _build_parse_result(contents)


def _build_parse_result(contents: FileContents) -> ParseResult:
    return ParseResult(tuple(contents.get_items()), tuple(contents.failures), tuple(contents.skipped_kinds))
