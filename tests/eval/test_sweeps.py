import shutil
from collections import Counter
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from eval import Cancelled, evaluate, grid, load_dataset, preset, store, stored_results, sweep, sweep_report, sweeps
from retrieval import InputError, cache, register_descriptor, register_vectors, registry
from retrieval.progress import reporting
from tests.eval.helpers import stand_ins

CONFIGS = ["colour@l1", "colour@mr1", "hsv"]


@pytest.fixture
def dataset(small_photos, empty_cache):
    return load_dataset(small_photos)


@pytest.fixture
def built(monkeypatch):
    """The configurations that sweeps have had to compute."""
    configs, build = [], sweeps.build_index
    monkeypatch.setattr(sweeps, "build_index", lambda *args: configs.append(str(args[1])) or build(*args))
    return configs


def test_presets():
    assert len(set(preset("simple"))) == 512 and "gauss-scd/bow512/ltc@l2" in preset("simple")
    assert len(preset("simple", samplers=["rnd"], encoders=["32"])) == 32
    assert len(preset("pud")) == 25 and {"cdh@mr1", "pud@sbml"} <= set(preset("pud"))


def test_a_grid_passes_over_axes_that_do_not_apply():
    axes = {"samplers": ["rnd:patches=50"], "encoders": ["8", "vlad4"], "weightings": ["ltc"], "rankers": ["l2"]}
    assert grid(["pud", "scd"], **axes) == ["pud@l2", "rnd-scd:patches=50/bow8/ltc@l2", "rnd-scd:patches=50/vlad4@l2"]
    with pytest.raises(InputError, match="limit"):
        grid(["pud"] * 200, rankers=["l1"] * 200)


def test_a_sweep_equals_evaluate_and_its_results_outlive_the_cache(dataset, built):
    expected = evaluate(dataset, CONFIGS)
    for _ in range(2):
        report = sweep_report(dataset, CONFIGS)
        pd.testing.assert_frame_equal(report.per_query, expected.per_query, check_exact=True)
        pd.testing.assert_frame_equal(report.precision_recall, expected.precision_recall, check_exact=True)
        cache.clear()
    assert built == CONFIGS == sorted(result.config for result in stored_results(dataset))


def test_each_patch_is_described_once_and_each_codebook_learned_once(dataset):
    calls, tasks = [], Counter()
    scd = registry.find(registry.BoxDescriptor, "scd")
    registry.register(replace(scd, name="spy", describe=lambda *args: calls.append(1) or scd.describe(*args)))
    configs = grid(["spy"], samplers=["rnd:patches=40"], encoders=["4", "8"], weightings=["nnn", "ltc"])
    with reporting(lambda task, done, total: tasks.update([task] * (done == 0))):
        assert not sweep_report(dataset, configs).errors
    assert (len(calls), tasks["Learning 4 words"], tasks["Learning 8 words"]) == (30, 1, 1)


def test_a_cancelled_sweep_resumes(dataset, built):
    def cancel_during_the_second(task, done, total):
        if len(built) == 2:
            raise Cancelled

    with pytest.raises(Cancelled), reporting(cancel_during_the_second):
        list(sweep(dataset, CONFIGS))
    assert len(sweep_report(dataset, CONFIGS).table) == 3
    assert built == [*CONFIGS[:2], *CONFIGS[1:]]


def test_a_failure_loses_no_other_configuration(dataset):
    registry.register(registry.GlobalDescriptor(name="broken", summary="", describe=lambda image: 1 / 0))
    report = sweep_report(dataset, ["hsv", "broken", "colour"])
    assert report.configs == ["hsv", "colour"]
    assert report.errors == {"broken": "ZeroDivisionError: division by zero"}


def test_stored_results_are_never_stale(tmp_path, empty_cache):
    names = [f"{label}/{number}.jpg" for label in "abc" for number in range(3)]
    folder = stand_ins(tmp_path / "images", names)
    seen = []

    def check(config="colour", metrics="map", seeds=1, **options):
        dataset = load_dataset(folder, **options)
        swept, fresh = (run(dataset, config, metrics, seeds).per_query for run in (sweep_report, evaluate))
        pd.testing.assert_frame_equal(swept, fresh)
        assert not any(swept.equals(earlier) for earlier in seen)
        seen.append(swept)

    check()
    check(metrics="r@2")
    check(protocol="query-counted")
    (folder / "a/0.jpg").rename(folder / "b/9.jpg")
    check()
    shutil.copy(folder / "b/1.jpg", folder / "c/1.jpg")
    check()
    register_descriptor("colour", lambda image: image[0, 0, :1])
    check()
    register_vectors("mine", np.random.default_rng(0).random((9, 2)), ["b/9.jpg", *names[1:]])
    check("mine")
    for old, new in (("b/0", "b/x"), ("b/2", "b/0"), ("b/x", "b/2")):
        (folder / f"{old}.jpg").rename(folder / f"{new}.jpg")
    check("mine")


def test_a_damaged_result_is_computed_again(dataset, empty_cache):
    expected = sweep_report(dataset, "colour").per_query
    (file,) = empty_cache.glob("results/*/*.npz")
    whole = file.read_bytes()
    flipped = [whole[:at] + bytes([whole[at] ^ 16]) + whole[at + 1 :] for at in range(0, len(whole), 397)]
    for content in (b"", whole[:-30], *flipped):
        file.write_bytes(content)
        pd.testing.assert_frame_equal(sweep_report(dataset, "colour").per_query, expected)


def test_a_sweep_goes_on_when_results_cannot_be_stored(dataset, empty_cache, caplog):
    (empty_cache / "results").write_text("in the way")
    assert len(sweep_report(dataset, CONFIGS).table) == 3
    assert "not being stored" in caplog.text


def test_format_1_opens_and_a_newer_one_is_refused(tmp_path, monkeypatch):
    result = store.load_result(Path(__file__).parent / "stored" / "result-v1.npz")
    assert (result.config, result.seed, result.means, result.marks) == ("pud@sbml", 3, {"map": 0.75}, ["supervised"])
    with monkeypatch.context() as patch:
        patch.setattr(store, "RESULT_FORMAT", 2)
        store.save_result(result, tmp_path / "new.npz")
    with pytest.raises(InputError, match="result format 2"):
        store.load_result(tmp_path / "new.npz")
