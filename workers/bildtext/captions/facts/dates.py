"""Determines the date on which a photo was taken, from the photo alone."""

import re
from dataclasses import dataclass
from datetime import date, timedelta

from bildtext.captions.facts.description import Description
from bildtext.language.interface import Language
from bildtext.language.parsed_sentence import ParsedSentence
from bildtext.schema.items import Article, Photo
from bildtext.schema.record import Entity, Source
from bildtext.schema.sourced_text import SourcedText, copy_span
from bildtext.wire.agency_caption.parts import CaptionParts

ARCHIVE_AGE = timedelta(days=30)
"""A photo taken longer than this before its article counts as an archive photo."""
_HEADER_TOLERANCE = timedelta(days=1)


@dataclass(frozen=True, slots=True)
class PhotoDate:
    """The day, or only the year, on which a photo was taken."""

    day: date | None = None
    year: int | None = None
    entity: Entity | None = None
    """The DATE entity that cites the source of the date."""
    is_year_stated: bool = False
    """True if the description itself states the year."""
    has_conflict: bool = False
    """True if the description contradicts the date in the caption header or the metadata."""

    def is_long_before(self, article: Article | None) -> bool:
        """Return True if the photo was taken more than `ARCHIVE_AGE` before `article` was created."""
        if article is None or article.version_created is None or self.year is None:
            return False
        return article.version_created.date() - (self.day or date(self.year, 12, 31)) > ARCHIVE_AGE


def find_photo_date(photo: Photo, parts: CaptionParts, description: Description, language: Language) -> PhotoDate:
    """Return the date on which `photo` was taken.

    A day, year or weekday in the description's main clause takes precedence over the caption header and the metadata.
    The result has `has_conflict` set if they disagree by more than a day.
    """
    metadata_date = PhotoDate() if "UNDATIERT" in parts.marks else _get_metadata_date(photo, parts)
    if (year_span := parts.year_span) and int(year_span.text) != metadata_date.year:
        metadata_date = PhotoDate(
            None,
            int(year_span.text),
            build_date_entity(copy_span(photo.guid, year_span), (0, len(year_span.text)), None),
        )
    patterns = language.sentence_patterns
    for sentence in description.sentences if description.describes_image else ():
        for match in patterns.day.finditer(sentence.text):
            day = parse_date(match, language)
            if day and _is_capture_date(sentence, match.start(), language):
                # An archive photo's `taken` may be the day of retransmission, so only a header date can conflict.
                reference_day = metadata_date.day if parts.day or "ARCHIV" not in parts.marks else None
                has_conflict = reference_day is not None and abs(day - reference_day) > _HEADER_TOLERANCE
                return PhotoDate(
                    day, day.year, build_date_entity(sentence.sourced_text, match.span(), day), True, has_conflict
                )
        if (year_match := patterns.year.search(sentence.masked_text)) and sentence.is_in_main_clause(
            year_match.start()
        ):
            year = int(year_match["year"])
            if metadata_date.year == year:
                return PhotoDate(metadata_date.day, year, metadata_date.entity, is_year_stated=True)
            if metadata_date.day is None or year < metadata_date.day.year:
                entity = build_date_entity(sentence.sourced_text, year_match.span("year"), None)
                return PhotoDate(None, year, entity, is_year_stated=True, has_conflict=metadata_date.day is not None)
        if (
            metadata_date.day
            and (weekday_match := patterns.weekday.search(sentence.masked_text))
            and sentence.is_in_main_clause(weekday_match.start())
        ):
            day_offset = (language.weekdays.index(weekday_match["weekday"]) - metadata_date.day.weekday() + 3) % 7 - 3
            if abs(day_offset) > 1 or not date.min < metadata_date.day < date.max:
                return PhotoDate(metadata_date.day, metadata_date.year, metadata_date.entity, has_conflict=True)
            if day_offset:
                day = metadata_date.day + timedelta(days=day_offset)
                return PhotoDate(
                    day,
                    day.year,
                    build_date_entity(sentence.sourced_text, weekday_match.span("weekday"), day, derived=True),
                )
    return metadata_date


def parse_date(match: re.Match[str], language: Language) -> date | None:
    """Convert a match of `SentencePatterns.day` to a date; return None if it is not a valid calendar date."""
    month = match["month"]
    month_abbreviations = [name[:3] for name in language.months]
    try:
        return date(
            int(match["year"]),
            int(month) if month.isdigit() else month_abbreviations.index(month[:3]) + 1,
            int(match["day"]),
        )
    except ValueError:
        return None


def build_date_entity(
    sourced_text: SourcedText, span: tuple[int, int], day: date | None, *, derived: bool = False
) -> Entity | None:
    """Return a DATE entity for `span` of `sourced_text`; None unless the span is copied from a single source."""
    segment, *other_segments = sourced_text[span[0] : span[1]].segments
    if other_segments or segment.source is None:
        return None
    return Entity(segment.text, "DATE", False, segment.source, day.isoformat() if day else None, derived)


def format_date(day: date, language: Language) -> str:
    """Format `day` as captions in `language` write it, such as "03.05.2026" or "3 May 2026"."""
    return language.phrases.date.format(
        day=day.day, month=day.month, year=day.year, month_name=language.months[day.month - 1]
    )


def _is_capture_date(sentence: ParsedSentence, offset: int, language: Language) -> bool:
    """Return True if the date at `offset` says when the photo was taken, rather than dating something else."""
    is_quoted = sentence.is_enclosed(offset) and sentence.masked_text[:offset].rstrip("_")[-1:] != "("
    preceding_text = sentence.text[max(0, offset - 30) : offset]
    return (
        sentence.is_in_main_clause(offset)
        and not is_quoted
        and not language.sentence_patterns.other_day.search(preceding_text)
    )


def _get_metadata_date(photo: Photo, parts: CaptionParts) -> PhotoDate:
    """Return the date in the caption header, or else `photo.taken`."""
    if (day := parts.day) and (span := parts.day_span):
        return PhotoDate(day, day.year, build_date_entity(copy_span(photo.guid, span), (0, len(span.text)), day))
    if day := photo.taken:
        iso_date = day.isoformat()
        return PhotoDate(
            day, day.year, Entity(iso_date, "DATE", False, Source(photo.guid, "taken", 0, len(iso_date)), iso_date)
        )
    return PhotoDate()
