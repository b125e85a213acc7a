"""Encoding and centring of the SigLIP 2 embeddings by which an image is compared with an article's passages."""

from base64 import b64decode, b64encode
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Self

import numpy as np
from numpy.typing import NDArray

from bildtext.arrays import normalize_vectors

CENTROIDS_FILE = "centres.npy"
type Vector = NDArray[np.float64]


def encode_mean_embedding(embeddings: Sequence[bytes]) -> str:
    """Return the unit-length mean of float16 `embeddings` as Base64, or "" if there are none.

    An article's passages are averaged because an image often shows something from below the lead.
    """
    if not embeddings:
        return ""
    total = np.sum([np.frombuffer(embedding, "<f2") for embedding in embeddings], axis=0, dtype=np.float64)
    return b64encode(normalize_vectors(total).astype("<f2").tobytes()).decode()


def decode_embedding(embedding: str) -> Vector:
    """Decode a Base64 float16 embedding; "" gives an empty vector."""
    return np.frombuffer(b64decode(embedding), dtype="<f2").astype(np.float64)


@dataclass(frozen=True, slots=True, eq=False)
class Centroids:
    """The mean embeddings of press photos and of articles, which are subtracted before items are compared."""

    image: Vector
    article: Vector

    def center_image_embedding(self, embedding: str) -> Vector | None:
        """Return the Base64 `embedding` minus the image centroid, at unit length; None if it is missing or invalid."""
        return _center_and_normalize(decode_embedding(embedding), self.image)

    def center_article_embedding(self, embedding: str) -> Vector | None:
        """Return the Base64 `embedding` minus the article centroid, at unit length; None if missing or invalid."""
        return _center_and_normalize(decode_embedding(embedding), self.article)

    @classmethod
    def from_directory(cls, directory: Path) -> Self:
        """Read both centroids from `CENTROIDS_FILE` in `directory`."""
        return cls(*np.load(directory / CENTROIDS_FILE).astype(np.float64))

    def write_to_directory(self, directory: Path) -> None:
        """Write both centroids as float16 to `CENTROIDS_FILE` in `directory`."""
        np.save(directory / CENTROIDS_FILE, np.array([self.image, self.article], dtype="<f2"))


def _center_and_normalize(vector: Vector, centroid: Vector) -> Vector | None:
    """Return `vector - centroid` at unit length, or None if `vector` has another dimension or is not finite."""
    return (
        normalize_vectors(vector - centroid) if vector.shape == centroid.shape and np.isfinite(vector).all() else None
    )
