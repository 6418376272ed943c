"""Processor time to describe one image, on one thread, sampling included."""

import io
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from itertools import count
from pathlib import Path
from statistics import geometric_mean

import cv2
import numpy as np
from skimage.feature import hog, local_binary_pattern

from benchmarks import samples
from benchmarks.rows import Row
from benchmarks.timing import one_thread, race_each
from cbir.terminal import notice
from retrieval.config import Feature, descriptor_names, parse_config
from retrieval.description import Picture, local_features, whole_images
from retrieval.errors import InputError
from retrieval.images import WORKING_SIDE, load_image

_SIMPLE_DECODES = {"scd": 21, "cld": 13, "ehd": 31, "cedd": 55}
LIRE = {
    "scd": (1.75, 2),
    "cld": (1.1, 2),
    "ehd": (0.77, 2),
    "cedd": (1.3, 2),
    "correlogram": (42, 5),
    **{f"{sampler}-{name}": (decodes, 10) for sampler in ("rnd", "gauss") for name, decodes in _SIMPLE_DECODES.items()},
}
"""LIRE's time for a 640×480 UKBench image, in decodes of that image, and how many times as fast we aim to be.

LIRE is not packaged, so these are stated: warm, on one thread of an AMD EPYC with AVX-512 where a decode took 1.8 ms.
"""
_DECODE = "a JPEG decode"
_PUD_DECODES = 3
_IMAGES = 4
_fresh_digests = map(str, count())  # an image that looks new is never answered from memory


def run(data: Path | None) -> Iterator[Row]:
    os.environ.setdefault("HF_HUB_OFFLINE", "1")  # networks are timed only if they are here already
    with samples.photographs(data) as folder:
        files = samples.spread(samples.files_in(folder), _IMAGES)
        photographs = [file.read_bytes() for file in files]
        large = [samples.as_jpeg(samples.mosaic(files, (4000, 3000)))]
    tiny = [samples.as_jpeg(cv2.resize(samples.decode(j), (32, 32), interpolation=cv2.INTER_AREA)) for j in photographs]
    features = _usable_features(_load(tiny[0]))
    with one_thread():
        yield from _of_arrays("640×480", photographs, features, LIRE)
        yield from _of_arrays("32×32", tiny * 4, features, {})
        yield from _of_large_files(large, features)


def _usable_features(image: np.ndarray) -> dict[str, Feature]:
    features = {name: parse_config(name).features[0] for name in descriptor_names()}
    for name in list(features):
        try:
            _describe(features[name], image)
        except InputError as error:
            notice(f"{name} is left out. {error}")
            del features[name]
    return features


def _of_arrays(
    size: str, jpegs: Sequence[bytes], features: dict[str, Feature], lire: Mapping[str, tuple[float, float]]
) -> Iterator[Row]:
    images, decoding = [_load(jpeg) for jpeg in jpegs], (samples.decode, jpegs)
    loading, decode = race_each((_load, jpegs), decoding)
    yield Row(f"loading the file, {size}", loading, _DECODE, decode)
    random_patches = []
    for name, feature in features.items():
        work, describing = f"{name}, {size}", (partial(_describe, feature), images)
        if name in _SCIKIT_IMAGE:
            ours, theirs = race_each(describing, (_SCIKIT_IMAGE[name], images))
            yield Row(work, ours, "scikit-image", theirs, speedup=2)
            continue
        ours, decode = race_each(describing, decoding)
        if name not in lire:
            yield Row(work, ours, _DECODE, decode, at_most=_PUD_DECODES if name == "pud" else None)
            continue
        decodes, speedup = lire[name]
        yield Row(work, ours, f"LIRE, stated as {decodes:g} decodes", decodes * decode, speedup=speedup)
        if name.startswith("rnd-"):
            random_patches.append((ours, decodes * decode))
    if random_patches:
        ours, theirs = map(geometric_mean, zip(*random_patches, strict=True))
        yield Row(f"geometric mean of the four rnd- rows, {size}", ours, "LIRE", theirs, speedup=15)


def _of_large_files(jpegs: Sequence[bytes], features: dict[str, Feature]) -> Iterator[Row]:
    """A large photograph is reduced while it is decoded, so these times start from the file."""
    loading, decode = race_each((_load, jpegs), (samples.decode, jpegs))
    yield Row("loading the file, 12 megapixels", loading, _DECODE, decode)
    for name, feature in features.items():
        [ours] = race_each((partial(_load_and_describe, feature), jpegs))
        limit = _PUD_DECODES if name == "pud" else None
        yield Row(f"loading and {name}, 12 megapixels", ours, _DECODE, decode, at_most=limit)


def _load(jpeg: bytes) -> np.ndarray:
    return load_image(io.BytesIO(jpeg), WORKING_SIDE)


def _describe(feature: Feature, image: np.ndarray) -> object:
    picture = Picture(next(_fresh_digests), lambda: image)
    return local_features(picture, feature, 0) if feature.encoder else whole_images([picture], feature)


def _load_and_describe(feature: Feature, jpeg: bytes) -> object:
    return _describe(feature, _load(jpeg))


def _their_lbp(image: np.ndarray) -> np.ndarray:
    codes = local_binary_pattern(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), 8, 1)
    return np.bincount(codes.astype(np.uint8).ravel(), minlength=256)


def _their_hog(image: np.ndarray) -> np.ndarray:
    grey = cv2.resize(cv2.cvtColor(image, cv2.COLOR_RGB2GRAY), (128, 128), interpolation=cv2.INTER_AREA)
    return hog(grey, orientations=9, pixels_per_cell=(16, 16), cells_per_block=(2, 2))


_SCIKIT_IMAGE: dict[str, Callable[[np.ndarray], np.ndarray]] = {"lbp": _their_lbp, "hog": _their_hog}
