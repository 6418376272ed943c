"""What `cbir eval` and `cbir sweep` share: their options, and how they show a report."""

import argparse
from typing import TYPE_CHECKING, Any

from cbir import options
from eval.protocols import FOLDS, PROTOCOLS
from retrieval.errors import InputError

if TYPE_CHECKING:
    from eval import Dataset, Report
    from eval.tables import Table
    from retrieval.collection import OnDecode


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("dataset", metavar="DATASET", help="demo, a name from `cbir datasets`, a folder or a zip")
    parser.add_argument(
        "-c", "--config", action="append", default=[], help="a configuration string; repeat it for more"
    )
    parser.add_argument(
        "--metrics", metavar="LIST", help="from map, map@K, tmap, anmrr, p@K, r@K and ns (default map,anmrr,p@K,ns)"
    )
    options.add_seed(parser)
    parser.add_argument("--seeds", type=int, default=1, metavar="N", help="average N runs, with seeds from --seed up")
    options.add_cluster(parser)
    truth = parser.add_argument_group("ground truth")
    truth.add_argument("--ground-truth", metavar="FILE", help="a CSV of image,label, TREC qrels, or UCID's lists")
    truth.add_argument("--protocol", metavar="NAME", help=f"in place of the dataset's own: {', '.join(PROTOCOLS)}")
    truth.add_argument(
        "--fold", type=int, default=1, metavar="N", help=f"which queries the held-out protocol takes, from 1 to {FOLDS}"
    )
    truth.add_argument("--distractors", metavar="FOLDER", help="add images that are relevant to no query")
    output = parser.add_argument_group("output")
    output.add_argument("--per-class", action="store_true", help="also show each class")
    output.add_argument("--cost", action="store_true", help="also show time and bytes for an image")
    output.add_argument(
        "--export",
        action="append",
        default=[],
        metavar="FILE",
        help="write .csv, .queries.csv, .classes.csv, .curves.csv, .md, .tex, .html, .run or .qrels; repeatable",
    )
    options.add_json(parser)
    options.add_own_methods(parser)


def seeds(arguments: argparse.Namespace) -> list[int]:
    from eval.evaluation import seed_list

    return seed_list(range(arguments.seed, arguments.seed + arguments.seeds))


def open_dataset(arguments: argparse.Namespace, on_decode: OnDecode | None = None) -> Dataset:
    """Mistakes in the options come first, since reading a large folder takes a while."""
    from cbir.terminal import name_skipped
    from eval import load_dataset
    from eval.exports import format_of
    from eval.metrics import parse_metrics

    seeds(arguments)
    if arguments.metrics is not None:
        parse_metrics(arguments.metrics)
    for path in arguments.export:
        format_of(path)
    dataset = load_dataset(
        arguments.dataset,
        ground_truth=arguments.ground_truth,
        protocol=arguments.protocol,
        distractors=arguments.distractors,
        fold=arguments.fold,
        on_decode=on_decode,
    )
    name_skipped(dataset.skipped)
    return dataset


def check_exports(arguments: argparse.Namespace, configs: int) -> None:
    if configs > 1 and any(path.lower().endswith(".run") for path in arguments.export):
        raise InputError("A TREC run holds one configuration. Export each with a `cbir eval` of its own.")


def show(arguments: argparse.Namespace, report: Report, shown: Report, *more: Table) -> None:
    """Print the tables of `shown`, which is all or part of the report."""
    from cbir.terminal import print_table, print_text
    from eval import tables

    print_text(report.dataset.summary)
    if shown.runs:
        chosen = tables.main_tables(report) if shown is report else [tables.scores_table(shown)]
        chosen += [tables.class_table(shown)] if arguments.per_class else []
        chosen += [tables.cost_table(shown)] if arguments.cost else []
        for place, table in enumerate([*chosen, *more]):
            print(f"\n{table.title}" if place else "")
            print_table(table.columns, table.rows, numeric=table.numeric)
    print()
    for note in (*tables.remarks(report), tables.provenance_line(report)):
        print_text(f"- {note}")


def records(arguments: argparse.Namespace, report: Report) -> list[dict[str, Any]]:
    """The objects for `--json`. The report's notes go to standard error."""
    from cbir.terminal import notice
    from eval.records import report_records, table_records

    for note in report.notes:
        notice(note)
    found = {record["config"]: record for record in report_records(report)}
    for row in table_records(report.cost) if arguments.cost else []:
        found[row["config"]] |= row
    for row in table_records(report.per_class) if arguments.per_class else []:
        found[row.pop("config")].setdefault("classes", []).append(row)
    return list(found.values())


def write_exports(arguments: argparse.Namespace, report: Report) -> None:
    from cbir.terminal import notice
    from eval import export

    for path in arguments.export:
        notice(f"Wrote {export(report, path)}")
