"""Building an index, and keeping it up to date."""

import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks import samples
from benchmarks.rows import Row
from benchmarks.timing import empty_cache, one_thread, race, race_each, seconds, threads
from retrieval import Index
from retrieval.config import AUTO
from retrieval.description import local_features
from retrieval.parallel import worker_count

SIZES = (100, 1000, 10_000)
_AUTO_DECODES = 55
"""What LIRE takes to describe an image with SIMPLE-CEDD."""
_SETTLING_SECONDS = 2.5
"""A file that was written more recently is read again on every check."""


def run(data: Path | None) -> Iterator[Row]:
    with samples.photographs(data) as folder:
        for config in (AUTO, "pud@mr1", "gauss-cedd"):
            yield from _photographs(folder, config)
    for size in SIZES:
        with TemporaryDirectory() as crops:
            yield from _updates(Path(crops), data, size)


def _photographs(folder: Path, config: str) -> Iterator[Row]:
    files = samples.files_in(folder)
    with one_thread():
        [decode] = race_each((samples.decode, [file.read_bytes() for file in samples.spread(files, 20)]))
    alone, together = race(
        *(partial(_build_afresh, folder, config, cores) for cores in (1, 2)), clock=time.perf_counter
    )
    work = f"indexing with {config} on one core, for each 640×480 image"
    yield Row(work, alone / len(files), "a JPEG decode", decode, at_most=_AUTO_DECODES if config == AUTO else None)
    if worker_count() > 1:
        yield Row(f"indexing {len(files):,} of them on two cores", together, "one core", alone, speedup=1.8)


def _build_afresh(folder: Path, config: str, cores: int) -> None:
    local_features.cache_clear()
    with empty_cache(), threads(cores):
        Index.build(folder, config)


def _updates(folder: Path, data: Path | None, size: int) -> Iterator[Row]:
    samples.write_crops(folder, data, range(size))
    time.sleep(_SETTLING_SECONDS)
    with empty_cache():
        start = time.perf_counter()
        index = Index.build(folder)
        building = time.perf_counter() - start
        yield Row(f"indexing {size:,} small images with {AUTO}", building)
        yield Row("re-checking them, unchanged", race(index.update, clock=time.perf_counter)[0])
        samples.write_crops(folder, data, range(size, size + 10))
        yield Row("adding ten images to them", seconds(index.update), "indexing them", building)
