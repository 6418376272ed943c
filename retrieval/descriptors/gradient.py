"""The direction in which a colour image changes fastest.

Di Zenzo, "A note on the gradient of a multi-image", CVGIP 33, 1986.
"""

from functools import cache

import numpy as np
from numpy import float32

from retrieval.descriptors.pixels import framed_planes
from retrieval.jit import kernel


def orientation_bins(image: np.ndarray, bins: int) -> np.ndarray:
    """uint8 or float32 (height, width, 3) to uint8 (height, width): the direction modulo 180°, binned.

    `bins` is even. Derivatives are 3×3 Sobel, with the border repeated outwards. Flat pixels fall in bin 0.
    """
    return np.ascontiguousarray(plane_orientations(framed_planes(image), bins)[:, : image.shape[1]])


def plane_orientations(planes: np.ndarray, bins: int) -> np.ndarray:
    """`orientation_bins` of `framed_planes`, as (height, span)."""
    height, span = planes.shape[1] - 2, planes.shape[2] - 2
    result = np.empty((height, span), np.uint8)
    columns = np.empty((2, 3, span + 2), np.int16 if planes.dtype == np.uint8 else float32)
    _fill_orientations(planes, _cotangents(bins), columns, np.empty((2, span), float32), result)
    return result


@cache
def _cotangents(bins: int) -> tuple[float32, ...]:
    """The bin boundaries of the doubled angle, within the upper half plane. Rounded, so that 90° gives exactly 0."""
    return tuple(np.round(1 / np.tan(2 * np.pi * np.arange(1, bins // 2) / bins), 12).astype(float32))


@kernel
def _fill_orientations(
    planes: np.ndarray, cotangents: tuple[float32, ...], columns: np.ndarray, doubled: np.ndarray, result: np.ndarray
) -> None:
    """`columns` holds a row's vertical smoothing and rise, and `doubled` a vector at twice each pixel's angle."""
    narrow = columns.dtype.type  # Numba widens integer sums to 64 bits, four times as slow in a vector loop
    for y in range(len(result)):
        for c in range(3):
            for x in range(columns.shape[2]):
                above, middle, below = planes[c, y, x], planes[c, y + 1, x], planes[c, y + 2, x]
                columns[0, c, x] = above + (middle + middle) + below
                columns[1, c, x] = below - above
        for x in range(result.shape[1]):
            cosine = half_sine = float32(0)
            for c in range(3):
                rise = columns[1, c, x + 1]
                dx = float32(narrow(columns[0, c, x + 2] - columns[0, c, x]))
                dy = float32(narrow(columns[1, c, x] + (rise + rise) + columns[1, c, x + 2]))
                cosine += dx * dx - dy * dy
                half_sine += dx * dy
            doubled[0, x], doubled[1, x] = cosine, half_sine + half_sine
        for x in range(result.shape[1]):
            cosine, sine = doubled[0, x], doubled[1, x]
            lower = (sine < 0) | ((sine == 0) & (cosine < 0))
            across = float32(1) if sine == 0 else -cosine if lower else cosine
            passed = np.int32(len(cotangents) + 1 if lower else 0)
            for k in range(len(cotangents)):
                passed = np.int32(passed + (across <= abs(sine) * cotangents[k]))
            result[y, x] = passed
