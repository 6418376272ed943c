"""A report as one page that needs no network."""

from importlib.resources import files

from eval.report import Report
from eval.tables import class_table, cost_table, main_tables, provenance_line, remarks

_CLASS_COLUMNS = 8
_PLOT_HEIGHT = 340
_LEGEND_LINE = 20


def html_report(report: Report) -> str:
    # Imported here, so that the other exports do not wait for them.
    from jinja2 import Environment
    from plotly.offline import get_plotlyjs

    from eval import plots

    many = len(report.runs) > len(plots.COLOURS)
    best = f", for the best {len(plots.COLOURS)}" if many else ""
    grid = plots.word_grid(report)
    figures = {
        f"Precision and recall{best}": plots.precision_recall_figure(report),
        f"Precision at k{best}": plots.precision_at_k_figure(report),
        f"By class{best}": plots.per_class_figure(report),
        "Accuracy against time": plots.accuracy_time_figure(report),
        "Codebook size and weighting: the mean over configurations": plots.heat_map_figure(report)
        if len(grid) > 1
        else None,
    }
    # The legend takes its room from the plot, at worst a line for each configuration.
    height = _PLOT_HEIGHT + _LEGEND_LINE * min(len(report.runs), len(plots.COLOURS))
    drawn = {title: figure.update_layout(height=height) for title, figure in figures.items() if figure is not None}
    ordered = report.only(report.ranked()) if many else report
    template = Environment(autoescape=True).from_string((files("eval") / "report.html").read_text("utf-8"))
    return template.render(
        dataset=report.dataset,
        remarks=remarks(report),
        tables=main_tables(ordered),
        figures={title: figure.to_plotly_json() for title, figure in drawn.items()},
        details=[cost_table(ordered), class_table(ordered.only(ordered.configs[:_CLASS_COLUMNS]))],
        provenance=provenance_line(report),
        plotly=get_plotlyjs(),
    )
