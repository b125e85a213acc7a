"""Two Show and Tell decoders with a controllable tone (You, Jin and Luo). Wire text is neutral: neither is served."""

from collections.abc import Mapping, Sequence
from typing import override

import torch
from torch import Tensor, nn
from torch.nn import functional

from bildtext.models.decoders.base import DecoderState, compute_cross_entropy
from bildtext.models.decoders.lstm import ShowAndTellDecoder, run_lstm
from bildtext_training.scenes.data.tone_labels import TONES, classify_tone
from bildtext_training.scenes.experiment import ToneConfig


class ToneDecoder(ShowAndTellDecoder):
    """The base of both tone decoders. The control value after the image features is one of `TONES`."""

    def __init__(self, config: ToneConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__(config, dimensions, vocabulary_sizes)
        self.judge = nn.Linear(config.width, len(TONES))  # classifies the tone from the last state tensor
        self._polarities: dict[str, Tensor] = {}

    def set_vocabulary(self, language: str, tokens: Sequence[str]) -> None:
        """Store the tone of each vocabulary token, from which `compute_loss` labels each caption."""
        self._polarities[language] = torch.tensor([classify_tone([token]) for token in tokens])

    @override
    def compute_loss(self, image_features: Tensor, token_ids: Tensor, language: str) -> Tensor:
        """Return the cross-entropy given each caption's tone, plus that of predicting the tone from the last state."""
        tones = self._polarities[language].to(token_ids.device)[token_ids].sum(1).sign()
        initial_state = self.init_state(torch.cat([image_features, tones[:, None]], dim=1))
        logits, state = self.decode_tokens(initial_state, token_ids[:, :-1], language)
        word_loss = compute_cross_entropy(logits, token_ids)
        return word_loss + functional.cross_entropy(self.judge(state[-1]), tones + 1) / token_ids.shape[1]


class ToneInjectionDecoder(ToneDecoder):
    """Direct injection: the tone is appended to every input of the LSTM."""

    def __init__(self, config: ToneConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__(config, dimensions, vocabulary_sizes)
        self.lstm = nn.LSTM(config.word_width + 1, config.width, batch_first=True)
        self._tone_scale = config.word_width**0.5  # about the norm of a word embedding

    @override
    def init_state(self, features: Tensor) -> DecoderState:
        tone = features[:, -1:] * self._tone_scale
        return [tone, *run_lstm(self.lstm, torch.cat([self.embed_image(features), tone], dim=1)[:, None], [])[1]]

    @override
    def decode_tokens(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        tone, *memory = state
        inputs = torch.cat([self.embed_tokens(tokens, language), tone[:, None].expand(*tokens.shape, 1)], dim=-1)
        outputs, memory = run_lstm(self.lstm, inputs, memory)
        return self.say[language](self.dropout(outputs)), [tone, *memory]


class SentimentCellDecoder(ToneDecoder):
    """Sentiment flow: the tone is the initial state of a second memory cell that shares the LSTM's gates."""

    def __init__(self, config: ToneConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> None:
        super().__init__(config, dimensions, vocabulary_sizes)
        self.tones = nn.Embedding(len(TONES), config.width)

    @override
    def init_state(self, features: Tensor) -> DecoderState:
        return [*super().init_state(features), self.tones(features[:, -1].long() + 1).tanh()]

    @override
    def decode_tokens(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        hidden, cell, sentiment = state
        word_weight, hidden_weight, word_bias, hidden_bias = self.lstm.all_weights[0]
        hidden_states = []
        for word in functional.linear(self.embed_tokens(tokens, language), word_weight, word_bias).unbind(1):
            gates = word + functional.linear(hidden, hidden_weight, hidden_bias)
            input_gate, forget_gate, candidate, output_gate = gates.chunk(4, dim=1)
            retention, update = forget_gate.sigmoid(), input_gate.sigmoid() * candidate.tanh()
            cell, sentiment = retention * cell + update, retention * sentiment + update
            hidden = output_gate.sigmoid() * (cell.tanh() + sentiment.tanh())
            hidden_states.append(hidden)
        return self.say[language](self.dropout(torch.stack(hidden_states, dim=1))), [hidden, cell, sentiment]


def build_tone_decoder(config: ToneConfig, dimensions: int, vocabulary_sizes: Mapping[str, int]) -> ToneDecoder:
    """Return a randomly initialized decoder for `config.method`."""
    decoder_class = ToneInjectionDecoder if config.method == "injection" else SentimentCellDecoder
    return decoder_class(config, dimensions, vocabulary_sizes)
