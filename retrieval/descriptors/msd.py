"""The micro-structure descriptor: Liu, Li, Zhang and Xu, Pattern Recognition 44 (2011)."""

import cv2
import numpy as np

from retrieval.descriptors.colour import hsv_bins
from retrieval.descriptors.correlogram import same_colour_shares
from retrieval.jit import kernel
from retrieval.registry import GlobalDescriptor, register

COLOURS = 72

# Flat pixels and right angles are common, and rounding error must not decide their bins.
_FLAT = np.float32(1e-9)
_COSINES = (np.cos(np.radians([30, 60, 90, 120, 150])) + 1e-4).astype(np.float32)


def msd(image: np.ndarray) -> np.ndarray:
    """An RGB image to (72,): for each of 8×3×3 HSV colours, how often its micro-structure pixels are neighbours.

    Where the paper is silent: S and V run from 0 to 1, the Sobel filter repeats the border outwards, a pixel that
    does not change along x or along y has the angle 90°, and blocks that cross the image's edge are left out.
    """
    orientations = _orientations(image)
    in_structure = np.zeros(orientations.shape, np.bool_)
    _mark_structures(orientations, in_structure)
    colours = hsv_bins(image, 8, 3, 3).astype(np.uint8) + np.uint8(COLOURS) * ~in_structure
    # Pixels outside the structures have been moved to a second set of colours, which is then dropped.
    return same_colour_shares(colours, 2 * COLOURS, rings=1)[:COLOURS, 0]


def _orientations(image: np.ndarray) -> np.ndarray:
    """The angle between the x and y derivatives of (S cos H, S sin H, V), in six bins of 30°."""
    hue, saturation, value = cv2.split(cv2.cvtColor(image * np.float32(1 / 255), cv2.COLOR_RGB2HSV))
    planes = (*cv2.polarToCart(saturation, hue, angleInDegrees=True), value)
    dx, dy = (
        tuple(cv2.Sobel(plane, -1, *order, borderType=cv2.BORDER_REPLICATE).ravel() for plane in planes)
        for order in ((1, 0), (0, 1))
    )
    bins = np.empty(image.shape[:2], np.uint8)
    _bin_angles(dx, dy, bins.ravel())
    return bins


@kernel
def _bin_angles(dx: tuple[np.ndarray, ...], dy: tuple[np.ndarray, ...], bins: np.ndarray) -> None:
    (a0, a1, a2), (b0, b1, b2) = dx, dy
    for i in range(len(bins)):
        aa = a0[i] * a0[i] + a1[i] * a1[i] + a2[i] * a2[i]
        bb = b0[i] * b0[i] + b1[i] * b1[i] + b2[i] * b2[i]
        ab = a0[i] * b0[i] + a1[i] * b1[i] + a2[i] * b2[i]
        cosine = ab / np.sqrt(aa * bb) if min(aa, bb) > _FLAT else np.float32(0)
        passed = 0
        for k in range(5):
            passed += cosine <= _COSINES[k]
        bins[i] = passed


@kernel
def _mark_structures(orientations: np.ndarray, marks: np.ndarray) -> None:
    """In 3×3 tiles from four origins, mark the neighbours oriented like the centre, and the centre if there are any."""
    height, width = orientations.shape
    # Tiles that start at 0 or 1 have their centres at the coordinates that are not multiples of 3.
    is_centre = np.empty(width, np.bool_)
    for x in range(width):
        is_centre[x] = (x + 1) % 3 != 0
    for y in range(1, height - 1):
        if y % 3 == 0:
            continue
        centres, centre_marks = orientations[y, 1:], marks[y, 1:]
        for place in (0, 1, 2, 3, 5, 6, 7, 8):
            row, column = y - 1 + place // 3, place % 3
            neighbours, neighbour_marks = orientations[row, column:], marks[row, column:]
            for x in range(width - 2):
                neighbour_marks[x] |= is_centre[x] & (neighbours[x] == centres[x])
            for x in range(width - 2):
                centre_marks[x] |= is_centre[x] & (neighbours[x] == centres[x])


register(
    GlobalDescriptor(
        name="msd",
        summary="Micro-structure descriptor: colours along runs of like edge direction",
        distance="l1",
        min_side=3,
        describe=msd,
    )
)
