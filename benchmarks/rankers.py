"""Processor time to find neighbours and to rank PUD vectors, on one thread."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import faiss
import numpy as np
from scipy import sparse
from scipy.sparse.linalg import cg
from scipy.spatial.distance import cdist

from benchmarks import samples
from benchmarks.rows import Row
from benchmarks.timing import empty_cache, one_thread, race, race_each
from eval import Dataset, build_index, load_dataset
from retrieval import Index, registry
from retrieval.graph import Graph, spread_from
from retrieval.neighbours import collection_neighbours
from retrieval.registry import Ranker
from retrieval.space import Space

SIZES = (100, 1000, 10_000)
_NEIGHBOURS = 32
_QUERIES = 10
_CDIST_QUERIES = 500
_TOP = 100
_LEVEL = 1.1
"""Within the noise of a run."""


def run(data: Path | None) -> Iterator[Row]:
    for size in SIZES:
        with TemporaryDirectory() as folder:
            samples.write_crops(Path(folder), data, range(size))
            dataset = load_dataset(folder)
            manifold = build_index(dataset, "pud@mr1")
            with one_thread():
                if size > SIZES[0]:  # in the smallest, opening the cache takes longer than the search
                    yield from _neighbours(manifold.space)
                if size == SIZES[-1]:
                    yield _solver(manifold)
                for name in registry.methods(Ranker):
                    yield from _ranker(dataset, name)


def _neighbours(space: Space) -> Iterator[Row]:
    matrix = space.views[0].matrix
    some = matrix[:_CDIST_QUERIES]

    def uncached() -> None:
        with empty_cache():
            collection_neighbours(space, _NEIGHBOURS)

    ours, by_cdist, by_faiss = race(
        uncached,
        lambda: np.argpartition(cdist(some, matrix, "cityblock"), _NEIGHBOURS, axis=1),
        lambda: faiss.knn(matrix, matrix, _NEIGHBOURS + 1, metric=faiss.METRIC_L1),
    )
    work = f"{_NEIGHBOURS} L1 neighbours of each of {len(matrix):,} images"
    yield Row(work, ours, f"cdist, scaled from {len(some)} queries", by_cdist * len(matrix) / len(some), speedup=8)
    yield Row(work, ours, "faiss", by_faiss, at_most=_LEVEL)


def _solver(index: Index) -> Row:
    """Conjugate gradients get the loosest tolerance at which they find the same leading images."""
    assert index.explicit.ranker
    graph, alpha = Graph.stored_in(index.state), index.explicit.ranker.params["alpha"]
    links = sparse.csr_array((graph.weights, graph.links, graph.starts))
    system = sparse.eye_array(len(index), dtype=np.float32, format="csr") - np.float32(alpha) * links
    starts = np.eye(_QUERIES, len(index), dtype=np.float32)

    def ours(start: np.ndarray) -> set[int]:
        return _leading(spread_from(graph, start[None], alpha)[0])

    def theirs(tolerance: float, start: np.ndarray) -> set[int]:
        return _leading(cg(system, start, rtol=tolerance)[0])

    for tolerance in 10.0 ** -np.arange(1, 8):
        if all(ours(start) == theirs(tolerance, start) for start in starts):
            break
    figure, peer = race_each((ours, starts), (partial(theirs, tolerance), starts))
    work = f"manifold ranking's top {_TOP} for one query among {len(index):,}"
    return Row(work, figure, f"SciPy cg, to {tolerance:.0e}", peer, speedup=2)


def _leading(scores: np.ndarray) -> set[int]:
    top = np.argpartition(-scores, _TOP)[:_TOP]
    return set(top[scores[top] > 0].tolist())


def _ranker(dataset: Dataset, name: str) -> Iterator[Row]:
    index = build_index(dataset, f"pud@{name}")
    ranker = index.explicit.ranker
    if ranker and index.state:
        params = ranker.params
        if ranker.method.supervised:
            params["labels"] = np.array([int(index.labels.get(image, -1)) for image in index.ids])
        [fitting] = race(partial(ranker.method.fit, index.space, **params))
        yield Row(f"{name}, learning from {len(index):,} images with known neighbours", fitting)
    [searching] = race_each((index.search_id, index.ids[:_QUERIES]))
    yield Row(f"{name}, one query among {len(index):,}", searching)
