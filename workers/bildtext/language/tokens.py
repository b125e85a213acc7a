"""Tagged text as plain values, so that rules can use it without importing spaCy."""

from dataclasses import dataclass
from typing import NamedTuple

from bildtext.arrays import FloatArray
from bildtext.schema.analysis import EntityType, Mention
from bildtext.schema.span import Span

_ENTITY_TYPE_BY_LABEL: dict[str, EntityType] = {
    "PER": "PER",
    "PERSON": "PER",
    "LOC": "LOC",
    "GPE": "LOC",
    "FAC": "LOC",
    "ORG": "ORG",
    "EVENT": "EVENT",
}


class Token(NamedTuple):
    """A word or punctuation mark, with its character offsets and its grammatical annotations."""

    text: str
    """With quotation marks and apostrophes normalized to ASCII."""
    start: int
    end: int
    tag: str
    """STTS for German, Penn Treebank for English."""
    word_class: str = ""
    """A language-independent class such as "noun" or "finite"; empty for tags that no rule uses."""
    morph: str = ""
    """German only: "Case=Nom|Gender=Fem|Number=Sing"."""
    dep: str = ""
    head: int = -1
    """The index of the syntactic head within the paragraph. Only dependency parsing sets this and `dep`."""

    @property
    def lower(self) -> str:
        return self.text.lower()

    @property
    def is_capitalized(self) -> bool:
        return self.text[:1].isupper()


EMPTY_TOKEN = Token("", 0, 0, "")


class TokenSpan(NamedTuple):
    """An entity name that covers `tokens[start:stop]` of a sentence."""

    type: EntityType
    start: int
    stop: int


class NerPrediction(NamedTuple):
    """The output of spaCy's entity recognizer for a sentence, with one item or row per token."""

    labels: tuple[str, ...]
    """spaCy's entity label; empty outside entities."""
    is_continuation: tuple[bool, ...]
    """The token belongs to the same entity as the previous token."""
    vectors: FloatArray
    """Word vectors of length 1. They have no columns unless `Language.reads_ner_states`."""
    hidden_states: FloatArray
    """The output of the recognizer's encoder. It has no columns unless `Language.reads_ner_states`."""

    def slice_tokens(self, start: int, stop: int) -> NerPrediction:
        """Return the prediction for the tokens from index `start` up to, but excluding, `stop`."""
        return NerPrediction(*(column[start:stop] for column in self))  # type: ignore[arg-type]

    def decode_names(self) -> list[TokenSpan]:
        """Convert spaCy's per-token labels to token spans, dropping the labels that bildtext does not use."""
        names: list[TokenSpan] = []
        for index, (label, is_continuation) in enumerate(zip(self.labels, self.is_continuation, strict=True)):
            if label in _ENTITY_TYPE_BY_LABEL and is_continuation and names:
                names[-1] = names[-1]._replace(stop=index + 1)
            elif label in _ENTITY_TYPE_BY_LABEL:
                names.append(TokenSpan(_ENTITY_TYPE_BY_LABEL[label], index, index + 1))
        return names


@dataclass(frozen=True, slots=True)
class TaggedSentence:
    """A sentence's tokens and entity names. Token offsets are relative to `paragraph.text`."""

    paragraph: Span
    tokens: tuple[Token, ...]
    names: tuple[TokenSpan, ...] = ()

    def __getitem__(self, index: int) -> Token:
        """Return the token at `index`, or `EMPTY_TOKEN` if `index` is negative or past the end."""
        return self.tokens[index] if 0 <= index < len(self.tokens) else EMPTY_TOKEN

    def get_span(self, start: int = 0, stop: int | None = None) -> Span:
        """Return the source text and position of `tokens[start:stop]`; by default, of the whole sentence."""
        tokens = self.tokens[start:stop]
        start_offset, end_offset = tokens[0].start, tokens[-1].end
        return Span(
            self.paragraph.text[start_offset:end_offset], self.paragraph.field, self.paragraph.start + start_offset
        )

    def get_mention(self, name: TokenSpan) -> Mention:
        """Return the field and character offsets of `name` in the article."""
        span = self.get_span(name.start, name.stop)
        return Mention(span.field, span.start, span.end)

    def find_name_at(self, index: int) -> TokenSpan | None:
        """Return the entity name that covers the token at `index`, or None."""
        return next((name for name in self.names if name.start <= index < name.stop), None)

    def is_in_person_name(self, index: int) -> bool:
        """Return True if the token at `index` is part of a person's name."""
        name = self.find_name_at(index)
        return name is not None and name.type == "PER"
