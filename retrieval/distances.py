"""The general-purpose distances. A descriptor with a distance of its own keeps it in its own file.

They sum differences directly. A matrix product would leave equal vectors slightly apart and break their ties.
"""

import numpy as np

from retrieval.jit import Kernel, fast_kernel, inline
from retrieval.norms import unit_rows
from retrieval.registry import Distance, register

_TINY = np.float32(1e-30)


@inline
def sum_terms(term: Kernel, queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    """(queries, items): `term` summed over the columns of each pair, four items at a time to share the loads."""
    last = len(items) - 1
    sums = np.empty((len(queries), len(items)), np.float32)
    for first in range(0, len(items), 4):
        second, third, fourth = min(first + 1, last), min(first + 2, last), min(first + 3, last)
        for query in range(len(queries)):
            a = b = c = d = np.float32(0)
            for column in range(items.shape[1]):
                value = queries[query, column]
                a += term(value, items[first, column])
                b += term(value, items[second, column])
                c += term(value, items[third, column])
                d += term(value, items[fourth, column])
            sums[query, first], sums[query, second], sums[query, third], sums[query, fourth] = a, b, c, d
    return sums


@inline
def _absolute(x: float, y: float) -> float:
    return abs(x - y)


@inline
def _squared(x: float, y: float) -> float:
    return (x - y) * (x - y)


@inline
def _chi_squared(x: float, y: float) -> float:
    return (x - y) * (x - y) / max(abs(x) + abs(y), _TINY)  # type: ignore[operator]


@fast_kernel
def l1(queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    return sum_terms(_absolute, queries, items)


@fast_kernel
def squared_l2(queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    return sum_terms(_squared, queries, items)


@fast_kernel
def chi2(queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    """Σ (x − y)² / (|x| + |y|). The absolute values let it serve signed descriptors such as SCD."""
    return sum_terms(_chi_squared, queries, items)


def l2(queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    squares = squared_l2(queries, items)
    return np.sqrt(squares, out=squares)


def cosine(queries: np.ndarray, items: np.ndarray) -> np.ndarray:
    """1 − cosine, for rows that `_on_sphere` has prepared."""
    return squared_l2(queries, items) / 2


def _on_sphere(matrix: np.ndarray) -> np.ndarray:
    """Unit rows, with an axis of their own for rows of zeros, which would otherwise be close to everything."""
    return np.column_stack([unit_rows(matrix), ~matrix.any(axis=1)])


GENERAL = (
    register(Distance(name="l1", summary="Sum of absolute differences.", pairwise=l1)),
    register(Distance(name="l2", summary="Euclidean distance.", pairwise=l2)),
    register(
        Distance(name="cosine", summary="One minus the cosine of the angle.", pairwise=cosine, prepare=_on_sphere)
    ),
    register(Distance(name="chi2", summary="Squared differences relative to the size of each bin.", pairwise=chi2)),
)
