"""Frozen VGG16 and ResNet50 from timm. Imported only for a model whose visual features include one of them."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import timm
import torch

from bildtext.arrays import FloatArray, PixelArray
from bildtext.models.decoders.base import has_bfloat16
from bildtext.models.encoders.siglip import download_hub_file
from bildtext.models.fusion import CONVNETS

_BATCH_SIZES = {"cpu": 4, "cuda": 64}


class ConvNet:
    """The feature extractor `CONVNETS[name]`. `dtype` defaults to bfloat16 where `device` supports it, else float32."""

    def __init__(self, name: str, device: str = "cpu", dtype: torch.dtype | None = None) -> None:
        spec = CONVNETS[name]
        weights = {"file": str(download_hub_file(spec, "model.safetensors"))}
        model: Any = timm.create_model(
            spec.name.removeprefix("timm/"), pretrained=True, pretrained_cfg_overlay=weights, num_classes=0
        )
        self._device = torch.device(device)
        self._dtype = dtype or (torch.bfloat16 if has_bfloat16(device) else torch.float32)
        self._model = model.eval().to(self._device, self._dtype, memory_format=torch.channels_last)
        self._mean, self._std = (
            torch.tensor(model.pretrained_cfg[key], device=device).view(3, 1, 1) for key in ("mean", "std")
        )

    @torch.inference_mode()
    def __call__(self, images: Sequence[PixelArray], *, grid: bool = False) -> FloatArray:
        """Return the classifier's input [images, width], or with `grid` the last map [images, cells, channels]."""
        pixels = torch.from_numpy(np.stack(images)).to(self._device).permute(0, 3, 1, 2)
        feature_maps = torch.cat(
            [
                self._model.forward_features(((batch / 255 - self._mean) / self._std).to(self._dtype))
                for batch in torch.split(pixels, _BATCH_SIZES[self._device.type])
            ]
        )
        features = feature_maps.flatten(2).transpose(1, 2) if grid else self._pool_feature_maps(feature_maps)
        return np.asarray(features.float().cpu())

    def _pool_feature_maps(self, feature_maps: torch.Tensor) -> Any:
        """Apply the network's head up to, but excluding, its classifier."""
        if not (head := getattr(self._model, "pre_logits", None)):
            return self._model.forward_head(feature_maps, pre_logits=True)
        # timm runs VGG's two dense layers as convolutions, for which a CPU copies their 500 MB on every call.
        activations = feature_maps.permute(0, 2, 3, 1).flatten(1)
        for layer in (head.fc1, head.fc2):
            weight = layer.weight.permute(0, 2, 3, 1).flatten(1)
            activations = torch.nn.functional.linear(activations, weight, layer.bias).relu()
        return activations
