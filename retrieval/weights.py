"""Weighs the features of a fusion without labels."""

import numpy as np

from retrieval.neighbours import smallest
from retrieval.space import REFERENCE_ROWS, Space, spread

MATCHES = 5


def agreement_weights(space: Space) -> np.ndarray:
    rows = slice(REFERENCE_ROWS)
    closeness = []
    for view in space.views:
        distances = view.distances(view.matrix[rows], rows)
        closeness.append((distances.mean(axis=1, keepdims=True) - distances) / spread(distances))
    total = sum(closeness)
    weights = []
    for own in closeness:
        matches, _ = smallest(own - total, min(MATCHES, len(own) - 1), np.arange(len(own)))
        values = np.take_along_axis(own, matches, axis=1)
        weights.append(max(values.mean(), 0) / (values.var() + 0.5) if values.size else 1)
    return np.array(weights)
