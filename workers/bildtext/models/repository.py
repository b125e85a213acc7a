"""The model repository on disk: numbered versions, each with a manifest."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Self

import numpy as np
from pydantic import TypeAdapter, ValidationError

from bildtext.arrays import FloatArray
from bildtext.errors import BildtextError
from bildtext.models.fusion import VisualFeatureConfig
from bildtext.models.interface import Features

ENCODER, DECODER, TEXT_EMBEDDER, ENSEMBLE = "encoder", "decoder", "text_embedder", "scene"
MODEL_NAME_PATTERN = r"^[a-z0-9-]{1,40}$"
MANIFEST_FILE = "manifest.json"
BAD_INPUT_PREFIX = "refused: "
"""Starts the error message of a served model that rejects its input, as opposed to a server failure."""
SERVED_VERSION_COUNT = 2
"""As `version_policy` in the config.pbtxt files: the newest version, and the one that encoded the photos in flight."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Backbone:
    """A frozen image and text encoder on the model hub."""

    name: str = "google/siglip2-base-patch16-224"
    revision: str = "75de2d55ec2d0b4efc50b3e9ad70dba96a7b2fa2"
    dimensions: int = 768

    @property
    def id(self) -> str:
        """The identifier that is stored in `Features.encoder`, such as "siglip2-base-patch16-224@75de2d"."""
        return f"{self.name.rpartition('/')[2]}@{self.revision[:6]}"


@dataclass(frozen=True, slots=True, kw_only=True)
class Manifest:
    """The content of `manifest.json`: the id, languages and encoders of one model version."""

    model: str
    """The model id: the experiment's name and the start of the weights' SHA-256, such as "news@3f9c1a"."""
    languages: tuple[str, ...]
    backbone: Backbone
    cues: VisualFeatureConfig = field(default_factory=VisualFeatureConfig)
    """The visual features that the decoder takes."""

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Read the manifest in `directory`. Raises `BildtextError` if it is missing or invalid."""
        try:
            return cls.from_json((directory / MANIFEST_FILE).read_bytes())
        except (OSError, ValidationError) as error:
            raise BildtextError(f"{directory} holds no exported model: {error}") from error

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        """Parse the content of a manifest file. Raises `ValidationError` if it is invalid."""
        return TypeAdapter(cls).validate_json(data)

    def to_json(self) -> bytes:
        """Serialize the manifest as the content of its file."""
        return TypeAdapter(Manifest).dump_json(self, indent=2) + b"\n"

    @property
    def extra_feature_width(self) -> int:
        """The number of values that the encoder outputs after the embedding."""
        return self.cues.compute_width(self.backbone.dimensions) if self.cues.extra_backbones else 0

    @property
    def encoder_output_width(self) -> int:
        """The number of values that the encoder outputs for one image."""
        return self.backbone.dimensions + self.extra_feature_width

    def build_features(self, encoder_output: bytes) -> Features:
        """Split one image's packed `encoder_output` into the embedding and the decoder's separate features."""
        split_index = 2 * self.backbone.dimensions
        embedding, extra_features = encoder_output[:split_index], encoder_output[split_index:]
        return Features(
            model=self.model,
            embedding=embedding,
            encoder=self.backbone.id,
            cues=extra_features,
            cue_source=self.cues.id if extra_features else "",
        )

    def build_decoder_input(self, features: Features) -> bytes:
        """Return `features` as this version's packed encoder output, with zeros for visual features that they lack."""
        is_compatible = features.cue_source == self.cues.id and len(features.cues) == 2 * self.extra_feature_width
        return features.embedding + (features.cues if is_compatible else bytes(2 * self.extra_feature_width))

    def select_visual_features(self, encoder_outputs: FloatArray) -> FloatArray:
        """Return the columns of `encoder_outputs` that the decoder takes: the extra features, else the embedding."""
        width = self.extra_feature_width
        return np.ascontiguousarray(encoder_outputs[:, -width:]) if width else encoder_outputs


def get_triton_model_name(component: str, model: str | None) -> str:
    """Return the Triton and directory name of `component`: "decoder" by default, "m9_decoder" for `model` "m9"."""
    return f"{model}_{component}" if model else component


def get_default_repository() -> Path:
    """Return the path of the shipped repository: inside the package in a wheel, at the root in a checkout."""
    package_directory = Path(__file__).resolve().parents[1]
    packaged_repository = package_directory / "model_repository"
    return packaged_repository if packaged_repository.is_dir() else package_directory.parents[1] / "model_repository"


def list_versions(repository: Path, model: str | None = None) -> list[int]:
    """Return the version numbers of `model` in `repository`, oldest first."""
    directories = (repository / get_triton_model_name(DECODER, model)).glob("*")
    return sorted(int(directory.name) for directory in directories if directory.name.isdecimal())


def read_served_manifests(
    repository: Path, pinned_version: int | None = None, model: str | None = None
) -> dict[int, Manifest]:
    """Return the manifests, by version, that Triton would serve from `repository`, or only that of `pinned_version`.

    Raises `BildtextError` if the repository, `model` or `pinned_version` does not exist.
    """
    versions = list_versions(repository, model)
    if model and not versions:
        decoder_directories = repository.glob(get_triton_model_name(DECODER, "*"))
        other_models = sorted(directory.name.partition("_")[0] for directory in decoder_directories)
        raise BildtextError(f"{repository} has no model {model!r}, only {', '.join(['the default', *other_models])}")
    if not versions:
        raise BildtextError(f"{repository} is not a model repository: it has no numbered directory under {DECODER}/")
    if pinned_version is not None and pinned_version not in versions:
        raise BildtextError(f"{repository} has no version {pinned_version}, only {', '.join(map(str, versions))}")
    served_versions = versions[-SERVED_VERSION_COUNT:] if pinned_version is None else [pinned_version]
    decoder_directory = repository / get_triton_model_name(DECODER, model)
    return {version: Manifest.from_directory(decoder_directory / str(version)) for version in served_versions}


def select_version(features: Features, language: str, manifests: Mapping[int, Manifest]) -> int | None:
    """Return the version that encoded `features`, or else the newest one with the same backbone.

    Returns None if no such version supports `language`, or if `features` has the wrong length or non-finite values.
    """
    packed_values = features.embedding + features.cues
    is_valid = len(packed_values) % 2 == 0 and np.isfinite(np.frombuffer(packed_values, "<f2")).all()
    candidates = [
        version
        for version, manifest in manifests.items()
        if is_valid
        and language in manifest.languages
        and len(features.embedding) == 2 * manifest.backbone.dimensions
        and (features.model == manifest.model or features.encoder == manifest.backbone.id)
    ]
    return max(candidates, key=lambda version: (manifests[version].model == features.model, version), default=None)
