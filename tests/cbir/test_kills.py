"""Whenever a command is killed, running it again gives the result of a clean run."""

import subprocess
import sys
import time

import numpy as np
import pytest

from tests.eval.helpers import cbir, photos

KILLS = 10


@pytest.mark.parametrize("command", ["search", "sweep"])
def test_a_command_killed_at_random_moments_resumes(command, tmp_path, monkeypatch):
    folder = photos(tmp_path / "photos", classes=10)
    words = {
        "search": ["search", folder, next(folder.rglob("*.jpg")), "-c", "pud+gauss-cedd/bow64+dense@diffusion"],
        "sweep": ["sweep", folder, "--samplers", "rnd", "--descriptors", "scd,ehd", "--encoders", "8,32"],
    }[command] + ["--json"]

    def started(cache):
        """The process, once it is past its imports and at work."""
        monkeypatch.setenv("CBIR_CACHE", str(cache))
        process = subprocess.Popen([sys.executable, "-m", "cbir", *words], stdout=subprocess.PIPE, text=True)
        while process.poll() is None and not cache.exists():
            time.sleep(0.005)
        return process

    monkeypatch.setenv("CBIR_CACHE", str(tmp_path / "compiling"))
    assert cbir(*words).status == 0
    process, start = started(tmp_path / "clean"), time.monotonic()
    clean, duration = process.communicate()[0], time.monotonic() - start
    rng, kills, attempt = np.random.default_rng(0), 0, 0
    while kills < KILLS:
        attempt += 1
        with started(tmp_path / str(attempt)) as process:
            time.sleep(rng.uniform(0, duration))
            kills += process.poll() is None
            process.kill()
        assert cbir(*words).out == clean != ""
