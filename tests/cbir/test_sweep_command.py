import json
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.eval.helpers import cbir


def test_a_grid_in_the_order_asked(small_photos):
    rows = cbir("sweep", small_photos, "--descriptors", "hsv,colour", "--rankers", "l1,mr1", "-c", "pud", "--json").json
    assert [row["config"] for row in rows] == ["hsv@l1", "hsv@mr1", "colour@l1", "colour@mr1", "pud"]
    assert max(rows, key=lambda row: row["map"])["best"]["held_out"] <= max(row["map"] for row in rows) + 0.05


def test_the_pud_preset_runs_what_failed_in_the_paper(small_photos):
    rows = {row["config"]: row for row in cbir("sweep", small_photos, "--preset", "pud", "--json").json}
    assert len(rows) == 25 and rows["pud@sbml"]["supervised"]
    assert rows["cdh@mr1"]["map"] > 0.5 and rows["hsv@mr1"]["map"] > 0.5


def test_the_table_shows_the_best_and_its_held_out_score(small_photos):
    outcome = cbir("sweep", small_photos, "--descriptors", "hsv,colour", "--rankers", "l1,l2", "--top", 1)
    assert "Best of 4" in outcome.out and "3 more rows" in outcome.err


def test_a_failure_is_reported_beside_the_others(small_photos):
    outcome = cbir("sweep", small_photos, "-c", "hsv+colour@sbml", "-c", "colour", "--json")
    failed, other = json.loads(outcome.out)
    assert outcome.status == 1 and "fusion" in failed["error"] and other["map"] > 0
    assert "fusion" in cbir("sweep", small_photos, "-c", "hsv+colour@sbml").out


def test_a_killed_sweep_resumes_to_the_clean_result(small_photos, empty_cache, tmp_path, monkeypatch):
    words = ["sweep", str(small_photos), "--samplers", "rnd:patches=40", "--descriptors", "scd", "--json"]
    words += ["--encoders", "4,8,16", "--weightings", "nnn,ltc", "--rankers", "l1,l2,chi2,cosine"]
    with subprocess.Popen([sys.executable, "-m", "cbir", *words], cwd=Path(__file__).parents[2]) as process:
        while process.poll() is None and not any(empty_cache.glob("results/*/*.npz")):
            time.sleep(0.005)
        process.kill()
    assert any(empty_cache.glob("results/*/*.npz"))
    resumed = cbir(*words).json
    monkeypatch.setenv("CBIR_CACHE", str(tmp_path))
    assert resumed == cbir(*words).json


@pytest.mark.parametrize(
    "options",
    [
        ["--descriptors", "pud", "--samplers", "rnd"],
        ["--descriptors", "scd", "--encoders", "bow32,bow128"],
        ["--descriptors", "sift", "--encoders", "vlad8", "--weightings", "ltc"],
        ["--preset", "pud", "--samplers", "rnd"],
    ],
)
def test_a_list_that_applies_to_nothing_is_refused(small_photos, options):
    outcome = cbir("sweep", small_photos, *options)
    assert outcome.status == 1 and f"{options[-2]} applies to nothing" in outcome.err
