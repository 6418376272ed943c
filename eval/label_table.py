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
_IMAGE_HEADER = re.compile("(image|img|file|photo|picture)s?(name|path|file|filename|id)?|path")
_LABEL_HEADER = re.compile("(label|class|category|group)(name|id)?|labels|classes")
_NO_VALUE = re.compile(r"|nan|n/a|#n/a|#[a-z/0]+[!?]")  # as pandas and spreadsheets write a gap or an error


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
    for row in data:
        image_id = names.resolve(row.cell(image), row.line)
        written = "".join(filter(str.isprintable, " ".join(row.cell(label).split())))
        if _NO_VALUE.fullmatch(key := unicodedata.normalize("NFKC", written).casefold()):
            raise InputError(f"line {row.line}: {row.cell(image)!r} has no label. Give it one, or delete the row.")
        name = spellings.setdefault(re.sub(r"^([0-9]+)\.0$", r"\1", key), written)
        earlier = seen.setdefault(image_id, row)
        if labels.setdefault(image_id, name) != name:
            raise InputError(
                f"line {row.line}: {image_id!r} is {written!r} here, but {labels[image_id]!r} on line {earlier.line}."
            )
        if earlier.cell(image).casefold() != row.cell(image).casefold():
            raise InputError(f"line {row.line}: {row.cell(image)!r} matches only the image of line {earlier.line}.")
    return labels, notes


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
        for column in range(min(max((len(row.cells) for row in rows), default=0), 50)):
            if found := {cell for row in rows if (cell := row.cell(column)) and names.matches(cell)}:
                merit[separator, column] = sum(map(named_as_image, found)), column in headed, len(found)
    if not merit:
        line, start = next(((n, text) for n, text in enumerate(text.split("\n"), 1) if text.strip()), (1, ""))
        raise InputError(
            f"no row has both an image of the folder and a label; line {line} is {start[:80]!r}. "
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
