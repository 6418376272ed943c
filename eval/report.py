"""Tables from the results of any number of configurations and seeds on one dataset."""

from collections.abc import Iterable
from functools import cached_property
from itertools import combinations
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from eval import statistics
from eval.dataset import Dataset
from eval.metrics import CURVE_DEPTH, RECALL_STEPS, direction
from eval.result import Result
from retrieval.errors import InputError, unknown_name

ALL_PAIRS_UP_TO = 10


class Best(NamedTuple):
    config: str
    score: float
    """On all queries, which flatters it, because they picked it."""
    held_out: float
    """What picking the best on half of the groups scores on the other half."""


class Report:
    """Means, per-query values, curves, costs and comparisons. Seeds of one configuration are averaged.

    `results` may be a part of a sweep. A `metric` argument defaults to `headline`.
    """

    def __init__(self, dataset: Dataset, results: Iterable[Result], metrics: str | Iterable[str] | None = None) -> None:
        self.dataset = dataset
        self.metrics = dataset.metrics(metrics)
        self.results = list(results)
        self.errors = {result.config: result.error for result in self.results if result.error}
        """Why each configuration that failed did."""
        self.runs: dict[str, list[Result]] = {}
        """The other configurations, in order, with a result for each seed."""
        for result in self.results:
            if result.config not in self.errors:
                if missing := [name for name in self.metrics if name not in result.values]:
                    raise InputError(f"{result.config} was not scored by {missing[0]}.")
                self.runs.setdefault(result.config, []).append(result)

    def __repr__(self) -> str:
        return "\n".join([self.dataset.summary, self.table.to_string(index=False), *self.notes])

    @property
    def configs(self) -> list[str]:
        return list(self.runs)

    @property
    def seeds(self) -> list[int]:
        return sorted({result.seed for result in self.results})

    @property
    def headline(self) -> str:
        return self.dataset.headline if self.dataset.headline in self.metrics else self.metrics[0]

    @property
    def table(self) -> pd.DataFrame:
        """A row for each configuration: `config`, each metric's mean, `queries`, and `marks` such as "supervised".

        With several seeds, `METRIC_sd` is the standard deviation of their means.
        """
        spreads = [f"{name}_sd" for name in self.metrics] if len(self.seeds) > 1 else []
        return pd.DataFrame(list(self._rows.values()), columns=["config", *self.metrics, *spreads, "queries", "marks"])

    @property
    def cost(self) -> pd.DataFrame:
        """Processor milliseconds to describe an image and to rank for a query, and the bytes kept for an image."""
        rows = [
            (
                config,
                1000 * np.mean([run.seconds_per_image for run in runs]),
                1000 * np.mean([run.seconds_per_query for run in runs]),
                runs[0].bytes_per_image,
            )
            for config, runs in self.runs.items()
        ]
        return pd.DataFrame(rows, columns=["config", "ms_per_image", "ms_per_query", "bytes_per_image"])

    @property
    def per_query(self) -> pd.DataFrame:
        """A row for each configuration and query: `config`, `query`, `class` and the metrics."""
        truth, count = self.dataset.truth, len(self.runs)
        table = pd.DataFrame(
            {
                "config": np.repeat(np.array(self.configs, object), len(truth)),
                "query": truth.ids * count,
                "class": [truth.names[group] for group in truth.groups] * count,
                **{name: self.values(name).ravel() for name in self.metrics},
            }
        )
        return table.dropna().reset_index(drop=True)

    @property
    def per_class(self) -> pd.DataFrame:
        """A row for each configuration and class: `config`, `class`, `queries` and the metrics."""
        grouped = self.per_query.sort_values("class", kind="stable").groupby(["config", "class"], sort=False)
        return grouped.agg(queries=("query", "size"), **{name: (name, "mean") for name in self.metrics}).reset_index()

    @property
    def precision_recall(self) -> pd.DataFrame:
        """Interpolated precision, with a row for each recall and a column for each configuration."""
        return self._curves("recall", pd.Index(np.arange(RECALL_STEPS + 1) / RECALL_STEPS, name="recall"))

    @property
    def precision_at_k(self) -> pd.DataFrame:
        """P@k, with a row for each k up to 100 and a column for each configuration."""
        return self._curves("rank", pd.RangeIndex(1, CURVE_DEPTH + 1, name="k")).head(len(self.dataset))

    @property
    def notes(self) -> list[str]:
        """Sentences that belong beside the figures."""
        notes = list(self.dataset.notes)
        marks = {mark for config in self.runs for mark in self.marks(config)}
        if "supervised" in marks:
            fate = "queries too" if self.dataset.protocol.training_queries else "not used as queries"
            notes.append(
                f"supervised: it learned from the labels of 5% of each class (at least two), which are {fate}."
            )
        if "reconstruction" in marks:
            notes.append("reconstruction: a method was rebuilt from an incomplete published description.")
        if "approximate" in marks:
            notes.append("approximate: neighbours came from an approximate index, as the collection is large.")
        for config, runs in self.runs.items():
            if "auto" in config.partition("@")[0].split("+"):
                notes += [f"{config} (seed {run.seed}) is {run.explicit}" for run in runs]
        return notes + [f"{config} failed: {error}" for config, error in self.errors.items()]

    def marks(self, config: str) -> list[str]:
        return self.runs[config][0].marks

    def label(self, config: str) -> str:
        """The configuration as it must be shown."""
        return f"{config} (supervised)" if self.runs[config][0].supervised else config

    def provenance(self, config: str) -> dict[str, Any]:
        """What it takes to repeat a configuration's run."""
        runs = [result for result in self.results if result.config == config]
        return {
            "explicit": runs[0].explicit,
            "dataset": self.dataset.title,
            "protocol": self.dataset.protocol.name,
            "seeds": [run.seed for run in runs],
            "fingerprint": self.dataset.fingerprint,
            "version": runs[0].version,
        }

    def only(self, configs: Iterable[str]) -> Report:
        """The report of some configurations, in that order."""
        return Report(self.dataset, [run for config in configs for run in self._runs_of(config)], self.metrics)

    def ranked(self, metric: str | None = None) -> list[str]:
        """The configurations, best first."""
        name = self._metric(metric)
        return sorted(self.runs, key=lambda config: -direction(name) * self._rows[config][name])

    def values(self, metric: str | None = None) -> np.ndarray:
        """(configurations, queries), in the order of `configs` and `dataset.queries`. NaN for a training image."""
        name, table = self._metric(metric), np.empty((len(self.runs), len(self.dataset.truth)))
        for row, runs in zip(table, self.runs.values(), strict=True):
            by_seed = np.array([run.values[name] for run in runs])
            scored = np.isfinite(by_seed).sum(axis=0)
            row[:] = np.nansum(by_seed, axis=0) / np.where(scored, scored, np.nan)
        return table

    def intervals(self, metric: str | None = None) -> pd.DataFrame:
        """`config`, `mean`, and the `low` and `high` ends of its 95% interval."""
        name = self._metric(metric)
        ends = statistics.intervals(self.values(name), self.dataset.truth.groups) if self.runs else np.empty((0, 2))
        return pd.DataFrame({"config": self.configs, "mean": self.table[name], "low": ends[:, 0], "high": ends[:, 1]})

    def compare(self, metric: str | None = None, against: str | None = None) -> pd.DataFrame:
        """Paired tests: `config`, `against`, their `difference` with `low` and `high`, `p` and `significant`.

        Every pair is tested, or each configuration against one; past ten, against the first. `p` is corrected for
        the number of tests by Holm's method. The intervals are not.
        """
        configs, values, groups = self.configs, self.values(metric), self.dataset.truth.groups
        if against or len(configs) > ALL_PAIRS_UP_TO:
            base = configs.index(self._runs_of(against)[0].config) if against else 0
            pairs = [(base, other) for other in range(len(configs)) if other != base]
        else:
            pairs = list(combinations(range(len(configs)), 2))
        table = pd.DataFrame([(configs[b], configs[a]) for a, b in pairs], columns=["config", "against"])
        if not pairs:
            return table.reindex(columns=[*table, "difference", "low", "high", "p", "significant"])
        differences = np.array([values[b] - values[a] for a, b in pairs])
        low, high = statistics.intervals(differences, groups).T
        p = statistics.holm(statistics.paired_p_values(differences, groups))
        significant = p < 1 - statistics.CONFIDENCE
        return table.assign(
            difference=np.nanmean(differences, axis=1), low=low, high=high, p=p, significant=significant
        )

    def wins(self, config: str, against: str, metric: str | None = None, count: int = 10) -> pd.DataFrame:
        """The queries on which one configuration beats another by most: `query`, `value`, `against` and `gain`."""
        name = self._metric(metric)
        ours, theirs = (self.only([each]).values(name)[0] for each in (config, against))
        gain = direction(name) * (ours - theirs)
        table = pd.DataFrame({"query": self.dataset.queries, "value": ours, "against": theirs, "gain": gain})
        return table[gain > 0].nlargest(count, "gain").reset_index(drop=True)

    def best(self, metric: str | None = None) -> Best:
        name = self._metric(metric)
        config, sign = self.ranked(name)[0], direction(name)
        held_out = sign * statistics.score_after_picking(sign * self.values(name), self.dataset.truth.groups)
        return Best(config, self._rows[config][name], held_out)

    @cached_property
    def _rows(self) -> dict[str, dict[str, Any]]:
        return {config: self._row(config) for config in self.runs}

    def _row(self, config: str) -> dict[str, Any]:
        runs = self.runs[config]
        row: dict[str, Any] = {"config": config, "marks": ", ".join(self.marks(config))}
        for name in self.metrics:
            means = [np.nanmean(run.values[name]) for run in runs]
            row |= {name: float(np.mean(means)), f"{name}_sd": np.std(means, ddof=1) if len(runs) > 1 else np.nan}
        return row | {"queries": int(np.isfinite(runs[0].values[self.metrics[0]]).sum())}

    def _curves(self, kind: str, index: pd.Index) -> pd.DataFrame:
        means = {config: np.mean([run.curves[kind] for run in runs], axis=0) for config, runs in self.runs.items()}
        return pd.DataFrame(means, index)

    def _metric(self, metric: str | None) -> str:
        if metric and metric not in self.metrics:
            raise unknown_name("metric of this report", metric, self.metrics)
        return metric or self.headline

    def _runs_of(self, config: str) -> list[Result]:
        if config not in self.runs:
            raise unknown_name("configuration of this report", config, self.runs)
        return self.runs[config]
