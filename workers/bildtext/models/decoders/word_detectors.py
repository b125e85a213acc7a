"""Word detectors (after Fang et al.) that bias any decoder's search and score its sentences.

A decoder drifts towards frequent phrases as a sentence gets longer. The detectors depend on the image alone.
"""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from bildtext.arrays import FloatArray
from bildtext.models.decoders.base import Decoder, DecoderState
from bildtext.models.decoders.config import DetectorConfig
from bildtext.models.decoders.vocabulary import END


class DetectorGuidedDecoder(Decoder):
    """Wraps `decoder`, raising the logit of each word that is detected in the image and not yet in the sentence.

    A detector is a linear estimate of the probability that some caption of the image contains its word.
    """

    def __init__(self, decoder: Decoder, config: DetectorConfig, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__(len(decoder.centre), decoder.max_tokens)
        self.decoder, self.config = decoder, config
        self.detectors = nn.ModuleDict(
            {
                language: nn.Linear(len(decoder.centre) // decoder.cell_count, min(size, config.words))
                for language, size in vocabulary_sizes.items()
            }
        )

    def pool_features(self, features: Tensor) -> Tensor:
        """Return the detectors' input: the image columns of `features`, averaged over the grid cells if any."""
        return features[:, : len(self.centre)].reshape(len(features), self.decoder.cell_count, -1).mean(1).float()

    def predict_word_probabilities(self, features: Tensor, language: str) -> Tensor:
        """Return each detector's probability for each image, [rows, detectors], indexed by token id."""
        return torch.clamp(self.detectors[language](self.pool_features(features)), 0, 1)

    @override
    def init_state(self, features: Tensor) -> DecoderState:
        return [
            *(self.predict_word_probabilities(features, language) for language in self.detectors),
            *self.decoder.init_state(features),
        ]

    @override
    def decode_tokens(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        probabilities, language_index = state[: len(self.detectors)], list(self.detectors).index(language)
        logits, state = self.decoder.decode_tokens(state[len(probabilities) :], tokens, language)
        detector_ids = torch.arange(probabilities[language_index].shape[1], device=tokens.device)
        is_generated = (tokens[..., None] == detector_ids).cumsum(1) > 0
        remaining = probabilities[language_index][:, None].masked_fill(is_generated, 0)
        probabilities[language_index] = remaining[:, -1]
        bonus = functional.pad(remaining, (0, logits.shape[-1] - remaining.shape[-1]))
        bonus[..., END] = self.config.least
        return logits + self.config.pull * bonus, [*probabilities, *state]

    def score_sentence(self, word_probabilities: FloatArray, word_ids: Sequence[int], log_probability: float) -> float:
        """Return the expected number of correct words, minus a cost per word, plus the weighted `log_probability`.

        The n-th occurrence of a word counts with its probability to the power n², because a repeat is rarely correct.
        """
        expected_correct = sum(
            float(word_probabilities[word_id]) ** (occurrence * occurrence)
            for word_id, count in Counter(word_ids).items()
            if word_id < len(word_probabilities)
            for occurrence in range(1, count + 1)
        )
        return expected_correct - self.config.least * len(word_ids) + self.config.fluency * log_probability
