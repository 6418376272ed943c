import numpy as np
import pytest

from retrieval.descriptors.lbp import lbp

NEIGHBOURS = [(dy, dx) for dy in (-1, 0, 1) for dx in (-1, 0, 1) if dy or dx]


def as_rgb(grey):
    return np.dstack([np.asarray(grey, np.uint8)] * 3)


def literal_lbp(grey):
    counts = np.zeros(256)
    for y in range(1, grey.shape[0] - 1):
        for x in range(1, grey.shape[1] - 1):
            counts[sum(2**bit for bit, (dy, dx) in enumerate(NEIGHBOURS) if grey[y + dy, x + dx] >= grey[y, x])] += 1
    return counts / counts.sum()


def test_one_code_worked_out_on_paper():
    vector = lbp(as_rgb([[9, 1, 5], [2, 5, 7], [0, 4, 6]]))
    assert vector[1 + 4 + 16 + 128] == vector.sum() == 1


@pytest.mark.parametrize("shape", [(3, 3), (3, 90), (41, 7), (30, 71)])
def test_equals_the_literal_formula(shape):
    grey = np.random.default_rng(0).integers(0, 6, shape)
    np.testing.assert_allclose(lbp(as_rgb(grey)), literal_lbp(grey), rtol=1e-6)


def test_further_scales_describe_the_halved_image():
    small = np.random.default_rng(1).integers(0, 256, (9, 12))
    levels = [np.kron(small, np.ones((side, side), int)) for side in (4, 2, 1)]
    expected = np.concatenate([literal_lbp(level) for level in levels]) / 3
    np.testing.assert_allclose(lbp(as_rgb(levels[0]), scales=3), expected, rtol=1e-6)


@pytest.mark.parametrize("shape", [(3, 3), (3, 640), (5, 7)])
def test_every_scale_of_a_small_image_is_filled(shape):
    vector = lbp(as_rgb(np.random.default_rng(2).integers(0, 256, shape)), scales=4)
    np.testing.assert_allclose(vector.reshape(4, 256).sum(axis=1), 0.25, rtol=1e-5)
