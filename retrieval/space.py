"""A collection's vectors under one or more features, and the distance that they amount to."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from retrieval import cache
from retrieval.registry import Distance

REFERENCE_ROWS = 1024
"""How many images a query is compared with to find the spread of its distances."""


@dataclass(frozen=True, eq=False)
class View:
    """The collection under one feature."""

    matrix: np.ndarray
    distance: Distance
    weight: float = 1.0

    @cached_property
    def _prepared(self) -> np.ndarray:
        return self.distance.prepare(self.matrix)

    @cached_property
    def key(self) -> str:
        return cache.digest(self.matrix, self.distance.name, self.distance.version)

    def distances(self, vectors: np.ndarray, rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        return self.distance.pairwise(self.distance.prepare(vectors), self._prepared[rows])


@dataclass(frozen=True, eq=False)
class Space:
    views: Sequence[View]

    def __len__(self) -> int:
        return len(self.views[0].matrix)

    @cached_property
    def key(self) -> str:
        return cache.digest([(view.key, view.weight) for view in self.views])

    def vectors_at(self, rows: np.ndarray | slice) -> list[np.ndarray]:
        return [view.matrix[rows] for view in self.views]

    def distances(self, vectors: Sequence[np.ndarray], rows: np.ndarray | slice = slice(None)) -> np.ndarray:
        """float32 (queries, items), to the whole collection or to some of its rows.

        Several features are fused by a weighted mean of their distances, each in units of its spread for that query.
        """
        if len(self.views) == 1:
            return self.views[0].distances(vectors[0], rows)
        fused = np.zeros((1, 1), np.float32)
        total_weight = sum(view.weight for view in self.views)
        for view, queries in zip(self.views, vectors, strict=True):
            if view.weight:
                distances = view.distances(queries, rows)
                whole = distances.shape[1] == len(self)
                sample = distances[:, :REFERENCE_ROWS] if whole else view.distances(queries, slice(REFERENCE_ROWS))
                distances *= np.float32(view.weight / total_weight) / spread(sample)
                distances += fused
                fused = distances
        return fused


def spread(distances: np.ndarray) -> np.ndarray:
    """(queries, 1): the mean absolute deviation of each row, which a few close matches hardly move."""
    mean = distances.mean(axis=1, keepdims=True)
    deviation = np.abs(distances - mean).mean(axis=1, keepdims=True)
    return np.where(deviation > 1e-5 * mean, deviation, np.where(mean > 0, mean, 1))


@dataclass(frozen=True, eq=False)
class Queries:
    """A block of queries. Slicing gives a smaller block."""

    space: Space
    vectors: list[np.ndarray]
    """A matrix for each feature."""
    rows: np.ndarray
    """Each query's row in the collection, or -1 if it comes from outside."""

    @classmethod
    def at(cls, space: Space, rows: Sequence[int] | np.ndarray) -> Queries:
        chosen = np.asarray(rows, np.intp)
        return cls(space, space.vectors_at(chosen), chosen)

    def __len__(self) -> int:
        return len(self.rows)

    def __getitem__(self, part: slice | np.ndarray) -> Queries:
        return Queries(self.space, [matrix[part] for matrix in self.vectors], self.rows[part])

    @cached_property
    def distances(self) -> np.ndarray:
        """(queries, items). Do not modify it."""
        return self.space.distances(self.vectors)
