"""Builds a dataset's index, and scores its ranked lists a block of queries at a time."""

import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from math import ceil

import numpy as np

from eval.dataset import Dataset
from eval.hits import Hits
from eval.metrics import measure, parse_metrics, precision_by_rank, precision_by_recall
from eval.result import Result
from eval.truth import GroundTruth
from retrieval import cache, parallel
from retrieval.config import AUTO, Config, parse_config
from retrieval.errors import InputError
from retrieval.index import QUERIES_PER_BLOCK, Index
from retrieval.space import Queries

TRAINING_SHARE = 0.05
TRAINING_AT_LEAST = 2
_RANKS_PER_BLOCK = 4_000_000
"""Bounds the memory that each worker takes in a large collection."""
_SCORES_PER_BLOCK = 100_000
"""Less work than this is done before a pool has started."""


def build_index(dataset: Dataset, config: str | Config = AUTO, seed: int = 0) -> Index:
    """Index a dataset's collection. Only a supervised ranker is handed labels, and only `training_labels`."""
    parsed = parse_config(config)
    labels = training_labels(dataset, seed) if parsed.supervised else None
    return Index.build(dataset.collection, parsed, seed=seed, labels=labels)


def training_labels(dataset: Dataset, seed: int = 0) -> dict[str, str]:
    """A random 5% of each class, and at least two images. The choice follows the pixels and the seed."""
    truth, images = dataset.truth, dataset.collection
    labels: dict[str, str] = {}
    for number, name in enumerate(truth.names):
        rows = sorted(truth.group(number), key=lambda row: cache.digest("training", seed, images.digests[row]))
        count = max(ceil(TRAINING_SHARE * len(rows)), TRAINING_AT_LEAST)
        labels |= {images.ids[row]: name for row in rows[:count]}
    return labels


def score_index(dataset: Dataset, index: Index, metrics: str | Iterable[str] | None = None) -> Result:
    """Score an index of the dataset's collection on all its queries."""
    names, truth, protocol = dataset.metrics(metrics), dataset.truth, dataset.protocol
    positions = scored_positions(dataset, index)
    queries_at = query_source(dataset, index)

    def score(block: np.ndarray) -> tuple[dict[str, np.ndarray], np.ndarray, np.ndarray, float]:
        start = time.thread_time()
        order = index.rank(queries_at(block)).order
        seconds = (time.thread_time() - start) / len(block)
        hits = Hits.find(order, truth, block, protocol.query_counted)
        return measure(hits, names, protocol.trapezoid), precision_by_rank(hits), precision_by_recall(hits), seconds

    blocks = query_blocks(positions, len(index))
    if len(blocks) <= 2 * parallel.worker_count():  # too few for their median time to hide the loading of kernels
        index.rank(queries_at(positions[:1]))
    measured, by_rank, by_recall, seconds = zip(*parallel.run(score, blocks, "Ranking queries"), strict=True)
    values = {name: np.full(len(truth), np.nan) for name in names}
    for name in names:
        values[name][positions] = np.concatenate([block[name] for block in measured])
    return Result(
        config=str(index.config),
        seed=index.seed,
        explicit=str(index.explicit),
        values=values,
        curves={"rank": np.sum(by_rank, axis=0) / len(positions), "recall": np.sum(by_recall, axis=0) / len(positions)},
        seconds_per_image=index.seconds_per_image,
        seconds_per_query=float(np.median(seconds)),
        bytes_per_image=index.bytes_per_image,
        supervised=index.config.supervised,
        reconstruction=index.config.reconstruction,
        approximate=index.approximate,
    )


def scored_positions(dataset: Dataset, index: Index) -> np.ndarray:
    """Which of the dataset's queries are fair for this index: those whose pixels it was not trained on."""
    dataset.require_ground_truth()
    if index.ids != dataset.collection.ids or index.collection.digests != dataset.collection.digests:
        raise InputError(f"This index is not of the images of {dataset.name}. Build it with eval.build_index.")
    if not index.labels or dataset.protocol.training_queries:
        return np.arange(len(dataset.truth))
    images, holder = dataset.collection, dataset.outside or dataset.collection
    trained = {images.digests[images.rows[name]] for name in index.labels if name in images.rows}
    positions = np.flatnonzero([holder.digests[holder.rows[name]] not in trained for name in dataset.queries])
    if not len(positions):
        raise InputError(f"{index.config} was trained on every query, as the classes are so small. Try --protocol pud.")
    return positions


def query_source(dataset: Dataset, index: Index) -> Callable[[np.ndarray], Queries]:
    """A function from positions in `dataset.queries` to a block that the index can rank."""
    if dataset.outside is None:
        return lambda positions: index.queries_at(dataset.truth.rows[positions])
    described = index.queries_from(dataset.outside)
    rows = np.array([dataset.outside.rows[name] for name in dataset.queries])
    return lambda positions: described[rows[positions]]


def query_blocks(positions: np.ndarray, images: int) -> list[np.ndarray]:
    return parallel.blocks(positions, max(min(QUERIES_PER_BLOCK, _RANKS_PER_BLOCK // images), 1))


def score_matrix(
    scores: np.ndarray, labels: Sequence[Hashable], metrics: str | Iterable[str], *, query_counted: bool = False
) -> dict[str, np.ndarray]:
    """Metrics for each row of an (images, images) matrix of similarities from any system, given each image's class.

    Ties fall in a fixed random order. A query that is alone in its class gets NaN.
    """
    names = parse_metrics(metrics)
    if scores.shape != (len(labels), len(labels)):
        raise InputError(f"{len(labels)} labels need a square matrix of that side, not {scores.shape}.")
    groups: dict[Hashable, list[int]] = {}
    for row, label in enumerate(labels):
        groups.setdefault(label, []).append(row)
    truth = GroundTruth.of([("", row, label) for row, label in enumerate(labels)], groups)
    shuffled = np.random.default_rng(0).permutation(len(labels)).astype(np.int32)

    def score(block: np.ndarray) -> dict[str, np.ndarray]:
        chosen = scores[truth.rows[block]].take(shuffled, axis=1)
        if np.isnan(chosen).any():
            raise InputError("A score is not a number.")
        return measure(Hits.find(shuffled[np.argsort(chosen, axis=1)[:, ::-1]], truth, block, query_counted), names)

    values = {name: np.full(len(labels), np.nan) for name in names}
    blocks = parallel.blocks(np.arange(len(truth)), ceil(_SCORES_PER_BLOCK / max(len(labels), 1)))
    for block, measured in zip(blocks, parallel.run(score, blocks), strict=True):
        for name in names:
            values[name][truth.rows[block]] = measured[name]
    return values
