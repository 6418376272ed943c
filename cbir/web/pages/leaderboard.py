"""Leaderboard: sweeps, and every result that they have left."""

from typing import Any

from cbir.web import board, snippets
from cbir.web.stories import MAX_COMPARED
from cbir.web.visit import Visit
from eval import plots, tables
from eval.exports import FORMATS
from eval.grids import PRESETS
from eval.papers import Published, published_figures
from eval.report import Report
from retrieval import cache
from retrieval.errors import InputError

ROWS_SHOWN = 100
_COSTS = {"ms_per_image": "ms an image", "ms_per_query": "ms a query", "bytes_per_image": "bytes an image"}
_TICKED = {
    "descriptors": ["scd", "cedd"],
    "samplers": ["gauss"],
    "encoders": ["bow32", "bow128", "bow512"],
    "weightings": ["nnn", "nnc", "ltn", "ltc"],
}


def context(visit: Visit) -> dict[str, Any]:
    if not visit.dataset.has_ground_truth:
        raise InputError("This collection has no ground truth, so it cannot be scored. Give it labels in Collections.")
    job = visit.launched("sweep")
    running = job and not job.finished.is_set()
    report = board.report_of(visit, visit.view.get("filter"))
    order = (
        visit.view.get("sort") if visit.view.get("sort") in (*report.metrics, *_COSTS, "config") else report.headline
    )
    metric = order if order in report.metrics else report.headline
    table = report.table.merge(report.cost)
    rising = (order in (*_COSTS, "config", "anmrr")) != bool(visit.view.get("reverse"))
    rows = table.sort_values(order, ascending=rising, kind="stable").to_dict("records")
    shown = rows if visit.view.get("all") else rows[:ROWS_SHOWN]
    picked = [config for config in visit.view.all("pick") if config in report.runs]
    return {
        "job": job,
        "axes": board.axes(),
        "ticked": _TICKED,
        "presets": PRESETS,
        "report": report,
        "rows": shown,
        "order": order,
        "rising": rising,
        "costs": _COSTS,
        "picked": picked,
        "most_compared": MAX_COMPARED,
        "formats": FORMATS,
        "published": _published(visit),
        "summary": visit.attempt(lambda: _summary(visit, report, metric)) if rows and not running else None,
        "snippets": snippets.for_leaderboard(visit, picked or [row["config"] for row in shown]) if rows else {},
    }


def _published(visit: Visit) -> list[tuple[Published, float | None]]:
    """Each of the papers' figures, and ours once all that it stands for has been run, whatever the filter."""
    figures, report = published_figures(visit.dataset), board.report_of(visit, "")
    cited = report.only([config for config in report.configs if any(config in figure.configs for figure in figures)])
    rows = {row["config"]: row for row in cited.table.to_dict("records")}
    return [
        (figure, max(rows[c][figure.metric] for c in figure.configs) if rows.keys() >= set(figure.configs) else None)
        for figure in figures
    ]


def _summary(visit: Visit, report: Report, metric: str) -> dict[str, Any]:
    def draw() -> dict[str, Any]:
        figures = {
            "Codebook size against weighting": plots.heat_map_figure(report, metric),
            "Accuracy against time": plots.accuracy_time_figure(report, metric),
        }
        drawn = {title: figure.to_json() for title, figure in figures.items() if figure}
        return {"figures": drawn, "notes": tables.remarks(report)}

    runs = cache.digest([(result.config, result.seed, result.seconds_per_query) for result in report.results])
    return visit.result(visit.key("board", runs, metric), "Drawing the plots", "score", draw)
