"""Processor time from a matrix of scores to each query's metric, on one thread."""

from collections.abc import Iterator
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np

from benchmarks.rows import Row
from benchmarks.timing import one_thread, race
from cbir.terminal import notice
from eval import score_matrix

_TREC_NAMES = {
    "map": "map",
    "p@20": "P.20",
    "r@20": "recall.20",
    "map@100": "map_cut.100",
    "tmap": None,
    "anmrr": None,
    "ns": None,
}
_CLASSES = 10
_LARGEST_FOR_PEER = 1000
"""pytrec_eval takes a dictionary entry for each score, which at 10,000 images is more than 10 GB."""


def run(data: Path | None) -> Iterator[Row]:
    if not (has_peer := find_spec("pytrec_eval") is not None):
        notice('pytrec_eval is missing, so the metrics have no peer. To get it, run: pip install ".[dev]"')
    with one_thread():
        for size in (100, 1000, 10_000):
            rng, labels = np.random.default_rng(0), np.arange(size) % _CLASSES
            points = (rng.normal(size=(_CLASSES, 16))[labels] + 2 * rng.normal(size=(size, 16))).astype(np.float32)
            scores = points @ points.T
            for name in _TREC_NAMES if size == _LARGEST_FOR_PEER else ["map"]:
                work = f"{name} of {size:,} queries among {size:,}"
                ours = partial(score_matrix, scores, labels.tolist(), name, query_counted=True)
                if has_peer and size <= _LARGEST_FOR_PEER and (trec_name := _TREC_NAMES[name]):
                    figure, peer = race(ours, partial(_trec_eval, scores, labels, trec_name))
                    yield Row(work, figure, "pytrec_eval", peer, speedup=10)
                else:
                    yield Row(work, race(ours)[0])


def _trec_eval(scores: np.ndarray, labels: np.ndarray, name: str) -> dict[str, dict[str, float]]:
    from pytrec_eval import RelevanceEvaluator

    ids = np.arange(len(labels)).astype(str)
    members = [dict.fromkeys(ids[labels == label].tolist(), 1) for label in range(_CLASSES)]
    names = ids.tolist()
    run = {query: dict(zip(names, row, strict=True)) for query, row in zip(names, scores.tolist(), strict=True)}
    qrels = {query: members[label] for query, label in zip(names, labels, strict=True)}
    return RelevanceEvaluator(qrels, {name}).evaluate(run)
