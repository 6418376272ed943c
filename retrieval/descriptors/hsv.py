"""The colour histogram of Swain and Ballard, IJCV 7 (1991), in HSV."""

import cv2
import numpy as np

from retrieval.descriptors.colour import hsv_bins
from retrieval.registry import GlobalDescriptor, register

BINS = 1000


def hsv(image: np.ndarray) -> np.ndarray:
    """An RGB image to (1000,) shares of its pixels, in 20 hues × 10 saturations × 5 values.

    The PUD paper gives only the length; the split between the three is our choice.
    """
    bins = hsv_bins(image, 20, 10, 5)
    return cv2.calcHist([bins], [0], None, [BINS], [0, BINS]).ravel() / np.float32(bins.size)


register(GlobalDescriptor(name="hsv", summary="A histogram of 1,000 HSV colours", distance="l1", describe=hsv))
