"""Re-ranking by k-reciprocal encoding (Zhong, Zheng, Cao and Li, 2017), on sparse matrices.

An image's code is a distribution over the neighbours that return its interest. Codes are compared by Jaccard distance.
"""

from functools import partial
from typing import Any

import numpy as np

from retrieval import parallel
from retrieval.jit import kernel
from retrieval.neighbours import collection_neighbours, query_neighbours
from retrieval.registry import Param, Ranker, State, Value, register
from retrieval.scale import neighbourhood
from retrieval.space import REFERENCE_ROWS, Queries, Space

Sparse = Any  # scipy.sparse.csr_array, which is imported only when this ranker runs


def fit(space: Space, k1: int, k2: int, mix: float) -> State:
    from scipy.sparse import vstack

    near = collection_neighbours(space, max(k1, k2))
    lists = np.column_stack([np.arange(len(space)), near.rows])
    cores = _reciprocal(lists[:, : round(k1 / 2) + 1])
    members = _widened(_reciprocal(lists[:, : k1 + 1]), cores)
    blocks = parallel.blocks(np.arange(len(space)), 32)
    codes = vstack(list(parallel.run(partial(_encode_rows, space, members), blocks, "Encoding neighbourhoods")))
    smoothed = _marks(lists[:, :k2], len(space)) @ codes / min(k2, len(space))
    radii = near.distances[:, :k1].max(axis=1, initial=0)
    matrices = {"cores": cores, "codes": codes, "smoothed": smoothed, "holders": smoothed.T.tocsr()}
    return {"radii": radii} | {
        f"{name}.{part}": getattr(matrix, part) for name, matrix in matrices.items() for part in _PARTS
    }


def score(space: Space, state: State, queries: Queries, k1: int, k2: int, mix: float) -> np.ndarray:
    distances = queries.distances
    relative = _relative(distances, distances[:, :REFERENCE_ROWS])
    codes = _stored(state, "smoothed")[np.maximum(queries.rows, 0)].toarray()
    if (outside := queries.rows < 0).any():
        codes[outside] = _encode_outside(state, queries, relative, k1, k2)[outside]
    shared = _shared_mass(codes, *(state[f"holders.{part}"] for part in _PARTS))
    return 1 / (1 + (1 - mix) * (1 - shared / (2 - shared)) + mix * relative)


_PARTS = ("data", "indices", "indptr")


def _stored(state: State, name: str) -> Sparse:
    from scipy.sparse import csr_array

    return csr_array(tuple(state[f"{name}.{part}"] for part in _PARTS), shape=(len(state["radii"]),) * 2)


def _marks(lists: np.ndarray, columns: int, values: np.ndarray | None = None) -> Sparse:
    """A row for each list, with 1, or the given values, in the listed columns."""
    from scipy.sparse import csr_array

    data = (np.ones(lists.shape) if values is None else values).astype(np.float32).ravel()
    return csr_array((data, lists.flatten(), np.arange(len(lists) + 1) * lists.shape[1]), shape=(len(lists), columns))


def _reciprocal(lists: np.ndarray) -> Sparse:
    listed = _marks(lists, len(lists))
    return listed.multiply(listed.T).tocsr()


def _widened(members: Sparse, cores: Sparse) -> Sparse:
    """Add each member's own small neighbourhood, if more than two thirds of it is there already."""
    agreeing = (members @ cores.T).multiply(members).tocsr()
    agreeing.data = (3 * agreeing.data > 2 * np.diff(cores.indptr)[agreeing.indices]).astype(np.float32)
    return ((members + agreeing @ cores) > 0).tocsr()


def _relative(distances: np.ndarray, reference: np.ndarray) -> np.ndarray:
    farthest = reference.max(axis=1, keepdims=True)
    return np.square(distances / np.where(farthest > 0, farthest, 1))


def _encode_rows(space: Space, members: Sparse, rows: np.ndarray) -> Sparse:
    codes, vectors = members[rows].tocoo(), space.vectors_at(rows)
    columns, places = np.unique(codes.col, return_inverse=True)
    relative = _relative(space.distances(vectors, columns), space.distances(vectors, slice(REFERENCE_ROWS)))
    weights = np.exp(-np.minimum(relative[codes.row, places], 50))
    codes.data = (weights / np.bincount(codes.row, weights)[codes.row]).astype(np.float32)
    return codes.tocsr()


def _encode_outside(state: State, queries: Queries, relative: np.ndarray, k1: int, k2: int) -> np.ndarray:
    """A new image's neighbour is reciprocal if the image would enter its list."""
    count, near = len(state["radii"]), query_neighbours(queries, max(k1, k2))
    rows, distances = near.rows[:, :k1], near.distances[:, :k1]
    members = _widened(_marks(rows, count, distances <= state["radii"][rows]), _stored(state, "cores"))
    weights = members.toarray() * np.exp(-relative)
    own = weights / (weights.sum(axis=1, keepdims=True) + 1)  # the 1 is its weight on itself, which no code shares
    return (own + (_marks(near.rows[:, : k2 - 1], count) @ _stored(state, "codes")).toarray()) / min(k2, count + 1)


@kernel
def _shared_mass(codes: np.ndarray, values: np.ndarray, holders: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Σₜ min(code[t], stored[j, t]) for every image j, visiting only those that hold some of t."""
    shared = np.zeros(codes.shape, np.float32)
    for query in range(len(codes)):
        for column in range(codes.shape[1]):
            if codes[query, column] > 0:
                for entry in range(starts[column], starts[column + 1]):
                    shared[query, holders[entry]] += min(codes[query, column], values[entry])
    return shared


def tune(space: Space) -> dict[str, Value]:
    size, grouped = neighbourhood(space)
    return {"k1": size + 1, "k2": max(1, size // 2)} if grouped else {"k1": 2 * size, "k2": max(1, size // 2)}


register(
    Ranker(
        name="kreciprocal",
        summary="Images are alike when they share neighbours that list them in return.",
        params=(
            Param("k1", 20, "Neighbours tested for reciprocity; follows the collection unless given", 1, 100),
            Param("k2", 6, "Images whose codes are averaged; follows the collection unless given", 1, 50),
            Param("mix", 0.3, "The share of the plain distance in the result", 0, 1),
        ),
        fit=fit,
        score=score,
        tune=tune,
    )
)
