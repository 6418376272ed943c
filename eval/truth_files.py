"""Reads a ground-truth file: a table of labels, TREC qrels, or lists in UCID's format."""

import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple

from eval.label_table import is_heading, read_labels
from eval.layout import named_as_image
from eval.names import ImageNames
from retrieval.errors import InputError
from retrieval.text import read_text

FILE_NAME = re.compile(
    r"labels\.[ct]sv|(.*ground[-_ ]?truth|.*qrels|(zubud|holidays)queries)\.([ct]sv|txt)|.*qrels", re.I
)
"""A file in a dataset's folder with such a name is its ground truth. `labels.txt` is more often a list of classes."""

_SAMPLE_LINES = 200
_LONGEST_LINE = 1000
_GAP = r"(?:\s*[,;|]\s*|\s+)"
_DECIMALS = r"(?:\.[0-9]+)?(?:e[-+][0-9]{1,2})?"  # pandas and NumPy write whole numbers as 1.0 and 1.0e+00
_QREL = re.compile(rf"(.+?){_GAP}(?:Q0|[0-9]{{1,2}}{_DECIMALS}){_GAP}(.+?){_GAP}([-+]?[0-9]{{1,9}}{_DECIMALS})", re.I)


@dataclass(frozen=True)
class Judgements:
    """Either each image's label, or each query's relevant images."""

    labels: dict[str, str] = field(default_factory=dict)
    relevant: dict[str, set[str]] = field(default_factory=dict)
    notes: list[str] = field(default_factory=list)


class _Line(NamedTuple):
    number: int
    text: str


def read_ground_truth(path: str | os.PathLike[str], names: ImageNames) -> Judgements:
    """A row that matches no image is an error that names its line."""
    text = read_text(path)
    try:
        return parse_ground_truth(text, names)
    except InputError as error:
        raise InputError(f"{Path(path).name}: {error}") from error


def parse_ground_truth(text: str, names: ImageNames) -> Judgements:
    text = re.sub("\r+\n?", "\n", text).replace("\ufeff", "").rstrip("\x1a")
    # A spreadsheet pads short rows with separators, and may quote any cell.
    bare = (" ".join(line.replace('"', "").split()).strip(",;| ") for line in text.split("\n"))
    lines = [_Line(number, line) for number, line in enumerate(bare, 1) if line and not _is_comment(line, names)]
    if not lines:
        raise InputError("it is empty.")
    sample = [line.text for line in lines[:_SAMPLE_LINES] if len(line.text) <= _LONGEST_LINE]
    if any(line.endswith(":") and names.matches(line[:-1]) for line in sample):
        return _lists(lines, names)
    # A table with numbers in its second and fourth columns looks like qrels, until its heading is read.
    judgements = sum(bool((row := _QREL.fullmatch(line)) and names.matches(row[2])) for line in sample)
    if judgements and 2 * judgements >= len(sample) and not any(map(is_heading, sample)):
        return _qrels(lines, names)
    labels, notes = read_labels(text, names)
    return Judgements(labels=labels, notes=notes)


def _is_comment(line: str, names: ImageNames) -> bool:
    return line.startswith("#") and not (names.matches(line.removesuffix(":")) or names.matches(line.split()[0]))


def _lists(lines: list[_Line], names: ImageNames) -> Judgements:
    """`QUERY:` on a line, then a line for each image that is relevant to it."""
    relevant: dict[str, set[str]] = {}
    current = None
    for number, text in lines:
        name = text.removesuffix(":").strip()
        if current is None and not named_as_image(name) and not names.matches(name):
            continue  # a title
        image_id = names.resolve(name, number)
        if text.endswith(":"):
            current = relevant.setdefault(image_id, set())
        elif current is None:
            raise InputError(f"line {number}: {name!r} comes before any query. A query's line ends in a colon.")
        else:
            current.add(image_id)
    return Judgements(relevant=relevant)


def _qrels(lines: list[_Line], names: ImageNames) -> Judgements:
    """`QUERY 0 IMAGE GRADE`, where a grade above 0 means relevant."""
    topics: dict[str, dict[str, bool]] = {}
    first_lines: dict[str, int] = {}
    for number, text in lines:
        if row := len(text) <= _LONGEST_LINE and _QREL.fullmatch(text):
            image_id, relevant = names.resolve(row[2], number), float(row[3]) > 0
            first_lines.setdefault(row[1], number)
            if topics.setdefault(row[1], {}).setdefault(image_id, relevant) != relevant:
                raise InputError(f"line {number}: {row[2]!r} is both relevant and not relevant to query {row[1]!r}.")
        elif topics or any(
            names.matches(word) for word in re.split(_GAP, text[:_LONGEST_LINE]) if not word.isdecimal()
        ):
            raise InputError(f"line {number}: qrels have four fields, QUERY 0 IMAGE GRADE, but this is {text[:80]!r}.")
    notes = []
    if not all(topic.isdecimal() for topic in topics) or any(map(names.matches, topics)):
        queries = [names.resolve(topic, line) for topic, line in first_lines.items()]
    elif any(names.matches(f"qimg{topic:0>4}") for topic in topics):  # ZuBuD's queries are numbered files
        queries = [names.resolve(f"qimg{topic:0>4}", line) for topic, line in first_lines.items()]
    else:
        queries = [next(iter(judged)) for judged in topics.values()]
        notes = ["The qrels number their queries, so the first image listed for each number is taken as its query."]
    found: dict[str, set[str]] = {}
    for query, (topic, judged) in zip(queries, topics.items(), strict=True):
        if query in found:
            raise InputError(
                f"line {first_lines[topic]}: {query!r} is the image of two queries. Name each by its image."
            )
        found[query] = {image_id for image_id, relevant in judged.items() if relevant}
    return Judgements(relevant=found, notes=notes)
