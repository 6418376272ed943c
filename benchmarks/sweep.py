"""The wall time of SIMPLE's 512 configurations, through the command."""

from collections.abc import Iterator
from functools import partial
from pathlib import Path

from benchmarks.rows import Row
from benchmarks.timing import python, seconds
from eval.locations import demo_folder


def run(data: Path | None) -> Iterator[Row]:
    python("-m", "cbir", "eval", demo_folder(), "-c", "lbp")  # compiles the libraries' bytecode
    folder = data / "ukbench-500" if data else demo_folder()
    sweep = partial(python, "-m", "cbir", "sweep", folder, "--preset", "simple", "--json")
    yield Row(f"cbir sweep {folder.name} --preset simple, from an empty cache", seconds(sweep), at_most=180)
    yield Row("the same again", seconds(sweep), at_most=10)
