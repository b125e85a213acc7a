"""Builds the messages that `ingest` sends from wire files: small, self-contained, and in the agency's own format."""

import re
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from bildtext.schema.items import Item, Photo
from bildtext.wire.files.contents import FileContents, ItemGroup
from bildtext.wire.files.directory_walker import load_paths
from bildtext.wire.files.zip_archive import Manifest, build_archive
from bildtext.wire.newsml.generated_items import serialize_textless_item
from bildtext.wire.parsing import limits
from bildtext.wire.parsing.envelope import build_notices
from bildtext.wire.parsing.errors import ParseError, ParseFailure, check_size


@dataclass(frozen=True, slots=True)
class InputMessage:
    """A Kafka message for one of the input topics, before it is sent."""

    kind: Literal["article", "photo"]
    """Selects the input topic."""
    key: str
    """The guid of the first item."""
    data: bytes = field(repr=False)
    file_name: str
    """The name of the source file, for error messages."""


type SendMessages = Callable[[Sequence[InputMessage]], object]
"""Blocks until Kafka has acknowledged the messages. Raises `UnavailableError` if it does not."""
type ReportFailure = Callable[[ParseFailure], object]


def build_messages_from_paths(paths: Iterable[Path | str]) -> Iterator[InputMessage | ParseFailure]:
    """Yield the input messages and the parse failures of all files in `paths`.

    Parsing the messages gives the same items that `read_paths` gives for `paths`.
    """
    for contents in load_paths(paths):
        yield from build_messages(contents)


def build_messages(contents: FileContents) -> Iterator[InputMessage | ParseFailure]:
    """Yield the parse failures of one loaded file, then the input messages for each of its item groups."""
    yield from contents.failures
    for group in contents.groups:
        yield from _build_group_messages(group, list(group.items), contents.name)


def _build_group_messages(
    group: ItemGroup, item_indices: list[int], file_name: str
) -> Iterator[InputMessage | ParseFailure]:
    """Yield one message with the items of `group` at `item_indices`, or several if it exceeds the size limit.

    If a message cannot be built or split further, yields a parse failure followed by textless notices that preserve the
    items' withdrawals and embargoes.
    """
    items = [group.items[index] for index in item_indices]
    try:
        data = _build_payload(group, item_indices)
        check_size(len(data), limits.MAX_MESSAGE_BYTES, "the item's message")
    except ParseError as error:
        if len(item_indices) > 1 and group.image_serializers:  # an article with many photos
            split_index = len(item_indices) // 2
            yield from _build_group_messages(group, item_indices[:split_index], file_name)
            yield from _build_group_messages(group, item_indices[split_index:], file_name)
        else:
            yield error.to_failure(file_name)
            yield from (
                _build_message([notice], serialize_textless_item(notice), file_name)
                for item in items
                for notice in build_notices(item)
            )
    else:
        yield _build_message(items, data, file_name)


def _build_payload(group: ItemGroup, item_indices: list[int]) -> bytes:
    """Return the message value for the items of `group` at `item_indices`.

    That is the document itself if it is complete, has no images and fits the size limit, and otherwise a zip archive
    with the document, the images and a manifest.
    """
    document = group.serialize()
    if group.is_complete and not group.image_serializers and len(document) <= limits.MAX_MESSAGE_BYTES:
        return document
    files = {_build_file_stem(group.items[item_indices[0]]) + group.suffix: document}
    manifest: Manifest = dict.fromkeys(item_indices)
    for index in item_indices:
        if serialize_image := group.image_serializers.get(index):
            manifest[index] = path = f"{index}_{_build_file_stem(group.items[index])}.jpg"
            files[path] = serialize_image()
    return build_archive(files, manifest)


def _build_file_stem(item: Item) -> str:
    """Return a file name without a suffix, made of the safe characters at the end of the item's guid."""
    return re.sub("[^A-Za-z0-9-]", "_", item.guid[-60:]).lstrip("_") or "item"


def _build_message(items: list[Item], data: bytes, file_name: str) -> InputMessage:
    """Wrap `data` in a message that is keyed by the first item's guid.

    It goes to the photo topic if the first item is a photo or any photo has an image, else to the article topic.
    """
    is_photo = isinstance(items[0], Photo) or any(isinstance(item, Photo) and item.picture_hash for item in items)
    return InputMessage("photo" if is_photo else "article", items[0].guid, data, file_name)
