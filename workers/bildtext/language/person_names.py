"""Parses and compares people's names. A shared surname alone never identifies two names as one person."""

import re
import unicodedata
from dataclasses import dataclass
from functools import lru_cache

from rapidfuzz import fuzz

from bildtext.language.lexicon import get_lexicon
from bildtext.schema.analysis import Analysis, ArticleEntity

_GENERATIONS = frozendict(jr="jr", jun="jr", junior="jr", sr="sr", senior="sr", ii="ii", iii="iii", iv="iv")
"""The normal form of each generational suffix."""
_MIN_MISSPELLING_RATIO = 85


@dataclass(frozen=True, slots=True)
class PersonName:
    """A normalised personal name: lower case, without accents, honorifics or particles."""

    given: tuple[str, ...]
    surname: str
    generation: str = ""
    """A suffix such as "jr" or "iii"; empty if there is none."""

    @staticmethod
    @lru_cache(maxsize=4096)
    def from_text(text: str) -> PersonName:
        """Parse "Jan Okel" or "Okel, Jan", ignoring text in brackets. The last word is taken as the surname."""
        surname, comma, given = re.sub(r"\([^()]*\)", " ", text).partition(",")
        if comma and given.strip(" .").lower() not in _GENERATIONS:  # Picture desks list people as "Okel, Jan".
            surname, given = given, surname
        decomposed = unicodedata.normalize("NFKD", f"{surname} {given}".casefold().replace("’", "'"))
        unaccented = "".join(letter for letter in decomposed if not unicodedata.combining(letter))
        words = re.findall(r"\w[\w'-]*", unaccented)
        generation = _GENERATIONS[words.pop()] if len(words) > 1 and words[-1] in _GENERATIONS else ""
        german, english = get_lexicon("de"), get_lexicon("en")
        given_names = [word for word in words[:-1] if word not in german.honorifics and word not in english.honorifics]
        while given_names and given_names[-1] in german.particles and given_names != ["ben"]:
            given_names.pop()
        return PersonName(tuple(given_names), words[-1] if words else "", generation)

    @property
    def is_shortened(self) -> bool:
        """True if the surname is only an initial, as in "Jonas K."."""
        return len(self.surname) == 1

    def get_short_forms(self) -> list[str]:
        """Return the single words by which a text may refer to this person: the surname and the first given name."""
        return list(dict.fromkeys([self.surname, *self.given[:1]]))

    def matches_full_name(self, other: PersonName) -> bool:
        """Return True if both names have given names and agree in every part that both state."""
        if not (self.given and other.given) or (self.surname, self.generation) != (other.surname, other.generation):
            return False
        return self.given[0] == other.given[0] and _are_middle_names_compatible(self.given[1:], other.given[1:])


def is_full_name(name: str) -> bool:
    """Return True if `name` has a given name and a surname that is more than an initial."""
    person = PersonName.from_text(name)
    return bool(person.given) and not person.is_shortened


def is_same_person(name: str, other_name: str) -> bool:
    """Return True if the two names agree, or one is a short form of the other; a genitive "s" is ignored.

    "Okel" and "Okels" both match "Jan Okel".
    """
    first, second = sorted(
        (PersonName.from_text(name), PersonName.from_text(other_name)), key=lambda parsed: len(parsed.given)
    )
    if first.given:
        is_genitive = first.surname == f"{second.surname}s" or second.surname == f"{first.surname}s"
        return first.matches_full_name(second) or (first.given == second.given and is_genitive)
    return bool(first.surname) and any(first.surname in (word, f"{word}s") for word in second.get_short_forms())


def is_shortened_form(short_name: str, full_name: str) -> bool:
    """Return True if `short_name` anonymises `full_name`, as "Jonas K." does "Jonas Kerbel"."""
    short, full = PersonName.from_text(short_name), PersonName.from_text(full_name)
    if not (short.is_shortened and short.given and is_full_name(full_name)):
        return False
    return short.given[0] == full.given[0] and full.surname.startswith(short.surname)


def are_namesakes(name: str, other_name: str) -> bool:
    """Return True if the two full names belong to different people with the same surname."""
    has_same_surname = PersonName.from_text(name).surname == PersonName.from_text(other_name).surname
    return has_same_surname and _are_different_people(name, other_name)


def is_likely_misspelling(name: str, other_name: str) -> bool:
    """Return True if two different full names are so similar that one is probably a typo of the other."""
    return _are_different_people(name, other_name) and fuzz.ratio(name, other_name) >= _MIN_MISSPELLING_RATIO


def find_surname_start(name: str) -> int:
    """Return the offset of the surname in `name`, including particles: that of "van" in "Jan van Okel"."""
    words = list(re.finditer(r"\S+", name))
    return next((word for word in words[1:] if word[0] in get_lexicon("de").particles), words[-1]).start()


def find_person(analysis: Analysis, name: str) -> ArticleEntity | None:
    """Return the only person in `analysis` whose name matches `name`, or None if there is none or several.

    A full name does not match a bare surname in the article, which may refer to a relative.
    """
    requested = PersonName.from_text(name)
    people = [(PersonName.from_text(entity.name.text), entity) for entity in analysis.entities if entity.type == "PER"]
    exact_matches = [entity for candidate, entity in people if candidate == requested]
    matches = exact_matches or [entity for candidate, entity in people if candidate.matches_full_name(requested)]
    return matches[0] if len(matches) == 1 else None


def _are_different_people(name: str, other_name: str) -> bool:
    """Return True if both names are full names that do not match each other."""
    return is_full_name(name) and is_full_name(other_name) and not is_same_person(name, other_name)


def _are_middle_names_compatible(names: tuple[str, ...], other_names: tuple[str, ...]) -> bool:
    """Return True if either tuple is empty, or the names match pairwise, in full or by their initial."""
    if not names or not other_names:
        return True
    return len(names) == len(other_names) and all(
        name == other_name or (name[0] == other_name[0] and 1 in (len(name), len(other_name)))
        for name, other_name in zip(names, other_names, strict=True)
    )
