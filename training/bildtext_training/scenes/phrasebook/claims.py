"""Fits the checks of the phrasebook's claims to labelled press photos."""

from collections.abc import Sequence

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GroupKFold, cross_val_predict

from bildtext.arrays import FloatArray, normalize_vectors
from bildtext.models.scenes.phrasebook import Claim
from bildtext_training.scenes.data.news_photos import Label

_FOLDS = 5
_PRIOR = 3
"""How much more freely a check may move along its two descriptions than in any other direction."""
_FREEDOM = 10


def fit_claims(
    claims: Sequence[Claim], sides: FloatArray, labels: Sequence[Label], embeddings: FloatArray
) -> tuple[FloatArray, FloatArray]:
    """Return rows and biases in place of `sides`, each claim's embedded descriptions for and against it.

    Probabilities are scaled to how the check does on the photos of articles that it was not fitted to. A claim with
    too few labels keeps its descriptions.
    """
    peopled = [row for row, label in enumerate(labels) if label.people]
    articles = np.array([labels[row].photo.article_id for row in peopled])
    rows, biases = sides.copy(), np.zeros(len(sides), np.float32)
    for index, claim in zip(range(0, len(sides), 2), claims, strict=True):
        true = np.array([claim.name in labels[row].claims for row in peopled], bool)
        if min(len(set(articles[true])), len(set(articles[~true]))) < 2 * _FOLDS:
            continue
        prior = _PRIOR * normalize_vectors(sides[index] - sides[index + 1])
        inputs = np.column_stack([embeddings[peopled], embeddings[peopled] @ prior])
        check = LogisticRegression(alpha=1 / _FREEDOM, max_iter=500)
        folds = GroupKFold(_FOLDS)
        unseen = cross_val_predict(check, inputs, true, groups=articles, cv=folds, method="decision_function")
        scale = LogisticRegression().fit(unseen[:, None], true)
        [weights], [slope] = check.fit(inputs, true).coef_, scale.coef_[0]
        rows[index], rows[index + 1] = slope * (weights[:-1] + weights[-1] * prior), 0
        biases[index] = slope * check.intercept_[0] + scale.intercept_[0]
    return rows, biases
