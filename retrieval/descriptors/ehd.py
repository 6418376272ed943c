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
    edges = np.empty(quadrants.shape, np.uint8)
    _classify_blocks(quadrants, edges)
    vectors = np.empty((len(boxes), 80), np.uint8)
    offsets = np.empty(boxes[:, 2].max() // side, np.uint64)
    _count_edges(edges, boxes, side, _BOUNDARIES, offsets, np.empty((4, 24), np.int64), np.empty(80), vectors)
    return vectors


@kernel
def _fill_luma(rgb: np.ndarray, luma: np.ndarray) -> None:
    for i in range(len(luma)):
        luma[i] = studio_luma(rgb[3 * i], rgb[3 * i + 1], rgb[3 * i + 2])


@kernel
def _classify_blocks(quadrants: np.ndarray, edges: np.ndarray) -> None:
    """The kind of edge in the block that starts at each quadrant."""
    for y in range(len(edges) - 1):
        upper, lower = quadrants[y], quadrants[y + 1]
        for x in range(edges.shape[1] - 1):
            strengths = edge_strengths(float(upper[x]), float(upper[x + 1]), float(lower[x]), float(lower[x + 1]))
            kind, greatest = 0, strengths[0]
            for other in range(1, 5):
                kind = other if strengths[other] > greatest else kind
                greatest = max(greatest, strengths[other])
            edges[y, x] = _NO_EDGE if greatest < _WEAKEST_EDGE else kind


@kernel
def _count_edges(
    edges: np.ndarray,
    boxes: np.ndarray,
    side: int,
    boundaries: np.ndarray,
    offsets: np.ndarray,
    counts: np.ndarray,
    shares: np.ndarray,
    vectors: np.ndarray,
) -> None:
    for box in range(len(boxes)):
        x, y, width, height = boxes[box, 0], boxes[box, 1], boxes[box, 2], boxes[box, 3]
        counts[:] = 0
        for j in range(width // side):
            offsets[j] = 6 * (4 * j * side // width)
        for i in range(height // side):
            row, band = edges[y + 2 * i, x:], counts[4 * i * side // height]
            for j in range(width // side):
                band[offsets[j] + row[2 * j]] += 1
        for region in range(16):
            band, first, blocks = counts[region // 4], 6 * (region % 4), 0
            for kind in range(6):
                blocks += band[first + kind]
            for kind in range(5):
                shares[5 * region + kind] = band[first + kind] / max(blocks, 1)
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
