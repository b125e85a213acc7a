"""Bootstrap confidence intervals."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

RESAMPLE_COUNT = 2000


def bootstrap_metric(counts: NDArray[Any], compute_metric: Callable[[NDArray[Any]], float]) -> dict[str, float]:
    """Return `compute_metric` of the column sums of `counts`, with a 95% interval from resampling its rows."""
    resample_counts = np.random.default_rng(0).multinomial(
        len(counts), np.full(len(counts), 1 / len(counts)), RESAMPLE_COUNT
    )
    low, high = np.percentile([compute_metric(total) for total in resample_counts @ counts], [2.5, 97.5])
    return {
        name: round(float(value), 1)
        for name, value in (("value", compute_metric(counts.sum(axis=0))), ("low", low), ("high", high))
    }


def bootstrap_percentage(hits: NDArray[np.bool_], groups: Sequence[str] | None = None) -> dict[str, float]:
    """Return the percentage of true `hits`, with a 95% bootstrap interval.

    Items with the same label in `groups`, such as the photos of one article, are resampled together.
    """
    group_indexes = np.arange(len(hits)) if groups is None else np.unique(groups, return_inverse=True)[1]
    counts = np.column_stack([np.bincount(group_indexes, hits), np.bincount(group_indexes)])
    return bootstrap_metric(counts, lambda total: 100 * total[0] / total[1])
