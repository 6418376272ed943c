"""The perceptual uniform descriptor.

Liu et al., "Perceptual uniform descriptor and ranking on manifold", sections IV and V.

Where the paper is silent: S and V run from 0 to 1, border pixels count only as neighbours, the Sobel filter repeats
the border outwards, and 0/0 is 0.
"""

import numpy as np
from numpy import float32

from retrieval.descriptors.colour import hexcone, hsv_bin, hsv_bins
from retrieval.descriptors.gradient import orientation_bins, plane_orientations
from retrieval.descriptors.pixels import framed_planes
from retrieval.jit import inline, kernel
from retrieval.registry import GlobalDescriptor, Param, register

COLOURS = 128
ORIENTATIONS = 12
BETA1 = 0.2
BETA2 = 0.75
_HUES, _SATURATIONS, _VALUES = 8, 4, 4
_UNIT = 2**26
"""Colour differences are summed in fixed point, which is faster than floating point and has no order."""
_PIXEL = 2**32
"""A bin's pixels are counted in the high half of the number whose low half counts their like neighbours."""


def pud_maps(image: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's colour bin (16 × hue + 4 × saturation + value) and orientation bin (of 15°), as (height, width)."""
    return hsv_bins(image, _HUES, _SATURATIONS, _VALUES), orientation_bins(image, ORIENTATIONS)


def describe(image: np.ndarray) -> np.ndarray:
    """uint8 (height, width, 3) to 280 unweighted float32: Lc and Lf of the 128 colours, then of the 12 orientations."""
    planes = framed_planes(image)
    span = planes.shape[2] - 2
    bins, points = np.zeros((3, 2, span + 2), np.int32), np.zeros((2, 3, span + 1), float32)
    links, totals = np.zeros((2, 4, span + 1), np.int32), np.empty((5, span), np.int32)
    sums = np.zeros((COLOURS + ORIENTATIONS, 3), np.int64)
    _sweep(planes, plane_orientations(planes, ORIENTATIONS), image.shape[1], bins, points, links, totals, sums)
    vector = np.zeros(2 * len(sums), float32)
    _fill_features(sums, vector)
    return vector


def finish(matrix: np.ndarray, beta1: float = BETA1, beta2: float = BETA2) -> np.ndarray:
    """Weight the colour and orientation parts of (images, 280): equation 18."""
    return matrix * np.repeat(np.array([beta1, beta2], float32), [2 * COLOURS, 2 * ORIENTATIONS])


@kernel
def _fill_features(sums: np.ndarray, vector: np.ndarray) -> None:
    """Equations 10 and 15. A bin without pixels or without differences keeps its 0."""
    all_differences = all_pixels = 0
    for i in range(COLOURS):
        all_differences += sums[i, 1]
        all_pixels += sums[i, 2] // _PIXEL
    for i in range(len(sums)):
        place, step = (i, COLOURS) if i < COLOURS else (COLOURS + i, ORIENTATIONS)
        differences, pixels = sums[i, 1], sums[i, 2] // _PIXEL
        if differences:
            vector[place] = sums[i, 0] / differences * (differences / all_differences + 1)
        if pixels:
            vector[place + step] = sums[i, 2] % _PIXEL / (8 * pixels) * (pixels / all_pixels + 1)


# Strict arithmetic throughout: equal pixels must be at distance exactly 0, or a flat region's 0/0 becomes 1.
@kernel
def _sweep(
    planes: np.ndarray,
    orientations: np.ndarray,
    width: int,
    bins: np.ndarray,
    points: np.ndarray,
    links: np.ndarray,
    totals: np.ndarray,
    sums: np.ndarray,
) -> None:
    """For each colour and each orientation, sum the differences to like neighbours, those to all, and the counts.

    The sweep holds the latest three rows of `bins`, and two of `points` and `links`. A link serves both of its pixels.
    """
    for y in range(len(orientations)):
        now, before = y % 2, 1 - y % 2
        top, middle, bottom = (y + 1) % 3, (y + 2) % 3, y % 3
        _read_row(planes, orientations, y, bins, bottom, points, now)
        _place_in_cylinder(points, now)
        _measure_links(points, before, now, links)
        if y >= 2:
            _total_row(bins, top, middle, bottom, links, before, now, totals)
            for x in range(width - 2):
                for kind in range(2):
                    i = np.uint32(kind * COLOURS + bins[middle, kind, x + 1])
                    sums[i, 0] += totals[kind, x]
                    sums[i, 1] += totals[4, x]
                    sums[i, 2] += totals[2 + kind, x] + _PIXEL


@inline
def _read_row(
    planes: np.ndarray, orientations: np.ndarray, y: int, bins: np.ndarray, bottom: int, points: np.ndarray, now: int
) -> None:
    """A row's two bins, and its hue in sixths of a circle, saturation and value."""
    one = float32(1)
    for x in range(orientations.shape[1]):
        red, green, blue = planes[0, y + 1, x + 1], planes[1, y + 1, x + 1], planes[2, y + 1, x + 1]
        turn, chroma, value = hexcone(float32(red), float32(green), float32(blue))
        bins[bottom, 0, x] = hsv_bin(turn, chroma, value, float32(_HUES), float32(_SATURATIONS), float32(_VALUES))
        points[now, 0, x] = turn / max(chroma, one)
        points[now, 1, x] = chroma / max(value, one)
        points[now, 2, x] = value * float32(1 / 255)
    for x in range(orientations.shape[1]):
        bins[bottom, 1, x] = orientations[y, x]


@inline
def _place_in_cylinder(points: np.ndarray, now: int) -> None:
    """Hue and saturation become S cos H and S sin H, through series: the library's calls do not vectorise."""
    one = float32(1)
    for x in range(points.shape[2] - 1):
        angle = (points[now, 0, x] - float32(3)) * float32(np.pi / 12)  # (H - π) / 4
        square = angle * angle
        sine = one - square * float32(1 / 42) * (one - square * float32(1 / 72))
        sine = angle * (one - square * float32(1 / 6) * (one - square * float32(1 / 20) * sine))
        half_sine, half_cosine = float32(2) * sine * np.sqrt(one - sine * sine), one - float32(2) * sine * sine
        saturation = points[now, 1, x]
        points[now, 0, x] = saturation * (half_sine * half_sine - half_cosine * half_cosine)
        points[now, 1, x] = saturation * float32(-2) * half_sine * half_cosine


@inline
def _measure_links(points: np.ndarray, before: int, now: int, links: np.ndarray) -> None:
    """The top side, the left side and the two diagonals of each 2×2 square between two rows."""
    for link in range(4):
        row, first, second = now if link else before, link // 3, 1 - link % 2
        for x in range(links.shape[2] - 1):
            a = points[before, 0, x + first] - points[row, 0, x + second]
            b = points[before, 1, x + first] - points[row, 1, x + second]
            c = points[before, 2, x + first] - points[row, 2, x + second]
            links[now, link, x] = np.int32(np.sqrt(a * a + b * b + c * c) * float32(_UNIT))


@inline
def _total_row(
    bins: np.ndarray, top: int, middle: int, bottom: int, links: np.ndarray, above: int, below: int, totals: np.ndarray
) -> None:
    """Meet each middle pixel's neighbours. Totals: differences to like ones by kind, their numbers, all differences."""
    for kind in range(2):
        for x in range(totals.shape[1]):
            neighbours = (
                (bins[top, kind, x], links[above, 2, x]),
                (bins[top, kind, x + 1], links[above, 1, x + 1]),
                (bins[top, kind, x + 2], links[above, 3, x + 1]),
                (bins[middle, kind, x], links[below, 0, x]),
                (bins[middle, kind, x + 2], links[below, 0, x + 1]),
                (bins[bottom, kind, x], links[below, 3, x]),
                (bins[bottom, kind, x + 1], links[below, 1, x + 1]),
                (bins[bottom, kind, x + 2], links[below, 2, x + 1]),
            )
            like_differences = like = differences = zero = np.int32(0)
            for k in range(8):
                other, difference = neighbours[k]
                alike = other == bins[middle, kind, x + 1]
                like_differences = np.int32(like_differences + (difference if alike else zero))
                like, differences = np.int32(like + alike), np.int32(differences + difference)
            totals[kind, x], totals[2 + kind, x], totals[4, x] = like_differences, like, differences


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
