"""Fits a decoder to captions by maximum likelihood, with a checkpoint after each epoch."""

import math
from collections import defaultdict
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor

from bildtext.models.decoders.base import Decoder, has_bfloat16
from bildtext_training.scenes.data.features import track_progress
from bildtext_training.scenes.data.training_set import EncodedCaption, TrainingSet
from bildtext_training.scenes.experiment import Schedule

type Batch = tuple[str, list[EncodedCaption]]
"""A language, and captions of equal length in it."""


def fit_decoder(
    decoder: Decoder,
    training_sets: Mapping[str, TrainingSet],
    dev_sets: Mapping[str, TrainingSet],
    schedule: Schedule,
    *,
    seed: int,
    device: str,
    checkpoint_path: Path,
) -> list[float]:
    """Train `decoder` in place, and return the loss on `dev_sets` after each epoch.

    The decoder ends on the CPU with the weights of the lowest dev loss, or of the last epoch if `dev_sets` is empty.
    `checkpoint_path` is rewritten after each epoch. If it exists, training resumes from it, with the same result.
    """
    epochs = _plan_epochs(training_sets, schedule, np.random.default_rng(seed))
    first_set = next(iter(training_sets.values()))
    image_features = first_set.features[: len(first_set.residuals)]
    decoder.centre.copy_(image_features.mean(0))
    noise_std = schedule.picture_noise and schedule.picture_noise * float((image_features - decoder.centre).std())
    optimizers = _build_optimizers(decoder.to(device), schedule)
    checkpoint: dict[str, Any] = {"epochs": 0, "losses": [], "best": {}}
    if checkpoint_path.exists():
        checkpoint = torch.load(checkpoint_path, map_location="cpu", weights_only=True)
        for stateful, state in zip((decoder, *optimizers), checkpoint["states"], strict=True):
            stateful.load_state_dict(state)  # type: ignore[attr-defined]
        torch.set_rng_state(checkpoint["random"])
    dev_losses: list[float] = checkpoint["losses"]
    step_count = sum(map(len, epochs))
    for epoch in range(checkpoint["epochs"], len(epochs)):
        if dev_losses and schedule.patience and len(dev_losses) - np.argmin(dev_losses) > schedule.patience:
            break
        decoder.train()
        if device != "cpu":  # only the CPU's random state is saved
            torch.cuda.manual_seed(seed * len(epochs) + epoch)
        description = f"Epoch {epoch + 1} of {len(epochs)}" + (f", dev loss {dev_losses[-1]:.3f}" if dev_losses else "")
        for step, batch in enumerate(track_progress(epochs[epoch], description), sum(map(len, epochs[:epoch]))):
            loss = _compute_batch_loss(decoder, training_sets[batch[0]], batch, noise_std, device)
            loss.backward()  # type: ignore[no-untyped-call]
            learning_rate_factor = min((step + 1) / 40, 1, 1.4 * (1 - step / step_count))
            for optimizer in optimizers:
                for group in optimizer.param_groups:
                    group["lr"] = schedule.learning_rate * learning_rate_factor
                optimizer.step()
                optimizer.zero_grad()
        if dev_sets:
            dev_losses.append(_compute_dev_loss(decoder.eval(), dev_sets, schedule, device))
        if not dev_sets or dev_losses[-1] <= min(dev_losses):
            checkpoint["best"] = {name: tensor.clone() for name, tensor in decoder.state_dict().items()}
        states = [decoder.state_dict(), *(optimizer.state_dict() for optimizer in optimizers)]
        checkpoint |= {"epochs": epoch + 1, "states": states, "random": torch.get_rng_state()}
        torch.save(checkpoint, temp_path := checkpoint_path.with_suffix(".partial"))
        temp_path.replace(checkpoint_path)
    decoder.cpu().eval().load_state_dict(checkpoint["best"])
    return dev_losses


def _compute_batch_loss(
    decoder: Decoder, training_set: TrainingSet, batch: Batch, noise_std: float, device: str
) -> Tensor:
    """Return the loss on `batch`, after adding a random residual to text-only rows and Gaussian noise to all."""
    language, captions = batch
    rows = torch.tensor([row for row, _ in captions])
    token_ids = torch.tensor([caption_ids for _, caption_ids in captions])
    features, image_count = training_set.features.index_select(0, rows), len(training_set.residuals)
    if len(training_set.features) > image_count:
        residuals = training_set.residuals[torch.randint(image_count, rows.shape)]
        features = features + residuals * (rows >= image_count)[:, None]
    if noise_std:
        features = features + noise_std * torch.randn_like(features)
    with torch.autocast(device, torch.bfloat16, enabled=has_bfloat16(device)):
        # Autocast accepts float16 grid features without a conversion.
        features = features.to(device, features.dtype if has_bfloat16(device) else torch.float32)
        return decoder.compute_loss(features, token_ids.to(device), language)


@torch.no_grad()
def _compute_dev_loss(decoder: Decoder, dev_sets: Mapping[str, TrainingSet], schedule: Schedule, device: str) -> float:
    """Return the mean loss per token over all captions of `dev_sets`, leaving the random state unchanged."""
    single_epoch = Schedule(epochs=1, batch_tokens=schedule.batch_tokens)
    [batches] = _plan_epochs(dev_sets, single_epoch, np.random.default_rng(0), max_leftover_fraction=0)
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(0)  # a checklist decoder samples its agendas
        losses = [float(_compute_batch_loss(decoder, dev_sets[batch[0]], batch, 0, device)) for batch in batches]
    return float(np.average(losses, weights=[len(captions) * (len(captions[0][1]) - 1) for _, captions in batches]))


def _build_optimizers(decoder: Decoder, schedule: Schedule) -> list[torch.optim.Optimizer]:
    """Return Muon for the matrices of transformer blocks, where it needs far fewer steps, and AdamW for the rest."""
    matrices = {
        name: parameter
        for name, parameter in decoder.named_parameters()
        if name.startswith("blocks") and parameter.ndim == 2
    }
    other_parameters = [parameter for name, parameter in decoder.named_parameters() if name not in matrices]
    adam = torch.optim.AdamW(other_parameters, weight_decay=schedule.weight_decay, betas=(0.9, 0.98), fused=True)
    if not matrices:
        return [adam]
    return [
        torch.optim.Muon(matrices.values(), weight_decay=schedule.weight_decay, adjust_lr_fn="match_rms_adamw"),
        adam,
    ]


def _plan_epochs(
    training_sets: Mapping[str, TrainingSet],
    schedule: Schedule,
    rng: np.random.Generator,
    max_leftover_fraction: float = 0.05,
) -> list[list[Batch]]:
    """Return the batches of each epoch. A batch has one language and one length: no padding, and few kernel shapes.

    Captions that fill no batch carry over to the next epoch. If they could exceed `max_leftover_fraction` of the whole
    run, as in a small data set, each epoch ends with its partial batches instead.
    """
    # A caption is due when its credit reaches 1, so every text-only caption is used before any is used twice.
    credits = {language: rng.random(len(training_set.captions)) for language, training_set in training_sets.items()}
    lengths = [
        (language, len(token_ids))
        for language, training_set in training_sets.items()
        for _, token_ids in training_set.captions
    ]
    token_count = len(schedule.text_only_fractions) * sum(length for _, length in lengths)
    flush_each_epoch = len(set(lengths)) * schedule.batch_tokens / 2 > max_leftover_fraction * token_count
    buckets: dict[tuple[str, int], list[EncodedCaption]] = defaultdict(list)
    epochs: list[list[Batch]] = []
    for text_only_fraction in schedule.text_only_fractions:
        due_captions = []
        for language, training_set in training_sets.items():
            has_image = np.array([row < len(training_set.residuals) for row, _ in training_set.captions])
            credits[language] += np.where(has_image, 1, text_only_fraction) * schedule.language_shares.get(language, 1)
            due_indexes = np.flatnonzero(credits[language] >= 1)
            due_captions += [(language, training_set.captions[index]) for index in due_indexes]
            credits[language] %= 1
        epochs.append([])
        for index in rng.permutation(len(due_captions)):
            language, caption = due_captions[index]
            key = language, len(caption[1]) - 1
            buckets[key].append(caption)
            if len(buckets[key]) >= math.ceil(schedule.batch_tokens / key[1]):
                epochs[-1].append((language, buckets.pop(key)))
        if flush_each_epoch:
            epochs[-1] += [(key[0], buckets.pop(key)) for key in list(buckets)]
    return epochs
