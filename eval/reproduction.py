"""Runs the papers' experiments on the datasets at hand."""

import os
from collections.abc import Iterable, Iterator
from itertools import groupby
from math import nan
from typing import Any

import pandas as pd

from eval.benchmarks import BENCHMARKS, COREL_CLASSES
from eval.dataset import Dataset
from eval.loading import load_dataset
from eval.papers import COREL_1K_BY_CLASS, EXPERIMENTS, Published, published_figures
from eval.report import Report
from eval.sweeps import sweep_report
from retrieval.errors import InputError, unknown_name

PAPERS = ("pud", "simple")
UNAVAILABLE = "not run: dataset unavailable"
_COLUMNS = ("benchmark", "method", "class", "metric", "published", "ours", "note", "config", "source")
_ORIGIN = ("dataset", "protocol", "seeds", "fingerprint", "version")


def reproduce(datasets: Iterable[str | os.PathLike[str]] = (), paper: str | None = None, seed: int = 0) -> pd.DataFrame:
    """A row for each figure of the papers, with `published` beside `ours`, or a `note` that says why not.

    `datasets` are names or paths of benchmarks; by default, all that are present. A part of a benchmark is run,
    but gets no published figure. Rows with a `class` break down the row before them.
    """
    if paper and paper not in PAPERS:
        raise unknown_name("paper", paper, PAPERS)
    experiments = [each for each in EXPERIMENTS if paper in (None, each.protocol.name)]
    wanted = dict.fromkeys(each.benchmark for each in experiments)
    given = list(datasets)
    sources: dict[str, list[str | os.PathLike[str]]] = {}
    for source in given or [BENCHMARKS[name].name for name in wanted if BENCHMARKS[name].present]:
        benchmark = load_dataset(source).benchmark
        if not benchmark or benchmark.name not in wanted:
            raise InputError(f"{source} is not one of the benchmarks in question: {', '.join(wanted)}.")
        sources.setdefault(benchmark.name, []).append(source)
    rows: list[dict[str, Any]] = []
    for (name, protocol), group in groupby(experiments, lambda each: (each.benchmark, each.protocol)):
        figures = list(group)
        for source in sources.get(name, []):
            rows += _run(load_dataset(source, protocol=protocol.name), figures, seed)
        if name not in sources:
            note = "not run: not asked for" if BENCHMARKS[name].present else UNAVAILABLE
            rows += [_row(figure) | {"published": figure.value, "note": note} for figure in figures]
    return pd.DataFrame(rows, columns=[*_COLUMNS, *_ORIGIN])


def _row(figure: Published) -> dict[str, Any]:
    return figure._asdict() | {
        "protocol": figure.protocol.name,
        "class": "",
        "dataset": "",
        "published": nan,
        "ours": nan,
    }


def _run(dataset: Dataset, figures: list[Published], seed: int) -> Iterator[dict[str, Any]]:
    if not dataset.has_ground_truth:
        yield from (_row(figure) | {"note": "not run: its ground truth is missing"} for figure in figures)
        return
    report = sweep_report(dataset, [config for each in figures for config in each.configs], figures[0].metric, [seed])
    for figure in figures:
        if failed := [config for config in figure.configs if config in report.errors]:
            yield _row(figure) | {"note": f"failed: {report.errors[failed[0]]}"}
        else:
            yield from _measured(report.only(figure.configs), figure)


def _measured(report: Report, figure: Published) -> Iterator[dict[str, Any]]:
    dataset, best = report.dataset, report.best()
    comparable = figure in published_figures(dataset)
    notes = report.marks(best.config)
    if len(figure.configs) > 1:
        notes.append(f"{best.config}; {best.held_out:.4f} on queries that did not pick it")
    if not dataset.complete:
        assert dataset.benchmark
        part = len(dataset) != dataset.benchmark.images
        notes.append(f"{len(dataset):,} of {dataset.benchmark.images:,} images" if part else "other ground truth")
    row = _row(figure) | report.provenance(best.config) | {"config": best.config, "note": ", ".join(notes)}
    yield row | {"ours": best.score, "published": figure.value if comparable else nan}
    if comparable and figure.benchmark == "corel-1k":
        ours = report.per_class.set_index("class")[figure.metric]
        for name, percent in zip(COREL_CLASSES, COREL_1K_BY_CLASS[figure.method], strict=True):
            yield row | {"class": name, "ours": ours.get(name, nan), "published": round(percent / 100, 4)}
