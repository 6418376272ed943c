"""Lays out tables and paragraphs to fit a terminal."""

import shutil
import sys
import textwrap
from collections.abc import Collection, Iterable, Sequence
from itertools import takewhile
from typing import NamedTuple

from rich.box import SIMPLE_HEAD
from rich.cells import cell_len
from rich.console import Console
from rich.table import Table

_GAP = 2


def paragraph(text: str) -> str:
    """Wrapped between words."""
    lines = textwrap.wrap(text, _width(), subsequent_indent="  ", break_long_words=False, break_on_hyphens=False)
    return "\n".join(lines)


def table(columns: Sequence[str], rows: Sequence[Sequence[str]], numeric: Collection[str]) -> str:
    """Cells are plain text. Those of the `numeric` columns are aligned right, and are never broken across lines.

    Columns that do not fit a terminal follow in a further table, beside the text columns that name the rows.
    """
    whole = [_Column(name, [row[at] for row in rows], name in numeric) for at, name in enumerate(columns)]
    keys = list(takewhile(lambda column: not column.numeric, whole))
    fold = _width() // (len(keys) + 2)
    parts = [list(keys)]
    for column in whole[len(keys) :]:
        if parts[-1] != keys and not _fits(each.least(fold) for each in (*parts[-1], column)):
            parts.append(list(keys))
        parts[-1].append(column)
    return "\n\n".join(map(_drawn, parts))


class _Column(NamedTuple):
    heading: str
    cells: list[str]
    numeric: bool

    def width(self, heading_room: int) -> int:
        """With no cell wrapped, and its heading wrapped to that room."""
        return max([min(cell_len(self.heading), heading_room), *map(cell_len, self.cells + self.heading.split())])

    def least(self, fold: int) -> int:
        """With text wrapped between words, and folded if a word is longer than `fold`."""
        words = " ".join([self.heading, *self.cells]).split()
        return self.width(0) if self.numeric else min(max(map(cell_len, words), default=0), fold)


def _fits(widths: Iterable[int]) -> bool:
    return sum(width + _GAP for width in widths) - _GAP <= _width()


def _drawn(columns: list[_Column]) -> str:
    # Headings are wrapped before any row is.
    rooms = range(max(cell_len(column.heading) for column in columns), 0, -1)
    room = next((room for room in rooms if _fits(column.width(room) for column in columns)), 0)
    grid = Table(box=SIMPLE_HEAD, show_edge=False, pad_edge=False, padding=(0, 1, 0, 0))
    for column in columns:
        if column.numeric:
            grid.add_column(column.heading, justify="right", width=column.width(room))
        else:
            grid.add_column(column.heading, overflow="fold")
    for row in zip(*(column.cells for column in columns), strict=True):
        grid.add_row(*row)
    # Without a height, Rich ignores the width on a dumb terminal.
    console = Console(markup=False, emoji=False, highlight=False, width=_width(), height=25)
    with console.capture() as drawn:
        console.print(grid)
    return "\n".join(map(str.rstrip, drawn.get().splitlines()))


def _width() -> int:
    """A pipe gets whole lines, however long."""
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else 10**6
