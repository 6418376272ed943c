"""Stand-in folders, and the metrics written out literally."""

import io
import json
import shutil
from contextlib import redirect_stderr, redirect_stdout
from typing import NamedTuple

import numpy as np
from PIL import Image

from cbir.cli import main
from eval.locations import demo_folder


def stand_ins(folder, names, group=lambda name: name):
    """Tiny distinct images. Those of one group share a colour, and every format's ending holds a quick BMP."""
    colours = {}
    rng = np.random.default_rng(0)
    for name in names:
        colour = colours.setdefault(group(name), rng.integers(0, 250, 3))
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray((colour + rng.integers(0, 2, (4, 4, 3))).astype(np.uint8)).save(folder / name, "BMP")
    return folder


def photos(folder, classes=5, views=6):
    """Class folders from the demo collection, reduced so that they are quick to describe."""
    for source in sorted(demo_folder().iterdir())[:classes]:
        (folder / source.name).mkdir(parents=True)
        for file in sorted(source.iterdir())[:views]:
            with Image.open(file) as image:
                image.resize((96, 72)).save(folder / source.name / file.name)
    return folder


def renamed(source, target):
    """The same classes under names that sort in another order."""
    rng = np.random.default_rng(1)
    for folder in sorted(source.iterdir()):
        new = target / f"class {rng.integers(10**9)}"
        new.mkdir(parents=True)
        for file in sorted(folder.iterdir()):
            shutil.copy(file, new / f"{rng.integers(10**9)}.jpg")
    return target


def mean_colour(image):
    return image.mean(axis=(0, 1))


def literal_metrics(ranked, relevant, largest, k):
    ranks = [rank for rank, item in enumerate(ranked, 1) if item in relevant]
    count = len(relevant)
    window = min(4 * count, 2 * largest)
    mean_rank = sum(rank if rank <= window else 1.25 * window for rank in ranks) / count
    areas = [((found - 1) / (rank - 1) if rank > 1 else 1) + found / rank for found, rank in enumerate(ranks, 1)]
    return {
        "map": sum(found / rank for found, rank in enumerate(ranks, 1)) / count,
        "tmap": sum(areas) / 2 / count,
        "anmrr": (mean_rank - (1 + count) / 2) / (1.25 * window - (1 + count) / 2),
        f"p@{k}": len(relevant.intersection(ranked[:k])) / k,
        f"r@{k}": len(relevant.intersection(ranked[:k])) / count,
    }


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status == 0, self.err
        return json.loads(self.out)


def cbir(*words):
    out, err = io.StringIO(), io.StringIO()
    with redirect_stdout(out), redirect_stderr(err):
        status = main([str(word) for word in words])
    return Outcome(status, out.getvalue(), err.getvalue())
