"""The wall time of whole `cbir` processes, from their start."""

import os
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

from benchmarks import samples
from benchmarks.rows import Row
from benchmarks.timing import empty_cache, python, race, seconds
from eval.locations import demo_folder
from retrieval.config import AUTO

_IMPORTS = "import numpy, scipy, cv2, numba"
_race = partial(race, clock=time.perf_counter)


def run(data: Path | None) -> Iterator[Row]:
    ours, bare = _race(partial(python, "-m", "cbir", "--help"), partial(python, "-c", "pass"))
    yield Row("cbir --help", ours, "starting Python", bare)
    with samples.photographs(data) as photographs:
        query = samples.files_in(photographs)[0]
        folder = samples.categories(data)
        for config in (AUTO, "pud@mr1"):
            search = partial(python, "-m", "cbir", "search", folder, query, "-c", config)
            ours, imports = _race(search, partial(python, "-c", _IMPORTS))
            work = f"cbir search -c {config} on a built index of {len(samples.files_in(folder)):,} images"
            yield Row(work, ours, _IMPORTS, imports, at_most=3)
        yield from _starts(query)


def _starts(query: Path) -> Iterator[Row]:
    search = partial(python, "-m", "cbir", "search", demo_folder(), query)
    with TemporaryDirectory() as kernels, patch.dict(os.environ, NUMBA_CACHE_DIR=kernels), empty_cache():
        yield Row("first cbir search of the demo collection: compiling and indexing", seconds(search))
        yield Row("second start, with both done", seconds(search))
        with empty_cache():
            yield Row("the same with kernels compiled and nothing indexed", seconds(search))
