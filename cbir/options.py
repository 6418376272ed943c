"""Options that several commands share."""

import argparse
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from retrieval.errors import InputError


def add_json(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--json", action="store_true", help="print JSON, and nothing else, on standard output")


def add_seed(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--seed", type=int, default=0, help="decides patches, codebooks and training images (default 0)"
    )


def add_own_methods(parser: argparse.ArgumentParser) -> None:
    group = parser.add_argument_group("your own methods", "each gets a NAME that configurations can use")
    for option, value, summary in (
        ("--descriptor", "NAME=FILE.py[:FUNCTION]", "a Python function from an RGB array to a vector"),
        ("--vectors", "NAME=FILE.npy[,IDS.txt]", "precomputed vectors; the ids default to FILE.txt, one a line"),
        ("--model", "NAME=MODEL", "a Hugging Face image model, by id or folder"),
    ):
        group.add_argument(option, action="append", default=[], metavar=value, help=summary)


def add_cluster(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("--cluster", metavar="ADDRESS", help="describe images on this Dask scheduler's workers")


@contextmanager
def applied(arguments: argparse.Namespace) -> Iterator[None]:
    """Register the user's methods and connect to the cluster, if the command has those options."""
    for option in ("descriptor", "vectors", "model"):
        for text in getattr(arguments, option, []):
            _register(option, text)
    with ExitStack() as stack:
        if address := getattr(arguments, "cluster", None):
            from retrieval.parallel import cluster

            stack.enter_context(cluster(address))
        yield


def _register(option: str, text: str) -> None:
    from retrieval import custom

    name, equals, source = text.partition("=")
    if not equals or not source:
        raise InputError(f"--{option} takes NAME=SOURCE, such as mine={text.strip('=')}; it was given {text!r}.")
    if option == "model":
        custom.register_model(name, source)
    elif option == "vectors":
        vectors, comma, ids = source.partition(".npy,")
        custom.register_vectors(name, f"{vectors}.npy" if comma else source, ids or None)
    else:
        file, colon, function = source.rpartition(".py:")
        found = custom.function_in(f"{file}.py", function) if colon else custom.function_in(source)
        custom.register_descriptor(name, found)
