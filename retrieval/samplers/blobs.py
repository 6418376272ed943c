"""SIMPLE's two keypoint samplers: a square around each blob that SIFT or SURF detects.

Iakovidou et al., "Localizing global descriptors for content-based image retrieval" (2015), §3. The paper sizes a
square by its keypoint's scale and gives no factor; docs/descriptors.md has the measurements behind ours.
"""

import cv2
import numpy as np

from retrieval.descriptors.fast_hessian import surf_keypoints
from retrieval.descriptors.keypoints import enlarged_grey, squares, strongest
from retrieval.descriptors.opencv_features import sift_keypoints
from retrieval.registry import Param, Sampler, register


def sift_squares(image: np.ndarray, rng: np.random.Generator, patches: int, factor: float) -> np.ndarray:
    """Boxes (at most `patches`, 4) around difference-of-Gaussian blobs, strongest first."""
    return _boxes(image, sift_keypoints(enlarged_grey(image)), patches, factor)


def surf_squares(image: np.ndarray, rng: np.random.Generator, patches: int, factor: float) -> np.ndarray:
    """Boxes (at most `patches`, 4) around fast-Hessian blobs, strongest first."""
    return _boxes(image, surf_keypoints(cv2.integral(enlarged_grey(image))), patches, factor)


def _boxes(image: np.ndarray, keypoints: np.ndarray, limit: int, factor: float) -> np.ndarray:
    return squares(keypoints[strongest(keypoints, limit)], factor, image)


def _params(factor: float) -> tuple[Param, ...]:
    return (
        Param("patches", 600, "Keep at most this many keypoints, the strongest", 1, 10_000),
        Param("factor", factor, "A patch's side, as a multiple of its keypoint's scale", 1, 200),
    )


register(Sampler(name="sift", summary="Squares around SIFT keypoints", params=_params(40.0), sample=sift_squares))
register(Sampler(name="surf", summary="Squares around SURF keypoints", params=_params(20.0), sample=surf_squares))
