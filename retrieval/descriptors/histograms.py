"""Histograms of many overlapping rectangles of one map."""

import numpy as np

from retrieval.jit import kernel

_BAND = 8
_SWEEP_COST_PER_PIXEL = 3
_SWEEP_COST_PER_BOX = 500
"""In units of counting one pixel directly."""


def box_histograms(bins: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """uint32 (boxes, 256): how often each value of uint8 `bins` occurs in each of the checked `boxes`."""
    counts = np.zeros((len(boxes), 256), np.uint32)
    areas = boxes[:, 2] * boxes[:, 3]
    swept = (areas > _SWEEP_COST_PER_BOX) & (areas < 2**16)
    if (areas[swept] - _SWEEP_COST_PER_BOX).sum() > _SWEEP_COST_PER_PIXEL * bins.size:
        chosen = np.flatnonzero(swept)
        lines = np.concatenate([boxes[chosen, 1], boxes[chosen, 1] + boxes[chosen, 3]])
        order = lines.argsort()
        columns = np.zeros((bins.shape[1], 256), np.uint16)
        bands = np.zeros((bins.shape[1] // _BAND + 1, 256), np.uint16)
        _sweep(bins, boxes, lines[order], np.tile(chosen, 2)[order], columns, bands, np.empty(256, np.uint16), counts)
    else:
        swept[:] = False
    _count(bins, boxes, np.flatnonzero(~swept), counts)
    return counts


@kernel
def _count(bins: np.ndarray, boxes: np.ndarray, chosen: np.ndarray, counts: np.ndarray) -> None:
    for box in chosen:
        x, y, histogram = boxes[box, 0], boxes[box, 1], counts[box]
        for i in range(boxes[box, 3]):
            row = bins[y + i, x:]
            for j in range(boxes[box, 2]):
                histogram[row[j]] += 1


@kernel
def _sweep(
    bins: np.ndarray,
    boxes: np.ndarray,
    lines: np.ndarray,
    owners: np.ndarray,
    columns: np.ndarray,
    bands: np.ndarray,
    above: np.ndarray,
    counts: np.ndarray,
) -> None:
    """Move down the map with a running histogram for each column and each band of columns.

    A box is what lies above its bottom line less what lies above its top line. The 16-bit counters may wrap.
    """
    y = lines[0]
    for event in range(len(lines)):
        while y < lines[event]:
            row = bins[y]
            for x in range(len(row)):
                columns[x, row[x]] += 1
                bands[x // _BAND, row[x]] += 1
            y += 1
        box = owners[event]
        x, right = boxes[box, 0], boxes[box, 0] + boxes[box, 2]
        above[:] = 0
        while x < right:
            whole_band = x % _BAND == 0 and x + _BAND <= right
            part = bands[x // _BAND] if whole_band else columns[x]
            for i in range(256):
                above[i] += part[i]
            x += _BAND if whole_band else 1
        for i in range(256):
            counts[box, i] = np.uint16(above[i] - counts[box, i])
