"""A report as plain lists and dictionaries, ready for JSON."""

from math import isfinite
from typing import Any

import pandas as pd

from eval.report import ALL_PAIRS_UP_TO, Report


def report_records(report: Report) -> list[dict[str, Any]]:
    """An object for each configuration, in order: its means and their intervals, its origin, and its comparisons.

    Times are left out, so that the same run gives the same text. A configuration that failed has an `error`.
    """
    rows = {row["config"]: row for row in table_records(report.table.drop(columns="marks"))}
    for name in report.metrics:
        for ends in table_records(report.intervals(name)):
            rows[ends["config"]].setdefault("intervals", {})[name] = [ends["low"], ends["high"]]
    for config, row in rows.items():
        marks = {mark: mark in report.marks(config) for mark in ("supervised", "reconstruction", "approximate")}
        row |= marks | report.provenance(config) | {"notes": list(report.dataset.notes)}
    if len(rows) <= ALL_PAIRS_UP_TO:
        for test in table_records(report.compare()):
            rows[test.pop("config")].setdefault("comparisons", []).append({"metric": report.headline} | test)
    if len(rows) > 1:
        best = report.best()
        rows[best.config]["best"] = {"metric": report.headline, "held_out": _plain(best.held_out)}
    configs = dict.fromkeys(result.config for result in report.results)
    return [rows.get(config) or {"config": config, "error": report.errors[config]} for config in configs]


def table_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Its rows, with None for a missing number."""
    return [{name: _plain(value) for name, value in row.items()} for row in table.to_dict("records")]


def _plain(value: Any) -> Any:
    return None if isinstance(value, float) and not isfinite(value) else value
