"""A real Dask cluster of separate processes on loopback."""

import json
import os
import signal

import pytest

from eval.locations import demo_folder
from retrieval import Index, collection
from retrieval.parallel import cluster
from retrieval.progress import reporting
from tests.eval.helpers import cbir

distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def address():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as local:
        yield local.scheduler_address


def test_an_index_equals_the_local_one_though_a_worker_is_killed(address, tmp_path, monkeypatch):
    config = "pud+gauss-cedd:patches=100/bow64@mr1"
    with distributed.Client(address, set_as_default=False) as client:
        victims = list(client.run(os.getpid).values())[:1]

    def kill_midway(task, done, total):
        if task == "Describing images" and done > total / 3 and victims:
            os.kill(victims.pop(), signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

    with monkeypatch.context() as patch, cluster(address), reporting(kill_midway):
        patch.setenv("CBIR_CACHE", str(tmp_path))
        patch.setattr(collection, "load_image", None)  # in this process only, so the workers must do the work
        remote = Index.build(demo_folder(), config)
    local = Index.build(demo_folder(), config)
    assert not victims
    assert [remote.search_id(i) for i in local.ids[:50]] == [local.search_id(i) for i in local.ids[:50]]


def test_a_sweep_with_ones_own_function_equals_the_local_one(address, small_photos, tmp_path, monkeypatch):
    (tmp_path / "mine.py").write_text(
        "import numpy as np\ndef mine(image):\n    return np.median(image, axis=(0, 1))\n"
    )
    words = [
        "sweep",
        small_photos,
        "--descriptor",
        f"mine={tmp_path}/mine.py",
        "-c",
        "mine",
        "-c",
        "rnd-scd/bow32",
        "--json",
    ]
    outputs = []
    for name, more in (("local", []), ("remote", ["--cluster", address])):
        monkeypatch.setenv("CBIR_CACHE", str(tmp_path / name))
        outputs.append([(row["config"], row["map"], row["anmrr"]) for row in json.loads(cbir(*words, *more).out)])
    assert outputs[0] == outputs[1] and len(outputs[0]) == 2
