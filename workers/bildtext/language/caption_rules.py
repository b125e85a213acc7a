"""Defines the phrases and patterns that the caption rules need from a language. `de` and `en` supply them."""

import re
from dataclasses import dataclass

from babel import Locale

type Pattern = re.Pattern[str]


def get_month_names(language: str) -> tuple[str, ...]:
    """Return the full names of the months in `language`, starting with January."""
    return tuple(name for _, name in sorted(Locale(language).months["format"]["wide"].items()))


def get_weekday_names(language: str) -> tuple[str, ...]:
    """Return the full names of the weekdays in `language`, starting with Monday."""
    return tuple(name for _, name in sorted(Locale(language).days["format"]["wide"].items()))


def build_alternation(word_list: str) -> str:
    """Return a regex group that matches any entry of the whitespace-separated `word_list`.

    Each entry is a regex fragment, in which an underscore stands for a space.
    """
    return f"(?:{'|'.join(word_list.split()).replace('_', ' ')})"


def compile_word_pattern(word_list: str) -> Pattern:
    """Compile a case-insensitive pattern that matches any entry of `word_list` as a whole word."""
    return re.compile(rf"(?<![\w-]){build_alternation(word_list)}(?![\w-])", re.IGNORECASE)


@dataclass(frozen=True, slots=True, kw_only=True)
class Phrases:
    """The fixed phrases that bildtext adds to a caption."""

    conjunction: str
    pictured: str
    also_pictured: str
    credit: str
    archive: str
    archive_of_year: str
    illustration: str
    at_game: str
    versus: str
    against: str
    taken: str
    """Joins a location to a phrase that has no verb."""
    taken_sentence: str
    """Starts a separate sentence that gives the location."""
    seen: str
    """Replaces a verb that is uninformative on its own."""
    location: str
    """Introduces a location whose preposition is unknown."""
    date: str
    """A format string with the fields `day`, `month`, `year` and `month_name`."""


@dataclass(frozen=True, slots=True, kw_only=True)
class PersonPatterns:
    """Patterns that identify who is, or is not, in an image."""

    civilian: Pattern
    child: Pattern
    uniformed: Pattern
    crowd: Pattern
    escorted: Pattern
    """Matches a verb and determiner that show uniformed staff acting on a person, whatever noun follows."""
    collective_noun: Pattern
    """Matches a singular noun for a crowd."""
    individual_determiner: Pattern
    """Matches an article or number that refers to individuals."""
    office: Pattern
    """Matches a title or party that marks a named person as a public figure."""
    institution: Pattern
    public_body: Pattern
    likeness: Pattern
    """Matches up to the first name that is on a mask, poster or statue."""
    depicted: Pattern
    """Matches in a clause whose people are all on a poster, a screen or an image within the image."""
    clause_boundary: Pattern
    """Matches between two clauses that each have their own people."""
    absent: Pattern
    """Matches the text after the name of a person who is said to be absent."""
    owner: Pattern
    """Matches the text before a name that is only a possessor: "Tochter von"."""
    non_person: Pattern
    """Matches the text before the name of a ship, storm, animal or film character."""
    shows: Pattern
    """Matches the text before the person in "Das Foto zeigt …"."""
    row_separator: Pattern
    """Matches the text between two people in a left-to-right list."""
    female: Pattern
    male: Pattern
    pronoun: Pattern
    profession: Pattern
    """Matches a role that lasts for years, unlike an office or a club membership."""

    def infer_sex(self, text: str) -> str:
        """Return "f" if `text` has only female nouns, "m" if it has only male ones, and otherwise an empty string."""
        female, male = self.female.search(text), self.male.search(text)
        return "f" if female and not male else "m" if male and not female else ""


@dataclass(frozen=True, slots=True, kw_only=True)
class SentencePatterns:
    """Patterns that classify a sentence and locate its parts."""

    visual: Pattern
    """Matches words that refer to the image."""
    descriptive_verb: Pattern
    """Matches finite verbs that are typical of captions, which the tagger often misses."""
    reporting_verb: Pattern
    """Matches a verb that, as the main verb, reports news or gives advice."""
    posture_verb: Pattern
    """Matches a verb after which a phrase with "with" still describes the subject's appearance."""
    empty_verb: Pattern
    """Matches a final verb that adds nothing to a scene."""
    news: Pattern
    """Matches a claim that no image can show."""
    opinion: Pattern
    """Matches a demand that has no attribution."""
    continuation: Pattern
    """Matches the start of a sentence that continues the description."""
    attribution: Pattern
    """Matches the start of a sentence that gives the source of the previous one."""
    game: Pattern
    """Matches a mention of the game, after which the teams' names may be inserted."""
    off_pitch: Pattern
    """Matches an event that is related to a game but is not the game, such as a press conference."""
    time_phrase: Pattern
    """Matches a time phrase after the verb, which the fixture follows: "nach dem Sieg"."""
    occasion: Pattern
    """Matches the end of a verbless phrase that a location can follow directly."""
    locative_preposition: Pattern
    """Matches the text before a location name that says where the photo was taken."""
    clause: Pattern
    """Matches the start of an optional clause."""
    adjunct: Pattern
    """Matches the start of an optional prepositional phrase."""
    day: Pattern
    """Matches a full date, with the groups `day`, `month` and `year`."""
    other_day: Pattern
    """Matches the text before a date that is not the photo's."""
    year: Pattern
    """Matches a statement of the photo's year, with the group `year`."""
    weekday: Pattern
    typo: Pattern
    """Matches an ungrammatical word sequence."""
