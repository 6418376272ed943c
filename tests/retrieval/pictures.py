"""Seeded images that reach the descriptors' corners: ties, greys, flat areas and every hue."""

import numpy as np

KINDS = ("noise", "smooth", "grey", "few_colours")


def picture(kind, width, height, seed=0):
    rng = np.random.default_rng(seed)
    if kind == "noise":
        return rng.integers(0, 256, (height, width, 3), np.uint8)
    if kind == "few_colours":
        tiles = rng.choice(np.array([0, 64, 128, 255], np.uint8), (height // 7 + 1, width // 5 + 1, 3))
        return np.ascontiguousarray(tiles.repeat(7, axis=0).repeat(5, axis=1)[:height, :width])
    y, x = np.mgrid[:height, :width][..., None]
    waves = np.sin(x * rng.uniform(-0.2, 0.2, 3) + y * rng.uniform(-0.2, 0.2, 3) + rng.uniform(0, 6, 3))
    image = np.clip(128 + 140 * waves + rng.normal(0, 3, waves.shape), 0, 255).astype(np.uint8)
    return image[..., :1].repeat(3, axis=2) if kind == "grey" else image


def whole(image):
    return np.array([[0, 0, image.shape[1], image.shape[0]]], np.int32)
