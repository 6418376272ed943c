"""The MPEG-7 colour layout descriptor, matching LIRE's vectors.

Kasutani and Yamada, "The MPEG-7 color layout descriptor", ICIP 2001.

As in LIRE, it keeps 21 + 6 + 6 coefficients where MPEG-7's default is 6 + 3 + 3, and centres the AC terms on 128 where
the reference software has 132. Unlike LIRE, a side under 8 pixels is refused, and the distance uses only kept terms.
"""

import numpy as np

from retrieval.descriptors.colour import studio_luma
from retrieval.descriptors.pixels import checked_boxes, flat_rows, sum_cells, summed_area
from retrieval.errors import InputError
from retrieval.jit import fast_kernel, kernel
from retrieval.registry import BoxDescriptor, Distance, register

MIN_SIDE = 8
_STARTS = (0, 21, 27, 33)
"""Where Y, Cb and Cr begin in the vector, and where it ends."""
_ZIGZAG = np.array([0, 1, 8, 16, 9, 2, 3, 10, 17, 24, 32, 25, 18, 11, 4, 5, 12, 19, 26, 33, 40], np.uint64)
_WEIGHTS = np.array([2, 2, 2, *[1] * 18, 2, 1, 1, 1, 1, 1, 4, 2, 2, 1, 1, 1], np.float32)

# Seven significant digits are part of the definition: they decide coefficients that are exact halves.
_EXACT_DCT = np.cos(np.outer(np.arange(6), 2 * np.arange(8) + 1) * np.pi / 16) / 2
_EXACT_DCT[0] = np.sqrt(1 / 8)
_DCT = np.array([[float(f"{entry:.7g}") for entry in row] for row in _EXACT_DCT])

# Each quantiser is piecewise linear between these knots.
_LUMA_DC = np.interp(np.arange(256), (0, 64, 96, 160, 192, 256), (0, 16, 32, 96, 112, 128)) // 2
_CHROMA_DC = np.interp(np.arange(256), (64, 96, 112, 144, 160, 188), (0, 8, 16, 48, 56, 63))
_DC_CODES = np.array([_LUMA_DC, _CHROMA_DC, _CHROMA_DC], np.uint8)
_AC = np.arange(-256, 256)
_AC_CODES = (128 + np.sign(_AC) * np.interp(abs(_AC), (0, 64, 128, 256), (0, 64, 96, 128)).astype(int)) // 8


def describe(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """uint8 (boxes, 33): the lowest DCT frequencies of an 8×8 thumbnail, 21 of Y, then 6 of Cb and 6 of Cr."""
    boxes = checked_boxes(image, boxes, MIN_SIDE)
    rows = flat_rows(image)
    ycbcr = np.empty(rows.shape, np.uint8)
    _fill_ycbcr(rows.ravel(), ycbcr.ravel())
    lines = boxes[:, :2, None] + ((np.arange(9) * boxes[:, 2:, None] + 7) >> 3)
    table, slots = summed_area(ycbcr, 3, lines[:, 1])
    vectors = np.empty((len(boxes), _STARTS[-1]), np.uint8)
    _describe_grids(table, slots, lines, np.empty((8, 8, 3), np.uint32), np.empty((8, 24)), np.empty((6, 24)), vectors)
    return vectors


def pairwise(queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    """The sum over Y, Cb and Cr of a Euclidean distance that stresses the lowest frequencies."""
    if not queries.shape[1] == items.shape[1] == len(_WEIGHTS):
        raise InputError(f"The cld distance compares vectors of {len(_WEIGHTS)} values, not {queries.shape[1]}.")
    distances = np.zeros((len(queries), len(items)), np.float32)
    columns = np.array(items.T, np.float32, order="C")
    _add_distances(np.array(queries, np.float32, order="C"), columns, np.zeros(len(items), np.float32), distances)
    return distances


@kernel
def _fill_ycbcr(rgb: np.ndarray, ycbcr: np.ndarray) -> None:
    for i in range(len(rgb) // 3):
        red, green, blue = float(rgb[3 * i]), float(rgb[3 * i + 1]), float(rgb[3 * i + 2])
        luminance = 299 * red + 587 * green + 114 * blue
        ycbcr[3 * i] = studio_luma(red, green, blue)
        # The exact values are multiples of 1.25e-7, so adding 1e-8 keeps rounding error from crossing a whole number.
        ycbcr[3 * i + 1] = np.int32((1000 * blue - luminance) * (126.336 / 256000) + (128.5 + 1e-8))
        ycbcr[3 * i + 2] = np.int32((1000 * red - luminance) * (159.712 / 256000) + (128.5 + 1e-8))


@kernel
def _describe_grids(
    table: np.ndarray,
    slots: np.ndarray,
    lines: np.ndarray,
    sums: np.ndarray,
    thumbnail: np.ndarray,
    halfway: np.ndarray,
    vectors: np.ndarray,
) -> None:
    """`thumbnail`, and `halfway` after the vertical DCT, hold the three channels interleaved."""
    for box in range(len(lines)):
        xs, ys = lines[box, 0], lines[box, 1]
        sum_cells(table, slots, xs, ys, sums)
        for i in range(8):
            for j in range(8):
                per_pixel = 1 / ((ys[i + 1] - ys[i]) * (xs[j + 1] - xs[j]))
                for channel in range(3):
                    thumbnail[i, 3 * j + channel] = np.floor((sums[i, j, channel] + 0.5) * per_pixel)
        for u in range(6):
            for j in range(halfway.shape[1]):
                total = 0.0
                for i in range(8):
                    total += _DCT[u, i] * thumbnail[i, j]
                halfway[u, j] = total
        for channel in range(3):
            for term in range(_STARTS[channel + 1] - _STARTS[channel]):
                u, v, total = _ZIGZAG[term] >> 3, _ZIGZAG[term] & 7, 0.0
                for j in range(8):
                    total += halfway[u, 3 * j + channel] * _DCT[v, j]
                coefficient = int(np.floor(total + 0.499999))
                if term == 0:
                    code = _DC_CODES[channel, coefficient >> 3]
                else:
                    code = _AC_CODES[min(max(coefficient if channel else coefficient >> 1, -256), 255) + 256]
                vectors[box, _STARTS[channel] + term] = code


@fast_kernel
def _add_distances(queries: np.ndarray, columns: np.ndarray, squares: np.ndarray, distances: np.ndarray) -> None:
    for query in range(len(queries)):
        for channel in range(3):
            for term in range(_STARTS[channel], _STARTS[channel + 1]):
                weight, value, column = _WEIGHTS[term], queries[query, term], columns[term]
                for item in range(len(squares)):
                    squares[item] += weight * (column[item] - value) * (column[item] - value)
            for item in range(len(squares)):
                distances[query, item] += np.sqrt(squares[item])
                squares[item] = 0


register(Distance(name="cld", summary="MPEG-7's distance between colour layouts.", pairwise=pairwise))
register(
    BoxDescriptor(
        name="cld",
        summary="MPEG-7 colour layout: where the colours lie, from an 8×8 thumbnail.",
        distance="cld",
        min_side=MIN_SIDE,
        describe=describe,
    )
)
