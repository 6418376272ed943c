"""The MPEG-7 scalable colour descriptor, matching LIRE's vectors.

Manjunath, Ohm, Vasudevan and Yamada, "Color and texture descriptors", IEEE TCSVT 11(6), 2001.

All 256 coefficients are kept, with every bit-plane, as in the SIMPLE paper. LIRE's default of 64 cuts the histogram
instead of its transform, and so describes only dark pixels.
"""

import numpy as np
from numpy import float32

from retrieval.descriptors.colour import hexcone, quotient
from retrieval.descriptors.histograms import box_histograms
from retrieval.descriptors.pixels import checked_boxes, flat_rows
from retrieval.jit import kernel
from retrieval.registry import BoxDescriptor, register

THRESHOLDS = (1, 3, 10, 22, 41, 67, 102, 145, 198, 262, 336, 422, 520, 630, 753)
# fmt: off
OFFSETS = np.array([
    217, -71, -27, -54,  -8, -14, -22, -29,  -6, -13, -11, -22,  -9, -14, -19, -22,
      0,  -1,   0,  -2,   1,  -5,   0,   0,   2,  -2,  -2,   0,   3,  -5,  -1,   4,
      0,   0,   0,  -1,   0,   0,  -1,  -2,  -1,  -1,  -1,  -3,  -1,  -2,  -4,  -5,
     -1,   0,  -2,  -2,  -2,  -3,  -3,   0,   0,   0,   0,   2,  -1,   0,   3,   3,
      0,   0,   0,   0,   0,   0,   0,  -1,  -1,  -1,  -2,  -1,  -2,  -2,  -2,  -1,
      0,   0,   0,  -1,   0,   0,  -1,  -1,  -2,  -1,  -2,  -1,  -3,  -3,  -2,   0,
      0,   0,   0,  -1,   0,   0,  -2,  -2,  -2,  -2,  -2,  -1,  -3,  -3,  -1,   0,
      1,   0,   0,  -1,   0,   0,  -1,   0,  -1,  -1,  -1,   0,  -1,   0,   1,  -1,
      0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,
      0,   0,   0,   1,   0,   0,  -1,   1,   0,   0,   0,   0,   0,   0,  -1,   0,
      0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   1,   0,   0,   0,   1,
      0,   0,   0,   1,   0,   0,  -1,   2,   0,   0,   0,   0,   0,   0,  -1,   1,
      0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   0,   1,   0,   0,  -1,   1,
      0,   0,  -1,   1,   0,  -1,  -1,   2,   0,   0,   0,   0,   0,  -1,   0,   1,
      1,   0,  -1,   0,   0,   0,   0,   1,   0,   0,  -1,   0,   0,   0,   0,   1,
      0,   0,   0,   0,   0,  -1,   0,   1,   0,   0,   0,   0,   0,  -1,   0,  -1,
])
# fmt: on
BITS = (
    "9989777867677777453656575657566733353355545555555355555555555565"
    "2234223444555555323423455455555533343355545555554344344443445555"
    "2233223322342233323423443334334432332233323423443235335533343345"
    "3233234432343355323534553334334432333334323433443234334433333334"
)
"""The width of each output, sign included."""

# A bin is 16 × shade + hue, where shade is 4 × value + saturation.
_ALL, _EVEN, _ODD, _FOURTHS = range(16), range(0, 16, 2), range(1, 16, 2), range(0, 16, 4)
_COARSE = (0, 2, 8, 10)


def _bins(shades: range | tuple[int, ...], hues: range | tuple[int, ...]) -> list[int]:
    return [16 * shade + hue for shade in shades for hue in hues]


_HAAR_STAGES = (  # the lower bin of each pair, and the step to its partner
    (_bins(_ALL, _EVEN), 1),
    (_bins(_EVEN, _EVEN), 16),
    (_bins(_COARSE, _EVEN), 64),
    (_bins(_COARSE, _FOURTHS), 2),
    (_bins((0, 8), _FOURTHS), 32),
    (_bins((0,), _FOURTHS), 128),
    ([0, 8], 4),
    ([0], 8),
)
_PAIRS = np.array([(low, low + step) for lows, step in _HAAR_STAGES for low in lows], np.uint8)
_ORDER = np.array(
    _bins(_COARSE, _FOURTHS)
    + _bins(_COARSE, range(2, 16, 4))
    + _bins((4, 6, 12, 14), _EVEN)
    + _bins(_ODD, _EVEN)
    + _bins(_ALL, _ODD),
    np.uint8,
)
_AMPLITUDES = np.searchsorted(THRESHOLDS, np.arange(2048), side="right").astype(np.uint8)
_LIMITS = np.array([2 ** (int(bits) - 1) - 1 for bits in BITS])


def describe(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """int16 (boxes, 256): the Haar transform of a 16×4×4 HSV histogram, coarse to fine."""
    boxes = checked_boxes(image, boxes, 1)
    bins = np.empty(image.shape[:2], np.uint8)
    _fill_bins(flat_rows(image).ravel(), bins.ravel())
    vectors = np.empty((len(boxes), 256), np.int16)
    _transform(box_histograms(bins, boxes), boxes[:, 2] * boxes[:, 3], np.empty(256, np.int32), vectors)
    return vectors


@kernel
def _fill_bins(rgb: np.ndarray, bins: np.ndarray) -> None:
    for i in range(len(bins)):
        turn, chroma, value = hexcone(float32(rgb[3 * i]), float32(rgb[3 * i + 1]), float32(rgb[3 * i + 2]))
        turn = turn if turn > 0 else float32(6) * chroma  # Pure red ends the circle instead of starting it.
        hue = quotient(float32(85) * turn, float32(32) * chroma)
        saturation = quotient(float32(255) * chroma, float32(64) * value)
        bins[i] = np.int32(float32(64) * quotient(value, float32(64)) + float32(16) * saturation + hue)


@kernel
def _transform(counts: np.ndarray, areas: np.ndarray, work: np.ndarray, vectors: np.ndarray) -> None:
    for box in range(len(counts)):
        area = float(areas[box])
        for i in range(len(work)):
            work[i] = np.int32((204_700_000.0 * counts[box, i] + 49_999 * area) / (100_000 * area))
        for i in range(256):
            work[i] = _AMPLITUDES[np.uint32(work[i])]
        for pair in range(len(_PAIRS)):
            low, high = _PAIRS[pair, 0], _PAIRS[pair, 1]
            work[low], work[high] = work[low] + work[high], work[high] - work[low]
        for i in range(256):
            vectors[box, i] = min(max(work[_ORDER[i]] - OFFSETS[i], -_LIMITS[i]), _LIMITS[i])


register(
    BoxDescriptor(
        name="scd",
        summary="MPEG-7 scalable colour: an HSV histogram under a Haar transform.",
        distance="l1",
        describe=describe,
    )
)
