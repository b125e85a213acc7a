"""The interface that every decoder implements for training and for beam search.

The attribute names of decoders are the tensor names in `decoder.safetensors`, so they cannot change.
"""

from abc import ABC, abstractmethod

import torch
from torch import Tensor, nn
from torch.nn import functional

type DecoderState = list[Tensor]
"""The state between two decoding steps. Each tensor's first dimension is the batch, so beam search can reorder it."""


class Decoder(nn.Module, ABC):
    """An autoregressive caption decoder.

    Its input is one row of `features` per image: the image's unit vector, followed by the control values that this
    kind of decoder takes, if any.
    """

    centre: Tensor
    """The mean feature vector of the training images."""
    words: nn.ParameterDict
    """The word embedding matrix of each language."""
    cell_count = 1
    """The image's vector is the concatenation of the vectors of this many grid cells."""

    def __init__(self, dimensions: int, max_tokens: int) -> None:
        super().__init__()
        self.max_tokens = max_tokens
        self.register_buffer("centre", torch.zeros(dimensions))

    @abstractmethod
    def init_state(self, features: Tensor) -> DecoderState:
        """Return the state before the first token, for `features` [rows, width]."""

    @abstractmethod
    def decode_tokens(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        """Return the logits [rows, tokens, vocabulary] for the token after each of `tokens`, and the new state.

        `tokens` [rows, tokens] holds either a prefix of each sentence, with the initial state, or one next token.
        """

    def forward(self, features: Tensor, tokens: Tensor, language: str) -> Tensor:
        """Return the logits [rows, tokens, vocabulary] for the token after each of `tokens`."""
        return self.decode_tokens(self.init_state(features), tokens, language)[0]

    def decode_step(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        """Consume one token per row; return the logits [rows, vocabulary] for the next token, and the new state."""
        logits, state = self.decode_tokens(state, tokens[:, None], language)
        return logits[:, 0], state

    def compute_loss(self, image_features: Tensor, token_ids: Tensor, language: str) -> Tensor:
        """Return the training loss for captions of equal length, `token_ids` [rows, tokens] from `START` to `END`."""
        return compute_cross_entropy(self(image_features, token_ids[:, :-1], language), token_ids)

    def standardize_features(self, features: Tensor) -> Tensor:
        """Return the image columns of `features`, centred and scaled so that the values are of order one."""
        scaled: Tensor = (features[:, : len(self.centre)] - self.centre) * len(self.centre) ** 0.5
        return scaled


def compute_cross_entropy(logits: Tensor, token_ids: Tensor) -> Tensor:
    """Return the mean cross-entropy of `logits` as predictions of every token in `token_ids` except the first."""
    return functional.cross_entropy(logits.flatten(0, 1), token_ids[:, 1:].flatten())


def has_bfloat16(device: str) -> bool:
    """Return True if `device` computes bfloat16 natively. Emulating it on a CPU is many times slower than float32."""
    return device != "cpu" or bool(torch.cpu._is_avx512_bf16_supported())
