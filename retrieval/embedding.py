"""Two-dimensional maps of a collection's vectors, after Figure 8 of the PUD paper."""

import numpy as np
from threadpoolctl import threadpool_limits

from retrieval.errors import InputError, unknown_name

EMBEDDINGS: dict[str, str] = {
    "lle": "Locally linear embedding: keeps how each image is blended from its neighbours. Best on one class",
    "ltsa": "Local tangent space alignment: joins the flat pieces fitted around each image. Best on one class",
    "mse": "Maximal similarity embedding (a reconstruction): the plane closest to the directions between neighbours",
    "pca": "Principal components: the plane of greatest variance",
    "tsne": "Stochastic neighbour embedding: keeps neighbours together and pulls clusters apart",
}

MIN_POINTS = 4
MIN_NEIGHBOURS = 3
MAX_FITTED = 2000
"""LLE and LTSA solve a dense eigenproblem, whose cost is cubic in the number of points."""


def embed(vectors: np.ndarray, method: str, *, neighbours: int = 6, seed: int = 0) -> np.ndarray:
    """Vectors (n, d) to float32 points (n, 2), by Euclidean distance.

    Equal vectors count once and share a point, and the order of the rows changes nothing. `neighbours` applies to
    lle, ltsa and mse, and is capped at the number of other points. Past 2,000 points, lle and ltsa fit a seeded
    sample and place each remaining point among its nearest in that sample.
    """
    if method not in EMBEDDINGS:
        raise unknown_name("embedding", method, EMBEDDINGS)
    if neighbours < MIN_NEIGHBOURS:
        raise InputError(f"A map needs at least {MIN_NEIGHBOURS} neighbours, not {neighbours}.")
    if vectors.ndim != 2 or not np.isfinite(vectors).all():
        raise InputError("A map needs a matrix of finite numbers, with a row for each image.")
    distinct, rows = np.unique(vectors, axis=0, return_inverse=True)
    if len(distinct) < MIN_POINTS:
        raise InputError(f"A map needs at least {MIN_POINTS} images whose vectors differ, not {len(distinct)}.")
    points = distinct - distinct.mean(axis=0, dtype=np.float64)
    points = np.pad(points, ((0, 0), (0, max(0, 2 - points.shape[1]))))
    return _embed_distinct(points, method, neighbours, seed).astype(np.float32)[rows.ravel()]


def _embed_distinct(points: np.ndarray, method: str, neighbours: int, seed: int) -> np.ndarray:
    from sklearn.decomposition import PCA
    from sklearn.manifold import TSNE, LocallyLinearEmbedding

    if method == "pca":
        return PCA(2, random_state=seed).fit_transform(points)
    if method == "tsne":
        with threadpool_limits(1, "openmp"):  # its threads spin for a minute when another job holds a core
            return TSNE(2, perplexity=min(30, (len(points) - 1) / 3), random_state=seed).fit_transform(points)
    if method == "mse":
        return _maximal_similarity(points, min(neighbours, len(points) - 1), seed)

    fitted = np.random.default_rng(seed).permutation(len(points)) < MAX_FITTED
    model = LocallyLinearEmbedding(
        n_neighbors=min(neighbours, fitted.sum() - 1),
        method="standard" if method == "lle" else "ltsa",
        eigen_solver="dense",
    )
    plane = np.empty((len(points), 2))
    plane[fitted] = model.fit_transform(points[fitted])
    if not fitted.all():
        plane[~fitted] = model.transform(points[~fitted])
    return plane


def _maximal_similarity(points: np.ndarray, neighbours: int, seed: int) -> np.ndarray:
    """Project on the plane with the largest summed squared cosine to the steps from each point to its neighbours.

    A reconstruction of Feng, Liu, Wu and Jin, "Maximal similarity embedding", Neurocomputing 99 (2013).
    """
    from sklearn.neighbors import NearestNeighbors
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd

    nearest = NearestNeighbors(n_neighbors=neighbours).fit(points).kneighbors(return_distance=False)
    steps = np.concatenate([normalize(points[column] - points).astype(np.float32) for column in nearest.T])
    _, _, axes = randomized_svd(steps, 2, random_state=seed)
    return points @ axes.T
