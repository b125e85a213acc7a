"""A parsed caption sentence as plain values: tokens, names, subject, main verb and subordinate clauses."""

import re
from dataclasses import dataclass

from bildtext.language.tokens import Token
from bildtext.schema.analysis import ArticleEntity
from bildtext.schema.sourced_text import SourcedText

_BRACKETS = re.compile(r"(?:\s?\(_*\))*")
VERB_CLASSES = ("finite", "verb")
_PRONOUNS_AFTER_VERB = re.compile(r"(?:\s(?:sich|es|er|sie|ihn|ihm|ihnen|man|einander)\b(?!\s[A-ZÄÖÜ]\w+\sund))*")


@dataclass(frozen=True, slots=True)
class NameSpan:
    """A named entity in a sentence, with character offsets."""

    type: str
    text: str
    start: int
    end: int
    entity: ArticleEntity | None = None
    """What the sentence says about the entity, such as a person's role."""


@dataclass(frozen=True, slots=True)
class ParsedSentence:
    """A sentence of a description or a scene, with its parse. All offsets are characters of `text`."""

    sourced_text: SourcedText
    text: str
    masked_text: str
    """`text` with the contents of brackets and quotation marks replaced by underscores."""
    tokens: tuple[Token, ...] = ()
    """The tokens outside brackets and quotation marks."""
    names: tuple[NameSpan, ...] = ()
    verb: Token | None = None
    """The finite verb of the main clause."""
    subordinate_tokens: frozenset[Token] = frozenset()
    subject_tokens: frozenset[Token] = frozenset()
    """The tokens that the dependency parser assigns to a subject."""

    @property
    def people(self) -> list[NameSpan]:
        """The names of type PER."""
        return [name for name in self.names if name.type == "PER"]

    @property
    def is_unparsed(self) -> bool:
        """True if the sentence starts with a word but has no tokens, because a size limit prevented parsing."""
        return not self.tokens and bool(re.match(r"[^\W\d]", self.masked_text))

    @property
    def end(self) -> int:
        """The offset of the final full stop, or the length of the text if there is none."""
        return len(self.text.removesuffix("."))

    @property
    def start(self) -> int:
        """The offset after a lead-in that ends in a colon, or 0 if there is none."""
        colon_offset = self.masked_text.rfind(": ", 0, self.verb.start if self.verb else None)
        return colon_offset + 2 if colon_offset >= 0 else 0

    @property
    def is_inverted(self) -> bool:
        """True if a constituent other than the subject comes first."""
        first = self.get_tokens(self.start, len(self.text))[:1]
        return bool(
            self.verb and first and (first[0].word_class in ("preposition", "adverb", "verb") or first[0].tag == "KOUS")
        )

    @property
    def adverbial_offset(self) -> int:
        """The first offset after the finite verb at which German word order allows an adverbial."""
        end = self.verb.end if self.verb else self.end
        pronouns = _PRONOUNS_AFTER_VERB.match(self.masked_text, end)
        return pronouns.end() if pronouns else end

    def get_tokens(self, start: int, end: int) -> list[Token]:
        """Return the tokens that begin in the character range [`start`, `end`)."""
        return [token for token in self.tokens if start <= token.start < end]

    def has_verb(self, start: int, end: int) -> bool:
        """Return True if a finite or non-finite verb begins in the character range [`start`, `end`)."""
        return any(token.word_class in VERB_CLASSES for token in self.get_tokens(start, end))

    def is_in_main_clause(self, offset: int) -> bool:
        """Return True if the character at `offset` is outside all subordinate clauses."""
        preceding_tokens = self.get_tokens(0, offset + 1)
        return not (preceding_tokens and preceding_tokens[-1] in self.subordinate_tokens)

    def is_proper_name(self, name: NameSpan) -> bool:
        """Return True if `name` has a proper-noun tag or several capitalised tokens.

        This filters the NER model's output, which labels many rare nouns as names.
        """
        tokens = self.get_tokens(name.start, name.end)
        return any(token.word_class == "name" for token in tokens) or sum(token.is_capitalized for token in tokens) > 1

    def is_enclosed(self, offset: int) -> bool:
        """Return True if the character at `offset` is inside brackets or quotation marks."""
        return self.masked_text[offset] != self.text[offset]


def skip_brackets(sentence: ParsedSentence, offset: int) -> int:
    """Return the offset after the bracketed groups that start at `offset`, or `offset` if there are none."""
    brackets = _BRACKETS.match(sentence.masked_text, offset)
    return brackets.end() if brackets else offset
