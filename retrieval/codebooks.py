"""Learns the codebooks of local features from a sample of a collection's patches."""

from collections.abc import Sequence
from functools import partial
from math import ceil

import numpy as np

from retrieval import cache, parallel
from retrieval.collection import IMAGES_PER_BLOCK, Collection
from retrieval.config import Feature
from retrieval.description import Picture, local_features, source_key
from retrieval.kmeans import ROUNDS, learn_codebook

SAMPLE_SHARE = 0.1
SAMPLE_IMAGES = 2000
SAMPLE_VECTORS = 100_000
VECTORS_PER_WORD = 10


def learn_codebooks(collection: Collection, features: Sequence[Feature], seed: int) -> list[np.ndarray | None]:
    """A codebook for each local feature and None for each global one, from one pass over the images."""
    # Rows are in the order of a hash, so the first ones are a random choice.
    files = list(zip(collection.paths[:SAMPLE_IMAGES], collection.digests[:SAMPLE_IMAGES], strict=True))
    recipe = cache.digest(
        "codebook", collection.digests[:SAMPLE_IMAGES], seed, SAMPLE_SHARE, SAMPLE_VECTORS, VECTORS_PER_WORD, ROUNDS
    )
    keys = [cache.digest(recipe, source_key(f, seed), f.encoder.size) if f.encoder else None for f in features]
    wanted = {key: feature for key, feature in zip(keys, features, strict=True) if key}
    learned = {key: state["words"] for key in wanted if (state := cache.recall(key))}
    missing = {key: feature for key, feature in wanted.items() if key not in learned}
    if missing:
        sample = partial(_sample, list(missing.values()), len(files), seed)
        drawn = list(parallel.run(sample, parallel.blocks(files, IMAGES_PER_BLOCK), "Sampling patches", portable=True))
        for position, (key, feature) in enumerate(missing.items()):
            learned[key] = learn_codebook(np.concatenate([block[position] for block in drawn]), _size(feature), seed)
            cache.keep(key, {"words": learned[key]})
    return [learned[key] if key else None for key in keys]


def _size(feature: Feature) -> int:
    assert feature.encoder
    return feature.encoder.size


def _sample(features: list[Feature], images: int, seed: int, files: Sequence[tuple[str, str]]) -> list[np.ndarray]:
    samples: list[list[np.ndarray]] = [[] for _ in features]
    for path, digest in files:
        picture = Picture.of_file(path, digest)
        for feature, sample in zip(features, samples, strict=True):
            vectors = local_features(picture, feature, seed).patches.vectors
            share = min(SAMPLE_SHARE * len(vectors), SAMPLE_VECTORS / images)
            count = ceil(max(share, VECTORS_PER_WORD * _size(feature) / images))
            sample.append(vectors[picture.rng(seed, "sample").permutation(len(vectors))[:count]])
    return [np.concatenate(sample) for sample in samples]
