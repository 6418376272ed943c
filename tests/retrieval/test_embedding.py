import numpy as np
import pytest

from retrieval import embedding
from retrieval.embedding import EMBEDDINGS, embed
from retrieval.errors import InputError


def ring(count, width=12):
    turn = np.linspace(0, 2 * np.pi, count, endpoint=False)
    axes, _ = np.linalg.qr(np.random.default_rng(0).normal(size=(width, 3)))
    return (np.column_stack([np.cos(turn), np.sin(turn), 0.2 * np.cos(2 * turn)]) @ axes.T).astype(np.float32)


def angular_steps(points):
    """The angle from each point to the next, about their centre."""
    centred = (points - points.mean(axis=0)) @ [1, 1j]
    return np.angle(np.roll(centred, -1) / centred)


def assert_goes_round_once(points):
    steps = angular_steps(points)
    assert abs(steps.sum()) == pytest.approx(2 * np.pi, abs=1e-3)
    assert np.abs(steps).sum() < 2.2 * np.pi


@pytest.mark.parametrize("method", EMBEDDINGS)
def test_a_ring_stays_a_ring(method):
    assert_goes_round_once(embed(ring(60), method))


@pytest.mark.parametrize("method", ["lle", "ltsa"])
def test_points_past_the_fitted_sample_are_placed_among_it(method, monkeypatch):
    monkeypatch.setattr(embedding, "MAX_FITTED", 100)
    assert_goes_round_once(embed(ring(130), method))


@pytest.mark.parametrize("method", EMBEDDINGS)
def test_duplicates_and_row_order_move_nothing(method):
    vectors = ring(20)
    rows = np.random.default_rng(1).permutation(np.r_[np.arange(20), [3] * 9])
    np.testing.assert_array_equal(embed(vectors[rows], method), embed(vectors, method)[rows])


@pytest.mark.parametrize("method", EMBEDDINGS)
@pytest.mark.parametrize("width", [1, 2, 50])
def test_four_points_are_enough(method, width):
    points = embed(np.random.default_rng(2).random((4, width)), method)
    assert points.shape == (4, 2)
    assert np.isfinite(points).all()


def test_mse_projects_on_the_top_eigenvectors_of_the_neighbour_directions():
    vectors = np.random.default_rng(3).normal(size=(40, 5)) * [5, 3, 1, 1, 1]
    scatter = np.zeros((5, 5))
    for vector in vectors:
        for step in sorted(vectors - vector, key=np.linalg.norm)[1:7]:
            scatter += np.outer(step, step) / (step @ step)
    expected = (vectors - vectors.mean(axis=0)) @ np.linalg.eigh(scatter)[1][:, [-1, -2]]
    points = embed(vectors, "mse")
    np.testing.assert_allclose(points * np.sign(points[0] * expected[0]), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("vectors", "method", "neighbours", "message"),
    [
        (np.ones((30, 4)), "pca", 6, "at least 4 images whose vectors differ, not 1"),
        (np.empty((0, 4)), "lle", 6, "at least 4 images"),
        (np.full((9, 4), np.nan), "lle", 6, "finite"),
        (ring(9), "lle", 1, "at least 3 neighbours"),
        (ring(9), "t-sne", 6, "Did you mean 'tsne'"),
    ],
)
def test_bad_input_is_explained(vectors, method, neighbours, message):
    with pytest.raises(InputError, match=message):
        embed(vectors, method, neighbours=neighbours)
