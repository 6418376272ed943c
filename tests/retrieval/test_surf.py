import cv2
import numpy as np
import pytest

from retrieval.descriptors import surf as surf_module
from retrieval.descriptors.fast_hessian import hessian_responses, surf_keypoints
from retrieval.descriptors.keypoints import strongest
from retrieval.descriptors.surf import surf


def noise(shape, seed=0):
    return np.random.default_rng(seed).integers(0, 256, shape, dtype=np.uint8)


def clouds(side, seed=0):
    return cv2.resize(noise((side // 8, side // 8), seed), (side, side), interpolation=cv2.INTER_CUBIC)


def blob(x, y, sigma, contrast=100):
    rows, columns = np.mgrid[:260, :300]
    return np.rint(128 + contrast * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))).astype(np.uint8)


def best_keypoint(grey):
    found = surf_keypoints(cv2.integral(grey))
    return found[strongest(found, 1)][0]


def box_filters(lobe):
    """Dxx, Dyy and Dxy as Figure 2 of the paper draws them."""
    centre = 3 * lobe // 2
    dxx, dxy = np.zeros((2, 3 * lobe, 3 * lobe))
    dxx[centre - lobe + 1 : centre + lobe] = np.repeat([1, -2, 1], lobe)
    signs = np.repeat([1, 0, -1], [lobe, 1, lobe])
    dxy[centre - lobe : centre + lobe + 1, centre - lobe : centre + lobe + 1] = np.outer(signs, signs)
    return dxx, dxx.T, dxy


@pytest.mark.parametrize(("lobe", "step"), [(3, 1), (5, 1), (9, 2), (13, 4), (17, 8), (25, 4)])
def test_responses_equal_the_literal_box_filters(lobe, step):
    grey = noise((67, 74))
    reach = 3 * lobe // 2
    expected = np.zeros(grey.shape)
    for y in range(reach, grey.shape[0] - reach):
        for x in range(reach, grey.shape[1] - reach):
            window = grey[y - reach : y + reach + 1, x - reach : x + reach + 1]
            dxx, dyy, dxy = ((window * weights).mean() for weights in box_filters(lobe))
            expected[y, x] = dxx * dyy - (0.9 * dxy) ** 2
    responses = hessian_responses(cv2.integral(grey), lobe, step)
    np.testing.assert_allclose(responses, expected[::step, ::step], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize("contrast", [100, -100])
@pytest.mark.parametrize("sigma", [3, 4, 6, 9, 13, 20])
def test_a_blob_is_found_at_its_place_and_in_proportion_to_its_size(sigma, contrast):
    x, y, scale, _ = best_keypoint(blob(151.3, 127.6, sigma, contrast))
    assert np.hypot(x - 151.3, y - 127.6) < 0.05 * sigma
    # The nominal scale is smaller than the blob's: a box lobe of length 2.5·scale matches a blob about 1.75σ wide.
    assert scale / sigma == pytest.approx(0.7, abs=0.07)


def test_a_blob_between_samples_is_found_once():
    found = surf_keypoints(cv2.integral(blob(150.5, 130.5, 3)))
    np.testing.assert_allclose(found[found[:, 3] > found[:, 3].max() / 2, :2], [[150.5, 130.5]])


def test_a_straight_edge_has_no_keypoints():
    grey = np.zeros((200, 200), np.uint8)
    grey[:, 90:] = 255
    assert len(surf_keypoints(cv2.integral(grey))) == 0


def test_wavelets_equal_sums_of_pixels():
    grey = noise((20, 30))
    square = grey[5:11, 9:15].astype(int)
    expected = (square[:, 3:].sum() - square[:, :3].sum(), square[3:].sum() - square[:3].sum())
    assert surf_module._haar(cv2.integral(grey), 11.4, 7.6, 3) == expected
    assert surf_module._haar(cv2.integral(grey), 1.0, 7.6, 3) == (0, 0)


@pytest.mark.parametrize("degrees", [0, 25, 90, 170, -140])
def test_a_ramp_is_oriented_uphill(degrees):
    rows, columns = np.mgrid[-40:40, -40:40]
    angle = np.radians(degrees)
    ramp = np.rint(128 + 2 * (columns * np.cos(angle) + rows * np.sin(angle))).astype(np.uint8)
    assert surf_module._orientation(cv2.integral(ramp), 40.0, 40.0, 3.0) == pytest.approx(angle, abs=0.02)


@pytest.mark.parametrize(("degrees", "zoom"), [(90, 1), (180, 1), (20, 1), (45, 1), (0, 1.5), (-70, 1.3)])
def test_vectors_match_across_turns_and_zooms(degrees, zoom):
    image = np.dstack([clouds(320)] * 3)
    motion = cv2.getRotationMatrix2D((160, 160), degrees, zoom)
    before, after = surf(image, 3000), surf(cv2.warpAffine(image, motion, (320, 320)), 3000)
    starts, ends = (patches.boxes[:, :2] + patches.boxes[:, 2:] / 2 - 0.5 for patches in (before, after))
    central = np.flatnonzero(np.hypot(*(starts - 160).T) < 70)[:40]
    matches = (before.vectors[central].astype(np.float32) @ after.vectors.T.astype(np.float32)).argmax(axis=1)
    errors = np.hypot(*(starts[central] @ motion[:, :2].T + motion[:, 2] - ends[matches]).T)
    # Quarter turns map the filters onto themselves. Otherwise a nearly round blob may take another orientation:
    # OpenCV's SIFT matches 75% to 82% of this texture.
    assert (errors < 4).mean() >= (1 if degrees in (90, 180) else 0.7)


def test_vectors_have_unit_length_whatever_the_brightness_and_contrast():
    image = np.dstack([clouds(256) // 4 + 10] * 3)
    dim, bright = surf(image, 50), surf(2 * image + 30, 50)
    assert dim.vectors.shape == (50, 64)
    np.testing.assert_allclose(np.linalg.norm(dim.vectors.astype(float), axis=1), 1, atol=1e-3)
    np.testing.assert_allclose(dim.vectors, bright.vectors, atol=1e-3)
