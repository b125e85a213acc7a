"""Trains the person selector on press photos, and evaluates it by cross-validation over articles."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from bildtext.arrays import FloatArray, softmax, unpack_embeddings
from bildtext.context.selector.model import (
    WEIGHTS_FILE,
    ImageAttributes,
    Selector,
    build_attention_inputs,
    build_calibration_inputs,
    get_candidate_people,
    rank_people,
)
from bildtext.context.sentences.ranking import compute_passage_similarities
from bildtext.models.repository import Backbone
from bildtext.schema.analysis import ArticleEntity
from bildtext_training.context.intervals import bootstrap_percentage
from bildtext_training.context.pictured import Example, load_examples
from bildtext_training.matching.corpora import hash_to_bucket
from bildtext_training.scenes.data.features import compute_text_embeddings

FOLD_COUNT = 10
L2_PENALTY = 4.0

_GENERIC_PERSON_PROMPTS = "a photo of a person; a person in a suit; a person in casual clothes"
# For each field of `ImageAttributes`, the positive and the negative prompts.
_PROMPTS = {
    "female": (
        "a photo of a woman; a woman speaking; portrait of a woman; a woman at a meeting",
        "a photo of a man; a man speaking; portrait of a man; a man at a meeting",
    ),
    "single": (
        "a portrait of one person; one person speaking; a close-up of a person",
        "a group of people; a crowd; several people posing together",
    ),
    "people": (
        "a photo of a person; a portrait of a person; a person speaking",
        "a building; an empty room; a map or a document; a street",
    ),
    "official": (
        "a politician in a suit; officials at a council meeting; a speaker at a lectern",
        "a person in casual clothes; people on a street; a protester with a sign",
    ),
    "uniformed": (
        "a police officer in uniform; a firefighter in uniform; a soldier in uniform",
        _GENERIC_PERSON_PROMPTS,
    ),
    "clergy": ("a priest; a pastor preaching; a religious leader praying", _GENERIC_PERSON_PROMPTS),
    "young": ("a teenager; a young student; a child", "an adult; a middle-aged person; an old person"),
    "performer": ("a singer on a stage; a musician playing; an actor performing", _GENERIC_PERSON_PROMPTS),
    "athlete": ("an athlete; a player in a sports jersey; a football player", _GENERIC_PERSON_PROMPTS),
}


def train(data_directory: Path, output_directory: Path = WEIGHTS_FILE.parent) -> Path:
    """Fit the selector on all press photos, write `selector.npz` to `output_directory`, and return that path."""
    np.savez_compressed(output_directory / WEIGHTS_FILE.name, **asdict(fit_selector(load_examples(data_directory))))
    return output_directory / WEIGHTS_FILE.name


@cache
def fit_out_of_fold_selectors(data_directory: Path, *, blank: bool = False) -> dict[str, Selector]:
    """Return, by article guid, a selector fitted without that article's fold; with `blank`, without any images."""
    photos = (
        [replace(photo, features=None) for photo in load_examples(data_directory)]
        if blank
        else load_examples(data_directory)
    )
    fold_by_guid = {
        photo.story.article.guid: hash_to_bucket(photo.story.article.guid, "selector", FOLD_COUNT) for photo in photos
    }
    selectors = [
        fit_selector([photo for photo in photos if fold_by_guid[photo.story.article.guid] != fold])
        for fold in range(FOLD_COUNT)
    ]
    return {guid: selectors[fold] for guid, fold in fold_by_guid.items()}


def fit_selector(photos: Sequence[Example]) -> Selector:
    """Fit the image probes, the attention weights and the probability calibration on `photos`."""
    empty = np.zeros(0, np.float32)
    selector = Selector(_fit_probes([photo.features.embedding for photo in photos if photo.features]), empty, empty)
    usable = [(photo, people) for photo in photos if (people := get_candidate_people(photo.story))]
    image_attributes = [selector.predict_image_attributes(photo.features) for photo, _ in usable]
    input_tables = [
        build_attention_inputs(people, attributes, compute_passage_similarities(photo.story, photo.features))
        for (photo, people), attributes in zip(usable, image_attributes, strict=True)
    ]
    labels = [np.array([photo.is_named_in_caption(person) for person in people]) for photo, people in usable]
    weights = _fit_attention_weights([pair for pair in zip(input_tables, labels, strict=True) if pair[1].any()])
    # Calibration includes the photos whose caption names nobody, since most suggestions for those are wrong.
    rows = np.vstack(
        [
            build_calibration_inputs(softmax(table @ weights), attributes)
            for table, attributes in zip(input_tables, image_attributes, strict=True)
        ]
    )
    calibration = LogisticRegression(alpha=0.1, fit_intercept=False).fit(rows, np.concatenate(labels)).coef_[0]
    return replace(selector, weights=weights, calibration=calibration.astype(np.float32))


def _fit_attention_weights(photos: Sequence[tuple[FloatArray, NDArray[np.bool_]]]) -> FloatArray:
    """Return the L2-regularized weights that maximize the attention on the people whom the caption names.

    Each item of `photos` has one row of inputs and one label per person.
    """
    rows = np.vstack([table for table, _ in photos]).astype(float)
    is_named = np.concatenate([label for _, label in photos])
    photo_indexes = np.repeat(np.arange(len(photos)), [len(label) for _, label in photos])

    def compute_loss(weights: NDArray[np.float64]) -> tuple[float, NDArray[np.float64]]:
        scores = np.exp(rows @ weights)
        total_scores, named_scores = np.bincount(photo_indexes, scores), np.bincount(photo_indexes, scores * is_named)
        gradient = rows.T @ (scores / total_scores[photo_indexes] - scores * is_named / named_scores[photo_indexes])
        return np.log(
            total_scores / named_scores
        ).sum() + L2_PENALTY * weights @ weights / 2, gradient + L2_PENALTY * weights

    weights: FloatArray = minimize(compute_loss, np.zeros(rows.shape[1]), jac=True, method="L-BFGS-B").x.astype(
        np.float32
    )
    return weights


def _fit_probes(image_embeddings: Sequence[bytes]) -> FloatArray:
    """Return the attribute directions with offsets, standardized over `image_embeddings`.

    "female" is not centred, because it has a natural zero.
    """
    directions = _embed_attribute_directions()
    if not image_embeddings:
        return np.zeros((len(directions), directions.shape[1] + 1), np.float32)
    projections = unpack_embeddings(image_embeddings) @ directions.T
    offsets = projections.mean(axis=0) * (np.array(ImageAttributes._fields) != "female")
    probes: FloatArray = np.column_stack([directions, -offsets]) / projections.std(axis=0)[:, None]
    return probes


@cache
def _embed_attribute_directions() -> FloatArray:
    """Return, per field of `ImageAttributes`, the mean embedding of its positive minus that of its negative prompts."""
    texts = sorted({text for poles in _PROMPTS.values() for prompts in poles for text in prompts.split("; ")})
    embedding_by_text = dict(zip(texts, compute_text_embeddings(texts, Backbone(), 0), strict=True))
    poles = np.array(
        [
            [np.mean([embedding_by_text[text] for text in prompts.split("; ")], axis=0) for prompts in _PROMPTS[field]]
            for field in ImageAttributes._fields
        ]
    )
    directions: FloatArray = poles[:, 0] - poles[:, 1]
    return directions


def evaluate(data_directory: Path) -> dict[str, Any]:
    """Return the selector's cross-validated accuracy and calibration, with 95% intervals resampled by article."""
    photos = load_examples(data_directory)
    selectors, text_only_selectors = (
        fit_out_of_fold_selectors(data_directory),
        fit_out_of_fold_selectors(data_directory, blank=True),
    )
    ranked = {
        id(photo): rank_people(photo.story, photo.features, None, selector=selectors[photo.story.article.guid])
        for photo in photos
    }
    rankings: dict[str, Callable[[Example], list[ArticleEntity]]] = {
        "selector": lambda photo: [person for person, _ in ranked[id(photo)]],
        "picture blanked": lambda photo: [
            person
            for person, _ in rank_people(
                photo.story, None, None, selector=text_only_selectors[photo.story.article.guid]
            )
        ],
        "most mentioned": lambda photo: sorted(
            get_candidate_people(photo.story), key=lambda person: -len(person.mentions)
        ),
    }
    named_photos = [photo for photo in photos if photo.has_named_person]
    non_sensitive = [photo for photo in named_photos if not photo.story.analysis.sensitive]
    suggestions = [
        (probability, photo.is_named_in_caption(person))
        for photo in photos
        for person, probability in ranked[id(photo)][:3]
    ]
    return {
        "photos": len(photos),
        "naming a person from the article": len(named_photos),
        "of those, set aside in sensitive stories": len(named_photos) - len(non_sensitive),
        **{name: _compute_top_k_accuracy(non_sensitive, ranking) for name, ranking in rankings.items()},
        "selector, sensitive stories included": _compute_top_k_accuracy(named_photos, rankings["selector"]),
        "calibration of the top three, all photos": _measure_calibration(suggestions),
    }


def _compute_top_k_accuracy(
    photos: Sequence[Example], ranking: Callable[[Example], list[ArticleEntity]]
) -> dict[str, Any]:
    """Return the percentage of `photos` whose caption names one of the top 1 and the top 3 people of `ranking`."""
    articles = [photo.story.article.guid for photo in photos]
    hits = [[photo.is_named_in_caption(person) for person in ranking(photo)[:3]] for photo in photos]
    return {
        f"top {count}": bootstrap_percentage(np.array([any(photo_hits[:count]) for photo_hits in hits]), articles)
        for count in (1, 3)
    }


def _measure_calibration(suggestions: Sequence[tuple[float, bool]]) -> dict[str, Any]:
    """Return the expected calibration error of (probability, is correct) pairs, with details per probability band."""
    probabilities, is_correct = np.array(suggestions).T
    bands, error = {}, 0.0
    for low, high in pairwise((0, 0.1, 0.2, 0.4, 0.6, 1)):
        if (in_band := (low < probabilities) & (probabilities <= high)).any():
            mean_probability, accuracy = float(probabilities[in_band].mean()), float(is_correct[in_band].mean())
            bands[f"{low} to {high}"] = {
                "count": int(in_band.sum()),
                "claimed": round(mean_probability, 3),
                "right": round(accuracy, 3),
            }
            error += abs(mean_probability - accuracy) * float(in_band.mean())
    return {"expected error": round(error, 3), "bands": bands}
