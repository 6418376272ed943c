"""The neighbour graph of manifold ranking, and the solver of (I − αS) f = y."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from retrieval.jit import kernel
from retrieval.neighbours import Neighbours, is_large, query_neighbours
from retrieval.registry import State
from retrieval.space import Queries

TOLERANCE = 1e-6
TRUNCATION = 5e-5
"""In a large graph, a share of the starting score that is too small to be passed on."""
_MAX_SWEEPS = 1000

type Falloff = Callable[[np.ndarray], np.ndarray]


class Graph(NamedTuple):
    """S = D^-½ W D^-½ in compressed rows, and what a new query needs to join it."""

    starts: np.ndarray
    links: np.ndarray
    weights: np.ndarray
    degrees: np.ndarray
    scales: np.ndarray

    @classmethod
    def stored_in(cls, state: State, prefix: str = "") -> Graph:
        return cls(*(state[prefix + name] for name in cls._fields))


def gaussian(ratios: np.ndarray) -> np.ndarray:
    return np.exp(-ratios)


def link(neighbours: Neighbours, sigma: float = 0, falloff: Falloff = gaussian) -> Graph:
    """Join each image to its neighbours with weight falloff(d²/σᵢσⱼ), and symmetrise by the mean.

    σᵢ is the mean distance to i's neighbours. A positive `sigma` gives the fixed form d²/2σ².
    """
    count, k = neighbours.rows.shape
    scales = _scales(neighbours, sigma)
    affinities = falloff(_ratios(neighbours, scales, scales)).ravel() / 2
    sources, targets = np.repeat(np.arange(count), k), neighbours.rows.ravel().astype(np.intp)
    pairs, pair_of = np.unique(
        np.concatenate([sources * count + targets, targets * count + sources]), return_inverse=True
    )
    weights = np.bincount(pair_of, np.tile(affinities, 2))
    sources, targets = np.divmod(pairs[weights > 0], count)
    weights = weights[weights > 0]
    degrees = np.bincount(sources, weights, count).astype(np.float64)
    normalised = weights / np.sqrt(degrees[sources]) / np.sqrt(degrees[targets])
    starts = np.searchsorted(sources, np.arange(count + 1))
    return Graph(starts, targets.astype(np.int32), normalised.astype(np.float32), degrees, scales)


def seeds(graph: Graph, queries: Queries, k: int, sigma: float = 0, falloff: Falloff = gaussian) -> np.ndarray:
    """y for each query, as (queries, images): its own node, or from outside the links that it would have."""
    start = np.zeros((len(queries), len(graph.degrees)), np.float32)
    inside = queries.rows >= 0
    start[inside, queries.rows[inside]] = 1
    if not inside.all():
        near = Neighbours(*(part[~inside] for part in query_neighbours(queries, k)))
        affinities = falloff(_ratios(near, _scales(near, sigma), graph.scales))
        degrees = np.sqrt(graph.degrees[near.rows] + affinities) * np.sqrt(affinities.sum(axis=1, keepdims=True))
        start[np.flatnonzero(~inside)[:, None], near.rows] = affinities / np.where(degrees > 0, degrees, 1)
    return start


def spread_from(graph: Graph, start: np.ndarray, alpha: float) -> np.ndarray:
    """(I − αS)⁻¹ y for each row y of `start`. A row's answer does not depend on the rows beside it."""
    if is_large(len(graph.degrees)):
        return spread_nearby(graph, start, alpha, TRUNCATION)
    # Young's best over-relaxation factor, as the spectral radius of αS is α.
    omega = np.float32(2 / (1 + np.sqrt(1 - alpha**2)))
    matrix = graph.starts, graph.links, graph.weights, np.float32(alpha), omega
    return _relax(*matrix, np.ascontiguousarray(start.T), None if len(start) == 1 else len(start)).T


def spread_nearby(graph: Graph, start: np.ndarray, alpha: float, truncation: float) -> np.ndarray:
    """As `spread_from`, but a score below this share of the starting total goes no further."""
    return _push(graph.starts, graph.links, graph.weights, np.float32(alpha), truncation, start.copy())


def _scales(neighbours: Neighbours, sigma: float) -> np.ndarray:
    if sigma or not neighbours.rows.shape[1]:
        return np.full(len(neighbours.rows), np.sqrt(2) * sigma)
    return neighbours.distances.mean(axis=1, dtype=np.float64)


def _ratios(neighbours: Neighbours, own_scales: np.ndarray, scales: np.ndarray) -> np.ndarray:
    products = own_scales[:, None] * scales[neighbours.rows]
    return np.square(neighbours.distances, dtype=np.float64) / np.maximum(products, 1e-200)


@kernel
def _relax(
    starts: np.ndarray,
    links: np.ndarray,
    weights: np.ndarray,
    alpha: float,
    omega: float,
    start: np.ndarray,
    several: int | None,
) -> np.ndarray:
    """Successive over-relaxation of (images, lanes) systems. Each stops once none of its scores moves.

    `several` is the number of lanes, or None for one, which is then compiled without the loops over them.
    """
    count, lanes = len(start), 1 if several is None else several
    scores = np.zeros((count, lanes), np.float32)
    inflow, moved, peak, rate = np.zeros((4, lanes), np.float32)
    rate[:] = omega
    for _ in range(_MAX_SWEEPS):
        for node in range(count):
            edges = range(np.uint64(starts[node]), np.uint64(starts[node + 1]))
            if lanes == 1:  # the same sums, kept in a register
                total = np.float32(0)
                for edge in edges:
                    total += weights[edge] * scores[np.uint32(links[edge]), 0]
                inflow[0] = total
            else:
                for edge in edges:
                    weight, neighbour = weights[edge], np.uint32(links[edge])
                    for lane in range(lanes):
                        inflow[lane] += weight * scores[neighbour, lane]
            for lane in range(lanes):
                step = rate[lane] * (start[node, lane] + alpha * inflow[lane] - scores[node, lane])
                scores[node, lane] += step
                moved[lane] = max(moved[lane], abs(step))
                peak[lane] = max(peak[lane], scores[node, lane])
                inflow[lane] = 0
        active = False
        for lane in range(lanes):
            if moved[lane] <= TOLERANCE * peak[lane]:
                rate[lane] = 0
            active |= rate[lane] > 0
            moved[lane] = 0
        if not active:
            break
    return scores


@kernel
def _push(
    starts: np.ndarray, links: np.ndarray, weights: np.ndarray, alpha: float, truncation: float, waiting: np.ndarray
) -> np.ndarray:
    """Pass scores on from node to node while they matter (Andersen, Chung and Lang, 2006).

    The work depends on α and the truncation, not on the size of the graph.
    """
    count = waiting.shape[1]
    scores = np.zeros(waiting.shape, np.float32)
    current, following = np.empty(count + 1, np.uint32), np.empty(count + 1, np.uint32)
    for query in range(len(waiting)):
        residual, score = waiting[query], scores[query]
        least, size = np.float32(truncation * residual.sum()), 0
        for node in range(count):
            current[size] = node
            size += residual[node] > least
        while size:
            queued = 0
            for node in current[:size]:
                amount, residual[node] = residual[node], 0
                score[node] += amount
                for edge in range(np.uint64(starts[node]), np.uint64(starts[node + 1])):
                    neighbour = np.uint32(links[edge])
                    before = residual[neighbour]
                    residual[neighbour] = before + alpha * amount * weights[edge]
                    following[queued] = neighbour
                    queued += (before <= least) & (residual[neighbour] > least)
            current, following, size = following, current, queued
        for node in range(count):
            score[node] += residual[node]
    return scores
