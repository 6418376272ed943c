import hashlib
import shutil
import threading
import zipfile
from dataclasses import replace
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from eval import BENCHMARKS, download_benchmark, load_dataset
from eval.benchmarks import Source
from retrieval.progress import reporting
from tests.eval.helpers import cbir, stand_ins


@pytest.fixture
def offer(tmp_path, monkeypatch):
    """Points a benchmark at files of a local server."""
    monkeypatch.setenv("CBIR_DATA", str(tmp_path / "data"))
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    server = ThreadingHTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path))
    threading.Thread(target=server.serve_forever, args=(0.01,)).start()

    def point(name, *files, sha256=None):
        sources = tuple(Source(f"http://127.0.0.1:{server.server_port}/{file.name}", sha256) for file in files)
        monkeypatch.setitem(BENCHMARKS, name, replace(BENCHMARKS[name], sources=sources))

    yield point
    server.shutdown()
    server.server_close()


@pytest.fixture
def coil(tmp_path):
    folder = stand_ins(tmp_path / "source/coil-100", [f"obj{n}__{angle}.png" for n in (1, 2) for angle in (0, 5)])
    (folder / "convertGroupppm2png.pl").write_text("#" * 2_500_000)
    return Path(shutil.make_archive(tmp_path / "coil-100", "tar", folder.parent))


def statuses():
    return {row["name"]: row["status"] for row in cbir("datasets", "--json").json}


def test_download_then_use_by_name(offer, coil):
    offer("coil-100", coil, sha256=hashlib.sha256(coil.read_bytes()).hexdigest())
    assert statuses()["coil-100"] == "download" and len(statuses()) == 10
    assert cbir("datasets", "download", "coil-100").status == 0
    coil.unlink()
    assert cbir("datasets", "download", "coil-100").status == 0
    assert cbir("cache", "clear").status == 0 and statuses()["coil-100"] == "present"
    (found,) = cbir("datasets", "show", "coil-100", "--json").json
    assert (found["classes"], found["notes"]) == (2, ["Part of coil-100: 4 of 7,200 images."])


def test_progress_is_reported(offer, coil):
    offer("coil-100", coil)
    steps = []
    with reporting(lambda task, done, total: steps.append((done, total))):
        download_benchmark("coil-100")
    assert steps == [(0, 3), (1, 3), (2, 3), (3, 3)]


def test_two_archives_make_one_dataset(offer, tmp_path):
    stand_ins(tmp_path / "ZuBuD", ["png-ZuBuD/object0001.view01.png", "png-ZuBuD/object0002.view01.png"])
    stand_ins(tmp_path / "qimages", ["qimage/qimg0001.JPG"])
    offer("zubud", *(Path(shutil.make_archive(tmp_path / n, "gztar", tmp_path / n)) for n in ("ZuBuD", "qimages")))
    (download_benchmark("zubud") / "ZuBuDQrels.txt").write_text("1 0 object0002.view01 1\n")
    assert (len(load_dataset("zubud")), len(load_dataset("zubud").queries)) == (2, 1)


@pytest.mark.parametrize("fault", ["checksum", "404", "leads outside", "damaged"])
def test_a_failure_says_what_to_fetch_and_leaves_nothing(offer, coil, tmp_path, fault):
    offer("coil-100", coil, sha256="0" * 64 if fault == "checksum" else None)
    if fault == "404":
        coil.unlink()
    elif fault == "damaged":
        coil.write_bytes(coil.read_bytes()[:100_000])
    elif fault == "leads outside":
        with zipfile.ZipFile(coil, "w") as archive:
            archive.writestr("../escaped.png", "x")
    outcome = cbir("datasets", "download", "coil-100")
    assert outcome.status == 1
    assert all(part in outcome.err for part in (fault, "Fetch http://127.0.0.1", str(tmp_path / "data/coil-100")))
    assert [file.name for file in (tmp_path / "data").iterdir() if file.suffix != ".lock"] == []


def test_a_benchmark_without_a_source_says_where_a_copy_goes(offer, tmp_path):
    outcome = cbir("datasets", "download", "ucid")
    assert outcome.status == 1 and str(tmp_path / "data/ucid") in outcome.err
