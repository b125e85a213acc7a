"""Fits the head count, and the tests that tell which pictures the decoder knows."""

import re
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA
from sklearn.linear_model import LogisticRegression

from bildtext.arrays import FloatArray, normalize_vectors
from bildtext_training.datasets.examples import Example
from bildtext_training.scenes.data.news_photos import Label

LANDMARKS = 256
PRESS_WEIGHT = 5
SUBJECT_DIRECTIONS = 64

_ONE = re.compile(
    r"\b(?:man|woman|boy|girl|child|kid|person|lady|guy|toddler|baby|teenager|someone|somebody|player|rider|\w+boarder|"
    r"surfer|skier|climber|hiker|\w*cyclist|biker|swimmer|skater|racer|kayaker|runner|driver|dancer|singer|adult)\b"
)
_MORE = re.compile(
    r"\b(?:men|women|boys|girls|children|kids|people|ladies|guys|teenagers|teens|crowd|couple(?! of)|family|friends|"
    r"team|players|riders|hikers|\w*cyclists|bikers|skiers|runners|dancers|adults|spectators|onlookers|audience|band)\b"
)


def count_people(captions: Sequence[str]) -> int | None:
    """Count as `Scene.people` does, from English captions. None where they disagree."""
    counts = [
        2 if _MORE.search(caption) else min(len(_ONE.findall(caption)), 2) for caption in map(str.lower, captions)
    ]
    if counts.count(2) >= 2:
        return 2
    if 2 not in counts and counts.count(1) >= 3:
        return 1
    return None if any(counts) else 0


def fit_router(
    examples: Sequence[Example], embeddings: FloatArray, labels: Sequence[Label], labelled: FloatArray, seed: int
) -> dict[str, FloatArray]:
    """`embeddings` belong to the decoder's `examples`, and `labelled` to the press photos' `labels`."""
    told = [count_people(example.captions.get("en", ())) or 0 for example in examples]
    counts = np.array(told + [label.people for label in labels])
    weights = np.repeat([1, PRESS_WEIGHT], [len(examples), len(labels)])
    several, several_bias = _fit_people_count_classifier(np.concatenate([embeddings, labelled]), counts, weights)
    clusters = KMeans(min(LANDMARKS, len(embeddings)), n_init=1, max_iter=30, random_state=seed).fit(embeddings)
    press, press_bias = _fit_press_classifier(embeddings, labelled)
    return {
        "landmarks": normalize_vectors(clusters.cluster_centers_),
        "several": several,
        "several_bias": several_bias,
        "press": press,
        "press_bias": press_bias,
    }


def _fit_people_count_classifier(
    embeddings: FloatArray, counts: NDArray[np.int_], weights: NDArray[np.int_]
) -> tuple[FloatArray, FloatArray]:
    """All zeros where the data cannot tell, which leaves the count to the phrasebook.

    So it is with a wire: its one caption a photo speaks of the person who matters, not of everyone in view.
    """
    if not {1, 2} <= set(counts):
        return np.zeros_like(embeddings[0]), np.zeros(1, np.float32)
    peopled = counts > 0
    several = LogisticRegression(alpha=1 / 10, max_iter=500).fit(
        embeddings[peopled], counts[peopled] == 2, weights[peopled]
    )
    return several.coef_[0], several.intercept_


def _fit_press_classifier(embeddings: FloatArray, press: FloatArray) -> tuple[FloatArray, FloatArray]:
    """Tell press photos from the decoder's by what they show.

    It sees only the main directions in which the decoder's own photos differ, so that it learns subjects
    (portraits, speeches, meetings) and not the sharpness or compression of one data set.
    """
    if not len(press):
        return np.zeros_like(embeddings[0]), np.array([-1], np.float32)
    subjects = PCA(min(SUBJECT_DIRECTIONS, len(embeddings)), svd_solver="covariance_eigh").fit(embeddings)
    test = LogisticRegression(alpha=1 / 3, class_weight="balanced").fit(
        subjects.transform(np.concatenate([embeddings, press])), [0] * len(embeddings) + [1] * len(press)
    )
    direction = test.coef_[0] @ subjects.components_
    return direction, test.intercept_ - direction @ subjects.mean_
