"""Histograms of oriented gradients: Dalal and Triggs, CVPR 2005."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from retrieval.jit import kernel
from retrieval.registry import GlobalDescriptor, register

SIDE = 128
CELL = 16
ORIENTATIONS = 9

_COTANGENTS = (1 / np.tan(np.pi * np.arange(1, ORIENTATIONS) / ORIENTATIONS)).astype(np.float32)


def hog(image: np.ndarray) -> np.ndarray:
    """An RGB image to (1764,): 7×7 overlapping blocks, each of 2×2 cells of 9 orientations, normalised by L2-Hys.

    The image is made grey and resized to 128×128, and cells are 16 pixels wide. The values are scikit-image's:
    unlike in the paper, a gradient votes in one bin of one cell, and blocks have no Gaussian window.
    """
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (SIDE, SIDE), interpolation=cv2.INTER_AREA)
    dx, dy = (cv2.Sobel(grey, cv2.CV_32F, *order, ksize=1) for order in ((1, 0), (0, 1)))
    cells = np.zeros((SIDE // CELL, SIDE // CELL, ORIENTATIONS))
    _vote(dx, dy, cells)
    blocks = sliding_window_view(cells / CELL**2, (2, 2, ORIENTATIONS)).reshape(-1, 4 * ORIENTATIONS)
    return _normalised(np.minimum(_normalised(blocks), 0.2)).astype(np.float32).ravel()


def _normalised(blocks: np.ndarray) -> np.ndarray:
    return blocks / np.sqrt(np.square(blocks).sum(axis=1, keepdims=True) + 1e-10)


@kernel
def _vote(dx: np.ndarray, dy: np.ndarray, cells: np.ndarray) -> None:
    bins, lengths = np.empty(SIDE, np.uint8), np.empty(SIDE, np.float32)
    for y in range(SIDE):
        for x in range(SIDE):
            across, up = -dx[y, x] if dy[y, x] < 0 else dx[y, x], abs(dy[y, x])
            passed = 0
            for k in range(ORIENTATIONS - 1):
                passed += across < up * _COTANGENTS[k]
            bins[x] = passed if up else 0
            lengths[x] = np.sqrt(across * across + up * up)
        for x in range(SIDE):
            cells[y // CELL, x // CELL, bins[x]] += lengths[x]


register(
    GlobalDescriptor(name="hog", summary="Histograms of oriented gradients: edge directions on a grid", describe=hog)
)
