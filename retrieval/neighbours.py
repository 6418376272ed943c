"""Each image's nearest others."""

from functools import partial
from typing import NamedTuple

import numpy as np

from retrieval import cache, parallel
from retrieval.jit import kernel
from retrieval.registry import State
from retrieval.space import Queries, Space

EXACT_UP_TO = 12_000
_STORED = 32  # one stored list serves every smaller k


class Neighbours(NamedTuple):
    rows: np.ndarray
    """int32 (images, k), nearest first, without the image itself."""
    distances: np.ndarray


def is_large(images: int) -> bool:
    """Whether a collection's neighbours are approximate, and its diffusion truncated."""
    return images > EXACT_UP_TO


def collection_neighbours(space: Space, k: int) -> Neighbours:
    """The k nearest others of every image, or all others if there are fewer."""
    depth = min(max(k, _STORED), len(space) - 1)
    approximate = is_large(len(space))
    key = cache.digest("neighbours", 2, space.key, depth, approximate)
    found = cache.remember(key, lambda: _search(space, depth, approximate))
    return Neighbours(found["rows"][:, :k], found["distances"][:, :k])


def query_neighbours(queries: Queries, k: int) -> Neighbours:
    """The k images nearest to each query, other than the query itself."""
    distances = queries.distances
    return Neighbours(
        *smallest(distances, max(min(k, distances.shape[1] - (queries.rows >= 0).any()), 0), queries.rows)
    )


@kernel
def smallest(distances: np.ndarray, k: int, excluded: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns and values of the k smallest entries of each row but one. The earlier column wins a tie."""
    columns = np.zeros((len(distances), k), np.int32)
    values = np.empty((len(distances), k), np.float32)
    for row in range(len(distances) if k else 0):
        filled, worst = 0, np.float32(np.inf)
        for column in range(distances.shape[1]):
            value = distances[row, column]
            if (value < worst or filled < k) and column != excluded[row]:
                place = min(filled, k - 1)
                while place and values[row, place - 1] > value:
                    values[row, place], columns[row, place] = values[row, place - 1], columns[row, place - 1]
                    place -= 1
                values[row, place], columns[row, place] = value, column
                filled += 1
                worst = values[row, min(filled, k) - 1]
    return columns, values


def _search(space: Space, k: int, approximate: bool) -> State:
    if approximate:
        from retrieval.candidates import candidate_groups

        groups = candidate_groups(space, k)
    else:
        groups = [Group(rows, slice(None)) for rows in parallel.blocks(np.arange(len(space)), 32)]
    found = Neighbours(np.empty((len(space), k), np.int32), np.empty((len(space), k), np.float32))
    results = parallel.run(partial(_among_candidates, space, k), groups, "Finding neighbours")
    for group, (rows, distances) in zip(groups, results, strict=True):
        found.rows[group.rows], found.distances[group.rows] = rows, distances
    return found._asdict()


class Group:
    """Images whose neighbours are sought among the same sorted candidates, which include them."""

    def __init__(self, rows: np.ndarray, candidates: np.ndarray | slice) -> None:
        self.rows, self.candidates = rows, candidates

    def __len__(self) -> int:
        return len(self.rows)


def _among_candidates(space: Space, k: int, group: Group) -> Neighbours:
    candidates = np.arange(len(space))[group.candidates]
    distances = space.distances(space.vectors_at(group.rows), group.candidates)
    columns, nearest = smallest(distances, k, np.searchsorted(candidates, group.rows))
    return Neighbours(candidates[columns], nearest)
