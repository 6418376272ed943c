"""The colour and contrast of small tiles. Having no direction, they survive any rotation."""

import cv2
import numpy as np

from retrieval.descriptors.common_size import at_common_size, grid_boxes, placed_in
from retrieval.registry import LocalDescriptor, Patches, register

_TILE = 8
_LIGHTNESS, _CHROMA = 0.4, 6
_CONTRAST = np.array([4, 6, 6], np.float32)


def tiles(image: np.ndarray) -> Patches:
    """6 values a tile of 8 or 16 pixels: mean L, a and b, and the root of each one's deviation.

    Chroma is rooted too, so that the many dull colours of photographs get their share of a codebook.
    """
    small = at_common_size(image)
    lab: np.ndarray = cv2.cvtColor(small, cv2.COLOR_RGB2Lab).astype(np.float32) - 128
    boxes, vectors = [], []
    for scale in (1, 2):
        rows, columns = lab.shape[0] // _TILE, lab.shape[1] // _TILE
        mean, square = (
            cv2.resize(plane, (columns, rows), interpolation=cv2.INTER_AREA).reshape(-1, 3)
            for plane in (lab, lab * lab)
        )
        chroma = mean[:, 1:] / np.sqrt(np.hypot(mean[:, 1], mean[:, 2]) + 4)[:, None]
        contrast = np.sqrt(np.sqrt(np.maximum(square - mean * mean, 0)))
        vectors.append(np.hstack([_LIGHTNESS * mean[:, :1], _CHROMA * chroma, _CONTRAST * contrast]))
        boxes.append(grid_boxes(rows, columns, scale * _TILE, scale * _TILE))
        lab = cv2.pyrDown(lab)
    return placed_in(image, small, np.vstack(boxes), np.vstack(vectors))


register(LocalDescriptor(name="tiles", summary="The colour and contrast of small tiles, 6 values each", describe=tiles))
