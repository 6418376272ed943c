"""Likely neighbours in a large collection, from faiss's inverted-file index. Exact distances then choose among them."""

import faiss
import numpy as np

from retrieval import parallel
from retrieval.neighbours import Group
from retrieval.norms import signed_root
from retrieval.space import Space, View
from retrieval.transforms.whiten import SAMPLE_ROWS, principal_axes

DIMENSIONS = 48
IMAGES_PER_CELL = 128
CELLS_PROBED = 24
CANDIDATES = 128


def candidate_groups(space: Space, k: int) -> list[Group]:
    """The images of each cell, with every candidate that the index offers to any of them."""
    points = np.hstack([_euclidean_proxy(view) for view in space.views if view.weight])
    index = faiss.IndexIVFFlat(faiss.IndexFlatL2(points.shape[1]), points.shape[1], 1 + len(points) // IMAGES_PER_CELL)
    index.cp.niter, index.cp.min_points_per_centroid, index.cp.max_points_per_centroid = 5, 1, 32
    index.train(points)
    index.add(points)
    index.nprobe = CELLS_PROBED
    cells = index.quantizer.assign(points, 1).ravel()
    members = np.split(np.argsort(cells, kind="stable"), np.cumsum(np.bincount(cells))[:-1])
    blocks = [rows for cell in members for rows in parallel.blocks(cell, IMAGES_PER_CELL)]

    def gather(rows: np.ndarray) -> Group:
        faiss.omp_set_num_threads(1)  # for this thread of the pool
        offered = index.search(points[rows], max(CANDIDATES, 2 * k))[1]
        # The first rows make sure of k others, even in a remote cell.
        return Group(rows, np.unique(np.concatenate([offered[offered >= 0], rows, np.arange(k + 1)])).astype(np.int32))

    return list(parallel.run(gather, blocks, "Finding candidates"))


def _euclidean_proxy(view: View) -> np.ndarray:
    """A few dimensions in which Euclidean distance follows the feature's own, scaled to its share of a fusion."""

    def mapped(rows: np.ndarray) -> np.ndarray:
        rows = view.distance.prepare(rows)
        return rows if view.distance.name in ("l2", "cosine") else signed_root(rows)

    sample = mapped(view.matrix[:SAMPLE_ROWS])
    mean = sample.mean(axis=0)
    axes, variances = principal_axes(sample - mean, DIMENSIONS)
    if not len(variances):
        return np.zeros((len(view.matrix), 1), np.float32)
    # Squared distances spread as the root of the summed squared variances.
    axes = (axes * np.sqrt(view.weight / np.linalg.norm(variances))).astype(np.float32)
    return np.vstack(list(parallel.run(lambda rows: (mapped(rows) - mean) @ axes, parallel.blocks(view.matrix, 2048))))
