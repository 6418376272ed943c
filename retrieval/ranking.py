"""Turns a ranker's scores into whole ranked lists."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from retrieval.space import Queries

_SIGN = np.int32(0x7FFFFFFF)


@dataclass(frozen=True)
class Ranking:
    """The whole collection in order, for a block of queries."""

    order: np.ndarray
    """int32 (queries, images): rows of the collection, best first."""
    _scores: np.ndarray | None
    _queries: Queries
    _pinned: Sequence[Sequence[int]]

    def scores(self, query: int, depth: int | None = None) -> np.ndarray:
        """The scores of one query's list, never rising. A plain distance d scores 1 / (1 + d)."""
        leading = self.order[query, :depth]
        if self._scores is None:
            every = 1 / (1 + self._queries.distances[query].astype(np.float64))
        else:
            every = np.maximum(self._scores[query], 0).astype(np.float64)
        values = every[leading]
        values[: len(self._pinned[query])] = every.max()
        return np.minimum.accumulate(values)


def order_by(
    scores: np.ndarray | None, queries: Queries, first: Sequence[Sequence[int]], last: Sequence[int] = ()
) -> Ranking:
    """Order by score, then by distance where there is none. Each query's `first` rows lead, and `last` rows trail.

    Ties fall to the collection's own order, which is that of a hash.
    """
    if scores is None:
        cost = queries.distances.copy()
    else:
        cost = np.negative(scores, order="C", dtype=np.float32)
        if not (reached := cost < 0).all():
            np.copyto(cost, queries.distances, where=~reached)
    # A float's bits sort as an integer once a negative one's are turned round. With the row in the low half of
    # the key, one vectorised sort does the work of a stable argsort in a fraction of its time.
    bits = cost.view(np.int32)
    bits ^= (bits >> 31) & _SIGN
    bits[:, list(last)] = _SIGN
    for query, rows in enumerate(first):
        bits[query, list(rows)] = ~_SIGN + np.arange(len(rows))
    keys = bits.astype(np.int64)
    keys <<= 32
    keys |= np.arange(keys.shape[1])
    keys.sort(axis=1)
    return Ranking(keys.astype(np.int32), scores, queries, first)
