import re
from collections import Counter
from pathlib import Path

import numpy as np
from scipy.spatial.distance import cdist
from sklearn.metrics import average_precision_score

from retrieval.folders import list_files
from retrieval.images import load_image

ASSETS = Path(__file__).parents[2] / "assets"
FILES, SKIPPED = list_files(ASSETS / "demo")
GROUPS = np.array([path.split("/")[0] for path in FILES])


def test_size():
    sizes = Counter(GROUPS)
    assert len(sizes) >= 40 and set(sizes.values()) == {10} and not SKIPPED
    assert sum((ASSETS / "demo" / path).stat().st_size for path in FILES) < 10**7


def test_every_group_is_credited_once():
    rows = [line for line in (ASSETS / "CREDITS.md").read_text("utf-8").splitlines() if line.startswith("|")]
    assert sorted(re.findall("`(.+?)`", "".join(rows))) == sorted(set(GROUPS))


def test_colour_alone_does_not_solve_it_and_views_form_chains():
    colours = [load_image(ASSETS / "demo" / path)[::2, ::2] // 64 @ np.uint8([16, 4, 1]) for path in FILES]
    histograms = [np.bincount(image.ravel(), minlength=64) for image in colours]
    distances = cdist(histograms, histograms, "cityblock")
    np.fill_diagonal(distances, distances.max() + 1)
    relevant = (GROUPS[:, None] == GROUPS) & ~np.eye(len(FILES), dtype=bool)
    assert 0.5 < average_precision_score(relevant, -distances, average="samples") < 0.75
    assert np.mean(np.abs(distances.argmin(axis=1) - np.arange(len(FILES))) == 1) > 0.9
