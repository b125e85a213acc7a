"""Loads the word lists that the rules use, from each language's `words.toml` and `markers.toml`."""

import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import Any

from bildtext.language.registry import get_data_directory

DATA_DIRECTORY = Path(__file__).parent


@dataclass(frozen=True, slots=True)
class Terms:
    """A case-insensitive set of words and affix patterns, queried with `in`."""

    words: frozenset[str]
    prefixes: dict[str, tuple[str, ...]]
    """Grouped by their first two letters, so that a lookup compares only a few."""
    suffixes: dict[str, tuple[str, ...]]
    """Grouped by their last two letters."""
    infix_pattern: re.Pattern[str] | None
    exceptions: Terms | None

    @staticmethod
    def from_text(text: str) -> Terms:
        """Parse whitespace-separated lower-case terms.

        "*" before or after two or more letters matches any characters there. A leading "!" marks an exception.
        """
        terms = [term for term in text.split() if not term.startswith("!")]
        exceptions = " ".join(term[1:] for term in text.split() if term.startswith("!"))
        infixes = [re.escape(term[1:-1]) for term in terms if term[0] == term[-1] == "*"]
        return Terms(
            frozenset(term for term in terms if "*" not in term),
            _group_affixes((term[:-1] for term in terms if term[-1] == "*" != term[0]), slice(2)),
            _group_affixes((term[1:] for term in terms if term[0] == "*" != term[-1]), slice(-2, None)),
            re.compile("|".join(infixes)) if infixes else None,
            Terms.from_text(exceptions) if exceptions else None,
        )

    def __contains__(self, word: str) -> bool:
        word = word.lower()
        is_match = (
            word in self.words
            or (bool(self.suffixes) and word.endswith(self.suffixes.get(word[-2:], ())))
            or (bool(self.prefixes) and word.startswith(self.prefixes.get(word[:2], ())))
            or (self.infix_pattern is not None and self.infix_pattern.search(word) is not None)
        )
        return is_match and not (self.exceptions is not None and word in self.exceptions)

    def contains_any(self, words: Iterable[str]) -> bool:
        """Return True if at least one of `words` matches."""
        return any(word in self for word in words)


def _group_affixes(affixes: Iterable[str], key_slice: slice) -> dict[str, tuple[str, ...]]:
    """Group `affixes` by the letters that `key_slice` selects from each."""
    groups: dict[str, tuple[str, ...]] = {}
    for affix in affixes:
        groups[affix[key_slice]] = (*groups.get(affix[key_slice], ()), affix)
    return groups


@dataclass(frozen=True, slots=True)
class Lexicon:
    """One language's word lists. Each field is a key in `words.toml`; the German file has the comments."""

    abbreviations: Terms
    honorifics: Terms
    particles: Terms
    roles: Terms
    adjectival_roles: Terms
    vague_roles: Terms
    qualifiers: Terms
    dated_qualifiers: Terms
    omissible_qualifiers: Terms
    kinship_terms: Terms
    female: Terms
    male: Terms
    she: Terms
    he: Terms
    leaders: Terms
    officials: Terms
    clergy: Terms
    young: Terms
    performers: Terms
    athletes: Terms
    parties: Terms
    clubs: Terms
    organisations: Terms
    events: Terms
    named_events: Terms
    event_prepositions: Terms
    calendar: Terms
    relative_time: Terms
    time_units: Terms
    deictic_modifiers: Terms
    openers: Terms
    back_references: Terms
    pronouns: Terms
    first_and_second_person: Terms
    demonstratives: Terms
    definite: Terms
    anaphoric_people: Terms
    anaphoric_things: Terms
    unique_referents: Terms
    continuations: Terms
    opinion: Terms
    evaluative_words: Terms
    asides: Terms
    neutral: Terms
    news_verbs: Terms
    attribution: Terms
    reported: Terms
    crime: Terms
    accident: Terms
    illness: Terms
    harm: Terms
    uniformed: Terms
    crowds: Terms
    accusations: Terms
    misdeeds: Terms
    uniformed_abuse: Terms
    crowd_abuse: Terms


@cache
def get_lexicon(language: str) -> Lexicon:
    """Return the word lists for `language`, read on first use. Raises `UnsupportedLanguageError`."""
    term_lists = _read_toml(language, "words.toml")
    return Lexicon(**{field.name: Terms.from_text(term_lists[field.name]) for field in fields(Lexicon)})


@dataclass(frozen=True, slots=True)
class Markers:
    """The function words and phrases that single rules test for. Each field is an optional key in `markers.toml`.

    `Terms` ignore case, and the strings in a tuple are exact forms.
    """

    # Roles and names
    tenure_qualifier: re.Pattern[str]
    """Matches the start of a word that marks a role as past, future or temporary."""
    title_links: tuple[str, ...]
    """Words within a title that do not end the scope of a tenure qualifier."""
    role_complement_markers: tuple[str, ...]
    """Words that start or continue a role's complement."""
    subject_articles: Terms
    """The nominative definite articles of people."""
    apposition_articles: Terms
    """Articles that may open an apposition."""
    possessive_prepositions: Terms
    """Prepositions before a possessor."""
    dependent_role_markers: tuple[str, ...]
    """Words after which a role belongs to another person than the one named."""
    conjunctions: tuple[str, ...]
    """The words for "and"."""
    location_prepositions: Terms
    """Prepositions after which a surname is more likely a location."""
    party_links: tuple[str, ...]
    """Two words between a name and its party."""
    event_articles: Terms
    """Articles before an event's name."""
    self_contained_prepositions: Terms
    """Prepositions that mean "at the event" without an article."""
    event_article_phrase: re.Pattern[str]
    """Matches a preposition and an article that together mean "at the event"."""

    # Context sentences
    press_review: re.Pattern[str]
    """Matches the start of the headline of a press review."""
    lead_openers: Terms
    """Openers that refer to nothing earlier in a story's first sentence."""
    attribution_openers: Terms
    """Words that open an attribution: "Wie die Polizei mitteilte"."""
    cataphoric_adverbs: Terms
    """Back references that refer forward when a comma follows: "wirbt dafür, dass"."""
    contrast_words: Terms
    """Back references that may refer to an earlier clause of their own sentence."""
    polite_pronouns: tuple[str, ...]
    """Pronouns that address the reader."""
    organisation_pronouns: Terms
    """Pronouns that may refer to an organisation."""
    ambiguous_pronouns: Terms
    """Pronouns that may refer to someone other than a name earlier in their sentence."""
    genitive_markers: tuple[str, ...]
    """Words that start a genitive after a noun."""
    genitive_articles: tuple[str, ...]
    """Words that start a genitive if they are tagged as an article."""
    statement_references: Terms
    """First words that refer to the previous statement: "Das teilte die Polizei mit"."""

    # Sensitive stories
    crime_phrase: re.Pattern[str]
    """Matches a phrase that indicates a crime."""
    accident_phrase: re.Pattern[str]
    """Matches a phrase that indicates an accident."""
    illness_phrase: re.Pattern[str]
    """Matches a phrase that indicates an illness."""
    crime_series_title: re.Pattern[str]
    """Matches the quoted title of a television crime series."""
    harmless_homographs: tuple[str, ...]
    """Forms that differ from a word for harm only by case: "betrug" means "amounted to"."""
    accusing_verbs: Terms
    """Verbs of attribution that do not make their neighbour a mere source."""
    opponent_prepositions: Terms
    """Prepositions before the accused."""
    criticism_links: tuple[str, ...]
    """Two words before the accused: "Kritik an der Polizei"."""
    agent_prepositions: Terms
    """Prepositions before the agent of a passive."""
    target_prepositions: Terms
    """Prepositions before the victim of an attack."""
    police_forces: Terms
    """Words for the police as an institution."""
    allegation_verbs: Terms
    """Words after a police force that introduce an allegation."""
    allegation_participles: Terms
    """The words for "accused"."""
    police_duties: Terms
    """Accusations that are also routine police work."""
    arrest_participles: Terms
    """The words for "arrested"."""
    court_phrases: tuple[str, ...]
    """Two words that mean "in court"."""
    passive_markers: Terms
    """Auxiliaries of the passive."""
    active_markers: Terms
    """Words that show an active clause despite such an auxiliary."""

    # Captions
    row_marker: re.Pattern[str]
    """Matches a position marker that applies to a whole row of people."""
    coordination: re.Pattern[str]
    """Matches a conjunction between two names, with its spaces."""
    subject_separator: re.Pattern[str]
    """Matches a conjunction between two subjects."""
    infinitive_markers: tuple[str, ...]
    """Words before an infinitive."""
    common_noun_stems: Terms
    """The first six letters of nouns that are too common to link a caption to an article."""
    sentence_article: re.Pattern[str]
    """Matches an article and a space at the start of a sentence."""
    at_sea: re.Pattern[str]
    """Matches a phrase that locates a scene at sea."""
    mountain_range_suffixes: tuple[str, ...]
    """The endings of a location that is so imprecise that a caption may still add the city."""
    negation: re.Pattern[str]
    """Matches a word whose scope would include an inserted location."""
    location_nouns: tuple[str, ...]
    """The endings of a verbless sentence that a location cannot follow."""
    copulas: tuple[str, ...]
    """Finite verbs that the tagger misses after a participle: "Gut besucht ist"."""
    claim_qualifier: re.Pattern[str]
    """Matches a negation or an attribution, which must not be deleted."""
    non_object_articles: tuple[str, ...]
    """Articles that do not start an object within a prepositional phrase."""
    companion_prepositions: tuple[str, ...]
    """Prepositions that name a companion when they follow a verb such as "spricht"."""
    event_complement: re.Pattern[str]
    """Matches the genitive after an event's noun in a headline."""


@cache
def get_markers(language: str) -> Markers:
    """Return the markers of `language` merged with those of its `included_languages`, read on first use.

    Raises `UnsupportedLanguageError` for an unknown language, and TypeError for a key that is not a field of `Markers`.
    """
    table = _read_toml(language, "markers.toml")
    tables = [table, *(_read_toml(code, "markers.toml") for code in table.get("included_languages", ()))]
    values: dict[str, Any] = {key: value for key, value in table.items() if key != "included_languages"}
    for field in fields(Markers):
        entries = [table[field.name] for table in tables if field.name in table]
        if field.type is Terms:
            values[field.name] = Terms.from_text(" ".join(entries))
        elif field.type == re.Pattern[str]:
            values[field.name] = re.compile("|".join(entries) or "(?!)")
        else:
            values[field.name] = tuple(*forms for forms in entries)
    return Markers(**values)


def _read_toml(language: str, file_name: str) -> dict[str, Any]:
    """Parse the TOML file `file_name` in the package of `language`."""
    return tomllib.loads((get_data_directory(language) / file_name).read_text(encoding="utf-8"))
