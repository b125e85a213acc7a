"""Fits the linear scorer of photo-article pairs, and the calibration that turns the best score into a probability."""

import random
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import minimize
from sklearn.linear_model import LogisticRegression

from bildtext.matching.features import PairFeatureExtractor, PairFeatures
from bildtext.matching.image_similarity import Centroids
from bildtext.matching.similarity import CalibrationFeatures, LinearModel, SimilarityModel
from bildtext.matching.stemming import Vocabulary
from bildtext_training.matching.pools import MatchingDataset

type Float64Array = NDArray[np.float64]

_ABSENT_ARTICLE_WEIGHT = 0.25
_L2_PENALTY = 0.002
_POOL_FRACTIONS = (0.75, 0.75, 0.75, 0.75, 0.25, 0.05)
"""The fraction of a dataset's articles in each calibration pool. The small ones represent a nearly empty index."""


def fit_similarity(
    datasets: Sequence[tuple[MatchingDataset, float]], vocabulary: Vocabulary, centroids: Centroids
) -> SimilarityModel:
    """Fit the pair scorer and then its calibration. `datasets` pairs each dataset with the sample weight of a photo."""
    model = SimilarityModel(
        vocabulary, centroids, _fit_pair_scorer(datasets, vocabulary, centroids), LinearModel((), 0.0)
    )
    examples = [
        (*example, weight) for dataset, weight in datasets for example in _generate_calibration_examples(dataset, model)
    ]
    features, labels, weights = zip(*examples, strict=True)
    regression = LogisticRegression(alpha=0.1, max_iter=1000).fit(features, labels, sample_weight=weights)
    return replace(model, calibration=_build_linear_model(regression.coef_[0], regression.intercept_[0]))


def _fit_pair_scorer(
    datasets: Sequence[tuple[MatchingDataset, float]], vocabulary: Vocabulary, centroids: Centroids
) -> LinearModel:
    """Fit the pair weights by L-BFGS on a softmax cross-entropy over each photo's candidates and a "no match" class.

    The loss mixes two cases: the photo's article is among the candidates, and it has been removed from them.
    """
    rows: list[PairFeatures] = []
    weights: list[float] = []
    row_photo_indices, row_labels = [], []
    for dataset, weight in datasets:
        for photo, expected_guid in dataset.photos:
            extractor = PairFeatureExtractor(photo, vocabulary, centroids)
            for article in dataset.pool.find_candidates(photo):
                rows.append(extractor.extract_features(article))
                row_photo_indices.append(len(weights))
                row_labels.append(article.guid == expected_guid)
            weights.append(weight)
    design_matrix = np.column_stack([np.array(rows), np.ones(len(rows))])
    photo_indices, is_positive = np.array(row_photo_indices), np.array(row_labels)
    photo_weights, photo_count = np.array(weights) / sum(weights), len(weights)
    penalties = np.append(np.full(len(PairFeatures._fields), _L2_PENALTY), 0.0)

    def compute_loss_and_gradient(coefficients: Float64Array) -> tuple[float, Float64Array]:
        scores = design_matrix @ coefficients
        odds = np.exp(np.minimum(scores, 60))
        total_odds = 1 + np.bincount(photo_indices, odds, photo_count)
        negative_odds = 1 + np.bincount(photo_indices, odds * ~is_positive, photo_count)
        present_loss = np.log(total_odds) - np.bincount(photo_indices, scores * is_positive, photo_count)
        loss = photo_weights @ (
            (1 - _ABSENT_ARTICLE_WEIGHT) * present_loss + _ABSENT_ARTICLE_WEIGHT * np.log(negative_odds)
        )
        score_gradient = (1 - _ABSENT_ARTICLE_WEIGHT) * (odds / total_odds[photo_indices] - is_positive)
        score_gradient += _ABSENT_ARTICLE_WEIGHT * odds * ~is_positive / negative_odds[photo_indices]
        gradient = design_matrix.T @ (score_gradient * photo_weights[photo_indices]) + penalties * coefficients
        return loss + penalties @ coefficients**2 / 2, gradient

    solution = minimize(compute_loss_and_gradient, np.zeros(design_matrix.shape[1]), jac=True, method="L-BFGS-B").x
    return _build_linear_model(solution[:-1], solution[-1])


def _generate_calibration_examples(
    dataset: MatchingDataset, model: SimilarityModel
) -> Iterator[tuple[CalibrationFeatures, bool]]:
    """Yield, for each photo and each random sub-pool, the top story's features and whether it is the photo's."""
    rng = random.Random(0)
    guids = sorted(dataset.pool.articles)
    pools = [
        dataset.pool.select_articles(rng.sample(guids, max(1, round(fraction * len(guids)))))
        for fraction in _POOL_FRACTIONS
    ]
    for photo, expected_guid in dataset.photos:
        extractor = model.build_extractor(photo)
        candidate_lists = [candidates for pool in pools if (candidates := pool.find_candidates(photo))]
        articles = {article.guid: article for candidates in candidate_lists for article in candidates}
        scores = {guid: model.score_pair(extractor, article) for guid, article in articles.items()}
        for candidates in candidate_lists:
            ranking = model.rank_articles(photo, [(article, scores[article.guid]) for article in candidates])
            is_correct = any(article.guid == expected_guid for article, _ in ranking.best_story)
            yield ranking.build_calibration_features(ranking.best_story[0][1]), is_correct


def _build_linear_model(weights: Float64Array, bias: float) -> LinearModel:
    """Return a `LinearModel` with `weights` and `bias` rounded to three decimals."""
    return LinearModel(tuple(round(float(weight), 3) for weight in weights), round(float(bias), 3))
