"""Reciprocal rank fusion (Cormack, Clarke and Büttcher, 2009), with the features' weights."""

import numpy as np

from retrieval.registry import Param, Ranker, State, register
from retrieval.space import Queries, Space


def score(space: Space, state: State, queries: Queries, offset: int) -> np.ndarray:
    """Σ weight / (offset + rank), over the features."""
    total = np.zeros((len(queries), len(space)), np.float32)
    for view, vectors in zip(space.views, queries.vectors, strict=True):
        total += np.float32(view.weight) / (offset + _ranks(view.distances(vectors)))
    return total


def _ranks(distances: np.ndarray) -> np.ndarray:
    """From 1. Equal distances share their best rank, so a feature that cannot tell images apart has no say."""
    order = distances.argsort(axis=1)
    rises = np.diff(np.take_along_axis(distances, order, axis=1), axis=1, prepend=np.float32(-1)) > 0
    ranks = np.empty_like(distances)
    places = np.arange(1, distances.shape[1] + 1, dtype=np.float32)
    np.put_along_axis(ranks, order, np.maximum.accumulate(rises * places, axis=1), axis=1)
    return ranks


register(
    Ranker(
        name="rrf",
        summary="Reciprocal rank fusion: each feature votes with its own ranked list.",
        params=(Param("offset", 60, "Added to every rank; less favours the top of each list", 0, 10_000),),
        score=score,
    )
)
