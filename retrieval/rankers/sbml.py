"""Scatter-balance metric learning, after Liu, Feng and Qiao's angle linear discriminant embedding (2015).

A reconstruction. The PUD paper's printed distance grows with similarity, so this uses ‖Uᵀ(x − y)‖.
"""

import numpy as np

from retrieval.distances import l2
from retrieval.errors import InputError
from retrieval.norms import unit_rows
from retrieval.registry import Param, Ranker, State, register
from retrieval.space import Queries, Space
from retrieval.transforms.whiten import SAMPLE_ROWS, principal_axes

_SHORT_VECTOR = 200


def fit(space: Space, labels: np.ndarray, dims: int) -> State:
    if len(space.views) > 1:
        raise InputError("sbml learns a metric for one feature, so it cannot rank a fusion.")
    matrix = space.views[0].matrix
    if len(np.unique(labels[labels >= 0])) < 2:
        raise InputError("sbml needs labelled images of at least two classes.")
    dims = dims or (200 if matrix.shape[1] > _SHORT_VECTOR else 50)
    gains, axes = scatter_balance(matrix[labels >= 0].astype(np.float64), labels[labels >= 0])
    # Few labels leave most directions with no gain or loss. Those rank between the two, by the collection's variance.
    sample = matrix[:SAMPLE_ROWS] - matrix[:SAMPLE_ROWS].mean(axis=0)
    neutral, variances = principal_axes((sample - sample @ axes @ axes.T).astype(np.float32), dims)
    neutral = neutral[:, variances > 1e-9 * sample.var(axis=0).sum()]
    projection = np.hstack([axes[:, gains > 0], neutral, axes[:, gains < 0]])[:, :dims].astype(np.float32)
    return {"projection": projection, "projected": matrix @ projection}


def scatter_balance(vectors: np.ndarray, labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The non-zero eigenvalues of Sb − Sw, largest first, and their eigenvectors as columns."""
    classes, member_of, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    means = np.zeros((len(classes), vectors.shape[1]))
    np.add.at(means, member_of, vectors / sizes[member_of, None])
    within = unit_rows(vectors - means[member_of])
    between = unit_rows(means - vectors.mean(axis=0)) * np.sqrt(sizes)[:, None]
    # Solved within the span of the training vectors, which is far smaller than a VLAD vector.
    basis = np.linalg.qr(np.vstack([within, between]).T)[0]
    within, between = within @ basis, between @ basis
    gains, axes = np.linalg.eigh((between.T @ between - within.T @ within) / len(vectors))
    kept = np.flatnonzero(np.abs(gains) > 1e-9)[::-1]
    return gains[kept], basis @ axes[:, kept]


def score(space: Space, state: State, queries: Queries, dims: int) -> np.ndarray:
    distances = l2(queries.vectors[0] @ state["projection"], state["projected"])
    return 1 / (1 + distances)


register(
    Ranker(
        name="sbml",
        summary="Supervised: learns a distance from the labels of a few images.",
        params=(Param("dims", 0, "Directions kept; 0 takes 200, or 50 for vectors of up to 200 values", 0, 2048),),
        fit=fit,
        score=score,
        supervised=True,
        reconstruction=True,
    )
)
