"""`cbir cache`."""

import argparse


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action", nargs="?", choices=("show", "clear"), default="show", help="clear keeps datasets and results"
    )


def run(arguments: argparse.Namespace) -> None:
    from cbir.terminal import print_table
    from retrieval import cache

    if arguments.action == "clear":
        cache.clear()
    print(f"{cache.folder()}  (stages and indexes are each limited to {cache.limit() / 1e9:g} GB)")
    rows = []
    for part in sorted(cache.folder().glob("*")):
        size = sum(file.stat().st_size for file in (part, *part.rglob("*")) if file.is_file())
        rows.append((part.name, f"{size / 1e6:,.1f}"))
    print_table(("part", "MB"), rows, numeric=("MB",))
