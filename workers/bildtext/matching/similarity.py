"""The model that estimates the probability that a photo belongs to an article without an explicit match."""

import json
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from functools import cache
from math import exp, log
from pathlib import Path
from typing import NamedTuple, Self

import numpy as np

from bildtext.matching.duplicate_detection import compute_time_gap, is_duplicate_story
from bildtext.matching.features import PairFeatureExtractor, PairFeatures
from bildtext.matching.image_similarity import Centroids
from bildtext.matching.profiles import ArticleProfile, PhotoProfile
from bildtext.matching.stemming import BUNDLED_MODEL_DIRECTORY, Vocabulary, load_bundled_vocabulary

WEIGHTS_FILE = "weights.json"

# The corpora have no times of day and no topics, so both penalties are constants, not fitted. They only lower a score.
_PENALTY_FREE_HOURS = 12
_PENALTY_PER_DAY = 0.7
_TOPIC_MISMATCH_PENALTY = 0.7

_MAX_DUPLICATE_CHECKS = 6


class CalibrationFeatures(NamedTuple):
    """An article's score relative to the other candidates. The field names are keys of `weights.json`."""

    score: float
    rivals: float
    """The logarithm of one plus the summed odds of all other stories."""
    lead: float
    """The margin over the runner-up, squashed by tanh."""
    crowd: float
    """The logarithm of the number of candidates, which grows with the number of articles in the window."""


class Ranking(NamedTuple):
    """A photo's scored articles, split into the best story and its competitors."""

    best_story: list[tuple[ArticleProfile, float]]
    """The best article and its duplicates, with their scores, best first."""
    competitor_scores: list[float]

    def build_calibration_features(self, score: float) -> CalibrationFeatures:
        """Return the features that compare `score`, of an article in `best_story`, with `competitor_scores`."""
        runner_up_score = max([*self.competitor_scores, -4.0])
        return CalibrationFeatures(
            score=score,
            rivals=float(np.logaddexp.reduce([0.0, *self.competitor_scores])),
            lead=float(np.tanh((score - runner_up_score) / 4)),
            crowd=log(1 + len(self.competitor_scores)),
        )


@dataclass(frozen=True, slots=True)
class LinearModel:
    """A callable that returns `bias` plus the dot product of `weights` and its input."""

    weights: tuple[float, ...]
    bias: float

    def __call__(self, values: Sequence[float]) -> float:
        return self.bias + sum(weight * value for weight, value in zip(self.weights, values, strict=True))


@dataclass(frozen=True, slots=True)
class SimilarityModel:
    """The trained parameters: term IDFs, embedding centroids, the pair scorer and the probability calibration."""

    vocabulary: Vocabulary
    centroids: Centroids
    pair: LinearModel
    calibration: LinearModel

    def build_extractor(self, photo: PhotoProfile) -> PairFeatureExtractor:
        """Return the feature extractor for `photo`, which `score_pair` reuses for each article."""
        return PairFeatureExtractor(photo, self.vocabulary, self.centroids)

    def score_pair(self, extractor: PairFeatureExtractor, article: ArticleProfile) -> float:
        """Return the approximate log-odds that the photo of `extractor` belongs to `article`, ignoring competitors."""
        return self.pair(extractor.extract_features(article)) - _compute_penalty(extractor.photo, article)

    def rank_articles(self, photo: PhotoProfile, scored_articles: Sequence[tuple[ArticleProfile, float]]) -> Ranking:
        """Split non-empty `scored_articles` into the best article with its duplicates, and the competitors.

        An agency sends one story several times, as alert, report and summary. These do not compete with each other.
        """
        best, *others = sorted(scored_articles, key=lambda entry: (-entry[1], entry[0].guid))
        ranking = Ranking([best], [])
        for index, (article, score) in enumerate(others):
            if index < _MAX_DUPLICATE_CHECKS and is_duplicate_story(best[0], article, photo, self.vocabulary):
                ranking.best_story.append((article, score))
            else:
                ranking.competitor_scores.append(score)
        return ranking

    def predict_probability(self, features: CalibrationFeatures) -> float:
        """Return the calibrated probability that the article with these `features` is a correct match."""
        return 1 / (1 + exp(min(50.0, -self.calibration(features))))

    @classmethod
    def from_directory(cls, directory: Path, vocabulary: Vocabulary | None = None) -> Self:
        """Read a model from `directory`. A given `vocabulary` is used instead of the one stored there."""
        parameters = json.loads((directory / WEIGHTS_FILE).read_bytes())

        def build_linear_model(section: str, fields: tuple[str, ...]) -> LinearModel:
            return LinearModel(tuple(parameters[section][field] for field in fields), parameters[section]["bias"])

        vocabulary = vocabulary or Vocabulary.from_directory(directory)
        return cls(
            vocabulary,
            Centroids.from_directory(directory),
            build_linear_model("pair", PairFeatures._fields),
            build_linear_model("calibration", CalibrationFeatures._fields),
        )

    def write_to_directory(self, directory: Path) -> None:
        """Write the weights, the vocabulary and the centroids to the existing `directory`."""

        def to_dict(model: LinearModel, fields: tuple[str, ...]) -> dict[str, float]:
            return dict(zip(fields, model.weights, strict=True), bias=model.bias)

        parameters = {
            "pair": to_dict(self.pair, PairFeatures._fields),
            "calibration": to_dict(self.calibration, CalibrationFeatures._fields),
        }
        (directory / WEIGHTS_FILE).write_text(json.dumps(parameters, indent=2) + "\n", encoding="utf-8")
        self.vocabulary.write_to_directory(directory)
        self.centroids.write_to_directory(directory)


@cache
def load_bundled_similarity_model() -> SimilarityModel:
    """Return the model that ships with the package, read from disk once per process."""
    return SimilarityModel.from_directory(BUNDLED_MODEL_DIRECTORY, load_bundled_vocabulary())


def _compute_penalty(photo: PhotoProfile, article: ArticleProfile) -> float:
    """Return the amount subtracted from a pair's score for its time gap and for disjoint topics."""
    gap_hours = compute_time_gap(photo, article) / timedelta(hours=1)
    has_other_topic = bool(photo.topics and article.topics) and set(photo.topics).isdisjoint(article.topics)
    return max(0.0, gap_hours - _PENALTY_FREE_HOURS) / 24 * _PENALTY_PER_DAY + has_other_topic * _TOPIC_MISMATCH_PENALTY
