"""Batched beam search over any `Decoder`."""

from typing import NamedTuple

import torch
from torch import Tensor

from bildtext.models.cuda_graphs import CudaGraphRunner
from bildtext.models.decoders.base import Decoder
from bildtext.models.decoders.config import SearchConfig
from bildtext.models.decoders.vocabulary import END, START


class Hypothesis(NamedTuple):
    """A finished sentence. `token_ids` includes neither `START` nor `END`."""

    log_probability: float
    token_ids: list[int]


class BeamSearch:
    """Beam search with `decoder` in one language.

    Both masks are boolean vectors over the vocabulary. Tokens in `banned_mask` are never generated, and tokens in
    `no_repeat_mask` at most once per sentence.
    """

    def __init__(
        self, decoder: Decoder, language: str, *, banned_mask: Tensor, no_repeat_mask: Tensor, config: SearchConfig
    ) -> None:
        self.decoder, self._language, self._config = decoder, language, config
        device = decoder.centre.device
        ban_penalty, repeat_penalty = (torch.where(mask, -torch.inf, 0.0) for mask in (banned_mask, no_repeat_mask))
        ban_penalty[END] = -torch.inf
        self._ban_penalty, self._repeat_penalty = ban_penalty.to(device), repeat_penalty.to(device)
        self._search = (
            CudaGraphRunner(self.search_static_shapes, str(device)) if device.type == "cuda" else self.search_beams
        )

    def __call__(self, features: Tensor) -> list[list[Hypothesis]]:
        """Return each image's finished sentences within `config.margin` of its most probable one, best first."""
        return self.collect_hypotheses(*self._search(features))

    def collect_hypotheses(self, end_scores: Tensor, sentences: Tensor) -> list[list[Hypothesis]]:
        """Convert the output of `search_beams` to each image's hypotheses within the margin, best first."""
        within_margin = end_scores > end_scores.amax((1, 2), keepdim=True) - self._config.margin
        hypotheses_by_image: list[list[Hypothesis]] = [[] for _ in end_scores]
        for (image_index, length, _), score, token_ids in zip(
            within_margin.nonzero().tolist(),
            end_scores[within_margin].tolist(),
            sentences[within_margin].tolist(),
            strict=True,
        ):
            hypotheses_by_image[image_index].append(Hypothesis(score, token_ids[:length]))
        return [sorted(hypotheses, reverse=True) for hypotheses in hypotheses_by_image]

    def search_static_shapes(self, features: Tensor) -> tuple[Tensor, Tensor]:
        """Run `search_beams` without pruning, as a CUDA graph requires: static shapes and no device synchronization."""
        with torch.autocast("cuda", torch.bfloat16, enabled=features.is_cuda, cache_enabled=False):
            return self.search_beams(features, prune=False)

    @torch.inference_mode()
    def search_beams(self, features: Tensor, *, prune: bool = True) -> tuple[Tensor, Tensor]:
        """Return the log-probability of ending each beam at each length [images, lengths, beams], and its token ids.

        With `prune`, an image leaves the batch as soon as no beam can end within the margin, which changes no result.
        """
        decoder, config, device, image_count = self.decoder, self._config, features.device, len(features)
        end_scores = torch.full((image_count, decoder.max_tokens, config.width), -torch.inf, device=device)
        sentences = torch.zeros(*end_scores.shape, decoder.max_tokens, dtype=torch.int32, device=device)
        images = torch.arange(image_count, device=device)
        scores = torch.zeros(image_count, 1, device=device)
        prefixes = torch.full((image_count, 1), START, device=device)
        state = decoder.init_state(features)
        for length in range(decoder.max_tokens):
            logits, state = decoder.decode_step(state, prefixes[:, -1], self._language)
            next_scores = logits.float().log_softmax(-1)
            row_count, beam_count = scores.shape

            end_log_probabilities = next_scores[:, END].view(row_count, beam_count)
            end_scores[images, length, :beam_count] = (scores + end_log_probabilities).masked_fill(
                end_log_probabilities.exp() < config.least_end, -torch.inf
            )
            sentences[images, length, :beam_count, :length] = prefixes[:, 1:].view(row_count, beam_count, length).int()

            next_scores.add_(self._ban_penalty).scatter_add_(1, prefixes, self._repeat_penalty[prefixes])
            next_scores.add_(scores.view(-1, 1))
            scores, selected = next_scores.view(row_count, -1).topk(config.width)
            active_rows = torch.arange(row_count, device=device)
            if prune:
                active_rows = active_rows[scores[:, 0] > end_scores[images].amax((1, 2)) - config.margin]
                if not len(active_rows):
                    break
                images, scores, selected = images[active_rows], scores[active_rows], selected[active_rows]
            parents = (active_rows[:, None] * beam_count + selected // len(self._ban_penalty)).flatten()
            prefixes = torch.cat([prefixes[parents], (selected % len(self._ban_penalty)).view(-1, 1)], dim=1)
            state = [tensor.index_select(0, parents) for tensor in state]
        return end_scores, sentences
