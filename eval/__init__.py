"""Datasets, protocols, metrics, sweeps and reports for the methods of `retrieval`.

    dataset = load_dataset("demo")                      # or a benchmark's name, or a folder
    report = evaluate(dataset, ["pud@l1", "pud@mr1"])   # .table, .per_query, .per_class, .cost, .compare()
    export(report, "report.html")

    index = build_index(dataset, "pud@mr1")             # to search it; evaluate_index(dataset, index) scores it
    dataset.relevance(query_id)                         # one query's right and ignored rows
    dataset.score_query(query_id, ranked_rows)          # and its metrics

    results = list(sweep(dataset, preset("pud")))       # stored as they arrive; see also stored_results
    Report(dataset, results).best()

Plotly figures of a report are in `eval.plots`, and its tables as text in `eval.tables`.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from eval.benchmarks import BENCHMARKS as BENCHMARKS
    from eval.dataset import Dataset as Dataset
    from eval.download import download_benchmark as download_benchmark
    from eval.evaluation import evaluate as evaluate
    from eval.evaluation import evaluate_index as evaluate_index
    from eval.exports import FORMATS as FORMATS
    from eval.exports import export as export
    from eval.feedback import simulate_feedback as simulate_feedback
    from eval.grids import PRESETS as PRESETS
    from eval.grids import grid as grid
    from eval.grids import preset as preset
    from eval.loading import load_dataset as load_dataset
    from eval.papers import published_figures as published_figures
    from eval.protocols import PROTOCOLS as PROTOCOLS
    from eval.report import Report as Report
    from eval.reproduction import reproduce as reproduce
    from eval.result import Result as Result
    from eval.scoring import build_index as build_index
    from eval.scoring import score_index as score_index
    from eval.scoring import score_matrix as score_matrix
    from eval.store import stored_results as stored_results
    from eval.sweeps import Cancelled as Cancelled
    from eval.sweeps import sweep as sweep
    from eval.sweeps import sweep_report as sweep_report

_MODULES = {
    "benchmarks": ["BENCHMARKS"],
    "dataset": ["Dataset"],
    "download": ["download_benchmark"],
    "evaluation": ["evaluate", "evaluate_index"],
    "exports": ["FORMATS", "export"],
    "feedback": ["simulate_feedback"],
    "grids": ["PRESETS", "grid", "preset"],
    "loading": ["load_dataset"],
    "papers": ["published_figures"],
    "protocols": ["PROTOCOLS"],
    "report": ["Report"],
    "reproduction": ["reproduce"],
    "result": ["Result"],
    "scoring": ["build_index", "score_index", "score_matrix"],
    "store": ["stored_results"],
    "sweeps": ["Cancelled", "sweep", "sweep_report"],
}
_HOMES = {name: module for module, names in _MODULES.items() for name in names}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    # Imported on first use, so that a command pays only for the libraries that it needs.
    if name not in _HOMES:
        raise AttributeError(f"module 'eval' has no attribute {name!r}")
    return getattr(import_module(f"eval.{_HOMES[name]}"), name)
