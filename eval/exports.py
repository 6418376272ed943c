"""Writes a report for papers, spreadsheets and other tools. Names and labels stay text in every format."""

import json
import os
import re
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import NamedTuple

import pandas as pd

from eval.html_report import html_report
from eval.records import report_records
from eval.report import Report
from eval.tables import Table, main_tables, provenance_line, remarks
from eval.trec import qrels_lines, run_lines
from retrieval.errors import InputError, unknown_name
from retrieval.storage import replacing

_LATEX = {
    **{character: f"\\{character}" for character in "&%$#_{}"},
    **{character: f"{{{character}}}" for character in "[]*"},  # after \\ they would start its arguments
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "±": r"$\pm$",
}


class Format(NamedTuple):
    ending: str
    summary: str
    write: Callable[[Report], Iterable[str]]


def export(report: Report, path: str | os.PathLike[str], kind: str | None = None) -> Path:
    """Write one of `FORMATS`, whole or not at all. By default the file's ending decides which."""
    chosen = format_of(path, kind)
    if not report.runs:
        raise InputError("There is nothing to export, as no configuration has a result.")
    encoding = "utf-8-sig" if chosen.ending.endswith(".csv") else "utf-8"  # Excel needs the mark
    with replacing(path) as draft, draft.open("w", encoding=encoding, errors="backslashreplace", newline="") as file:
        file.writelines(chosen.write(report))
    if chosen is FORMATS["qrels"]:  # the format has no room for its origin
        with replacing(f"{path}.json") as draft:
            draft.write_text(json.dumps(report_records(report), indent=2))
    return Path(path)


def format_of(path: str | os.PathLike[str], kind: str | None = None) -> Format:
    if kind:
        if kind not in FORMATS:
            raise unknown_name("export format", kind, FORMATS)
        return FORMATS[kind]
    fitting = [each for each in FORMATS.values() if f".{Path(path).name}".lower().endswith(each.ending)]
    if not fitting:
        endings = ", ".join(each.ending for each in FORMATS.values())
        raise InputError(f"The name {Path(path).name!r} does not say what to export. End it in one of: {endings}.")
    return max(fitting, key=lambda each: len(each.ending))


def _csv(report: Report, table: pd.DataFrame, with_notes: bool = False) -> list[str]:
    origins = pd.DataFrame(
        {"config": config, "marks": ", ".join(report.marks(config)), **report.provenance(config)}
        for config in report.configs
    )
    origins["seeds"] = [" ".join(map(str, seeds)) for seeds in origins["seeds"]]
    table = table.drop(columns="marks", errors="ignore").merge(origins, on="config")
    if with_notes:
        failed = pd.DataFrame({"config": list(report.errors), "error": list(report.errors.values())})
        table = pd.concat([table, failed]) if report.errors else table
        table["notes"] = " ".join(report.dataset.notes)
    for column in table.select_dtypes(exclude=["number", "bool"]):
        # A spreadsheet would run such a cell as a formula.
        table[column] = table[column].str.replace(r"^(?=\s*[=+\-@]|[\t\r])", "'", regex=True)
    return [table.to_csv(index=False, lineterminator="\r\n")]


def _scores_csv(report: Report) -> list[str]:
    ends = {end: f"{report.headline}_{end}" for end in ("low", "high")}
    intervals = report.intervals().drop(columns="mean").rename(columns=ends)
    return _csv(report, report.table.merge(intervals).merge(report.cost), with_notes=True)


def _curves_csv(report: Report) -> list[str]:
    curves = [
        table.melt(var_name="config", value_name="precision", ignore_index=False).reset_index()
        for table in (report.precision_recall, report.precision_at_k)
    ]
    return _csv(report, pd.concat(curves)[["config", "recall", "k", "precision"]])


def _markdown(report: Report) -> Iterable[str]:
    def text(cell: str) -> str:
        return re.sub(r"([\\`*_\[\]<>|&~$!#])", r"\\\1", " ".join(cell.split()))

    yield f"## {text(report.dataset.summary)}\n"
    for table in main_tables(report):
        rule = ["---:" if name in table.numeric else "---" for name in table.columns]
        yield f"\n{table.title}:\n\n"
        yield from (f"| {' | '.join(map(text, row))} |\n" for row in (table.columns, rule, *table.rows))
    yield "\n"
    yield from (f"- {text(note)}\n" for note in (*remarks(report), provenance_line(report)))


def _latex(report: Report) -> Iterable[str]:
    def text(cell: str) -> str:
        return " ".join(cell.split()).translate(str.maketrans(_LATEX))

    def tabular(table: Table) -> Iterable[str]:
        header, *rows = (" & ".join(map(text, row)) + r" \\" for row in (table.columns, *table.rows))
        alignment = "".join("r" if name in table.numeric else "l" for name in table.columns)
        caption = " ".join([f"{table.title}. {report.dataset.summary}.", *report.dataset.notes])
        yield from (r"\begin{table}", r"\centering", rf"\caption{{{text(caption)}}}")
        yield from (rf"\begin{{tabular}}{{{alignment}}}", r"\toprule", header, r"\midrule", *rows, r"\bottomrule")
        yield from (r"\end{tabular}", r"\end{table}")

    comments = (r"Needs \usepackage{booktabs}.", provenance_line(report), *map(text, remarks(report)))
    yield from (f"% {comment}\n" for comment in comments)
    yield from (f"{line}\n" for table in main_tables(report) for line in tabular(table))


FORMATS = {
    "csv": Format(".csv", "Scores, intervals and cost, as CSV", _scores_csv),
    "queries": Format(".queries.csv", "Each query's scores, as CSV", lambda report: _csv(report, report.per_query)),
    "classes": Format(".classes.csv", "Each class's scores, as CSV", lambda report: _csv(report, report.per_class)),
    "curves": Format(".curves.csv", "Precision by recall and by k, as CSV", _curves_csv),
    "markdown": Format(".md", "Markdown tables", _markdown),
    "latex": Format(".tex", "LaTeX tables", _latex),
    "html": Format(".html", "One self-contained page with plots", lambda report: [html_report(report)]),
    "run": Format(".run", "TREC run of one configuration", run_lines),
    "qrels": Format(".qrels", "TREC qrels", qrels_lines),
}
