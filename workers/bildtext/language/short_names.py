"""Finds names whose surname is shortened, such as "Jonas K.", and the surnames behind them."""

import math
import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cache
from typing import NamedTuple

from bildtext.language.gazetteer import get_given_name_sex
from bildtext.language.lexicon import get_lexicon
from bildtext.language.role_words import is_title
from bildtext.language.spacy_models import get_word_vectors

LETTER = r"[^\W\d_]"

_INITIAL = rf"(?P<initial>Sch|[CPST]h|St|{LETTER})"
_PARTICLE = r"(?:(?i:von|van|de[nr]?|zu[mr]?|d[aio]|[ae]l|bin|ibn)[ -])"
_SHORT_NAME = re.compile(rf"(?<![\w-])(?P<previous>Dr\.|{LETTER}[\w-]{{1,40}}) {_PARTICLE}{{0,2}}{_INITIAL}\.")
_LAST_INITIAL = re.compile(rf"[ -]{_INITIAL}\.$")
_ANONYMOUS_ROLE = re.compile(
    r"\w*(?:angeklagte|beschuldigte|verdächtige|verurteilte|zeug(?:e|in)|opfer)[nr]?|defendant|accused|suspect|witness",
    re.IGNORECASE,
)
_TRANSLITERATIONS = frozendict({"ä": "ae", "ö": "oe", "ü": "ue", "ß": "ss", "ø": "oe"})
_BASE_LETTERS = frozendict({"\N{LATIN SMALL LETTER DOTLESS I}": "i", "ł": "l", "đ": "d", "ø": "o"})
_DETERMINER = re.compile(
    r"(?<!\w)(?<!v[ao]n )(?:de[mnrs]|die|das|k?eine?[mnrs]?|[ai]m|vom|beim|als|vorsitzende[nr]?|the|a) $", re.IGNORECASE
)
_MAX_COMMON_RANK = 60_000
_MIN_GENITIVE_LENGTH = 5


class ShortName(NamedTuple):
    """The first given name, and what remains of the surname: one letter, or one sound such as "Sch"."""

    given: str
    initial: str


def parse_short_name(name: str) -> ShortName | None:
    """Return the parts of a name such as "Jonas K.", "Hans-Peter Sch." or "Ahmad Al-K."; None for any other text."""
    match = _LAST_INITIAL.search(name)
    if not match or not match["initial"][0].isupper():
        return None
    words = re.findall(rf"{LETTER}{{2,}}", name[: match.start()])
    given = next((word for word in words if not _is_honorific(word)), None)
    return ShortName(given, match["initial"]) if given else None


def find_short_names(text: str, persons: Sequence[str], caption: str) -> Iterator[str]:
    """Yield the short names in `text` that have a known given name or fit one of the listed `persons`.

    "Der Angeklagte K." yields "Jonas K." if `persons` has "Jonas Kerbel", unless `caption` names him in full.
    Neither "Gruppe B." nor a middle initial is a short name.
    """
    unnamed_persons = [person for person in persons if person not in caption]
    listed_text = "\n".join(unnamed_persons)
    for match in _SHORT_NAME.finditer(text):
        name, previous, initial = match[0], match["previous"], match["initial"]
        if not initial[0].isupper() or any(name in person[:-1] for person in persons):
            continue
        is_last_word = not re.match(r" [A-ZÄÖÜ]", text[match.end() : match.end() + 2])
        if _ANONYMOUS_ROLE.fullmatch(previous) or (is_last_word and _is_honorific(previous.rstrip("."))):
            candidates = dict.fromkeys(
                f"{word} {initial}." for person in unnamed_persons for word in person.split()[:2]
            )
            yield from (candidate for candidate in candidates if find_surnames(candidate, listed_text))
        elif (is_last_word and get_given_name_sex(previous)) or find_surnames(name, listed_text):
            yield name


def find_surnames(short_name: str, text: str) -> list[str]:
    """Return the surnames for `short_name` in `text`: "Jonas Kerbel", "Kerbel, Jonas", "KERBEL Jonas", "jonas_kerbel".

    "Jonas Kerbels" gives "Kerbel" as well, because the "s" may be a genitive.
    """
    if not (parts := parse_short_name(short_name)):
        return []
    given = f"(?i:{build_spelling_pattern(parts.given)})"
    initial = f"(?i:{build_spelling_pattern(parts.initial)})"
    any_case_surname = rf"{initial}['’]?{LETTER}{{1,40}}"
    surname = rf"(?![a-zäöüß]){any_case_surname}"
    middle_names = rf"(?:(?:[^\S\n]|-)(?!{surname})[A-ZÄÖÜ]{LETTER}{{0,40}}\.?){{0,2}}"
    start, end = rf"(?<!{LETTER})", rf"(?!{LETTER})"
    patterns = (
        rf"{start}{given}{middle_names}[^\S\n]{_PARTICLE}{{0,2}}({surname})(?:-([A-ZÄÖÜ]{LETTER}{{1,40}}))?",
        rf"{start}{given} {surname} ({surname})(?=[<\n]|$)",  # a middle name with the same initial
        rf"{start}({surname}), {given}{end}(?![^\S\n](?:{LETTER}\.|[A-ZÄÖÜ]))",
        rf"{start}(?=[A-ZÄÖÜ]{{2}})({surname}) {given}{end}(?![^\S\n](?:{LETTER}\.|[A-ZÄÖÜ]{{2}}))",
        rf"(?m:^(?:({any_case_surname}) {given}|{given} ({any_case_surname}))$)",
        rf"{start}{given}(?:[_+.]({any_case_surname})|-((?=[a-z]){any_case_surname})|({surname}))",
        rf"{start}({any_case_surname})[_+-]{given}{end}(?![_+-]{initial})",
    )
    matches = (match for pattern in patterns for match in re.finditer(pattern, text))
    words = [word if word[0].isupper() else word.capitalize() for match in matches for word in match.groups() if word]
    return [*words, *(word[:-1] for word in words if word.endswith("s") and len(word) >= _MIN_GENITIVE_LENGTH)]


def build_spelling_pattern(word: str) -> str:
    """Return a regular expression for lower-case `word` with any or no accents, in which "ue" equals "ü"."""
    word = unicodedata.normalize("NFC", word.lower().replace("i\u0307", "i"))
    pattern = ""
    for unit in re.findall("[aou]e|ss|.", word):
        letter = next((letter for letter, digraph in _TRANSLITERATIONS.items() if digraph == unit), unit)
        base_letter = _get_base_letter(letter)
        spellings = [rf"[{re.escape(base_letter)}{_list_accented_letters().get(base_letter, '')}][\u0300-\u036f]?"]
        if letter in _TRANSLITERATIONS:
            spellings.insert(0, _TRANSLITERATIONS[letter])
        pattern += f"(?:{'|'.join(spellings)})"
    return pattern


def is_common_noun(text: str, start: int, end: int) -> bool:
    """Return True if its context shows that `text[start:end]` is no name: "der Richter", "Richter Jan Okel"."""
    before, word, after = text[max(0, start - 20) : start], text[start:end], text[end : end + 50]
    if before.lower().endswith("es "):  # "des Richters" is a genitive, but "die Richters" is the family
        after = after.removeprefix("s")
    if re.match(r"[\w-]", after):
        return False
    if next_words := re.match(rf" ([A-ZÄÖÜ]{LETTER}+)( [A-ZÄÖÜ])?", after):
        return bool(next_words[2] and get_given_name_sex(next_words[1])) and is_title(word, "de")
    return bool(_DETERMINER.search(before)) and is_common_word(word)


def is_common_word(word: str) -> bool:
    """Return True if `word`, in this case, is frequent in German. Loads the word vectors on first use."""
    return get_word_vectors("de").get_frequency_rank(word) < _MAX_COMMON_RANK


def is_new_compound(surname: str, suffix: str) -> bool:
    """Return True if `surname` and the noun `suffix` form an unknown word: "Kerbelprozess", not "Kleinwagen"."""
    word, get_rank = surname + suffix, get_word_vectors("de").get_frequency_rank
    is_noun = is_common_word(suffix.capitalize()) or is_common_word(suffix.removeprefix("s").capitalize())
    return is_noun and min(get_rank(word.capitalize()), get_rank(word.lower())) == math.inf


def _is_honorific(word: str) -> bool:
    return any(word in get_lexicon(language).honorifics for language in ("de", "en"))


def _get_base_letter(letter: str) -> str:
    return _BASE_LETTERS.get(letter) or unicodedata.normalize("NFD", letter)[0]


@cache
def _list_accented_letters() -> dict[str, str]:
    """Return the lower-case Latin letters with accents, by base letter."""
    letters: defaultdict[str, str] = defaultdict(str)
    for letter in filter(str.islower, map(chr, [*range(0xC0, 0x250), *range(0x1E00, 0x1F00)])):
        letters[_get_base_letter(letter)] += letter
    return dict(letters)
