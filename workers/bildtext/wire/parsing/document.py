"""The result of parsing an XML or JSON file, before images are attached to its photos."""

from collections.abc import Callable
from dataclasses import dataclass, field

from bildtext.schema.items import Item
from bildtext.wire.parsing.errors import ParseError


@dataclass(frozen=True, slots=True)
class ParsedItem:
    """An item without its image or content hash."""

    item: Item
    hrefs: tuple[str, ...] = ()
    """The URLs and file names under which the item lists its images."""


@dataclass(frozen=True, slots=True)
class Entry:
    """The smallest unit that can be parsed on its own: a NewsML item, or a JSON entry with its associations."""

    parsed_items: tuple[ParsedItem, ...]
    serialize: Callable[[], bytes]
    """Returns the entry as a standalone file in its original format."""


@dataclass(slots=True)
class Document:
    """The entries and errors of one XML or JSON file, whose file name extension is `suffix`."""

    suffix: str
    entries: list[Entry] = field(default_factory=list)
    errors: list[ParseError] = field(default_factory=list)
    rejected_items: list[ParsedItem] = field(default_factory=list)
    """The readable fields of the rejected items, used to build their notices and to claim their images."""
    skipped_kinds: list[str] = field(default_factory=list)
    poster_hrefs: list[str] = field(default_factory=list)
    """The images of skipped items, such as a video's still frame, which must not become standalone photos."""
