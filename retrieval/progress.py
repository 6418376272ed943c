"""Tells a front end how long work is going. The library itself prints nothing."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar

type Reporter = Callable[[str, int, int], None]
"""Called with the task, the units done and their total. It may raise, to cancel the work."""

_reporter: ContextVar[Reporter | None] = ContextVar("reporter", default=None)


@contextmanager
def reporting(reporter: Reporter) -> Iterator[None]:
    """Send the progress of work started in this block to `reporter`."""
    token = _reporter.set(reporter)
    try:
        yield
    finally:
        _reporter.reset(token)


def track[T](items: Iterable[T], task: str, units: Sequence[int]) -> Iterator[T]:
    """Yield the items, reporting after each that it stood for so many `units` of work."""
    report = _reporter.get() or (lambda task, done, total: None)
    done, total = 0, sum(units)
    if total:
        report(task, done, total)
    for item, count in zip(items, units, strict=True):
        yield item
        done += count
        report(task, done, total)
