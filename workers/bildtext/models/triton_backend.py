"""The models that Triton's Python backend runs. Each model.py in a repository imports one `Served*` class by name."""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path
from typing import Any, override

import numpy as np
import triton_python_backend_utils as backend
from pydantic import TypeAdapter

from bildtext import arrays
from bildtext.errors import BadInputError
from bildtext.models.encoders import siglip
from bildtext.models.encoders.encoder import ImageEncoder
from bildtext.models.interface import Scene
from bildtext.models.repository import BAD_INPUT_PREFIX, DECODER, ENCODER, TEXT_EMBEDDER, Manifest

_SCENE_ADAPTER: TypeAdapter[Scene | None] = TypeAdapter(Scene | None)


class _ServedModel(ABC):
    """A Triton Python model that validates each request separately and runs the valid ones as one batch."""

    input_names: tuple[str, ...]

    def initialize(self, arguments: dict[str, str]) -> None:
        """Read this version's manifest, and load the model if it belongs to the default one. Called by Triton."""
        self.directory = Path(arguments["model_repository"]) / arguments["model_version"]
        self.manifest = Manifest.from_directory(self.directory)
        is_on_gpu = arguments["model_instance_kind"] == "GPU"
        self.device = f"cuda:{arguments['model_instance_device_id']}" if is_on_gpu else "cpu"
        # Any other model is loaded on its first request, so until then it costs no download and no memory.
        self.is_loaded = arguments["model_name"] in (ENCODER, DECODER, TEXT_EMBEDDER)
        if self.is_loaded:
            self.load_model()

    def execute(self, requests: Sequence[Any]) -> list[Any]:
        """Return one response for each request, `INVALID_ARG` for one with an invalid row. Called by Triton."""
        rows: list[Any] = []
        outcomes: list[slice | BadInputError] = []
        for request in requests:
            tensors = [backend.get_input_tensor_by_name(request, name).as_numpy() for name in self.input_names]
            try:
                request_rows = [self.parse_row(*row) for row in zip(*tensors, strict=True)]
            except BadInputError as error:
                outcomes.append(error)
            else:
                outcomes.append(slice(len(rows), len(rows) + len(request_rows)))
                rows += request_rows
        if rows and not self.is_loaded:
            self.load_model()
            self.is_loaded = True
        outputs = self.run_batch(rows) if rows else {}
        return [
            backend.InferenceResponse([backend.Tensor(name, values[outcome]) for name, values in outputs.items()])
            if isinstance(outcome, slice)
            else backend.InferenceResponse(
                error=backend.TritonError(f"{BAD_INPUT_PREFIX}{outcome}", backend.TritonError.INVALID_ARG)
            )
            for outcome in outcomes
        ]

    @abstractmethod
    def load_model(self) -> None:
        """Load the weights onto `self.device`. Blocks while a missing backbone is downloaded."""

    @abstractmethod
    def parse_row(self, *row: Any) -> Any:
        """Convert one row of each input tensor to an element of a batch. Raises `BadInputError` if it is invalid."""

    @abstractmethod
    def run_batch(self, rows: list[Any]) -> dict[str, Any]:
        """Run the model on parsed `rows`, and return its output tensors by name, with one row for each."""


class ServedEncoder(_ServedModel):
    """Maps a JPEG in `IMAGE` to its encoder output in `EMBEDDING`."""

    input_names = ("IMAGE",)

    @override
    def load_model(self) -> None:
        self.encoder = ImageEncoder(self.manifest, self.device)

    @override
    def parse_row(self, *row: Any) -> arrays.PixelArray:
        return arrays.decode_image(row[0].item())

    @override
    def run_batch(self, rows: list[arrays.PixelArray]) -> dict[str, Any]:
        return {"EMBEDDING": self.encoder(rows)}


class ServedTextEmbedder(_ServedModel):
    """Maps UTF-8 in `TEXT` to its unit vector in `EMBEDDING`."""

    input_names = ("TEXT",)

    @override
    def load_model(self) -> None:
        self.tower = siglip.TextTower(self.manifest.backbone, self.device)

    @override
    def parse_row(self, *row: Any) -> str:
        return _decode_text(row[0].item())

    @override
    def run_batch(self, rows: list[str]) -> dict[str, Any]:
        return {"EMBEDDING": self.tower(rows)}


class ServedDecoder(_ServedModel):
    """Maps `EMBEDDING` and `LANGUAGE` to the JSON of `SCENE` and `MANIFEST`.

    The scene is `null` for an unsupported language, which clients use to request only the manifest.
    """

    input_names = ("EMBEDDING", "LANGUAGE")

    @override
    def load_model(self) -> None:
        from bildtext.models.scenes.router import SceneRouter

        self.router = SceneRouter(self.directory, self.device)
        _ = self.router.generator  # so that no request waits for the import of torch
        self.manifest_json = self.manifest.to_json()

    @override
    def parse_row(self, *row: Any) -> tuple[arrays.FloatArray, str]:
        embedding, language = row[0], _decode_text(row[1].item())
        width = self.manifest.encoder_output_width
        if language in self.manifest.languages and (len(embedding) != width or not np.isfinite(embedding).all()):
            raise BadInputError(f"the embedding must be {width} finite numbers")
        return embedding, language

    @override
    def run_batch(self, rows: list[tuple[arrays.FloatArray, str]]) -> dict[str, Any]:
        scenes: dict[int, Scene] = {}
        for language in self.manifest.languages:
            if embeddings := {index: row[0] for index, row in enumerate(rows) if row[1] == language}:
                # Rounded to float16 as stored features are, so that the ensemble returns the same scene as a worker.
                inputs = arrays.unpack_embeddings([arrays.pack_embedding(vector) for vector in embeddings.values()])
                scenes.update(zip(embeddings, self.router.generate_scenes(inputs, language), strict=True))
        scene_rows = [[_SCENE_ADAPTER.dump_json(scenes.get(index))] for index in range(len(rows))]
        return {
            "SCENE": np.array(scene_rows, dtype=object),
            "MANIFEST": np.array([[self.manifest_json]] * len(rows), dtype=object),
        }


def _decode_text(data: bytes) -> str:
    """Decode UTF-8, or raise `BadInputError`."""
    try:
        return data.decode()
    except UnicodeDecodeError as error:
        raise BadInputError("the text is not UTF-8") from error
