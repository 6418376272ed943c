"""Scores configurations on a dataset."""

from collections.abc import Iterable

from eval.dataset import Dataset
from eval.report import Report
from eval.scoring import build_index, score_index
from retrieval.config import Config, parse_config
from retrieval.errors import InputError
from retrieval.index import Index
from retrieval.vectors import prepare

MAX_SEEDS = 100
type Configs = str | Config | Iterable[str | Config]
type Seeds = int | Iterable[int]


def evaluate(
    dataset: Dataset, configs: Configs, metrics: str | Iterable[str] | None = None, seeds: Seeds = 1
) -> Report:
    """Score each configuration on every query.

    `metrics` are names such as `map`, `anmrr`, `p@20`, `r@20` and `ns`. `seeds` is how many runs to average,
    with seeds from 0, or a list of the seeds themselves.
    """
    names, parsed = dataset.metrics(metrics), parse_configs(configs)
    dataset.require_ground_truth()
    results = []
    for seed in seed_list(seeds):
        if len(parsed) > 1:
            prepare(dataset.collection, parsed, seed)
        results += [score_index(dataset, build_index(dataset, config, seed), names) for config in parsed]
    return Report(dataset, results, names)


def evaluate_index(
    dataset: Dataset, indexes: Index | Iterable[Index], metrics: str | Iterable[str] | None = None
) -> Report:
    """As `evaluate`, for one or more indexes of the dataset that are already built."""
    names = dataset.metrics(metrics)
    built = [indexes] if isinstance(indexes, Index) else indexes
    return Report(dataset, [score_index(dataset, index, names) for index in built], names)


def parse_configs(configs: Configs) -> list[Config]:
    """Each distinct configuration, so that a misspelt one is found before any work starts."""
    parsed = map(parse_config, [configs] if isinstance(configs, str | Config) else configs)
    if not (distinct := {str(config): config for config in parsed}):
        raise InputError("Name at least one configuration.")
    return list(distinct.values())


def seed_list(seeds: Seeds) -> list[int]:
    chosen = (
        range(seeds) if isinstance(seeds, int) else seeds if isinstance(seeds, range) else list(dict.fromkeys(seeds))
    )
    if not chosen or chosen[MAX_SEEDS:]:
        raise InputError(f"The number of seeds must be from 1 to {MAX_SEEDS}.")
    if bad := [seed for seed in chosen if not 0 <= seed < 2**32]:
        raise InputError(f"A seed must be from 0 to {2**32 - 1}, not {bad[0]}.")
    return [int(seed) for seed in chosen]
