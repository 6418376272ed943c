"""A collection's results from every sweep, and the sweeps that a visitor can start."""

from collections.abc import Iterable

from cbir.web import limits
from cbir.web.controls import AUTO_HELP
from cbir.web.view import View
from cbir.web.visit import Visit
from eval.grids import grid, preset
from eval.papers import published_figures
from eval.report import Report
from eval.result import Result
from eval.sweeps import sweep
from retrieval import registry
from retrieval.config import AUTO
from retrieval.errors import InputError, unknown_name
from retrieval.registry import Descriptor, Encoder, Method, Ranker, Sampler, Weighting

PUBLISHED = "published"


def axes() -> dict[str, dict[str, str]]:
    """The values on offer for each argument of `grid`, each with its summary."""
    encoders = registry.methods(Encoder).items()
    return {
        "descriptors": {AUTO: AUTO_HELP, **_summaries(sorted(registry.methods(Descriptor).items()))},
        "samplers": _summaries(registry.methods(Sampler).items()),
        "encoders": _summaries((f"{name}{size}", encoder) for name, encoder in encoders for size in encoder.offered),
        "weightings": _summaries(registry.methods(Weighting).items()),
        "rankers": _summaries(sorted(registry.methods(Ranker).items())),
    }


def _summaries(methods: Iterable[tuple[str, Method]]) -> dict[str, str]:
    return {name: method.summary for name, method in methods}


def start_sweep(visit: Visit, fields: View) -> View:
    visit.check_scoring()
    texts = _configs(visit, fields)
    if len(texts) > visit.limits.sweep_configs:
        error = f"sweep more than {visit.limits.sweep_configs:,} configurations at once; these are {len(texts):,}"
        raise limits.refusal(error) if visit.lab.public else InputError(f"The app does not {error}. Use cbir sweep.")
    dataset, configs, stored = visit.dataset, [visit.config(text) for text in texts], visit.snapshot.results
    results: list[Result] = []
    work = visit.own_cache()(lambda: results.extend(sweep(dataset, configs)))
    visit.launch("sweep", f"Sweeping {visit.source.name}", work)
    visit.visitor.swept = visit.snapshot.version, results
    stored.due = 0  # read again, to take in the visitor's previous sweep
    return visit.view


def report_of(visit: Visit, wanted: str) -> Report:
    """Stored results and those of the visitor's sweep, whose configurations have every word of `wanted`."""
    version, swept = visit.visitor.swept
    results = [*visit.stored_results(), *(swept if version == visit.snapshot.version else [])]
    words = wanted.lower().split()
    latest = {(result.config, result.seed): result for result in results}
    return Report(visit.dataset, [r for r in latest.values() if all(word in r.config.lower() for word in words)])


def _configs(visit: Visit, fields: View) -> list[str]:
    if (name := fields.get("preset")) == PUBLISHED:
        return [config for figure in published_figures(visit.dataset) for config in figure.configs]
    if name:
        return preset(name, visit.dataset)
    for axis, offered in axes().items():
        if strays := [value for value in fields.all(axis) if value not in offered]:
            raise unknown_name(axis.removesuffix("s"), strays[0], offered)
    if not fields.all("descriptors"):
        raise InputError("Tick at least one descriptor.")
    return grid(**{axis: fields.all(axis) for axis in axes()})
