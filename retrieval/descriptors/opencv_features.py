"""The local features that OpenCV provides: SIFT, opponent SIFT, ORB and BRISK.

Each takes an RGB image to at most `keypoints` patches, strongest first, with uint8 vectors.
"""

from collections.abc import Sequence
from functools import cache
from typing import Any

import cv2
import numpy as np

from retrieval.descriptors.keypoints import KEYPOINTS, enlarged, enlarged_grey, squares, strongest
from retrieval.registry import LocalDescriptor, Param, Patches, register

_SIFT_WINDOW = 12  # 4 cells, each 3 scales wide
_DIAMETER = 2
_BRISK_THRESHOLD = 15
_MIN_PYRAMID_SIDE = 24  # OpenCV raises where a level of ORB's or BRISK's pyramid would be empty

# Rows of (R, G, B, 1) weights: red against green, yellow against blue, and intensity, each spanning 0 to 255.
_OPPONENT_PLANES = np.array([[-1 / 2, 1 / 2, 0, 127.5], [1 / 4, 1 / 4, -1 / 2, 127.5], [1 / 3, 1 / 3, 1 / 3, 0]])


def sift_keypoints(grey: np.ndarray) -> np.ndarray:
    """Difference-of-Gaussian keypoints (n, 4), each once however many orientations it has. The scale is σ."""
    return np.unique(_as_array(_sift().detect(grey)), axis=0)


def sift(image: np.ndarray, keypoints: int = 1000, root: int = 0) -> Patches:
    """128 values a keypoint, of length about 512. Lowe, IJCV 60 (2004).

    `root` takes the square root of the values' shares: Arandjelović and Zisserman, CVPR 2012.
    """
    found, vectors = _detect_and_describe(_sift(keypoints), enlarged_grey(image))
    if root:
        shares = vectors / np.maximum(vectors.sum(axis=1, keepdims=True, dtype=np.float32), 1)
        vectors = np.rint(512 * np.sqrt(shares)).clip(0, 255).astype(np.uint8)
    return _patches(image, found, vectors, keypoints, _SIFT_WINDOW)


def opponent_sift(image: np.ndarray, keypoints: int = 1000) -> Patches:
    """384 values a keypoint: SIFT on three opponent planes. Van de Sande, Gevers and Snoek, TPAMI 32 (2010).

    Keypoints are SIFT's own, found on grey, where the paper uses Harris–Laplace points or a dense grid.
    """
    detector = _sift(keypoints)
    found = detector.detect(enlarged_grey(image))
    vectors = np.empty((0, 384), np.uint8)
    if found:
        planes = cv2.split(cv2.transform(enlarged(image), _OPPONENT_PLANES))
        vectors = np.hstack([detector.compute(plane, found)[1] for plane in planes])
    return _patches(image, found, vectors, keypoints, _SIFT_WINDOW)


def orb(image: np.ndarray, keypoints: int = 1000) -> Patches:
    """256 bits a keypoint. Rublee, Rabaud, Konolige and Bradski, ICCV 2011."""
    return _binary_patches(cv2.ORB.create(keypoints), image, keypoints)


def brisk(image: np.ndarray, keypoints: int = 1000) -> Patches:
    """512 bits a keypoint. Leutenegger, Chli and Siegwart, ICCV 2011.

    The corner threshold is half of OpenCV's default, which finds almost nothing in small or soft images.
    """
    return _binary_patches(_brisk(), image, keypoints)


def _sift(limit: int = 0) -> cv2.SIFT:
    return cv2.SIFT.create(limit, 3, 0.04, 10, 1.6, descriptorType=cv2.CV_8U)


@cache
def _brisk() -> Any:
    # Its sampling pattern takes ten times longer to build than an image takes to describe.
    return cv2.xfeatures2d.BRISK.create(_BRISK_THRESHOLD)


def _binary_patches(detector: cv2.Feature2D, image: np.ndarray, limit: int) -> Patches:
    """Each bit becomes a byte, so that squared Euclidean distance is Hamming distance and k-means applies."""
    grey = enlarged_grey(image)
    if min(grey.shape) < _MIN_PYRAMID_SIDE:
        grey = np.zeros((_MIN_PYRAMID_SIDE, _MIN_PYRAMID_SIDE), np.uint8)
    found, packed = _detect_and_describe(detector, grey)
    return _patches(image, found, np.unpackbits(packed, axis=1), limit, _DIAMETER)


def _detect_and_describe(detector: cv2.Feature2D, grey: np.ndarray) -> tuple[Sequence[cv2.KeyPoint], np.ndarray]:
    found, vectors = detector.detectAndCompute(grey, None)
    return found, vectors if found else np.empty((0, detector.descriptorSize()), np.uint8)


def _as_array(found: Sequence[cv2.KeyPoint]) -> np.ndarray:
    return np.array([(*point.pt, point.size / 2, point.response) for point in found], np.float32).reshape(-1, 4)


def _patches(
    image: np.ndarray, found: Sequence[cv2.KeyPoint], vectors: np.ndarray, limit: int, window: float
) -> Patches:
    keypoints = _as_array(found)
    kept = strongest(keypoints, limit)
    return Patches(squares(keypoints[kept], window, image), vectors[kept])


register(
    LocalDescriptor(
        name="sift",
        summary="SIFT: gradient histograms around blobs, 128 values each",
        params=(KEYPOINTS, Param("root", 0, "1 for RootSIFT", 0, 1)),
        describe=sift,
    )
)
register(
    LocalDescriptor(
        name="opponentsift",
        summary="Opponent SIFT: SIFT on three colour planes, 384 values a keypoint",
        params=(KEYPOINTS,),
        describe=opponent_sift,
    )
)
register(
    LocalDescriptor(
        name="orb", summary="ORB: 256 brightness comparisons around each corner", params=(KEYPOINTS,), describe=orb
    )
)
register(
    LocalDescriptor(
        name="brisk",
        summary="BRISK: 512 brightness comparisons around each corner",
        params=(KEYPOINTS,),
        describe=brisk,
    )
)
