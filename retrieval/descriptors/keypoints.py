"""What the keypoint detectors share: a size to work at, one order for their points, and a square around each.

Keypoints are float32 rows of (x, y, scale, strength). Pixel centres have whole coordinates.
"""

import cv2
import numpy as np

from retrieval.registry import Param

X, Y, SCALE, STRENGTH = range(4)
KEYPOINTS = Param("keypoints", 1000, "Keep at most this many keypoints, the strongest", 1, 10_000)

_DETECTION_SIDE = 256
_MAX_ZOOM = 4


def _zoom(image: np.ndarray) -> int:
    return min(-(-_DETECTION_SIDE // max(image.shape[:2])), _MAX_ZOOM)


def enlarged(image: np.ndarray) -> np.ndarray:
    """A small image enlarged 2 to 4 times, towards 256 pixels: detectors' filters and margins leave little of it."""
    zoom = _zoom(image)
    return image if zoom == 1 else cv2.resize(image, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_CUBIC)


def enlarged_grey(image: np.ndarray) -> np.ndarray:
    return enlarged(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY))


def strongest(keypoints: np.ndarray, limit: int) -> np.ndarray:
    """The row numbers of at most `limit` keypoints, strongest first. Place and scale break ties."""
    return np.lexsort((keypoints[:, SCALE], keypoints[:, X], keypoints[:, Y], -keypoints[:, STRENGTH]))[:limit]


def squares(keypoints: np.ndarray, factor: float, image: np.ndarray) -> np.ndarray:
    """Boxes (n, 4) in `image`, of side factor · scale, around keypoints that were found in `enlarged(image)`.

    A square is shrunk to the image's shorter side if need be, then moved until it lies inside.
    """
    height, width = image.shape[:2]
    zoom = _zoom(image)
    side = np.rint(factor * keypoints[:, SCALE] / zoom).clip(1, min(height, width))
    left = np.rint((keypoints[:, X] + 0.5) / zoom - side / 2).clip(0, width - side)
    top = np.rint((keypoints[:, Y] + 0.5) / zoom - side / 2).clip(0, height - side)
    return np.column_stack([left, top, side, side]).astype(np.int32)
