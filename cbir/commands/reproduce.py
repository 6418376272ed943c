"""`cbir reproduce`."""

import argparse

from cbir import options


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "datasets", nargs="*", metavar="DATASET", help="benchmarks, by name or folder (default all that are present)"
    )
    parser.add_argument("--paper", metavar="NAME", help="only pud or only simple")
    parser.add_argument("--per-class", action="store_true", help="also show the classes of Corel-1K")
    options.add_seed(parser)
    options.add_cluster(parser)
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from cbir.terminal import notice, print_json, print_table
    from eval import reproduce
    from eval.metrics import metric_title
    from eval.records import table_records
    from eval.tables import figure

    table = reproduce(arguments.datasets, arguments.paper, arguments.seed)
    if not arguments.per_class:
        table = table[table["class"] == ""]
    if table["ours"].isna().all():
        notice("No benchmark was run. `cbir datasets` says how to get them; a folder can also be given as an argument.")
    if arguments.json:
        print_json(table_records(table))
        return
    for (benchmark, protocol, dataset), rows in table.groupby(["benchmark", "protocol", "dataset"], sort=False):
        first = rows.iloc[0]
        place = f" in {dataset}" if dataset not in ("", benchmark) else ""
        print(f"{benchmark}{place}: {metric_title(first['metric'])}, protocol {protocol} ({first['source']})")
        if not dataset and rows["note"].nunique() == 1:
            print(f" {first['note']}\n")
            continue
        cells = [
            (
                f"  {row['class']}" if row["class"] else row["method"],
                *(figure(row[column], row["metric"]) for column in ("published", "ours")),
                "" if row["class"] else row["note"],
            )
            for row in rows.to_dict("records")
        ]
        print_table(("method", "published", "ours", "note"), cells, numeric=("published", "ours"))
        print()
