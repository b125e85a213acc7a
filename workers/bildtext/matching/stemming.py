"""Tokenisation, stemming and IDF weighting of the terms that matching compares."""

import gzip
import re
import unicodedata
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from pathlib import Path
from typing import Self

BUNDLED_MODEL_DIRECTORY = Path(__file__).with_name("frozen")
IDF_FILE = "rarities.tsv.gz"

MAX_IDF = 7.0
"""The IDF of unknown terms. IDF here is minus the decimal logarithm of a term's frequency in running text."""
STOP_WORD_IDF = 3.0
"""Terms with at most this IDF are stop words."""

_WORD = re.compile(r"[^\W_]{1,40}")
_ACCENT = re.compile("[\u00ad\u0300-\u036f]")
_UMLAUT = re.compile(r"(?<=[aou])e")
# One suffix list serves German and English, so that a name has one stem and an item needs no declared language.
_SUFFIXES = re.compile(r"(?<=[a-z]{4})(?:ing|ed|inn?|e[mr]|[eins]){1,4}$")
_MIN_PART_LENGTH = 4


def split_words(text: str) -> list[str]:
    """Split `text` into words without accents, keeping their case."""
    return _WORD.findall(_ACCENT.sub("", unicodedata.normalize("NFKD", text)))


def normalize_headline(text: str) -> str:
    """Remove case, accents and punctuation from `text`, so that a headline equals its quotation in a caption."""
    return " ".join(map(_fold_word, split_words(text)))


def _fold_word(word: str) -> str:
    """Case-fold `word` and reduce the transliterated umlauts "ae", "oe" and "ue" to their base vowels."""
    return _UMLAUT.sub("", word.casefold())


@lru_cache(maxsize=50_000)
def stem_word(word: str) -> str:
    """Return `word` in lower case without German or English inflection. Stems are stored in the index."""
    return _SUFFIXES.sub("", _fold_word(word).replace("y", "i"))


@dataclass(frozen=True, slots=True)
class Vocabulary:
    """The fixed IDF table of stems, and the term extraction that depends on it."""

    idf_by_term: Mapping[str, float]

    def get_idf(self, term: str) -> float:
        """Return the IDF of `term`, or `MAX_IDF` if it is unknown."""
        return self.idf_by_term.get(term, MAX_IDF)

    def get_weight(self, term: str) -> float:
        """Return the matching weight of `term`: 0 for stop words to 4 for unknown ones.

        Numbers and single characters get at most 1.
        """
        weight = max(0.0, self.get_idf(term) - STOP_WORD_IDF)
        return min(weight, 1.0) if term.isdigit() or len(term) == 1 else weight

    def extract_terms(self, text: str) -> Iterator[tuple[str, bool]]:
        """Yield the stem of each word of `text` except stop words, and whether the word is capitalised."""
        for word in split_words(text):
            if self.get_idf(term := stem_word(word)) > STOP_WORD_IDF:
                yield term, word[0].isupper()

    def extract_stems(self, text: str) -> list[str]:
        """Return the stem of each word of `text` except stop words."""
        return [term for term, _ in self.extract_terms(text)]

    def split_compound(self, term: str) -> tuple[str, ...]:
        """Return the two most frequent parts of `term`, without stop words; empty unless both are commoner than it."""
        split_indices = range(_MIN_PART_LENGTH, len(term) - _MIN_PART_LENGTH + 1)
        splits = [(stem_word(term[:index]), term[index:]) for index in split_indices]
        best_split = min(splits, key=lambda split: sum(map(self.get_idf, split)), default=())
        if not best_split or max(map(self.get_idf, best_split)) >= self.get_idf(term):
            return ()
        return tuple(part for part in best_split if self.get_idf(part) > STOP_WORD_IDF)

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Read the table from `IDF_FILE` in `directory`."""
        lines = gzip.decompress((directory / IDF_FILE).read_bytes()).decode().splitlines()
        idf_by_term: dict[str, float] = {}
        for idf, terms in (line.split("\t") for line in lines):
            idf_by_term.update(dict.fromkeys(terms.split(), float(idf)))
        return cls(idf_by_term)

    def write_to_directory(self, directory: Path) -> None:
        """Write the table to `IDF_FILE` in `directory`, with one line per IDF value and reproducible bytes."""
        terms_by_idf: dict[float, list[str]] = {}
        for term, idf in sorted(self.idf_by_term.items()):
            terms_by_idf.setdefault(idf, []).append(term)
        text = "".join(f"{idf}\t{' '.join(terms)}\n" for idf, terms in sorted(terms_by_idf.items()))
        (directory / IDF_FILE).write_bytes(gzip.compress(text.encode(), mtime=0))


@cache
def load_bundled_vocabulary() -> Vocabulary:
    """Return the vocabulary that ships with the package, read from disk once per process."""
    return Vocabulary.from_directory(BUNDLED_MODEL_DIRECTORY)
