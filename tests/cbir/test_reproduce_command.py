import pytest

from eval import evaluate, load_dataset
from tests.eval.helpers import cbir, stand_ins


@pytest.fixture(autouse=True)
def data_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("CBIR_DATA", str(tmp_path))


def test_with_no_dataset_every_row_is_a_gap():
    rows = cbir("reproduce", "--json").json
    assert {(row["ours"], row["note"]) for row in rows} == {(None, "not run: dataset unavailable")}
    assert {0.8177, 3.58, 0.9254, 0.7955} <= {row["published"] for row in rows}
    assert "not run: dataset unavailable" in cbir("reproduce").out


def test_a_whole_benchmark_gets_the_published_figure_beside_a_measured_one(tmp_path):
    stand_ins(tmp_path / "corel-1k", [f"{number}.jpg" for number in range(1000)])
    rows = cbir("reproduce", "--per-class", "--json").json
    overall, africa = [row for row in rows if row["benchmark"] == "corel-1k" and row["method"] == "pud@mr1"][:2]
    assert overall["config"] == "pud:beta1=0.1:beta2=0.75@mr1:k=8:alpha=0.95:sigma=2"
    assert overall["ours"] == evaluate(load_dataset("corel-1k"), overall["config"]).table["p@20"].item()
    assert (overall["published"], africa["class"], africa["published"]) == (0.8177, "Africa", 0.8395)
    assert f"0.8177  {overall['ours']:.4f}" in cbir("reproduce").out


def test_a_part_gets_no_published_figure(tmp_path):
    folder = stand_ins(tmp_path / "some", [f"ukbench{number:05}.jpg" for number in range(12)])
    rows = [row for row in cbir("reproduce", folder, "--paper", "pud", "--json").json if row["benchmark"] == "ukbench"]
    assert len(rows) == 16
    assert all(row["published"] is None and row["ours"] >= 1 and "12 of 10,200" in row["note"] for row in rows)


def test_another_folder_is_refused(tmp_path):
    outcome = cbir("reproduce", stand_ins(tmp_path / "mine", ["1.jpg"]))
    assert outcome.status == 1 and "not one of the benchmarks" in outcome.err
