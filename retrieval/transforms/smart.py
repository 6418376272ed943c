"""The eight SMART weightings of the SIMPLE paper. They are not scikit-learn's TF-IDF."""

from functools import partial
from itertools import product

import numpy as np

from retrieval.norms import unit_rows
from retrieval.registry import State, Weighting, register

_COUNT = {"n": "Raw counts", "l": "Log counts"}
_RARITY = {"n": "", "t": ", rare words favoured"}
_LENGTH = {"n": "", "c": ", scaled to unit length"}


def inverse_document_frequency(counts: np.ndarray) -> State:
    """log₁₀(images / images with the word), and 0 for an unused word."""
    frequency = sum(np.count_nonzero(counts[start : start + 4096], axis=0) for start in range(0, len(counts), 4096))
    return {"idf": np.where(frequency, np.log10(len(counts) / np.maximum(frequency, 1)), 0).astype(np.float32)}


def weigh(letters: str, counts: np.ndarray, state: State) -> np.ndarray:
    weights = np.log10(np.maximum(counts, 1)) + (counts > 0) if letters[0] == "l" else counts
    if letters[1] == "t":
        weights = weights * state["idf"]
    return unit_rows(weights) if letters[2] == "c" else weights


for count, rarity, length in product(_COUNT, _RARITY, _LENGTH):
    register(
        Weighting(
            name=count + rarity + length,
            summary=f"{_COUNT[count]}{_RARITY[rarity]}{_LENGTH[length]}.",
            fit=inverse_document_frequency if rarity == "t" else lambda counts: {},
            apply=partial(weigh, count + rarity + length),
        )
    )
