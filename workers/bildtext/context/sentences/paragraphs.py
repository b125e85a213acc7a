"""Splits an article into the paragraphs to analyse, without datelines, bylines, photo credits and tables."""

import re
from collections.abc import Iterator

from bildtext.schema.items import Article
from bildtext.schema.span import Span

MAX_CHARACTERS = {"headline": 300, "teaser": 1_200, "body": 12_000}
"""How many characters of each field are analysed. The body's limit is about 1,700 German or 2,000 English words."""

_PARAGRAPH = re.compile(r"\S(?:[^\n]|\n(?![^\S\n]*\n))*")
_LINE = re.compile(r"\S[^\n]*")
_LOCATION = r"[A-ZÄÖÜ][^\n()!?:«\"„“]{1,60}?\s?"
_TOWN = r"[A-ZÄÖÜ][\w.-]{2,25}"
_DASH = r"(?:[-–]\s|--|—)\s*"
_AGENCY = r"\((?:dpa[^()\n]{0,20}|(?i:reuters|afp|ap|apa|sda|sid|epd|kna))\)"
_LATER_DATELINE = re.compile(rf"(?:{_LOCATION})?{_AGENCY}\s?{_DASH}(?=[^a-zäöü])")
"""A round-up has one dateline per report. After the opening, only an agency's name distinguishes it from prose."""
_DATELINE = re.compile(
    rf"{_LOCATION}{_AGENCY}\s?[-–—:_]*\s*"  # Kiel (dpa) -
    rf"|(?:{_LOCATION})?\([A-Za-z][^()\n]{{1,24}}\)\s?{_DASH}(?=[^a-zäöü])"  # Kiel (Free Press) —
    rf"|[A-ZÄÖÜ]{{2}}[A-ZÄÖÜ ./'-]{{1,40}}?(?:,\s[\w. ]{{2,20}}?){{0,2}}\s?{_DASH}"  # TULSA, Okla. —
    rf"|{_TOWN}(?:[ /](?:am\s|an\sder\s)?{_TOWN}){{0,2}}\s[-–—]\s(?=[A-ZÄÖÜ«„\"])"  # Bad Aue -
    r"|[_—]\s"
)
_CREDIT_WORDS = (
    r"(?:(?:Archiv|Symbol|Titel)?(?:fotos?|bild)|Fotograf(?:in)?|Quellen?|Text|Autor(?:in|en)?|Redaktion|Kontakt"
    r"|(?:file )?photos?|photographs?|images?|credit|source|video)\s?:"
    r"|(?:(?:file )?photos?|photographs?|images?|story|written|(?:additional )?reporting|writing|editing|edited)"
    r" (?:by|courtesy|provided)\b|Mit Material (?:von|der)\b|Ihr Ansprechpartner|©|Copyright\b"
)
_NAME = r"[A-ZÄÖÜ][\w.'’-]{0,30}(?:\s(?:(?:von|van|de|der)\s){0,2}[A-ZÄÖÜ][\w.'’-]{0,30}){1,3}"
_BYLINE = re.compile(
    rf"(?:Von|By|BY|von|by)\s{_NAME}(?:(?:,|\sund|\sand)\s{_NAME}){{0,3}}(?:[,(/ ]{{1,3}}dpa\S*|,[\w ]{{2,30}})?\s*"
    rf"|[(\[*]?(?i:{_CREDIT_WORDS}).{{0,250}}"
    r"|.{0,160}\b(?:contributed (?:to this|reporting)|Last Updated)\b.{0,120}",
    re.DOTALL,
)
_CLOSING_CREDIT = re.compile(
    rf"\((?i:{_CREDIT_WORDS})[^()]{{0,160}}\)\s*$|\([^()]{{0,50}}/[^()]{{0,40}}\)\s*$|(?<=[.!?] )Fotos?: [^:]{{0,80}}$"
)


def extract_paragraphs(article: Article) -> list[Span]:
    """Return the paragraphs of the headline, teaser and body, without datelines, bylines, credits and tables."""
    paragraphs = []
    for field, limit in MAX_CHARACTERS.items():
        is_opening = field != "headline"
        for paragraph in _split_paragraphs(_truncate_text(getattr(article, field), limit), field):
            if field != "headline" and (_BYLINE.fullmatch(paragraph.text) or _is_table(paragraph.text)):
                continue
            start = _find_dateline_end(paragraph.text, article.dateline, is_opening) if field != "headline" else 0
            credit = _CLOSING_CREDIT.search(paragraph.text, max(start, len(paragraph.text) - 200))
            text = paragraph.text[start : credit.start() if credit else None].rstrip()
            if text:
                paragraphs.append(Span(text, field, paragraph.start + start))
                # A standfirst or a subheading may precede the paragraph with the dateline.
                is_opening = is_opening and not start and paragraph.start < 400
    return paragraphs


def _truncate_text(text: str, limit: int) -> str:
    """Truncate `text` to at most `limit` characters at a word boundary.

    A trailing period is removed, so that a truncated sentence does not look complete.
    """
    return text if len(text) <= limit else text[:limit].rpartition(" ")[0].rstrip('. \n"»“”')


def _split_paragraphs(text: str, field: str) -> Iterator[Span]:
    """Yield the paragraphs of `text`. Each line of a list is a paragraph; hard-wrapped prose stays together."""
    for paragraph in _PARAGRAPH.finditer(text):
        start, end = paragraph.span()
        lines = list(_LINE.finditer(text, start, end))
        for line, following in zip(lines, [*lines[1:], None], strict=True):
            is_wrapped = following and (following[0][0].islower() or _is_wrapped_line(line[0].rstrip()))
            if not is_wrapped:
                yield Span(text[start : line.end()].rstrip(), field, start)
                start = following.start() if following else end


def _is_wrapped_line(line: str) -> bool:
    """Return True if `line` looks like hard-wrapped prose that continues on the next line."""
    return len(line) > 45 and line[-1] not in '.!?:»“”")' and not _is_table(line) and not _BYLINE.fullmatch(line)


def _is_table(text: str) -> bool:
    return "\t" in text or " | " in text or sum(map(str.isalpha, text)) < 0.5 * len(text)


def _find_dateline_end(text: str, dateline: str, is_opening: bool) -> int:
    """Return the offset in `text` after its leading dateline, or 0 if it has none.

    `dateline` is the one from the article's metadata. Unless `is_opening`, only one that names an agency counts.
    """
    declared_dateline = dateline.strip(" -–—")
    if (
        is_opening
        and declared_dateline
        and (match := re.match(rf"{re.escape(declared_dateline)}\s?(?:\([^()]{{1,24}}\))?\s?[-–—]+\s+", text))
    ):
        return match.end()
    match = (_DATELINE if is_opening else _LATER_DATELINE).match(text)
    return match.end() if match else 0
