"""The local features that `auto` adds."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from skimage.color import rgb2lab

from eval.locations import demo_folder
from retrieval import describe, load_image, registry
from retrieval.registry import LocalDescriptor
from tests.retrieval.pictures import picture


@pytest.mark.parametrize(("name", "width"), [("dense", 134), ("tiles", 6), ("quicksift", 128)])
@pytest.mark.parametrize("size", [(1, 1), (640, 1), (32, 32), (300, 480)])
def test_boxes_lie_inside_any_image(name, width, size):
    boxes, vectors = registry.find(LocalDescriptor, name).describe(picture("noise", *size))
    assert vectors.shape == (len(boxes), width) and np.isfinite(vectors).all()
    assert (boxes[:, :2] >= 0).all() and (boxes[:, 2:] >= 1).all() and (boxes[:, :2] + boxes[:, 2:] <= size).all()


def test_a_ramp_fills_one_direction_of_every_cell():
    ramp = np.broadcast_to(np.arange(256, dtype=np.uint8)[None, :, None], (256, 256, 3)).copy()
    for turns in range(4):
        shares = describe(np.rot90(ramp, turns).copy(), "dense")[:, :128].reshape(-1, 8, 16) ** 2
        assert (shares[:, 0].sum(axis=1) > 0.99 * shares.sum(axis=(1, 2))).all()


def test_dense_patches_survive_a_quarter_turn():
    image = load_image(demo_folder() / "cat" / "01.jpg")
    original, turned = describe(image, "dense"), describe(np.rot90(image).copy(), "dense")
    other = describe(load_image(demo_folder() / "crag" / "01.jpg"), "dense")
    assert np.median(cdist(turned, original).min(axis=1)) < 0.6 * np.median(cdist(other, original).min(axis=1))


def test_a_flat_tile_has_its_lab_colour_and_no_contrast():
    image = np.full((64, 64, 3), (200, 40, 90), np.uint8)
    lightness, a, b = rgb2lab(image)[0, 0]
    chroma = 6 * np.array([a, b]) / np.sqrt(np.hypot(a, b) + 4)
    tiles = describe(image, "tiles")
    np.testing.assert_allclose(tiles, [[0.4 * (2.55 * lightness - 128), *chroma, 0, 0, 0]] * len(tiles), atol=0.6)


def test_quicksift_is_rootsift_at_256_pixels():
    image = picture("few_colours", 256, 200)
    expected = describe(image, "sift:root=1:keypoints=600")
    assert len(expected) > 100
    np.testing.assert_array_equal(describe(image.repeat(2, axis=0).repeat(2, axis=1), "quicksift"), expected)
