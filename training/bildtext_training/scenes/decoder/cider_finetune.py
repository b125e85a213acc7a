"""Fine-tunes a fitted decoder on its own samples, with their CIDEr-D score as the reward.

This is self-critical sequence training, with the mean reward of the same photo's samples as the baseline. Unchecked, it
learns to end on "in a" and to concatenate frequent phrases. So `END` counts as a word in the n-grams, and a sentence is
penalized for becoming more probable than it was under the fitted decoder.
"""

import copy
from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from bildtext.models.decoders.base import Decoder, has_bfloat16
from bildtext.models.decoders.vocabulary import END, PAD, SPECIAL_TOKENS, START, UNKNOWN
from bildtext_training.scenes.data.features import track_progress
from bildtext_training.scenes.data.training_set import TrainingSet
from bildtext_training.scenes.decoder.cider import CiderD
from bildtext_training.scenes.experiment import Reward

_ROW_MULTIPLE = 32
"""Batches shrink and split in multiples of this, so that the CPU's kernels are compiled for few shapes."""


def fine_tune_decoder(
    decoder: Decoder, training_sets: Mapping[str, TrainingSet], config: Reward, seed: int, device: str
) -> None:
    """Fine-tune `decoder` in place on `device`, alternating between the languages, and leave it on the CPU."""
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    fitted_decoder = copy.deepcopy(decoder.to(device).eval()).requires_grad_(False)
    tasks = [_RewardTask(language, training_set, config, rng) for language, training_set in training_sets.items()]
    optimizer = torch.optim.AdamW(decoder.parameters(), weight_decay=0, betas=(0.9, 0.99), fused=True)
    for step in track_progress(range(config.steps), "Fine-tuning the decoder on CIDEr"):
        task = tasks[step % len(tasks)]
        language, temperature = task.language, config.temperature
        photo_rows, features = task.sample_batch()
        features = features.to(device).repeat_interleave(config.samples, 0)
        with torch.autocast(device, torch.bfloat16, enabled=has_bfloat16(device)):
            with torch.no_grad():
                token_ids = _sample_sentences(decoder, features, language, temperature)
                fitted_scores = _compute_log_probabilities(fitted_decoder, features, token_ids, language, temperature)
            # Autocast would reuse the weights that it cast while gradients were disabled.
            torch.clear_autocast_cache()
            log_probabilities = _compute_log_probabilities(decoder, features, token_ids, language, temperature)
        drift_penalties = config.straying * (log_probabilities.detach() - fitted_scores)
        rewards = (task.compute_rewards(photo_rows, token_ids).to(device) - drift_penalties).view(len(photo_rows), -1)
        loss = -((rewards - rewards.mean(1, keepdim=True)).flatten() * log_probabilities).mean()
        loss.backward()  # type: ignore[no-untyped-call]
        optimizer.param_groups[0]["lr"] = config.learning_rate * min((step + 1) / 20, 1 - step / config.steps)
        optimizer.step()
        optimizer.zero_grad()
    for tuned, fitted in zip(decoder.parameters(), fitted_decoder.parameters(), strict=True):
        tuned.data.lerp_(fitted, 1 - config.kept)
    decoder.cpu()


class _RewardTask:
    """Samples batches of one language's photos, and computes the rewards of sentences about them."""

    def __init__(self, language: str, training_set: TrainingSet, config: Reward, rng: np.random.Generator) -> None:
        self.language = language
        self._training_set, self._config = training_set, config
        comma_ids = training_set.vocabulary.encode_tokens([","])
        self._unscored_ids = {*range(len(SPECIAL_TOKENS)), *comma_ids} - {END, UNKNOWN}
        references = defaultdict(list)
        for row, token_ids in training_set.captions:
            references[row].append(self._filter_scored_tokens(token_ids))
        self._cider = CiderD(references)
        self._image_count = len(training_set.residuals)
        image_features = training_set.features[: self._image_count]
        self._feature_std = float((image_features - image_features.mean(0)).std())
        image_rows = [row for row in references if row < self._image_count]
        text_only_rows = [row for row in references if row >= self._image_count]
        text_only_count = round(config.photos * config.text_only_share) if text_only_rows and image_rows else 0
        self._row_sources = [
            (_cycle_shuffled(image_rows or text_only_rows, rng), config.photos - text_only_count),
            (_cycle_shuffled(text_only_rows, rng), text_only_count),
        ]

    def sample_batch(self) -> tuple[list[int], Tensor]:
        """Return the rows of the next batch of photos, and their features with the same noise as in fitting."""
        photo_rows = [next(source) for source, count in self._row_sources for _ in range(count)]
        rows = torch.tensor(photo_rows)
        is_text_only = (rows >= self._image_count)[:, None]
        residuals = self._training_set.residuals[torch.randint(self._image_count, rows.shape)] * is_text_only
        noise = self._config.picture_noise * self._feature_std * torch.randn_like(residuals)
        return photo_rows, self._training_set.features[rows] + residuals + noise

    def compute_rewards(self, photo_rows: Sequence[int], token_ids: Tensor) -> Tensor:
        """Return each sample's CIDEr-D minus the cost of its unsupported words. A photo's samples are consecutive."""
        word_cost = self._config.unsupported.get(self.language, 0)
        samples_by_photo = token_ids.view(len(photo_rows), -1, token_ids.shape[1]).tolist()
        rewards = []
        for photo_row, samples in zip(photo_rows, samples_by_photo, strict=True):
            sentences = [self._filter_scored_tokens(sample) for sample in samples]
            scores = self._cider.score_sentences(photo_row, sentences)
            unsupported_counts = self._cider.count_unsupported_words(photo_row, sentences)
            rewards += [score - word_cost * count for score, count in zip(scores, unsupported_counts, strict=True)]
        return torch.tensor(rewards)

    def _filter_scored_tokens(self, token_ids: Sequence[int]) -> list[int]:
        """Drop commas and the special tokens other than `END` and `UNKNOWN`."""
        return [token_id for token_id in token_ids if token_id not in self._unscored_ids]


def _cycle_shuffled(rows: Sequence[int], rng: np.random.Generator) -> Iterator[int]:
    """Yield `rows` endlessly, in a new random order on each pass; yield nothing if it is empty."""
    while rows:
        yield from rng.permutation(rows).tolist()


def _apply_temperature(logits: Tensor, temperature: float) -> Tensor:
    """Divide `logits` [rows, vocabulary] by `temperature`, and mask the tokens that are never sampled.

    Sampling and scoring must both use this, or the decoder moves its probability onto the masked tokens.
    """
    mask = torch.zeros(logits.shape[1], device=logits.device)
    mask[[PAD, START, UNKNOWN]] = -torch.inf
    return torch.add(mask, logits, alpha=1 / temperature)


def _sample_sentences(decoder: Decoder, features: Tensor, language: str, temperature: float) -> Tensor:
    """Sample a sentence for each row of `features`; return [rows, tokens] ids from `START` to `END`, then padding."""
    token_ids = torch.full((len(features), decoder.max_tokens + 1), PAD, device=features.device)
    token_ids[:, 0] = START
    rows = torch.arange(len(features), device=features.device)
    has_ended = torch.zeros_like(rows, dtype=torch.bool)
    state = decoder.init_state(features)
    for position in range(1, token_ids.shape[1]):
        logits, state = decoder.decode_step(state, token_ids[rows, position - 1], language)
        cumulative = _apply_temperature(logits, temperature).softmax(-1).cumsum(-1)
        sampled = torch.searchsorted(cumulative, torch.rand_like(cumulative[:, :1]) * cumulative[:, -1:])[:, 0]
        token_ids[rows, position] = sampled.masked_fill(has_ended, PAD)
        has_ended |= sampled == END
        if has_ended.all():
            break
        if (row_count := -(-int((~has_ended).sum()) // _ROW_MULTIPLE) * _ROW_MULTIPLE) < len(rows):
            kept = has_ended.argsort(stable=True)[:row_count]
            rows, has_ended, state = rows[kept], has_ended[kept], [tensor[kept] for tensor in state]
    return token_ids


def _compute_log_probabilities(
    decoder: Decoder, features: Tensor, token_ids: Tensor, language: str, temperature: float
) -> Tensor:
    """Return the log-probability of each padded sentence in `token_ids`, [rows], at `temperature`."""
    # Sentences of similar length are batched together, because padding costs as much as words do.
    lengths = (token_ids != PAD).sum(1)
    order = lengths.argsort(stable=True)
    log_probabilities = []
    for rows in torch.split(order, 2 * _ROW_MULTIPLE):
        batch_ids = token_ids[rows, : int(lengths[rows].max())]
        logits = _apply_temperature(decoder(features[rows], batch_ids[:, :-1], language).flatten(0, 1), temperature)
        losses = functional.cross_entropy(logits, batch_ids[:, 1:].flatten(), ignore_index=PAD, reduction="none")
        log_probabilities.append(-losses.view(len(rows), -1).sum(1))
    return torch.cat(log_probabilities)[order.argsort()]
