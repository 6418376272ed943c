"""Diffusion: two images are alike when scores spread from them to the same places."""

import numpy as np

from retrieval.graph import Graph, link, seeds, spread_from
from retrieval.neighbours import collection_neighbours
from retrieval.registry import Param, Ranker, State, register
from retrieval.space import Queries, Space


def fit(space: Space, k: int, alpha: float) -> State:
    graph = link(collection_neighbours(space, k))
    lengths = np.linalg.norm(spread_from(graph, np.eye(len(space), dtype=np.float32), alpha), axis=1)
    return graph._asdict() | {"lengths": lengths}


def score(space: Space, state: State, queries: Queries, k: int, alpha: float) -> np.ndarray:
    graph = Graph.stored_in(state)
    reach = spread_from(graph, seeds(graph, queries, k), alpha)
    return (
        spread_from(graph, reach, alpha) / state["lengths"] / np.maximum(np.linalg.norm(reach, axis=1)[:, None], 1e-30)
    )


register(
    Ranker(
        name="diffusion",
        summary="Compares where scores spread to from the query and from each image.",
        params=(
            Param("k", 10, "Neighbours that each image links to", 1, 200),
            Param("alpha", 0.9, "How far scores spread along the links", 0, 0.999),
        ),
        fit=fit,
        score=score,
    )
)
