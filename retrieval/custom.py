"""Bring your own: a function, precomputed vectors or a neural network, under a name that configurations can use."""

import inspect
import os
import re
import runpy
import sys
import traceback
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from reprlib import repr as brief
from types import CodeType
from typing import Any

import numpy as np

from retrieval import cache, registry
from retrieval.config import AUTO
from retrieval.errors import InputError, unknown_name
from retrieval.registry import Descriptor, Distance, GlobalDescriptor, StoredVectors
from retrieval.text import read_text

MAX_VALUE = 1e15
"""Distances square and add values in single precision, which overflows not far above this."""
_RANGE = f"finite numbers within ±{MAX_VALUE:g}"
_own_names: set[str] = set()


def register_descriptor(name: str, function: Callable[[np.ndarray], Any], *, distance: str = "l2") -> None:
    """Use `function`, from a uint8 RGB array to a fixed number of values, as the descriptor `name`.

    Its vectors are cached under its source file and its output on a test image, so an edit describes afresh.
    """
    registry.find(Distance, distance)
    describe = partial(_call, name, function)
    probe = np.random.default_rng(0).integers(0, 256, (96, 128, 3), np.uint8)
    version = cache.digest(*_source_of(function), describe(probe))
    _add(
        GlobalDescriptor(
            name=name, summary="Your own descriptor.", version=version, distance=distance, describe=describe
        )
    )


def register_vectors(
    name: str,
    vectors: np.ndarray | str | os.PathLike[str],
    ids: Iterable[str | os.PathLike[str]] | str | os.PathLike[str] | None = None,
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
        lines = enumerate(map(str.strip, read_text(ids).splitlines()), 1)
        listed = [(f"line {number}", line) for number, line in lines if line]
    else:
        listed = [(f"row {row}", str(image_id)) for row, image_id in enumerate(ids)]
    rows: dict[str, int] = {}
    for row, (place, image_id) in enumerate(listed):
        if (first := rows.setdefault(_plain(image_id), row)) != row:
            raise InputError(f"The ids of {name!r} list {image_id!r} twice: at {listed[first][0]} and {place}.")
    if len(rows) != len(matrix):
        start = f" They start with {listed[0][1]!r}." if listed else ""
        raise InputError(f"{name!r} has {len(matrix)} vectors but {len(rows)} ids: one for each row is needed.{start}")
    version = cache.digest(matrix, list(rows))
    lookup = partial(_look_up, name, matrix, rows)
    _add(StoredVectors(name=name, summary="Your own vectors.", version=version, distance=distance, lookup=lookup))


def register_model(name: str, source: str | os.PathLike[str]) -> None:
    """Use a Hugging Face image model, by id or folder. It needs the `deep` extra."""
    from retrieval.descriptors.deep import model_descriptor

    _add(model_descriptor(name, os.fspath(source)))


def function_in(file: str, name: str | None = None) -> Callable[[np.ndarray], Any]:
    """Run a Python file and take its function `name`, or its only public one."""
    path = Path(file).expanduser()
    if not path.is_file():
        raise InputError(f"There is no Python file {file}.")
    if (folder := str(path.resolve().parent)) not in sys.path:
        sys.path.append(folder)  # so that it can import its neighbours, as a script can
    try:
        defined = runpy.run_path(str(path))
    except (Exception, SystemExit) as error:
        raise InputError(f"{file} failed: {_explain(error)}") from error
    own = [key for key, value in defined.items() if getattr(value, "__module__", "") == "<run_path>" and key[0] != "_"]
    if name is not None and not callable(defined.get(name)):
        raise unknown_name("function", name, own)
    if name is None and len(own) != 1:
        found = f"several functions ({', '.join(own)})" if own else "no function"
        raise InputError(f"{file} defines {found}. Name the one to use, as in {file}:{own[-1] if own else 'describe'}.")
    return defined[name or own[0]]


def _add(method: Descriptor) -> None:
    if not re.fullmatch(r"[A-Za-z][A-Za-z0-9_]*", method.name):
        raise InputError(f"{method.name!r} cannot be a name: use letters, digits and _, starting with a letter.")
    if method.name == AUTO or method.name in registry.methods(Descriptor).keys() - _own_names:
        raise InputError(f"{method.name!r} is the name of a built-in descriptor. Choose another.")
    _own_names.add(registry.register(method).name)


def _call(name: str, function: Callable[[np.ndarray], Any], image: np.ndarray) -> np.ndarray:
    size = f"{image.shape[1]}×{image.shape[0]}"
    try:
        returned = function(image.copy())  # a copy, as other descriptors share the pixels
    except Exception as error:
        raise InputError(f"The descriptor {name!r} failed on a {size} image: {_explain(error)}") from error
    try:
        vector = _real(returned).ravel()
    except (ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"The descriptor {name!r} must return real numbers, but gave {brief(returned)}.") from error
    if not len(vector) or not _in_range(vector):
        raise InputError(
            f"The descriptor {name!r} must return {_RANGE}, but gave {brief(returned)} for a {size} image."
        )
    return vector


def _real(values: Any) -> np.ndarray:
    with np.errstate(over="ignore"):
        return np.asarray(values).astype(np.float32, order="C", casting="same_kind")


def _in_range(vectors: np.ndarray) -> np.ndarray:
    return (np.abs(vectors) <= MAX_VALUE).all(axis=-1)


def _explain(error: BaseException) -> str:
    """The error, at the last line that it passed in the user's own file."""
    frames = traceback.extract_tb(error.__traceback__)[1:]
    theirs = [frame for frame in frames if "runpy" not in Path(frame.filename).name]
    places = [frame for frame in theirs if frame.filename == theirs[0].filename]
    where = f" ({Path(places[-1].filename).name}, line {places[-1].lineno})" if places else ""
    return f"{type(error).__name__}: {error}{where}"


def _source_of(function: Callable[..., Any]) -> list[object]:
    """Its file and the plain values that it reads. A notebook has no file, and a test image may hide a change."""
    if isinstance(function, partial):
        return [*_source_of(function.func), *_constants([*function.args, *function.keywords.values()])]
    function = inspect.unwrap(getattr(function, "__func__", function))
    if not inspect.isfunction(function):
        return [repr(function)]
    code, outer = function.__code__, inspect.getclosurevars(function)
    defaults = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    read = [value for _, value in sorted({**outer.globals, **outer.nonlocals}.items())]
    file = Path(code.co_filename)
    return [file.read_bytes() if file.is_file() else None, code.co_firstlineno, *_constants([code, *defaults, *read])]


def _constants(values: Iterable[object]) -> Iterator[object]:
    for value in values:
        if isinstance(value, CodeType):
            yield from _constants([value.co_code, value.co_names, value.co_consts])
        elif isinstance(value, tuple):
            yield from _constants(value)
        elif isinstance(value, int | float | str | bytes | np.number):
            yield value


def _matrix(name: str, vectors: np.ndarray | str | os.PathLike[str]) -> np.ndarray:
    try:
        matrix = _real(vectors if isinstance(vectors, np.ndarray) else np.lib.format.open_memmap(vectors, "r"))
    except OSError as error:
        raise InputError(f"Cannot read {vectors}: {error.strerror}.") from error
    except (ValueError, TypeError) as error:
        raise InputError(f"The vectors of {name!r} must be a .npy array of real numbers: {error}") from error
    if matrix.ndim != 2 or not matrix.size:
        raise InputError(f"The vectors of {name!r} must have the shape (images, values), not {matrix.shape}.")
    if len(bad := np.flatnonzero(~_in_range(matrix))):
        raise InputError(f"The vectors of {name!r} must be {_RANGE}, and row {bad[0]} is not.")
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
