"""The shared backbone's patch features as a grid, for a decoder with attention."""

from collections.abc import Sequence

import numpy as np
import torch
from torch.nn import functional

from bildtext.arrays import FloatArray, PixelArray
from bildtext.models.decoders.base import has_bfloat16
from bildtext.models.encoders.siglip_torch import load_tower
from bildtext.models.fusion import GRID_SIZE
from bildtext.models.repository import Backbone


class PatchGridEncoder:
    """Extracts patch features with torch, because the OpenVINO tower outputs only the pooled embedding."""

    def __init__(self, backbone: Backbone, device: str = "cpu") -> None:
        self._device, self._dtype = device, torch.bfloat16 if has_bfloat16(device) else torch.float32
        self._tower = load_tower("image", backbone.name, backbone.revision).to(device, self._dtype).tower

    @torch.inference_mode()
    def __call__(self, images: Sequence[PixelArray]) -> FloatArray:
        """Return the patch features, average-pooled to the 7 x 7 grid, as [images, cells, dimensions]."""
        pixels = torch.from_numpy(np.stack(images)).to(self._device).permute(0, 3, 1, 2) / 127.5 - 1
        patches = self._tower(pixel_values=pixels.to(self._dtype)).last_hidden_state.float()
        patches_per_side = round(patches.shape[1] ** 0.5)
        patch_grid = patches.transpose(1, 2).unflatten(2, (patches_per_side, patches_per_side))
        return np.asarray(functional.adaptive_avg_pool2d(patch_grid, GRID_SIZE).flatten(2).transpose(1, 2).cpu())
