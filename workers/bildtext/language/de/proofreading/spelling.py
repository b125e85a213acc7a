"""Detects German typos with the 500,000 word forms of spaCy's vector table, which are ordered by frequency."""

import math
import re
from collections.abc import Iterator
from functools import cache, lru_cache

from bildtext.language.de.nouns import (
    MIN_PART_LENGTH,
    get_noun_inflections,
    get_split_indexes,
    iter_compound_suffixes,
    look_up_inflections,
)
from bildtext.language.spacy_models import get_word_vectors

_LETTERS = "abcdefghijklmnopqrstuvwxyzäöüß"
_LINKING_ELEMENTS = ("", "s", "es", "n", "en")
_ENDINGS = ("", "e", "n", "s", "en", "er", "es", "em", "in", "innen")
_MIN_WORD_LENGTH = 5
_MAX_COMMON_RANK = 60_000
"""Rarer entries include typos from the web corpus."""
_MAX_PART_RANK_BY_LENGTH = {3: 15_000, 4: 50_000, 5: 100_000, 6: 150_000}
"""The rank below which a word of each length counts as a compound part. Almost any three letters have some rank."""
_MAX_FREQUENT_RANK = 150
_UMLAUTS = {"ae": "ä", "oe": "ö", "ue": "ü"}
_ESZETT_CANDIDATE = re.compile(r"(?i)strass|ausse[nr]|fuss|gross|grüss|[ei][ie]ss|massn|spass|stoss|süss|mäss")


@lru_cache(maxsize=4096)
def is_misspelt(word: str, language: str) -> bool:
    """Return True if `word` is neither known nor a compound, but it or a part of it is one edit from a known word."""
    get_exact_rank = get_word_vectors(language).get_frequency_rank
    if get_exact_rank(word) < _MAX_COMMON_RANK or not re.fullmatch(r"[A-ZÄÖÜa-zäöü][a-zäöüß]{2,39}", word):
        return False
    if len(word) < _MIN_WORD_LENGTH:
        return word.islower() and any(
            get_exact_rank(candidate) < _MAX_FREQUENT_RANK for candidate in _generate_single_edits(word)
        )
    word = word.lower()

    @cache
    def get_rank(form: str) -> float:
        return min(get_exact_rank(form), get_exact_rank(form.capitalize()))

    @cache
    def is_stem(form: str) -> bool:
        stems = (
            form.removesuffix(linking_element)
            for linking_element in _LINKING_ELEMENTS
            if form.endswith(linking_element)
        )
        return any(is_part(stem) or is_part(stem + "e") or is_part(stem + "en") for stem in stems if len(stem) > 2)

    def is_part(form: str) -> bool:
        return get_rank(form) < _MAX_PART_RANK_BY_LENGTH.get(len(form), math.inf)

    @cache
    def is_derivable(form: str) -> bool:
        if any(is_part(form.removesuffix(ending)) for ending in _ENDINGS if len(form) - len(ending) >= MIN_PART_LENGTH):
            return True
        return any(
            is_stem(form[:split_index]) and is_derivable(form[split_index:]) for split_index in get_split_indexes(form)
        )

    if get_rank(word) < math.inf or is_derivable(word):
        return False
    # In a compound, the typo is in the remainder after removing the longest known part.
    tails = [
        word[split_index:]
        for split_index in get_split_indexes(word)
        if split_index > MIN_PART_LENGTH and get_rank(word[:split_index]) < _MAX_COMMON_RANK
    ]
    heads = [
        word[:split_index]
        for split_index in get_split_indexes(word)
        if len(word) - split_index > MIN_PART_LENGTH and get_rank(word[split_index:]) < _MAX_COMMON_RANK
    ]
    return any(
        get_rank(candidate) < (math.inf if len(candidate) > 9 else _MAX_COMMON_RANK)
        for substring in (word, *tails[-2:], *heads[:2])
        if len(substring) >= _MIN_WORD_LENGTH
        for candidate in _generate_single_edits(substring)
    )


@lru_cache(maxsize=4096)
def is_misspelt_noun(word: str) -> bool:
    """Return True if the noun table lacks `word` and its last part, but has a far more frequent form one edit away.

    This catches typos that the vector table lists, because it was built from web text.
    """
    get_rank = get_word_vectors("de").get_frequency_rank
    if (
        get_rank(word) < _MAX_COMMON_RANK
        or not re.fullmatch(r"[A-ZÄÖÜ][a-zäöüß]{6,39}", word)
        or get_noun_inflections(word)
    ):
        return False
    if get_rank(word.lower()) < 2 * _MAX_COMMON_RANK:
        return False
    tails = [tail.capitalize() for tail in iter_compound_suffixes(word.lower()) if len(tail) > 6]
    return any(
        look_up_inflections(candidate.lower())
        and get_rank(candidate) * 3 < min(get_rank(tail), 3 * _MAX_COMMON_RANK)
        and not tail.startswith(candidate)
        for tail in tails[:3]
        for candidate in _generate_single_edits(tail)
    )


@lru_cache(maxsize=4096)
def has_missing_letter(word: str) -> bool:
    """Return True if `word` is rare, and doubling a consonant or prepending a letter gives a far more frequent word.

    Such typos, like "Düseldorfer" or "Ankstelle", can otherwise pass for a compound or a name.
    """
    get_rank = get_word_vectors("de").get_frequency_rank
    if len(word) < 8 or get_rank(word) < _MAX_COMMON_RANK / 2 or look_up_inflections(word.lower()):
        return False
    doubled = (word[: index + 1] + word[index:] for index in range(1, len(word) - 1) if word[index] not in "aeiou")
    longer = [letter.upper() + word.lower() for letter in _LETTERS] if word.istitle() else []
    return any(get_rank(candidate) * 4 < min(get_rank(word), 8 * _MAX_COMMON_RANK) for candidate in doubled) or any(
        get_rank(candidate) * 20 < min(get_rank(word), 8 * _MAX_COMMON_RANK) for candidate in longer
    )


def lacks_accent(surname: str) -> bool:
    """Return True if `surname` ends in "e" and is more frequent with "é", as "Carre" is."""
    get_rank = get_word_vectors("de").get_frequency_rank
    return surname.endswith("e") and get_rank(surname[:-1] + "é") < get_rank(surname)


def lacks_eszett(word: str) -> bool:
    """Return True if `word` has the Swiss "ss" where "ß" is more frequent, as "Strasse" does."""
    get_rank = get_word_vectors("de").get_frequency_rank
    return bool(_ESZETT_CANDIDATE.search(word)) and get_rank(word.replace("ss", "ß")) < get_rank(word)


def lacks_umlaut(word: str, language: str) -> bool:
    """Return True if `word` has "ae", "oe" or "ue" where the umlaut is far more frequent, as "Muenchen" does."""
    get_rank = get_word_vectors(language).get_frequency_rank
    with_umlauts = re.sub("[aou]e", lambda pair: _UMLAUTS[pair[0]], word)
    return with_umlauts != word and get_rank(with_umlauts) * 10 < get_rank(word)


def _generate_single_edits(word: str) -> Iterator[str]:
    """Yield each result of one deletion, transposition, insertion or substitution after the first letter of `word`."""
    for index in range(1, len(word)):
        head, tail = word[:index], word[index:]
        yield head + tail[1:]
        yield head + tail[1:2] + tail[0] + tail[2:]
        for letter in _LETTERS:
            yield head + letter + tail
            yield head + letter + tail[1:]
