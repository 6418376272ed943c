"""`cbir search`."""

import argparse

from cbir import options
from cbir.commands.index import add_index_arguments, current_index


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add_index_arguments(parser)
    parser.add_argument("image", metavar="IMAGE", help="the query, inside the folder or not")
    parser.add_argument("-k", type=int, default=10, help="how many results (default 10)")
    parser.add_argument("--relevant", action="append", default=[], metavar="ID", help="mark an earlier result right")
    parser.add_argument("--irrelevant", action="append", default=[], metavar="ID", help="mark an earlier result wrong")
    options.add_json(parser)


def run(arguments: argparse.Namespace) -> None:
    from cbir.terminal import print_json, print_table
    from retrieval.images import WORKING_SIDE, load_image

    query = load_image(arguments.image, WORKING_SIDE)  # first, so that a wrong path does not wait for indexing
    index = current_index(arguments)
    hits = index.search(query, arguments.k, relevant=arguments.relevant, irrelevant=arguments.irrelevant)
    if arguments.json:
        print_json([hit._asdict() for hit in hits])
    else:
        rows = [(str(rank), f"{hit.score:.4f}", hit.id) for rank, hit in enumerate(hits, 1)]
        print_table(("rank", "score", "image"), rows, numeric=("rank", "score"))
