"""Fits the word detectors of a `DetectorGuidedDecoder` by ridge regression."""

from collections.abc import Mapping
from typing import cast

import torch
from torch import nn

from bildtext.models.decoders.base import Decoder
from bildtext.models.decoders.config import DetectorConfig
from bildtext.models.decoders.vocabulary import UNKNOWN
from bildtext.models.decoders.word_detectors import DetectorGuidedDecoder
from bildtext_training.scenes.data.training_set import TrainingSet

_RIDGE_PENALTY = 3
"""Relative to the mean squared distance of an image's features from their mean."""


@torch.no_grad()
def fit_word_detectors(
    decoder: Decoder, config: DetectorConfig, training_sets: Mapping[str, TrainingSet]
) -> DetectorGuidedDecoder:
    """Return `decoder` wrapped with detectors that predict, from a real image, which words its captions contain."""
    vocabulary_sizes = {language: len(training_set.vocabulary) for language, training_set in training_sets.items()}
    guided_decoder = DetectorGuidedDecoder(decoder, config, vocabulary_sizes)
    for language, training_set in training_sets.items():
        image_count = len(training_set.residuals)
        occurrences = torch.tensor(
            [(row, token_id) for row, token_ids in training_set.captions if row < image_count for token_id in token_ids]
        )
        targets = torch.zeros(image_count, vocabulary_sizes[language])
        targets.index_put_(tuple(occurrences.T), torch.tensor(1.0))
        has_caption = targets.any(1)
        targets[:, : UNKNOWN + 1] = 0
        inputs = guided_decoder.pool_features(training_set.features[:image_count])[has_caption]
        targets = targets[has_caption, : config.words]
        input_mean, target_mean = inputs.mean(0), targets.mean(0)
        inputs -= input_mean
        gram = inputs.T @ inputs
        gram.diagonal().add_(_RIDGE_PENALTY * gram.trace() / len(inputs) + 1e-9)
        weights = torch.cholesky_solve(inputs.T @ (targets - target_mean), torch.linalg.cholesky(gram))
        detector = cast(nn.Linear, guided_decoder.detectors[language])
        detector.weight.copy_(weights.T)
        detector.bias.copy_(target_mean - input_mean @ weights)
    return guided_decoder
