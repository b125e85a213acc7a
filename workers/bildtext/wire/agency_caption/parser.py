"""Parses a photo's agency captions into their parts."""

import re
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache

from bildtext.schema.items import Photo, Place
from bildtext.wire.agency_caption.annotations import ALTERATION_PATTERN, extract_annotations
from bildtext.wire.agency_caption.article_reference import extract_references
from bildtext.wire.agency_caption.fixture import extract_fixture
from bildtext.wire.agency_caption.header import MARKS
from bildtext.wire.agency_caption.parts import CaptionParts, CaptionSentence
from bildtext.wire.agency_caption.sentences import find_position_marks, find_sentence_bounds
from bildtext.wire.agency_caption.text import CaptionText

_UNDATED = re.compile(r"\bun(?:a?datiert|dated)", re.IGNORECASE)
_FROM_ARCHIVE = re.compile(r"\b(?:Archiv(?:bild|foto|aufnahme)\b|(?i:file photo)\b)|, File\)")
_IMAGE_WORD = re.compile(r"\b(?:Foto|Bild|Aufnahme|Szene|photo|image|picture)\b")
_CREDIT_MARK = re.compile(r"\b(?:Illustration|Symbolbild|Symbolfoto|Archivbild|Archivfoto|Handout)\b", re.IGNORECASE)


def parse_caption(photo: Photo) -> CaptionParts:
    """Parse the short and long agency captions of `photo` and merge them.

    The sentences and the fixture come from the short caption if it has sentences. The date, place and credit come from
    the long caption if it has them. Marks, notes, references and restrictions come from both.
    """
    short_parts = _parse_field(photo.caption, "caption", photo.persons)
    long_parts = _parse_field(photo.long_caption, "long_caption", photo.persons)
    references = tuple(dict.fromkeys(short_parts.references + long_parts.references))
    credit = long_parts.credit or short_parts.credit
    credit_marks = {MARKS[word.upper()] for word in _CREDIT_MARK.findall(f"{credit} {photo.credit}")}
    date_source = long_parts if long_parts.day else short_parts
    place_source = short_parts if long_parts.place == Place() else long_parts
    notes = {span.text: span for span in long_parts.note_spans + short_parts.note_spans}
    return replace(
        short_parts if short_parts.sentences or not long_parts.sentences else long_parts,
        marks=short_parts.marks | long_parts.marks | credit_marks,
        day=date_source.day,
        day_span=date_source.day_span,
        year_span=short_parts.year_span or long_parts.year_span,
        place=place_source.place,
        city_span=place_source.city_span,
        area_span=place_source.area_span,
        country_span=place_source.country_span,
        note_spans=tuple(notes.values()),
        references=references,
        credit=credit,
        restrictions=tuple(dict.fromkeys(short_parts.restrictions + long_parts.restrictions)),
    )


@lru_cache(maxsize=512)
def _parse_field(text: str, field: str, persons: tuple[str, ...]) -> CaptionParts:
    """Parse one caption, the `text` of the photo attribute `field`. `persons` are the photo's pictured persons."""
    if not text:
        return CaptionParts()
    caption = CaptionText(text, field)
    references, marks = extract_references(caption)
    if _UNDATED.search(caption.text):
        marks.add("UNDATIERT")
    if _FROM_ARCHIVE.search(caption.text):
        marks.add("ARCHIV")
    parts = extract_annotations(caption)
    fixture = extract_fixture(caption, persons)
    return replace(
        parts,
        marks=parts.marks | marks,
        fixture=fixture,
        sentences=tuple(_extract_sentences(caption)),
        references=tuple(references),
    )


def _extract_sentences(caption: CaptionText) -> Iterator[CaptionSentence]:
    """Yield the sentences of the unmasked text in `caption`, each classified as description or context."""
    is_first = True
    for start, end in find_sentence_bounds(caption.text):
        if spans := tuple(caption.get_spans(start, end)):
            has_position_mark = any(find_position_marks(caption.text, start, end))
            text = caption.text[start:end]
            is_alteration_note = bool(ALTERATION_PATTERN.search(text) and _IMAGE_WORD.search(text))
            yield CaptionSentence(spans, is_description=is_first or has_position_mark or is_alteration_note)
            is_first = False
