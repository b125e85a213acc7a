"""The interface to the models, whether Triton serves them or they run in-process. Importing it loads no torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol

MIN_CONFIDENCE = 0.5
"""A scene with a lower confidence must not be published without review."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Features:
    """The encoder's output for one image. It is stored with the photo in place of the pixels."""

    model: str
    """The id of the model that encoded the image, such as "news@3f9c1a"."""
    embedding: bytes
    """A unit vector in SigLIP 2's shared space, as little-endian float16."""
    encoder: str = ""
    """The id of the backbone. Any model with the same backbone can decode the embedding."""
    cues: bytes = b""
    """The decoder's visual features in the format of `embedding`; empty if the decoder's input is the embedding."""
    cue_source: str = ""
    """The `VisualFeatureConfig.id` of `cues`, such as "vgg16+resnet50"."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Slot:
    """A character range of a scene's text that a name may replace."""

    type: str
    """PER, LOC or ORG."""
    start: int
    end: int


@dataclass(frozen=True, slots=True, kw_only=True)
class Scene:
    """One generated sentence, without names, that describes an image."""

    text: str
    language: str
    model: str
    """The model id as in the record, prefixed with the language: "de-news@3f9c1a"."""
    confidence: float
    """From 0 to 1. Below `MIN_CONFIDENCE`, an editor should check the image."""
    people: int | None = None
    """0 for nobody, 1 for exactly one person, 2 for more; None if the count is uncertain."""
    slots: tuple[Slot, ...] = ()
    source: str = "decoder"
    """What produced the text: "decoder", or "phrasebook" for a kind of image that the decoder was not trained on."""


class Captioner(Protocol):
    """The scene model. Calls block, are thread-safe, and raise `UnavailableError` while the models are unreachable."""

    def get_model_id(self) -> str:
        """Return the id of the model that encodes new images, such as "news@3f9c1a"."""

    def encode(self, renditions: Sequence[bytes]) -> list[Features]:
        """Encode JPEG working renditions. Raises `BadInputError` if one cannot be decoded."""

    def describe(self, features: Sequence[Features], language: str) -> list[Scene | None]:
        """Generate a scene for each of `features`, with the version that encoded them or else a compatible one.

        An element is None if no served version supports both `language` and those features.
        """

    def embed_texts(self, texts: Sequence[str]) -> list[bytes]:
        """Embed `texts`, which must have no lone surrogates, in the space and the format of `Features.embedding`."""
