"""Defines `Language`, through which all other packages reach the rules of a language."""

from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from bildtext.language.caption_rules import (
    Pattern,
    PersonPatterns,
    Phrases,
    SentencePatterns,
    get_month_names,
    get_weekday_names,
)
from bildtext.language.parsed_sentence import ParsedSentence
from bildtext.language.tokens import NerPrediction, TaggedSentence, Token, TokenSpan
from bildtext.schema.sourced_text import Edit, SourcedText
from bildtext.schema.span import Span


class RoleWord(NamedTuple):
    """The lemma and grammatical form of a word for an office or a profession."""

    lemma: str
    """The masculine nominative, in lower case."""
    is_nominative: bool
    """The form can be a nominative singular."""
    is_feminine: bool = False
    needs_article: bool = False
    """The form has a weak adjective ending, which requires a definite article: "der Vorsitzende"."""


@dataclass(frozen=True, slots=True)
class Role:
    """A person's role as the text words it, and the positions in which a caption may print it.

    `before_name`, `article` and `after_name` become the `role_*` fields of `ArticleEntity`.
    """

    span: Span
    role_word: RoleWord
    before_name: bool = False
    article: str = ""
    after_name: bool = False

    @property
    def is_printable(self) -> bool:
        """Whether a caption may print the role before or after the name."""
        return self.before_name or self.after_name or bool(self.article)


@dataclass(frozen=True, kw_only=True)
class Language:
    """The phrases, patterns and grammar rules of one language. A rule with a default is disabled by that default."""

    code: str
    tags_by_word_class: Mapping[str, str]
    """The space-separated tags of the spaCy model for each value of `Token.word_class`."""
    content_word: Pattern
    """Matches the words from which an article's topic is predicted."""

    # Names
    find_names: Callable[[Sequence[tuple[TaggedSentence, NerPrediction]]], Iterable[Iterable[TokenSpan]]]
    """Returns the untrimmed names of each sentence, given spaCy's prediction for it."""
    reads_ner_states: bool = False
    """True if `find_names` needs `NerPrediction.vectors` and `hidden_states`, which cost a second forward pass."""
    strips_article_from_names: bool = False
    is_plausible_person: Callable[[Sequence[Token]], bool] = lambda _: True
    """Returns False for the tokens of a trimmed name that cannot be a person's."""
    retype_names: Callable[[Sequence[TaggedSentence]], Sequence[TaggedSentence]] = lambda sentences: sentences
    """Corrects the types of an article's names from their use in all its sentences."""
    has_open_compounds: bool = False
    """True if consecutive nouns form one compound, as in "school board"."""
    genitive_suffix: str = ""
    """The letter that a name takes in the genitive without an apostrophe."""
    genitive_characters: str = ""
    """The last characters with which a name before a noun may be a genitive."""
    is_unmarked_genitive: Callable[[TaggedSentence, TokenSpan, Collection[tuple[str, str]]], bool] = lambda *_: False
    """Given the (type, case-folded text) of the article's names, returns True if a name ends in `genitive_suffix`."""
    strip_inflection: Callable[[str], str] = lambda word: word
    """Removes the case ending from a case-folded word of a name."""

    # Roles and events
    find_role_word: Callable[[str], RoleWord | None]
    """Returns the lemma and form of a word for an office or a profession, or None for any other word."""
    find_title: Callable[[TaggedSentence, int], Role | None]
    """Returns the title that ends at the given token index, before a name."""
    has_period_after_honorific: bool = False
    """True if the period of an abbreviated title can be a token of its own."""
    has_apposition_endings: Callable[[Token, Sequence[Token], RoleWord], bool] = lambda *_: True
    """Given the token before a role, its modifiers and its role word, returns True if it can follow a name as it is."""
    is_male_role: Callable[[RoleWord], bool] = lambda _: False
    """Returns True if a role word that is not feminine shows that its holder is male."""
    is_event_modifier: Callable[[TaggedSentence, int], bool] = lambda *_: False
    """Returns True if the token at the given index can precede the head word within an event's name."""
    find_event_end: Callable[[TaggedSentence, int], int | None] = lambda _, index: index
    """Given the index after an event's head word, returns the index after its name, or None if it is no event."""

    # Context sentences
    subject_pronouns: Collection[str] = ()
    """The pronouns that may refer to a name earlier in their own clause."""
    is_factual_report: Callable[[TaggedSentence, Sequence[int]], bool] = lambda *_: True
    """Given a teaser sentence and the indexes of its unquoted tokens, returns False if it reports no fact."""
    has_agreement_error: Callable[[Sequence[Token]], bool] = lambda _: False

    # Captions
    phrases: Phrases
    person_patterns: PersonPatterns
    sentence_patterns: SentencePatterns
    verb_second: bool = False
    """True if the finite verb is the second constituent of a main clause and the last of a subordinate clause."""
    build_location_phrase: Callable[[SourcedText, str], SourcedText | None]
    """Given a name and its field of `Place`, returns a phrase such as "in Kiel", or None if the grammar is unknown."""
    event_prepositions: Mapping[str, str] = frozendict()
    """The preposition and article before an event's name, by the suffix of its first word."""
    reports_news: Callable[[ParsedSentence], bool] = lambda _: False
    """Returns True if the tense or the predicate of a sentence shows that it does not describe an image."""
    lacks_visual_cue: Callable[[ParsedSentence], bool] = lambda _: False
    """Returns True if neither the verb nor a setting shows that a sentence describes an image."""
    find_punctuation_edits: Callable[[ParsedSentence], Sequence[Edit]] = lambda _: ()
    """Returns the unambiguous corrections of a description's punctuation."""
    proofread_sentence: Callable[[ParsedSentence], bool] = lambda _: False
    """Returns True if a description has a grammar error that an editor must correct."""
    is_misspelt_word: Callable[[str], bool] = lambda _: False
    is_misspelt_location: Callable[[str], bool] = lambda _: False
    """Returns True if a location's name is not exempt from `is_misspelt_word`, as other names are."""

    @cached_property
    def word_classes(self) -> Mapping[str, str]:
        """The value of `Token.word_class` for each tag."""
        return {tag: word_class for word_class, tags in self.tags_by_word_class.items() for tag in tags.split()}

    @cached_property
    def months(self) -> tuple[str, ...]:
        """The names of the months, starting with January."""
        return get_month_names(self.code)

    @cached_property
    def weekdays(self) -> tuple[str, ...]:
        """The names of the weekdays, starting with Monday."""
        return get_weekday_names(self.code)
