"""Bring your own: a function, precomputed vectors or a neural network, under a name that configurations can use."""

import inspect
import os
import re
import runpy
import traceback
import unicodedata
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from retrieval import cache, registry
from retrieval.config import AUTO
from retrieval.errors import InputError, unknown_name
from retrieval.registry import Descriptor, Distance, GlobalDescriptor, StoredVectors
from retrieval.text import read_text

_own_names: set[str] = set()


def register_descriptor(name: str, function: Callable[[np.ndarray], Any], *, distance: str = "l2") -> None:
    """Use `function`, from a uint8 RGB array to a fixed number of values, as the descriptor `name`.

    Its vectors are cached under its source file and its output on a test image, so an edit describes afresh.
    """
    registry.find(Distance, distance)
    describe = partial(_call, name, function)
    probe = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    version = cache.digest(_source_of(function), describe(probe))
    _add(
        GlobalDescriptor(
            name=name, summary="Your own descriptor.", version=version, distance=distance, describe=describe
        )
    )


def register_vectors(
    name: str,
    vectors: np.ndarray | str | os.PathLike[str],
    ids: Sequence[str] | str | os.PathLike[str] | None = None,
    *,
    distance: str = "l2",
) -> None:
    """Use a matrix, or a `.npy` file, with a row for each image. `ids` are the rows' paths inside the folder.

    They are a list or a text file with one a line; by default, the `.txt` file beside the `.npy`.
    """
    registry.find(Distance, distance)
    if ids is None:
        if isinstance(vectors, np.ndarray):
            raise InputError(f"The vectors of {name!r} need ids: one image path for each row.")
        ids = Path(vectors).with_suffix(".txt")
    matrix = _matrix(name, vectors)
    if isinstance(ids, str | os.PathLike):
        ids = [line.strip() for line in read_text(ids).splitlines() if line.strip()]
    if len(ids) != len(matrix):
        raise InputError(f"{name!r} has {len(matrix)} vectors but {len(ids)} ids.")
    rows: dict[str, int] = {}
    for row, image_id in enumerate(ids):
        if rows.setdefault(_plain(image_id), row) != row:
            raise InputError(f"The ids of {name!r} list {image_id!r} twice.")
    version = cache.digest(matrix, list(rows))
    lookup = partial(_look_up, name, matrix, rows)
    _add(StoredVectors(name=name, summary="Your own vectors.", version=version, distance=distance, lookup=lookup))


def register_model(name: str, source: str | os.PathLike[str]) -> None:
    """Use a Hugging Face image model, by id or folder. It needs the `deep` extra."""
    from retrieval.descriptors.deep import model_descriptor

    _add(model_descriptor(name, os.fspath(source)))


def function_in(file: str, name: str) -> Callable[[np.ndarray], Any]:
    """Run a Python file and take its function `name`, or its only one."""
    if not Path(file).is_file():
        raise InputError(f"There is no Python file {file}.")
    try:
        defined = runpy.run_path(file)
    except Exception as error:
        raise InputError(f"{file} failed: {_explain(error)}") from error
    own = {key: value for key, value in defined.items() if getattr(value, "__module__", "") == "<run_path>"}
    if callable(defined.get(name)):
        return defined[name]
    if len(own) == 1:
        return next(iter(own.values()))
    raise unknown_name(f"function in {file}", name, own)


def _add(method: Descriptor) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", method.name):
        raise InputError(f"{method.name!r} cannot be a name: use letters, digits and _, starting with a letter.")
    if method.name == AUTO or method.name in registry.methods(Descriptor).keys() - _own_names:
        raise InputError(f"{method.name!r} is the name of a built-in descriptor. Choose another.")
    _own_names.add(registry.register(method).name)


def _call(name: str, function: Callable[[np.ndarray], Any], image: np.ndarray) -> np.ndarray:
    try:
        vector = np.asarray(function(image.copy()), np.float32).ravel()  # a copy, as other descriptors share the pixels
    except Exception as error:
        size = f"{image.shape[1]}×{image.shape[0]}"
        raise InputError(f"The descriptor {name!r} failed on a {size} image: {_explain(error)}") from error
    if not len(vector) or not np.isfinite(vector).all():
        raise InputError(f"The descriptor {name!r} must return finite numbers, but gave {vector}.")
    return vector


def _explain(error: Exception) -> str:
    place = traceback.extract_tb(error.__traceback__)[-1]
    return f"{type(error).__name__}: {error} ({Path(place.filename).name}, line {place.lineno})"


def _source_of(function: Callable[..., Any]) -> object:
    code = getattr(inspect.unwrap(getattr(function, "func", function)), "__code__", None)
    if code is None:
        return repr(function)
    file = Path(code.co_filename)
    return file.read_bytes() if file.is_file() else None, code.co_code, code.co_name, code.co_firstlineno


def _matrix(name: str, vectors: np.ndarray | str | os.PathLike[str]) -> np.ndarray:
    try:
        loaded = vectors if isinstance(vectors, np.ndarray) else np.lib.format.open_memmap(vectors, "r")
        matrix = np.array(loaded, np.float32, order="C")
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"The vectors of {name!r} must be a .npy array of numbers: {error}") from error
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"The vectors of {name!r} must have the shape (images, values), not {matrix.shape}.")
    if len(bad := np.flatnonzero(~np.isfinite(matrix).all(axis=1))):
        raise InputError(f"Row {bad[0]} of the vectors of {name!r} has a value that is not finite.")
    return matrix


def _plain(image_id: str) -> str:
    return unicodedata.normalize("NFC", image_id).replace("\\", "/").removeprefix("./")


def _look_up(name: str, matrix: np.ndarray, rows: dict[str, int], ids: list[str]) -> np.ndarray:
    if missing := sorted(image_id for image_id in ids if _plain(image_id) not in rows):
        raise InputError(
            f"{name!r} has no vector for {len(missing)} of the images, such as {missing[0]!r}. "
            f"Its ids must be paths inside the folder; the first is {next(iter(rows))!r}."
        )
    return matrix[[rows[_plain(image_id)] for image_id in ids]]
