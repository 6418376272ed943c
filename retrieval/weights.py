"""Weighs the features of a fusion without labels.

The other features' best matches stand in for ground truth. A feature earns weight as in Fisher's discriminant: by how
close it finds those matches, over the variance of that closeness.
"""

from collections.abc import Sequence

import numpy as np

from retrieval.neighbours import smallest
from retrieval.space import REFERENCE_ROWS, View, spread

_MATCHES = 5
_LIST = 10


def agreement_weights(views: Sequence[View]) -> np.ndarray:
    """A weight for each of two or more features, in no particular unit."""
    sample = slice(REFERENCE_ROWS)
    distances = [view.distances(view.matrix[sample], sample) for view in views]
    count = len(distances[0])
    if count <= 4 * _LIST:  # too few images to judge by
        return np.ones(len(views))
    closeness = [(own.mean(axis=1, keepdims=True) - own) / spread(own) for own in distances]
    total = sum(closeness)
    # When two features disagree, agreement cannot say which is right. With more witnesses, it can.
    self_reliance = 1 / (len(views) - 1) ** 2
    weights = []
    for own_distances, own in zip(distances, closeness, strict=True):
        matches, _ = smallest(own - total, _MATCHES, np.arange(count))
        found = np.take_along_axis(own, matches, axis=1)
        weights.append((max(found.mean(), 0) + 0.1) / (found.var() + 0.5) * _structure(own_distances) ** self_reliance)
    return np.array(weights)


def _structure(distances: np.ndarray) -> float:
    """Near 0 for noise, whose neighbours are strangers to each other, and for a feature with few dimensions to it."""
    count = len(distances)
    rows, nearest = smallest(distances, 2 * _LIST, np.arange(count))
    lists = rows[:, :_LIST]
    acquainted = (lists[lists][..., None] == lists[:, None, None]).any(axis=3).mean()
    # In d dimensions, a list half as long reaches 2^(−1/d) as far.
    reach = np.median(nearest[:, _LIST - 1] / np.maximum(nearest[:, -1], 1e-30))
    return float(max(acquainted - _LIST / count, 0.01) ** 2 * reach**16)
