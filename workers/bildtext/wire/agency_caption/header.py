"""Extracts the header of a caption: wire marks such as ARCHIV, and dpa's "DD.MM.YYYY, Land, Ort:"."""

import re
from dataclasses import replace
from datetime import date

from bildtext.language.de.locations import STATES
from bildtext.schema.items import Place
from bildtext.schema.span import Span
from bildtext.wire.agency_caption.parts import CaptionParts
from bildtext.wire.agency_caption.text import CaptionText

_STATES = "|".join(STATES)
_NO_PLACE = re.compile(r"[-–—?\s]*|NA|N/A|(?i:unbekannt|unknown)|.*\bArchiv\b.*")
_SYNONYMS = {
    "ARCHIV": ("ARCHIVBILD", "ARCHIVFOTO", "ARCHIVAUFNAHME", "RCHIV", "CHIV", "FILE", "FILE PHOTO", "FILES", "ARCHIVE"),
    "ILLUSTRATION": ("SYMBOLBILD", "SYMBOLFOTO", "SYMBOLDBILD", "THEMENBILD", "THEMENFOTO"),
    "KOMBO": ("BILDKOMBO", "COMBO"),
    "HANDOUT": (),
    "PRODUKTION": (),
    "DPATOPBILDER": ("DPATOPBILD", "TOPSHOT"),
    "SCREENSHOT": (),
    "WIEDERHOLUNG": ("RECROP", "REFILE"),
    "KORREKTUR": ("BERICHTIGUNG", "CORRECTION"),
    "REPORT": (),
    "EXKLUSIV": (),
}
MARKS = {word: mark for mark, others in _SYNONYMS.items() for word in (mark, *others)}
"""The canonical wire mark for each upper-case spelling."""

_WORDS = "|".join(sorted(MARKS, key=len, reverse=True))
_MARK = re.compile(
    rf"(?P<mark>{_WORDS}|dpatopbilder)\s{{0,3}}[-–—:](?!\w)"
    r"|(?P<word>Archiv|Archivbild|Archivfoto|Illustration|Symbolbild|Symbolfoto|Themenbild|Themenfoto|Handout|Kombo)"
    r"(?::|\s[-–]\s|(?=\s\d\d\.))"
    r"|(?P<bare>ARCHIV|HANDOUT|ILLUSTRATION|SYMBOLBILD|PRODUKTION|KOMBO|dpatopbilder)[.,]?(?=\s[A-ZÄÖÜ\d«\"„])"
)
_IGNORED_PREFIX = re.compile(
    r"Mediennummer \d+|(?i:dpa-exklusiv)(?::|\s-)|Beschreibung:?(?= [A-ZÄÖÜ«\"„\d])|UBz\.?:|[-–—|]+(?=\s)"
    r"|\d{4}-\d\d-\d\d(?= [A-ZÄÖÜ])"
    r"|[A-Z][A-Z ,.'-]{2,60}\s-\s[A-Z]{3,9}\s\d\d?:"  # Getty's dateline, which its description repeats
)
_DAY = r"(?P<day>\d{1,2})[./](?P<month>\d{1,2})[./](?P<year>\d{4})"
_DATELINE = re.compile(
    rf"{_DAY}(?:,\s(?P<place>[^:«\"„()]{{1,90}}(?:\([^():]{{1,30}}\)[^:«\"„()]{{0,30}})?):(?!\d)|\s?[-–:]|(?=\s[A-ZÄÖÜ]))"
)
_CITY_FIRST = re.compile(rf"(?P<place>[A-ZÄÖÜ][\w/-]{{1,30}}),\s{_DAY}[,:]")
_STATE_ONLY = re.compile(rf"(?P<place>(?:{_STATES}),\s[A-ZÄÖÜ][^\s:,]{{1,30}}):")
# Newspapers put their own filing notes before dpa's header.
_LATE_HEADER = re.compile(
    rf"\b(?:{_WORDS}|dpatopbilder)\s-\s|(?<!\bam )(?<!om )\b\d\d\.\d\d\.\d{{4}},\s[^:.]{{1,60}}:\s"
)
_PROSE = re.compile(r"[a-zäöüß]{3}[.!?]\s|[«\"„]")
_SPACE = re.compile(r"\s*")
_MAX_PREFIX_LENGTH = 160


def extract_header(caption: CaptionText) -> CaptionParts:
    """Mask the header of `caption` and return its marks, date and place.

    A re-sent photo can have two headers, with marks before and after each. The first date and place are used.
    """
    header, marks = CaptionParts(), set()
    start = end = _find_header_start(caption)
    while match := _match_header_element(caption.text, end):
        groups = match.groupdict()
        if word := groups.get("mark") or groups.get("word") or groups.get("bare"):
            marks.add(MARKS[word.upper()])
        if groups.get("year") and header.day is None:
            header = apply_date(header, caption.get_first_span(match.start("day"), match.end("year")))
        if groups.get("place") and header.place == Place():
            header = _apply_place(header, caption.get_first_span(*match.span("place")))
        end = match.end()
    if end > start:
        caption.mask_range(0, end)
    return replace(header, marks=frozenset(marks))


def apply_date(parts: CaptionParts, span: Span) -> CaptionParts:
    """Return `parts` with `day` and `day_span` set to the first date in `span`, if that date is valid."""
    match = re.search(_DAY, span.text)
    if match is None:
        return parts
    try:
        day = date(int(match["year"]), int(match["month"]), int(match["day"]))
    except ValueError:
        return parts
    return replace(parts, day=day, day_span=Span(match[0], span.field, span.start + match.start()))


def _find_header_start(caption: CaptionText) -> int:
    """Return the offset of the header, skipping a newspaper's filing notes; the start of the text if none is found."""
    text, start = caption.text, caption.start
    if _match_header_element(text, start):
        return start
    late_header = _LATE_HEADER.search(text, start, start + _MAX_PREFIX_LENGTH)
    if late_header and not _PROSE.search(text, start, late_header.start()):
        return late_header.start()
    return start


def _match_header_element(text: str, offset: int) -> re.Match[str] | None:
    """Match one wire mark, dateline or ignored prefix at `offset` in `text`, after any white space."""
    space = _SPACE.match(text, offset)
    offset = space.end() if space else offset
    for pattern in (_MARK, _DATELINE, _IGNORED_PREFIX, _CITY_FIRST, _STATE_ONLY):
        if match := pattern.match(text, offset):
            return match
    return None


def _apply_place(header: CaptionParts, span: Span) -> CaptionParts:
    """Return `header` with the place in `span`, which is "state, city", "country, city" or a single name."""
    names = [
        None if _NO_PLACE.fullmatch(name[0]) else Span(name[0].rstrip(), span.field, span.start + name.start())
        for name in re.finditer(r"[^,\s][^,]*", span.text)
    ]
    region, city, *_ = [*names, None, None]
    is_state = region is not None and re.fullmatch(_STATES, region.text)
    if len(names) == 1 and region and (not is_state or region.text in ("Berlin", "Bremen", "Hamburg")):
        region, city = None, region
    area, country = (region, None) if is_state else (None, region)
    place = Place(*(name.text if name else "" for name in (city, area, country)))
    return replace(header, place=place, city_span=city, area_span=area, country_span=country)
