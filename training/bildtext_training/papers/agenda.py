"""Required words for a checklist decoder: their encoding as an agenda, and a search that enforces them."""

import re
from collections.abc import Sequence
from typing import override

import torch
from rapidfuzz.distance import Postfix
from torch import Tensor

from bildtext.errors import BadInputError
from bildtext.models.decoders.base import Decoder, DecoderState
from bildtext.models.decoders.checklist import MASKED_LOGIT, ChecklistDecoder
from bildtext.models.decoders.vocabulary import END, PAD, SPECIAL_TOKENS, UNKNOWN, Vocabulary
from bildtext.models.scenes.content_filter import CONTENT_FILTERS


class Agenda:
    """The distinct token ids of the required `words`.

    An out-of-vocabulary word is represented by the rare word with the longest common suffix, which tends to have the
    same syntactic role. Raises `BadInputError` unless each is a single word that the content filter allows.
    """

    def __init__(self, words: Sequence[str], vocabulary: Vocabulary, language: str) -> None:
        word_ids = dict(zip(words, vocabulary.encode_tokens(words), strict=True))
        self.token_ids = list(dict.fromkeys(token_id for token_id in word_ids.values() if token_id != UNKNOWN))
        self.substitutes: dict[str, str] = {}
        for word in word_ids:
            if not re.fullmatch(r"\w+", word) or not CONTENT_FILTERS[language].is_allowed(word):
                raise BadInputError(f"{word!r} cannot be required: it is not a single word that a scene may contain")
        for word in [word for word, token_id in word_ids.items() if token_id == UNKNOWN]:
            rare_ids = range(max(len(vocabulary) // 3, len(SPECIAL_TOKENS)), len(vocabulary))
            suffix_lengths = {
                token_id: Postfix.similarity(word, vocabulary.tokens[token_id])
                for token_id in rare_ids
                if token_id not in self.token_ids
            }
            if not suffix_lengths:
                raise BadInputError(f"the vocabulary has no rare word left to substitute for {word!r}")
            self.token_ids.append(max(suffix_lengths, key=suffix_lengths.__getitem__))
            self.substitutes[vocabulary.tokens[self.token_ids[-1]].lower()] = word

    def get_padded_ids(self, width: int) -> list[int]:
        """Return the token ids padded to `width`: the control values that follow the image in the decoder's input."""
        return self.token_ids + [PAD] * (width - len(self.token_ids))

    def restore_required_words(self, text: str) -> str:
        """Replace each substitute in `text` with the out-of-vocabulary word that it represents."""
        return re.sub(r"\w+", lambda match: self.substitutes.get(match[0].lower(), match[0]), text)


class ConstrainedDecoder(Decoder):
    """Forces a checklist decoder to use its whole agenda.

    `END` is masked while an item is unused. Once the remaining positions only suffice for the unused items, every other
    token is masked.
    """

    def __init__(self, decoder: ChecklistDecoder) -> None:
        super().__init__(len(decoder.centre), decoder.max_tokens)
        self.decoder = decoder

    @override
    def init_state(self, features: Tensor) -> DecoderState:
        return [features.new_full((len(features),), self.max_tokens), *self.decoder.init_state(features)]

    @override
    def decode_tokens(self, state: DecoderState, tokens: Tensor, language: str) -> tuple[Tensor, DecoderState]:
        logits, inner_state = self.decoder.decode_tokens(state[1:], tokens, language)
        remaining_length, (_, agenda, unused, _) = state[0] - tokens.shape[1], inner_state
        last_logits = logits[:, -1]
        last_logits[unused.any(1), END] = MASKED_LOGIT
        is_unused_item = torch.zeros_like(last_logits, dtype=torch.bool).scatter(1, agenda, unused)
        last_logits += MASKED_LOGIT * ((unused.any(1) & (unused.sum(1) >= remaining_length))[:, None] & ~is_unused_item)
        return logits, [remaining_length, *inner_state]
