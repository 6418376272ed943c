"""Diffusion: two images are alike when scores spread from them to the same places.

The score is the cosine between rows of R = (I − αS)⁻¹. R is symmetric, so a query's products are R (R y): two solves.
"""

from functools import partial

import numpy as np

from retrieval import parallel
from retrieval.graph import Graph, link, seeds, spread_from, spread_nearby
from retrieval.neighbours import collection_neighbours
from retrieval.registry import Param, Ranker, State, Value, register
from retrieval.scale import neighbourhood
from retrieval.space import Queries, Space

# A row's few large entries decide its length, and solving for every row whole takes quadratic time.
_EXACT_LENGTHS_UP_TO = 2048
_LENGTH_TRUNCATION = 5e-4


def steep(ratios: np.ndarray) -> np.ndarray:
    """Lets a group's own links outweigh those that leave it, whatever its size.

    The lower bound stops near-copies from closing themselves off, and the upper one keeps outliers within reach.
    """
    return np.exp(-8 * np.clip(ratios, 0.5, 1.5))


def fit(space: Space, k: int, alpha: float) -> State:
    graph = link(collection_neighbours(space, k), falloff=steep)
    blocks = parallel.blocks(np.arange(len(space)), 64)
    lengths = parallel.run(partial(_row_lengths, graph, alpha), blocks, "Spreading scores")
    return graph._asdict() | {"lengths": np.concatenate(list(lengths))}


def score(space: Space, state: State, queries: Queries, k: int, alpha: float) -> np.ndarray:
    graph = Graph.stored_in(state)
    reach = spread_from(graph, seeds(graph, queries, k, falloff=steep), alpha)
    return spread_from(graph, reach, alpha) / state["lengths"] / np.maximum(_lengths(reach)[:, None], 1e-30)


def tune(space: Space) -> dict[str, Value]:
    size, grouped = neighbourhood(space)
    return {"k": 2 * size, "alpha": 0.8} if grouped else {"k": size, "alpha": 0.93}


def _row_lengths(graph: Graph, alpha: float, rows: np.ndarray) -> np.ndarray:
    start = np.zeros((len(rows), len(graph.degrees)), np.float32)
    start[np.arange(len(rows)), rows] = 1
    if len(graph.degrees) <= _EXACT_LENGTHS_UP_TO:
        return _lengths(spread_from(graph, start, alpha))
    return _lengths(spread_nearby(graph, start, alpha, _LENGTH_TRUNCATION))


def _lengths(rows: np.ndarray) -> np.ndarray:
    return np.sqrt(np.einsum("ij,ij->i", rows, rows, dtype=np.float64)).astype(np.float32)


register(
    Ranker(
        name="diffusion",
        summary="Compares where scores spread to from the query and from each image.",
        params=(
            Param("k", 15, "Neighbours that each image links to; follows the collection unless given", 1, 200),
            Param(
                "alpha", 0.93, "How far scores spread along the links; follows the collection unless given", 0, 0.999
            ),
        ),
        version=2,
        fit=fit,
        score=score,
        tune=tune,
    )
)
