"""Local binary patterns: Ojala, Pietikäinen and Harwood, Pattern Recognition 29 (1996)."""

import cv2
import numpy as np

from retrieval.jit import kernel
from retrieval.registry import GlobalDescriptor, Param, register

MIN_SIDE = 3


def lbp(image: np.ndarray, scales: int = 1) -> np.ndarray:
    """An RGB image to (256 · scales,) code frequencies that sum to 1, the finest scale first.

    A pixel's code has a bit for each of its neighbours in the 3×3 square, in reading order from the lowest bit,
    set where the neighbour is at least as bright. Border pixels are neighbours only. Each further scale halves
    the image by averaging, but takes no side below 3 pixels.
    """
    grey = cv2.cvtColor(image, cv2.COLOR_RGB2GRAY)
    counts = np.zeros((scales, 256), np.uint32)
    for scale in range(scales):
        if scale:
            grey = _halve(grey)
        _count_codes(grey, counts[scale])
    return (counts / (scales * counts.sum(axis=1, keepdims=True))).astype(np.float32).ravel()


def _halve(grey: np.ndarray) -> np.ndarray:
    height, width = (max(side // 2, MIN_SIDE) for side in grey.shape)
    return cv2.resize(grey[: 2 * height, : 2 * width], (width, height), interpolation=cv2.INTER_AREA)


@kernel
def _count_codes(grey: np.ndarray, counts: np.ndarray) -> None:
    height, width = grey.shape
    codes = np.empty(width - 2, np.uint8)
    for y in range(1, height - 1):
        above, row, below = grey[y - 1], grey[y], grey[y + 1]
        # Coding and counting are separate loops, so that the first one vectorises.
        for x in range(width - 2):
            centre = row[x + 1]
            codes[x] = (
                (above[x] >= centre)
                | (above[x + 1] >= centre) << 1
                | (above[x + 2] >= centre) << 2
                | (row[x] >= centre) << 3
                | (row[x + 2] >= centre) << 4
                | (below[x] >= centre) << 5
                | (below[x + 1] >= centre) << 6
                | (below[x + 2] >= centre) << 7
            )
        for x in range(width - 2):
            counts[codes[x]] += 1


register(
    GlobalDescriptor(
        name="lbp",
        summary="Local binary patterns: a histogram of 256 grey texture codes",
        params=(Param("scales", 1, "How many sizes of the image to describe, each half the last", 1, 4),),
        distance="l1",
        min_side=MIN_SIDE,
        describe=lbp,
    )
)
