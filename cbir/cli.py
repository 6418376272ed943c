"""The `cbir` command. Each module of `cbir.commands` has `add_arguments(parser)` and `run(arguments)`."""

import argparse
import atexit
import gc
import io
import sys
from collections.abc import Sequence
from contextlib import nullcontext
from importlib import import_module

from cbir import options
from retrieval import __version__
from retrieval.errors import InputError

COMMANDS = {
    "app": "open the lab in a browser",
    "search": "find the images of a folder that are most like one image",
    "index": "describe a folder ahead of searching it",
    "eval": "score configurations on a labelled dataset",
    "sweep": "score a grid of configurations",
    "reproduce": "run the papers' tables and print their figures beside ours",
    "datasets": "list or download the benchmarks",
    "methods": "list the descriptors, stages and rankers, with their settings",
    "cache": "show or clear the cache",
    "export": "write a Hugging Face Space or a static site",
}


def build_parser(chosen: str | None) -> argparse.ArgumentParser:
    """Only the chosen command's module is imported."""
    parser = argparse.ArgumentParser(prog="cbir", description="A workbench for content-based image retrieval.")
    parser.add_argument("--version", action="version", version=f"cbir-lab {__version__}")
    commands = parser.add_subparsers(dest="command", required=True, metavar="COMMAND")
    for name, summary in COMMANDS.items():
        command = commands.add_parser(name, help=summary, description=f"{summary[0].upper()}{summary[1:]}.")
        if name == chosen:
            module = import_module(f"cbir.commands.{name}")
            module.add_arguments(command)
            command.set_defaults(run=module.run)
    return parser


def main(argv: Sequence[str] | None = None) -> int:
    words = sys.argv[1:] if argv is None else list(argv)
    arguments = build_parser(words[0] if words else None).parse_args(words or ["--help"])
    from cbir.terminal import feedback_on_stderr, json_only

    atexit.register(_skip_last_collection)
    if isinstance(sys.stdout, io.TextIOWrapper):  # a pipe on Windows cannot encode every file name
        sys.stdout.reconfigure(errors="backslashreplace")
    output = json_only() if getattr(arguments, "json", False) else nullcontext()
    try:
        with output, feedback_on_stderr(), options.applied(arguments):
            return arguments.run(arguments) or 0
    except BrokenPipeError:
        return 1
    except (InputError, OSError) as error:
        print(f"cbir: {error}", file=sys.stderr)
        return 1
    except KeyboardInterrupt:
        print("cbir: interrupted. Finished work is kept, so the same command resumes it.", file=sys.stderr)
        return 130


def _skip_last_collection() -> None:
    """Collecting Numba's objects on the way out would be a quarter of a one-off search."""
    if "torch" not in sys.modules:  # its bindings would print whatever is left as a leak
        gc.freeze()
