"""The image encoder of one model version: the shared backbone, plus any others that its decoder needs."""

from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from bildtext.arrays import FloatArray, PixelArray
from bildtext.models.encoders import siglip
from bildtext.models.fusion import SHARED_BACKBONE
from bildtext.models.repository import Backbone, Manifest

type FeatureExtractor = Callable[[Sequence[PixelArray]], FloatArray]


def prefetch_encoders(manifest: Manifest) -> None:
    """Download and convert every backbone of `manifest` into the cache, so that no request waits for it.

    Blocks for minutes on first use. Raises `BildtextError` if a download or a conversion fails.
    """
    siglip.prefetch_backbone(manifest.backbone)
    for spec in manifest.cues.convnets:
        siglip.download_hub_file(spec, "model.safetensors")


def load_feature_extractor(name: str, shared_backbone: Backbone, device: str, *, grid: bool) -> FeatureExtractor:
    """Load the backbone `name`, one of `VisualFeatureConfig.extra_backbones`. Imports torch."""
    if name == SHARED_BACKBONE:
        from bildtext.models.encoders.siglip_grid import PatchGridEncoder

        return PatchGridEncoder(shared_backbone, device)
    from bildtext.models.encoders.convnets import ConvNet

    return partial(ConvNet(name, device), grid=grid)


class ImageEncoder:
    """Encodes images for `manifest`. The shared backbone always runs, because matching needs its embedding."""

    def __init__(self, manifest: Manifest, device: str = "cpu", threads: int = 0) -> None:
        self._config = manifest.cues
        self._tower = siglip.ImageTower(manifest.backbone, device, threads)
        self._extractors = {
            name: load_feature_extractor(name, manifest.backbone, device, grid=self._config.grid)
            for name in self._config.extra_backbones
        }

    def __call__(self, images: Sequence[PixelArray]) -> FloatArray:
        """Return [images, `Manifest.encoder_output_width`]: the embedding, then any separate decoder features."""
        embeddings = self._tower(images)
        if not self._extractors:
            return embeddings
        activations = {name: extractor(images) for name, extractor in self._extractors.items()}
        fused = self._config.fuse_features({SHARED_BACKBONE: embeddings} | activations)
        return np.concatenate([embeddings, fused], axis=1)
