from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest

from retrieval.descriptors.keypoints import squares, strongest
from retrieval.descriptors.opencv_features import brisk, opponent_sift, orb, sift
from retrieval.descriptors.surf import surf
from retrieval.samplers.blobs import sift_squares, surf_squares

WIDTHS = {sift: 128, opponent_sift: 384, orb: 256, brisk: 512, surf: 64}
SAMPLERS = [sift_squares, surf_squares]
AWKWARD_SHAPES = [(1, 1), (2, 3), (1, 640), (640, 1), (5, 7), (6, 6), (640, 23), (24, 640), (9, 100), (32, 32)]


def mosaic(height, width, tile=8):
    tiles = np.random.default_rng(0).integers(0, 256, (-(-height // tile), -(-width // tile), 3), dtype=np.uint8)
    return cv2.GaussianBlur(cv2.resize(tiles, (width, height), interpolation=cv2.INTER_NEAREST), (3, 3), 0)


def assert_inside(boxes, image):
    assert boxes.dtype == np.int32
    assert (boxes[:, :2] >= 0).all()
    assert (boxes[:, 2:] >= 1).all()
    assert (boxes[:, :2] + boxes[:, 2:] <= image.shape[1::-1]).all()


def test_order_depends_on_the_keypoints_alone():
    keypoints = np.array([[5, 1, 2, 7], [0, 0, 2, 9], [4, 1, 3, 7], [4, 1, 2, 7], [0, 0, 2, 1]], np.float32)
    assert strongest(keypoints, 4).tolist() == [1, 3, 2, 0]


def test_squares_are_centred_then_fitted_inside():
    keypoints = np.array([[100, 50, 2.1, 1], [2, 197, 3, 1], [290, 100, 40, 1]], np.float32)
    expected = [[90, 40, 21, 21], [0, 170, 30, 30], [100, 0, 200, 200]]
    assert squares(keypoints, 10, np.zeros((200, 300, 3))).tolist() == expected


@pytest.mark.parametrize("describe", WIDTHS)
def test_awkward_images_give_well_formed_patches(describe):
    for shape in AWKWARD_SHAPES:
        image = mosaic(*shape, tile=3)
        boxes, vectors = describe(image)
        assert vectors.shape == (len(boxes), WIDTHS[describe])
        assert np.isfinite(vectors).all()
        assert_inside(boxes, image)


@pytest.mark.parametrize("describe", WIDTHS)
def test_a_flat_image_has_no_patches(describe):
    boxes, vectors = describe(np.full((100, 300, 3), 77, np.uint8))
    assert (boxes.shape, vectors.shape) == ((0, 4), (0, WIDTHS[describe]))
    assert vectors.dtype == describe(mosaic(64, 64)).vectors.dtype


@pytest.mark.parametrize("describe", WIDTHS)
def test_small_images_have_keypoints_and_large_ones_are_limited(describe):
    assert len(describe(mosaic(32, 32, tile=3)).boxes) >= 5
    assert 20 <= len(describe(mosaic(256, 256), keypoints=25).boxes) <= 25


@pytest.mark.parametrize("describe", WIDTHS)
def test_threads_give_the_same_patches(describe):
    images = [mosaic(100, 260, tile) for tile in (5, 9)]
    expected = [describe(image) for image in images]
    with ThreadPoolExecutor(4) as pool:
        np.testing.assert_equal(list(pool.map(describe, images * 3)), expected * 3)


@pytest.mark.parametrize("describe", WIDTHS)
def test_each_vector_stays_with_its_box_when_the_image_is_shifted(describe):
    scene = mosaic(288, 320)
    left, right = describe(scene[:, :288].copy()), describe(scene[:, 32:].copy())
    central = np.flatnonzero(((left.boxes[:, :2] > 60) & (left.boxes[:, :2] + left.boxes[:, 2:] < 230)).all(axis=1))
    others = right.vectors.astype(np.float32)
    matches = [((others - vector) ** 2).sum(axis=1).argmin() for vector in left.vectors[central]]
    assert (np.abs(left.boxes[central] - right.boxes[matches] - [32, 0, 0, 0]).max(axis=1) <= 3).mean() > 0.6


def test_root_sift_turns_dot_products_into_the_hellinger_kernel():
    image = mosaic(128, 256)
    plain, root = sift(image, 30).vectors, sift(image, 30, root=1).vectors / 512
    shares = plain / plain.sum(axis=1, keepdims=True)
    np.testing.assert_allclose(root @ root.T, np.sqrt(shares[:, None] * shares).sum(axis=2), atol=0.005)


def test_opponent_sift_of_a_grey_image_is_sift_after_two_empty_planes():
    image = np.dstack([mosaic(128, 256, tile=4)[..., 0]] * 3)
    vectors = opponent_sift(image).vectors
    np.testing.assert_array_equal(vectors[:, 256:], sift(image).vectors)
    assert vectors[:, 256:].any()
    assert not vectors[:, :256].any()


def test_unpacked_bits_keep_opencvs_hamming_distances():
    image = mosaic(256, 256)
    packed = cv2.ORB.create(40).detectAndCompute(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), None)[1]
    bits = orb(image, 40).vectors.astype(int)
    expected = [cv2.norm(a, b, cv2.NORM_HAMMING) for a in packed for b in packed]
    assert sorted(((bits[:, None] - bits) ** 2).sum(axis=2).ravel()) == sorted(expected)


@pytest.mark.parametrize("sample", SAMPLERS)
@pytest.mark.parametrize("side", [128, 300])
def test_samplers_frame_blobs_strongest_first(sample, side):
    rows, columns = np.mgrid[:side, :side]
    grey = np.full((side, side), 30.0)
    for x, y, sigma, contrast in [(40, 35, 3, 220), (80, 85, 6, 120)]:
        grey += contrast * np.exp(-((columns - x) ** 2 + (rows - y) ** 2) / (2 * sigma**2))
    boxes = sample(np.dstack([grey.astype(np.uint8)] * 3), None, patches=600, factor=10)
    centres = boxes[:, :2] + boxes[:, 2:] / 2 - 0.5
    second = np.hypot(*(centres - (80, 85)).T).argmin()
    np.testing.assert_allclose(centres[[0, second]], [(40, 35), (80, 85)], atol=1)
    assert boxes[second, 2] / boxes[0, 2] == pytest.approx(2, abs=0.25)


@pytest.mark.parametrize("sample", SAMPLERS)
def test_samplers_give_boxes_inside_the_image(sample):
    for shape in AWKWARD_SHAPES:
        image = mosaic(*shape, tile=3)
        boxes = sample(image, None, patches=10, factor=30)
        assert len(boxes) <= 10
        assert_inside(boxes, image)
    assert sample(np.zeros((50, 70, 3), np.uint8), None, patches=10, factor=30).shape == (0, 4)
