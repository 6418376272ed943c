"""Intervals and tests on per-query values. Queries of one group rise and fall together, so groups are resampled."""

from collections.abc import Iterator

import numpy as np
from scipy.special import ndtr, stdtrit

CONFIDENCE = 0.95
RESAMPLES = 4000
SIGN_FLIPS = 2**14
SPLITS = 200
_DRAWS_PER_BLOCK = 2_000_000


def intervals(values: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """(runs, 2): a 95% interval for the mean of each row of (runs, queries), in which NaN stands for no value.

    A bootstrap over groups, with percentiles widened for a small number of them (Hesterberg, 2015).
    NaN if there is only one group.
    """
    sums, counts = _by_group(values, groups)
    size, rng = len(sums), np.random.default_rng(0)
    if size < 2:
        return np.full((len(values), 2), np.nan)
    means = []
    for draws in _block_sizes(RESAMPLES, size):
        drawn = rng.integers(size, size=(draws, size)) + size * np.arange(draws)[:, None]
        times = np.bincount(drawn.ravel(), minlength=drawn.size).reshape(drawn.shape).astype(np.float64)
        means.append(_ratio(times @ sums, times @ counts))
    tail = ndtr(np.sqrt(size / (size - 1)) * stdtrit(size - 1, (1 - CONFIDENCE) / 2))
    return np.nanquantile(np.concatenate(means), [tail, 1 - tail], axis=0).T


def paired_p_values(differences: np.ndarray, groups: np.ndarray) -> np.ndarray:
    """For each row of (pairs, queries), the two-sided p-value of a randomisation test that flips groups' signs.

    It is exact for up to 14 groups.
    """
    sums = _by_group(differences, groups)[0]
    size, rng = len(sums), np.random.default_rng(0)
    observed = np.abs(sums.sum(axis=0)) - 1e-9
    if 2**size <= SIGN_FLIPS:
        signs = (np.arange(2**size)[:, None] >> np.arange(size) & 1) * 2.0 - 1
        return (np.abs(signs @ sums) >= observed).mean(axis=0)
    as_large = sum(
        (np.abs((rng.integers(2, size=(draws, size), dtype=np.int8) * 2.0 - 1) @ sums) >= observed).sum(axis=0)
        for draws in _block_sizes(SIGN_FLIPS, size)
    )
    return np.asarray((as_large + 1) / (SIGN_FLIPS + 1))


def holm(p_values: np.ndarray) -> np.ndarray:
    """Holm's correction, which bounds the chance of any false finding among them."""
    order = np.argsort(p_values)
    corrected = np.empty(len(p_values))
    corrected[order] = np.maximum.accumulate(p_values[order] * np.arange(len(p_values), 0, -1))
    return np.minimum(corrected, 1)


def score_after_picking(values: np.ndarray, groups: np.ndarray) -> float:
    """Pick the highest row on half of the groups and score it on the others; the mean over many such splits."""
    sums, counts = _by_group(values, groups)
    if len(sums) < 2:
        return float("nan")
    half = np.random.default_rng(0).permuted(np.tile(np.arange(len(sums)) % 2, (SPLITS, 1)), axis=1)
    picking = np.vstack([half, 1 - half]).astype(np.float64)
    picked = np.nan_to_num(_ratio(picking @ sums, picking @ counts), nan=-np.inf).argmax(axis=1)
    scored = _ratio((1 - picking) @ sums, (1 - picking) @ counts)
    return float(np.nanmean(scored[np.arange(len(picked)), picked]))


def _by_group(values: np.ndarray, groups: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """(groups, runs): the sum of each group's values, and how many there are."""
    present = ~np.isnan(values)
    sums = np.column_stack([np.bincount(groups, row) for row in np.where(present, values, 0)])
    counts = np.column_stack([np.bincount(groups, row) for row in present])
    used = counts.any(axis=1)
    return sums[used], counts[used]


def _ratio(sums: np.ndarray, counts: np.ndarray) -> np.ndarray:
    return sums / np.where(counts > 0, counts, np.nan)


def _block_sizes(draws: int, groups: int) -> Iterator[int]:
    step = max(_DRAWS_PER_BLOCK // groups, 1)
    return (min(step, draws - start) for start in range(0, draws, step))
