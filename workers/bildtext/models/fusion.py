"""A decoder's visual features (the paper's "visual cues"): which frozen backbones run, and how they are fused."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np

from bildtext.arrays import FloatArray, normalize_vectors

SHARED_BACKBONE = "siglip2"
"""The backbone that every model runs, because matching and the phrasebook work in its embedding space."""
GRID_SIZE = 7
"""The number of cells along each side of a feature grid, as in a convolutional network's last feature map."""


class ConvNetSpec(NamedTuple):
    """A convolutional network on the model hub, with the widths of its pooled output and its last feature map."""

    name: str
    revision: str
    pooled_width: int
    channel_count: int


CONVNETS = {
    "vgg16": ConvNetSpec("timm/vgg16.tv_in1k", "b8d8aa2dd860af9233c8c67385a8097fd6c35d3f", 4096, 512),
    "resnet50": ConvNetSpec("timm/resnet50.a1_in1k", "767268603ca0cb0bfe326fa87277f19c419566ef", 2048, 2048),
}


@dataclass(frozen=True, slots=True, kw_only=True)
class VisualFeatureConfig:
    """The backbones of a decoder and their fusion: `cues` in a manifest, `visual_cues` in an experiment."""

    backbones: tuple[Literal["siglip2", "vgg16", "resnet50"], ...] = ("siglip2",)
    fusion: Literal["sum", "product", "concatenation"] = "sum"
    grid: bool = False
    """Whether to keep one vector for each grid cell of the image, for a decoder with attention."""

    def __post_init__(self) -> None:
        if not self.backbones or len(set(self.backbones)) < len(self.backbones):
            raise ValueError(f"backbones must be non-empty and unique, got {self.backbones}")

    @property
    def extra_backbones(self) -> list[str]:
        """The backbones that run in addition to the shared tower. If empty, the decoder's input is the embedding."""
        return [name for name in self.backbones if name != SHARED_BACKBONE or self.grid]

    @property
    def convnets(self) -> list[ConvNetSpec]:
        """The convolutional networks among `backbones`."""
        return [CONVNETS[name] for name in self.backbones if name != SHARED_BACKBONE]

    @property
    def id(self) -> str:
        """The identifier that is stored in `Features.cue_source`, such as "vgg16+resnet50"."""
        separator = {"sum": "+", "product": "*", "concatenation": "|"}[self.fusion]
        return separator.join(self.backbones) + " grid" * self.grid

    def compute_width(self, shared_dimensions: int) -> int:
        """Return the length of a vector from `fuse_features`, given the width of the shared backbone."""
        widths = [spec.channel_count if self.grid else spec.pooled_width for spec in self.convnets]
        widths += [shared_dimensions] * (SHARED_BACKBONE in self.backbones)
        cell_count = GRID_SIZE * GRID_SIZE if self.grid else 1
        return (sum(widths) if self.fusion == "concatenation" else max(widths)) * cell_count

    def fuse_features(self, activations: Mapping[str, FloatArray]) -> FloatArray:
        """Fuse each backbone's `activations`, [images, width] or [images, cells, channels], to a unit vector per image.

        Every backbone has the same weight. For a sum or product, shorter vectors are tiled to the longest one's length.
        """
        parts = [np.asarray(activations[name], np.float32) for name in self.backbones]
        if self.fusion != "concatenation":
            columns = np.arange(max(part.shape[-1] for part in parts))
            parts = [part if part.shape[-1] == len(columns) else part[..., columns % part.shape[-1]] for part in parts]
        fused, *other_parts = map(_normalize_per_image, parts)
        if self.fusion == "concatenation":
            fused = np.concatenate([fused, *other_parts], axis=-1)
        else:
            for part in other_parts:
                fused = fused + part if self.fusion == "sum" else fused * part
        return (_normalize_per_image(fused) if other_parts else fused).reshape(len(fused), -1)


def _normalize_per_image(activations: FloatArray) -> FloatArray:
    """Scale each image's activations, over all their axes, to norm 1. A product of sparse activations may stay 0."""
    return normalize_vectors(activations.reshape(len(activations), -1)).reshape(activations.shape)
