"""The default decoder: a small causal transformer, shared by its languages and conditioned on an image embedding."""

from collections.abc import Mapping
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from bildtext.models.decoders.base import Decoder, DecoderState
from bildtext.models.decoders.config import TransformerConfig


class TransformerBlock(nn.Module):
    """Pre-norm causal self-attention, then a feed-forward network (`hidden_*`) that is conditioned on the image."""

    def __init__(self, config: TransformerConfig) -> None:
        super().__init__()
        self.head_count = config.heads
        self.attention_norm = nn.LayerNorm(config.width)
        self.attention_in = nn.Linear(config.width, 3 * config.width, bias=False)
        self.attention_out = nn.Linear(config.width, config.width, bias=False)
        self.hidden_norm = nn.LayerNorm(config.width)
        self.hidden_in = nn.Linear(config.width, config.hidden, bias=False)
        self.hidden_out = nn.Linear(config.hidden, config.width, bias=False)

    def forward(self, x: Tensor, image: Tensor, cache: Tensor | None) -> tuple[Tensor, Tensor]:
        """Transform `x` [rows, tokens, width] given `image` [rows, hidden]; also return the extended key-value cache.

        `cache` is [rows, 2, heads, earlier tokens, head size]. With a cache, `x` must hold one token per row.
        """
        projected = self.attention_in(self.attention_norm(x)).unflatten(-1, (3, self.head_count, -1))
        projected = projected.permute(0, 2, 3, 1, 4)
        query, keys_values = projected[:, 0], projected[:, 1:]
        if cache is not None:
            keys_values = torch.cat([cache, keys_values], dim=3)
        # Captions are so short that explicit matrix products are faster than the fused kernel on a CPU.
        scores = query @ keys_values[:, 0].transpose(-1, -2) * query.shape[-1] ** -0.5
        if cache is None:
            scores = scores + torch.full_like(scores[0, 0], -torch.inf).triu(1)
        x = x + self.attention_out((scores.softmax(-1) @ keys_values[:, 1]).transpose(1, 2).flatten(2))
        return x + self.hidden_out(functional.relu(self.hidden_in(self.hidden_norm(x)) + image[:, None])), keys_values


class TransformerDecoder(Decoder):
    """A transformer that adds the projected image to every token and inside every block, using no extra positions."""

    def __init__(self, config: TransformerConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__(dimensions, config.max_tokens)
        self.look = nn.Linear(dimensions, config.width)  # the image projection
        self.condition = nn.Linear(config.width, config.layers * config.hidden)
        self.words = nn.ParameterDict(
            {language: torch.randn(size, config.width) * 0.04 for language, size in vocabulary_sizes.items()}
        )
        self.positions = nn.Parameter(torch.randn(config.max_tokens, config.width) * 0.1)
        self.blocks = nn.ModuleList(TransformerBlock(config) for _ in range(config.layers))
        self.norm = nn.LayerNorm(config.width)

    @override
    def init_state(self, features: Tensor) -> DecoderState:
        image = self.look(self.standardize_features(features))
        return [image, self.condition(image).unflatten(1, (len(self.blocks), -1))]

    @override
    def decode_tokens(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        image, conditions, *caches = state
        start = caches[0].shape[3] if caches else 0
        words = self.words[language]
        x = functional.embedding(tokens, words) * 8 + self.positions[start : start + tokens.shape[1]] + image[:, None]
        state = [image, conditions]
        for layer, block in enumerate(self.blocks):
            x, keys_values = block(x, conditions[:, layer], caches[layer] if caches else None)
            state.append(keys_values)
        return functional.linear(self.norm(x), words), state
