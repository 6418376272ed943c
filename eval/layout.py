"""What the names of a folder's files say: which benchmark it is, and each image's class."""

import mimetypes
import posixpath
from collections.abc import Sequence
from typing import NamedTuple

from eval.benchmarks import BENCHMARKS, CIFAR_CLASSES, Benchmark
from eval.protocols import OUTSIDE

_SPLITS = frozenset({"train", "training", "test", "testing", "val", "valid", "validation"})


class Layout(NamedTuple):
    benchmark: Benchmark | None
    labels: dict[str, str]


def read_layout(names: Sequence[str], expected: Benchmark | None = None) -> Layout:
    """Class folders come before a benchmark's file names, unless that benchmark was asked for by name."""
    folders = _class_folders(names)
    stems = [stem(name) for name in names]
    for benchmark in [expected] if expected else BENCHMARKS.values():
        # Outside queries come in a folder of their own, which is no class.
        eligible = expected or not folders or benchmark.protocol is OUTSIDE
        if eligible and benchmark.classes and (classes := benchmark.classes(stems)):
            labels = {name: label for name, key in zip(names, stems, strict=True) if (label := classes.get(key))}
            return Layout(benchmark, labels)
    if set(folders.values()) == set(CIFAR_CLASSES):
        return Layout(BENCHMARKS["cifar-10"], folders)
    return Layout(expected if folders else None, folders)


def stem(name: str) -> str:
    """A file's name in lower case, without its folder and ending."""
    return posixpath.splitext(name.rpartition("/")[2])[0].lower()


def named_as_image(name: str) -> bool:
    return (mimetypes.guess_type(f"file{posixpath.splitext(name)[1]}", strict=False)[0] or "").startswith("image/")


def wrapper(names: Sequence[str]) -> str:
    """The folders that every name starts with, such as the one that a zip adds, with the last slash."""
    shared = posixpath.commonprefix(list(names))
    return shared[: shared.rfind("/") + 1]


def _class_folders(names: Sequence[str]) -> dict[str, str]:
    """The first level of folders that tells images apart, unless it only splits training from test images."""
    folders, depth = {name: name.split("/")[:-1] for name in names}, 0
    while labels := {name: parts[depth] for name, parts in folders.items() if len(parts) > depth}:
        classes = set(labels.values())
        if len(classes) > 1 and not _SPLITS.issuperset(map(str.lower, classes)):
            break
        depth += 1
    return labels
