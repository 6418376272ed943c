"""What EHD and CEDD share: a grid of blocks, the edges between a block's quadrants, and 3-bit levels."""

from collections.abc import Iterator

import numpy as np

from retrieval.descriptors.pixels import sum_cells, summed_area
from retrieval.jit import inline, kernel


@inline
def edge_strengths(a: float, b: float, c: float, d: float) -> tuple[float, float, float, float, float]:
    """Vertical, horizontal, 45°, 135° and non-directional, for quadrants a b over c d, in their precision."""
    root_two, cross = type(a)(np.sqrt(2.0)), abs(a - b - c + d)
    return abs(a - b + c - d), abs(a + b - c - d), root_two * abs(a - d), root_two * abs(b - c), cross + cross


def quadrant_sums(
    rows: np.ndarray, channels: int, corners: np.ndarray, blocks: np.ndarray, counts: np.ndarray
) -> Iterator[np.ndarray]:
    """For each grid of blocks, the pixel sums of its quadrants as uint32 (2 × down, 2 × across, channels).

    A grid is a row in each of `corners` (x, y), `blocks` (even width, even height) and `counts` (across, down).
    """
    grids = [
        [np.arange(start, start + side * count + 1, side // 2) for start, side, count in zip(*grid, strict=True)]
        for grid in zip(corners.tolist(), blocks.tolist(), counts.tolist(), strict=True)
    ]
    table, slots = summed_area(rows, channels, np.concatenate([ys for _, ys in grids]))
    for xs, ys in grids:
        sums = np.empty((len(ys) - 1, len(xs) - 1, channels), np.uint32)
        sum_cells(table, slots, xs, ys, sums)
        yield sums


def midpoints(levels: np.ndarray) -> np.ndarray:
    """Ascending levels (bins, 8) to the boundaries (7, bins) that `nearest_levels` takes."""
    return np.ascontiguousarray((levels[:, :-1] + levels[:, 1:]).T / 2)


@kernel
def nearest_levels(shares: np.ndarray, boundaries: np.ndarray, indices: np.ndarray) -> None:
    """Fill `indices` with the level nearest to each share, the lower one on a tie."""
    for i in range(len(shares)):
        index = 0
        for level in range(7):
            index += boundaries[level, i] < shares[i]
        indices[i] = index
