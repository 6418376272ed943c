"""Keeps each result of a sweep in a file of its own, under all that decided it."""

import io
import json
import logging
import os
import zipfile
from dataclasses import fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from eval.dataset import Dataset
from eval.result import Result
from retrieval import __version__, cache
from retrieval.config import Config
from retrieval.errors import InputError
from retrieval.registry import StoredVectors
from retrieval.storage import replacing

RESULT_FORMAT = 1
_ARRAYS = ("values", "curves")

_log = logging.getLogger(__name__)


class _Damaged(InputError):
    pass


def save_result(result: Result, path: str | os.PathLike[str]) -> None:
    """Write a NumPy archive of the arrays and a JSON manifest, whole or not at all."""
    manifest = {field.name: getattr(result, field.name) for field in fields(result) if field.name not in _ARRAYS}
    arrays = {f"{part}/{name}": array for part in _ARRAYS for name, array in getattr(result, part).items()}
    text = json.dumps({"format": RESULT_FORMAT, "arrays": list(arrays), "result": manifest})
    with replacing(path) as draft, draft.open("wb") as file:
        np.savez(file, manifest=np.frombuffer(text.encode(), np.uint8), **arrays)


def load_result(path: str | os.PathLike[str]) -> Result:
    """It runs no code from the file, and the archive's checksums show any damage."""
    try:
        with zipfile.ZipFile(path) as archive:
            manifest = json.loads(_array(archive, "manifest").tobytes())
            if (version := manifest["format"]) <= RESULT_FORMAT:
                arrays: dict[str, Any] = {part: {} for part in _ARRAYS}
                for key in manifest["arrays"]:
                    part, name = key.split("/")
                    arrays[part][name] = _array(archive, key)
                return Result(**manifest["result"], **arrays)
    except Exception as error:  # damaged bytes raise nearly anything in zipfile and NumPy's header parser
        raise _Damaged(f"{path} is not a CBIR Lab result, or is damaged.") from error
    raise InputError(
        f"{path} has result format {version}, but this CBIR Lab reads formats up to {RESULT_FORMAT}. Upgrade it."
    )


def recall(dataset: Dataset, config: Config, seed: int) -> Result | None:
    """The stored result, if there is an intact one."""
    result = _intact(_file(dataset, config, seed))
    return result and replace(result, config=str(config))


def keep(dataset: Dataset, config: Config, result: Result) -> None:
    try:
        save_result(result, _file(dataset, config, result.seed))
    except InputError as error:
        _log.warning("Results are not being stored, so the next run will repeat them: %s", error.__cause__)


def stored_results(dataset: Dataset) -> list[Result]:
    """What earlier sweeps found on these images, judgements and protocol: the latest for each configuration and seed.

    Each has at least the dataset's default metrics.
    """
    files = sorted(_folder(dataset).glob("*.npz"), key=lambda file: file.stat().st_mtime_ns)
    return list({(result.config, result.seed): result for file in files if (result := _intact(file))}.values())


def _array(archive: zipfile.ZipFile, name: str) -> np.ndarray:
    # Read whole, since only then is the checksum compared.
    return np.lib.format.read_array(io.BytesIO(archive.read(f"{name}.npy")), allow_pickle=False)


def _intact(file: Path) -> Result | None:
    try:
        return load_result(file)
    except _Damaged:
        return None


def _folder(dataset: Dataset) -> Path:
    return cache.folder() / "results" / f"{dataset.fingerprint}-{dataset.protocol}-{dataset.cutoff}"


def _file(dataset: Dataset, config: Config, seed: int) -> Path:
    by_name = any(isinstance(step.method, StoredVectors) for step in config.steps)
    ids = (dataset.collection.ids, dataset.queries) if by_name else None
    key = cache.digest(__version__, str(config), config.expanded, [step.key for step in config.steps], ids, seed)
    return _folder(dataset) / f"{key}.npz"
