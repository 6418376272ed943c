"""SCD, CLD, EHD and CEDD of one whole image, slowly and literally. Only the tables of numbers come from the product."""

import math
from fractions import Fraction
from itertools import product

import numpy as np

from retrieval.descriptors import cedd, ehd, scd


def luma(r, g, b):
    return math.floor(219 * ((0.299 * r + 0.587 * g + 0.114 * b) / 256) + 16.5)


def ycbcr(r, g, b):
    luminance = 299 * r + 587 * g + 114 * b
    cb = (126_336 * (1000 * b - luminance) + 128_500 * 256_000) // 256_000_000
    cr = (159_712 * (1000 * r - luminance) + 128_500 * 256_000) // 256_000_000
    return luma(r, g, b), cb, cr


def nearest(levels, share):
    return min(range(8), key=lambda i: abs(levels[i] - share))


def scd_bin(r, g, b):
    top, spread = max(r, g, b), max(r, g, b) - min(r, g, b)
    if top == r:
        turn = g - b if g > b else 6 * spread + g - b
    else:
        turn = 2 * spread + b - r if top == g else 4 * spread + r - g
    saturation = 255 * spread // top if top else 0
    return 85 * turn // (32 * spread) if spread else 0, saturation // 64 + 4 * (top // 64)


def scd_oracle(image):
    pixels = image.reshape(-1, 3).tolist()
    table = np.zeros((16, 16), int)
    for pixel in pixels:
        table[scd_bin(*pixel)] += 1
    for cell in np.ndindex(16, 16):
        scaled = math.floor(Fraction(2047 * int(table[cell]), len(pixels)) + Fraction("0.49999"))
        table[cell] = min(15, round(15 * (scaled / 818.8) ** 0.4))
    every, even, odd, fourths, coarse = range(16), range(0, 16, 2), range(1, 16, 2), (0, 4, 8, 12), (0, 2, 8, 10)
    neighbours = [(i, i + 1) for i in even]
    for view, pairs, others in [
        (table, neighbours, every),
        (table.T, neighbours, even),
        (table.T, [(0, 4), (2, 6), (8, 12), (10, 14)], even),
        (table, [(0, 2), (4, 6), (8, 10), (12, 14)], coarse),
        (table.T, [(0, 2), (8, 10)], fourths),
        (table.T, [(0, 8)], fourths),
        (table, [(0, 4), (8, 12)], [0]),
        (table, [(0, 8)], [0]),
    ]:
        for (low, high), i in product(pairs, others):
            view[low, i], view[high, i] = view[low, i] + view[high, i], view[high, i] - view[low, i]
    groups = [(coarse, fourths), (coarse, (2, 6, 10, 14)), ((4, 6, 12, 14), even), (odd, even), (every, odd)]
    coefficients = [table[h, k] for ks, hs in groups for k in ks for h in hs]
    limits = 2 ** (np.array(list(scd.BITS), int) - 1) - 1
    return np.clip(coefficients - scd.OFFSETS, -limits, limits).tolist()


def cld_dc(channel, level):
    if channel == 0:
        pieces = [(0, 0, 4), (64, 16, 2), (96, 32, 1), (160, 96, 2), (192, 112, 4)]
    elif 64 <= level < 192:
        pieces = [(64, 0, 4), (96, 8, 2), (112, 16, 1), (144, 48, 2), (160, 56, 4)]
    else:
        return 0 if level < 64 else 63
    start, base, step = max(piece for piece in pieces if piece[0] <= level)
    return (base + (level - start) // step) // (1 if channel else 2)


def cld_ac(channel, coefficient):
    z = max(-256, min(255, coefficient if channel else coefficient // 2))
    size = abs(z) if abs(z) < 64 else 32 + abs(z) // 2 if abs(z) < 128 else 64 + abs(z) // 4
    return (128 + (size if z > 0 else -size)) // 8


def cld_oracle(image):
    height, width = image.shape[:2]
    sums, sizes = np.zeros((8, 8, 3), int), np.zeros((8, 8, 1), int)
    for y, x in np.ndindex(height, width):
        sums[8 * y // height, 8 * x // width] += ycbcr(*image[y, x].tolist())
        sizes[8 * y // height, 8 * x // width] += 1
    magnitudes = (0.4903926, 0.4619398, 0.4157348, 0.3535534, 0.2777851, 0.1913417, 0.09754516)
    dct = np.full((8, 8), 0.3535534)
    for u, j in product(range(1, 8), range(8)):
        exact = math.cos((2 * j + 1) * u * math.pi / 16) / 2
        dct[u, j] = math.copysign(min(magnitudes, key=lambda m: abs(m - abs(exact))), exact)
    zigzag = sorted(np.ndindex(8, 8), key=lambda cell: (sum(cell), cell[0] if sum(cell) % 2 else cell[1]))
    vector = []
    for channel, kept in enumerate((21, 6, 6)):
        spectrum = np.floor(dct @ (sums // sizes)[..., channel] @ dct.T + 0.499999).astype(int)
        vector += [cld_dc(channel, spectrum[0, 0] // 8)] + [cld_ac(channel, spectrum[cell]) for cell in zigzag[1:kept]]
    return vector


def quadrants(block):
    return [part.reshape(-1, 3).tolist() for half in np.vsplit(block, 2) for part in np.hsplit(half, 2)]


def ehd_oracle(image):
    height, width = image.shape[:2]
    side, root = max(2, 2 * math.floor(math.sqrt(width * height / 1100) / 2)), math.sqrt(2)
    filters = [(1, -1, 1, -1), (1, 1, -1, -1), (root, 0, 0, -root), (0, root, -root, 0), (2, -2, -2, 2)]
    counts = np.zeros((16, 6))
    for y, x in product(range(0, height - side + 1, side), range(0, width - side + 1, side)):
        parts = quadrants(image[y : y + side, x : x + side])
        a, b, c, d = (sum(luma(*pixel) for pixel in part) * (4 / side**2) for part in parts)
        strengths = [abs(p * a + q * b + r * c + s * d) for p, q, r, s in filters]
        kind = 5 if max(strengths) < 11 else strengths.index(max(strengths))
        counts[4 * (4 * y // height) + 4 * x // width, kind] += 1
    return [nearest(ehd.LEVELS[kind], region[kind] / region.sum()) for region in counts for kind in range(5)]


def memberships(level, *crossings):
    passed = [1] + [min(1, max(0, (level - start) / (end - start))) for start, end in crossings] + [0]
    return [passed[i] - passed[i + 1] for i in range(len(crossings) + 1)]


def cedd_colours(r, g, b):
    top, spread = max(r, g, b), max(r, g, b) - min(r, g, b)
    saturation = 255 * spread // top if top else 0
    if spread == 0:
        hue = 0
    elif top == r:
        hue = (0 if g >= b else 359) + 60 * (g - b) // spread
    else:
        hue = 119 + 60 * (b - r) // spread if top == g else 239 + 60 * (r - g) // spread
    hues = memberships(hue, (5, 10), (35, 50), (70, 85), (150, 165), (195, 205), (265, 280), (315, 330))
    sets = hues, memberships(saturation, (10, 75)), memberships(top, (10, 75), (180, 220))
    votes = [0] * 10
    for (h, in_hue), (vivid, in_saturation), (v, in_value) in product(*map(enumerate, sets)):
        votes[3 + h % 7 if vivid and v else 2 - v] += min(in_hue, in_saturation, in_value)
    (pale, rich), (dim, bright) = memberships(saturation, (68, 188)), memberships(top, (68, 188))
    shades = min(pale, bright), min(rich, bright), min(pale, dim) + min(rich, dim)
    return votes[:3] + [vote * shade for vote in votes[3:] for shade in shades]


def cedd_brightness(pixels):
    total = 0.0
    for r, g, b in pixels:
        total += 0.114 * b + 0.587 * g + 0.299 * r
    return math.floor(total * (1 / len(pixels)))


def cedd_oracle(image):
    height, width = image.shape[:2]
    across = down = 40 if min(width, height) >= 80 else 20
    if min(width, height) < 40:
        across, down = width // 2, height // 2
    wide, high = 2 * (width // (2 * across)), 2 * (height // (2 * down))
    histogram = np.zeros((6, 24))
    for i, j in np.ndindex(down, across):
        block = image[i * high : (i + 1) * high, j * wide : (j + 1) * wide]
        a, b, c, d = map(cedd_brightness, quadrants(block))
        squares = [4 * (a - b - c + d) ** 2, (a + b - c - d) ** 2, (a - b + c - d) ** 2]
        squares += [2 * (a - d) ** 2, 2 * (b - c) ** 2]
        textures = [1 + k for k in range(5) if 100**2 * squares[k] > (98 if k else 68) ** 2 * max(squares)]
        mean = block.sum(axis=(0, 1), dtype=int) // (wide * high)
        histogram[textures if max(squares) >= 14**2 else 0] += cedd_colours(*mean.tolist())
    shares = histogram / histogram.sum()
    return [nearest(cedd.LEVELS[texture], share) for texture in range(6) for share in shares[texture]]


ORACLES = {"scd": scd_oracle, "cld": cld_oracle, "ehd": ehd_oracle, "cedd": cedd_oracle}
