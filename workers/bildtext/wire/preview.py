"""Reads what scheduling needs from a message, without decoding pixels: its urgency and its items' metadata."""

import re
from collections.abc import Iterator
from contextlib import suppress

from bildtext.schema.items import Item
from bildtext.wire.digitalwires.reader import parse_digitalwires
from bildtext.wire.files.file import File, detect_format
from bildtext.wire.files.zip_archive import ZipQuota, open_archive
from bildtext.wire.images.metadata import parse_embedded_metadata
from bildtext.wire.images.rendition import open_image
from bildtext.wire.newsml.reader import parse_newsml
from bildtext.wire.parsing.errors import ParseError

_PARSERS = {"xml": parse_newsml, "json": parse_digitalwires}
_MAX_IMAGE_HEADER_BYTES = 200_000
_HIGH_URGENCY = re.compile(
    rb"""[uU]rgency(?:>|"\s*:\s*"?|=["'])\s*[12](?![0-9])"""  # NewsML-G2, digitalwires and XMP
    rb"|\x1c\x02\x0a\x00\x01[12]"  # IIM dataset 2:10
)


def is_urgent(data: bytes) -> bool:
    """Return True if the message `data` states an urgency of 1 or 2 for any item. Never raises for bad input."""
    with suppress(ParseError):
        for content in _read_members(data, ZipQuota()):
            if _HIGH_URGENCY.search(
                content[:_MAX_IMAGE_HEADER_BYTES] if detect_format(content) == "image" else content
            ):
                return True
    return False


def preview_items(data: bytes) -> list[Item] | None:
    """Return the items of each document and image file in the message `data`, or None if any of them is rejected.

    Images are not paired with documents, so a photo may appear twice, and without a guid if only its pixels give one.
    """
    items: list[Item] = []
    try:
        for content in _read_members(data, ZipQuota()):
            file_format = detect_format(content)
            if file_format == "image":
                with open_image(content) as image:
                    items.append(parse_embedded_metadata(image))
            elif parse := _PARSERS.get(file_format):
                document = parse(content)
                if document.errors:
                    return None
                items += [parsed.item for entry in document.entries for parsed in entry.parsed_items]
    except ParseError:
        return None
    return items


def _read_members(data: bytes, quota: ZipQuota, depth: int = 0) -> Iterator[bytes]:
    """Yield the content of each file in the zip `data` and in its zips, or else `data` itself. Raises ParseError."""
    if detect_format(data) != "zip" or depth == 2:
        yield data
        return
    archive = open_archive(data, File.from_bytes(data, "message"), quota)
    if archive.error:
        raise archive.error
    for file in archive.files:
        if not file.is_sidecar():
            yield from _read_members(file.read_bytes(), quota, depth + 1)
