"""Scores captions generated from the image and the article alone against journalists' captions in the okc corpus."""

import io
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from pycocoevalcap.cider.cider import Cider

from bildtext.language.spacy_models import acquire_pipeline
from bildtext.models.in_process import InProcessCaptioner
from bildtext.models.repository import get_default_repository
from bildtext.schema.record import Record
from bildtext_training.captions.pairs import PhotoStoryPair, load_okc_pairs
from bildtext_training.context.pictured import load_examples
from bildtext_training.context.selector import fit_out_of_fold_selectors

_ENTITY_LABELS = ("PERSON", "ORG", "GPE", "LOC", "FAC", "EVENT")
_RESAMPLE_COUNT = 2000
SHORT_MAX_LENGTH = 125
"""A length limit that usually drops the context sentence. CIDEr penalises text longer than its reference."""
type Counts = NDArray[np.float64]
"""A (photos, 2) array of a measure's numerators and denominators."""


def evaluate(data: Path) -> dict[str, object]:
    """Return CIDEr and entity precision and recall for each caption variant, and its gain over two baselines.

    `data` is the data set directory. The baselines are the headline and a blank image. Intervals are 95% bootstrap
    intervals over articles. Unmodified spaCy extracts the entities of both the candidates and the references.
    """
    pairs = [replace(pair, photo=replace(pair.photo, caption="")) for pair in load_okc_pairs(data)]
    references = [example.caption for example in load_examples(data)]
    texts = {"headline": [pair.story.article.headline for pair in pairs]}
    for suffix, variant_pairs in (("", pairs), ("_picture_blanked", _blank_images(pairs, data))):
        records = [pair.build_record() for pair in variant_pairs]
        texts[f"draft{suffix}"] = [record.draft or "" for record in records]
        texts[f"first_suggestion{suffix}"] = [_get_suggested_caption(record) for record in records]
        texts[f"short{suffix}"] = [
            _get_suggested_caption(pair.build_record(SHORT_MAX_LENGTH)) for pair in variant_pairs
        ]
    counts = {name: _compute_counts(captions, references) for name, captions in texts.items()}
    weights = _draw_bootstrap_weights([pair.story.article.guid for pair in pairs])
    result: dict[str, object] = {"photos": len(pairs), "model": pairs[0].scene and pairs[0].scene.model}
    for name, measures in counts.items():
        result[name] = {
            measure: _summarize_bootstrap(_compute_percentages(measure_counts, weights))
            for measure, measure_counts in measures.items()
        }
    for name in ("draft", "first_suggestion", "short"):
        for label, baseline in (("headline", "headline"), ("blanked", f"{name}_picture_blanked")):
            result[f"{name}_minus_{label}"] = {
                measure: _summarize_bootstrap(
                    _compute_percentages(measure_counts, weights)
                    - _compute_percentages(counts[baseline][measure], weights)
                )
                for measure, measure_counts in counts[name].items()
            }
    return result


def _blank_images(pairs: Sequence[PhotoStoryPair], data: Path) -> list[PhotoStoryPair]:
    """Return `pairs` with the scene of a grey image, an unknown person count, and a selector trained without images."""
    jpeg = io.BytesIO()
    Image.new("RGB", (224, 224), "grey").save(jpeg, "JPEG")
    captioner = InProcessCaptioner(get_default_repository())
    (features,) = captioner.encode([jpeg.getvalue()])
    (scene,) = captioner.describe([features], "en")
    scene, selectors = replace(scene, people=None) if scene else None, fit_out_of_fold_selectors(data, blank=True)
    return [PhotoStoryPair(pair.photo, pair.story, None, scene, selectors[pair.story.article.guid]) for pair in pairs]


def _get_suggested_caption(record: Record) -> str:
    """Return the first suggestion's caption, or else the draft."""
    return record.suggestions[0].caption if record.suggestions else record.draft or ""


def _compute_counts(captions: Sequence[str], references: Sequence[str]) -> dict[str, Counts]:
    """Return the per-photo numerators and denominators of CIDEr and of entity and person precision and recall."""
    _, cider = Cider().compute_score(
        *({index: [_normalize_text(text)] for index, text in enumerate(side)} for side in (references, captions))
    )
    counts = {"cider": np.column_stack([cider, np.ones(len(cider))])}
    predicted, expected = _extract_entities(captions), _extract_entities(references)
    for label, entity_types in (("entity", _ENTITY_LABELS), ("person", ("PERSON",))):
        predicted_sets, expected_sets = (
            [{text for text, entity_type in entities if entity_type in entity_types} for entities in side]
            for side in (predicted, expected)
        )
        true_positives = [
            len(predicted_set & expected_set)
            for predicted_set, expected_set in zip(predicted_sets, expected_sets, strict=True)
        ]
        counts[f"{label}_precision"] = np.column_stack([true_positives, list(map(len, predicted_sets))])
        counts[f"{label}_recall"] = np.column_stack([true_positives, list(map(len, expected_sets))])
    return counts


def _extract_entities(texts: Sequence[str]) -> list[set[tuple[str, str]]]:
    """Return the set of (normalised text, spaCy label) of each text."""
    with acquire_pipeline("en") as nlp:
        docs = nlp.get_pipe("ner").pipe(map(nlp.make_doc, texts))  # type: ignore[attr-defined]
        return [
            {(re.sub(r"^the | s$", "", _normalize_text(entity.text)), entity.label_) for entity in doc.ents}
            for doc in docs
        ]


def _normalize_text(text: str) -> str:
    """Lower-case `text` and keep only its words, separated by single spaces."""
    return " ".join(re.findall(r"\w+", text.lower()))


def _draw_bootstrap_weights(article_guids: Sequence[str]) -> NDArray[np.int64]:
    """Return a (1 + resamples, photos) matrix of how often each photo occurs when articles are resampled.

    `article_guids` has one entry per photo. The first row is all ones: the corpus itself.
    """
    unique_guids, article_indexes = np.unique(article_guids, return_inverse=True)
    resample_counts = np.random.default_rng(0).multinomial(
        len(unique_guids), [1 / len(unique_guids)] * len(unique_guids), _RESAMPLE_COUNT
    )
    return np.vstack([np.ones(len(unique_guids), dtype=np.int64), resample_counts])[:, article_indexes]


def _compute_percentages(counts: Counts, weights: NDArray[np.int64]) -> NDArray[np.float64]:
    """Return the measure as a percentage for each row of bootstrap `weights`."""
    totals = weights @ counts
    return np.asarray(100 * totals[:, 0] / np.maximum(totals[:, 1], 1))


def _summarize_bootstrap(percentages: NDArray[np.float64]) -> dict[str, object]:
    """Return the corpus value, `percentages[0]`, and the 95% interval of the resampled values after it."""
    interval = np.percentile(percentages[1:], [2.5, 97.5])
    return {"value": round(float(percentages[0]), 1), "interval": [round(float(bound), 1) for bound in interval]}
