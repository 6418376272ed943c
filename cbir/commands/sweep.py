"""`cbir sweep`."""

import argparse
from functools import partial

from cbir import scoring
from retrieval.errors import InputError

_AXES = {
    "samplers": "such as rnd,gauss:patches=300; they apply to scd, cld, ehd and cedd",
    "descriptors": "such as scd,cedd,pud,sift",
    "encoders": "such as bow32,bow512,vlad64",
    "weightings": "such as nnn,ltc",
    "rankers": "such as l1,mr1:k=5",
}
_NEEDS = {
    "samplers": "scd, cld, ehd or cedd among the descriptors",
    "encoders": "a local descriptor such as sift, or --samplers",
    "weightings": "a local descriptor or --samplers, with a bowN encoder",
}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    scoring.add_arguments(parser)
    grid = parser.add_argument_group("the grid", "every combination of the lists, then each -c")
    grid.add_argument(
        "--preset",
        metavar="NAME",
        help="simple (512 configurations; the default) or pud (25). A list replaces that axis of the preset",
    )
    for axis, summary in _AXES.items():
        grid.add_argument(f"--{axis}", type=lambda text: text.replace(",", " ").split(), metavar="LIST", help=summary)
    parser.add_argument("--top", type=int, default=25, metavar="N", help="rows to show, best first (default 25)")


def run(arguments: argparse.Namespace) -> int:
    from cbir.terminal import notice, print_json
    from eval import grid, preset, sweep_report
    from eval.evaluation import parse_configs

    axes = {axis: values for axis in _AXES if (values := getattr(arguments, axis))}
    name = arguments.preset or (None if "descriptors" in axes or (arguments.config and not axes) else "simple")
    expand = partial(preset, name, None) if name else grid
    configs = expand(**axes) if name or axes else []
    for axis, needs in _NEEDS.items():
        if axis in axes and expand(**axes | {axis: []}) == configs:
            raise InputError(f"--{axis} applies to nothing in this grid: it needs {needs}.")
    parsed = {str(config): config for config in parse_configs(configs + arguments.config)}
    scoring.check_exports(arguments, len(parsed))
    dataset = scoring.open_dataset(arguments)
    if name:  # a preset's settings follow the benchmark
        configs = preset(name, dataset, **axes)
    chosen = [parsed.get(config, config) for config in configs + arguments.config]
    report = sweep_report(dataset, chosen, arguments.metrics, scoring.seeds(arguments))
    if arguments.json:
        print_json(scoring.records(arguments, report))
    else:
        shown = report.only(report.ranked()[: max(arguments.top, 1)])
        scoring.show(arguments, shown if len(shown.runs) == len(report.results) else report, shown)
        if hidden := len(report.runs) - len(shown.runs):
            notice(f"{hidden:,} more rows are not shown: see --top, --json and --export.")
    if report.runs:
        scoring.write_exports(arguments, report)
    return int(bool(report.errors))
