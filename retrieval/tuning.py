"""Fills in what a configuration leaves to the collection: fusion weights and a ranker's scale. It uses no labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retrieval import registry
from retrieval.config import Config
from retrieval.registry import Distance
from retrieval.space import Space, View


def space_of(config: Config, matrices: Sequence[np.ndarray]) -> Space:
    imposed = config.ranker.method.distance if config.ranker else None
    return Space(
        [
            View(matrix, registry.find(Distance, imposed or f.distance), 1.0 if f.weight is None else f.weight)
            for f, matrix in zip(config.features, matrices, strict=True)
        ]
    )


def tuned(config: Config, matrices: Sequence[np.ndarray]) -> Config:
    return replace(config, text=config.expanded)
