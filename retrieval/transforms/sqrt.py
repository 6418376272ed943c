"""The Hellinger mapping."""

import numpy as np

from retrieval.norms import signed_root, unit_rows
from retrieval.registry import State, Transform, register


def hellinger(matrix: np.ndarray, state: State) -> np.ndarray:
    """Signed square roots at unit length: for histograms, Euclidean distance becomes Hellinger's."""
    return unit_rows(signed_root(matrix))


register(Transform(name="sqrt", summary="Square roots, so that large bins do not drown small ones.", apply=hellinger))
