"""A report's tables as text for people, shared by the terminal, Markdown, LaTeX and HTML."""

from typing import NamedTuple

import pandas as pd

from eval.metrics import metric_title
from eval.papers import published_figures
from eval.report import ALL_PAIRS_UP_TO, Report


class Table(NamedTuple):
    """Plain text, which each format must escape."""

    title: str
    columns: list[str]
    rows: list[list[str]]
    numeric: list[str]


def figure(value: float, metric: str = "", sign: str = "") -> str:
    return "" if pd.isna(value) else f"{value:{sign}.{3 if metric == 'ns' else 4}f}"


def scores_table(report: Report) -> Table:
    """Means, with the standard deviation over seeds, the headline's interval, and any published figure."""
    table, headline = report.table, report.headline
    columns = {"configuration": [report.label(config) for config in table["config"]]}
    for name in report.metrics:
        cells = [figure(mean, name) for mean in table[name]]
        if f"{name}_sd" in table:
            cells = [f"{cell} ± {figure(sd, name)}" for cell, sd in zip(cells, table[f"{name}_sd"], strict=True)]
        columns[metric_title(name)] = cells
    ends = report.intervals().itertuples()
    columns[f"{metric_title(headline)}, 95% interval"] = [_span(row.low, row.high, headline) for row in ends]
    published = {
        paper.configs[0]: figure(paper.value, headline)
        for paper in published_figures(report.dataset)
        if len(paper.configs) == 1 and paper.metric == headline
    }
    columns[f"{metric_title(headline)}, published"] = [published.get(config, "") for config in table["config"]]
    if (table["queries"] != len(report.dataset.truth)).any():
        columns["queries"] = [f"{count:,}" for count in table["queries"]]
    marks = [", ".join(mark for mark in report.marks(config) if mark != "supervised") for config in table["config"]]
    return _table("Scores", columns | {"marks": marks}, ("configuration", "marks"))


def comparison_table(report: Report) -> Table:
    name, table = report.headline, report.compare()
    columns = {
        "configuration": [report.label(config) for config in table["config"]],
        "against": [report.label(config) for config in table["against"]],
        f"{metric_title(name)} difference": [figure(value, name, "+") for value in table["difference"]],
        "95% interval": [_span(row.low, row.high, name, "+") for row in table.itertuples()],
        "p (Holm)": [f"{p:.2g}" for p in table["p"]],
        "significant": ["yes" if significant else "no" for significant in table["significant"]],
    }
    title = f"Paired tests, resampling {len(report.dataset.truth.names):,} groups of queries"
    return _table(title, columns, ("configuration", "against", "significant"))


def cost_table(report: Report) -> Table:
    table = report.cost
    columns = {
        "configuration": [report.label(config) for config in table["config"]],
        "ms to describe an image": [f"{value:,.2f}" for value in table["ms_per_image"]],
        "ms to rank for a query": [f"{value:,.3f}" for value in table["ms_per_query"]],
        "bytes an image": [f"{value:,}" for value in table["bytes_per_image"]],
    }
    return _table("Cost, in processor time", columns, ("configuration",))


def class_table(report: Report) -> Table:
    name = report.headline
    table = report.per_class.pivot(index="class", columns="config", values=name)
    columns = {report.label(config): [figure(value, name) for value in table[config]] for config in report.configs}
    return _table(f"{metric_title(name)} by class", {"class": list(table.index)} | columns, ("class",))


def feedback_table(label: str, curve: pd.DataFrame) -> Table:
    """For the table that `simulate_feedback` returns."""
    k, queries = curve["k"].iloc[0], curve["queries"].iloc[0]
    columns = {
        "round": [str(number) for number in curve["round"]],
        f"P@{k} as shown, marked images included": list(map(figure, curve["precision"])),
        f"P@{k} of unmarked images": list(map(figure, curve["unmarked"])),
        "the same without feedback": list(map(figure, curve["unmarked_without_feedback"])),
    }
    return _table(f"Simulated feedback for {label}: {k} marks a round, {queries:,} queries", columns, ())


def main_tables(report: Report) -> list[Table]:
    """The scores, and the paired tests if there are few enough to read."""
    return [scores_table(report), *([comparison_table(report)] if 1 < len(report.runs) <= ALL_PAIRS_UP_TO else [])]


def remarks(report: Report) -> list[str]:
    """The report's notes, and how much its best score owes to having been picked."""
    if len(report.runs) < 2 or len(report.dataset.truth.names) < 2:
        return report.notes
    name, best = report.headline, report.best()
    picked = (
        f"Best of {len(report.runs)}: {report.label(best.config)}, {metric_title(name)} {figure(best.score, name)}. "
        f"Picking on half of the groups and scoring on the others gives {figure(best.held_out, name)}."
    )
    return [picked, *report.notes]


def provenance_line(report: Report) -> str:
    protocol, seeds = report.dataset.protocol, ", ".join(map(str, report.seeds))
    versions = ", ".join(sorted({result.version for result in report.results}))
    return (
        f"Protocol {protocol}: {protocol.summary}. Seed{'s' * (len(report.seeds) > 1)} {seeds}. "
        f"Dataset fingerprint {report.dataset.fingerprint}. CBIR Lab {versions}."
    )


def _span(low: float, high: float, metric: str, sign: str = "") -> str:
    return "" if pd.isna(low) else f"{figure(low, metric, sign)} to {figure(high, metric, sign)}"


def _table(title: str, columns: dict[str, list[str]], text: tuple[str, ...]) -> Table:
    kept = {name: cells for name, cells in columns.items() if any(cells)}
    rows = [list(row) for row in zip(*kept.values(), strict=True)]
    return Table(title, list(kept), rows, [name for name in kept if name not in text])
