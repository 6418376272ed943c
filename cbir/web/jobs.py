"""Long work runs in threads of its own, so that no request waits for it. Pages ask again until it is done."""

import logging
import threading
import time
from collections.abc import Callable, Hashable
from dataclasses import dataclass, field
from typing import Any

from cachetools import LRUCache, TTLCache

from retrieval.errors import InputError
from retrieval.progress import reporting

type Key = tuple[Hashable, ...]
"""Starts with the id of the visitor whose upload the work concerns, or with "" for a shared collection."""

ABANDONED_AFTER = 15
"""Seconds without anyone asking for a result, after which its work stops. The cache keeps what was finished."""
_SUPERSEDED_AFTER = 3  # seconds, when the same visitor has gone on to ask for something else
_FAILURES_KEPT = 5  # seconds: long enough for every page that waits to hear of it
_SMALLEST_RESULT = 250_000  # bytes counted for each result, which also bounds their number

_log = logging.getLogger(__name__)


class Stopped(BaseException):
    """Unwinds a job. It is no `Exception`, because a sweep outlives those."""


@dataclass(eq=False)
class Job:
    title: str
    lane: str = ""
    owner: str = ""
    unattended: bool = False
    """Goes on when no page is waiting for it."""
    deadline: float = float("inf")
    task: str = ""
    done: int = 0
    total: int = 0
    value: Any = None
    error: str = ""
    cancelled: bool = False
    finished: threading.Event = field(default_factory=threading.Event)
    asked: float = field(default_factory=time.monotonic)
    _begun: dict[str, tuple[float, int]] = field(default_factory=dict)

    def report(self, task: str, done: int, total: int) -> None:
        now = time.monotonic()
        if self.cancelled or (not self.unattended and now - self.asked > ABANDONED_AFTER):
            raise Stopped
        if now > self.deadline:
            raise InputError("This took longer than a public app allows. Run CBIR Lab on your own machine for it.")
        if not done or not self._begun.get(task, (0, 0))[1]:  # timed from after the first step, which compiles kernels
            self._begun[task] = now, done
        self.task, self.done, self.total = task, done, total

    @property
    def seconds_left(self) -> float | None:
        """For the current task."""
        began, skipped = self._begun.get(self.task, (0, self.done))
        counted = self.done - skipped
        return (time.monotonic() - began) / counted * (self.total - self.done) if counted > 0 else None


class Pending(Exception):
    def __init__(self, job: Job) -> None:
        super().__init__(job.title)
        self.job = job


class Jobs:
    """Runs each piece of work once, and remembers results within a memory budget.

    Each lane has its own places, so a sweep never takes that of an index, nor an index that of a query.
    There is no queue to grow: work that finds no place is asked for again.
    """

    def __init__(self, lanes: dict[str, int], per_visitor: int, seconds: float, memory: int) -> None:
        self._lanes, self._per_visitor, self._seconds = lanes, per_visitor, seconds
        self._lock = threading.Lock()
        self._closed = False
        self._running: dict[Key, Job] = {}
        self._failed: TTLCache[Key, Job] = TTLCache(1000, _FAILURES_KEPT)
        # An index larger than the budget must still stay, with room for what is computed from it.
        self._results: LRUCache[Key, tuple[Any, int]] = LRUCache(memory, lambda kept: min(kept[1], memory // 3))

    def result[T](self, key: Key, job: Job, work: Callable[[], T], wait: float, size: Callable[[T], int] | None) -> T:
        """What `work` returned. Raises its `InputError`, or `Pending` if it needs more than `wait` seconds.

        A result is remembered, unless it is None.
        """
        with self._lock:
            if key in self._results:
                return self._results[key][0]
            job = self._failed.get(key) or self._running.get(key) or self._start(key, job, work, size)
            job.asked = time.monotonic()
        if not job.finished.wait(wait) or job.cancelled:
            raise Pending(job)
        if job.error:
            raise InputError(job.error)
        return job.value

    def known(self, key: Key) -> Any:
        """A finished result, or None. It starts nothing."""
        with self._lock:
            return self._results.get(key, (None,))[0]

    def launch(self, key: Key, job: Job, work: Callable[[], object]) -> Job:
        """Start work that is wanted for its effect."""
        with self._lock:
            job.unattended = True
            if key in self._running or self._start(key, job, work, None) is not self._running.get(key):
                raise InputError("The app is busy with other long jobs. Try again when one has finished.")
            return job

    def forget(self, scope: str) -> list[Job]:
        """Drop a visitor's results and cancel their work, which is returned so that it can be waited for."""
        with self._lock:
            for key in [key for key in self._results if key[0] == scope]:
                del self._results[key]
            own = [job for key, job in self._running.items() if key[0] == scope]
        for job in own:
            job.cancelled = True
        return own

    def close(self) -> None:
        """The app is stopping. Python then refuses running work its threads, which is no failure to report."""
        self._closed = True

    def _start[T](self, key: Key, job: Job, work: Callable[[], T], size: Callable[[T], int] | None) -> Job:
        lane = [other for other in self._running.values() if other.lane == job.lane]
        for other in lane:
            if other.owner == job.owner and not other.unattended and job.asked - other.asked > _SUPERSEDED_AFTER:
                other.cancelled = True
        beside = [other.owner for other in lane]
        if len(beside) >= self._lanes[job.lane] or (job.owner and beside.count(job.owner) >= self._per_visitor):
            job.task = "Waiting for other work to finish"
            return job
        if job.owner:
            job.deadline = time.monotonic() + self._seconds
        self._running[key] = job
        threading.Thread(target=self._run, args=(key, job, work, size), name=job.title, daemon=True).start()
        return job

    def _run[T](self, key: Key, job: Job, work: Callable[[], T], size: Callable[[T], int] | None) -> None:
        try:
            with reporting(job.report):
                job.value = work()
        except Stopped:
            job.cancelled = True
        except InputError as error:
            job.error = str(error)
        except Exception:
            if not self._closed:
                _log.exception("%s failed.", job.title)
            job.error = f"{job.title} failed. The server's log has the cause."
        with self._lock:
            del self._running[key]
            if job.error:
                self._failed[key] = job
            elif job.value is not None and not job.cancelled:
                self._results[key] = job.value, _SMALLEST_RESULT + (size(job.value) if size else 0)
        job.finished.set()
