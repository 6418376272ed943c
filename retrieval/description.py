"""Runs a feature's sampler and descriptor on images."""

import threading
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache, cached

from retrieval import cache
from retrieval.collection import load_unchanged
from retrieval.config import Feature, parse_config
from retrieval.errors import InputError
from retrieval.images import enlarge, working_image
from retrieval.registry import BatchDescriptor, BoxDescriptor, GlobalDescriptor, LocalDescriptor, Patches

PATCH_MEMORY = 400_000_000
"""Bytes of raw patch vectors kept in memory between learning a codebook and encoding with it."""


class Picture:
    """An image at working size, decoded only if something is not already cached."""

    def __init__(self, digest: str, load: Callable[[], np.ndarray]) -> None:
        self.digest = digest
        self._load = load
        self._pixels: np.ndarray | None = None

    @classmethod
    def of_file(cls, path: str, digest: str) -> Picture:
        return cls(digest, lambda: load_unchanged(path, digest))

    @classmethod
    def of_array(cls, image: np.ndarray, digest: str | None = None) -> Picture:
        pixels = working_image(image)
        return cls(digest or cache.digest(pixels), lambda: pixels)

    @property
    def pixels(self) -> np.ndarray:
        if self._pixels is None:
            self._pixels = self._load()
        return self._pixels

    def rng(self, seed: int, purpose: str) -> np.random.Generator:
        """Random choices follow the pixels, so names, order and workers do not matter."""
        return np.random.default_rng(int(cache.digest(self.digest, seed, purpose), 16))


class TimedPatches(NamedTuple):
    patches: Patches
    seconds: float


def describe(image: np.ndarray, descriptor: str, *, seed: int = 0) -> np.ndarray:
    """Describe an RGB array: one vector for a global descriptor, a row for each patch for a local one.

    An image larger than the working size is reduced first, as it is in an index.
    """
    config = parse_config(descriptor)
    feature = config.features[0]
    if len(config.features) > 1 or config.ranker or "/" in descriptor:
        raise InputError(f"describe takes one descriptor, such as {feature.source!r}; {descriptor!r} needs an Index.")
    picture = Picture.of_array(image)
    if feature.encoder:
        return _patches(picture, feature, seed).patches.vectors
    return finished(feature, whole_images([picture], feature))[0]


def source_key(feature: Feature, seed: int) -> str:
    """All that decides what the descriptor gives for an image."""
    method = feature.descriptor.method
    if isinstance(method, GlobalDescriptor) and method.finish:
        return cache.digest(method.name, method.version)
    return cache.digest(feature.descriptor.key, feature.sampler and (feature.sampler.key, seed))


def whole_images(pictures: list[Picture], feature: Feature) -> np.ndarray:
    """A row for each picture, from a global descriptor."""
    method = feature.descriptor.method
    images = [enlarge(picture.pixels, method.min_side) for picture in pictures]
    if isinstance(method, BatchDescriptor):
        return method.describe(images)
    if isinstance(method, BoxDescriptor):
        return np.concatenate([method.describe(image, _covering_box(image)) for image in images])
    if not isinstance(method, GlobalDescriptor):
        raise InputError(f"{method.name!r} holds precomputed vectors, so it cannot describe a new image.")
    params = {} if method.finish else feature.descriptor.params
    vectors = [method.describe(image, **params) for image in images]
    if len(lengths := {len(vector) for vector in vectors}) > 1:
        raise uneven_lengths(method.name, min(lengths), max(lengths))
    return np.stack(vectors)


def uneven_lengths(name: str, one: int, other: int) -> InputError:
    return InputError(f"{name} gave {one} values for one image and {other} for another. The length must be fixed.")


def finished(feature: Feature, matrix: np.ndarray) -> np.ndarray:
    """Apply the parameters that come after the cache, such as PUD's weights."""
    method = feature.descriptor.method
    if isinstance(method, GlobalDescriptor) and method.finish:
        return method.finish(matrix, **feature.descriptor.params)
    return matrix


def _covering_box(image: np.ndarray) -> np.ndarray:
    return np.array([[0, 0, image.shape[1], image.shape[0]]], np.int32)


def _patches(picture: Picture, feature: Feature, seed: int) -> TimedPatches:
    method = feature.descriptor.method
    image = enlarge(picture.pixels, method.min_side)
    if isinstance(method, LocalDescriptor):
        start = time.thread_time()
        return TimedPatches(method.describe(image, **feature.descriptor.params), time.thread_time() - start)
    assert isinstance(method, BoxDescriptor)
    boxes, sampling_seconds = _boxes(picture, image, feature, seed)
    start = time.thread_time()
    boxes = boxes[boxes[:, 2:].min(axis=1) >= method.min_side]
    if not len(boxes):  # with no usable keypoint, the image is its own patch
        boxes = _covering_box(image)
    return TimedPatches(Patches(boxes, method.describe(image, boxes)), sampling_seconds + time.thread_time() - start)


@cached(
    LRUCache(64_000_000, getsizeof=lambda found: found[0].nbytes + 500),
    key=lambda picture, image, feature, seed: (picture.digest, image.shape, repr(feature.sampler.key), seed),
    lock=threading.Lock(),
)
def _boxes(picture: Picture, image: np.ndarray, feature: Feature, seed: int) -> tuple[np.ndarray, float]:
    """Remembered, because detecting keypoints costs more than describing them."""
    assert feature.sampler
    start = time.thread_time()
    boxes = feature.sampler.method.sample(image, picture.rng(seed, "patches"), **feature.sampler.params)
    return boxes, time.thread_time() - start


local_features = cached(
    LRUCache(PATCH_MEMORY, getsizeof=lambda found: found.patches.boxes.nbytes + found.patches.vectors.nbytes + 500),
    key=lambda picture, feature, seed: (picture.digest, source_key(feature, seed)),
    lock=threading.Lock(),
)(_patches)
"""(picture, feature, seed) to its patches and the processor time that they took. Do not modify the arrays."""
