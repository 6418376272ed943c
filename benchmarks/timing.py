"""Clocks that tolerate a noisy machine."""

import os
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
from threadpoolctl import threadpool_limits

Work = Callable[[], object]

_ROUNDS = range(3, 30)
_BUDGET_SECONDS = 1.0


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


@contextmanager
def one_thread() -> Iterator[None]:
    """Hold our own pool, OpenCV, and the BLAS and OpenMP libraries that are already imported to one thread."""
    before = cv2.getNumThreads()
    cv2.setNumThreads(1)
    try:
        with threadpool_limits(1), patch.dict(os.environ, CBIR_WORKERS="1"):
            yield
    finally:
        cv2.setNumThreads(before)


@contextmanager
def empty_cache() -> Iterator[Path]:
    """A stage cache of its own for this block, and for the processes that it starts."""
    with TemporaryDirectory(prefix="cbir-benchmark-") as folder, patch.dict(os.environ, CBIR_CACHE=folder):
        yield Path(folder)
