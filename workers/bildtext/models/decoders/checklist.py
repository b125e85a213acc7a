"""The neural checklist (Kiddon, Zettlemoyer and Choi): a decoder that learns to use an agenda of required words.

As in the paper, a GRU receives the agenda items that are still unused, and a learned gate decides for each position
whether it holds a free word, a new item or a used item. There are two differences. An item counts as used when its word
is generated, not when it is attended to, which keeps every beam's checklist exact. And the three kinds are mixed as
probabilities, not as vectors, so that a rare word is copied as easily as a frequent one.
"""

from collections.abc import Mapping
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from bildtext.models.decoders.base import DecoderState
from bildtext.models.decoders.config import ChecklistConfig
from bildtext.models.decoders.lstm import RecurrentDecoder, compute_fan_in_scale
from bildtext.models.decoders.vocabulary import PAD, SPECIAL_TOKENS

MASKED_LOGIT = -1e4
"""Stands in for minus infinity, which would make the log-softmax of a fully masked row NaN."""


class ChecklistDecoder(RecurrentDecoder):
    """A GRU decoder whose control values are the distinct ids of the required words, padded with `PAD`.

    Its state is the projected image, the agenda, the mask of unused items and, after the first token, the hidden
    state. Its logits are log-probabilities.
    """

    def __init__(self, config: ChecklistConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__(config, dimensions, vocabulary_sizes)
        self._max_items = config.items
        self.look = nn.Linear(dimensions, config.width)  # the image projection
        self.first = nn.Linear(config.width + config.word_width, config.width)  # the initial hidden state
        # Five blocks: the reset, update, image and agenda gates, then the candidate hidden state.
        self.from_word = nn.Linear(config.word_width + 1, 5 * config.width)
        self.from_hidden = nn.Linear(config.width, 5 * config.width, bias=False)
        self.from_agenda = nn.Linear(config.word_width, config.width, bias=False)
        self.kind = nn.Linear(config.width, 3)  # free word, new item or used item
        self.point = nn.Linear(config.width, config.word_width, bias=False)  # the query over the agenda items

    @override
    def init_state(self, features: Tensor) -> DecoderState:
        image = self.look(self.dropout(self.standardize_features(features))) * compute_fan_in_scale(self.look)
        agenda = functional.pad(features[:, len(self.centre) :].long(), (0, 1), value=PAD)
        return [image, agenda, agenda != PAD]

    @override
    def decode_tokens(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        image, agenda, unused_before, *memory = state
        items = functional.embedding(agenda, self.words[language]) * 4
        unused = unused_before[:, None] & ((tokens[..., None] == agenda[:, None]).cumsum(1) == 0)
        used = (agenda != PAD)[:, None] & ~unused
        unused_sums = unused.to(items.dtype) @ items
        words = torch.cat([self.embed_tokens(tokens, language), unused.any(-1, keepdim=True) * 4.0], dim=-1)
        hidden = memory[0] if memory else self.first(torch.cat([image, unused_sums[:, 0]], dim=1)).tanh()
        hidden_states = []
        for word, agenda_input in zip(
            self.from_word(words).unbind(1), self.from_agenda(unused_sums).unbind(1), strict=True
        ):
            (word_gates, word_input), (hidden_gates, hidden_input) = (
                projection.tensor_split([4 * hidden.shape[1]], dim=1) for projection in (word, self.from_hidden(hidden))
            )
            reset, update, image_gate, agenda_gate = (word_gates + hidden_gates).sigmoid().chunk(4, dim=1)
            candidate = word_input + reset * hidden_input + image_gate * image + agenda_gate * agenda_input
            hidden = hidden.lerp(candidate.tanh(), update)
            hidden_states.append(hidden)
        outputs = torch.stack(hidden_states, dim=1)

        allowed_kinds = torch.stack([torch.ones_like(unused[..., 0]), unused.any(-1), used.any(-1)], dim=-1)
        kind_scores = (4 * self.kind(outputs)).float().masked_fill(~allowed_kinds, MASKED_LOGIT).log_softmax(-1)
        item_logits = (self.point(outputs) @ items.transpose(1, 2)).float() * items.shape[-1] ** -0.5
        copy_scores = torch.logaddexp(
            kind_scores[..., 1:2] + item_logits.masked_fill(~unused, MASKED_LOGIT).log_softmax(-1),
            kind_scores[..., 2:] + item_logits.masked_fill(~used, MASKED_LOGIT).log_softmax(-1),
        )
        free_scores = self.say[language](self.dropout(outputs)).float().log_softmax(-1) + kind_scores[..., :1]
        item_ids = agenda[:, None].expand_as(copy_scores)
        scores = free_scores.scatter(2, item_ids, torch.logaddexp(free_scores.gather(2, item_ids), copy_scores))
        return scores, [image, agenda, unused[:, -1], hidden]

    @override
    def compute_loss(self, image_features: Tensor, token_ids: Tensor, language: str) -> Tensor:
        """Return the negative log-likelihood of the captions, each with a random agenda of its own words."""
        is_candidate = ~(token_ids[:, :, None] == token_ids[:, None]).tril(-1).any(-1) & (
            token_ids >= len(SPECIAL_TOKENS)
        )
        # A high id is a rare word. Required words are usually rare, so those are sampled more often.
        priorities = (token_ids.float().log() + 4 * torch.rand_like(token_ids, dtype=torch.float32)) * is_candidate
        top_priorities, positions = priorities.topk(min(self._max_items, token_ids.shape[1]))
        agenda_sizes = torch.rand_like(top_priorities[:, :1]) * (self._max_items + 0.5) - 0.5
        is_required = agenda_sizes > torch.arange(positions.shape[1]).to(positions)
        agenda = token_ids.gather(1, positions).masked_fill(~is_required | (top_priorities == 0), PAD)
        logits = self(torch.cat([image_features, agenda], dim=1), token_ids[:, :-1], language)
        return functional.nll_loss(logits.flatten(0, 1), token_ids[:, 1:].flatten())
