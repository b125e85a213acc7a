"""The captioner that runs in this process, for the command line and for machines without Triton."""

import threading
from collections.abc import Callable, Sequence
from itertools import batched
from pathlib import Path
from typing import TYPE_CHECKING, Any

from bildtext import arrays
from bildtext.models.encoders.encoder import ImageEncoder
from bildtext.models.encoders.siglip import TextTower, detect_device
from bildtext.models.interface import Features, Scene
from bildtext.models.repository import DECODER, get_triton_model_name, read_served_manifests, select_version

if TYPE_CHECKING:
    from bildtext.models.scenes.router import SceneRouter

BATCH_SIZE = 32
"""Bounds the memory of a call with many inputs."""


class InProcessCaptioner:
    """A `Captioner` for the versions of `repository` that Triton would serve. Loads each component on first use.

    `model` selects a model other than the default, and `version` pins one version. `threads` limits the towers' CPU
    threads; 0 uses every core. Raises `BildtextError` if the repository lacks the model or the version.
    """

    def __init__(
        self,
        repository: Path,
        *,
        model: str | None = None,
        version: int | None = None,
        device: str | None = None,
        threads: int = 0,
    ) -> None:
        self._decoder_directory = repository / get_triton_model_name(DECODER, model)
        self._manifests = read_served_manifests(repository, version, model)
        self._newest_manifest = self._manifests[max(self._manifests)]
        self._device = device or detect_device()
        self._threads = threads
        self._components: dict[str, Any] = {}
        self._load_locks: dict[str, threading.Lock] = {}

    def get_model_id(self) -> str:
        """Return the id of the model that encodes new images, such as "news@3f9c1a"."""
        return self._newest_manifest.model

    def encode(self, renditions: Sequence[bytes]) -> list[Features]:
        """Encode JPEG working renditions with the newest version. Raises `BadInputError` if one cannot be decoded."""
        return [
            self._newest_manifest.build_features(arrays.pack_embedding(encoder_output))
            for batch in batched(renditions, BATCH_SIZE)
            for encoder_output in self._get_encoder()([arrays.decode_image(rendition) for rendition in batch])
        ]

    def describe(self, features: Sequence[Features], language: str) -> list[Scene | None]:
        """Return a scene for each of `features` from the version that `select_version` gives it, or None."""
        selected_versions = [select_version(image_features, language, self._manifests) for image_features in features]
        scenes: dict[int, Scene] = {}
        for version, manifest in self._manifests.items():
            rows = [row for row, selected in enumerate(selected_versions) if selected == version]
            for batch in batched(rows, BATCH_SIZE):
                inputs = arrays.unpack_embeddings([manifest.build_decoder_input(features[row]) for row in batch])
                scenes.update(zip(batch, self._get_router(version).generate_scenes(inputs, language), strict=True))
        return [scenes.get(row) for row in range(len(features))]

    def embed_texts(self, texts: Sequence[str]) -> list[bytes]:
        """Embed `texts`, which must have no lone surrogates, in the space and the format of `Features.embedding`."""
        return [arrays.pack_embedding(embedding) for embedding in self._get_text_tower()(texts)] if texts else []

    def compute_word_maps(self, rendition: bytes, scene: Scene) -> list[tuple[str, arrays.FloatArray]]:
        """Return each word of `scene` with a 7 x 7 map, from 0 to 1, of how much it depends on each image region.

        The maps come from occlusion, not from attention weights, and take 50 encoder passes.
        """
        from bildtext.models.scenes.occlusion import compute_occlusion_maps

        router = self._get_router(max(self._manifests))
        pixels = arrays.decode_image(rendition)
        return compute_occlusion_maps(
            pixels, scene, self._newest_manifest, self._get_encoder(), self._get_text_tower, router.generator
        )

    def _get_encoder(self) -> ImageEncoder:
        return self._get_component("image", lambda: ImageEncoder(self._newest_manifest, self._device, self._threads))

    def _get_text_tower(self) -> TextTower:
        backbone = self._newest_manifest.backbone
        return self._get_component("text", lambda: TextTower(backbone, self._device, self._threads))

    def _get_router(self, version: int) -> "SceneRouter":
        from bildtext.models.scenes.router import SceneRouter

        directory = self._decoder_directory / str(version)
        return self._get_component(str(version), lambda: SceneRouter(directory, self._device))

    def _get_component[Component](self, name: str, load_component: Callable[[], Component]) -> Component:
        """Return the component cached under `name`, loading it on first use. Blocks while another thread loads it."""
        with self._load_locks.setdefault(name, threading.Lock()):
            if name not in self._components:
                self._components[name] = load_component()
            component: Component = self._components[name]
            return component
