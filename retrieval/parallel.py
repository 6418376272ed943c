"""Runs work in order on a thread pool or a cluster. No result depends on the number of workers."""

import os
import threading
from collections.abc import Callable, Iterator, Sequence, Sized
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from typing import Any

from threadpoolctl import ThreadpoolController

from retrieval.errors import InputError
from retrieval.progress import track

_cluster: ContextVar[Any] = ContextVar("cluster", default=None)
_inside_pool: ContextVar[bool] = ContextVar("inside_pool", default=False)


def worker_count() -> int:
    """`CBIR_WORKERS`, or the cores that this process may use."""
    chosen = os.environ.get("CBIR_WORKERS")
    if not chosen:
        return os.process_cpu_count() or 1
    if not chosen.isdecimal() or int(chosen) < 1:
        raise InputError(f"CBIR_WORKERS must be a whole number of at least 1, not {chosen!r}.")
    return int(chosen)


def blocks(items: Any, size: int) -> list[Any]:
    """Cut a list, array or anything else that slices into runs of at most `size`."""
    return [items[start : start + size] for start in range(0, len(items), size)]


def run[Block: Sized, Result](
    function: Callable[[Block], Result], work: Sequence[Block], task: str | None = None, *, portable: bool = False
) -> Iterator[Result]:
    """Yield `function(block)` for each block in order, with only a few results held at a time.

    `task` names the progress bar. `portable` work is small to send, and goes to the cluster if there is one.
    """
    results = _results(function, work, _cluster.get() if portable else None)
    return track(results, task, [len(block) for block in work]) if task else results


@contextmanager
def cluster(address: str) -> Iterator[None]:
    """Describe images on the Dask cluster at `address` for the length of this block."""
    try:
        from distributed import Client
    except ImportError as error:
        raise InputError('A cluster needs Dask. In a clone of the project, run: pip install ".[dask]"') from error
    try:
        client = Client(address, set_as_default=False, timeout=10)
    except (OSError, ValueError) as error:
        raise InputError(f"No Dask scheduler answers at {address!r}: {error}") from error
    token = _cluster.set(client)
    try:
        yield
    finally:
        _cluster.reset(token)
        client.close()


def _results[Block: Sized, Result](
    function: Callable[[Block], Result], work: Sequence[Block], client: Any
) -> Iterator[Result]:
    if client is not None:
        yield from _in_order(client.get_executor(pure=False), function, work, sum(client.nthreads().values()) or 1)
    elif len(work) <= 1 or _inside_pool.get():
        yield from map(function, work)
    else:
        # A pool for each call, so that one visitor's long job never queues another's search.
        workers = worker_count()
        with _single_threaded_blas, ThreadPoolExecutor(workers, initializer=_inside_pool.set, initargs=(True,)) as pool:
            yield from _in_order(pool, function, work, workers)


def _in_order[Block: Sized, Result](
    executor: Executor, function: Callable[[Block], Result], work: Sequence[Block], workers: int
) -> Iterator[Result]:
    # The base class's `map`, as Dask's has no buffer. It ends early if the executor is freed, so this frame holds it.
    yield from Executor.map(executor, function, work, buffersize=2 * workers)


class _SingleThreadedBlas:
    """Stops BLAS from competing with the pool. The limit is process-wide, so overlapping pools share one."""

    def __init__(self) -> None:
        self._lock = threading.Lock()
        self._users = 0

    def __enter__(self) -> None:
        with self._lock:
            if not self._users:
                self._limit = _controller().limit(limits=1, user_api="blas")
            self._users += 1

    def __exit__(self, *exception: object) -> None:
        with self._lock:
            self._users -= 1
            if not self._users:
                self._limit.restore_original_limits()


_controller = cache(ThreadpoolController)
_single_threaded_blas = _SingleThreadedBlas()
