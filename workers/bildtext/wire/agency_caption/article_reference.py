"""Extracts a caption's references to articles, such as (zu dpa: «headline»)."""

import re

from bildtext.wire.agency_caption.header import MARKS
from bildtext.wire.agency_caption.text import CaptionText

_OPENING_QUOTES = "«»\"„“”·'‚"
_CLOSING_QUOTES = "»«\"“”·'‘"
_SERVICE = r"dpa(?:\s?[-/]\s?[^\W\d]{2,20}\b){0,2}|l(?:sw|by|nw|ni|no|he|rs|th|sn|ah|mv|bb|bn)\b|bln\b|tmn\b"
_LEAD_IN = re.compile(
    rf"(?P<bracket>[(\[](?P<before>[^()\[\]«\"]{{0,60}}?))?(?<![^\W\d])(?i:zu[mr]?:?\s{{0,3}}(?:{_SERVICE})):?\s{{0,3}}"
    rf"|(?P<bare>\()[Zz]u:?\s(?=[{_OPENING_QUOTES}])"
)
_FEATURE_REFERENCE = re.compile(r"(?:\b[Ss]rw )?\bZu[mr] Themendienst-\w{1,20} (?:von [^:]{1,60}? )?vom \d[^:]{1,25}:")
"""Matches a reference to a feature by its author and date, which quotes no headline."""
_TRAILER = re.compile(r"\s(?:Foto:|Photo:|\+\+\+)")
_HEADLINE_SUFFIX = re.compile(
    r"(?:[\s,.;-]{0,4}(?:vom|am|Wiederholung|[Nn]ur s/?w|[Ff]oto|mit Bild)\b[^«»\"]{0,80})?[\s.]{0,3}"
)
_HEADLINE_SEPARATOR = re.compile(r"(?<=[»\"“])(?:\sund\s|\ssowie\s|\s?[,;/+]\s?)(?:zu\sdpa:?\s)?(?=[«\"„])")
_UNQUOTED_END = re.compile(r"(?:\s-)?\s(?:nur s/?w|(?:Wiederholung\s)?vom\s\d[\d.]{3,9})$", re.IGNORECASE)
_MAX_REFERENCE_LENGTH = 600
_MAX_REFERENCES = 20
_MIN_HEADLINE_WORDS = 3


def extract_references(caption: CaptionText) -> tuple[list[str], set[str]]:
    """Mask the article references in `caption`, and return the headlines that they quote and their wire marks.

    For example, "(Symbolbild zu dpa «...»)" has the mark ILLUSTRATION.
    """
    headlines: list[str] = []
    marks: set[str] = set()
    offset = 0
    caption.extract_matches(_FEATURE_REFERENCE)
    for _ in range(_MAX_REFERENCES):
        lead_in = _LEAD_IN.search(caption.text, offset)
        if lead_in is None:
            break
        is_bracketed = bool(lead_in["bracket"] or lead_in["bare"])
        rest = _TRAILER.split(caption.text[lead_in.end() : lead_in.end() + _MAX_REFERENCE_LENGTH], maxsplit=1)[0]
        offset = lead_in.end()
        if not is_bracketed and not _is_reference(caption.text, lead_in, rest):
            continue
        length = _find_reference_end(rest, is_bracketed)
        headlines += _parse_headlines(" ".join(rest[:length].split()))
        marks |= {MARKS[word] for word in (lead_in["before"] or "").upper().split() if word in MARKS}
        offset += min(length + 1, len(rest))
        caption.mask_range(lead_in.start(), offset)
    return headlines, marks


def _is_reference(text: str, lead_in: re.Match[str], rest: str) -> bool:
    """Return True if the unbracketed `lead_in` follows a sentence or dash, or if `rest` starts with a quotation mark.

    Otherwise "zu dpa" is running text, as in "kommt zum dpa-Interview".
    """
    before = text[max(0, lead_in.start() - 5) : lead_in.start()].rstrip()
    return before[-1:] in ".!?)-" or rest[:1] in tuple(_OPENING_QUOTES)


def _find_reference_end(rest: str, is_bracketed: bool) -> int:
    """Return the offset in `rest`, the text after the lead-in, at which the reference ends.

    A headline may contain brackets, and the reference's closing bracket may be missing.
    """
    if quoted := re.match(r"«.*?»[)\]](?![^«]*»)" if is_bracketed else r"«.*»|\".*\"", rest):
        return quoted.end() - is_bracketed
    depth = 0
    for offset, character in enumerate(rest):
        depth += (character in "([") - (character in ")]")
        if depth < 0:
            return offset
    return len(rest)


def _parse_headlines(reference: str) -> list[str]:
    """Return the headlines in `reference`, which may join several with "und" or punctuation."""
    separators = [
        match for match in _HEADLINE_SEPARATOR.finditer(reference) if _has_balanced_quotes(reference[: match.start()])
    ]
    starts, ends = (
        [0, *(separator.end() for separator in separators)],
        [*(separator.start() for separator in separators), len(reference)],
    )
    headlines = (_parse_headline(reference[start:end]) for start, end in zip(starts, ends, strict=True))
    return [headline for headline in headlines if headline]


def _has_balanced_quotes(text: str) -> bool:
    return text.count("«") == text.count("»") and text.count('"') % 2 == 0


def _parse_headline(reference: str) -> str:
    """Return the headline in `reference` without its outer quotation marks; "" if there is none or it is truncated."""
    # The article type may precede the headline: zu dpa Korr-Bericht «...».
    reference = re.sub(
        r"^(?:KORR|Korr|Story|Meldung|Text|Bericht|Interview|Umfrage)[\w.-]{0,12}:?\s(?=[«\"„])", "", reference
    )
    if reference[:1] not in tuple(_OPENING_QUOTES):
        reference = _UNQUOTED_END.sub("", reference)
        return (
            reference
            if len(reference.split()) >= _MIN_HEADLINE_WORDS and not re.match(r"(?:am|vom) \d", reference)
            else ""
        )
    closing_index = max(map(reference.rfind, _CLOSING_QUOTES))
    if closing_index > 0 and _HEADLINE_SUFFIX.fullmatch(reference, closing_index + 1):
        return reference[1:closing_index].strip()
    if reference[0] == "«" and _has_balanced_quotes(reference):
        return reference
    return "" if closing_index <= 0 and re.search(r"\w(?:\.\.\.|…)", reference) else reference[1:].strip()
