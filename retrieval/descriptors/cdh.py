"""The colour difference histogram: a reconstruction of Liu and Yang, Pattern Recognition 46 (2013)."""

import cv2
import numpy as np
from numpy import float32

from retrieval.descriptors.gradient import plane_orientations
from retrieval.descriptors.pixels import framed_planes
from retrieval.jit import fast_kernel, inline, kernel
from retrieval.registry import Distance, GlobalDescriptor, Param, register

COLOURS = 90
ORIENTATIONS = 18

_LEVELS = np.arange(256) / 255
_LINEAR = np.where(_LEVELS > 0.04045, ((_LEVELS + 0.055) / 1.055) ** 2.4, _LEVELS / 12.92).astype(float32)
_TO_XYZ = np.array([[0.412453, 0.357580, 0.180423], [0.212671, 0.715160, 0.072169], [0.019334, 0.119193, 0.950227]])
_TO_SHARE_OF_WHITE = (_TO_XYZ / _TO_XYZ.sum(axis=1, keepdims=True)).astype(float32)


def cdh(image: np.ndarray) -> np.ndarray:
    """An RGB image to (108,): CIELAB distances between neighbours, summed by colour and then by orientation.

    A pair of like orientation adds to its first pixel's colour (10×3×3 cells), and a pair of like colour to that
    pixel's orientation (Di Zenzo's, in 18 bins over 180°). Sums are divided by the number of pixels, which the paper
    does not do, so that images of different sizes compare.
    """
    lab = _lab_planes(image)
    colours = np.empty(image.shape[:2], np.uint8)
    _bin_colours(lab, colours)
    sums = np.zeros(COLOURS + ORIENTATIONS)
    work = np.empty((2, image.shape[1]), float32)
    _sum_differences(lab, colours, plane_orientations(lab, ORIENTATIONS), work, sums)
    return (sums / (4 * colours.size)).astype(float32)


def finish(matrix: np.ndarray, orientations: int = 1) -> np.ndarray:
    return matrix if orientations else np.ascontiguousarray(matrix[:, :COLOURS])


def to_lab(image: np.ndarray) -> np.ndarray:
    """uint8 sRGB to float32 CIELAB of the same shape. OpenCV's conversion is slower, and interpolates a table."""
    return cv2.merge(list(_lab_planes(image)[:, 1:-1, 1 : image.shape[1] + 1]))


def _lab_planes(image: np.ndarray) -> np.ndarray:
    planes = framed_planes(image)
    lab = np.empty(planes.shape, float32)
    _fill_lab(planes, np.empty((3, planes.shape[2]), float32), lab)
    return lab


@inline
def _lightness_curve(share: float32) -> float32:
    # Halley's method for the cube root, whose library call does not vectorise.
    root = (np.sqrt(share) + float32(2) * np.sqrt(np.sqrt(share))) * float32(1 / 3)
    for _ in range(2):
        cube = root * root * root
        root *= (cube + share + share) / (cube + cube + share)
    return root if share > float32(216 / 24389) else share * float32(841 / 108) + float32(4 / 29)


@kernel
def _fill_lab(planes: np.ndarray, work: np.ndarray, lab: np.ndarray) -> None:
    for y in range(planes.shape[1]):
        for c in range(3):
            for x in range(work.shape[1]):
                lab[c, y, x] = _LINEAR[planes[c, y, x]]
        for c in range(3):
            for x in range(work.shape[1]):
                # Each row of weights sums to 1. Written about green, a grey pixel comes out with a = b = 0 exactly.
                green = lab[1, y, x]
                red, blue = lab[0, y, x] - green, lab[2, y, x] - green
                work[c, x] = _lightness_curve(green + _TO_SHARE_OF_WHITE[c, 0] * red + _TO_SHARE_OF_WHITE[c, 2] * blue)
        for x in range(work.shape[1]):
            lab[0, y, x] = float32(116) * work[1, x] - float32(16)
            lab[1, y, x] = float32(500) * (work[0, x] - work[1, x])
            lab[2, y, x] = float32(200) * (work[1, x] - work[2, x])


@kernel
def _bin_colours(lab: np.ndarray, colours: np.ndarray) -> None:
    third = float32(127 / 3)
    for y in range(len(colours)):
        for x in range(colours.shape[1]):
            lightness, a, b = lab[0, y + 1, x + 1], lab[1, y + 1, x + 1], lab[2, y + 1, x + 1]
            level = np.int32(min(lightness / float32(10), float32(9)))
            colours[y, x] = 9 * level + 3 * (a >= -third) + 3 * (a >= third) + (b >= -third) + (b >= third)


@kernel
def _sum_differences(
    lab: np.ndarray, colours: np.ndarray, orientations: np.ndarray, work: np.ndarray, sums: np.ndarray
) -> None:
    height, width = colours.shape
    for y in range(height):
        work[:] = 0
        for dy, dx in ((0, 1), (1, 0), (1, 1), (-1, 1)):
            if not 0 <= y + dy < height:
                continue
            right = np.uint32(dx + 1)
            other_colours, other_orientations = colours[y + dy, dx:], orientations[y + dy, dx:]
            for x in range(width - dx):
                square = float32(0)
                for c in range(3):
                    step = lab[c, y + 1, x + 1] - lab[c, y + dy + 1, x + right]
                    square += step * step
                difference = np.sqrt(square)
                work[0, x] += difference * float32(orientations[y, x] == other_orientations[x])
                work[1, x] += difference * float32(colours[y, x] == other_colours[x])
        for x in range(width):
            sums[colours[y, x]] += work[0, x]
            sums[COLOURS + orientations[y, x]] += work[1, x]


def pairwise(queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Σ |t − q| / (|t + mean(t)| + |q + mean(q)|), with 0/0 = 0: a Canberra distance that mistrusts small bins."""
    query_sizes, item_sizes = (np.abs(rows + rows.mean(axis=1, keepdims=True)) for rows in (queries, items))
    distances = np.empty((len(queries), len(items)), float32)
    _fill_distances(queries, query_sizes, items, item_sizes, distances)
    return distances


@fast_kernel
def _fill_distances(
    queries: np.ndarray, query_sizes: np.ndarray, items: np.ndarray, item_sizes: np.ndarray, distances: np.ndarray
) -> None:
    for item in range(len(items)):
        for query in range(len(queries)):
            total = float32(0)
            for i in range(items.shape[1]):
                size = max(query_sizes[query, i] + item_sizes[item, i], float32(1e-20))
                total += abs(queries[query, i] - items[item, i]) / size
            distances[query, item] = total


register(
    Distance(
        name="cdh",
        summary="Canberra distance, with each vector's mean added to its bins.",
        reconstruction=True,
        pairwise=pairwise,
    )
)
register(
    GlobalDescriptor(
        name="cdh",
        summary="Colour difference histogram: contrast between neighbours, by colour and by edge direction",
        params=(Param("orientations", 1, "0 keeps only the 90 colour values, the length in the PUD paper", 0, 1),),
        distance="cdh",
        reconstruction=True,
        min_side=2,
        describe=cdh,
        finish=finish,
    )
)
