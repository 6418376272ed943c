"""Fills in what a configuration leaves to the collection: fusion weights and a ranker's scale. It uses no labels."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from retrieval import cache, registry
from retrieval.config import Config, Step
from retrieval.registry import Distance, Ranker
from retrieval.space import Space, View
from retrieval.weights import agreement_weights


def space_of(config: Config, matrices: Sequence[np.ndarray]) -> Space:
    imposed = config.ranker.method.distance if config.ranker else None
    return Space(
        [
            View(matrix, registry.find(Distance, imposed or f.distance), 1.0 if f.weight is None else f.weight)
            for f, matrix in zip(config.features, matrices, strict=True)
        ]
    )


def tuned(config: Config, matrices: Sequence[np.ndarray]) -> Config:
    """The explicit configuration. Building with it gives the same index."""
    config = _with_weights(config, space_of(config, matrices))
    if (ranker := config.ranker) and ranker.method.tune and len(ranker.given) < len(ranker.params):
        config = replace(config, ranker=tuned_ranker(ranker, space_of(config, matrices)))
    return replace(config, text=config.expanded)


def tuned_ranker(ranker: Step[Ranker], space: Space) -> Step[Ranker]:
    return replace(ranker, given={**ranker.method.tune(space), **ranker.given}) if ranker.method.tune else ranker


def _with_weights(config: Config, space: Space) -> Config:
    """Weights that were not given are learned, and average 1."""
    free = np.array([feature.weight is None for feature in config.features])
    if free.sum() < 2:
        return config
    key = cache.digest("weights", 2, [view.key for view in space.views])
    learned = cache.remember(key, lambda: {"weights": agreement_weights(space.views)})["weights"]
    learned = learned * [feature.descriptor.method.trust for feature in config.features]
    learned = learned / learned[free].mean() if learned[free].any() else np.ones(len(free))
    features = (
        replace(feature, weight=round(float(weight), 2)) if feature.weight is None else feature
        for feature, weight in zip(config.features, learned, strict=True)
    )
    return replace(config, features=tuple(features))
