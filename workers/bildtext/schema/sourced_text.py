"""Text that remembers where each of its letters came from.

Captions are built only by cutting and joining such text, so no name is ever spelled anew.
"""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

from bildtext.schema.record import Excerpt, Source
from bildtext.schema.span import Span


@dataclass(frozen=True, slots=True)
class Segment:
    text: str
    source: Source | None = None
    is_generated: bool = False

    def get_slice(self, start: int, end: int) -> Segment:
        source = self.source and replace(self.source, start=self.source.start + start, end=self.source.start + end)
        return Segment(self.text[start:end], source, self.is_generated)


@dataclass(frozen=True, slots=True)
class SourcedText:
    segments: tuple[Segment, ...] = ()

    @property
    def text(self) -> str:
        return "".join(piece.text for piece in self.segments)

    @property
    def is_generated(self) -> bool:
        return any(piece.is_generated for piece in self.segments)

    def __len__(self) -> int:
        return sum(len(piece.text) for piece in self.segments)

    def __add__(self, other: SourcedText | str) -> SourcedText:
        return SourcedText(self.segments + _get_segments(other))

    def __radd__(self, other: str) -> SourcedText:
        return SourcedText(_get_segments(other) + self.segments)

    def __getitem__(self, stretch: slice) -> SourcedText:
        start, end, _ = stretch.indices(len(self))
        return SourcedText(
            tuple(
                piece.get_slice(max(start - offset, 0), min(end - offset, len(piece.text)))
                for offset, piece in self._iter_with_offsets()
                if max(start, offset) < min(end, offset + len(piece.text))
            )
        )

    def apply_edits(self, edits: Iterable[Edit]) -> SourcedText:
        """Apply edits whose offsets all refer to this text. One that begins inside an earlier one is left out."""
        parts: list[SourcedText | str] = []
        done = 0
        for edit in sorted(edits, key=lambda edit: (edit.start, edit.end)):
            if edit.start >= done:
                parts += [self[done : edit.start], edit.replacement]
                done = edit.end
        return join_texts([*parts, self[done:]], "") if parts else self

    def replace_matches(self, pattern: re.Pattern[str], new: SourcedText | str) -> SourcedText:
        return self.apply_edits(Edit(*found.span(), new) for found in pattern.finditer(self.text))

    def capitalise_start(self) -> SourcedText:
        """Begin with a capital, unless the first word is spelled like "iPhone" or "dpa-Reporter"."""
        word = self.text.partition(" ")[0].rstrip(",")
        return word[0].upper() + self[1:] if word.isalpha() and word.islower() else self

    def get_excerpts(self) -> tuple[Excerpt, ...]:
        return tuple(
            Excerpt(offset, offset + len(piece.text), piece.source)
            for offset, piece in self._iter_with_offsets()
            if piece.source
        )

    def _iter_with_offsets(self) -> Iterator[tuple[int, Segment]]:
        offset = 0
        for piece in self.segments:
            yield offset, piece
            offset += len(piece.text)


@dataclass(frozen=True, slots=True)
class Edit:
    """Replaces a stretch of a text; an empty stretch makes it an insertion, an empty replacement a cut."""

    start: int
    end: int
    replacement: SourcedText | str = ""


def copy_span(guid: str, span: Span, part: int | str | None = None) -> SourcedText:
    return SourcedText((Segment(span.text, Source(guid, span.field, span.start, span.end, part)),))


def wrap_model_text(text: str) -> SourcedText:
    return SourcedText((Segment(text, is_generated=True),))


def join_texts(parts: Iterable[SourcedText | str], separator: str = " ") -> SourcedText:
    pieces: list[Segment] = []
    for part in filter(None, parts):
        pieces += _get_segments(separator if pieces else "") + _get_segments(part)
    return SourcedText(tuple(pieces))


def _get_segments(text: SourcedText | str) -> tuple[Segment, ...]:
    if isinstance(text, SourcedText):
        return text.segments
    return (Segment(text),) if text else ()
