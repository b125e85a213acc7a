"""Normalises text, so that it is equal whichever format and editor it came through."""

import re
import unicodedata
from collections.abc import Iterable

# Characters that XML forbids, and invisible ones that split a word: soft hyphen, zero-width space, word joiner, BOM.
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1b\x7f-\x84\x86-\x9f\xad\u200b\u2060\ufeff\ud800-\udfff\ufffe\uffff]")
_WORD = re.compile("[^ ]{1,500}")  # normalising an unbounded run of combining marks takes quadratic time
PICTURE_TITLES_INTRO = re.compile(r"Zu\s+diesem\s+Text\s+finden\s+Sie\s[^:\n]{0,60}Bild[^:\n]{0,80}:?")
_USAGE_TERMS = re.compile(
    r"nutzung|verwendung|honorar|nennung|editorial use|use only|no (?:sales|resale|archiv|use)|mandatory credit",
    re.IGNORECASE,
)
_THREE_LETTER_LANGUAGES = {"deu": "de", "ger": "de", "eng": "en"}


def clean_text(text: str | None) -> str:
    """Return `text` as one NFC-normalised line with single spaces; "" for None.

    Invisible characters and those that XML forbids, such as control characters and lone surrogates, are removed.
    """
    line = " ".join(text.split()) if text else ""
    if not line.isprintable():
        line = " ".join(_INVISIBLE.sub("", line).split())
    if unicodedata.is_normalized("NFC", line):
        return line
    return _WORD.sub(lambda word: unicodedata.normalize("NFC", word[0]), line)


def drop_duplicates(texts: Iterable[str]) -> tuple[str, ...]:
    """Return the distinct non-empty `texts` in their original order."""
    return tuple(dict.fromkeys(filter(None, texts)))


def get_first_nonempty(texts: Iterable[str]) -> str:
    """Return the first non-empty string in `texts`, or "" if there is none."""
    return next(filter(None, texts), "")


def normalize_city_name(name: str) -> str:
    """Return `name` in title case if it is upper case, as Reuters writes cities, and longer than three characters."""
    return clean_text(name.title()) if name.isupper() and len(name) > 3 else name


def parse_primary_language(tag: str) -> str | None:
    """Return the primary subtag of the language `tag`, such as "de" for "de-AT"; None if it is invalid or "und"."""
    subtag = re.split("[-_]", tag.lower(), maxsplit=1)[0]
    if subtag == "und" or not re.fullmatch("[a-z]{2,3}", subtag):
        return None
    return _THREE_LETTER_LANGUAGES.get(subtag, subtag)


def filter_usage_terms(notes: Iterable[str]) -> list[str]:
    """Return the editorial `notes` that restrict a photo's use. The others are internal messages between desks."""
    return [note for note in notes if _USAGE_TERMS.search(note)]
