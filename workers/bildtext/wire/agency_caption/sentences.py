"""Finds sentence boundaries and position marks in German and English captions, without a language model."""

import re
from collections.abc import Iterator

from bildtext.language.masking import mask_enclosed_text
from bildtext.wire.parsing.timestamps import GERMAN_MONTHS

_ABBREVIATIONS = frozenset(
    """St Dr Prof Nr Mio Mrd Jr Sr jun sen bzw ca u.a z.B evtl ggf inkl sog Str Dipl Ing med geb Hl Chr Abs Art Co Inc
    Corp Ltd Bros vs Mr Mrs Ms Gov Sen Rep Gen Lt Col Sgt Capt Maj Rev Supt Mt Ft Ave Blvd Dist Dept No Jan Feb Aug Sep
    Sept Okt Oct Nov Dez Dec li re Okla Calif Fla Mass Ill Tel Std Min Ex Hbf usw etc Tsd v.l v.r""".split()  # noqa: SIM905
)
_SENTENCE_STARTERS = frozenset(
    """Der Die Das Dem Den Ein Eine Einer Einem Er Sie Es Ihm Ihr Ihre Sein Seine Im In Am An Auf Aus Bei Beim Mit Nach
    Vor Von Vom Zum Zur Zu Für Laut Wegen Seit Nun Jetzt Dort Damit Dabei Auch Doch Aber Wie Was Wer Um Unter Über Als
    Diese Dieser Dieses Viele Mehr Neben Hinter Links Rechts Daneben Gegen Bis Ab Während Trotz Heute Zwei Drei
    The A He She It They His Her This That These There At On But After We""".split()  # noqa: SIM905
)
_BEFORE_ORDINAL = re.compile(
    r"(?:^|[,:;(/–-]|\b(?i:de[mnrs]|die|das|[aiv]o?m|zu[mr]|beim|ins|bis|und|oder|zu|ab|als|seit|gegen|vs\.?"
    r"|(?:sein|ihr|ein|dies)(?:e[mnrs]?)?|dessen|deren))\s{0,3}$"
)
_AFTER_ORDINAL = re.compile(
    rf"{'|'.join(GERMAN_MONTHS)}|FC|FFC|FSV|Bundesliga|Liga"
    r"|Spieltag|Runde|Etappe|Durchgang|Lauf|Platz|Minute|Geburtstag|Todestag|Jahrestag|Jahrhunderts?|Weltkriegs?"
)
_BOUNDARY = re.compile(r"(?<![.!?])[.!?]{1,4}(?=\s)|[»\"“”](?=\s)|(?<=[a-zäöüß]{2})\.(?=[A-ZÄÖÜ][a-zäöü]{1,8}\s)|\n")
_LAST_WORD = re.compile(r"[\w.:]*$")
_NEXT_WORD = re.compile(r"[\s.]*+(?:-\s)?([«\"„“(]?)(\w{1,40})")

_SIDE = (
    r"(?:l|r|m|li|re|lks|links|rechts|mitte|vorne?|hinten|oben|unten|left|right|cent(?:er|re)|middle|c|front|rear|back"
    r"|top|bottom|foreground|background|verdeckt|sitzend|stehend|Vordergrund|Hintergrund)\b\.?"
)
_COUNTED = (
    r"(?:(?:\d{1,2}|zweite[r]?|dritte[r]?|vierte[r]?)[.,]?\s?)?v(?:on)?[.,]?\s?(?:links|rechts|li|re|l|r)"
    r"(?:\.?\s?n(?:ach)?\.?\s?(?:links|rechts|l|r))?\b\.?"
    r"|(?:(?:\d(?:st|nd|rd|th)|second|third|fourth)[\s-])?(?:from\s)?(?:left|right|l|r)"
    r"(?:(?:\sto\s|\s?-\s?)(?:right|left|l|r))?\b\.?"
    r"|\d\.?\s?[lr]\b\.?"
)
_PLACEMENT = rf"(?:(?:ganz|im|in\sder|far|at|on)\s)?(?:{_COUNTED}|{_SIDE})"
_POSITION = re.compile(
    rf"(?:(?<=\()(?<!\w\()|(?<=,)|(?<=,\s))(?i:{_PLACEMENT}(?:[\s,/-]{{1,2}}{_PLACEMENT}){{0,2}})(?=[),;])"
    r"|(?<=\()(?=[^()]{0,40}\b(?:links|rechts)\b)[^(),]{1,50}(?=\))"
    r"|\b(?:[Vv]on links nach rechts|[Vv]\.\s?l\.\s?n\.\s?r\.|[Ff]rom left(?: to right)?"
    r"|(?:[Ll]inks|[Rr]echts) (?:im Bild|daneben)"
    r"|[Ii]m (?:Vorder|Hinter)grund(?! steh(?:t|en) d)|(?:on|at) (?:the )?(?:left|right)(?=[,.]|\swith))"
)


def find_sentence_bounds(text: str, start: int = 0) -> Iterator[tuple[int, int]]:
    """Yield the start and end offset of each sentence in `text`. The ranges cover all text from `start` on."""
    for boundary in _BOUNDARY.finditer(mask_enclosed_text(text), start):
        if _is_sentence_end(text, boundary):
            yield start, boundary.end()
            start = boundary.end()
    if start < len(text):
        yield start, len(text)


def find_position_marks(text: str, start: int, end: int) -> Iterator[re.Match[str]]:
    """Find the marks in `text[start:end]` that locate a person in the image: "(l)", "(SPD, 2.v.r.)", ", center,"."""
    return _POSITION.finditer(text, start, end)


def _is_sentence_end(text: str, boundary: re.Match[str]) -> bool:
    """Return True if the candidate `boundary` ends a sentence in `text`, not an abbreviation, initial or ordinal."""
    following = _NEXT_WORD.match(text, boundary.end(), boundary.end() + 200)
    if following is None or following[2][0].islower():
        return False
    before, next_word = text[max(0, boundary.start() - 40) : boundary.start()], following[2]
    if boundary[0] == "\n":
        return before.isupper()
    if boundary[0] in '»"“”':
        return before.endswith((".", "!", "?")) and next_word in _SENTENCE_STARTERS
    if boundary[0] != ".":
        return True
    if not text[boundary.end()].isspace():
        return next_word in _SENTENCE_STARTERS
    last_word = token[0] if (token := _LAST_WORD.search(before)) else ""
    if following[1] == "(" and not next_word[0].isalpha():
        return False
    if re.fullmatch(r"\d{1,3}|1[0-4]\d\d", last_word):
        is_ordinal = _BEFORE_ORDINAL.search(before.removesuffix(last_word)) or _AFTER_ORDINAL.fullmatch(next_word)
        return next_word in _SENTENCE_STARTERS or not is_ordinal
    if last_word in _ABBREVIATIONS or re.fullmatch(r"(?:[^\W\d]\.){0,4}[^\W\d]|[IVX]{1,5}|\d\d?\.\d\d?", last_word):
        return next_word in _SENTENCE_STARTERS and not following[1]
    return True
