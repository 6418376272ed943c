"""`cbir export`."""

import argparse
import tempfile
from pathlib import Path

from cbir import options
from retrieval.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    kinds = parser.add_subparsers(dest="kind", required=True, metavar="KIND")
    space = kinds.add_parser("space", help="the whole app with prebuilt indexes, ready for `hf upload`")
    static = kinds.add_parser("static", help="precomputed results side by side, as pages that need no server")
    for kind, usual in ((space, "auto and the papers' comparisons"), (static, "pud@l1, pud@mr1 and auto")):
        kind.add_argument("output", metavar="FOLDER", help="a new or empty folder")
        kind.add_argument("-c", "--config", action="append", default=[], help=f"may be repeated (default: {usual})")
        kind.add_argument("--ground-truth", metavar="FILE", help="labels for the first DATASET")
        kind.add_argument("--protocol", metavar="NAME", help="replaces the first DATASET's own protocol")
    space.add_argument("datasets", nargs="*", default=["demo"], metavar="DATASET", help="default: demo")
    static.add_argument("dataset", nargs="?", default="demo", metavar="DATASET", help="default: demo")
    static.add_argument("--queries", type=int, default=500, metavar="N", help="how many get a page (default 500)")
    static.add_argument("-k", type=int, default=10, help="results for each (default 10)")
    options.add_own_methods(static)


def run(arguments: argparse.Namespace) -> None:
    output = Path(arguments.output).expanduser().resolve()
    if output.exists() and (not output.is_dir() or any(output.iterdir())):
        raise InputError(f"{arguments.output} is not an empty folder. Name a new one.")
    for dataset in arguments.datasets if arguments.kind == "space" else [arguments.dataset]:
        if output.is_relative_to(Path(dataset).resolve()):
            raise InputError(f"{arguments.output} is inside the collection {dataset}. Name a folder outside it.")
    output.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".partial-", dir=output.parent) as scratch:
        draft = Path(scratch, "export")
        draft.mkdir()
        _write(draft, arguments)
        output.mkdir(exist_ok=True)
        for entry in draft.iterdir():
            entry.rename(output / entry.name)
    print(f"Wrote {arguments.output}. To publish it: hf upload USER/SPACE {arguments.output} . --repo-type space")


def _write(folder: Path, arguments: argparse.Namespace) -> None:
    judging = {"ground_truth": arguments.ground_truth, "protocol": arguments.protocol}
    if arguments.kind == "space":
        from cbir.web.space import write_space
        from cbir.web.stories import STORIES

        usual = ["auto", *(config for story in STORIES for config in story.configs)]
        write_space(folder, arguments.datasets, arguments.config or usual, **judging)
    else:
        from cbir.web.static_site import write_site

        configs = arguments.config or ["pud@l1", "pud@mr1", "auto"]
        write_site(folder, arguments.dataset, configs, arguments.queries, arguments.k, **judging)
