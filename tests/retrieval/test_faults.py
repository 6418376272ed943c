"""Damaged caches and indexes, full disks, and the stored format."""

import json
import pickle
import signal
import sqlite3
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
import pytest

from retrieval import Index, InputError, cache, storage
from tests.retrieval.pictures import picture

CONFIG = "pud+rnd-scd:patches=30/bow16/ltc@mr1"
FIXTURES = Path(__file__).parent / "fixtures"


def results(folder):
    return Index.build(folder, CONFIG).search(picture("smooth", 80, 60), 30)


@contextmanager
def disk_full_at(size):
    resource = pytest.importorskip("resource")
    handler, limits = signal.signal(signal.SIGXFSZ, signal.SIG_IGN), resource.getrlimit(resource.RLIMIT_FSIZE)
    resource.setrlimit(resource.RLIMIT_FSIZE, (size, limits[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_FSIZE, limits)
        signal.signal(signal.SIGXFSZ, handler)


def test_corrupt_entries_are_computed_again(small_photos, empty_cache):
    clean = results(small_photos)
    with closing(sqlite3.connect(cache.stages_file())) as database, database:
        database.execute("UPDATE entries SET value = zeroblob(length(value))")
    assert results(small_photos) == clean


@pytest.mark.parametrize("seed", range(6))
def test_a_cache_file_damaged_anywhere_gives_clean_results(small_photos, empty_cache, seed):
    clean, rng = results(small_photos), np.random.default_rng(seed)
    content = bytearray(cache.stages_file().read_bytes())
    for place in rng.integers(len(content) // 4096, size=3) * 4096:
        content[place : place + 200] = rng.bytes(200)
    cache.stages_file().write_bytes(content[: len(content) // 2] if seed == 0 else content)
    assert results(small_photos) == results(small_photos) == clean


def test_a_full_disk_costs_only_time(small_photos, tmp_path, monkeypatch):
    clean = results(small_photos)
    monkeypatch.setenv("CBIR_CACHE", str(tmp_path))
    with disk_full_at(20_000):
        crowded = results(small_photos)
    assert crowded == results(small_photos) == clean


def test_a_failed_save_leaves_the_old_index(small_photos, tmp_path):
    Index.build(small_photos, "ehd").save(tmp_path / "index.cbir")
    newer = Index.build(small_photos, CONFIG)
    with pytest.raises(InputError, match="Cannot write"), disk_full_at(20_000):
        newer.save(tmp_path / "index.cbir")
    assert [file.name for file in tmp_path.iterdir()] == ["index.cbir"]
    assert str(Index.load(tmp_path / "index.cbir").config) == "ehd"


def test_the_cache_drops_its_oldest_entries_at_its_limit(empty_cache, monkeypatch):
    monkeypatch.setenv("CBIR_CACHE_LIMIT_GB", "0.001")
    for number in range(40):
        cache.write({str(number): bytes(100_000)})
    assert cache.stages_file().stat().st_size < 1_300_000
    assert list(cache.read(["0", "39"])) == ["39"]


def test_damaged_foreign_and_newer_indexes_are_refused(small_photos, tmp_path, monkeypatch):
    built, file = Index.build(small_photos, "pud"), tmp_path / "index.cbir"
    built.save(file)
    whole = file.read_bytes()
    for content in (b"", whole[:-100], whole[:9000] + b"\xff\xff" + whole[9002:], pickle.dumps(built.ids)):
        (tmp_path / "bad.cbir").write_bytes(content)
        with pytest.raises(InputError, match="damaged"):
            Index.load(tmp_path / "bad.cbir")
    with monkeypatch.context() as patch:
        patch.setattr(storage, "INDEX_FORMAT", 2)
        built.save(file)
    with pytest.raises(InputError, match=r"format 2.*Upgrade"):
        Index.load(file)


@pytest.mark.parametrize("name", ["auto", "simple"])
def test_an_index_of_format_1_gives_the_results_that_it_gave(name):
    stored = Index.load(FIXTURES / f"{name}-v1.cbir")
    recorded = json.loads((FIXTURES / "results-v1.json").read_text())[name]
    for query, expected in recorded.items():
        hits = (
            stored.search(picture("smooth", 96, 64, seed=3)[1:, 1:], 1)
            if query == "outside"
            else stored.search_id(query)
        )
        assert [hit.id for hit in hits] == [image for image, _ in expected]
        assert query == "outside" or [hit.score for hit in hits] == pytest.approx([s for _, s in expected], abs=1e-5)
