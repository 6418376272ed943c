"""The direction in which a colour image changes fastest.

Di Zenzo, "A note on the gradient of a multi-image", CVGIP 33, 1986.
"""

from functools import cache

import numpy as np
from numpy import float32

from retrieval.descriptors.pixels import flat_rows
from retrieval.jit import kernel


def orientation_bins(image: np.ndarray, bins: int) -> np.ndarray:
    """uint8 or float32 (height, width, 3) to uint8 (height, width): the direction modulo 180°, in an even number of bins.

    Derivatives are 3×3 Sobel, with the border repeated outwards. Flat pixels fall in bin 0.
    """
    height, width = image.shape[:2]
    result = np.empty((height, width), np.uint8)
    smooth, rise = np.empty((2, 3 * (width + 2)), float32)
    across, up, passed = np.empty((3, width), float32)
    _fill_orientations(flat_rows(image), _cotangents(bins), smooth, rise, across, up, passed, result)
    return result


@cache
def _cotangents(bins: int) -> np.ndarray:
    """The bin boundaries of the doubled angle, within the upper half plane. Rounded, so that 90° gives exactly 0."""
    return np.round(1 / np.tan(2 * np.pi * np.arange(1, bins // 2) / bins), 12).astype(float32)


@kernel
def _fill_orientations(
    rows: np.ndarray,
    cotangents: np.ndarray,
    smooth: np.ndarray,
    rise: np.ndarray,
    across: np.ndarray,
    up: np.ndarray,
    passed: np.ndarray,
    result: np.ndarray,
) -> None:
    height, width = result.shape
    half_turn = float32(len(cotangents) + 1)
    for y in range(height):
        above, row, below = rows[max(y - 1, 0)], rows[y], rows[min(y + 1, height - 1)]
        for i in range(3 * width):
            smooth[i + 3] = float32(above[i]) + float32(2) * float32(row[i]) + float32(below[i])
            rise[i + 3] = float32(below[i]) - float32(above[i])
        for c in range(3):
            smooth[c], smooth[c - 3] = smooth[c + 3], smooth[c - 6]
            rise[c], rise[c - 3] = rise[c + 3], rise[c - 6]
        for x in range(width):
            cosine = sine = float32(0)
            for c in range(3):
                i = 3 * x + c
                dx, dy = smooth[i + 6] - smooth[i], rise[i] + float32(2) * rise[i + 3] + rise[i + 6]
                cosine += dx * dx - dy * dy
                sine += float32(2) * dx * dy
            lower = (sine < 0) | ((sine == 0) & (cosine < 0))
            across[x] = float32(1) if sine == 0 else -cosine if lower else cosine
            up[x] = abs(sine)
            passed[x] = half_turn if lower else float32(0)
        for k in range(len(cotangents)):
            cotangent = cotangents[k]
            for x in range(width):
                passed[x] += float32(across[x] <= up[x] * cotangent)
        for x in range(width):
            result[y, x] = np.int32(passed[x])
