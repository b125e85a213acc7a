"""Extracts the fixture that opens a sport caption: "Fußball: Oberliga, SV Aue - FC Tal, 9. Spieltag, Waldstadion"."""

import re
from collections.abc import Iterator, Sequence

from bildtext.language.masking import mask_enclosed_text
from bildtext.schema.span import Span
from bildtext.wire.agency_caption.parts import Fixture
from bildtext.wire.agency_caption.sentences import find_position_marks, find_sentence_bounds
from bildtext.wire.agency_caption.text import CaptionText

_SPORT = re.compile(
    r"(?:(?:Fu\S{1,2}|Hand|Basket|Volley|Beachvolley|Wasser|Base|Faust|Foot)ball|(?:Eish|H)ockey|(?:Tischt|T)ennis|Turnen"
    r"|(?:Rad|Motor|Reit|Pferde|Winter|Behinderten|E-|Para-)[Ss]port|(?:Bi|Tri)athlon|(?:Ski|Wasser)springen"
    r"|(?:Skil|L)anglauf|Skibergsteigen|Marathon"
    r"|Ski(?:[\s-](?:alpin|nordisch|Freestyle))?|Olympia|Paralympics|Leichtathletik|Schwimmen|Rodeln|Bob|Skeleton|Darts"
    r"|Golf|Boxen|Rudern|Kanu|Segeln|Reiten|Fechten|Ringen|Judo|Schach|Snooker|Snowboard|Curling|Rugby|Badminton"
    r"|Formel[\s-]1|Motorrad|Shorttrack|Gewichtheben|Schießen|Bogenschießen|Klettern|Surfen|Cricket|American Football"
    r"|Moderner Fünfkampf|Nordische Kombination|Rhythmische Sportgymnastik|Eiskunstlauf|Eisschnelllauf)"
    r"(?:\s?\(\w{1,12}\))?(?:/[\w ]{1,30})?(?=[:,]|\s-\s)"
)
_EVENT = re.compile(
    r"(?i:liga|league|pokal|cup\b|meisterschaft|championship|turnier|tournee|qualifikation|relegation|spieltag|runde\b"
    r"|finale?\b|spiele?\b|partien|phase\b|play-?off|gruppe\b|etappe|durchgang|training|test\b|nationalmannschaft|qualifying|rennen\b|staffel"
    r"|grand (?:prix|slam)|männer|frauen|herren|damen|einzel|doppel|mixed|paare|kür\b|programm|entscheidung|tour\b"
    r"|schanze|slalom|abfahrt|sprint|verfolgung|massenstart|sitzer|auslosung|pressekonferenz|open\b|bergsteigen)|\b(?:WM|EM|N[BFH][AL]|DEL)\b"
)
_VENUE = re.compile(r"(?i)stadi(?:on|um|o)|stade\b|arena|halle\b|park\b|cent(?:er|re)\b|palace|garden|dome\b|circuit")
_PAIRING = re.compile(
    r"(?:(?:\w{0,8}[Ff]inale|.*\b\w{0,12}[Ss]piel)\s)?(?P<home>\S.{0,60}?)\s[-–]\s(?P<away>\S.{0,60}?)"
    r"(?:\s(?:i[mn]|a[mn]|auf)\s.*|\s\d{1,3}:\d{1,3}.*)?"
)
_CLUB = re.compile(r"\b(?:FC|SC|SV|FSV|TSV|TSG|VfB|VfL|BSC|RB|SpVgg)\b")
_PAIRING_SENTENCE = re.compile(r"\s[\w/ .'-]{2,50}\([^()]{2,30}\)\s[-–]\s[\w/ .'-]{2,50}\([^()]{2,30}\)\.")
_SEGMENT_SEPARATOR = re.compile(r"[,;]|:(?!\d)|(?<=[a-z]{3})\.(?=\s)")
_NON_VERBS = frozenset(
    """am an auf das de dem den der des di die do du für gegen im in km la m mit nach of the um und van vom von vor x zu
    zum zur alpin nordisch arena""".split()  # noqa: SIM905
)
_MAX_FIXTURE_LENGTH = 400


def extract_fixture(caption: CaptionText, persons: Sequence[str]) -> Fixture | None:
    """Mask and return the sport fixture at the start of `caption`, or return None if there is none.

    The fixture may end at a full stop, colon or comma. A segment that names one of the pictured `persons` starts the
    description.
    """
    start = caption.start
    text = caption.text[: start + _MAX_FIXTURE_LENGTH]
    ends = [end for _, end in find_sentence_bounds(text, start)] or [start]
    # In tennis the two sides follow as a sentence of their own.
    end = ends[1] if len(ends) > 2 and _PAIRING_SENTENCE.fullmatch(text, ends[0], ends[1]) else ends[0]
    segments = list(_split_segments(caption, start, end))
    sport = _SPORT.match(text, start)
    leading_segments = [*_take_until_description(segments, persons)]
    pairing = next(filter(None, map(_parse_pairing, leading_segments)), None)
    if not sport and not (pairing and all(map(_is_team, pairing)) and _has_event(caption, leading_segments)):
        return None
    fixture_indices = [
        index
        for index, segment in enumerate(leading_segments)
        if _is_fixture_segment(segment) or (sport and index == 0)
    ]
    if not fixture_indices:
        return None
    last_index = fixture_indices[-1]
    if len(leading_segments) == len(segments):
        has_more_text = any(caption.get_spans(end, len(caption.text)))
        if not has_more_text and last_index == len(segments) - 1 and _may_be_description(segments[last_index]):
            last_index -= 1
        elif has_more_text and not _is_final_segment(caption, segments[last_index]):
            last_index = len(segments) - 1
    if last_index < 0 or (last_index == 0 and text[segments[0].end : segments[0].end + 1] != ":"):
        return None
    line = caption.get_first_span(start, segments[last_index].end)
    caption.mask_range(start, segments[last_index + 1].start if last_index + 1 < len(segments) else end)
    return Fixture(line, *(pairing or ()))


def _split_segments(caption: CaptionText, start: int, end: int) -> Iterator[Span]:
    """Split `caption` from `start` to `end` at punctuation outside brackets and quotes, and yield non-empty spans."""
    sentence = caption.text[start:end].rstrip().removesuffix(".")
    separator_offsets = [
        start + separator.start() for separator in _SEGMENT_SEPARATOR.finditer(mask_enclosed_text(sentence))
    ]
    for before, after in zip([start - 1, *separator_offsets], [*separator_offsets, start + len(sentence)], strict=True):
        if (segment := caption.get_first_span(before + 1, after)).text:
            yield segment


def _take_until_description(segments: Sequence[Span], persons: Sequence[str]) -> Iterator[Span]:
    """Yield the `segments` before the first that has a probable verb, a position mark or one of `persons`."""
    for segment in segments:
        words = mask_enclosed_text(segment.text).split()
        verb_count = sum(word.isalpha() and word.islower() and word not in _NON_VERBS for word in words)
        if len(words) == 2 and _VENUE.fullmatch(words[1]):
            verb_count = 0
        if any(find_position_marks(segment.text, 0, len(segment.text))) or "in Aktion" in segment.text:
            return
        # A club's name may begin in lower case, and in tennis the sides are the pictured persons.
        if _parse_pairing(segment) and verb_count <= 1:
            yield segment
        elif verb_count or any(person in segment.text for person in persons):
            return
        else:
            yield segment


def _is_team(side: Span) -> bool:
    """Return True if `side` has at most four words, each starting with a capital or a digit."""
    words = side.text.split()
    return len(words) <= 4 and all(word[0].isupper() or word[0].isdigit() for word in words)


def _has_event(caption: CaptionText, segments: Sequence[Span]) -> bool:
    """Return True if `segments` name a competition, or start with a pairing of clubs that ends the fixture.

    Without the name of a sport, this distinguishes a fixture from any two names joined by a dash.
    """
    return any(_EVENT.search(segment.text) for segment in segments if not _parse_pairing(segment)) or (
        _parse_pairing(segments[0]) is not None
        and bool(_CLUB.search(segments[0].text))
        and _is_final_segment(caption, segments[0])
    )


def _is_fixture_segment(segment: Span) -> bool:
    """Return True if `segment` names a sport, a competition, a venue or a pairing."""
    return bool(
        _SPORT.match(f"{segment.text}:")
        or _EVENT.search(segment.text)
        or _VENUE.search(segment.text)
        or _parse_pairing(segment)
    )


def _is_final_segment(caption: CaptionText, segment: Span) -> bool:
    """Return True if `segment` is a venue or precedes a colon, so that even a bare name after it is description."""
    return bool(_VENUE.search(segment.text)) or caption.text[segment.end : segment.end + 1] == ":"


def _may_be_description(segment: Span) -> bool:
    return len(segment.text.split()) >= 4 and not segment.text[0].isdigit() and not _parse_pairing(segment)


def _parse_pairing(segment: Span) -> tuple[Span, Span] | None:
    """Return the home and away sides in a `segment` such as "SV Aue - FC Tal", or None if it is no pairing."""
    match = _PAIRING.fullmatch(segment.text)
    if match is None or any(_EVENT.search(side) or _VENUE.match(side) for side in match.groups()):
        return None
    home, away = (
        Span(match[side].partition(" (")[0], segment.field, segment.start + match.start(side))
        for side in ("home", "away")
    )
    return home, away
