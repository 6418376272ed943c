"""Scaling vectors to unit length."""

import numpy as np


def unit_rows(matrix: np.ndarray) -> np.ndarray:
    """Each row over its Euclidean length. A row of zeros stays as it is."""
    lengths = np.sqrt(np.einsum("ij,ij->i", matrix, matrix))[:, None]
    return matrix / np.where(lengths > 0, lengths, 1)


def signed_root(values: np.ndarray) -> np.ndarray:
    return np.copysign(np.sqrt(np.abs(values)), values)
