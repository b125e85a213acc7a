"""The two LSTM decoders without attention. They differ in where the image features enter."""

from collections.abc import Mapping
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from bildtext.models.decoders.base import Decoder, DecoderState
from bildtext.models.decoders.config import MergeConfig, RecurrentConfig


class RecurrentDecoder(Decoder):
    """The base of all recurrent decoders: for each language, word embeddings (`words`) and an output layer (`say`)."""

    def __init__(self, config: RecurrentConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__(dimensions, config.max_tokens)
        self.dropout = nn.Dropout(config.dropout)
        self.words = nn.ParameterDict(
            {language: torch.randn(size, config.word_width) * 0.25 for language, size in vocabulary_sizes.items()}
        )
        self.say = nn.ModuleDict(
            {language: nn.Linear(config.width, size) for language, size in vocabulary_sizes.items()}
        )

    def embed_tokens(self, tokens: Tensor, language: str) -> Tensor:
        """Return the scaled word embeddings [rows, tokens, word_width] of `tokens`, after dropout."""
        embeddings: Tensor = self.dropout(functional.embedding(tokens, self.words[language]) * 4)
        return embeddings


def run_lstm(lstm: nn.LSTM, inputs: Tensor, memory: DecoderState) -> tuple[Tensor, DecoderState]:
    """Run `lstm` over `inputs` [rows, tokens, width], and return its outputs and its new memory.

    `memory` is the hidden state and the cell state; an empty list means zeros.
    """
    hidden, cell = memory or [inputs.new_zeros(len(inputs), lstm.hidden_size)] * 2
    if inputs.shape[1] == 1:
        # The fused kernel repacks its weights on each call, which costs more than one step does.
        hidden, cell = torch.lstm_cell(inputs[:, 0], (hidden, cell), *lstm.all_weights[0])
        return hidden[:, None], [hidden, cell]
    outputs, (hidden, cell) = lstm(inputs, (hidden[None], cell[None]))
    return outputs, [hidden[0], cell[0]]


class MergeDecoder(RecurrentDecoder):
    """Venkatesan and Sond's decoder: the LSTM reads only words, and the projected image is added to its output."""

    def __init__(self, config: MergeConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__(config, dimensions, vocabulary_sizes)
        self.look = nn.Linear(dimensions, config.width)  # the image projection
        self.lstm = nn.LSTM(config.word_width, config.width, batch_first=True)
        self.merge = nn.Linear(config.width, config.width)

    @override
    def init_state(self, features: Tensor) -> DecoderState:
        image = self.look(self.dropout(self.standardize_features(features))) * compute_fan_in_scale(self.look)
        return [functional.relu(image)]

    @override
    def decode_tokens(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        image, *memory = state
        outputs, memory = run_lstm(self.lstm, self.embed_tokens(tokens, language), memory)
        return self.say[language](functional.relu(self.merge(outputs + image[:, None]))), [image, *memory]


class ShowAndTellDecoder(RecurrentDecoder):
    """Vinyals et al.'s decoder: the LSTM reads the projected image once, as the input before the first token."""

    def __init__(self, config: RecurrentConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__(config, dimensions, vocabulary_sizes)
        self.look = nn.Linear(dimensions, config.word_width)  # the image projection
        self.lstm = nn.LSTM(config.word_width, config.width, batch_first=True)

    def embed_image(self, features: Tensor) -> Tensor:
        """Project the image columns of `features` into the word embedding space, [rows, word_width]."""
        projected: Tensor = self.look(self.dropout(self.standardize_features(features)))
        return projected * compute_fan_in_scale(self.look) * 4

    @override
    def init_state(self, features: Tensor) -> DecoderState:
        return run_lstm(self.lstm, self.embed_image(features)[:, None], [])[1]

    @override
    def decode_tokens(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        outputs, state = run_lstm(self.lstm, self.embed_tokens(tokens, language), state)
        return self.say[language](self.dropout(outputs)), state


def compute_fan_in_scale(layer: nn.Linear) -> float:
    """Return the factor 2 / sqrt(in_features) by which the output of `layer` is scaled.

    Adam's step is about the same for every weight, so a layer with thousands of inputs would otherwise learn far faster
    than the rest of the decoder.
    """
    return float(2 * layer.in_features**-0.5)
