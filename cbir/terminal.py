"""Tables on standard output; progress and notices on standard error."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, redirect_stdout
from contextvars import ContextVar
from typing import Any, TextIO

from tqdm import tqdm

from retrieval.progress import reporting

_json_stream: ContextVar[TextIO] = ContextVar("json_stream")


def notice(message: str) -> None:
    tqdm.write(_printable(message), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False), file=_json_stream.get(sys.stdout))


@contextmanager
def json_only() -> Iterator[None]:
    """Keep standard output for `print_json`. What else prints, such as a user's function, goes to standard error."""
    token = _json_stream.set(sys.stdout)
    try:
        with redirect_stdout(sys.stderr):
            yield
    finally:
        _json_stream.reset(token)


def print_text(text: str) -> None:
    from cbir.layout import paragraph

    print(paragraph(_printable(text)))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, numeric: Iterable[str] = ()) -> None:
    """Cells are plain text. Those of the `numeric` columns are aligned right."""
    from cbir.layout import table

    cells = [list(map(_printable, row)) for row in rows]
    print(table(list(map(_printable, columns)), cells, set(map(_printable, numeric))))


def name_skipped(skipped: Mapping[str, str]) -> None:
    for name, reason in skipped.items():
        notice(f"Skipped {name}: {reason}")


@contextmanager
def feedback_on_stderr() -> Iterator[None]:
    """Show a progress bar for each task that takes a while, and each distinct warning once."""
    bars: dict[str, tqdm] = {}
    said: set[str] = set()

    def report(task: str, done: int, total: int) -> None:
        if task not in bars:
            pause = 0.1 if sys.stderr.isatty() else 10
            bars[task] = tqdm(desc=task, total=total, unit="", leave=False, delay=max(pause, 0.5), mininterval=pause)
        bars[task].update(done - bars[task].n)
        if done >= total:
            bars.pop(task).close()

    class Notices(logging.Handler):
        def emit(self, record: logging.LogRecord) -> None:
            if (message := self.format(record)) not in said:
                said.add(message)
                notice(message)

    handler = Notices(logging.WARNING)
    loggers = [logging.getLogger(package) for package in ("retrieval", "eval", "cbir")]
    for logger in loggers:
        logger.addHandler(handler)
    try:
        with reporting(report):
            yield
    finally:
        for bar in bars.values():
            bar.close()
        for logger in loggers:
            logger.removeHandler(handler)


def _printable(text: str) -> str:
    """A file name must not be able to send commands to the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else repr(c)[1:-1] for c in text)
