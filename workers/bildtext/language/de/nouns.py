"""Looks up the possible gender, number and case of German nouns in a table derived from Wiktionary."""

import zlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from functools import cache, lru_cache

import numpy as np

from bildtext.language.lexicon import DATA_DIRECTORY
from bildtext.language.spacy_models import get_word_vectors

GENDERS_AND_PLURAL, CASES = "mfnp", "NGDA"
"""Masculine, feminine, neuter and plural; nominative, genitive, dative and accusative."""
MIN_PART_LENGTH = 3
"""The fewest letters in one part of a compound."""
_MAX_STEM_RANK = 200_000


def parse_inflection_mask(text: str) -> int:
    """Convert a notation such as "mN fGD" to a bit mask with one bit per gender (or plural) and case.

    The example sets the bits for masculine nominative, feminine genitive and feminine dative.
    """
    return sum(
        1 << 4 * GENDERS_AND_PLURAL.index(group[0]) + CASES.index(case) for group in text.split() for case in group[1:]
    )


@lru_cache(maxsize=20_000)
def get_noun_inflections(word: str) -> int:
    """Return the inflection mask of the noun `word`, or of its last part if it is a compound.

    Returns 0 for an unknown word or a proper name.
    """
    masks = map(look_up_inflections, iter_compound_suffixes(word.rpartition("-")[2].lower()))
    return next((mask for mask in masks if mask is not None), 0)


def get_split_indexes(word: str) -> range:
    """Return each index at which `word` splits into two parts of at least `MIN_PART_LENGTH` letters."""
    return range(MIN_PART_LENGTH, len(word) - MIN_PART_LENGTH + 1)


def iter_compound_suffixes(word: str) -> Iterator[str]:
    """Yield `word`, then each remainder that follows a prefix made of known stems, longest first."""
    yield word
    split_indexes = [0]
    for split_index in get_split_indexes(word[:40]):
        if any(
            _is_stem(word[start:split_index]) for start in split_indexes[:4] if split_index - start > 2 + bool(start)
        ):
            split_indexes.append(split_index)
            yield word[split_index:]


@lru_cache(maxsize=50_000)
def _is_stem(part: str) -> bool:
    """Return True if `part` is a frequent word, as it is, without a linking "s", or with "en" appended."""
    get_rank, stems = get_word_vectors("de").get_frequency_rank, (part, part.removesuffix("s"), part + "en")
    return any(min(get_rank(stem.capitalize()), get_rank(stem)) < _MAX_STEM_RANK for stem in stems)


def look_up_inflections(form: str) -> int | None:
    """Return the inflection mask of the lower-case `form`, or None if the table does not contain it."""
    hashes, masks = _load_inflection_table()
    index = bisect_left(hashes, form_hash := hash_word_form(form))
    return masks[index] if index < len(hashes) and hashes[index] == form_hash else None


def hash_word_form(form: str) -> int:
    """Return the CRC-32 of `form`, which is its key in the inflection table."""
    return zlib.crc32(form.encode())


@cache
def _load_inflection_table() -> tuple[Sequence[int], Sequence[int]]:
    """Return the sorted word form hashes and the inflection mask of each."""
    with np.load(DATA_DIRECTORY / "de" / "nouns.npz") as stored:
        return stored["keys"].data, stored["readings"].data
