"""Clocks that tolerate a noisy machine."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from typing import Any
from unittest.mock import patch

import cv2
from threadpoolctl import threadpool_limits

type Work = Callable[[], object]

_ROUNDS = range(3, 30)
_BUDGET_SECONDS = 0.5
_bytecode = TemporaryDirectory(prefix="cbir-bytecode-")


def seconds(work: Work, clock: Callable[[], float] = time.perf_counter) -> float:
    """One run, by the wall clock unless another is given."""
    start = clock()
    work()
    return clock() - start


def race(*works: Work, clock: Callable[[], float] = time.process_time) -> list[float]:
    """The median seconds of each work, warm, by processor time unless another clock is given.

    They take turns, so that a change in the machine's speed falls on all of them alike.
    """
    for work in works:
        work()
    rounds: list[list[float]] = []
    while len(rounds) < _ROUNDS.start or (len(rounds) < _ROUNDS.stop and sum(map(sum, rounds)) < _BUDGET_SECONDS):
        rounds.append([seconds(work, clock) for work in works])
    return [median(times) for times in zip(*rounds, strict=True)]


def race_each(*entries: tuple[Callable[[Any], object], Collection[Any]]) -> list[float]:
    """As `race`, for pairs of a function and its inputs. The seconds are for one input."""
    totals = race(*(partial(_for_each, *entry) for entry in entries))
    return [total / len(inputs) for total, (_, inputs) in zip(totals, entries, strict=True)]


def _for_each(function: Callable[[Any], object], inputs: Collection[Any]) -> None:
    for item in inputs:
        function(item)


def python(*arguments: str | Path) -> None:
    """Run a new Python process to its end. It keeps its bytecode, as an ordinary installation does."""
    keeping = {"PYTHONDONTWRITEBYTECODE": "", "PYTHONPYCACHEPREFIX": _bytecode.name}
    done = subprocess.run([sys.executable, *arguments], capture_output=True, text=True, env=os.environ | keeping)
    if done.returncode:
        raise RuntimeError(f"{done.args} failed: {done.stderr}")


@contextmanager
def threads(count: int) -> Iterator[None]:
    """Hold our own pool, OpenCV, and the BLAS and OpenMP libraries that are already imported to so many threads."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(count)
    try:
        with threadpool_limits(count), patch.dict(os.environ, CBIR_WORKERS=str(count)):
            yield
    finally:
        cv2.setNumThreads(before)


one_thread = partial(threads, 1)


@contextmanager
def empty_cache() -> Iterator[Path]:
    """A stage cache of its own for this block, and for the processes that it starts."""
    with TemporaryDirectory(prefix="cbir-benchmark-") as folder, patch.dict(os.environ, CBIR_CACHE=folder):
        yield Path(folder)
