"""Vector normalization, which the models, the context analysis and matching share."""

import numpy as np
import pytest

from bildtext.arrays import normalize_vectors


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_normalization_keeps_the_dtype_and_leaves_a_zero_vector_zero(dtype):
    normalized = normalize_vectors(np.array([[3, 4], [0, 0]], dtype))
    assert normalized.dtype == dtype
    assert np.allclose(normalized, [[0.6, 0.8], [0, 0]])
    assert np.allclose(normalize_vectors(np.array([3, 4], dtype)), [0.6, 0.8])


def test_epsilon_keeps_a_tiny_vector_near_zero():
    normalized = normalize_vectors(np.array([[1e-6, 0], [2, 0]], np.float32), epsilon=1e-3)
    assert normalized.dtype == np.float32
    assert np.allclose(normalized[:, 0], [0, 1], atol=2e-3)
