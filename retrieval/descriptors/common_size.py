"""One small size for the local features of `auto`, so that their cost and their scale ignore an image's resolution."""

import cv2
import numpy as np

from retrieval.registry import Patches

SIDE = 256
MAX_ZOOM = 4
_SHORTEST = 32


def at_common_size(image: np.ndarray) -> np.ndarray:
    """The image with a longer side of 256 pixels, or as near as a fourfold zoom gets, and no side under 32."""
    height, width = image.shape[:2]
    zoom = min(SIDE / max(height, width), MAX_ZOOM)
    size = max(round(width * zoom), _SHORTEST), max(round(height * zoom), _SHORTEST)
    return cv2.resize(image, size, interpolation=cv2.INTER_AREA if zoom < 1 else cv2.INTER_LINEAR)


def grid_boxes(rows: int, columns: int, step: int, side: int) -> np.ndarray:
    """The squares of a regular grid, row by row."""
    top, left = np.mgrid[:rows, :columns].reshape(2, -1) * step
    return np.column_stack([left, top, np.full((len(top), 2), side)])


def placed_in(image: np.ndarray, resized: np.ndarray, boxes: np.ndarray, vectors: np.ndarray) -> Patches:
    """Patches that were found in `resized`, with their boxes in the pixels of `image`."""
    limit = np.array(image.shape[1::-1])
    zoom = limit / resized.shape[1::-1]
    corner = np.minimum(boxes[:, :2] * zoom, limit - 1).astype(np.int32)
    size = np.clip(np.rint(boxes[:, 2:] * zoom), 1, limit - corner).astype(np.int32)
    return Patches(np.hstack([corner, size]), vectors)
