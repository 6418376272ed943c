"""The numbers behind "why this result": shared visual words, each feature's own verdict, and the graph's path."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from retrieval.collection import Collection
from retrieval.description import Picture, local_features
from retrieval.graph import Graph, gaussian, seeds
from retrieval.images import enlarge
from retrieval.index import Index
from retrieval.kmeans import nearest_words
from retrieval.model import FeatureModel
from retrieval.norms import unit_rows
from retrieval.rankers.diffusion import steep
from retrieval.space import Queries, Space
from retrieval.vectors import describe_picture


class Verdict(NamedTuple):
    """What one feature, by itself, makes of a result."""

    share: float
    """Of the fusion's total weight."""
    distance: float
    rank: int
    """From 1, by this feature's distance alone. Equal distances share the best rank."""


class Sampled(NamedTuple):
    boxes: np.ndarray
    """Rows of (x, y, width, height), as fractions of the image."""
    words: np.ndarray


class SharedWords(NamedTuple):
    query: Sampled
    result: Sampled
    words: np.ndarray
    """The words that bring the two images together, strongest first."""
    contributions: np.ndarray
    """What each of them adds to the cosine."""
    cosine: float
    """Between the images' weighted vectors, before any transform that mixes words, such as whitening."""


def picture_at(collection: Collection, row: int) -> Picture:
    return Picture.of_file(collection.paths[row], collection.digests[row])


def verdicts(index: Index, query: Queries, row: int) -> list[Verdict]:
    """One for each feature, in the order of the configuration."""
    total = sum(view.weight for view in index.space.views)
    found = []
    for view, vector in zip(index.space.views, query.vectors, strict=True):
        distances = view.distances(vector)[0]
        found.append(Verdict(view.weight / total, float(distances[row]), 1 + int((distances < distances[row]).sum())))
    return found


def shared_words(model: FeatureModel, query: Picture, result: Picture, seed: int) -> SharedWords:
    """Split the likeness of two images under a local feature among the words of its codebook."""
    assert model.codebook is not None
    mixing = (position for position, step in enumerate(model.feature.transforms) if step.size)
    kept = next(mixing, len(model.states))
    vectors = np.concatenate([describe_picture(p, model.feature, model.codebook, seed) for p in (query, result)])
    for step, state in zip(model.feature.transforms[:kept], model.states[:kept], strict=True):
        vectors = step.method.apply(vectors, state)
    by_word = unit_rows(vectors).prod(axis=0).reshape(len(model.codebook), -1).sum(axis=1)
    words = np.argsort(-by_word, kind="stable")[: np.count_nonzero(by_word > 0)]
    sampled = _sampled(model, query, seed), _sampled(model, result, seed)
    return SharedWords(*sampled, words, by_word[words], float(by_word.sum()))


def joined_vectors(space: Space, rows: Sequence[int]) -> np.ndarray:
    """One vector for each of these images, to draw a map from: its features side by side, each spread by its weight."""
    parts = [(view.matrix[list(rows)], view.weight) for view in space.views if view.weight]
    return np.hstack([part * (weight / (np.sqrt(part.var(axis=0).sum()) or 1)) for part, weight in parts])


def has_graph(index: Index) -> bool:
    return all(part in index.state for part in Graph._fields)


def neighbour_chain(index: Index, query: Queries, row: int) -> list[int]:
    """The rows along the strongest path to `row`, which ends it; empty if the graph has no path.

    A path's strength is the product of its links, each damped by the ranker's α, as its share of the score is.
    A query from the collection starts the path itself. One from outside enters at one of its neighbours.
    """
    from scipy.sparse import csr_array
    from scipy.sparse.csgraph import dijkstra

    assert index.explicit.ranker
    graph, params = Graph.stored_in(index.state), index.explicit.ranker.params
    falloff = steep if index.explicit.ranker.method.name == "diffusion" else gaussian
    entry = seeds(graph, query, params["k"], params.get("sigma", 0), falloff)[0]
    doors = np.flatnonzero(entry)
    if not len(doors):
        return []
    strengths = np.clip(graph.weights.astype(np.float64) * params.get("alpha", 1), 1e-300, 1 - 1e-9)
    costs = csr_array((-np.log(strengths), graph.links, graph.starts.astype(np.int32)), shape=(len(index),) * 2)
    # Links are symmetric, so one search from the result prices every way in.
    lengths, onward = dijkstra(costs, indices=row, return_predecessors=True)
    totals = lengths[doors] - np.log(entry[doors])
    if np.isinf(totals.min()):
        return []
    chain = [int(doors[totals.argmin()])]
    while chain[-1] != row:
        chain.append(int(onward[chain[-1]]))
    return chain


def _sampled(model: FeatureModel, picture: Picture, seed: int) -> Sampled:
    assert model.codebook is not None
    patches = local_features(picture, model.feature, seed).patches
    height, width = enlarge(picture.pixels, model.feature.descriptor.method.min_side).shape[:2]
    words = nearest_words(patches.vectors.astype(np.float32), model.codebook)
    return Sampled(patches.boxes / np.array([width, height, width, height]), words)
