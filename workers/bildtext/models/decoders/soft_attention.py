"""Show, Attend and Tell (Xu et al.): before each word, an LSTM attends over the cells of a feature grid."""

from collections.abc import Mapping
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from bildtext.models.decoders.base import DecoderState, compute_cross_entropy
from bildtext.models.decoders.config import SoftAttentionConfig
from bildtext.models.decoders.lstm import RecurrentDecoder
from bildtext.models.fusion import GRID_SIZE

_CELL_COUNT = GRID_SIZE * GRID_SIZE


class SoftAttentionDecoder(RecurrentDecoder):
    """The paper's soft attention decoder, with its gate on the context vector and its deep output layer."""

    cell_count = _CELL_COUNT

    def __init__(self, config: SoftAttentionConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__(config, dimensions, vocabulary_sizes)
        self._coverage_weight = config.coverage
        self.look = nn.Linear(dimensions // _CELL_COUNT, config.width, bias=False)  # the projection of a grid cell
        self.first = nn.Linear(config.width, 2 * config.width)  # the initial hidden state and cell state
        self.key = nn.Linear(config.width, config.attention_width)
        self.query = nn.Linear(config.width, config.attention_width, bias=False)
        self.score = nn.Parameter(torch.randn(config.attention_width) * config.attention_width**-0.5)
        self.gate = nn.Linear(config.width, 1)
        self.cell = nn.LSTMCell(config.word_width + config.width, config.width)
        self.deep = nn.Linear(config.word_width + 2 * config.width, config.width)

    @override
    def init_state(self, features: Tensor) -> DecoderState:
        # Centring after the projection gives the same result and touches an eighth of the values.
        grid = self.look(features.reshape(len(features), _CELL_COUNT, -1))
        grid = (grid - self.look(self.centre.view(_CELL_COUNT, -1).mean(0))) * (3 * _CELL_COUNT**0.5)
        hidden, cell = self.first(self.dropout(grid.mean(1))).tanh().chunk(2, dim=1)
        return [grid, self.key(grid), hidden, cell]

    @override
    def decode_tokens(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        logits, state, _ = self._decode_with_attention(state, tokens, language)
        return logits, state

    @override
    def compute_loss(self, image_features: Tensor, token_ids: Tensor, language: str) -> Tensor:
        """Return the cross-entropy plus the doubly stochastic attention penalty."""
        logits, _, weights = self._decode_with_attention(self.init_state(image_features), token_ids[:, :-1], language)
        coverage_penalty = (1 - weights.float().sum(1)).square().sum(1).mean() / weights.shape[1]
        return compute_cross_entropy(logits, token_ids) + self._coverage_weight * coverage_penalty

    def compute_attention_maps(self, features: Tensor, tokens: Tensor, language: str) -> Tensor:
        """Return the attention weights [rows, tokens, 7, 7] for the token after each of `tokens`; a map sums to 1."""
        weights = self._decode_with_attention(self.init_state(features), tokens, language)[2]
        return weights.view(*tokens.shape, GRID_SIZE, GRID_SIZE)

    def _decode_with_attention(
        self, state: DecoderState, tokens: Tensor, language: str
    ) -> tuple[Tensor, DecoderState, Tensor]:
        """Return the logits and state as `decode_tokens` does, and the attention weights [rows, tokens, cells]."""
        grid, keys, hidden, cell = state
        outputs, weights = [], []
        for word in self.embed_tokens(tokens, language).to(grid.dtype).unbind(1):
            weights.append(((keys + self.query(hidden)[:, None]).tanh() @ self.score).softmax(1))
            context = self.dropout((weights[-1][:, None] @ grid)[:, 0] * self.gate(hidden).sigmoid())
            hidden, cell = self.cell(torch.cat([word, context], dim=1), (hidden, cell))
            outputs.append(torch.cat([word, context, hidden], dim=1))
        logits = self.say[language](self.dropout(functional.tanh(self.deep(torch.stack(outputs, dim=1)))))
        return logits, [grid, keys, hidden, cell], torch.stack(weights, dim=1)
