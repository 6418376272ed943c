"""Collections of up to 100,000 images. It takes about half an hour on two cores, and 10 GB of temporary files."""

import gzip
import os
import sys
import time
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from subprocess import DEVNULL, Popen
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np

from benchmarks import samples
from benchmarks.pages import opening
from benchmarks.rows import Row
from benchmarks.timing import empty_cache, one_thread, race, race_each, seconds
from eval import evaluate, load_dataset
from retrieval import Index, InputError, neighbours

FASHION_MNIST = Path(os.environ.get("FASHION_MNIST", "/usr/share/datasets/fashion-mnist"))
"""Where Debian's dataset-fashion-mnist puts it."""
_QUERIES = 5


def run(data: Path | None) -> Iterator[Row]:
    yield from every_image_a_query()
    yield from cost_of_approximation()
    yield from growth_and_queries(data)
    yield from large_auto()


def every_image_a_query() -> Iterator[Row]:
    for count, gigabytes, minutes in ((20_000, 1, None), (60_000, 4, 10)):
        with _fashion(count) as folder, empty_cache():
            wall, peak = _measured("eval", folder, "-c", "pud@mr1", "--metrics", "map,p@20,p@400")
        yield Row(f"cbir eval of pud@mr1 on {count:,} images, cold", wall / 60, at_most=minutes, unit="min")
        yield Row("its peak memory", peak, at_most=gigabytes, unit="GB")


def cost_of_approximation(count: int = 15_000) -> Iterator[Row]:
    metrics = ["p@20", "p@400", "map"]
    with _fashion(count) as folder:
        scores = []
        for limit in (neighbours.EXACT_UP_TO, count):
            with empty_cache(), patch.object(neighbours, "EXACT_UP_TO", limit):
                table = evaluate(load_dataset(folder), "pud@mr1", metrics).table
            scores.append(100 * table[metrics].to_numpy()[0])
    for metric, approximate, exact in zip(metrics, *scores, strict=True):
        work = f"{metric} of pud@mr1 on {count:,} images: approximate {approximate:.2f}, exact {exact:.2f}"
        yield Row(work, abs(approximate - exact), at_most=None if metric == "map" else 0.2, unit="points")


def growth_and_queries(data: Path | None) -> Iterator[Row]:
    with TemporaryDirectory() as few, TemporaryDirectory() as many, samples.photographs(data) as photographs:
        samples.write_crops(Path(few), data, range(10_000))
        samples.write_crops(Path(many), data, range(100_000))
        queries = samples.spread(samples.files_in(photographs), _QUERIES)
        for config in ("pud@mr1", "gauss-scd/bow2048/ltc"):
            with empty_cache():
                smaller = seconds(partial(Index.build, few, config))
            with empty_cache():
                start = time.perf_counter()
                index = Index.build(many, config)
                larger = time.perf_counter() - start
                yield Row(f"indexing 100,000 small images with {config}", larger, "10,000", smaller, at_most=13)
                yield _query(index, queries)
                yield Row("re-checking them, unchanged", race(index.update, clock=time.perf_counter)[0])
                shown, _, clicked = opening(many, "-c", config)
                yield Row("cbir app on them, until the first results", shown)
                yield Row("a new query in the browser", clicked)


def large_auto(count: int = 50_000) -> Iterator[Row]:
    with _fashion(count) as folder, empty_cache():
        wall, peak = _measured("index", folder)
        yield Row(f"cbir index with auto on {count:,} images", wall / 60, unit="min")
        yield Row("its peak memory", peak, unit="GB")
        yield Row("cbir search on them", _measured("search", folder, next(Path(folder).rglob("*.png")))[0])


def _query(index: Index, files: Sequence[Path]) -> Row:
    with one_thread():
        jpegs = [file.read_bytes() for file in files]
        searching, decode = race_each((index.search, files), (samples.decode, jpegs))
    return Row("a warm query from a 640×480 file, on one thread", searching, "a JPEG decode", decode, at_most=50)


def _measured(*arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak resident gigabytes of a command, mapped files included."""
    start = time.perf_counter()
    process = Popen([sys.executable, "-m", "cbir", *arguments], stdout=DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise RuntimeError(f"cbir {arguments[0]} failed")
    return time.perf_counter() - start, usage.ru_maxrss / (1e9 if sys.platform == "darwin" else 1e9 / 1024)


def _fashion(count: int) -> TemporaryDirectory[str]:
    """The first images of Fashion-MNIST (Xiao, Rasul and Vollgraf, 2017), in class folders."""
    if not FASHION_MNIST.is_dir():
        raise InputError("Install Debian's dataset-fashion-mnist, or name a folder of its files in FASHION_MNIST.")
    images, labels = (
        np.frombuffer(gzip.decompress((FASHION_MNIST / name).read_bytes()), np.uint8, offset=header)
        for name, header in (("train-images-idx3-ubyte.gz", 16), ("train-labels-idx1-ubyte.gz", 8))
    )
    folder = TemporaryDirectory()
    for number, (image, label) in enumerate(zip(images.reshape(-1, 28, 28)[:count], labels, strict=False)):
        Path(folder.name, str(label)).mkdir(exist_ok=True)
        cv2.imwrite(f"{folder.name}/{label}/{number}.png", image)
    return folder
