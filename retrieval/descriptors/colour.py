"""Colour spaces, in a form without branches so that loops over pixels vectorise."""

import numpy as np
from numpy import float32

from retrieval.descriptors.pixels import flat_rows
from retrieval.jit import inline, kernel


@inline
def hexcone(red: float32, green: float32, blue: float32) -> tuple[float32, float32, float32]:
    """(turn, chroma, value), all whole numbers. Hue is turn / (6 × chroma) of a circle, saturation chroma / value."""
    value = max(red, green, blue)
    chroma = value - min(red, green, blue)
    from_red = green - blue + (float32(6) * chroma if green < blue else float32(0))
    from_green = float32(2) * chroma + blue - red
    from_blue = float32(4) * chroma + red - green
    return (from_red if value == red else from_green if value == green else from_blue), chroma, value


@inline
def quotient(dividend: float32, divisor: float32) -> float32:
    """Floor division of whole numbers under 2²², with 0 / 0 = 0. Integer division would not vectorise."""
    return np.floor(dividend / max(divisor, float32(1)))


@inline
def studio_luma(red: int, green: int, blue: int) -> int:
    """Y in 16..235. The order of the operations decides some greys, and is that of the MPEG-7 reference vectors."""
    return np.int32(219 * ((0.299 * red + 0.587 * green + 0.114 * blue) / 256) + 16.5)  # type: ignore[return-value]


@inline
def hsv_bin(
    turn: float32, chroma: float32, value: float32, hues: float32, saturations: float32, values: float32
) -> np.int32:
    """The bin that `hsv_bins` gives to a point of the `hexcone`."""
    h = quotient(turn * hues, float32(6) * chroma)
    s = min(quotient(chroma * saturations, value), saturations - float32(1))
    v = min(quotient(value * values, float32(255)), values - float32(1))
    return np.int32((h * saturations + s) * values + v)


def hsv_bins(image: np.ndarray, hues: int, saturations: int, values: int) -> np.ndarray:
    """Cut HSV uniformly: uint8 (height, width, 3) to uint16 (height, width), without rounding error.

    A pixel's bin is (hue × saturations + saturation) × values + value. Grey has hue 0.
    """
    bins = np.empty(image.shape[:2], np.uint16)
    _fill_hsv_bins(flat_rows(image).ravel(), float32(hues), float32(saturations), float32(values), bins.ravel())
    return bins


@kernel
def _fill_hsv_bins(rgb: np.ndarray, hues: float32, saturations: float32, values: float32, bins: np.ndarray) -> None:
    for i in range(len(bins)):
        turn, chroma, value = hexcone(float32(rgb[3 * i]), float32(rgb[3 * i + 1]), float32(rgb[3 * i + 2]))
        bins[i] = hsv_bin(turn, chroma, value, hues, saturations, values)
