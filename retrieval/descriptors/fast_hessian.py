"""SURF's blob detector: Bay, Ess, Tuytelaars and Van Gool, "Speeded-Up Robust Features", CVIU 110 (2008), §3."""

import numpy as np

from retrieval.jit import kernel

OCTAVES = 4
THRESHOLD = 4.0
"""The weakest response kept, in squared grey levels. It is low because callers keep only the strongest points."""

_SCALE_PER_LOBE = 1.2 / 3  # the 9×9 filter, whose lobes are 3 pixels long, stands for σ = 1.2


def surf_keypoints(integral: np.ndarray) -> np.ndarray:
    """The int32 integral (height + 1, width + 1) of a grey image to keypoints (n, 4), in no particular order.

    Filters run from 9 to 195 pixels, wherever they fit inside the image. A peak is refined by a parabola along
    each of x, y and scale, where the paper fits one quadratic to all three.
    """
    found = []
    layers: list[np.ndarray] = []
    for octave in range(OCTAVES):
        step = 2**octave
        lobes = [2 * step * layer + 1 for layer in (1, 2, 3, 4)]
        # An octave's first two filters are the second and fourth of the one before.
        layers = [np.ascontiguousarray(layer[::2, ::2]) for layer in layers[1::2]]
        layers += [hessian_responses(integral, lobe, step) for lobe in lobes[len(layers) :]]
        for middle in (1, 2):
            margin = 3 * lobes[middle + 1] // 2 // step + 2
            peaks = _peaks(*layers[middle - 1 : middle + 2], margin)
            peaks[:, :2] *= step
            peaks[:, 2] = _SCALE_PER_LOBE * (lobes[middle] + 2 * step * peaks[:, 2])
            found.append(peaks)
    return np.concatenate(found)


@kernel
def hessian_responses(integral: np.ndarray, lobe: int, step: int) -> np.ndarray:
    """Dxx·Dyy − (0.9·Dxy)² at every `step`th pixel, for filters of side 3·lobe; 0 where they do not fit."""
    height, width = integral.shape[0] - 1, integral.shape[1] - 1
    responses = np.zeros(((height + step - 1) // step, (width + step - 1) // step), np.float32)
    half, reach = lobe // 2, 3 * lobe // 2
    first = (reach + step - 1) // step
    count = (width - 1 - reach) // step + 1 - first
    per_area = np.float32(1 / (3 * lobe) ** 4)
    # The filters are separable. Each row takes their vertical parts once, as running sums along x.
    xx, yy, xy = np.empty(width + 1, np.int32), np.empty(width + 1, np.int32), np.empty(width + 1, np.int32)
    left = first * step
    xx0, xx1, xx2, xx3 = xx[left - reach :], xx[left - half :], xx[left + half + 1 :], xx[left + reach + 1 :]
    xy0, xy1, xy2, xy3 = xy[left - lobe :], xy[left:], xy[left + 1 :], xy[left + lobe + 1 :]
    yy0, yy1 = yy[left - lobe + 1 :], yy[left + lobe :]
    for row in range(first, (height - 1 - reach) // step + 1):
        y = row * step
        for x in range(width + 1):
            xx[x] = integral[y + lobe, x] - integral[y - lobe + 1, x]
        for x in range(width + 1):
            middle = integral[y + half + 1, x] - integral[y - half, x]
            yy[x] = integral[y + reach + 1, x] - integral[y - reach, x] - 3 * middle
        for x in range(width + 1):
            xy[x] = integral[y + lobe + 1, x] - integral[y + 1, x] - integral[y, x] + integral[y - lobe, x]
        out = responses[row, first:]
        for column in range(count):
            at = np.uintp(column * step)  # unsigned, or the test for a negative index stops the loop vectorising
            dxx = np.float32(np.int32(xx3[at] - xx0[at] - 3 * (xx2[at] - xx1[at])))
            dyy = np.float32(np.int32(yy1[at] - yy0[at]))
            dxy = np.float32(np.int32(xy3[at] - xy2[at] - xy1[at] + xy0[at]))
            out[column] = (dxx * dyy - np.float32(0.81) * dxy * dxy) * per_area
    return responses


@kernel
def _peaks(finer: np.ndarray, layer: np.ndarray, coarser: np.ndarray, margin: int) -> np.ndarray:
    """Rows of (column, row, offset in layers, response) at the maxima of 3×3×3 neighbourhoods.

    Of equal neighbours the first wins, so that a blob centred between two samples is found once.
    """
    height, width = layer.shape
    peaks = np.empty((layer.size // 4 + 1, 4), np.float32)
    found = 0
    span = max(width - 2 * margin, 0)
    is_candidate = np.empty(span, np.bool_)
    for y in range(margin, height - margin):
        above, row, below = layer[y - 1, margin - 1 :], layer[y, margin - 1 :], layer[y + 1, margin - 1 :]
        for i in range(span):
            earlier = max(max(above[i], above[i + 1]), max(above[i + 2], row[i]), np.float32(THRESHOLD))
            later = max(max(below[i], below[i + 1]), max(below[i + 2], row[i + 2]))
            is_candidate[i] = (row[i + 1] > earlier) & (row[i + 1] >= later)
        for i in range(span):
            x = i + margin
            if is_candidate[i] and _largest_around(finer, y, x) < layer[y, x] >= _largest_around(coarser, y, x):
                peaks[found, 0] = x + _vertex(layer[y, x - 1], layer[y, x], layer[y, x + 1])
                peaks[found, 1] = y + _vertex(layer[y - 1, x], layer[y, x], layer[y + 1, x])
                peaks[found, 2] = _vertex(finer[y, x], layer[y, x], coarser[y, x])
                peaks[found, 3] = layer[y, x]
                found += 1
    return peaks[:found]


@kernel
def _largest_around(layer: np.ndarray, y: int, x: int) -> float:
    largest = layer[y, x]
    for row in range(y - 1, y + 2):
        for column in range(x - 1, x + 2):
            largest = max(largest, layer[row, column])
    return largest


@kernel
def _vertex(before: float, peak: float, after: float) -> float:
    """Where the parabola through three samples is highest, from −½ to ½."""
    return 0.5 * (after - before) / ((peak - before) + (peak - after))
