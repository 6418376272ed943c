"""Manifold ranking (Zhou et al., 2003), as the PUD paper uses it: scores spread from the query over a graph."""

import numpy as np

from retrieval.graph import Graph, link, seeds, spread_from
from retrieval.neighbours import collection_neighbours
from retrieval.registry import Param, Ranker, State, register
from retrieval.space import Queries, Space


def fit(space: Space, k: int, alpha: float, sigma: float) -> State:
    return link(collection_neighbours(space, k), sigma)._asdict()


def score(space: Space, state: State, queries: Queries, k: int, alpha: float, sigma: float) -> np.ndarray:
    """f = (1 − α)(I − αS)⁻¹ y, the limit of the paper's iteration."""
    graph = Graph.stored_in(state)
    return spread_from(graph, np.float32(1 - alpha) * seeds(graph, queries, k, sigma), alpha)


for number in "12":
    register(
        Ranker(
            name=f"mr{number}",
            summary=f"Manifold ranking: follows chains of neighbours, found by L{number} distance.",
            params=(
                Param("k", 8, "Neighbours that each image links to", 1, 200),
                Param("alpha", 0.9, "How far scores spread along the links", 0, 0.999),
                Param("sigma", 0.0, "A fixed width for the link weights; 0 scales it with the data", 0, 1e9),
            ),
            distance=f"l{number}",
            fit=fit,
            score=score,
        )
    )
