"""SigLIP 2's two towers as torch modules: run as CUDA graphs on a GPU, and converted to int8 for the CPU."""

import sys
from collections.abc import Callable
from logging import ERROR
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from transformers import SiglipTextModel, SiglipVisionModel
from transformers.utils import logging

from bildtext.arrays import IMAGE_SIZE, FloatArray
from bildtext.models.cuda_graphs import CudaGraphRunner
from bildtext.models.encoders.openvino_runtime import TEXT_TOKEN_COUNT, TOWER_FILE, import_openvino


class ImageModule(nn.Module):
    """The image tower, including the scaling of its pixels."""

    def __init__(self, name: str, revision: str) -> None:
        super().__init__()
        self.tower = SiglipVisionModel.from_pretrained(name, revision=revision)
        self.example_input = torch.zeros(2, IMAGE_SIZE, IMAGE_SIZE, 3, dtype=torch.uint8)

    def forward(self, pixels: Tensor) -> Any:
        """Map uint8 `pixels` [batch, 224, 224, 3] to unnormalized embeddings [batch, dimensions]."""
        return self.tower(pixel_values=pixels.permute(0, 3, 1, 2).float() / 127.5 - 1).pooler_output


class TextModule(nn.Module):
    """The text tower."""

    def __init__(self, name: str, revision: str) -> None:
        super().__init__()
        self.tower = SiglipTextModel.from_pretrained(name, revision=revision)
        self.example_input = torch.zeros(2, TEXT_TOKEN_COUNT, dtype=torch.int64)

    def forward(self, tokens: Tensor) -> Any:
        """Map int64 `tokens` [batch, 64] to unnormalized embeddings [batch, dimensions]."""
        return self.tower(input_ids=tokens).pooler_output


def load_tower(tower: str, name: str, revision: str) -> ImageModule | TextModule:
    """Load the "image" or "text" tower of the hub model `name` at `revision`, in evaluation mode."""
    logging.get_logger().setLevel(ERROR)  # each tower reports the other's weights as unexpected
    return (ImageModule if tower == "image" else TextModule)(name, revision).eval()


def build_cuda_runner(tower: str, name: str, revision: str, device: str) -> Callable[[Any], FloatArray]:
    """Load a tower onto `device` in bfloat16, and return a function that runs it on a NumPy batch as a CUDA graph."""
    module = load_tower(tower, name, revision).to(device, torch.bfloat16)
    runner = CudaGraphRunner(lambda batch: (module(batch).float(),), device)
    return lambda batch: np.asarray(runner(torch.from_numpy(batch))[0])


def convert_tower(tower: str, name: str, revision: str, output_directory: str) -> None:
    """Write a tower to `output_directory` as an OpenVINO model with int8 weights, which needs no calibration data."""
    openvino = import_openvino()
    import nncf

    nncf.disable_logging()
    module = load_tower(tower, name, revision)
    with torch.no_grad():
        program = torch.export.export(module, (module.example_input,), dynamic_shapes=({0: torch.export.Dim.DYNAMIC},))
        model = nncf.compress_weights(openvino.convert_model(program), mode=nncf.CompressWeightsMode.INT8_ASYM)
    openvino.save_model(model, Path(output_directory) / TOWER_FILE, compress_to_fp16=False)


if __name__ == "__main__":
    convert_tower(*sys.argv[1:])
