"""Ranks an article's people for a photo by attention, with the image as query and each person's features as key.

It does no face recognition. Its inputs are coarse attributes of the image and text features of each person.
"""

from collections.abc import Sequence
from dataclasses import dataclass, fields
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bildtext.arrays import FloatArray, softmax, unpack_embeddings
from bildtext.context.selector.features import PersonFeatures
from bildtext.context.sentences.passages import MAX_PASSAGES
from bildtext.context.sentences.ranking import compute_passage_similarities
from bildtext.models.interface import Features, Scene
from bildtext.schema.analysis import ArticleEntity, Story

WEIGHTS_FILE = Path(__file__).with_name("selector.npz")

MAX_PROBABILITY_WITHOUT_PEOPLE = 0.05
"""The highest probability of a suggestion if the scene shows no people."""

_PERSON_FEATURE_COUNT = len(PersonFeatures._fields)
_OCCUPATIONS = ("official", "uniformed", "clergy", "young", "performer", "athlete")


class ImageAttributes(NamedTuple):
    """Coarse attributes of an image, each from -1 to 1. All are 0 if there is no image."""

    female: float
    single: float
    """One person rather than a group."""
    people: float
    """People rather than things."""
    official: float
    uniformed: float
    clergy: float
    young: float
    performer: float
    athlete: float


@dataclass(frozen=True, slots=True)
class Selector:
    """The trained weights of the person selector. The field names are the keys of `selector.npz`."""

    probes: FloatArray
    """For each field of `ImageAttributes`, a direction in the embedding space, and an offset in the last column."""
    weights: FloatArray
    """One weight per column of `build_attention_inputs`."""
    calibration: FloatArray
    """One weight per column of `build_calibration_inputs`."""

    def predict_image_attributes(self, features: Features | None) -> ImageAttributes:
        """Project the image embedding onto `probes`. Returns zeros if `features` is None or has another dimension."""
        if features is None or len(features.embedding) != 2 * (self.probes.shape[1] - 1):
            return ImageAttributes(*[0.0] * len(ImageAttributes._fields))
        return ImageAttributes(
            *np.tanh(self.probes @ np.append(unpack_embeddings([features.embedding])[0], 1)).tolist()
        )

    def predict_probabilities(
        self, people: Sequence[ArticleEntity], attributes: ImageAttributes, passage_similarities: Sequence[float]
    ) -> FloatArray:
        """Return, for each of `people`, the calibrated probability that the photo's caption names them."""
        attention = softmax(build_attention_inputs(people, attributes, passage_similarities) @ self.weights)
        probabilities: FloatArray = 1 / (
            1 + np.exp(-build_calibration_inputs(attention, attributes) @ self.calibration)
        )
        return probabilities


def rank_people(
    story: Story, features: Features | None, scene: Scene | None, *, selector: Selector | None = None
) -> list[tuple[ArticleEntity, float]]:
    """Return the article's people by descending probability that the photo's caption names them, with that probability.

    Probabilities are scaled down if `scene` shows no people. `selector` defaults to the packaged model.
    """
    if not (people := get_candidate_people(story)):
        return []
    selector = selector or load_selector()
    probabilities = selector.predict_probabilities(
        people, selector.predict_image_attributes(features), compute_passage_similarities(story, features)
    )
    if scene is not None and scene.people == 0:
        probabilities = probabilities * min(1.0, MAX_PROBABILITY_WITHOUT_PEOPLE / float(probabilities.max()))
    return [
        (people[index], round(float(probabilities[index]), 3)) for index in np.argsort(-probabilities, kind="stable")
    ]


def get_candidate_people(story: Story) -> list[ArticleEntity]:
    """Return the people in `story` that have selector features. A person with a shortened name is never a candidate."""
    people = (entity for entity in story.analysis.entities if entity.type == "PER" and not entity.shortened)
    return [entity for entity in people if len(entity.cues) == _PERSON_FEATURE_COUNT + MAX_PASSAGES]


def build_attention_inputs(
    people: Sequence[ArticleEntity], attributes: ImageAttributes, passage_similarities: Sequence[float]
) -> FloatArray:
    """Return one row per person: text features, then their products with image attributes and similarities."""
    table = np.array([entity.cues for entity in people], np.float32)
    columns = dict(zip(PersonFeatures._fields, table.T, strict=False))
    similarities = np.array(passage_similarities[:MAX_PASSAGES] or [0.0])
    products = [
        table[:, _PERSON_FEATURE_COUNT : _PERSON_FEATURE_COUNT + len(similarities)]
        @ (30 * (similarities - similarities.mean())),
        columns["female"] * attributes.female,
        columns["female"] * attributes.female * attributes.single,
        # All occupations share one weight, so it generalizes to those that the training photos lack.
        sum(columns[occupation] * getattr(attributes, occupation) for occupation in _OCCUPATIONS),
        columns["co_mention_count"] * attributes.single,
    ]
    return np.column_stack([table[:, :_PERSON_FEATURE_COUNT], *products])


def build_calibration_inputs(attention: FloatArray, attributes: ImageAttributes) -> FloatArray:
    """Return one row per person: the log-odds of `attention`, two image attributes and a bias term.

    Attention sums to 1, so the image attributes are needed to predict whether the caption names anybody at all.
    """
    log_odds = np.log((attention + 1e-4) / (1.05 - attention))
    return np.array([[value, attributes.people, attributes.single, 1] for value in log_odds], np.float32)


@cache
def load_selector() -> Selector:
    """Return the selector that ships with the package, read on first use."""
    with np.load(WEIGHTS_FILE) as stored:
        return Selector(**{field.name: stored[field.name] for field in fields(Selector)})
