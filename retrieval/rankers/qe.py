"""Alpha query expansion (Radenović, Tolias and Chum, 2019), for any distance."""

import numpy as np

from retrieval.neighbours import query_neighbours
from retrieval.norms import unit_rows
from retrieval.registry import Param, Ranker, State, Value, register
from retrieval.scale import neighbourhood
from retrieval.space import Queries, Space


def score(space: Space, state: State, queries: Queries, k: int, power: float) -> np.ndarray:
    """Search again from the mean of the query and its neighbours, each weighted by its cosine to this power."""
    near = query_neighbours(queries, k).rows
    expanded = []
    for view, own in zip(space.views, queries.vectors, strict=True):
        members = np.concatenate([own[:, None], view.matrix[near]], axis=1)
        lengths = np.linalg.norm(members, axis=2)
        cosines = np.einsum("qmd,qd->qm", members, unit_rows(own)) / np.where(lengths > 0, lengths, 1)
        weights = np.maximum(cosines, 0) ** np.float32(power)
        weights[:, 0] = 1
        # A mean is shorter than its members. Restoring their length keeps unit vectors at unit length.
        length = (weights * lengths).sum(axis=1, keepdims=True) / weights.sum(axis=1, keepdims=True)
        expanded.append(unit_rows(np.einsum("qm,qmd->qd", weights, members)) * length)
    return 1 / (1 + space.distances(expanded))


def tune(space: Space) -> dict[str, Value]:
    return {"k": min(neighbourhood(space).size, 10)}


register(
    Ranker(
        name="qe",
        summary="Query expansion: searches again from the mean of the query and its best matches.",
        params=(
            Param("k", 10, "Matches that join the query; follows the collection unless given", 1, 200),
            Param("power", 3.0, "0 counts them all alike; more favours the closest", 0, 100),
        ),
        score=score,
        tune=tune,
    )
)
