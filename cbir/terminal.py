"""Tables on standard output; progress and notices on standard error."""

import json
import logging
import sys
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from typing import Any

from tqdm import tqdm

from retrieval.progress import reporting


def notice(message: str) -> None:
    tqdm.write(_printable(message), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2, allow_nan=False))


def print_table(columns: Sequence[str], rows: Iterable[Sequence[str]], *, numeric: Iterable[str] = ()) -> None:
    """Cells are plain text. Those of the `numeric` columns are aligned right."""
    from rich.box import SIMPLE_HEAD
    from rich.console import Console
    from rich.table import Column, Table

    right = set(numeric)
    headers = [Column(name, justify="right" if name in right else "left", overflow="fold") for name in columns]
    table = Table(*headers, box=SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for row in rows:
        table.add_row(*map(_printable, row))
    # A pipe gets whole lines, however long.
    Console(markup=False, emoji=False, highlight=False, width=None if sys.stdout.isatty() else 10_000).print(table)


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
            if record.getMessage() not in said:
                said.add(record.getMessage())
                notice(record.getMessage())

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
