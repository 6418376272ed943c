"""`cbir index`, `search`, `cache` and `methods`."""

import json
import shutil
import subprocess
import sys

import pytest

from retrieval import Index
from tests.eval.helpers import cbir, photos


def test_search_agrees_with_the_library_and_follows_the_folder(tmp_path):
    photos(folder := tmp_path / "photos")
    query = shutil.move(sorted(folder.rglob("*.jpg"))[0], tmp_path)
    hits = json.loads(cbir("search", folder, query, "-k", "4", "--json").out)
    assert hits == [hit._asdict() for hit in Index.build(folder).search(query, 4)]
    shutil.copy(query, folder / "back.jpg")
    again = cbir("search", folder, query, "--json")
    assert json.loads(again.out)[0]["id"] == "back.jpg"
    assert "1 added, 0 removed, 0 changed; codebooks relearned; graph relearned" in again.err


def test_index_prints_what_auto_amounts_to_and_saves_it(small_photos, tmp_path):
    printed = cbir("index", small_photos, "--output", tmp_path / "saved.cbir").out
    assert str(Index.load(tmp_path / "saved.cbir").explicit) in printed and "@diffusion:k=" in printed


def test_a_damaged_cached_index_is_built_again(small_photos, empty_cache):
    words = "search", small_photos, next(small_photos.rglob("*.jpg")), "-c", "pud@mr1", "--json"
    clean = cbir(*words).out
    [file] = empty_cache.rglob("*.cbir")
    file.write_bytes(file.read_bytes()[:500])
    assert cbir(*words).out == clean


def test_cache_shows_and_clears(small_photos, empty_cache):
    cbir("index", small_photos, "-c", "pud")
    assert "stages.sqlite" in cbir("cache").out
    cbir("cache", "clear")
    assert not list(empty_cache.iterdir())


def test_methods_lists_settings_with_their_defaults():
    listing = cbir("methods").out
    assert all(text in listing for text in (":beta1=0.2", "bow512", "kreciprocal", ":patches=600"))


@pytest.mark.parametrize("words", [["--help"], ["eval", "--help"], ["search", "--help"], ["app", "--help"]])
def test_help_imports_no_heavy_library(words):
    done = subprocess.run([sys.executable, "-X", "importtime", "-m", "cbir", *words], capture_output=True, text=True)
    imported = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "usage: cbir" in done.stdout and "argparse" in imported
    assert not imported & {"numpy", "scipy", "numba", "cv2", "pandas", "gradio", "PIL", "sklearn", "plotly"}


def test_two_processes_share_one_cache(small_photos, empty_cache, tmp_path, monkeypatch):
    words = ["search", small_photos, next(small_photos.rglob("*.jpg")), "-c", "gauss-scd/bow32@mr2", "--json"]
    both = [subprocess.Popen([sys.executable, "-m", "cbir", *words], stdout=subprocess.PIPE, text=True) for _ in "ab"]
    outputs = [process.communicate()[0] for process in both]
    monkeypatch.setenv("CBIR_CACHE", str(tmp_path))
    assert outputs == [cbir(*words).out] * 2
