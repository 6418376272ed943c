"""What a feature learns from a collection, and how it then turns any image's vector into its final form."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from retrieval import cache, parallel
from retrieval.config import Feature, Step
from retrieval.description import finished
from retrieval.registry import State, Transform
from retrieval.vectors import allocate

_ROWS_PER_BLOCK = 2048


@dataclass(frozen=True)
class FeatureModel:
    feature: Feature
    codebook: np.ndarray | None
    states: list[State]
    """What each transform learned."""

    @classmethod
    def fit(cls, feature: Feature, codebook: np.ndarray | None, matrix: np.ndarray) -> tuple[FeatureModel, np.ndarray]:
        """Learn the transforms from a collection's vectors. Also returns those vectors, transformed."""
        matrix = _by_blocks(partial(finished, feature), matrix)
        states = []
        for step in feature.transforms:
            states.append(_fit_transform(step, matrix))
            matrix = _by_blocks(partial(_apply, step, states[-1]), matrix)
        return cls(feature, codebook, states), matrix

    def transform(self, matrix: np.ndarray) -> np.ndarray:
        matrix = _by_blocks(partial(finished, self.feature), matrix)
        for step, state in zip(self.feature.transforms, self.states, strict=True):
            matrix = _by_blocks(partial(_apply, step, state), matrix)
        return matrix


def _fit_transform(step: Step[Transform], matrix: np.ndarray) -> State:
    params = step.params | ({"size": step.size} if step.size else {})
    return cache.remember(cache.digest(step.key, matrix), lambda: step.method.fit(matrix, **params))


def _apply(step: Step[Transform], state: State, rows: np.ndarray) -> np.ndarray:
    return step.method.apply(rows, state)


def _by_blocks(function: Callable[[np.ndarray], np.ndarray], matrix: np.ndarray) -> np.ndarray:
    """Apply a function of rows without holding temporaries the size of the matrix."""
    blocks = parallel.blocks(matrix, _ROWS_PER_BLOCK)
    first = function(blocks[0])
    if first is blocks[0]:
        return np.ascontiguousarray(matrix, np.float32)
    result = allocate(len(matrix), first.shape[1])
    targets = parallel.blocks(result, _ROWS_PER_BLOCK)
    targets[0][:] = first
    for target, rows in zip(targets[1:], parallel.run(function, blocks[1:]), strict=True):
        target[:] = rows
    return result
