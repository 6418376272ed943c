"""The colour and edge directivity descriptor, matching LIRE's vectors.

Chatzichristofis and Boutalis, "CEDD: color and edge directivity descriptor", ICVS 2008.

As in LIRE, block sides round down to even numbers and pixels outside the grid are ignored: a 64-pixel patch is
described by its top left 40×40, and a 92- or 120-pixel patch by its top left 80×80. Hues from yellow onwards are one
degree low.
"""

import numpy as np
from numpy import float32

from retrieval.descriptors.blocks import edge_strengths, midpoints, nearest_levels, quadrant_sums
from retrieval.descriptors.fuzzy_colour import HEAVIEST, weigh_colours
from retrieval.descriptors.pixels import checked_boxes, flat_rows
from retrieval.jit import fast_kernel, inline, kernel
from retrieval.registry import BoxDescriptor, Distance, register

MIN_SIDE = 2
# fmt: off
LEVELS = np.array([
    [180.196865, 23730.024499, 61457.152913, 113918.554376, 179122.464000, 260980.332594, 341795.933016, 554729.986484],
    [209.251770, 22490.587286, 60250.893514, 120705.788058, 181128.087091, 234132.081357, 325660.617733, 520702.175859],
    [405.464217,  4877.976332, 10882.170091,  18167.239081,  27043.385569,  38129.413201,  52675.221316,  79555.402607],
    [968.884760, 10725.159034, 24161.205360,  41555.917344,  62895.628446,  93066.271380, 136976.133178, 262897.860562],
])[[0, 1, 2, 2, 3, 3]] / 1e6
# fmt: on
"""A row for each texture: none, non-directional, horizontal, vertical, 45° and 135°."""
_BOUNDARIES = midpoints(LEVELS.repeat(24, axis=0))
_WEAKEST_EDGE = 14
_TEXTURE_STARTS = np.array([0] + [24 * ((mask & -mask).bit_length() - 1) for mask in range(1, 64)], np.uint8)
"""The first bin of the lowest texture in a mask."""
_HUE_STARTS = 3 + 3 * (np.arange(9, dtype=np.uint8) % 7)


def describe(image: np.ndarray, boxes: np.ndarray) -> np.ndarray:
    """uint8 (boxes, 144) in 0..7: the shares of 24 fuzzy colours under each of six textures."""
    boxes = checked_boxes(image, boxes, MIN_SIDE)
    rows, sizes = flat_rows(image), boxes[:, 2:]
    shorter = np.minimum(boxes[:, 2], boxes[:, 3])[:, None]
    counts = np.where(shorter >= 80, 40, np.where(shorter >= 40, 20, sizes // 2))
    blocks = 2 * (sizes // (2 * counts))
    areas = blocks[:, 0] * blocks[:, 1]
    vectors = np.empty((len(boxes), 144), np.uint8)
    fine, coarse = np.flatnonzero(areas == 4), np.flatnonzero(areas > 4)
    if len(fine):  # A quadrant is one pixel, so these boxes share one map of blocks.
        brightness = np.empty(image.shape[:2], np.uint8)
        _fill_pixel_brightness(rows.ravel(), brightness.ravel())
        vectors[fine] = _histograms(rows, brightness, 4, boxes[fine, :2], counts[fine])
    if len(coarse):
        grids = quadrant_sums(rows, 3, boxes[coarse, :2], blocks[coarse], counts[coarse])
        for i, sums in zip(coarse, grids, strict=True):
            brightness = np.empty(sums.shape[:2], np.uint8)
            _fill_quadrant_brightness(rows, sums, *boxes[i, :2], *blocks[i] // 2, brightness)
            corner = np.zeros((1, 2), np.int64)
            vectors[i] = _histograms(sums.reshape(len(sums), -1), brightness, areas[i], corner, counts[i, None])
    return vectors


def tanimoto(queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    """100 × (1 − the Tanimoto coefficient) of vectors scaled to sum 1. Zero vectors are at 0 from each other."""
    if queries.shape[1] != items.shape[1]:
        raise ValueError(f"Vectors of {queries.shape[1]} and {items.shape[1]} values cannot be compared.")
    distances = np.empty((len(queries), len(items)), np.float32)
    _fill_tanimoto(*_shares(queries), *_shares(items), distances)
    return distances


def _shares(vectors: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    totals = abs(vectors).sum(axis=1, keepdims=True)
    shares = np.ascontiguousarray(vectors / np.where(totals > 0, totals, 1), np.float32)
    return shares, np.einsum("ij,ij->i", shares, shares)


@fast_kernel
def _fill_tanimoto(p: np.ndarray, pp: np.ndarray, q: np.ndarray, qq: np.ndarray, distances: np.ndarray) -> None:
    """Written with |p − q|² in place of p·q, so that equal vectors give exactly 0."""
    for j in range(len(q)):
        for i in range(len(p)):
            apart = np.float32(0)
            for k in range(p.shape[1]):
                apart += (p[i, k] - q[j, k]) * (p[i, k] - q[j, k])
            distances[i, j] = np.float32(200) * apart / (pp[i] + qq[j] + apart) if apart else 0


def _histograms(
    quadrants: np.ndarray, brightness: np.ndarray, area: int, corners: np.ndarray, counts: np.ndarray
) -> np.ndarray:
    """Describe grids of blocks of `area` pixels, from maps of their quadrants' RGB sums and brightness."""
    height, width = brightness.shape
    codes = np.empty((height - 1, width - 1), np.uint32)
    per_pixel = float32(1 / 4) if area == 4 else 1 / area
    _encode_blocks(quadrants, brightness, per_pixel, np.empty(3 * width - 3, np.int32), codes)
    # Grids whose corners differ in parity share no block, so each parity is swept in turn.
    lines = np.concatenate([corners[:, 1], corners[:, 1] + 2 * counts[:, 1]])
    order = np.lexsort((lines, np.tile(corners % 2 @ (1, 2), 2)))
    total = np.uint32 if (counts[:, 0] * counts[:, 1]).max() * HEAVIEST < 2**32 else np.uint64
    work = np.empty(width // 2, np.uint32), np.empty((10, width // 2), np.int32), np.zeros((width // 2, 144), total)
    sums = np.zeros((len(corners), 144), total)
    _sweep(codes, corners[:, 0].copy(), counts[:, 0].copy(), lines, order, *work, sums)
    vectors = np.empty(sums.shape, np.uint8)
    _quantise(sums, _BOUNDARIES, np.empty(144), vectors)
    return vectors


@inline
def _brightness(rgb: np.ndarray, i: int) -> float:
    return 0.114 * rgb[3 * i + 2] + 0.587 * rgb[3 * i + 1] + 0.299 * rgb[3 * i]


@kernel
def _fill_pixel_brightness(rgb: np.ndarray, brightness: np.ndarray) -> None:
    for i in range(len(brightness)):
        brightness[i] = np.int32(_brightness(rgb, i))


@kernel
def _fill_quadrant_brightness(
    rows: np.ndarray, sums: np.ndarray, x: int, y: int, width: int, height: int, brightness: np.ndarray
) -> None:
    for i in range(len(sums)):
        for j in range(sums.shape[1]):
            mean = (299 * sums[i, j, 0] + 587 * sums[i, j, 1] + 114 * sums[i, j, 2]) / (1000 * width * height)
            if mean == np.floor(mean):  # Here rounding decides the reference value, so add up in the same order.
                total = 0.0
                for line in range(height):
                    rgb = rows[y + i * height + line, 3 * (x + j * width) :]
                    for column in range(width):
                        total += _brightness(rgb, column)
                mean = total * (1 / (width * height))
            brightness[i, j] = np.int32(mean)


@kernel
def _encode_blocks(
    quadrants: np.ndarray, brightness: np.ndarray, per_pixel: float, means: np.ndarray, codes: np.ndarray
) -> None:
    """For the block that starts at each quadrant: its mean colour in the low three bytes, then a bit per texture."""
    real = type(per_pixel)
    for y in range(len(codes)):
        for i in range(len(means)):
            upper = real(quadrants[y, i]) + real(quadrants[y, i + 3])
            lower = real(quadrants[y + 1, i]) + real(quadrants[y + 1, i + 3])
            means[i] = np.int32((upper + lower + real(0.5)) * per_pixel)
        for x in range(codes.shape[1]):
            above, below = brightness[y], brightness[y + 1]
            codes[y, x] = _textures(float32(above[x]), float32(above[x + 1]), float32(below[x]), float32(below[x + 1]))
        for x in range(codes.shape[1]):
            codes[y, x] = codes[y, x] << 24 | means[3 * x + 2] << 16 | means[3 * x + 1] << 8 | means[3 * x]


@inline
def _textures(a: float32, b: float32, c: float32, d: float32) -> np.int32:
    vertical, horizontal, rising, falling, undirected = edge_strengths(a, b, c, d)
    greatest = max(vertical, horizontal, rising, falling, undirected)
    fifty, near, none = float32(50), float32(49) * greatest, float32(0)
    bits = float32(2) if fifty * undirected > float32(34) * greatest else none
    bits += float32(4) if fifty * horizontal > near else none
    bits += float32(8) if fifty * vertical > near else none
    bits += float32(16) if fifty * rising > near else none
    bits += float32(32) if fifty * falling > near else none
    return np.int32(float32(1) if greatest < float32(_WEAKEST_EDGE) else bits)


@kernel
def _sweep(
    codes: np.ndarray,
    lefts: np.ndarray,
    widths: np.ndarray,
    lines: np.ndarray,
    order: np.ndarray,
    chosen: np.ndarray,
    weights: np.ndarray,
    columns: np.ndarray,
    sums: np.ndarray,
) -> None:
    """Move down the map with a running histogram for each column of blocks, so that a block is weighed once.

    `lines` holds the grids' tops and then their bottoms. A grid is what lies above one less what lies above the other.
    """
    y = open_grids = 0
    for event in order:
        grid, is_top = event % len(sums), event < len(sums)
        if not open_grids:
            y = lines[event]
        while y < lines[event]:
            row = codes[y, lefts[grid] % 2 :]
            count = (len(row) + 1) // 2
            for x in range(count):
                chosen[x] = row[2 * x]
            weigh_colours(chosen[:count], weights)
            for x in range(count):
                textures, hue = np.int64(chosen[x] >> 24), np.uint32(weights[9, x])
                while textures:
                    first = _TEXTURE_STARTS[np.uint8(textures)]
                    for k in range(3):
                        columns[x, np.uint32(first + k)] += weights[k, x]
                        columns[x, np.uint32(first + _HUE_STARTS[hue] + k)] += weights[3 + k, x]
                        columns[x, np.uint32(first + _HUE_STARTS[hue + 1] + k)] += weights[6 + k, x]
                    textures &= textures - 1
            y += 2
        open_grids += 1 if is_top else -1
        total = sums[grid]
        for i in range(144):
            total[i] = -total[i]
        for x in range(lefts[grid] // 2, lefts[grid] // 2 + widths[grid]):
            column = columns[x]
            for i in range(144):
                total[i] += column[i]


@kernel
def _quantise(sums: np.ndarray, boundaries: np.ndarray, shares: np.ndarray, vectors: np.ndarray) -> None:
    for grid in range(len(sums)):
        total = 0.0
        for i in range(len(shares)):
            total += sums[grid, i]
        for i in range(len(shares)):
            shares[i] = sums[grid, i] / total
        nearest_levels(shares, boundaries, vectors[grid])


register(Distance(name="tanimoto", summary="CEDD's distance between histograms, from 0 to 100.", pairwise=tanimoto))
register(
    BoxDescriptor(
        name="cedd",
        summary="Colour and edge directivity: 24 fuzzy colours under six kinds of texture.",
        distance="tanimoto",
        min_side=MIN_SIDE,
        describe=describe,
    )
)
