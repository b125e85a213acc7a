"""Masks ranges of a caption while every other character keeps its offset."""

import re
from collections.abc import Iterator

from bildtext.language.masking import mask_quotations
from bildtext.schema.span import Span

MASK = "\x1f"
"""Replaces each masked character. Regular expressions and `str.strip` treat it as white space."""

_UNMASKED_RUN = re.compile(f"[^{MASK}]+")


class CaptionText:
    """The mutable `text` of the photo attribute `field`, in which each parser masks what it has consumed."""

    def __init__(self, text: str, field: str) -> None:
        self.text = text
        self.field = field

    def mask_range(self, start: int, end: int) -> None:
        """Replace the characters from `start` to `end` with MASK."""
        self.text = self.text[:start] + MASK * (end - start) + self.text[end:]

    def extract_matches(self, pattern: re.Pattern[str]) -> list[re.Match[str]]:
        """Mask and return the matches of `pattern`, except those that start in a quotation, such as a sign's text."""
        if not (matches := list(pattern.finditer(self.text))):
            return []
        unquoted_text = mask_quotations(self.text)
        unquoted_matches = [match for match in matches if unquoted_text[match.start()] == self.text[match.start()]]
        characters = list(self.text)
        for match in unquoted_matches:
            characters[match.start() : match.end()] = MASK * len(match[0])
        self.text = "".join(characters)
        return unquoted_matches

    @property
    def start(self) -> int:
        """The offset of the first character that is neither masked nor white space."""
        return len(self.text) - len(self.text.lstrip())

    def get_first_span(self, start: int, end: int) -> Span:
        """Return the first unmasked span from `start` to `end`, or an empty span at `start` if there is none."""
        return next(self.get_spans(start, end), Span("", self.field, start))

    def get_spans(self, start: int, end: int) -> Iterator[Span]:
        """Yield the trimmed unmasked spans from `start` to `end` that contain a letter or digit."""
        for run in _UNMASKED_RUN.finditer(self.text, start, end):
            text = run[0].lstrip().removeprefix("- ").lstrip()
            offset = run.end() - len(text)
            if any(map(str.isalnum, text)):
                yield Span(text.rstrip().removesuffix(" -").rstrip(), self.field, offset)
