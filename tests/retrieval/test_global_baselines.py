"""HSV, HOG, MSD, CDH and the correlogram, each against a literal formula or another library."""

import colorsys
from fractions import Fraction
from itertools import product

import cv2
import numpy as np
import pytest
from scipy import ndimage
from skimage import color, data, feature

from retrieval.descriptors import cdh as cdh_module
from retrieval.descriptors.cdh import cdh, to_lab
from retrieval.descriptors.correlogram import correlogram, relative_l1
from retrieval.descriptors.hog import hog
from retrieval.descriptors.hsv import hsv
from retrieval.descriptors.msd import msd

LENGTHS = {hsv: 1000, hog: 1764, msd: 72, cdh: 108, correlogram: 256}
NEIGHBOURS = [offset for offset in product((-1, 0, 1), repeat=2) if any(offset)]


def noise(height, width):
    return np.random.default_rng(0).integers(0, 256, (height, width, 3), dtype=np.uint8)


@pytest.fixture(params=["photograph", "tiles", "noise", "strip"])
def image(request):
    if request.param == "photograph":
        return data.astronaut()[::16, ::14].copy()
    if request.param == "tiles":
        return noise(5, 4).repeat(4, axis=0).repeat(7, axis=1)
    return noise(13, 17) if request.param == "noise" else noise(3, 40) // 128 * 200


def literal_hsv_bins(image, counts):
    bins = np.empty(image.shape[:2], int)
    for place in np.ndindex(bins.shape):
        # colorsys works in floats, so values are snapped back to the fractions that they stand for.
        shares = (Fraction(share).limit_denominator(1530) for share in colorsys.rgb_to_hsv(*image[place] / 255))
        cell = [min(int(share * count), count - 1) for share, count in zip(shares, counts, strict=True)]
        bins[place] = np.ravel_multi_index(cell, counts)
    return bins


def sobel(planes):
    return (
        np.dstack([ndimage.sobel(planes[..., c], axis, mode="nearest") for c in range(3)]).round(10) for axis in (1, 0)
    )


def inside(plane, y, x):
    return 0 <= y < plane.shape[0] and 0 <= x < plane.shape[1]


def test_hsv_counts_every_pixel(image):
    bins = literal_hsv_bins(image, (20, 10, 5))
    np.testing.assert_allclose(hsv(image), np.bincount(bins.ravel(), minlength=1000) / bins.size, rtol=1e-6)


def test_hog_equals_scikit_image(image):
    for picture in (image, noise(128, 128), data.astronaut()):
        grey = cv2.resize(cv2.cvtColor(picture, cv2.COLOR_RGB2GRAY), (128, 128), interpolation=cv2.INTER_AREA)
        expected = feature.hog(grey, 9, pixels_per_cell=(16, 16), cells_per_block=(2, 2), block_norm="L2-Hys")
        np.testing.assert_allclose(hog(picture), expected, atol=1e-6)


def test_correlogram_equals_the_literal_formula(image):
    bins = literal_hsv_bins(image, (8, 4, 2))
    expected = np.zeros((64, 4))
    for (y, x), colour in np.ndenumerate(bins):
        for dy, dx in product(range(-4, 5), repeat=2):
            ring = max(abs(dy), abs(dx))
            if ring and inside(bins, y + dy, x + dx) and bins[y + dy, x + dx] == colour:
                expected[colour, ring - 1] += 1 / (8 * ring)
    expected /= np.maximum(np.bincount(bins.ravel(), minlength=64), 1)[:, None]
    np.testing.assert_allclose(correlogram(image), expected.ravel(), rtol=1e-6)


def test_msd_equals_the_literal_formula(image):
    hue, saturation, value = np.moveaxis(color.rgb2hsv(image), 2, 0)
    a, b = sobel(np.dstack([saturation * np.cos(2 * np.pi * hue), saturation * np.sin(2 * np.pi * hue), value]))
    lengths = np.linalg.norm(a, axis=2) * np.linalg.norm(b, axis=2)
    cosines = np.divide((a * b).sum(axis=2), lengths, out=np.zeros_like(lengths), where=lengths > 0)
    orientations = np.minimum(np.degrees(np.arccos((cosines - 1e-4).clip(-1, 1))) // 30, 5)
    height, width = orientations.shape
    marked = set()
    for top, left in product((0, 1), repeat=2):
        for y, x in product(range(top + 1, height - 1, 3), range(left + 1, width - 1, 3)):
            for dy, dx in NEIGHBOURS:
                if orientations[y + dy, x + dx] == orientations[y, x]:
                    marked |= {(y, x), (y + dy, x + dx)}
    colours = literal_hsv_bins(image, (8, 3, 3))
    pixels, pairs = np.zeros((2, 72))
    for y, x in marked:
        pixels[colours[y, x]] += 1
        for dy, dx in NEIGHBOURS:
            pairs[colours[y, x]] += (y + dy, x + dx) in marked and colours[y + dy, x + dx] == colours[y, x]
    np.testing.assert_allclose(msd(image), pairs / np.maximum(8 * pixels, 1), rtol=1e-6)


def test_lab_equals_scikit_image():
    ramp = np.arange(256, dtype=np.uint8).repeat(3).reshape(1, 256, 3)
    for image in (noise(60, 60), noise(20, 20) // 8, ramp):
        np.testing.assert_allclose(to_lab(image), color.rgb2lab(image), atol=0.01)
    assert not to_lab(ramp)[..., 1:].any()


def test_cdh_equals_the_literal_formula(image):
    lab = to_lab(image).astype(float)
    cells = ((lab - [0, -127, -127]) / [10, 254 / 3, 254 / 3]).astype(int).clip(0, [9, 2, 2])
    colours = cells @ [9, 3, 1]
    dx, dy = sobel(lab)
    angles = np.arctan2(2 * (dx * dy).sum(axis=2), (dx * dx - dy * dy).sum(axis=2)) / 2 % np.pi
    orientations = (np.degrees(angles).round(8) // 10).astype(int) % 18
    expected = np.zeros(108)
    for p in np.ndindex(colours.shape):
        for down, right in [(0, 1), (1, 0), (1, 1), (-1, 1)]:
            q = (p[0] + down, p[1] + right)
            if inside(colours, *q):
                difference = np.linalg.norm(lab[p] - lab[q])
                expected[colours[p]] += difference * (orientations[p] == orientations[q])
                expected[90 + orientations[p]] += difference * (colours[p] == colours[q])
    np.testing.assert_allclose(cdh(image), expected / 4 / colours.size, rtol=1e-5)


def test_cdh_without_orientations_is_its_colour_part():
    matrix = cdh(noise(9, 9))[None]
    np.testing.assert_array_equal(cdh_module.finish(matrix, orientations=0), matrix[:, :90])
    np.testing.assert_array_equal(cdh_module.finish(matrix), matrix)


@pytest.mark.parametrize(
    ("pairwise", "terms"),
    [
        (relative_l1, lambda x, y: abs(x - y) / (1 + x + y)),
        (cdh_module.pairwise, lambda x, y: abs(x - y) / (x + x.mean() + y + y.mean() + 1e-300)),
    ],
)
def test_distances_equal_their_formulas(pairwise, terms):
    items = np.random.default_rng(1).normal(size=(7, 108)).clip(0).astype(np.float32)
    items[2] = 0
    distances = pairwise(items[:3], items)
    assert distances.dtype == np.float32
    assert not distances.diagonal().any()
    expected = [[terms(x, y).sum() for y in items.astype(float)] for x in items[:3].astype(float)]
    np.testing.assert_allclose(distances, expected, rtol=1e-5)


@pytest.mark.parametrize("describe", LENGTHS)
@pytest.mark.parametrize("shape", [(1, 1), (2, 2), (1, 640), (640, 1), (3, 640), (640, 3), (40, 40)])
def test_flat_tiny_and_thin_images_give_finite_vectors(describe, shape):
    for image in (noise(*shape), np.zeros((*shape, 3), np.uint8), np.full((*shape, 3), 255, np.uint8)):
        vector = describe(image)
        assert (vector.shape, vector.dtype) == ((LENGTHS[describe],), np.float32)
        assert np.isfinite(vector).all()
        assert (vector >= 0).all()
