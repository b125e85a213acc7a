"""A character range in a text."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Span:
    """A verbatim excerpt: `text` occurs at offset `start` in the item's attribute named `field`."""

    text: str
    field: str
    start: int

    @property
    def end(self) -> int:
        """The exclusive end offset."""
        return self.start + len(self.text)
