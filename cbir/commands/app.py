"""`cbir app`."""

import argparse

from cbir import options
from retrieval.errors import InputError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("datasets", nargs="*", metavar="DATASET", help="names or folders to offer (default: the demo)")
    parser.add_argument(
        "-c",
        "--config",
        action="append",
        default=[],
        help="the first is the one it opens with (default auto); a public app allows them all, whatever they cost",
    )
    parser.add_argument("--ground-truth", metavar="FILE", help="labels for the first DATASET")
    parser.add_argument("--protocol", metavar="NAME", help="replaces the first DATASET's own protocol")
    parser.add_argument("--port", type=int, metavar="N", help="default: the first free one from 7860")
    parser.add_argument("--host", metavar="ADDRESS", help="default 127.0.0.1; any address but loopback makes it public")
    parser.add_argument(
        "--share", action="store_true", help="also serve it, in public, at a temporary gradio.live link"
    )
    parser.add_argument("--public", action="store_true", help="apply the public limits on loopback, as behind a proxy")
    options.add_own_methods(parser)


def run(arguments: argparse.Namespace) -> None:
    if arguments.port is not None and not 0 < arguments.port < 2**16:
        raise InputError(f"A port is a number from 1 to 65535, not {arguments.port}.")
    from cbir.web.start import serve

    passed = ("host", "port", "share", "public", "ground_truth", "protocol")
    serve(arguments.datasets or ["demo"], arguments.config, **{name: getattr(arguments, name) for name in passed})
