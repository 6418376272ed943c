"""Codebooks, encoders, weightings and transforms."""

from math import log10

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.cluster import KMeans
from sklearn.decomposition import PCA

from retrieval import registry
from retrieval.kmeans import learn_codebook, nearest_words
from retrieval.registry import Encoder, Transform, Weighting

POINTS = np.random.default_rng(0).normal(size=(2000, 6)).astype("f4")


def transformed(name, matrix, **params):
    transform = registry.find(Transform, name)
    return transform.apply(matrix, transform.fit(matrix, **params))


def test_nearest_words_match_scipy():
    np.testing.assert_array_equal(nearest_words(POINTS, POINTS[:50]), cdist(POINTS, POINTS[:50]).argmin(axis=1))


def test_a_codebook_is_about_as_good_as_scikit_learns():
    error = (cdist(POINTS, learn_codebook(POINTS, 32, 0)).min(axis=1) ** 2).sum()
    assert error < 1.05 * KMeans(32, random_state=0).fit(POINTS).inertia_


@pytest.mark.parametrize("count", [0, 3])
def test_a_codebook_has_its_size_even_from_too_few_vectors(count):
    assert learn_codebook(POINTS[:count], 16, 0).shape == (16, 6)


def test_bag_of_words_counts():
    assert registry.find(Encoder, "bow").encode(POINTS[:3], np.array([2, 0, 2]), POINTS[:4]).tolist() == [1, 0, 2, 0]


def test_vlad_by_hand():
    codebook, vectors = np.float32([[0, 0], [10, 10], [50, 50]]), np.float32([[4, -7], [5, -9], [10, 14]])
    # Residual sums (9, −16) and (0, 4); roots (3, −4) and (0, 2); each to unit length; then the whole.
    expected = np.array([0.6, -0.8, 0, 1, 0, 0]) / np.sqrt(2)
    np.testing.assert_allclose(
        registry.find(Encoder, "vlad").encode(vectors, np.array([0, 0, 1]), codebook), expected, 1e-6
    )


@pytest.mark.parametrize("name", ["nnn", "nnc", "ntn", "ntc", "lnn", "lnc", "ltn", "ltc"])
def test_smart_weightings_are_the_literal_formulas(name):
    counts = np.float32([[10, 0, 1, 0], [100, 2, 0, 0], [1, 5, 0, 0], [3, 0, 0, 0]])
    expected = np.zeros(counts.shape)
    for (image, word), count in np.ndenumerate(counts):
        if count:
            rarity = log10(4 / np.count_nonzero(counts[:, word])) if name[1] == "t" else 1
            expected[image, word] = (1 + log10(count) if name[0] == "l" else count) * rarity
    if name[2] == "c":
        expected = [row / np.linalg.norm(row) if row.any() else row for row in expected]
    assert name in registry.methods(Weighting)
    np.testing.assert_allclose(transformed(name, counts), expected, 1e-6)


def test_sqrt_gives_the_hellinger_mapping():
    np.testing.assert_allclose(transformed("sqrt", np.float32([[9, -16], [0, 0]])), [[0.6, -0.8], [0, 0]], 1e-6)


@pytest.mark.parametrize("shape", [(200, 20), (30, 100), (300, 800)])
def test_whitening_matches_scikit_learn(shape):
    matrix = (np.random.default_rng(0).normal(size=shape) * 0.8 ** np.arange(shape[1]) + 3).astype("f4")
    expected = PCA(8, whiten=True, svd_solver="full").fit_transform(matrix.astype(float))
    ours = transformed("whiten", matrix, size=8, power=1)
    np.testing.assert_allclose(ours @ ours.T, 1 - cdist(expected, expected, "cosine"), atol=1e-3)
