"""Images and embeddings as NumPy arrays."""

import io
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from bildtext.errors import BadInputError

type FloatArray = NDArray[np.float32]
type PixelArray = NDArray[np.uint8]

IMAGE_SIZE = 224
"""The width and height, in pixels, of an encoder's input."""
MAX_PIXELS = 4096 * 4096
"""Far above the size of a working rendition, and low enough that no request can exhaust the server's memory."""


def decode_image(rendition: bytes) -> PixelArray:
    """Decode a JPEG to RGB pixels [224, 224, 3], ignoring its aspect ratio as the backbone's training did.

    Raises `BadInputError` if `rendition` is not a valid JPEG or has more than `MAX_PIXELS` pixels.
    """
    try:
        with Image.open(io.BytesIO(rendition), formats=["JPEG"]) as image:
            if image.width * image.height > MAX_PIXELS:
                raise BadInputError(f"the image has {image.width} x {image.height} pixels; the limit is {MAX_PIXELS}")
            return np.asarray(image.convert("RGB").resize((IMAGE_SIZE, IMAGE_SIZE), Image.Resampling.BILINEAR))
    except (OSError, ValueError, Image.DecompressionBombError) as error:
        raise BadInputError("the image cannot be decoded as JPEG") from error


def normalize_vectors[Float: np.floating](vectors: NDArray[Float], *, epsilon: float = 0.0) -> NDArray[Float]:
    """Divide `vectors` by their L2 norm along the last axis, plus `epsilon`. A zero vector stays zero.

    With `epsilon`, a vector that is much shorter than it stays near zero instead of being amplified.
    """
    norms = np.linalg.norm(vectors, axis=-1, keepdims=True) + epsilon
    norms[norms == 0] = 1
    normalized: NDArray[Float] = vectors / norms
    return normalized


def softmax(logits: FloatArray) -> FloatArray:
    """Convert `logits` to probabilities that sum to 1 along the last axis."""
    weights = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return np.asarray(weights / weights.sum(axis=-1, keepdims=True))


def pack_embedding(embedding: FloatArray) -> bytes:
    """Serialize `embedding` in the stored format, little-endian float16."""
    return embedding.astype("<f2").tobytes()


def unpack_embeddings(embeddings: Sequence[bytes]) -> FloatArray:
    """Deserialize float16 embeddings of equal length into a float32 matrix with one row each."""
    return np.array([np.frombuffer(embedding, "<f2") for embedding in embeddings], np.float32)
