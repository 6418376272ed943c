"""Scores many configurations, keeping each result as it arrives."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import groupby

from eval import store
from eval.dataset import Dataset
from eval.evaluation import Configs, Seeds, parse_configs, seed_list
from eval.report import Report
from eval.result import Result
from eval.scoring import build_index, score_index
from retrieval.config import Config
from retrieval.progress import track
from retrieval.vectors import prepare

TASK = "Sweep"
"""The progress task that counts a sweep's runs."""


class Cancelled(BaseException):
    """For a progress reporter to raise. Any ordinary exception counts as the failure of one configuration."""


def sweep(
    dataset: Dataset, configs: Configs, metrics: str | Iterable[str] | None = None, seeds: Seeds = 1
) -> Iterator[Result]:
    """Yield a result for each configuration and seed: first the stored ones, then the others as they finish.

    A run that fails yields a result with an `error`, and is tried again next time. To stop, stop iterating or raise
    `Cancelled` from the progress reporter; what has finished stays stored. `Report(dataset, results)` makes tables.
    """
    names, parsed = dataset.metrics(metrics), parse_configs(configs)
    dataset.require_ground_truth()
    pending: list[tuple[int, Config]] = []
    wanted = dict.fromkeys([*names, *dataset.metrics()])
    for seed in seed_list(seeds):
        for config in parsed:
            stored = store.recall(dataset, config, seed)
            if stored and stored.values.keys() >= wanted.keys():
                yield stored
            else:
                pending.append((seed, config))
                wanted |= dict.fromkeys(stored.values if stored else ())
    yield from track(_run(dataset, pending, list(wanted)), TASK, [1] * len(pending))


def sweep_report(
    dataset: Dataset, configs: Configs, metrics: str | Iterable[str] | None = None, seeds: Seeds = 1
) -> Report:
    """Run a sweep to its end. The report has the configurations in the order asked."""
    parsed, names = parse_configs(configs), dataset.metrics(metrics)
    places = {str(config): place for place, config in enumerate(parsed)}
    results = sorted(sweep(dataset, parsed, names, seeds), key=lambda result: (places[result.config], result.seed))
    return Report(dataset, results, names)


def _run(dataset: Dataset, pending: list[tuple[int, Config]], metrics: list[str]) -> Iterator[Result]:
    for (seed, _), runs in groupby(sorted(pending, key=_shared_work), _shared_work):
        configs = [config for _, config in runs]
        with suppress(Exception):  # the configuration at fault fails again below, by itself
            prepare(dataset.collection, configs, seed)
        for config in configs:
            try:
                result = score_index(dataset, build_index(dataset, config, seed), metrics)
            except Exception as error:
                reason = str(error) if isinstance(error, ValueError) else f"{type(error).__name__}: {error}"
                yield Result(config=str(config), seed=seed, error=reason)
            else:
                store.keep(dataset, config, result)
                yield result


def _shared_work(run: tuple[int, Config]) -> tuple[int, list[str]]:
    """Runs with the same sampler go together, so that one decode and one search for keypoints serve them all."""
    seed, config = run
    return seed, sorted({str(feature.sampler or feature.descriptor) for feature in config.features if feature.encoder})
