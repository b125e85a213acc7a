"""Compares Show and Tell with Show, Attend and Tell, and plots the attention maps of the latter."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch

from bildtext.arrays import FloatArray
from bildtext.errors import BildtextError
from bildtext.models.decoders.soft_attention import SoftAttentionDecoder
from bildtext.models.decoders.vocabulary import START
from bildtext_training.papers.baselines import LANGUAGE, Study, Trial
from bildtext_training.scenes.data.features import compute_visual_features, read_pixels
from bildtext_training.scenes.evaluation.plots import plot_attention_maps

MAPS_FILE = "maps.png"
_DEFAULT_PHOTO_COUNT = 4


def evaluate_attention(study: Study, photo_paths: Sequence[Path] = ()) -> dict[str, Any]:
    """Return the scores of the three models, training any that is missing, and plot maps into their run directories.

    The maps show `photo_paths`, or else the first photos of the split.
    """
    models = {"show-and-tell": study.prepare_trial("show-and-tell").evaluate_decoder()[1]}
    for name in ("attention", "attention-siglip"):
        trial = study.prepare_trial(name)
        image_paths = photo_paths or trial.image_paths[:_DEFAULT_PHOTO_COUNT]
        plot_path = trial.run_directory / MAPS_FILE
        images = [read_pixels(path) for path in image_paths]
        plot_attention_maps(images, compute_attention_maps(trial, image_paths), plot_path)
        models[name] = trial.evaluate_decoder()[1] | {"paper_bleu_1": 67, "paper_bleu_4": 19.5, "maps": str(plot_path)}
    return {"split": study.split, "models": models}


@torch.inference_mode()
def compute_attention_maps(trial: Trial, image_paths: Sequence[Path]) -> list[list[tuple[str, FloatArray]]]:
    """Caption each image, and return each word with the attention weights [7, 7] that it was generated with.

    Raises `BildtextError` if the decoder of `trial` has no attention.
    """
    trained, decoder = trial.trained, trial.trained.strip_detectors().decoder
    if not isinstance(decoder, SoftAttentionDecoder):
        raise BildtextError(f"the decoder of {trained.experiment.name} has no attention")
    experiment, device = trained.experiment, trained.compute_config.device
    features = compute_visual_features(image_paths, experiment.visual_cues, experiment.backbone, trained.compute_config)
    features = features.astype(np.float32)
    word_maps = []
    for row, sentence in zip(torch.from_numpy(features).to(device), trial.generate_sentences(features), strict=True):
        words = sentence.split()
        token_ids = torch.tensor([[START, *trained.vocabularies[LANGUAGE].encode_tokens(words)]], device=device)
        maps = decoder.compute_attention_maps(row[None], token_ids, LANGUAGE)[0, :-1].cpu().numpy()
        word_maps.append(list(zip(words, maps, strict=True)))
    return word_maps
