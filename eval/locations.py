"""Turns a dataset's name or path into a folder of image files."""

import hashlib
import logging
import os
import tempfile
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from importlib.util import find_spec
from pathlib import Path

import numpy as np
from PIL import Image

from eval.benchmarks import BENCHMARKS, CIFAR_CLASSES, Benchmark
from retrieval import cache
from retrieval.archives import extract
from retrieval.errors import InputError, unknown_name
from retrieval.progress import track

DEMO = "demo"
_CIFAR_RECORD = 1 + 3 * 32 * 32

_log = logging.getLogger(__name__)


def demo_folder() -> Path:
    """The bundled collection, which a wheel keeps inside the `cbir` package."""
    checkout = Path(__file__).resolve().parents[1] / "assets" / DEMO
    installed = find_spec("cbir")  # finds the package without importing it
    if checkout.is_dir() or not (installed and installed.origin):
        return checkout
    return Path(installed.origin).resolve().parent / "assets" / DEMO


def locate(source: str | os.PathLike[str]) -> tuple[Path, Benchmark | None]:
    """The folder, and the benchmark if one was named or is packed there. A path that exists comes before a name."""
    text = os.fspath(source)
    path, benchmark = Path(os.path.expanduser(text)), None  # noqa: PTH111 - Path raises for an unknown user
    if not text or not os.path.exists(path):  # noqa: PTH110 - Path raises for a name that is too long
        if text.lower() == DEMO:
            return demo_folder(), None
        if not (benchmark := BENCHMARKS.get(text.lower())):
            if os.sep in text or "." in text:
                raise InputError(f"There is no folder {text}.")
            raise unknown_name("folder or dataset", text, [DEMO, *BENCHMARKS])
        if not benchmark.present:
            command = f"Run `cbir datasets download {benchmark.name}`, or by hand: " if benchmark.sources else ""
            raise InputError(f"There is no copy of {benchmark.name} here. {command}{benchmark.instructions}")
        path = benchmark.folder
    if path.is_file():
        path = _unpacked([path], partial(_extract, path))
    batches = [file for name in ("data_batch_?.bin", "test_batch.bin") for file in _near_top(path, name)]
    if batches:
        return _unpacked(batches, partial(_write_cifar, batches)), BENCHMARKS["cifar-10"]
    return path.resolve(), benchmark


def _near_top(folder: Path, name: str) -> list[Path]:
    return sorted([*folder.glob(name), *folder.glob(f"cifar*/{name}"), *folder.glob(f"cifar*/cifar*/{name}")])


def _unpacked(files: Sequence[Path], write: Callable[[Path], object]) -> Path:
    """A folder in the cache for what these files hold, which appears only when it is whole."""
    hashes = []
    for file in files:
        with file.open("rb") as content:
            hashes.append(hashlib.file_digest(content, "sha1").hexdigest())
    target = cache.folder().resolve() / "unpacked" / cache.digest(hashes)
    if not target.is_dir():
        target.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(prefix=".partial-", dir=target.parent) as scratch:
            write(Path(scratch, "files"))
            with suppress(OSError):  # another process got there first
                Path(scratch, "files").rename(target)
    return target


def _extract(archive: Path, folder: Path) -> None:
    for name, reason in extract(archive, folder).items():
        _log.warning("Skipped %s: %s", name, reason)


def _write_cifar(batches: Sequence[Path], folder: Path) -> None:
    """A record is a label, then the red, green and blue planes."""
    for name in CIFAR_CLASSES:
        (folder / name).mkdir(parents=True)
    for batch in track(batches, "Unpacking CIFAR-10", [1] * len(batches)):
        content = np.fromfile(batch, np.uint8)
        if not len(content) or len(content) % _CIFAR_RECORD or content[::_CIFAR_RECORD].max() >= len(CIFAR_CLASSES):
            raise InputError(f"{batch} is not a CIFAR-10 binary batch, or is incomplete.")
        for number, record in enumerate(content.reshape(-1, _CIFAR_RECORD)):
            picture = Image.fromarray(record[1:].reshape(3, 32, 32).transpose(1, 2, 0))
            picture.save(folder / CIFAR_CLASSES[record[0]] / f"{batch.stem}_{number:05}.bmp")
