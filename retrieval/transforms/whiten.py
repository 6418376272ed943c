"""Principal components, partly whitened (Jégou and Chum, 2012)."""

import numpy as np

from retrieval.norms import unit_rows
from retrieval.registry import Param, State, Transform, register

SAMPLE_ROWS = 5000
_EXACT_SIDE = 600  # past this, a randomised range finder is much quicker than a full decomposition


def principal_axes(centred: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Up to `count` directions of greatest variance, as columns, and their variances. Null directions are left out."""
    rows, columns = centred.shape
    basis = None
    if columns > min(rows, _EXACT_SIDE):
        basis = centred.T
        if rows > 2 * count + 16:
            basis = basis @ np.random.default_rng(0).standard_normal((rows, 2 * count + 16), np.float32)
            for _ in range(3):
                basis = centred.T @ np.linalg.qr(centred @ basis)[0]
        basis = np.linalg.qr(basis)[0]
        centred = centred @ basis
    precise = centred.astype(np.float64)
    variances, axes = np.linalg.eigh(precise.T @ precise / rows)
    kept = np.flatnonzero(variances > max(variances[-1] * 1e-9, 1e-20))[::-1][:count]
    return axes[:, kept] if basis is None else basis @ axes[:, kept], variances[kept]


def fit(matrix: np.ndarray, size: int, power: float) -> State:
    sample = matrix[:SAMPLE_ROWS]
    mean = sample.mean(axis=0, dtype=np.float64).astype(np.float32)
    axes, variances = principal_axes(sample - mean, size)
    projection = axes * variances ** (-power / 2) if len(variances) else np.zeros((len(mean), 1))
    return {"mean": mean, "projection": projection.astype(np.float32)}


def whiten(matrix: np.ndarray, state: State) -> np.ndarray:
    return unit_rows((matrix - state["mean"]) @ state["projection"])


register(
    Transform(
        name="whiten",
        summary="Keeps the N main directions of the collection and evens out their spread.",
        size=Param("size", 96, "Directions kept, at most", 1, 2048),
        params=(Param("power", 0.5, "0 keeps each direction's spread; 1 makes them all equal", 0, 1),),
        fit=fit,
        apply=whiten,
    )
)
