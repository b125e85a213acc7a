"""Image and text features for training: computed once and cached, or predicted from captions where no image exists."""

import hashlib
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Self, cast

import numpy as np
import torch
from platformdirs import user_cache_path
from rich.console import Console
from rich.progress import track
lazy from sklearn.feature_extraction.text import TfidfVectorizer
lazy from sklearn.linear_model import Ridge

from bildtext import arrays
from bildtext.arrays import FloatArray, PixelArray
from bildtext.errors import BadInputError, BildtextError
from bildtext.models.encoders.encoder import FeatureExtractor, load_feature_extractor
from bildtext.models.encoders.siglip import ImageTower, TextTower, detect_device
from bildtext.models.fusion import CONVNETS, SHARED_BACKBONE, VisualFeatureConfig
from bildtext.models.repository import Backbone

_CHUNK_SIZE = 64


@dataclass(frozen=True, slots=True)
class ComputeConfig:
    """The device and the number of CPU threads that training uses."""

    device: str = "cpu"
    threads: int = 1

    @classmethod
    def from_options(cls, device: str | None, threads: int) -> Self:
        """Use `device`, or without one CUDA if available. Raises `BildtextError` for "cuda" without a CUDA device."""
        if device == "cuda" and not torch.cuda.is_available():
            raise BildtextError("torch finds no CUDA device: use --device cpu")
        return cls(str(device or detect_device()), threads)


def track_progress[Step](steps: Sequence[Step], description: str) -> Iterable[Step]:
    """Iterate over `steps` with a progress bar on stderr; an empty sequence shows none."""
    return track(steps, description, console=Console(stderr=True)) if steps else ()


def compute_image_embeddings(
    image_paths: Sequence[Path], backbone: Backbone, threads: int, device: str = ""
) -> FloatArray:
    """Return the unit vector of each JPEG file in the shared space, [images, dimensions], through the disk cache."""
    if not image_paths:
        return np.empty((0, backbone.dimensions), np.float32)
    get_tower = cache(lambda: ImageTower(backbone, device or detect_device(), threads))
    embeddings = _encode_images_cached(backbone.id, image_paths, lambda images: get_tower()(images))
    return np.stack(embeddings, dtype=np.float32)


def compute_visual_features(
    image_paths: Sequence[Path], config: VisualFeatureConfig, backbone: Backbone, compute_config: ComputeConfig
) -> FloatArray:
    """Return the fused decoder input for each JPEG file. Grid features are float16, because they take gigabytes."""
    activations: dict[str, Sequence[FloatArray]] = {
        name: _compute_activations(name, image_paths, backbone, config.grid, compute_config.device)
        for name in config.extra_backbones
    }
    if SHARED_BACKBONE in config.backbones and not config.grid:
        embeddings = compute_image_embeddings(image_paths, backbone, compute_config.threads, compute_config.device)
        if not config.extra_backbones:
            return embeddings
        activations[SHARED_BACKBONE] = list(embeddings)
    dtype = np.float16 if config.grid else np.float32
    fused = np.empty((len(image_paths), config.compute_width(backbone.dimensions)), dtype)
    for start in range(0, len(image_paths), _CHUNK_SIZE):
        chunk = slice(start, start + _CHUNK_SIZE)
        # torch converts float16 with the CPU's own instructions, many times faster than NumPy.
        parts = {name: torch.from_numpy(np.stack(rows[chunk])).float().numpy() for name, rows in activations.items()}
        torch.from_numpy(fused[chunk]).copy_(torch.from_numpy(config.fuse_features(parts)))
    return cast(FloatArray, fused)


def _compute_activations(
    name: str, image_paths: Sequence[Path], shared_backbone: Backbone, grid: bool, device: str
) -> list[FloatArray]:
    """Return the float16 output of the backbone `name` for each image. Loads the backbone only on a cache miss."""
    get_extractor = cache(lambda: load_feature_extractor(name, shared_backbone, device, grid=grid))
    backbone_id = shared_backbone.id if name == SHARED_BACKBONE else f"{name}@{CONVNETS[name].revision[:6]}"
    return _encode_images_cached(backbone_id + "-grid" * grid, image_paths, lambda images: get_extractor()(images))


def _encode_images_cached(
    extractor_id: str, image_paths: Sequence[Path], extractor: FeatureExtractor
) -> list[FloatArray]:
    """Return the float16 output of `extractor` for each image, cached under `extractor_id` by the file's content."""
    keys = [hashlib.sha256(path.read_bytes()).hexdigest() for path in image_paths]
    return _compute_cached(
        f"{extractor_id}-pictures", keys, lambda rows: extractor([read_pixels(image_paths[row]) for row in rows])
    )


def read_pixels(image_path: Path) -> PixelArray:
    """Decode a JPEG file to the encoders' input. Raises `BadInputError`, naming the file, if it is invalid."""
    try:
        return arrays.decode_image(image_path.read_bytes())
    except BadInputError as error:
        raise BadInputError(f"{image_path}: {error}") from error


def compute_text_embeddings(texts: Sequence[str], backbone: Backbone, threads: int) -> FloatArray:
    """Return the unit vector of each text in the shared space, [texts, dimensions], through the disk cache."""
    get_tower = cache(lambda: TextTower(backbone, detect_device(), threads))
    keys = [hashlib.sha256(text.encode()).hexdigest() for text in texts]
    embeddings = _compute_cached(f"{backbone.id}-texts", keys, lambda rows: get_tower()([texts[row] for row in rows]))
    return np.stack(embeddings, dtype=np.float32)


def _compute_cached(
    cache_name: str, keys: Sequence[str], compute_rows: Callable[[list[int]], FloatArray]
) -> list[FloatArray]:
    """Return the float16 value of each key, calling `compute_rows` with the indexes of those not in the cache file.

    New values are saved even if the computation is interrupted.
    """
    cache_path = user_cache_path("bildtext", ensure_exists=True) / f"features-{cache_name}.npz"
    cached: dict[str, FloatArray] = {}
    if cache_path.exists():
        with np.load(cache_path) as stored:
            cached = dict(zip(stored["keys"], stored["embeddings"], strict=True))
    missing_rows = list({key: row for row, key in enumerate(keys) if key not in cached}.values())
    description = f"Encoding {len(missing_rows)} {cache_name.rpartition('-')[2]}"
    try:
        for start in track_progress(range(0, len(missing_rows), _CHUNK_SIZE), description):
            rows = missing_rows[start : start + _CHUNK_SIZE]
            cached.update(zip((keys[row] for row in rows), compute_rows(rows).astype(np.float16), strict=True))
    finally:
        if missing_rows and cached:
            temp_path = cache_path.with_suffix(".partial.npz")
            np.savez(temp_path, keys=np.array(list(cached)), embeddings=np.stack(list(cached.values())))
            temp_path.replace(cache_path)
    return [cached[key] for key in keys]


def predict_embeddings_from_text(
    training_texts: Sequence[str], embeddings: FloatArray, target_texts: Sequence[str]
) -> tuple[FloatArray, FloatArray]:
    """Fit a ridge regression from `training_texts` to their images' `embeddings`, and apply it to `target_texts`.

    Returns the predictions and the regression's residuals on the training images. Adding one residual makes a
    prediction as noisy as a real embedding. This is a thousand times cheaper than the text tower, and has no modality
    gap.
    """
    vectorizer = TfidfVectorizer(min_df=3 if len(training_texts) > 100 else 1, sublinear_tf=True, dtype=np.float32)
    inputs = vectorizer.fit_transform(training_texts).toarray()
    ridge = Ridge(alpha=1.0, solver="cholesky").fit(inputs, embeddings)
    return ridge.predict(vectorizer.transform(target_texts)), embeddings - ridge.predict(inputs)
