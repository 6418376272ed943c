"""The MPEG-7 edge histogram descriptor, matching LIRE's vectors.

Manjunath, Ohm, Vasudevan and Yamada, "Color and texture descriptors", IEEE TCSVT 11(6), 2001.

As in LIRE, brightness is studio luma and a small box is not enlarged. Unlike LIRE, a side under 12 pixels is refused,
since it can leave a region without blocks; such a region of an extremely long box gives 0 where LIRE gives 7.
The distance is L2 on the outputs, not MPEG-7's or LIRE's own.
"""

import numpy as np

from retrieval.descriptors.blocks import edge_strengths, midpoints, nearest_levels, quadrant_sums
from retrieval.descriptors.colour import studio_luma
from retrieval.descriptors.pixels import checked_boxes, flat_rows
from retrieval.jit import kernel
from retrieval.registry import BoxDescriptor, register

MIN_SIDE = 12
LEVELS = (
    (0.010867, 0.057915, 0.099526, 0.144849, 0.195573, 0.260504, 0.358031, 0.530128),
    (0.012266, 0.069934, 0.125879, 0.182307, 0.243396, 0.314563, 0.411728, 0.564319),
    (0.004193, 0.025852, 0.046860, 0.068519, 0.093286, 0.123490, 0.161505, 0.228960),
    (0.004174, 0.025924, 0.046232, 0.067163, 0.089655, 0.115391, 0.151904, 0.217745),
    (0.006778, 0.051667, 0.108650, 0.166257, 0.224226, 0.285691, 0.356375, 0.450972),
)
_BOUNDARIES = midpoints(np.tile(LEVELS, (16, 1)))
_BLOCKS_WANTED = 1100
_WEAKEST_EDGE = 11
_NO_EDGE = 5
_FIELD_BITS = 12  # a box has under 4,400 blocks, and a region about a quarter of them at most


def describe(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """uint8 (boxes, 80) in 0..7: the share of five kinds of edge in each of 4×4 regions, row by row."""
    boxes = checked_boxes(image, boxes, MIN_SIDE)
    luma = np.empty(image.shape[:2], np.uint8)
    _fill_luma(flat_rows(image).ravel(), luma.ravel())
    sides = 2 * np.maximum(1, np.sqrt(boxes[:, 2] * boxes[:, 3] / _BLOCKS_WANTED).astype(np.int64) // 2)
    vectors = np.empty((len(boxes), 80), np.uint8)
    fine, coarse = np.flatnonzero(sides == 2), np.flatnonzero(sides > 2)
    if len(fine):  # A quadrant is one pixel, so these boxes share one map of edges.
        vectors[fine] = _histograms(luma, boxes[fine], 2)
    if len(coarse):
        blocks = sides[coarse, None].repeat(2, axis=1)
        grids = quadrant_sums(luma, 1, boxes[coarse, :2], blocks, boxes[coarse, 2:] // blocks)
        for i, sums in zip(coarse, grids, strict=True):
            vectors[i] = _histograms(sums[..., 0] * (4 / sides[i] ** 2), boxes[i, None] * (0, 0, 1, 1), sides[i])
    return vectors


def _histograms(quadrants: np.ndarray, boxes: np.ndarray, side: int) -> np.ndarray:
    """Describe boxes from a map of quadrant brightness, in which their corners are given. Their sizes are in pixels."""
    height, width = quadrants.shape
    table = np.empty((height + 1, width + 1), np.uint64)
    table[:2] = table[:, :2] = 0
    _integrate_edges(quadrants, np.empty(max(width - 1, 0), np.uint32), table)
    vectors = np.empty((len(boxes), 80), np.uint8)
    _count_edges(table, boxes, side, _BOUNDARIES, np.empty((2, 5), np.int64), np.empty(80), vectors)
    return vectors


@kernel
def _fill_luma(rgb: np.ndarray, luma: np.ndarray) -> None:
    for i in range(len(luma)):
        luma[i] = studio_luma(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2])


@kernel
def _integrate_edges(quadrants: np.ndarray, shifts: np.ndarray, table: np.ndarray) -> None:
    """An integral image of the blocks that start at every second quadrant, with a bit field for each kind of edge."""
    one = np.float32(1)  # whole pixels are classed exactly in single precision; means stay in double
    for y in range(len(quadrants) - 1):
        for x in range(len(shifts)):
            upper_left, upper_right = one * quadrants[y, x], one * quadrants[y, x + 1]
            strengths = edge_strengths(
                upper_left, upper_right, one * quadrants[y + 1, x], one * quadrants[y + 1, x + 1]
            )
            kind, greatest = np.float32(0), strengths[0]
            for other in range(1, 5):
                kind = np.float32(other) if strengths[other] > greatest else kind
                greatest = max(greatest, strengths[other])
            kind = np.float32(_NO_EDGE) if greatest < np.float32(_WEAKEST_EDGE) else kind
            shifts[x] = np.int32(kind * np.float32(_FIELD_BITS))
        total = other_total = np.uint64(0)
        for x in range(len(shifts)):
            total, other_total = other_total + (np.uint64(1) << shifts[x]), total
            table[y + 2, x + 2] = table[y, x + 2] + total


@kernel
def _count_edges(
    table: np.ndarray,
    boxes: np.ndarray,
    side: int,
    boundaries: np.ndarray,
    lines: np.ndarray,
    shares: np.ndarray,
    vectors: np.ndarray,
) -> None:
    for box in range(len(boxes)):
        for axis in range(2):
            start, length = boxes[box, axis], boxes[box, 2 + axis]
            for i in range(5):
                lines[axis, i] = start + 2 * min((i * length + 4 * side - 1) // (4 * side), length // side)
        for region in range(16):
            left, right = lines[0, region % 4], lines[0, region % 4 + 1]
            top, bottom = lines[1, region // 4], lines[1, region // 4 + 1]
            counts = np.int64(table[bottom, right] - table[bottom, left] - table[top, right] + table[top, left])
            blocks = max((right - left) * (bottom - top) // 4, 1)
            for kind in range(5):
                shares[5 * region + kind] = (counts >> _FIELD_BITS * kind & 2**_FIELD_BITS - 1) / blocks
        nearest_levels(shares, boundaries, vectors[box])


register(
    BoxDescriptor(
        name="ehd",
        summary="MPEG-7 edge histogram: five kinds of edge, counted in a 4×4 grid.",
        distance="l2",
        min_side=MIN_SIDE,
        describe=describe,
    )
)
