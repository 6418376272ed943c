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


def pud_maps(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's colour bin (16 × hue + 4 × saturation + value) and orientation bin (of 15°), as (height, width)."""
    return hsv_bins(image, 8, 4, 4), orientation_bins(image, ORIENTATIONS)


def describe(image: np.ndarray) -> np.ndarray:
    """uint8 (height, width, 3) to 280 unweighted float32: Lc and Lf of the 128 colours, then of the 12 orientations."""
    colours, orientations = pud_maps(image)
    width = image.shape[1]
    sums = np.zeros((COLOURS + ORIENTATIONS, 4))
    work = np.zeros((2, 3, width), float32), np.zeros((2, 4, width), float32), np.empty((3, width), float32)
    _sum_neighbourhoods(flat_rows(image), colours, orientations, *work, sums)
    # Columns: differences to like neighbours, like neighbours, differences to all neighbours, all neighbours.
    like, every = sums[:, :2], sums[:, 2:]
    features = _ratio(like, every) * (_ratio(every, every[COLOURS:].sum(axis=0)) + 1)
    return np.concatenate([features[:COLOURS].T.ravel(), features[COLOURS:].T.ravel()], dtype=float32)


def finish(matrix: np.ndarray, beta1: float = BETA1, beta2: float = BETA2) -> np.ndarray:
    """Weight the colour and orientation parts of (images, 280): equation 18."""
    return matrix * np.repeat(np.array([beta1, beta2], float32), [2 * COLOURS, 2 * ORIENTATIONS])


def _ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, 1)


# Strict arithmetic throughout: equal pixels must be at distance exactly 0, or a flat region's 0/0 becomes 1.
@kernel
def _sum_neighbourhoods(
    rows: np.ndarray,
    colours: np.ndarray,
    orientations: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    totals: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Sweep down the image with the latest rows of `points` and `links`; a link serves both of its pixels."""
    for y in range(len(rows)):
        now, before = y % 2, 1 - y % 2
        _place_in_cylinder(rows[y], points[now])
        _measure_links(points[before], points[now], links[now])
        if y >= 2:
            _tally_row(colours[y - 2 : y + 1], links[before], links[now], totals, sums[:COLOURS])
            _tally_row(orientations[y - 2 : y + 1], links[before], links[now], totals, sums[COLOURS:])


@kernel
def _place_in_cylinder(rgb: np.ndarray, points: np.ndarray) -> None:
    """(S cos H, S sin H, V) for a row. Series replace the sine and cosine, whose library calls do not vectorise."""
    one = float32(1)
    for x in range(points.shape[1]):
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
def _distance(first: np.ndarray, i: int, second: np.ndarray, j: int) -> float32:
    a, b, c = first[0, i] - second[0, j], first[1, i] - second[1, j], first[2, i] - second[2, j]
    return np.sqrt(a * a + b * b + c * c)


@kernel
def _measure_links(upper: np.ndarray, lower: np.ndarray, links: np.ndarray) -> None:
    """The top side, the left side and the two diagonals of each 2×2 square between two rows."""
    for x in range(links.shape[1] - 1):
        links[0, x] = _distance(upper, x, upper, x + 1)
        links[1, x] = _distance(upper, x, lower, x)
        links[2, x] = _distance(upper, x, lower, x + 1)
        links[3, x] = _distance(upper, x + 1, lower, x)


@kernel
def _tally_row(bins: np.ndarray, above: np.ndarray, below: np.ndarray, totals: np.ndarray, sums: np.ndarray) -> None:
    """Add the middle one of three rows of bins to `sums`."""
    inner = bins.shape[1] - 2
    for x in range(inner):
        centre = bins[1, x + 1]
        total = (float32(0), float32(0), float32(0))
        total = _meet(total, bins[0, x] == centre, above[2, x])
        total = _meet(total, bins[0, x + 1] == centre, above[1, x + 1])
        total = _meet(total, bins[0, x + 2] == centre, above[3, x + 1])
        total = _meet(total, bins[1, x] == centre, below[0, x])
        total = _meet(total, bins[1, x + 2] == centre, below[0, x + 1])
        total = _meet(total, bins[2, x] == centre, below[3, x])
        total = _meet(total, bins[2, x + 1] == centre, below[1, x + 1])
        totals[0, x], totals[1, x], totals[2, x] = _meet(total, bins[2, x + 2] == centre, below[2, x + 1])
    for x in range(inner):
        centre = bins[1, x + 1]
        sums[centre, 0] += totals[0, x]
        sums[centre, 1] += totals[1, x]
        sums[centre, 2] += totals[2, x]
        sums[centre, 3] += 8


@kernel
def _meet(total: tuple[float32, float32, float32], alike: bool, difference: float32) -> tuple[float32, ...]:
    return total[0] + float32(alike) * difference, total[1] + float32(alike), total[2] + difference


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
