"""Splits a caption and its source fields into runs, so that a page can highlight entities and copied text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from bildtext.schema.items import Article, Photo
from bildtext.schema.record import Entity, Record, Source

_CONTEXT_LENGTH = 160
"""The number of characters that an abridged run keeps at each end."""
type _LabelledRange = tuple[int, int, str]


@dataclass(frozen=True, slots=True)
class TextRun:
    """A substring whose characters all get the same highlighting."""

    text: str
    copied_from: str = ""
    """The kind of item from which the caption copies this text: "photo", "article", or empty."""
    fact: str = ""
    """The type of the entity that contains the run; empty outside entities."""


@dataclass(frozen=True, slots=True)
class SourceField:
    """One field of a photo or article, split into runs."""

    item: str
    """The kind of item: "photo" or "article"."""
    name: str
    runs: tuple[TextRun, ...]


def get_source_text(source: Source, item: Photo | Article) -> str:
    """Return the whole field value of `item` to which the offsets of `source` refer.

    Raises IndexError if `source.part` is an index beyond the end of the field.
    """
    value = getattr(item, source.field)
    if isinstance(source.part, int):
        return str(value[source.part])
    return str(getattr(value, source.part) if source.part else value)


def is_entity_at_source(entity: Entity, record: Record, photo: Photo, article: Article | None) -> bool:
    """Return True if `photo` or `article` still has `entity.text` at the offsets of `entity.source`."""
    source = entity.source
    item = photo if _get_item_kind(source, record) == "photo" else article
    try:
        return item is not None and get_source_text(source, item)[source.start : source.end] == entity.text
    except IndexError:  # `photo.persons` has become shorter.
        return False


def build_caption_runs(record: Record) -> tuple[TextRun, ...]:
    """Split `record.caption` into runs at the boundaries of its entities and excerpts."""
    excerpt_ranges = [
        (excerpt.start, excerpt.end, _get_item_kind(excerpt.source, record)) for excerpt in record.excerpts
    ]
    entity_ranges = [
        (*match.span(), entity.type)
        for entity in record.entities
        for match in re.finditer(rf"(?<!\w){re.escape(entity.text)}(?!\w)", record.caption or "")
    ]
    return _split_into_runs(record.caption or "", excerpt_ranges, entity_ranges)


def build_source_fields(record: Record, photo: Photo, article: Article | None) -> list[SourceField]:
    """Return each field of `photo` and `article` that `record` cites, as runs. Long unused runs are abridged."""
    sources = [*(entity.source for entity in record.entities), *(excerpt.source for excerpt in record.excerpts)]
    fields = []
    for key, source in {_get_field_key(source): source for source in sources}.items():
        item_kind = _get_item_kind(source, record)
        if item := (photo if item_kind == "photo" else article):
            excerpt_ranges = [
                (usage.source.start, usage.source.end, item_kind)
                for usage in record.excerpts
                if _get_field_key(usage.source) == key
            ]
            entity_ranges = [
                (usage.source.start, usage.source.end, usage.type)
                for usage in record.entities
                if _get_field_key(usage.source) == key
            ]
            runs = tuple(
                _abridge_run(run)
                for run in _split_into_runs(get_source_text(source, item), excerpt_ranges, entity_ranges)
            )
            fields.append(
                SourceField(item_kind, source.field if source.part is None else f"{source.field}[{source.part}]", runs)
            )
    return sorted(fields, key=lambda field: (field.item != "photo", field.name))


def _get_field_key(source: Source) -> tuple[str, str, int | str | None]:
    return source.guid, source.field, source.part


def _get_item_kind(source: Source, record: Record) -> str:
    """Return "photo" or "article", whichever `source` refers to."""
    # A photo and an article may share a guid, but not these fields.
    return "article" if source.guid != record.photo.guid or source.field in ("teaser", "body") else "photo"


def _split_into_runs(
    text: str, excerpt_ranges: Sequence[_LabelledRange], entity_ranges: Sequence[_LabelledRange]
) -> tuple[TextRun, ...]:
    boundaries = sorted(
        {0, len(text), *(offset for start, end, _ in (*excerpt_ranges, *entity_ranges) for offset in (start, end))}
    )
    return tuple(
        TextRun(text[start:end], _get_label(excerpt_ranges, start), _get_label(entity_ranges, start))
        for start, end in pairwise(boundaries)
    )


def _get_label(ranges: Sequence[_LabelledRange], offset: int) -> str:
    """Return the label of the first range that contains `offset`, or an empty string."""
    return next((label for start, end, label in ranges if start <= offset < end), "")


def _abridge_run(run: TextRun) -> TextRun:
    """Replace the middle of a long run without highlighting by an ellipsis."""
    if run.copied_from or run.fact or len(run.text) < 3 * _CONTEXT_LENGTH:
        return run
    return TextRun(
        f"{run.text[:_CONTEXT_LENGTH].rpartition(' ')[0]} […] {run.text[-_CONTEXT_LENGTH:].partition(' ')[2]}"
    )
