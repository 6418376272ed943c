"""Processor time to learn codebooks, encode images and transform vectors, on one thread."""

import time
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path

import numpy as np
from sklearn.cluster import KMeans

from benchmarks import samples
from benchmarks.rows import Row
from benchmarks.timing import one_thread, race, race_each
from eval import load_dataset, score_matrix
from retrieval import describe, load_image, registry
from retrieval.codebooks import SAMPLE_SHARE
from retrieval.kmeans import learn_codebook, nearest_words
from retrieval.registry import Encoder, Transform, Weighting

_FEATURE = "gauss-cedd"
_CODEBOOK_SIZES = (32, 128, 512)
_MAP_TOLERANCE = 1
"""Points of MAP by which two seeds of one k-means can differ."""


def run(data: Path | None) -> Iterator[Row]:
    dataset = load_dataset(samples.categories(data))
    labels = [dataset.labels[image] for image in dataset.collection.ids]
    patches = np.stack([describe(load_image(path), _FEATURE) for path in dataset.collection.paths]).astype(np.float32)
    vectors = patches.reshape(-1, patches.shape[2])
    sample = np.random.default_rng(0).choice(vectors, int(SAMPLE_SHARE * len(vectors)), replace=False)
    with one_thread():
        for size in _CODEBOOK_SIZES:
            for learn in (_our_words, _their_words):  # warms both
                learn(sample[:2000], sample[:10], 2)
            ours, our_counts = _timed_counts(_our_words, sample, patches, size)
            theirs, their_counts = _timed_counts(_their_words, sample, patches, size)
            work = f"learning {size} words from {len(sample):,} patches and assigning {len(vectors):,}"
            yield Row(work, ours, "scikit-learn KMeans", theirs, speedup=5)
            lost = _map(their_counts, labels) - _map(our_counts, labels)
            yield Row(f"MAP lost to scikit-learn with {size} words", lost, at_most=_MAP_TOLERANCE, unit="points")
        yield from _encoders(sample, patches)
        yield from _transforms(our_counts)


def _our_words(sample: np.ndarray, vectors: np.ndarray, size: int) -> np.ndarray:
    return nearest_words(vectors, learn_codebook(sample, size, 0))


def _their_words(sample: np.ndarray, vectors: np.ndarray, size: int) -> np.ndarray:
    return KMeans(size, random_state=0).fit(sample).predict(vectors)


def _timed_counts(
    learn: Callable[..., np.ndarray], sample: np.ndarray, patches: np.ndarray, size: int
) -> tuple[float, np.ndarray]:
    start = time.process_time()
    words = learn(sample, patches.reshape(-1, patches.shape[2]), size)
    elapsed = time.process_time() - start
    return elapsed, np.array([np.bincount(own, minlength=size) for own in words.reshape(len(patches), -1)], np.float32)


def _map(counts: np.ndarray, labels: list[str]) -> float:
    weighted = _transformed(registry.find(Weighting, "ltc"), counts)
    return 100 * float(score_matrix(weighted @ weighted.T, labels, "map")["map"].mean())


def _encoders(sample: np.ndarray, patches: np.ndarray) -> Iterator[Row]:
    for name, encoder in registry.methods(Encoder).items():
        for size in encoder.offered:
            [ours] = race_each((partial(_encoded, encoder, sample[:size]), patches[:20]))
            yield Row(f"{name}{size} of one image's {patches.shape[1]} patches", ours)


def _encoded(encoder: Encoder, codebook: np.ndarray, vectors: np.ndarray) -> np.ndarray:
    return encoder.encode(vectors, nearest_words(vectors, codebook), codebook)


def _transforms(counts: np.ndarray) -> Iterator[Row]:
    for name, transform in registry.methods(Transform).items():
        [ours] = race(partial(_transformed, transform, counts))
        yield Row(f"{name}, learned from and applied to {len(counts):,} × {counts.shape[1]} counts", ours)


def _transformed(transform: Transform, matrix: np.ndarray) -> np.ndarray:
    params = {param.name: param.default for param in (*transform.params, transform.size) if param}
    return transform.apply(matrix, transform.fit(matrix, **params))
