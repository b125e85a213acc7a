"""The backbone's image and text towers: OpenVINO with int8 weights on the CPU, CUDA graphs in bfloat16 on a GPU.

On the CPU a warm start imports neither torch nor transformers.
"""

import ctypes.util
import shutil
import subprocess
import sys
import threading
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from bildtext.arrays import FloatArray, PixelArray, normalize_vectors
from bildtext.downloads import get_cache_directory
from bildtext.errors import BildtextError
from bildtext.models.encoders.openvino_runtime import TEXT_TOKEN_COUNT, TOWER_FILE, import_openvino
from bildtext.models.fusion import ConvNetSpec
from bildtext.models.repository import Backbone

TOKENIZER_FILE = "tokenizer.model"
"""SentencePiece loads this fifteen times as fast as the tokenizers library loads its JSON."""
MAX_TEXT_CHARACTERS = 2000
"""More than `TEXT_TOKEN_COUNT` tokens can hold. Truncating first avoids tokenizing the rest of a long article."""


def detect_device() -> str:
    """Return "cuda" if a CUDA device is usable, else "cpu". Imports torch only if the CUDA driver is installed."""
    if ctypes.util.find_library("cuda") is None:
        return "cpu"
    import torch

    return "cuda" if torch.cuda.is_available() else "cpu"


def ensure_converted_tower(tower: str, backbone: Backbone) -> Path:
    """Return the cache directory that holds the "image" or "text" tower of `backbone` as an int8 OpenVINO model.

    On first use, blocks while the tower is downloaded and converted. Raises `BildtextError` if either fails.
    """

    def run_conversion(output_directory: Path) -> None:
        download_hub_file(backbone, "model.safetensors")
        # A subprocess returns the gigabytes of memory that the conversion takes.
        program = [sys.executable, "-P", "-m", "bildtext.models.encoders.siglip_torch"]
        command = [*program, tower, backbone.name, backbone.revision, str(output_directory)]
        process = subprocess.run(command, capture_output=True, text=True, check=False)
        if process.returncode:
            error_lines = process.stderr.strip().splitlines()[-3:] or [f"exit status {process.returncode}"]
            raise BildtextError(f"could not convert {backbone.name}: {' '.join(error_lines)}")

    return get_cache_directory(f"{backbone.id}-{tower}-int8", f"the {tower} tower of {backbone.name}", run_conversion)


def ensure_tokenizer_file(backbone: Backbone) -> Path:
    """Return the path of the cached SentencePiece model of `backbone`, downloading it on first use."""

    def copy_tokenizer(output_directory: Path) -> None:
        shutil.copy(download_hub_file(backbone, TOKENIZER_FILE), output_directory)

    directory = get_cache_directory(f"{backbone.id}-pieces", f"the tokenizer of {backbone.name}", copy_tokenizer)
    return directory / TOKENIZER_FILE


def download_hub_file(backbone: Backbone | ConvNetSpec, file_name: str) -> Path:
    """Download a file of `backbone` into the model hub's cache, unless it is there, and return its path.

    Raises `BildtextError` if the download fails.
    """
    from huggingface_hub import hf_hub_download

    # The base error of the hub's own HTTP client, which is httpx before huggingface-hub 2 and httpx2 since.
    from huggingface_hub.errors import HTTPError  # type: ignore[attr-defined]

    try:
        return Path(hf_hub_download(backbone.name, file_name, revision=backbone.revision))
    except (OSError, HTTPError) as error:
        raise BildtextError(f"could not fetch {file_name} of {backbone.name} from the model hub: {error}") from error


def prefetch_backbone(backbone: Backbone) -> None:
    """Put both converted towers and the tokenizer of `backbone` into the cache, so that no request waits for them."""
    ensure_converted_tower("image", backbone)
    ensure_converted_tower("text", backbone)
    ensure_tokenizer_file(backbone)


class _Tower:
    """Runs the "image" or "text" tower on `device`. Thread-safe; `threads` limits the CPU threads, and 0 means all."""

    def __init__(self, tower: str, backbone: Backbone, device: str, threads: int) -> None:
        self._dimensions = backbone.dimensions
        self._lock = threading.Lock()
        self._run_batch: Callable[[Any], FloatArray]
        if device == "cpu":
            properties = {
                "INFERENCE_PRECISION_HINT": "f32",
                "DYNAMIC_QUANTIZATION_GROUP_SIZE": "128",
                "INFERENCE_NUM_THREADS": threads,
                "ENABLE_CPU_PINNING": False,  # the broker and the workers share these cores
            }
            model_path = ensure_converted_tower(tower, backbone) / TOWER_FILE
            model = import_openvino().Core().compile_model(model_path, "CPU", properties)
            # Larger batches are no faster on a CPU, and each new size allocates buffers of its own.
            self._run_batch, self._batch_size = lambda batch: model(batch)[0], 4
        else:
            from bildtext.models.encoders.siglip_torch import build_cuda_runner

            self._run_batch, self._batch_size = build_cuda_runner(tower, backbone.name, backbone.revision, device), 256

    def _embed_inputs(self, inputs: Sequence[Any]) -> FloatArray:
        """Run the tower over `inputs` in batches, and return one unit vector for each."""
        embeddings = np.empty((len(inputs), self._dimensions), np.float32)
        for start in range(0, len(inputs), self._batch_size):
            rows = slice(start, start + self._batch_size)
            with self._lock:
                embeddings[rows] = self._run_batch(np.stack(inputs[rows]))
        return normalize_vectors(embeddings)


class ImageTower(_Tower):
    """Embeds images in the backbone's shared space. `threads` limits the CPU threads; 0 uses every core."""

    def __init__(self, backbone: Backbone, device: str = "cpu", threads: int = 0) -> None:
        super().__init__("image", backbone, device, threads)

    def __call__(self, images: Sequence[PixelArray]) -> FloatArray:
        """Return one unit vector for each image, [images, dimensions]."""
        return self._embed_inputs(images)


class TextTower(_Tower):
    """Embeds texts in the backbone's shared space. `threads` limits the CPU threads; 0 uses every core."""

    def __init__(self, backbone: Backbone, device: str = "cpu", threads: int = 0) -> None:
        from sentencepiece import SentencePieceProcessor

        super().__init__("text", backbone, device, threads)
        self._tokenizer = SentencePieceProcessor(str(ensure_tokenizer_file(backbone)))

    def __call__(self, texts: Sequence[str]) -> FloatArray:
        """Return one unit vector for the first 64 tokens of each text, [texts, dimensions]."""
        return self._embed_inputs([self._tokenize_text(text) for text in texts])

    def _tokenize_text(self, text: str) -> NDArray[np.int64]:
        """Return the token ids of lower-cased `text`, truncated or padded to `TEXT_TOKEN_COUNT`."""
        text_ids = self._tokenizer.encode(text[:MAX_TEXT_CHARACTERS].lower())
        token_ids = [*text_ids[: TEXT_TOKEN_COUNT - 1], self._tokenizer.eos_id()]
        return np.array(token_ids + [self._tokenizer.pad_id()] * (TEXT_TOKEN_COUNT - len(token_ids)), np.int64)
