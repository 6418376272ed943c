"""`cbir datasets`."""

import argparse
from typing import Any

from cbir import options
from retrieval.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        nargs="?",
        choices=("list", "download", "show"),
        default="list",
        help="show reads a dataset or folder and says what it found",
    )
    parser.add_argument("names", nargs="*", metavar="DATASET")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from cbir.terminal import notice, print_json

    if arguments.action == "list":
        if arguments.names:
            raise InputError(f"`list` takes no names. For one dataset, run: cbir datasets show {arguments.names[0]}")
        _list(arguments.json)
        return
    if not arguments.names:
        raise InputError(f"Name a dataset, as in: cbir datasets {arguments.action} corel-1k")
    found = list(map(_download if arguments.action == "download" else _show, arguments.names))
    if arguments.json:
        print_json(found)
        return
    for each in found:
        print(each["summary"])
        for note in each["notes"]:
            notice(note)


def _list(as_json: bool) -> None:
    from cbir.terminal import print_json, print_table, print_text
    from eval.benchmarks import BENCHMARKS, datasets_folder
    from eval.locations import DEMO, demo_folder
    from eval.protocols import IGNORED

    images = len(list(demo_folder().glob("*/*.jpg")))
    rows = [(DEMO, images, IGNORED.name, "bundled", "Generated views of a few photographs")]
    for each in BENCHMARKS.values():
        status = "present" if each.present else "download" if each.sources else "your own copy"
        rows.append((each.name, each.images, each.protocol.name, status, each.summary))
    columns = ("name", "images", "protocol", "status", "summary")
    if as_json:
        print_json([dict(zip(columns, row, strict=True)) for row in rows])
        return
    print_table(columns, [(name, f"{count:,}", *rest) for name, count, *rest in rows], numeric=("images",))
    print()
    print_text(
        f"`cbir datasets download NAME` fetches one. Copies go in {datasets_folder()}, in a folder of that name."
    )


def _download(name: str) -> dict[str, Any]:
    from eval import download_benchmark

    folder = download_benchmark(name)
    return {"name": name, "folder": str(folder), "summary": f"{name} is in {folder}", "notes": []}


def _show(name: str) -> dict[str, Any]:
    from cbir.terminal import name_skipped
    from eval import load_dataset

    dataset = load_dataset(name)
    name_skipped(dataset.skipped)
    counts = {"images": len(dataset), "classes": len(dataset.classes), "queries": len(dataset.queries)}
    origin = {"protocol": dataset.protocol.name, "fingerprint": dataset.fingerprint}
    return {"name": dataset.name, "summary": dataset.summary, **counts, **origin, "notes": list(dataset.notes)}
