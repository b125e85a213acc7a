"""Occlusion maps: which regions of an image each word of its scene depends on."""

import itertools
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from bildtext.arrays import IMAGE_SIZE, FloatArray, PixelArray
from bildtext.models.decoders.vocabulary import SPECIAL_TOKENS, tokenize_sentence
from bildtext.models.encoders.encoder import ImageEncoder
from bildtext.models.encoders.siglip import TextTower
from bildtext.models.fusion import GRID_SIZE
from bildtext.models.interface import Scene
from bildtext.models.repository import Manifest

if TYPE_CHECKING:
    from bildtext.models.scenes.generator import SentenceGenerator

_CELL_SIZE = IMAGE_SIZE // GRID_SIZE
_MIN_SCORE_DROP = {"decoder": 0.3, "phrasebook": 0.003}
"""The minimum divisor of a map, in log-probability and in cosine, so that normalizing does not amplify noise."""


def compute_occlusion_maps(
    pixels: PixelArray,
    scene: Scene,
    manifest: Manifest,
    encoder: ImageEncoder,
    get_text_tower: Callable[[], TextTower],
    generator: "SentenceGenerator",
) -> list[tuple[str, FloatArray]]:
    """Return each word of `scene` with a 7 x 7 map, from 0 to 1, of its mean score drop while a cell is occluded.

    The 3 x 3 cells around each cell are replaced in turn with the image's mean colour.
    """
    cell_masks = np.zeros((GRID_SIZE * GRID_SIZE, GRID_SIZE, GRID_SIZE), np.float32)
    for cell_mask, (row, column) in zip(cell_masks, itertools.product(range(GRID_SIZE), repeat=2), strict=True):
        cell_mask[max(row - 1, 0) : row + 2, max(column - 1, 0) : column + 2] = 1
    pixel_masks = cell_masks.repeat(_CELL_SIZE, axis=1).repeat(_CELL_SIZE, axis=2)[..., None] > 0
    mean_colour = pixels.mean(axis=(0, 1)).astype(np.uint8)
    encoder_outputs = encoder([pixels, *(np.where(mask, mean_colour, pixels) for mask in pixel_masks)])

    words = scene.text.split()
    if scene.source == "decoder":
        scores = _score_words_with_decoder(manifest.select_visual_features(encoder_outputs), scene, generator)
    else:
        # A word's score is what it adds to the similarity between the sentence and the image.
        text_embeddings = get_text_tower()(
            [scene.text, *(" ".join(words[:index] + words[index + 1 :]) for index in range(len(words)))]
        )
        scores = encoder_outputs[:, : manifest.backbone.dimensions] @ (text_embeddings[0] - text_embeddings[1:]).T
    drops = np.maximum(np.einsum("cw,cyx->wyx", scores[0] - scores[1:], cell_masks) / cell_masks.sum(axis=0), 0)
    maps = drops / np.maximum(drops.max(axis=(1, 2), keepdims=True), _MIN_SCORE_DROP[scene.source])
    return list(zip(words, maps.astype(np.float32), strict=True))


def _score_words_with_decoder(features: FloatArray, scene: Scene, generator: "SentenceGenerator") -> FloatArray:
    """Return the log-probability of each word of `scene` given each row of `features`, [images, words]."""
    tokens = tokenize_sentence(scene.text, scene.slots)
    log_probabilities = generator.compute_log_probabilities(features, tokens, scene.language)
    return log_probabilities[:, [token not in SPECIAL_TOKENS and token != "," for token in tokens]]
