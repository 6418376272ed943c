"""What the descriptor kernels share: the layout of their input, and sums over rectangles."""

import cv2
import numpy as np

from retrieval.errors import InputError
from retrieval.jit import kernel

_LANES = 16


def flat_rows(image: np.ndarray) -> np.ndarray:
    """View (height, width, 3) as (height, 3 × width), a layout whose loops vectorise.

    The view is always read-only, because Numba would compile a writable array separately.
    """
    _check_shape(image)
    rows = np.ascontiguousarray(image).reshape(len(image), -1)
    rows.flags.writeable = False
    return rows


def framed_planes(image: np.ndarray) -> np.ndarray:
    """(height, width, 3) to (3, height + 2, span + 2), with the border repeated outwards.

    The span is the width rounded up to whole vectors, which spares loops their slow remainders.
    """
    _check_shape(image)
    height, width = image.shape[:2]
    planes = np.empty((3, height + 2, width + -width % _LANES + 2), image.dtype)
    cv2.split(image, list(planes[:, 1:-1, 1 : width + 1]))
    planes[:, :, 0], planes[:, :, width + 1 :] = planes[:, :, 1], planes[:, :, width, None]
    planes[:, 0], planes[:, -1] = planes[:, 1], planes[:, -2]
    return planes


def _check_shape(image: np.ndarray) -> None:
    if image.ndim != 3 or image.shape[2] != 3 or not image.size:
        raise InputError(f"An image must have the shape (height, width, 3), not {image.shape}.")


def checked_boxes(image: np.ndarray, boxes: np.ndarray, min_side: int) -> np.ndarray:
    """The boxes as int64 rows. Kernels do not check their indices, so a box that leaves the image stops here."""
    boxes = np.array(boxes, np.int64, order="C").reshape(-1, 4)
    x, y, width, height = boxes.T
    wrong = (np.minimum(x, y) < 0) | (np.minimum(width, height) < min_side)
    wrong |= (x + width > image.shape[1]) | (y + height > image.shape[0])
    if wrong.any():
        raise InputError(
            f"The box {boxes[wrong][0].tolist()} must lie inside the {image.shape[1]}×{image.shape[0]} image "
            f"and measure at least {min_side}×{min_side}."
        )
    return boxes


def summed_area(rows: np.ndarray, channels: int, lines: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """An integral image of uint8 (height, channels × width), kept only at the values of y in `lines`.

    Returns (table, slots): `table[slots[y], channels * x + c]` sums channel c above y and left of x. Entries wrap
    at 2³², which leaves the sum of any rectangle under 16 million pixels exact.
    """
    wanted = np.zeros(len(rows) + 1, np.bool_)
    wanted[lines] = True
    slots = np.cumsum(wanted) - 1
    table = np.empty((slots[-1] + 1, rows.shape[1] + channels), np.uint32)
    rows = rows.view()
    rows.flags.writeable = False
    _integrate(rows, channels, wanted, np.zeros(rows.shape[1], np.uint32), table)
    return table, slots


@kernel
def _integrate(rows: np.ndarray, channels: int, wanted: np.ndarray, columns: np.ndarray, table: np.ndarray) -> None:
    slot = 0
    for y in range(len(wanted)):
        if y:
            for i in range(len(columns)):
                columns[i] += rows[y - 1, i]
        if wanted[y]:
            for channel in range(channels):
                total = 0
                table[slot, channel] = 0
                for i in range(channel, len(columns), channels):
                    total += columns[np.uint64(i)]
                    table[slot, np.uint64(i + channels)] = total
            slot += 1


@kernel
def sum_cells(table: np.ndarray, slots: np.ndarray, xs: np.ndarray, ys: np.ndarray, sums: np.ndarray) -> None:
    """Fill uint32 `sums` (len(ys) - 1, len(xs) - 1, channels) with the cells of a grid, from `summed_area`."""
    channels = sums.shape[2]
    for i in range(len(ys) - 1):
        top, bottom = table[slots[ys[i]]], table[slots[ys[i + 1]]]
        for c in range(channels):
            before = bottom[channels * xs[0] + c] - top[channels * xs[0] + c]
            for j in range(len(xs) - 1):
                right = np.uint64(channels * xs[j + 1] + c)
                after = bottom[right] - top[right]
                sums[i, j, c] = after - before
                before = after
