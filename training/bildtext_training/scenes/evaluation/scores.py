"""Scores scenes against reference captions. They come from a `Captioner`, so the scores are the served model's."""

import re
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pycocoevalcap.bleu.bleu import Bleu
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.rouge.rouge import Rouge

from bildtext.arrays import FloatArray
from bildtext.errors import BildtextError
from bildtext.models.interface import MIN_CONFIDENCE, Captioner
from bildtext_training.datasets.examples import Example
from bildtext_training.datasets.reading import DataSets, read_splits
from bildtext_training.scenes.data.features import track_progress

_BATCH_SIZE = 32


def evaluate_scenes(
    data_directory: Path, captioner: Captioner, split: str = "test", data_sets: DataSets | None = None
) -> dict[str, Any]:
    """Return the captioner's scores on `split` for each language that both have. Tune settings on "dev" only.

    `data_sets` defaults to Flickr8k with Multi30k. Raises `BildtextError` if there is no common language.
    """
    with tempfile.TemporaryDirectory() as temp_directory:
        splits = read_splits(data_directory, data_sets or DataSets.create_default(), Path(temp_directory))
        examples = [example for example in splits[split] if example.image_path]
        results = {}
        for language in sorted({*example.captions for example in examples}):
            language_examples = [example for example in examples if language in example.captions]
            if metrics := _evaluate_language(language_examples, captioner, language, split):
                results[language] = metrics
    if not results:
        model_id = captioner.get_model_id()
        raise BildtextError(f"the {split} split has no photo with a caption in a language of {model_id}")
    return results


def _evaluate_language(
    examples: Sequence[Example], captioner: Captioner, language: str, split: str
) -> dict[str, Any] | None:
    """Caption `examples` and return the metrics, or None if the model does not support `language`."""
    start_time = time.perf_counter()
    scenes = []
    for start in track_progress(range(0, len(examples), _BATCH_SIZE), f"Describing {len(examples)} photos"):
        batch = examples[start : start + _BATCH_SIZE]
        images = [example.image_path.read_bytes() for example in batch if example.image_path]
        for scene in captioner.describe(captioner.encode(images), language):
            if scene is None:
                return None
            scenes.append(scene)
    seconds = time.perf_counter() - start_time
    return {
        "model": scenes[0].model,
        "split": split,
        "photos": len(scenes),
        **compute_scores([scene.text for scene in scenes], [example.captions[language] for example in examples]),
        "from_phrasebook": round(sum(scene.source == "phrasebook" for scene in scenes) / len(scenes), 3),
        "unsure": round(sum(scene.confidence < MIN_CONFIDENCE for scene in scenes) / len(scenes), 3),
        "seconds_per_caption": round(seconds / len(scenes), 4),
    }


def compute_scores(sentences: Sequence[str], references: Sequence[Sequence[str]]) -> dict[str, Any]:
    """Return pycocoevalcap's corpus BLEU, ROUGE-L and CIDEr, times 100, on lower-cased words."""
    reference_corpus, candidate_corpus = _build_corpus(sentences, references)
    bleu_scores, _ = Bleu(4).compute_score(reference_corpus, candidate_corpus, verbose=0)
    cider_scores = compute_cider_per_photo(sentences, references)
    return {
        **{f"bleu_{order}": round(100 * score, 1) for order, score in enumerate(bleu_scores, 1)},
        "rouge_l": round(100 * float(Rouge().compute_score(reference_corpus, candidate_corpus)[0]), 1),
        "cider": round(float(cider_scores.mean()), 1),
        "cider_interval": compute_bootstrap_interval(cider_scores),
    }


def compute_cider_per_photo(sentences: Sequence[str], references: Sequence[Sequence[str]]) -> FloatArray:
    """Return the CIDEr, times 100, of each sentence against its photo's `references`."""
    return np.asarray(100 * Cider().compute_score(*_build_corpus(sentences, references))[1])


def compute_bootstrap_interval(scores: FloatArray) -> list[float]:
    """Return the 95% bootstrap interval of the mean of the per-photo `scores`, from 1,000 seeded resamples."""
    means = np.random.default_rng(0).choice(scores, (1000, len(scores))).mean(axis=1)
    return [round(float(bound), 1) for bound in np.percentile(means, [2.5, 97.5])]


def _build_corpus(sentences: Sequence[str], references: Sequence[Sequence[str]]) -> list[dict[int, list[str]]]:
    """Return the references and then the sentences in pycocoevalcap's format: normalized texts by row."""
    corpora = references, [[sentence] for sentence in sentences]
    return [{row: [_normalize_text(text) for text in texts] for row, texts in enumerate(corpus)} for corpus in corpora]


def _normalize_text(text: str) -> str:
    return " ".join(re.findall(r"\w+", text.lower()))
