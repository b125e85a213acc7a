"""Configuration of the decoders, their beam search and the routing between decoder and phrasebook.

The field names are keys of `design.json` and of experiment files, so they cannot change. Importing this loads no torch.
"""

from dataclasses import dataclass
from typing import Annotated, Literal

from pydantic import Tag


@dataclass(frozen=True, slots=True, kw_only=True)
class TransformerConfig:
    """The sizes of a `TransformerDecoder`."""

    kind: Literal["transformer"] = "transformer"
    width: int = 256
    """The width of the word embeddings and of the residual stream."""
    layers: int = 3
    heads: int = 4
    hidden: int = 768
    """The inner width of each block's feed-forward network."""
    max_tokens: int = 24


@dataclass(frozen=True, slots=True, kw_only=True)
class RecurrentConfig:
    """The sizes that all recurrent decoders share."""

    width: int = 256
    """The width of the hidden state."""
    word_width: int = 256
    """The width of the word embeddings."""
    dropout: float = 0.5
    max_tokens: int = 24


@dataclass(frozen=True, slots=True, kw_only=True)
class MergeConfig(RecurrentConfig):
    """The sizes of a `MergeDecoder`."""

    kind: Literal["merge"] = "merge"
    word_width: int = 50


@dataclass(frozen=True, slots=True, kw_only=True)
class ShowAndTellConfig(RecurrentConfig):
    """The sizes of a `ShowAndTellDecoder`."""

    kind: Literal["show-and-tell"] = "show-and-tell"


@dataclass(frozen=True, slots=True, kw_only=True)
class SoftAttentionConfig(RecurrentConfig):
    """The sizes of a `SoftAttentionDecoder`."""

    kind: Literal["attention"] = "attention"
    attention_width: int = 64
    coverage: float = 0.02
    """The weight of the doubly stochastic penalty, which pushes each cell's attention over a sentence to sum to 1."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ChecklistConfig(RecurrentConfig):
    """The sizes of a `ChecklistDecoder`."""

    kind: Literal["checklist"] = "checklist"
    items: int = 3
    """The maximum agenda length in training, where the agenda is sampled from each caption's own words."""


DecoderConfig = (
    Annotated[TransformerConfig, Tag("transformer")]
    | Annotated[MergeConfig, Tag("merge")]
    | Annotated[ShowAndTellConfig, Tag("show-and-tell")]
    | Annotated[SoftAttentionConfig, Tag("attention")]
    | Annotated[ChecklistConfig, Tag("checklist")]
)
"""The decoders that can be exported, tagged for `get_decoder_kind`. Training extends the union, so it is no `type`."""


def get_decoder_kind(config: object) -> str:
    """Return the `kind` of a decoder configuration or of its raw dict, where it defaults to "transformer"."""
    return str(config.get("kind", "transformer") if isinstance(config, dict) else getattr(config, "kind", None))


@dataclass(frozen=True, slots=True, kw_only=True)
class DetectorConfig:
    """The parameters of a `DetectorGuidedDecoder`, stored under the key `guide`."""

    words: int = 520
    """The number of tokens that have a detector, counted from the most frequent."""
    pull: float = 2.0
    """The logit bonus of a word during the search, per unit of its detector's probability."""
    least: float = 0.43
    """The cost of each word in a sentence's score, and so the probability above which a word raises that score."""
    fluency: float = 0.03
    """The weight of the decoder's log-probability in a sentence's score."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchConfig:
    """The parameters of beam search and of the vote among its hypotheses, stored under the key `search`."""

    width: int = 8
    """The number of beams."""
    margin: float = 6.0
    """Hypotheses within this log-probability of the best one take part in the vote."""
    word_bonus: float = 0.5
    """Added to a hypothesis's log-probability for each word, to offset the decoder's preference for short sentences."""
    least_end: float = 0.1
    """The minimum probability of `END` at which a sentence may end. Without it, the short hypotheses are fragments."""
    temperature: float = 1.5
    """The softmax temperature of the vote weights."""
    expectation: float = 0.0
    """The weight of the `PhraseReranker` score, which is added to the vote. With 0, no reranker is fitted."""
    doubt: float = 1.0
    """The exponent applied to a sentence's confidence. A decoder that was fine-tuned on CIDEr is overconfident."""


@dataclass(frozen=True, slots=True, kw_only=True)
class RoutingConfig:
    """The thresholds that select decoder or phrasebook, and the phrasebook's level of detail; the key `choice`."""

    familiar: float = 0.74
    """The decoder only gets images with at least this cosine similarity to a centroid of its training images."""
    least_echo: float = 0.1
    """For an image without people: the minimum probability of the phrases that share a word with the decoder's text."""
    lead: float = 0.52
    """A phrasebook sentence replaces a low-confidence decoder sentence if its confidence is higher by this margin."""
    detail: float = 0.5
    """The minimum probability at which a sentence about a location or object replaces its less specific parent."""
    action: float = 0.45
    """As `detail`, for the first statement about people. It is low because the parent states nothing."""
    circumstance: float = 0.65
    """As `detail`, for further statements about people. It is high: lecterns and microphones are often hallucinated."""
    subject: float = 0.8
    """The minimum fraction of a subject's probability at which a child replaces it: "a man" for "a person"."""
    claim: float = 0.8
    """The minimum probability of each separately checked claim, such as speaking, sitting or being one of two."""
    people: float = 0.7
    """The minimum probability at which `Scene.people` is set."""
