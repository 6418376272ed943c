"""Plotly figures of a report, for the HTML report and the app. Plotly renders tags, so users' text is escaped."""

from html import escape

import pandas as pd
import plotly.graph_objects as go

from eval.metrics import direction, metric_title
from eval.report import Report
from retrieval.config import parse_config
from retrieval.errors import InputError

COLOURS = ("#0072b2", "#e69f00", "#009e73", "#cc79a7", "#56b4e9", "#d55e00", "#999933", "#888888")
"""Okabe and Ito's, which colour-blind readers can tell apart. A configuration has that of its place in the report."""
MAX_CLASSES = 24
MAX_BARS = 80
_DASHES = ("solid", "dash", "dot", "dashdot")
_GRID = "rgba(128, 128, 128, 0.22)"


def precision_recall_figure(report: Report) -> go.Figure:
    return _lines(_shown(report), _shown(report).precision_recall, "recall", "interpolated precision")


def precision_at_k_figure(report: Report) -> go.Figure:
    """Up to three times the largest group, past which every curve only falls as 1 / k."""
    depth = 3 * int(report.dataset.truth.others.max() + 1)
    return _lines(_shown(report), _shown(report).precision_at_k.head(depth), "k", "precision at k")


def per_class_figure(report: Report, metric: str | None = None) -> go.Figure:
    """Grouped bars, hardest class first. Of many classes, only the hardest are drawn."""
    shown, name = _shown(report), metric or report.headline
    table = shown.per_class.pivot(index="class", columns="config", values=name)
    count = min(MAX_CLASSES, MAX_BARS // max(len(shown.runs), 1))
    hardest = table.loc[(direction(name) * table.mean(axis=1)).sort_values(kind="stable").index[:count]]
    title = "class" if len(hardest) == len(table) else f"the {len(hardest)} hardest of {len(table):,} classes"
    figure = _figure(title, metric_title(name))
    classes = [escape(label, quote=False) for label in hardest.index]
    for config, colour in zip(shown.configs, COLOURS, strict=False):
        figure.add_bar(x=classes, y=hardest[config].tolist(), name=escape(shown.label(config)), marker_color=colour)
    return figure.update_xaxes(type="category", showgrid=False)


def heat_map_figure(report: Report, metric: str | None = None) -> go.Figure | None:
    """Codebook size against weighting: the mean over the rows of `word_grid`, or None if there are none."""
    name, cells = metric or report.headline, word_grid(report)
    if cells.empty:
        return None
    table = cells.pivot_table(name, "words", "weighting")
    figure = _figure("weighting", "words in the codebook")
    figure.add_heatmap(
        z=table.to_numpy().tolist(),
        x=list(table.columns),
        y=[str(words) for words in table.index],
        colorscale="Blues",
        reversescale=direction(name) < 0,
        texttemplate="%{z:.3f}",
        hovertemplate="%{y} words, %{x}: %{z:.4f}<extra></extra>",
        colorbar={"title": metric_title(name), "thickness": 12},
        xgap=2,
        ygap=2,
    )
    return figure.update_xaxes(showgrid=False).update_yaxes(type="category", showgrid=False)


def accuracy_time_figure(report: Report, metric: str | None = None) -> go.Figure:
    """A point for each configuration, and a line through those that nothing quicker beats."""
    name = metric or report.headline
    table = report.table.merge(report.cost).assign(merit=lambda rows: direction(name) * rows[name])
    table["ms"] = (table["ms_per_image"] + table["ms_per_query"]).clip(lower=1e-3)
    table = table.sort_values(["ms", "merit"], ascending=[True, False])
    front = table[table["merit"] > table["merit"].cummax().shift(fill_value=-float("inf"))]
    figure = _figure("processor ms to describe and rank", metric_title(name))
    for rows, label, mode, colour in (
        (table, "configuration", "markers", COLOURS[0]),
        (front, "best for its time", "lines+markers", COLOURS[1]),
    ):
        figure.add_scatter(
            x=rows["ms"].tolist(),
            y=rows[name].tolist(),
            text=[escape(report.label(config)) for config in rows["config"]],
            hovertemplate="%{text}<br>%{y:.4f} in %{x:.3g} ms<extra></extra>",
            name=label,
            mode=mode,
            marker={"color": colour, "size": 8, "opacity": 0.75},
            line={"shape": "hv", "color": colour},
        )
    return figure.update_xaxes(type="log")


def word_grid(report: Report) -> pd.DataFrame:
    """The table's rows that are one weighted bag of words, with their `words` and `weighting`.

    Supervised rows are left out: a mean could not carry their mark.
    """
    rows = []
    for config in report.configs:
        try:
            (feature, *fused) = parse_config(config).features
        except InputError:  # a stored result of a user's method that is not registered now
            continue
        kinds = [step.method.kind for step in feature.transforms]
        if feature.encoder and not fused and kinds == ["weighting"] and "supervised" not in report.marks(config):
            rows.append((config, feature.encoder.size, feature.transforms[0].method.name))
    return pd.DataFrame(rows, columns=["config", "words", "weighting"]).merge(report.table)


def _shown(report: Report) -> Report:
    """As many configurations as there are colours: the best, if there are more."""
    return report if len(report.runs) <= len(COLOURS) else report.only(report.ranked()[: len(COLOURS)])


def _lines(report: Report, curves: pd.DataFrame, x_title: str, y_title: str) -> go.Figure:
    figure = _figure(x_title, y_title)
    for place, config in enumerate(report.configs):
        figure.add_scatter(
            x=curves.index.tolist(),
            y=curves[config].tolist(),
            name=escape(report.label(config)),
            mode="lines",
            line={"color": COLOURS[place], "dash": _DASHES[place % len(_DASHES)]},
        )
    return figure.update_yaxes(range=[0, 1.02])


def _figure(x_title: str, y_title: str) -> go.Figure:
    """Transparent, with a grey that reads on a light page and a dark one."""
    axis = {"gridcolor": _GRID, "zeroline": False, "automargin": True}
    return go.Figure(
        layout={
            "template": "none",
            "paper_bgcolor": "rgba(0, 0, 0, 0)",
            "plot_bgcolor": "rgba(0, 0, 0, 0)",
            "font": {"family": "system-ui, sans-serif", "color": "#767c86"},
            "height": 380,
            "margin": {"l": 10, "r": 10, "t": 30, "b": 10},
            "showlegend": True,
            "legend": {"orientation": "h", "yanchor": "bottom", "y": 1.02, "x": 0},
            "hoverlabel": {"namelength": -1},
            "xaxis": axis | {"title": {"text": x_title, "standoff": 10}},
            "yaxis": axis | {"title": {"text": y_title, "standoff": 10}},
        }
    )
