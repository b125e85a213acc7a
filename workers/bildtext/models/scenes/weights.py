"""A trained model as files: two of tensors and one of configuration. Loading them executes no code."""

import hashlib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Annotated, Any, Self

import numpy as np
from pydantic import Discriminator, TypeAdapter, ValidationError
from safetensors import SafetensorError
from safetensors.numpy import load_file, save

from bildtext.arrays import FloatArray
from bildtext.errors import BildtextError
from bildtext.models.decoders.config import DecoderConfig, DetectorConfig, RoutingConfig, SearchConfig, get_decoder_kind
from bildtext.models.scenes.phrasebook import PhraseSet

CONFIG_FILE = "design.json"
DECODER_TENSORS_FILE = "decoder.safetensors"
ROUTER_TENSORS_FILE = "lookout.safetensors"
WEIGHT_FILES = (CONFIG_FILE, DECODER_TENSORS_FILE, ROUTER_TENSORS_FILE)


@dataclass(frozen=True, slots=True, kw_only=True)
class ModelConfig:
    """The content of `design.json`; the field names are its keys."""

    decoder: Annotated[DecoderConfig, Discriminator(get_decoder_kind)]
    search: SearchConfig
    choice: RoutingConfig
    """The thresholds for routing between decoder and phrasebook."""
    words: dict[str, tuple[str, ...]]
    """Each language's vocabulary, the most frequent word first."""
    phrases: PhraseSet
    expected: dict[str, tuple[str, ...]] = field(default_factory=dict)
    """By language, the n-grams that the `PhraseReranker` scores."""
    guide: DetectorConfig | None = None
    """The word detectors' parameters, if the decoder has detectors."""


@dataclass(frozen=True, slots=True)
class Weights:
    """A trained model in memory. Tensors are float32 here and float16 in the files."""

    config: ModelConfig
    decoder_tensors: dict[str, FloatArray]
    router_tensors: dict[str, FloatArray]
    """The tensors that `SceneRouter` applies to an embedding: centroids, classifiers, probes and rerankers."""

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Read `WEIGHT_FILES` from `directory`. Raises `BildtextError` if one is missing or invalid."""
        try:
            config = TypeAdapter(ModelConfig).validate_json((directory / CONFIG_FILE).read_bytes())
            tensors = [
                _cast_tensors(load_file(directory / name), np.float32)
                for name in (DECODER_TENSORS_FILE, ROUTER_TENSORS_FILE)
            ]
        except (OSError, ValidationError, SafetensorError) as error:
            raise BildtextError(f"the weights in {directory} cannot be read: {error}") from error
        return cls(config, *tensors)

    def write_files(self, directory: Path) -> None:
        """Write `WEIGHT_FILES` into `directory`, rounding the tensors to float16."""
        (directory / CONFIG_FILE).write_bytes(TypeAdapter(ModelConfig).dump_json(self.config) + b"\n")
        (directory / DECODER_TENSORS_FILE).write_bytes(save(_cast_tensors(self.decoder_tensors, np.float16)))
        (directory / ROUTER_TENSORS_FILE).write_bytes(save(_cast_tensors(self.router_tensors, np.float16)))


def compute_fingerprint(directory: Path) -> str:
    """Return the first six hex digits of the SHA-256 of `WEIGHT_FILES` in `directory`; they end a model id."""
    return hashlib.sha256(b"".join((directory / name).read_bytes() for name in WEIGHT_FILES)).hexdigest()[:6]


def _cast_tensors(tensors: dict[str, Any], dtype: type) -> dict[str, Any]:
    return {name: np.ascontiguousarray(tensor, dtype) for name, tensor in tensors.items()}
