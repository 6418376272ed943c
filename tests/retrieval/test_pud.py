import colorsys
import math
from itertools import product

import numpy as np
import pytest
from scipy import ndimage

from retrieval.descriptors.colour import hsv_bins
from retrieval.descriptors.gradient import orientation_bins
from retrieval.descriptors.pud import describe, finish, pud_maps
from retrieval.errors import InputError
from retrieval.registry import GlobalDescriptor, find
from tests.retrieval.pictures import KINDS, picture


def literal_hsv(image):
    return np.array([[colorsys.rgb_to_hsv(*(pixel / 255)) for pixel in row] for row in image])


def literal_hsv_bins(image, cuts):
    # The nudge puts values that lie exactly on a boundary above it, whichever way they were rounded.
    cells = np.minimum((literal_hsv(image) * cuts + 1e-9).astype(int), np.array(cuts) - 1)
    return np.ravel_multi_index(cells.transpose(2, 0, 1), cuts)


def literal_orientations(image, bins):
    planes = image.astype(float).transpose(2, 0, 1)
    dx, dy = (np.array([ndimage.sobel(plane, axis, mode="nearest") for plane in planes]) for axis in (1, 0))
    angle = np.arctan2(2 * (dx * dy).sum(axis=0), (dx**2 - dy**2).sum(axis=0)) / 2 % np.pi
    return (angle * bins / np.pi + 1e-12).astype(int)


def literal_pud(image):
    h, s, v = literal_hsv(image).transpose(2, 0, 1)
    points = np.dstack([s * np.cos(2 * np.pi * h), s * np.sin(2 * np.pi * h), v])
    vector = []
    for bins, size in (literal_hsv_bins(image, (8, 4, 4)), 128), (literal_orientations(image, 12), 12):
        like_difference, difference, like, pixels = np.zeros((4, size))
        for y, x in product(range(1, image.shape[0] - 1), range(1, image.shape[1] - 1)):
            pixels[bins[y, x]] += 1
            for other in set(product((y - 1, y, y + 1), (x - 1, x, x + 1))) - {(y, x)}:
                apart, alike = math.dist(points[y, x], points[other]), bins[other] == bins[y, x]
                difference[bins[y, x]] += apart
                like_difference[bins[y, x]] += alike * apart
                like[bins[y, x]] += alike
        with np.errstate(invalid="ignore"):
            vector += [like_difference / difference * (difference / difference.sum() + 1)]
            vector += [like / (8 * pixels) * (pixels / pixels.sum() + 1)]
    return np.nan_to_num(np.concatenate(vector))


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("size", [(3, 3), (3, 20), (32, 32), (83, 21)])
def test_matches_the_literal_formula(kind, size):
    image = picture(kind, *size)
    vector = describe(image)
    assert vector.dtype == np.float32
    np.testing.assert_allclose(vector, literal_pud(image), atol=2e-5)
    colours, orientations = pud_maps(image)
    np.testing.assert_array_equal(colours, literal_hsv_bins(image, (8, 4, 4)))
    np.testing.assert_array_equal(orientations, literal_orientations(image, 12))


def test_a_flat_image_has_no_colour_differences():
    expected = np.zeros(280)
    expected[[128 + 16 * 4 + 4 * 3 + 3, 256 + 12]] = 2  # hue 200°, saturation 0.86, value 0.82; orientation 0
    np.testing.assert_array_equal(describe(np.full((9, 77, 3), (30, 150, 210), np.uint8)), expected)


def test_weights_and_their_defaults():
    matrix = np.ones((2, 280), np.float32)
    assert finish(matrix, 3, 0.5).tolist() == [[3] * 256 + [0.5] * 24] * 2
    assert finish(matrix).dtype == np.float32
    assert {param.name: param.default for param in find(GlobalDescriptor, "pud").params} == {
        "beta1": 0.2,
        "beta2": 0.75,
    }
    assert (matrix == 1).all()


@pytest.mark.parametrize("cuts", [(8, 3, 3), (20, 10, 5)])
def test_other_hsv_cuts(cuts):
    image = picture("noise", 90, 70)
    np.testing.assert_array_equal(hsv_bins(image, *cuts), literal_hsv_bins(image, cuts))


def test_orientations_of_a_float_image():
    image = picture("noise", 40, 30).astype(np.float32) / 4
    np.testing.assert_array_equal(orientation_bins(image, 18), literal_orientations(image, 18))


def test_an_array_that_is_not_rgb_is_refused():
    with pytest.raises(InputError, match="shape"):
        describe(np.zeros((8, 8), np.uint8))
