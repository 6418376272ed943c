"""Finds where the relevant images stand in ranked lists. Every metric is a function of those ranks."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from eval.truth import GroundTruth
from retrieval.jit import kernel

NS_DEPTH = 4


@dataclass(frozen=True, eq=False)
class Hits:
    """The ranks of the relevant images for a block of queries, one query after another."""

    ranks: np.ndarray
    """From 1, and rising within a query."""
    counts: np.ndarray
    """R: how many images are relevant to each query."""
    largest_count: int
    """The largest R of any query of the dataset, which bounds NMRR's window."""
    ns: np.ndarray
    """Hits among the first four with the query in the list, whatever the protocol."""

    @classmethod
    def find(cls, order: np.ndarray, truth: GroundTruth, positions: np.ndarray, query_counted: bool) -> Hits:
        """`order` has a whole ranked list of rows for each of the queries at `positions`."""
        counts = truth.others + (query_counted & (truth.rows >= 0))
        ranks, ns = _find(
            np.ascontiguousarray(order, np.int32),
            truth.rows[positions],
            truth.starts[truth.groups[positions]],
            truth.starts[truth.groups[positions] + 1],
            truth.members,
            query_counted,
        )
        return cls(ranks, counts[positions], int(counts.max()), ns)

    @cached_property
    def starts(self) -> np.ndarray:
        return np.cumsum(self.counts) - self.counts

    @cached_property
    def found(self) -> np.ndarray:
        """For each hit, how many its query has had so far, itself included."""
        return np.arange(1, len(self.ranks) + 1) - self.spread(self.starts)

    @cached_property
    def precisions(self) -> np.ndarray:
        return self.found / self.ranks

    def spread(self, per_query: np.ndarray) -> np.ndarray:
        return np.repeat(per_query, self.counts)

    def total(self, per_hit: np.ndarray) -> np.ndarray:
        return np.add.reduceat(per_hit, self.starts, dtype=np.float64)


@kernel
def _find(
    order: np.ndarray, own: np.ndarray, starts: np.ndarray, ends: np.ndarray, members: np.ndarray, counted: bool
) -> tuple[np.ndarray, np.ndarray]:
    relevant = np.zeros(order.shape[1], np.uint8)
    ranks = np.empty((ends - starts).sum() + 1, np.int32)
    ns = np.zeros(len(order))
    filled = 0
    for query in range(len(order)):
        for member in range(starts[query], ends[query]):
            relevant[members[member]] = 1
        outside = own[query] < 0  # it would stand first in its own list
        ns[query] = outside
        for place in range(min(NS_DEPTH - outside, order.shape[1])):
            ns[query] += relevant[order[query, place]]
        ignored = -1 if counted else own[query]
        last, rank = filled + ends[query] - starts[query] - (ignored >= 0), 0
        for place in range(order.shape[1]):
            row = order[query, place]
            if row != ignored:
                rank += 1
                ranks[filled] = rank  # kept only if it is a hit, which spares a branch that cannot be predicted
                filled += relevant[row]
                if filled == last:
                    break
        for member in range(starts[query], ends[query]):
            relevant[members[member]] = 0
    return ranks[:filled], ns
