"""`python -m benchmarks`. A section is a module here with `run(data: Path | None) -> Iterable[Row]`."""

import argparse
import os
import sys
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

from benchmarks.rows import COLUMNS
from benchmarks.timing import empty_cache
from cbir.options import add_json
from cbir.terminal import notice, print_json, print_table
from retrieval.errors import InputError, unknown_name

SECTIONS = {
    "descriptors": "every descriptor and sampler, beside LIRE and scikit-image",
    "encoders": "codebooks, encoders and transforms, beside scikit-learn",
    "rankers": "neighbours and every ranker, beside SciPy and faiss",
    "metrics": "every metric, beside pytrec_eval",
    "indexing": "building an index on one core and two, re-checking a folder and adding to it",
    "commands": "cbir --help, the first and second runs, and a one-off search",
    "sweep": "SIMPLE's 512 configurations, cold and again",
    "pages": "the response of each page of the app",
}
LONG_SECTIONS = {
    "scale": "collections of up to 100,000 images",
    "visitors": "twenty visitors at once in a public app, for two minutes",
}
"""These run only when they are named."""


def main(argv: Sequence[str] | None = None) -> int:
    arguments = _parser().parse_args(argv)
    try:
        _check(arguments.sections, arguments.data)
        results = []
        for section in arguments.sections or SECTIONS:
            notice(f"Measuring {section}...")
            with empty_cache():
                rows = list(import_module(f"benchmarks.{section}").run(arguments.data))
            results += [{"section": section} | row.as_json() for row in rows]
            if not arguments.json:
                print_table(COLUMNS, [row.cells() for row in rows], numeric=("figure", "peer's figure", "ratio"))
                print(flush=True)
    except InputError as error:
        print(f"benchmarks: {error}", file=sys.stderr)
        return 1
    if arguments.json:
        print_json(results)
    verdicts = [result["met"] for result in results]
    notice(f"Targets: {verdicts.count(True)} met, {verdicts.count(False)} missed.")
    return 0


def _parser() -> argparse.ArgumentParser:
    listing = [f"  {name:12} {summary}" for name, summary in SECTIONS.items()]
    listing += [f"  {name:12} {summary} (only if named)" for name, summary in LONG_SECTIONS.items()]
    parser = argparse.ArgumentParser(
        prog="python -m benchmarks",
        description="Time CBIR Lab beside its peers, in one run.",
        epilog="\n".join(["sections:", *listing]),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("sections", metavar="SECTION", nargs="*", help="what to measure; see below")
    parser.add_argument(
        "--data",
        metavar="FOLDER",
        type=lambda text: Path(text).resolve(),
        default=os.environ.get("CBIR_TEST_DATA") or None,
        help="holds ukbench-500 and corel-1k (default: CBIR_TEST_DATA, or else the demo collection is used)",
    )
    add_json(parser)
    return parser


def _check(sections: Sequence[str], data: Path | None) -> None:
    known = SECTIONS | LONG_SECTIONS
    for section in sections:
        if section not in known:
            raise unknown_name("section", section, known)
    for name in ("ukbench-500", "corel-1k"):
        if data and not (data / name).is_dir():
            raise InputError(f"There is no folder {name} in {data}.")


if __name__ == "__main__":
    sys.exit(main())
