"""Files that users keep: written whole or not at all, and read without running code."""

import json
import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
import safetensors
import safetensors.numpy

from retrieval.cache import digest
from retrieval.errors import InputError
from retrieval.registry import State

INDEX_FORMAT = 1
_DTYPES = {"F32": "<f4", "F64": "<f8", "I32": "<i4", "I64": "<i8", "U8": "u1"}


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a temporary file that takes the place of `path` only if the block succeeds."""
    target = Path(path)
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            draft = Path(scratch, target.name)
            yield draft
            with draft.open("rb+") as written:
                os.fsync(written.fileno())
            draft.replace(target)
    except (OSError, safetensors.SafetensorError) as error:
        raise InputError(f"Cannot write {target}: {getattr(error, 'strerror', None) or error}.") from error


def write_index(path: str | os.PathLike[str], manifest: dict[str, Any], arrays: State) -> None:
    """Write a safetensors file that holds the arrays, and the manifest as UTF-8 JSON."""
    tensors = {name: np.ascontiguousarray(array) for name, array in arrays.items()}
    tensors["manifest"] = np.frombuffer(json.dumps(manifest).encode(), np.uint8)
    metadata = {"cbir_index_format": str(INDEX_FORMAT), "checksum": _checksum(tensors)}
    with replacing(path) as draft:
        draft.touch()
        usual = draft.stat().st_mode  # the library would leave the file readable by its owner alone
        safetensors.numpy.save_file(tensors, draft, metadata)
        draft.chmod(usual)


def read_index(path: str | os.PathLike[str]) -> tuple[dict[str, Any], State]:
    """The manifest and the arrays, memory-mapped."""
    try:
        with safetensors.safe_open(path, "numpy") as file:
            metadata = file.metadata() or {}
            version = int(metadata["cbir_index_format"])
            tensors = _mapped(path, file) if version <= INDEX_FORMAT else {}
    except OSError as error:
        raise InputError(f"Cannot read the index {path}: {error.strerror or error}.") from error
    except (safetensors.SafetensorError, KeyError, ValueError) as error:
        raise InputError(f"{path} is not a CBIR Lab index, or is damaged.") from error
    if version > INDEX_FORMAT:
        raise InputError(
            f"{path} has index format {version}, but this CBIR Lab reads formats up to {INDEX_FORMAT}. Upgrade it."
        )
    if metadata.get("checksum") != _checksum(tensors):
        raise InputError(f"The index {path} is damaged: its checksum does not match. Build it again.")
    return json.loads(tensors.pop("manifest").tobytes()), tensors


def _mapped(path: str | os.PathLike[str], file: Any) -> State:
    # The library copies NumPy tensors. They lie back to back at the file's end, so map them from there.
    # Windows cannot replace a mapped file, which saving an updated index would have to do.
    content = np.fromfile(path, np.uint8) if os.name == "nt" else np.asarray(np.memmap(path, np.uint8, "c"))
    tensors, end = {}, len(content)
    for name in reversed(file.offset_keys()):
        entry = file.get_slice(name)
        dtype, shape = np.dtype(_DTYPES[entry.get_dtype()]), entry.get_shape()
        start = end - dtype.itemsize * int(np.prod(shape))
        tensors[name], end = content[start:end].view(dtype).reshape(shape), start
    return tensors


def _checksum(tensors: State) -> str:
    return digest(*(part for name in sorted(tensors) for part in (name, tensors[name].ravel().view(np.uint8))))
