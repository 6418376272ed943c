"""SIMPLE's random square patches.

Iakovidou et al., "Localizing global descriptors for content-based image retrieval", 2015.

The paper's four sizes are used wherever they fit. In an image with a side under 120 pixels, which it does not
consider, the sizes run evenly from a quarter to three quarters of that side, and stop shrinking at 12 pixels.
"""

import numpy as np

from retrieval.registry import Param, Sampler, register

SIDES = (40, 64, 92, 120)
SMALLEST_SIDE = 12
PATCHES = 600


def patch_sides(shorter_side: int) -> tuple[int, ...]:
    """The four patch sizes for an image, smallest first."""
    if shorter_side >= SIDES[-1]:
        return SIDES
    floor = min(SMALLEST_SIDE, shorter_side)
    smallest, largest = max(floor, shorter_side / 4), max(floor, 3 * shorter_side / 4)
    return tuple(round(smallest + (largest - smallest) * step / 3) for step in range(4))


def sample_uniform(image: np.ndarray, rng: np.random.Generator, patches: int = PATCHES) -> np.ndarray:
    """int32 (patches, 4) boxes, equally likely at every position inside the image."""
    boxes = _unplaced_boxes(image, patches)
    boxes[:, :2] = rng.random((patches, 2)) * (np.array(image.shape[1::-1]) - boxes[:, 2:] + 1)
    return boxes


def sample_gaussian(image: np.ndarray, rng: np.random.Generator, patches: int = PATCHES) -> np.ndarray:
    """int32 (patches, 4) boxes whose centres are normal around the image's, with σ a sixth of each side.

    The distribution is cut off where a patch would leave the image, so patches do not pile up along the border.
    """
    boxes = _unplaced_boxes(image, patches)
    for size, side in enumerate(patch_sides(min(image.shape[:2]))):
        group = boxes[size :: len(SIDES)]
        for axis, length in enumerate(image.shape[1::-1]):
            room = length - side
            cumulative = np.exp(-0.5 * ((np.arange(room + 1) - room / 2) / (length / 6)) ** 2).cumsum()
            group[:, axis] = cumulative.searchsorted(rng.random(len(group)) * cumulative[-1])
    return boxes


def _unplaced_boxes(image: np.ndarray, patches: int) -> np.ndarray:
    boxes = np.zeros((patches, 4), np.int32)
    for size, side in enumerate(patch_sides(min(image.shape[:2]))):
        boxes[size :: len(SIDES), 2:] = side
    return boxes


_PARAMS = (Param("patches", PATCHES, "Patches per image, shared evenly among four sizes.", 1, 10000),)

register(Sampler(name="rnd", summary="Square patches anywhere in the image.", params=_PARAMS, sample=sample_uniform))
register(
    Sampler(name="gauss", summary="Square patches, mostly near the centre.", params=_PARAMS, sample=sample_gaussian)
)
