"""Fetches the benchmarks that have a public source."""

import tempfile
from collections.abc import Iterator
from pathlib import Path

import pooch
from filelock import FileLock

from eval.benchmarks import BENCHMARKS, Benchmark, Source
from retrieval.archives import extract
from retrieval.errors import InputError, unknown_name
from retrieval.progress import track

_MEGABYTE = 10**6


def download_benchmark(name: str) -> Path:
    """Download, check and unpack a benchmark unless it is here. Its folder appears whole or not at all."""
    if name not in BENCHMARKS:
        raise unknown_name("benchmark", name, BENCHMARKS)
    benchmark = BENCHMARKS[name]
    if not benchmark.sources and not benchmark.present:
        raise InputError(f"{name} has no public download. {benchmark.instructions}")
    benchmark.folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(benchmark.folder.with_name(f".{name}.lock")):
        if not benchmark.present:
            with tempfile.TemporaryDirectory(prefix=".partial-", dir=benchmark.folder.parent) as scratch:
                _fetch(benchmark, Path(scratch)).replace(benchmark.folder)
    return benchmark.folder


def _fetch(benchmark: Benchmark, scratch: Path) -> Path:
    folder = scratch / "files"
    for source in benchmark.sources:
        archive = scratch / source.url.rpartition("/")[2]
        try:
            _retrieve(source, archive, f"Downloading {archive.name} (MB)")
            extract(archive, folder / archive.name.partition(".")[0] if len(benchmark.sources) > 1 else folder)
        except (OSError, ValueError) as error:
            cause = "its checksum is not the published one" if "hash of downloaded file" in str(error) else error
            raise InputError(f"Downloading {source.url} failed: {cause}\n{benchmark.instructions}") from error
    return folder


def _retrieve(source: Source, archive: Path, task: str) -> None:
    pooch.get_logger().setLevel("WARNING")
    downloader = pooch.HTTPDownloader(progressbar=_Progress(task), chunk_size=1 << 16, timeout=30)
    pooch.retrieve(source.url, source.sha256, archive.name, archive.parent, downloader=downloader)


class _Progress:
    """Passes pooch's progress, which it reports as to a tqdm bar, on to the front end."""

    total = 0

    def __init__(self, task: str) -> None:
        self._task = task
        self._bytes = 0
        self._steps: Iterator[int] | None = None

    def update(self, count: int) -> None:
        if self._steps is None:
            megabytes = -(-self.total // _MEGABYTE)
            self._steps = track(range(megabytes), self._task, [1] * megabytes)
            next(self._steps, None)
        for _ in range((self._bytes + count) // _MEGABYTE - self._bytes // _MEGABYTE):
            next(self._steps, None)
        self._bytes += count

    def reset(self) -> None:
        """Pooch calls this, and then reports the whole size once more, which completes the count."""

    def close(self) -> None:
        for _ in self._steps or ():
            pass
