"""One vector for each image and feature, through the cache. An image is decoded once for all that it lacks."""

import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from typing import NamedTuple

import numpy as np

from retrieval import cache, parallel
from retrieval.codebooks import learn_codebooks
from retrieval.collection import IMAGES_PER_BLOCK, Collection, OnDecode
from retrieval.config import Config, Feature, parse_config
from retrieval.description import Picture, local_features, source_key, uneven_lengths, whole_images
from retrieval.kmeans import nearest_words
from retrieval.registry import BatchDescriptor, StoredVectors

LARGEST_IN_MEMORY = 256_000_000
"""Bytes past which a matrix lives in a temporary file, which the system pages in and out."""


class Described(NamedTuple):
    matrix: np.ndarray
    seconds: float
    """Median processor time for an image when it was first described, without decoding."""


@dataclass(frozen=True)
class _Job:
    feature: Feature
    codebook: np.ndarray | None
    seed: int

    @property
    def key(self) -> str:
        encoder = self.feature.encoder
        return cache.digest(source_key(self.feature, self.seed), encoder and encoder.key, self.codebook)

    def describe(self, pictures: list[Picture]) -> np.ndarray:
        """A float32 row for each picture: the seconds that it took, then its vector."""
        if self.feature.encoder:
            return np.stack([self._encode(picture) for picture in pictures])
        for picture in pictures:
            picture.pixels  # noqa: B018 - decoded before the clock starts
        # A network works in threads of its own, or on a GPU.
        clock = time.perf_counter if isinstance(self.feature.descriptor.method, BatchDescriptor) else time.thread_time
        start = clock()
        matrix = whole_images(pictures, self.feature)
        return np.column_stack([np.full(len(pictures), (clock() - start) / len(pictures)), matrix]).astype(np.float32)

    def _encode(self, picture: Picture) -> np.ndarray:
        assert self.feature.encoder and self.codebook is not None
        patches, seconds = local_features(picture, self.feature, self.seed)
        start = time.thread_time()
        vectors = patches.vectors.astype(np.float32)
        vector = self.feature.encoder.method.encode(vectors, nearest_words(vectors, self.codebook), self.codebook)
        return np.append(seconds + time.thread_time() - start, vector).astype(np.float32)


def describe_collection(
    collection: Collection, features: Sequence[Feature], codebooks: Sequence[np.ndarray | None], seed: int
) -> list[Described]:
    """Each feature's (images, d) float32 matrix, before its transforms."""
    jobs = [_Job(feature, codebook, seed) for feature, codebook in zip(features, codebooks, strict=True)]
    computed = {job.key: job for job in jobs if not isinstance(job.feature.descriptor.method, StoredVectors)}
    tables = {key: _Table(job.feature, len(collection)) for key, job in computed.items()}
    lacking: dict[int, list[str]] = {}
    for key, table in tables.items():
        for rows in parallel.blocks(range(len(collection)), 4096):
            entries = cache.read([key + collection.digests[row] for row in rows])
            for row in rows:
                if entry := entries.get(key + collection.digests[row]):
                    table.put(row, entry)
                else:
                    lacking.setdefault(row, []).append(key)
    work = [(row, collection.paths[row], collection.digests[row], keys) for row, keys in sorted(lacking.items())]
    blocks = parallel.blocks(work, IMAGES_PER_BLOCK)
    with cache.batched() as store:
        for done in parallel.run(partial(_describe_files, computed), blocks, "Describing images", portable=True):
            for key, row, entry in done:
                tables[key].put(row, entry)
            store({key + collection.digests[row]: entry for key, row, entry in done})
    return [
        Described(method.lookup(collection.ids), 0.0)
        if isinstance(method := job.feature.descriptor.method, StoredVectors)
        else tables[job.key].described()
        for job in jobs
    ]


def describe_picture(picture: Picture, feature: Feature, codebook: np.ndarray | None, seed: int) -> np.ndarray:
    """The (1, d) matrix of a query, which is not cached."""
    return _Job(feature, codebook, seed).describe([picture])[:, 1:]


def prepare(collection: Collection, configs: Sequence[str | Config], seed: int = 0) -> None:
    """Fill the cache for several configurations at once, sharing each decode and each patch among them."""
    features = [feature for config in configs for feature in parse_config(config).features]
    describe_collection(collection, features, learn_codebooks(collection, features, seed), seed)


def describe_on_decode(features: Sequence[Feature], seed: int) -> OnDecode:
    """Work for `open_collection` to do while it has an image decoded: the global descriptors."""
    jobs = (
        _Job(f, None, seed) for f in features if not f.encoder and not isinstance(f.descriptor.method, StoredVectors)
    )
    return partial(_describe_decoded, {job.key: job for job in jobs})


def allocate(rows: int, columns: int) -> np.ndarray:
    """An unfilled float32 matrix, memory-mapped if it is large."""
    if 4 * rows * columns <= LARGEST_IN_MEMORY:
        return np.empty((rows, columns), np.float32)
    cache.folder().mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryFile(dir=cache.folder()) as file:
        # Writing claims the space now; a mapped write to a full disk would kill the process.
        for block in parallel.blocks(range(rows), 1024):
            file.write(bytes(4 * len(block) * columns))
        return np.asarray(np.memmap(file, np.float32, "r+", shape=(rows, columns)))


class _Table:
    """Collects cache entries into a matrix whose width is known only from the first of them."""

    def __init__(self, feature: Feature, rows: int) -> None:
        self._source = feature.source
        self._seconds = np.zeros(rows)
        self._matrix: np.ndarray | None = None

    def put(self, row: int, entry: bytes) -> None:
        values = np.frombuffer(entry, np.float32)
        if self._matrix is None:
            self._matrix = allocate(len(self._seconds), len(values) - 1)
        if len(values) - 1 != self._matrix.shape[1]:
            raise uneven_lengths(self._source, self._matrix.shape[1], len(values) - 1)
        self._seconds[row], self._matrix[row] = values[0], values[1:]

    def described(self) -> Described:
        assert self._matrix is not None
        # The median, because the first images also wait for a kernel to be compiled.
        return Described(self._matrix, float(np.median(self._seconds)))


def _describe_files(
    jobs: dict[str, _Job], work: Sequence[tuple[int, str, str, list[str]]]
) -> list[tuple[str, int, bytes]]:
    pictures = {row: Picture.of_file(path, digest) for row, path, digest, _ in work}
    done = []
    for key, job in jobs.items():
        if rows := [row for row, _, _, keys in work if key in keys]:
            matrix = job.describe([pictures[row] for row in rows])
            done += [(key, row, values.tobytes()) for row, values in zip(rows, matrix, strict=True)]
    return done


def _describe_decoded(jobs: dict[str, _Job], images: list[np.ndarray], digests: list[str]) -> dict[str, bytes]:
    pictures = [Picture.of_array(image, digest) for image, digest in zip(images, digests, strict=True)]
    return {
        key + digest: values.tobytes()
        for key, job in jobs.items()
        for digest, values in zip(digests, job.describe(pictures), strict=True)
    }
