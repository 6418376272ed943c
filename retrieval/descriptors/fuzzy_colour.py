"""CEDD's fuzzy palette: white, grey, black, and seven hues in three shades."""

import numpy as np
from numpy import float32

from retrieval.descriptors.colour import hexcone, quotient
from retrieval.jit import inline, kernel

_HUE_CROSSINGS = ((5, 10), (35, 50), (70, 85), (150, 165), (195, 205), (265, 280), (315, 330))
"""Degrees over which red passes to orange, yellow, green, cyan, blue, magenta and back to red."""

# Memberships run up to these multiples of every crossing's length, so weights are whole and add up exactly.
_FULL = 1560
_FULL_SHADE = 120
HEAVIEST = 2 * _FULL * _FULL_SHADE
"""No weight is greater."""


@inline
def _ramp(level: float32, start: int, end: int, full: int) -> float32:
    return min(max(level - float32(start), float32(0)), float32(end - start)) * float32(full // (end - start))


@kernel
def weigh_colours(colours: np.ndarray, weights: np.ndarray) -> None:
    """Fill a column of int32 `weights` (10, at least n) for each of n colours, packed as 0xBBGGRR.

    A colour touches two adjacent hues at most. The rows are white, grey and black; light, normal and dark of the first
    hue; the same of the next hue; and the number of the first hue, 0 to 7, where 7 is red again.
    """
    full, full_shade = float32(_FULL), float32(_FULL_SHADE)
    for i in range(len(colours)):
        red, green, blue = float32(colours[i] & 255), float32(colours[i] >> 8 & 255), float32(colours[i] >> 16 & 255)
        turn, chroma, value = hexcone(red, green, blue)
        saturation = quotient(float32(255) * chroma, value)
        degrees = quotient(float32(60) * turn, chroma) - float32((value != red) | (green < blue))
        position = float32(0)
        for crossing in range(7):
            start, end = _HUE_CROSSINGS[crossing]
            position += _ramp(degrees, start, end, _FULL)
        hue = quotient(position, full)
        second = position - hue * full
        first = full - second

        vivid, lit, high = _ramp(saturation, 10, 75, _FULL), _ramp(value, 10, 75, _FULL), _ramp(value, 180, 220, _FULL)
        dull, low, middle = full - vivid, full - lit, lit - high
        weights[0, i] = full_shade * (min(first, dull, high) + min(second, dull, high))
        weights[1, i] = full_shade * (min(first, dull, middle) + min(second, dull, middle))
        black = min(first, dull, low) + min(second, dull, low) + min(first, vivid, low) + min(second, vivid, low)
        weights[2, i] = full_shade * black

        rich, bright = _ramp(saturation, 68, 188, _FULL_SHADE), _ramp(value, 68, 188, _FULL_SHADE)
        pale, dim = full_shade - rich, full_shade - bright
        light, normal, dark = min(pale, bright), min(rich, bright), min(pale, dim) + min(rich, dim)
        first = min(first, vivid, middle) + min(first, vivid, high)
        second = min(second, vivid, middle) + min(second, vivid, high)
        weights[3, i], weights[4, i], weights[5, i] = first * light, first * normal, first * dark
        weights[6, i], weights[7, i], weights[8, i] = second * light, second * normal, second * dark
        weights[9, i] = hue
