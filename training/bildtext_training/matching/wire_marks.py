"""Evaluates the agency caption parser on real dpa captions, with patterns that are independent of the parser's."""

import re
import zlib
from pathlib import Path
from typing import Any

from bildtext.captions.compose import compose_record
from bildtext.schema.items import Photo
from bildtext.wire.agency_caption.parser import parse_caption
from bildtext_training.matching.corpora import read_rows

_MARK_PATTERN = re.compile(
    r"ARCHIV|HANDOUT|PRODUKTION|ILLUSTRATION|SYMBOLBILD|SPERRFRIST|ACHTUNG|HINWEIS|UBz|Bildfunk|\+\+|\|\||\*\*"
    r"|(?i:dpatopbilder|recrop|\bzu:? dpa|Mindestpreis|Mediennummer)|\bFoto[:\\]|/dpa|---"
    r"|^Beschreibung|\bService\W*$|^\d\d\.\d\d\.\d{4}|\d\d\.\d\d\.\d{4}, [^:.]{1,50}: "
)
_REFERENCE_PATTERN = re.compile(r"(?i)\bzu:? dpa")
_QUOTES = '«»"„“·'
_MIN_LOWER_CASE_WORDS = 3


def is_held_out(caption: str) -> bool:
    """Return True for the third of the captions that was set aside before the parser's rules were written."""
    return zlib.crc32(caption.encode()) % 3 == 0


def evaluate(data_directory: Path) -> dict[str, Any]:
    """Count the captions in each category of `check_captions`, for the development and the held-out split."""
    captions = [row["caption"] for row in read_rows(data_directory, "dpa-captions")]
    splits = {
        "seen": [text for text in captions if not is_held_out(text)],
        "unseen": list(filter(is_held_out, captions)),
    }
    return {
        name: {check: len(matches) for check, matches in check_captions(texts).items()}
        for name, texts in splits.items()
    }


def check_captions(captions: list[str]) -> dict[str, list[str]]:
    """Compose a record from each agency caption alone, and return the captions grouped by category.

    The categories are: all captions, an agency mark is in the output, descriptive words are lost, the caption quotes
    a headline, and the parser does not extract that headline.
    """
    results: dict[str, list[str]] = {
        "captions": captions,
        "mark survives": [],
        "description lost": [],
        "quote a headline": [],
        "headline missed": [],
    }
    for text in captions:
        photo = Photo(guid="photo", language="de", caption=text)
        output = compose_record(photo, None, None, None, None, language="de").caption or ""
        if _MARK_PATTERN.search(output):
            results["mark survives"].append(text)
        if not set(_split_words(output)) >= _extract_description_words(text):
            results["description lost"].append(text)
        if headline := _extract_quoted_headline(text):
            results["quote a headline"].append(text)
            if _split_words(" und ".join(parse_caption(photo).references)) != _split_words(headline):
                results["headline missed"].append(text)
    return results


def _split_words(text: str) -> list[str]:
    return re.findall(r"[^\W\d]+", text.casefold())


def _extract_description_words(text: str) -> set[str]:
    """Return the words of the first clause, fixtures aside, with a verb ending or several lower-case words."""
    text = re.sub(r"\([^()]*\)", " ", _REFERENCE_PATTERN.split(text)[0])
    for clause in re.split(r"[.!?:;,]\s| - |\+\+", text):
        lower_case = [word for word in clause.split() if word.isalpha() and word.islower()]
        is_fixture = re.search(r"Spieltag|[Ss]tadion|Stadium|Arena|Complex", clause)
        if (
            len(lower_case) >= _MIN_LOWER_CASE_WORDS or any(word.endswith(("t", "en")) for word in lower_case)
        ) and not is_fixture:
            return set(_split_words(_MARK_PATTERN.sub(" ", clause)))
    return set()


def _extract_quoted_headline(text: str) -> str:
    """Return the text from the opening quote after "zu dpa" to the last closing bracket, without a date, or ""."""
    _, *remainder = _REFERENCE_PATTERN.split(text, maxsplit=1)
    quote_offsets = [match.start() for match in re.finditer(f"[{_QUOTES}]", remainder[0])] if remainder else []
    if not quote_offsets or quote_offsets[0] > len("-Korr-Bericht: "):
        return ""
    headline = (
        remainder[0][quote_offsets[0] : remainder[0].rfind(")")] if ")" in remainder[0][quote_offsets[0] :] else ""
    )
    return re.sub(r"(?: - Wiederholung)? vom [\d.]+$", "", headline)
