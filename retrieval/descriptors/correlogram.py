"""The colour auto-correlogram: Huang, Kumar, Mitra, Zhu and Zabih, CVPR 1997."""

import numpy as np

from retrieval.descriptors.colour import hsv_bins
from retrieval.distances import sum_terms
from retrieval.jit import fast_kernel, inline, kernel
from retrieval.registry import Distance, GlobalDescriptor, register

COLOURS = 64
RINGS = 4


def correlogram(image: np.ndarray) -> np.ndarray:
    """An RGB image to (256,): for each of 64 colours, the chance of meeting it again 1, 2, 3 and 4 pixels away.

    The colours (HSV cut 8×4×2) and the distances are those that LIRE uses, but the values are not rounded to
    sixteenths. The paper cuts RGB, and takes the distances 1, 3, 5 and 7.
    """
    return same_colour_shares(hsv_bins(image, 8, 4, 2).astype(np.uint8), COLOURS, RINGS).ravel()


def same_colour_shares(colours: np.ndarray, count: int, rings: int) -> np.ndarray:
    """A uint8 map of `count` colours to float32 (count, rings): the share of a colour's neighbours that have it too.

    Ring d holds the 8d pixels at chessboard distance d. Those outside the map are misses, and an absent colour gives 0.
    """
    sums = np.zeros((count, 1 + rings), np.uint32)
    padded = np.pad(colours, ((0, rings), (rings, rings)), constant_values=count)
    _count_pairs(padded, np.empty((rings, colours.shape[1]), np.uint8), sums)
    return (sums[:, 1:] / (np.maximum(sums[:, :1], 1) * 4 * np.arange(1, rings + 1))).astype(np.float32)


@kernel
def _count_pairs(padded: np.ndarray, matches: np.ndarray, sums: np.ndarray) -> None:
    """Each colour's pixels, then its pairs in each ring. A pair is met once, from the pixel that is read first."""
    rings, width = matches.shape
    for y in range(len(padded) - rings):
        row = padded[y, rings:]
        matches[:] = 0
        for dy in range(rings + 1):
            for dx in range(-rings if dy else 1, rings + 1):
                others, ring = padded[y + dy, rings + dx :], matches[max(dy, abs(dx)) - 1]
                for x in range(width):
                    ring[x] += row[x] == others[x]
        for x in range(width):
            colour = row[x]
            sums[colour, 0] += 1
            for d in range(rings):
                sums[colour, d + 1] += matches[d, x]


@inline
def _relative(x: np.float32, y: np.float32) -> np.float32:
    return abs(x - y) / (np.float32(1) + abs(x) + abs(y))


@fast_kernel
def relative_l1(queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Σ |x − y| / (1 + x + y), the paper's distance."""
    return sum_terms(_relative, queries, items)


register(Distance(name="correlogram", summary="Differences relative to 1 plus both values.", pairwise=relative_l1))
register(
    GlobalDescriptor(
        name="correlogram",
        summary="Colour auto-correlogram: how far each colour extends",
        distance="correlogram",
        reconstruction=True,
        describe=correlogram,
    )
)
