"""Reads a table of images and labels as a spreadsheet saves it."""

import csv
import io
import re
import unicodedata
from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

from eval.layout import named_as_image
from eval.names import ImageNames
from retrieval.errors import InputError

_SEPARATORS = ",;\t| "
_SAMPLE_ROWS = 200
_MAX_COLUMNS = 50
_MERGES_NAMED = 3
_IMAGE_HEADER = re.compile("(image|img|file|photo|picture)s?(name|path|file|filename|id)?|path")
_LABEL_HEADER = re.compile("(label|class|category|group)(name|id)?|labels|classes")
_QUERY_HEADER = re.compile("(query|topic).*|qid")
_NO_VALUE = re.compile(r"|nan?|<na>|null|n/a|#n/a|#[a-z/0]+[!?]")  # how pandas, R and spreadsheets write a gap


class _Row(NamedTuple):
    line: int
    cells: list[str]

    def cell(self, column: int) -> str:
        return self.cells[column] if column < len(self.cells) else ""

    def columns_named(self, pattern: re.Pattern[str]) -> list[int]:
        return [
            column for column, cell in enumerate(self.cells) if pattern.fullmatch(re.sub(r"[\W_]", "", cell.lower()))
        ]


def read_labels(text: str, names: ImageNames) -> tuple[dict[str, str], list[str]]:
    """Each image's label, and notes on how the table was read."""
    separator, image = _image_column(text, names)
    rows = list(_rows(text, separator))
    _check_quotes(rows, separator, names)
    first = next(place for place, row in enumerate(rows) if _is_data(row, image, names))
    header = next((row for row in rows[:first] if len(row.cells) > 1 and row.columns_named(_IMAGE_HEADER)), None)
    notes = []
    if header:
        first = rows.index(header) + 1
    elif above := [row for row in rows[:first] if len(row.cells) > 1]:
        header = above[-1]
        lines = "; ".join(f"line {row.line} ({', '.join(row.cells)[:80]})" for row in above[:5])
        notes = [f"Read as the ground truth's heading, not as images: {lines}{' and more' * (len(above) > 5)}."]
    data = [row for row in rows[first:] if not (header and row.cells == header.cells) and not _is_comment(row)]
    label = _label_column(header, data, image)
    labels: dict[str, str] = {}
    spellings: dict[str, str] = {}
    seen: dict[str, _Row] = {}
    merged: set[str] = set()
    for row in data:
        image_id = names.resolve(row.cell(image), row.line)
        written = "".join(filter(str.isprintable, " ".join(row.cell(label).split())))
        if _NO_VALUE.fullmatch(key := unicodedata.normalize("NFKC", written).casefold()):
            gap = f" ({written!r} stands for a gap)" if written else ""
            raise InputError(f"line {row.line}: {row.cell(image)!r} has no label{gap}. Give it one, or delete the row.")
        name = spellings.setdefault(re.sub(r"^([0-9]+)\.0$", r"\1", key), written)
        if name != written and len(merged) < _MERGES_NAMED:
            merged.add(f"{written!r} as {name!r}")
        earlier = seen.setdefault(image_id, row)
        if labels.setdefault(image_id, name) != name:
            raise InputError(
                f"line {row.line}: {image_id!r} is {written!r} here, but {labels[image_id]!r} on line {earlier.line}."
            )
        if earlier.cell(image).casefold() != row.cell(image).casefold():
            raise InputError(f"line {row.line}: {row.cell(image)!r} matches only the image of line {earlier.line}.")
    _check_not_pairs(labels, seen, names)
    if merged:
        notes.append(f"Spellings of one label were joined, such as {', '.join(sorted(merged))}.")
    return labels, notes


def is_heading(line: str) -> bool:
    """Whether it names a column of images and one of labels, and none of queries."""
    row = _Row(0, re.split(f"[{_SEPARATORS}]", line))
    named = row.columns_named
    return bool(named(_IMAGE_HEADER) and named(_LABEL_HEADER) and not named(_QUERY_HEADER))


def _check_quotes(rows: list[_Row], separator: str, names: ImageNames) -> None:
    """A cell may run over several lines, but one that holds further rows comes from a stray quote."""
    for row in rows:
        later = (line for cell in row.cells for line in cell.split("\n")[1:] if separator in line)
        if any(names.matches(cell.strip('" ')) for line in later for cell in line.split(separator)[:_MAX_COLUMNS]):
            raise InputError(f"line {row.line}: a quote opens here and is not closed before the next row.")


def _check_not_pairs(labels: dict[str, str], rows: dict[str, _Row], names: ImageNames) -> None:
    """A group may be named after one of its images. If that image is not in it, these are queries and answers."""
    for label, image_id in {label: image_id for image_id, label in reversed(labels.items())}.items():
        if named_as_image(label) and (found := names.matches(label)) and not any(each in labels for each in found):
            raise InputError(
                f"line {rows[image_id].line}: the label {label!r} is an image that has no row of its own. "
                "Write pairs of a query and a relevant image as qrels: QUERY 0 IMAGE 1."
            )


def _rows(text: str, separator: str) -> Iterator[_Row]:
    reader = csv.reader(io.StringIO(text), delimiter=separator, skipinitialspace=True)
    line = 1
    try:
        for cells in reader:
            cells = [cell.strip() for cell in cells]
            while cells and not cells[-1]:
                cells.pop()
            if cells:
                yield _Row(line, cells)
            line = reader.line_num + 1
    except csv.Error as error:
        raise InputError(f"line {line}: it is not a row of a table ({error}).") from error


def _image_column(text: str, names: ImageNames) -> tuple[str, int]:
    """The separator and column that give the most images. A header settles it where row numbers fit as well."""
    merit = {}
    for separator in _SEPARATORS:
        rows = [row for row in islice(_rows(text, separator), _SAMPLE_ROWS) if len(row.cells) > 1]
        headed = {column for row in rows for column in row.columns_named(_IMAGE_HEADER)}
        for column in range(min(max((len(row.cells) for row in rows), default=0), _MAX_COLUMNS)):
            if found := {cell for row in rows if (cell := row.cell(column)) and names.matches(cell)}:
                merit[separator, column] = sum(map(named_as_image, found)), column in headed, len(found)
    if not merit:
        lines = (f"line {n}, {line[:80]!r}" for n, line in enumerate(text.split("\n"), 1) if line.strip())
        start = " and ".join(islice(lines, 2))
        raise InputError(
            f"no row has both an image of the folder and a label; it starts with {start}. "
            "It must be a table of image,label, TREC qrels, or lists in UCID's format."
        )
    return max(merit, key=merit.__getitem__)


def _is_data(row: _Row, image: int, names: ImageNames) -> bool:
    return not _is_comment(row) and (named_as_image(row.cell(image)) or bool(names.matches(row.cell(image))))


def _is_comment(row: _Row) -> bool:
    first = row.cells[0]
    return first.startswith("#") and (len(row.cells) == 1 or " " in first) and not any(map(named_as_image, row.cells))


def _label_column(header: _Row | None, data: list[_Row], image: int) -> int:
    width = len((header or data[0]).cells)
    if long := next((row for row in data if len(row.cells) > max(width, 2)), None):
        raise InputError(f"line {long.line}: it has {len(long.cells)} cells, not {width}. Quote text that has a comma.")
    filled = sorted({column for row in data for column, cell in enumerate(row.cells) if cell} - {image})
    named = [column for column in (header.columns_named(_LABEL_HEADER) if header else []) if column != image]
    if exact := [column for column in named if header and header.cell(column).lower() == "label"]:
        return exact[0]
    if len(choices := named or filled) != 1:
        raise InputError(
            f"line {(header or data[0]).line}: it is unclear which column has the labels. Head it 'label'."
        )
    return choices[0]
