"""SURF: Bay, Ess, Tuytelaars and Van Gool, "Speeded-Up Robust Features", CVIU 110 (2008), §4.

The method is patented in some countries.
"""

import math

import cv2
import numpy as np

from retrieval.descriptors.fast_hessian import surf_keypoints
from retrieval.descriptors.keypoints import KEYPOINTS, SCALE, X, Y, enlarged_grey, squares, strongest
from retrieval.jit import inline, kernel
from retrieval.registry import LocalDescriptor, Patches, register

_WINDOW = 20  # samples across the described square, one scale apart
_CELL = 5
_RADIUS = 6  # of the disc that sets the orientation, in scales
_SECTORS = 72


def _gaussian(count: int, sigma: float) -> np.ndarray:
    return np.exp(-0.5 * ((np.arange(count) - (count - 1) / 2) / sigma) ** 2)


_DISC_WEIGHTS = _gaussian(2 * _RADIUS + 1, 2)
_WINDOW_WEIGHTS = _gaussian(_WINDOW, 3.3)


def surf(image: np.ndarray, keypoints: int = 1000) -> Patches:
    """An RGB image to at most `keypoints` patches, strongest first, each with 64 float16 values of unit length.

    The orientation window slides in steps of 5°. A wavelet that crosses the image's edge responds with 0.
    The sign of the Laplacian is left out: it only speeds up the matching of single points.
    """
    integral = cv2.integral(enlarged_grey(image))
    found = surf_keypoints(integral)
    found = found[strongest(found, keypoints)]
    vectors = np.zeros((len(found), 64), np.float32)
    _sum_cells(integral, found, vectors)
    vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-12)
    return Patches(squares(found, _WINDOW, image), vectors.astype(np.float16))


@inline
def _haar(integral: np.ndarray, x: float, y: float, half: int) -> tuple[int, int]:
    """Right minus left and bottom minus top, in the square of side 2·half whose centre is nearest (x, y)."""
    column, row = int(x + 1), int(y + 1)
    if not (half <= column < integral.shape[1] - half and half <= row < integral.shape[0] - half):
        return 0, 0
    left, centre, right = np.uintp(column - half), np.uintp(column), np.uintp(column + half)
    top, middle, bottom = np.uintp(row - half), np.uintp(row), np.uintp(row + half)
    diagonal = integral[bottom, right] - integral[top, left]
    other = integral[bottom, left] - integral[top, right]
    return (
        diagonal + other - 2 * (integral[bottom, centre] - integral[top, centre]),
        diagonal - other - 2 * (integral[middle, right] - integral[middle, left]),
    )


@kernel
def _orientation(integral: np.ndarray, x: float, y: float, scale: float) -> float:
    """The direction of the longest sum of responses that lie within 60° of one another."""
    sums = np.zeros((_SECTORS, 2))
    half = max(round(2 * scale), 1)
    for j in range(-_RADIUS, _RADIUS + 1):
        for i in range(-_RADIUS, _RADIUS + 1):
            if i * i + j * j < _RADIUS * _RADIUS:
                dx, dy = _haar(integral, x + i * scale, y + j * scale, half)
                weight = _DISC_WEIGHTS[i + _RADIUS] * _DISC_WEIGHTS[j + _RADIUS]
                sector = int((math.atan2(dy, dx) / (2 * math.pi) + 1) * _SECTORS + 0.5) % _SECTORS
                sums[sector, 0] += weight * dx
                sums[sector, 1] += weight * dy
    best_x = best_y = 0.0
    for first in range(_SECTORS):
        sum_x = sum_y = 0.0
        for sector in range(first - _SECTORS // 6, first):
            sum_x += sums[sector, 0]
            sum_y += sums[sector, 1]
        if sum_x * sum_x + sum_y * sum_y > best_x * best_x + best_y * best_y:
            best_x, best_y = sum_x, sum_y
    return math.atan2(best_y, best_x)


@kernel
def _sum_cells(integral: np.ndarray, keypoints: np.ndarray, vectors: np.ndarray) -> None:
    """For each of a turned window's 4×4 cells: the sums of the responses along and across it, and of their sizes."""
    for n in range(len(keypoints)):
        x, y, scale = keypoints[n, X], keypoints[n, Y], keypoints[n, SCALE]
        angle = _orientation(integral, x, y, scale)
        cos, sin = math.cos(angle), math.sin(angle)
        half = max(round(scale), 1)
        for j in range(_WINDOW):
            for i in range(_WINDOW):
                u, v = (i - (_WINDOW - 1) / 2) * scale, (j - (_WINDOW - 1) / 2) * scale
                dx, dy = _haar(integral, x + u * cos - v * sin, y + u * sin + v * cos, half)
                weight = _WINDOW_WEIGHTS[i] * _WINDOW_WEIGHTS[j]
                along, across = weight * (dx * cos + dy * sin), weight * (dy * cos - dx * sin)
                cell = 16 * (j // _CELL) + 4 * (i // _CELL)
                vectors[n, cell] += along
                vectors[n, cell + 1] += across
                vectors[n, cell + 2] += abs(along)
                vectors[n, cell + 3] += abs(across)


register(
    LocalDescriptor(
        name="surf",
        summary="SURF: sums of Haar wavelets around blobs, 64 values each",
        params=(KEYPOINTS,),
        describe=surf,
    )
)
