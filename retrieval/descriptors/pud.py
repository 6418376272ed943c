"""The perceptual uniform descriptor.

Liu et al., "Perceptual uniform descriptor and ranking on manifold", sections IV and V.

Where the paper is silent: S and V run from 0 to 1, border pixels count only as neighbours, the Sobel filter repeats
the border outwards, and 0/0 is 0.
"""

import numpy as np
from numpy import float32

from retrieval.descriptors.colour import hexcone, hsv_bins
from retrieval.descriptors.gradient import orientation_bins
from retrieval.descriptors.pixels import flat_rows
from retrieval.jit import inline, kernel
from retrieval.registry import GlobalDescriptor, Param, register

COLOURS = 128
ORIENTATIONS = 12
BETA1 = 0.2
BETA2 = 0.75
_LANES = 16
"""Rows are padded to a multiple of this, to spare vector loops their slow remainders."""
_UNIT = 2**26
"""Colour differences are summed in fixed point, which is faster than floating point and has no order."""


def pud_maps(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's colour bin (16 × hue + 4 × saturation + value) and orientation bin (of 15°), as (height, width)."""
    return hsv_bins(image, 8, 4, 4), orientation_bins(image, ORIENTATIONS)


def describe(image: np.ndarray) -> np.ndarray:
    """uint8 (height, width, 3) to 280 unweighted float32: Lc and Lf of the 128 colours, then of the 12 orientations."""
    height, width = image.shape[:2]
    span = -(-width // _LANES) * _LANES
    colours, orientations = pud_maps(image)
    pairs = np.empty((height, span + 2), np.uint16)
    pairs[:, :width] = 16 * colours + orientations
    work = np.zeros((2, 3, span + 1), float32), np.zeros((2, 4, span + 1), np.int32), np.empty((5, span), np.int32)
    by_pair, by_bin = np.zeros((16 * COLOURS, 6), np.int64), np.zeros((COLOURS + ORIENTATIONS, 4))
    _sum_by_pair(flat_rows(image), pairs, *work, by_pair)
    _sum_by_bin(by_pair, by_bin)
    like, every = by_bin[:, :2], by_bin[:, 2:]
    features = _ratio(like, every) * (_ratio(every, every[COLOURS:].sum(axis=0)) + 1)
    return np.concatenate([features[:COLOURS].T.ravel(), features[COLOURS:].T.ravel()], dtype=float32)


def finish(matrix: np.ndarray, beta1: float = BETA1, beta2: float = BETA2) -> np.ndarray:
    """Weight the colour and orientation parts of (images, 280): equation 18."""
    return matrix * np.repeat(np.array([beta1, beta2], float32), [2 * COLOURS, 2 * ORIENTATIONS])


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


# Strict arithmetic throughout: equal pixels must be at distance exactly 0, or a flat region's 0/0 becomes 1.
@kernel
def _sum_by_pair(
    rows: np.ndarray, pairs: np.ndarray, points: np.ndarray, links: np.ndarray, totals: np.ndarray, sums: np.ndarray
) -> None:
    """For each pair of colour and orientation, add up the five `totals` of its pixels, then 8 neighbours for each.

    The sweep holds the latest two rows of `points` and `links`; a link serves both of its pixels.
    """
    for y in range(len(rows)):
        now, before = y % 2, 1 - y % 2
        _place_in_cylinder(rows[y], points[now])
        _measure_links(points[before], points[now], links[now])
        if y >= 2:
            _total_row(pairs[y - 2], pairs[y - 1], pairs[y], links[before], links[now], totals)
            for x in range(rows.shape[1] // 3 - 2):
                pair = pairs[y - 1, x + 1]
                for k in range(5):
                    sums[pair, k] += totals[k, x]
                sums[pair, 5] += 8


@kernel
def _sum_by_bin(by_pair: np.ndarray, by_bin: np.ndarray) -> None:
    """Columns: the differences to like neighbours and their number, then the same for all neighbours."""
    for pair in range(len(by_pair)):
        if by_pair[pair, 5]:
            colour, orientation = pair // 16, COLOURS + pair % 16
            for k in range(2):
                by_bin[colour, k] += by_pair[pair, k]
                by_bin[orientation, k] += by_pair[pair, 2 + k]
                by_bin[colour, 2 + k] += by_pair[pair, 4 + k]
                by_bin[orientation, 2 + k] += by_pair[pair, 4 + k]


@kernel
def _place_in_cylinder(rgb: np.ndarray, points: np.ndarray) -> None:
    """(S cos H, S sin H, V) for a row. Series replace the sine and cosine, whose library calls do not vectorise."""
    one = float32(1)
    for x in range(len(rgb) // 3):
        turn, chroma, value = hexcone(float32(rgb[3 * x]), float32(rgb[3 * x + 1]), float32(rgb[3 * x + 2]))
        angle = (turn / max(chroma, one) - float32(3)) * float32(np.pi / 12)  # (H - π) / 4
        square = angle * angle
        sine = one - square * float32(1 / 42) * (one - square * float32(1 / 72))
        sine = angle * (one - square * float32(1 / 6) * (one - square * float32(1 / 20) * sine))
        half_sine, half_cosine = float32(2) * sine * np.sqrt(one - sine * sine), one - float32(2) * sine * sine
        saturation = chroma / max(value, one)
        points[0, x] = saturation * (half_sine * half_sine - half_cosine * half_cosine)
        points[1, x] = saturation * float32(-2) * half_sine * half_cosine
        points[2, x] = value * float32(1 / 255)


@inline
def _distance(first: np.ndarray, i: int, second: np.ndarray, j: int) -> np.int32:
    a, b, c = first[0, i] - second[0, j], first[1, i] - second[1, j], first[2, i] - second[2, j]
    return np.int32(np.sqrt(a * a + b * b + c * c) * float32(_UNIT))


@kernel
def _measure_links(upper: np.ndarray, lower: np.ndarray, links: np.ndarray) -> None:
    """The top side, the left side and the two diagonals of each 2×2 square between two rows."""
    for x in range(links.shape[1] - 1):
        links[0, x] = _distance(upper, x, upper, x + 1)
        links[1, x] = _distance(upper, x, lower, x)
        links[2, x] = _distance(upper, x, lower, x + 1)
        links[3, x] = _distance(upper, x + 1, lower, x)


@kernel
def _total_row(
    top: np.ndarray, middle: np.ndarray, bottom: np.ndarray, above: np.ndarray, below: np.ndarray, totals: np.ndarray
) -> None:
    """Meet the eight neighbours of each pixel in the middle one of three rows of pairs."""
    for x in range(totals.shape[1]):
        centre, zero = middle[x + 1], np.int32(0)
        total = _meet((zero, zero, zero, zero, zero), top[x] ^ centre, above[2, x])
        total = _meet(total, top[x + 1] ^ centre, above[1, x + 1])
        total = _meet(total, top[x + 2] ^ centre, above[3, x + 1])
        total = _meet(total, middle[x] ^ centre, below[0, x])
        total = _meet(total, middle[x + 2] ^ centre, below[0, x + 1])
        total = _meet(total, bottom[x] ^ centre, below[3, x])
        total = _meet(total, bottom[x + 1] ^ centre, below[1, x + 1])
        total = _meet(total, bottom[x + 2] ^ centre, below[2, x + 1])
        totals[0, x], totals[1, x], totals[2, x], totals[3, x], totals[4, x] = total


@kernel
def _meet(total: tuple[np.int32, ...], differing_bits: int, difference: np.int32) -> tuple[np.int32, ...]:
    """Add a neighbour to: the differences and number of like colours, the same of like orientations, all differences."""
    colour, orientation = differing_bits < 16, differing_bits & 15 == 0
    return (
        np.int32(total[0] + colour * difference),
        np.int32(total[1] + colour),
        np.int32(total[2] + orientation * difference),
        np.int32(total[3] + orientation),
        np.int32(total[4] + difference),
    )


register(
    GlobalDescriptor(
        name="pud",
        summary="Perceptual uniform descriptor: how colours and edge directions continue between neighbouring pixels.",
        params=(
            Param("beta1", BETA1, "Weight of the colour part.", 0, 100),
            Param("beta2", BETA2, "Weight of the edge orientation part.", 0, 100),
        ),
        distance="l1",
        min_side=3,
        describe=describe,
        finish=finish,
    )
)
