"""The public benchmarks: where each comes from, its protocol, and what its file names say."""

import os
import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from eval import protocols
from eval.protocols import Protocol
from retrieval import cache

COREL_CLASSES = "Africa beach buildings buses dinosaurs elephants flowers horses mountains food".split()  # noqa: SIM905
CIFAR_CLASSES = "airplane automobile bird cat deer dog frog horse ship truck".split()  # noqa: SIM905
_MATCHING_SHARE = 0.9
"""A folder is still a benchmark with a few stray images in it."""
_LARGEST_HOLIDAYS_GROUP = 13

type Classes = dict[str, str]
"""The class of each file stem that belongs to a benchmark; empty text if the name does not say."""


class Source(NamedTuple):
    url: str
    sha256: str | None = None


@dataclass(frozen=True, kw_only=True)
class Benchmark:
    name: str
    summary: str
    files: str
    """What a copy holds."""
    images: int
    queries: int
    protocol: Protocol
    headline: str
    """The metric that papers report."""
    cutoff: int
    """Its usual k."""
    sources: tuple[Source, ...] = ()
    classes: Callable[[Sequence[str]], Classes] | None = None
    """From a flat folder's file stems in lower case; empty unless they are this benchmark's."""
    query: str = ".*"
    """A pattern for the stems of its queries."""
    needs_file: bool = False
    """Its ground truth is a file of its own."""

    @property
    def folder(self) -> Path:
        """Where a copy must be for the name to stand for it."""
        return datasets_folder() / self.name

    @property
    def present(self) -> bool:
        return self.folder.is_dir() and any(self.folder.iterdir())

    @property
    def instructions(self) -> str:
        """What to fetch and where to put it."""
        fetch = f"Fetch {' and '.join(s.url for s in self.sources)} and unpack" if self.sources else "Put your copy"
        return f"{fetch} into {self.folder}. It should hold {self.files}."


def datasets_folder() -> Path:
    """`CBIR_DATA`, or `datasets` in the cache's folder, where clearing the cache leaves it."""
    return Path(os.environ.get("CBIR_DATA") or cache.folder() / "datasets").expanduser()


def _named(pattern: str, group: Callable[[int], str] = lambda number: "") -> Callable[[Sequence[str]], Classes]:
    def classes(stems: Sequence[str]) -> Classes:
        found = {stem: group(int(match[1])) for stem in stems if (match := re.fullmatch(pattern, stem))}
        return found if len(found) >= _MATCHING_SHARE * len(stems) else {}

    return classes


def _numbered(count: int, firsts: tuple[int, ...], group: Callable[[int], str]) -> Callable[[Sequence[str]], Classes]:
    """Anyone's photographs can have bare numbers for names, so only the whole run counts."""

    def classes(stems: Sequence[str]) -> Classes:
        numbers = _named("([0-9]+)", str)(stems).keys()
        for first in firsts:
            if len(numbers) == count and numbers == set(map(str, range(first, first + count))):
                return {stem: group((int(stem) - first) // 100) for stem in numbers}
        return {}

    return classes


def _holidays(stems: Sequence[str]) -> Classes:
    """A camera's numbers run on. These restart at each hundred, in groups of a query and a few more."""
    found = _named("(1[0-4][0-9]{2})[0-9]{2}", str)(stems)
    sizes = Counter(found.values())
    grouped = all(size > 1 and f"{group}00" in found for group, size in sizes.items())
    return found if grouped and len(sizes) > 1 and max(int(s[4:]) for s in found) < _LARGEST_HOLIDAYS_GROUP else {}


_COLUMBIA = "https://www.cs.columbia.edu/CAVE/databases/SLAM_coil-20_coil-100"
_ETH = "https://data.vision.ee.ethz.ch/cvl/aem"
_ALL = (
    Benchmark(
        name="corel-1k",
        summary="10 categories of stock photographs (Wang, Li and Wiederhold, 2001)",
        files="0.jpg to 999.jpg",
        images=1000,
        queries=1000,
        protocol=protocols.COUNTED,
        headline="p@20",
        cutoff=20,
        sources=(Source("http://wang.ist.psu.edu/~jwang/test1.tar"),),
        classes=_numbered(1000, (0,), COREL_CLASSES.__getitem__),
    ),
    Benchmark(
        name="corel-10k",
        summary="100 categories of stock photographs",
        files="1.jpg to 10000.jpg, or 0.jpeg to 9999.jpeg",
        images=10_000,
        queries=10_000,
        protocol=protocols.COUNTED,
        headline="p@12",
        cutoff=12,
        classes=_numbered(10_000, (0, 1), lambda group: f"class {group + 1:03}"),
    ),
    Benchmark(
        name="coil-100",
        summary="100 objects on a turntable, 72 views each (Nene, Nayar and Murase, 1996)",
        files="objN__ANGLE.png",
        images=7200,
        queries=7200,
        protocol=protocols.COUNTED,
        headline="p@20",
        cutoff=20,
        sources=(
            Source(
                f"{_COLUMBIA}/coil-100/coil-100.zip", "fcb4b8b01c0778f416d8d7a09f45082c4f7075cc74743dcddd5c44307bd4afe7"
            ),
        ),
        classes=_named("obj([0-9]+)__[0-9]+", "obj{}".format),
    ),
    Benchmark(
        name="ukbench",
        summary="2,550 objects, 4 views each (Nistér and Stewénius, 2006)",
        files="ukbenchNNNNN.jpg",
        images=10_200,
        queries=10_200,
        protocol=protocols.COUNTED,
        headline="ns",
        cutoff=4,
        sources=(Source("https://archive.org/download/ukbench/ukbench.zip"),),
        classes=_named("ukbench([0-9]{5})", lambda number: f"group {number // 4:04}"),
    ),
    Benchmark(
        name="cifar-10",
        summary="10 classes of 32×32 images (Krizhevsky, 2009)",
        files="the binary batches, or class folders",
        images=60_000,
        queries=60_000,
        protocol=protocols.COUNTED,
        headline="p@400",
        cutoff=400,
        sources=(
            Source(
                "https://www.cs.toronto.edu/~kriz/cifar-10-binary.tar.gz",
                "c4a38c50a1bc5f3a1c5537f2155ab9d68f9f25eb1ed8d9ddda3db29a59bca1dd",
            ),
        ),
    ),
    Benchmark(
        name="ucid",
        summary="Uncompressed photographs, with 262 queries (Schaefer and Stich, 2004)",
        files="ucidNNNNN.tif, and ucid.v2.groundtruth.txt or UcidQrels.txt",
        images=1338,
        queries=262,
        protocol=protocols.COUNTED,
        headline="map",
        cutoff=10,
        classes=_named("ucid([0-9]{5})"),
        needs_file=True,
    ),
    Benchmark(
        name="holidays",
        summary="500 holiday scenes (Jégou, Douze and Schmid, 2008)",
        files="NNNNNN.jpg",
        images=1491,
        queries=500,
        protocol=protocols.HOLIDAYS,
        headline="map",
        cutoff=10,
        classes=_holidays,
        query="[0-9]{4}00",
    ),
    Benchmark(
        name="zubud",
        summary="201 buildings of Zurich, with 115 separate queries (Shao, Svoboda and Van Gool, 2003)",
        files="objectNNNN.viewNN.png, qimgNNNN.JPG, and LIRE's ZuBuDQueries.txt or ZuBuDQrels.txt",
        images=1005,
        queries=115,
        protocol=protocols.OUTSIDE,
        headline="map",
        cutoff=5,
        sources=(Source(f"{_ETH}/ZuBuD.tar.gz"), Source(f"{_ETH}/qimages.tar.gz")),
        classes=_named(r"(?:object|qimg)([0-9]{4})(?:\.view[0-9]{2})?"),
        query="qimg[0-9]{4}",
        needs_file=True,
    ),
    Benchmark(
        name="flowers",
        summary="5 kinds of flower, from Flickr under CC BY 2.0",
        files="five class folders",
        images=3670,
        queries=3670,
        protocol=protocols.IGNORED,
        headline="map",
        cutoff=10,
        sources=(
            Source(
                "http://download.tensorflow.org/example_images/flower_photos.tgz",
                "4c54ace7911aaffe13a365c34f650e71dd5bf1be0a58b464e5a7183e3e595d9c",
            ),
        ),
    ),
)
BENCHMARKS = {benchmark.name: benchmark for benchmark in _ALL}
