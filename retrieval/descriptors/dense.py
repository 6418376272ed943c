"""Dense colour RootSIFT: gradient histograms and colour on a regular grid, at two scales."""

import cv2
import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from retrieval.descriptors.common_size import at_common_size, grid_boxes, placed_in
from retrieval.registry import LocalDescriptor, Patches, register

_CELL, _CELLS, _STRIDE = 4, 4, 2  # pixels in a cell's side; cells in a patch's side; cells between patches
_ANGLES = np.arange(8) * np.pi / 4
_DIRECTIONS = np.stack([np.cos(_ANGLES), np.sin(_ANGLES)]).astype(np.float32)
_NOISE = 8  # keeps the faint gradients of a flat patch from being scaled up to a full histogram
_LAB_SCALE = 1 / np.array([255, 64, 64], np.float32)


def dense(image: np.ndarray) -> Patches:
    """134 values a patch: the roots of 8 directions × 4 × 4 cells, then the mean and deviation of L, a and b.

    Each patch is turned in steps of 90° so that its strongest gradients point one way.
    """
    small = at_common_size(image)
    lab: np.ndarray = cv2.cvtColor(small, cv2.COLOR_RGB2Lab).astype(np.float32)
    boxes, vectors = [], []
    for scale in (1, 2):
        gradients = _patches(cv2.pyrDown(cv2.pyrDown(_gradient_planes(lab[..., 0]))))
        lab = cv2.pyrDown(lab)
        rows, columns = gradients.shape[:2]
        histograms = _upright(gradients.reshape(-1, 8, _CELLS, _CELLS)).reshape(rows * columns, -1)
        colours = _patches(cv2.pyrDown(lab)).reshape(rows * columns, 3, -1)
        roots = np.sqrt(histograms / (histograms.sum(axis=1, keepdims=True) + _NOISE))
        vectors.append(
            np.hstack([roots, (colours.mean(axis=2) - 128) * _LAB_SCALE, 2 * colours.std(axis=2) * _LAB_SCALE])
        )
        boxes.append(grid_boxes(rows, columns, scale * _CELL * _STRIDE, scale * _CELL * _CELLS))
    return placed_in(image, small, np.vstack(boxes), np.vstack(vectors))


def _gradient_planes(lightness: np.ndarray) -> np.ndarray:
    """(height, width, 8): each gradient, shared between the two directions within 45° of it."""
    across, down = (cv2.Sobel(lightness, cv2.CV_32F, dx, 1 - dx, ksize=1).ravel() for dx in (1, 0))
    planes = np.column_stack([across, down]) @ _DIRECTIONS
    planes -= np.sqrt((across * across + down * down) / 2)[:, None]
    return np.maximum(planes, 0, out=planes).reshape(*lightness.shape, 8)


def _patches(cells: np.ndarray) -> np.ndarray:
    """(rows, columns, channels, 4, 4)."""
    return sliding_window_view(cells, (_CELLS, _CELLS), (0, 1))[::_STRIDE, ::_STRIDE]


def _upright(histograms: np.ndarray) -> np.ndarray:
    quadrant = histograms.reshape(len(histograms), 4, -1).sum(axis=2).argmax(axis=1)
    turned = histograms.copy()
    for turns in (1, 2, 3):
        chosen = quadrant == turns
        turned[chosen] = np.rot90(np.roll(histograms[chosen], -2 * turns, axis=1), turns, axes=(2, 3))
    return turned


register(LocalDescriptor(name="dense", summary="RootSIFT with colour, on a grid at two scales", describe=dense))
