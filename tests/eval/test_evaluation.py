import tracemalloc

import numpy as np
import pandas as pd
import pytest

from eval import build_index, evaluate, evaluate_index, load_dataset, simulate_feedback
from eval.hits import Hits
from eval.metrics import measure
from eval.scoring import query_blocks, training_labels
from eval.truth import GroundTruth
from retrieval import Index, InputError, register_descriptor
from tests.eval.helpers import literal_metrics, renamed, stand_ins

CONFIGS = ["pud@mr1", "rnd-scd:patches=40/bow16/ltc", "pud@sbml"]


@pytest.fixture(scope="module")
def dataset(small_photos):
    return load_dataset(small_photos)


def test_scores_follow_from_what_a_search_returns(dataset):
    report, index = evaluate(dataset, "colour", "map,tmap,anmrr,p@3,r@3"), build_index(dataset, "colour")
    for row in report.per_query.to_dict("records"):
        ranked = [hit.id for hit in index.search_id(row["query"], 30)]
        relevant = {name for name in ranked[1:] if name.startswith(row["class"])}
        expected = literal_metrics(ranked[1:], relevant, 5, 3)
        assert {name: row[name] for name in expected} == pytest.approx(expected)
        order = [index.collection.rows[name] for name in ranked]
        assert dataset.score_query(row["query"], order, report.metrics) == pytest.approx(expected)
    assert report.table["map"].item() == pytest.approx(report.per_class["map"].mean())
    assert report.table["p@3"].item() == pytest.approx(report.precision_at_k.loc[3, "colour"])
    pd.testing.assert_frame_equal(evaluate_index(dataset, index, report.metrics).table, report.table)


def test_a_constant_descriptor_scores_at_chance(tmp_path):
    dataset = load_dataset(stand_ins(tmp_path, [f"{label}/{n:02}.jpg" for label in range(10) for n in range(30)]))
    register_descriptor("constant", lambda image: [1.0, 1.0])
    table = evaluate(dataset, ["constant", "constant@cosine", "constant@mr1"], "map,p@20").table
    assert list(table["p@20"]) == pytest.approx([29 / 299] * 3, abs=0.02)
    assert (table["map"] < 0.13).all()


def test_neither_workers_nor_names_change_a_score(small_photos, tmp_path, monkeypatch):
    reports = []
    for workers, folder in (("1", small_photos), ("2", small_photos), ("2", renamed(small_photos, tmp_path / "new"))):
        monkeypatch.setenv("CBIR_WORKERS", workers)
        monkeypatch.setenv("CBIR_CACHE", str(tmp_path / f"cache-{len(reports)}"))
        monkeypatch.setattr("eval.scoring.QUERIES_PER_BLOCK", 8)
        reports.append(evaluate(load_dataset(folder), CONFIGS))
    for other in reports[1:]:
        assert other.dataset.fingerprint == reports[0].dataset.fingerprint
        pd.testing.assert_frame_equal(other.table, reports[0].table, check_exact=True)
        pd.testing.assert_frame_equal(other.compare(), reports[0].compare(), check_exact=True)


def test_seeds_give_a_mean_and_a_standard_deviation(dataset):
    each = [evaluate(dataset, CONFIGS[1], seeds=[seed]).table["map"].item() for seed in range(3)]
    row = evaluate(dataset, CONFIGS[1], seeds=3).table.iloc[0]
    assert (row["map"], row["map_sd"]) == pytest.approx((np.mean(each), np.std(each, ddof=1)))
    assert row["map_sd"] > 0


def test_training_images_are_queries_only_under_the_papers_protocol(dataset, small_photos):
    report = evaluate(dataset, ["pud", "pud@sbml"])
    trained = training_labels(dataset)
    assert len(trained) == 10 and trained != training_labels(dataset, seed=1)
    assert set(report.only(["pud@sbml"]).per_query["query"]) == set(dataset.queries) - set(trained)
    assert list(report.table["marks"]) == ["", "supervised, reconstruction"]
    assert build_index(dataset, "pud").labels == {}
    assert evaluate(load_dataset(small_photos, protocol="pud"), "pud@sbml").table["queries"].item() == 30


def test_training_takes_five_percent_of_a_large_class(tmp_path):
    dataset = load_dataset(stand_ins(tmp_path, [f"a/{n}.jpg" for n in range(100)] + [f"b/{n}.jpg" for n in range(9)]))
    assert sorted(training_labels(dataset).values()) == ["a"] * 5 + ["b"] * 2


@pytest.mark.parametrize("config", ["pud@mr1", CONFIGS[1]])
def test_held_out_queries_score_as_uploads_do(small_photos, config):
    dataset = load_dataset(small_photos, protocol="held-out")
    index = build_index(dataset, config)
    assert (len(index), len(dataset.queries)) == (22, 8)
    for row in evaluate(dataset, config).per_query.to_dict("records"):
        ranked = [hit.id for hit in index.search(small_photos / row["query"], 30)]
        relevant = {name for name in ranked if name.startswith(row["class"])}
        assert row["map"] == pytest.approx(literal_metrics(ranked, relevant, 5, 1)["map"])


def test_comparisons_and_wins(dataset):
    register_descriptor("constant", lambda image: [1.0])
    report = evaluate(dataset, ["constant", "pud"])
    test = report.compare().iloc[0]
    assert test["difference"] == pytest.approx(report.table["map"].diff().iloc[1])
    assert test["low"] > 0 and test["p"] == 2 / 2**5  # five groups can show no more than this
    assert report.best("anmrr").config == "pud"
    assert (report.wins("pud", "constant", "anmrr").eval("value < against")).all()


def test_an_index_of_other_images_is_refused(dataset, small_photos):
    with pytest.raises(InputError, match="not of the images"):
        evaluate_index(dataset, Index.build(next(small_photos.iterdir()), "colour"))


def test_feedback_keeps_marked_images_out_of_the_honest_curve(dataset):
    curve = simulate_feedback(dataset, build_index(dataset, "colour"), rounds=2, k=3)
    start = evaluate(dataset, "colour", "p@3").table["p@3"].item()
    assert list(curve.loc[0, ["precision", "unmarked", "unmarked_without_feedback"]]) == pytest.approx([start] * 3)
    assert curve["precision"].is_monotonic_increasing and curve["precision"].iloc[-1] > start
    assert 3 * curve["unmarked"].sum() <= 5 + 1e-9  # no relevant image is counted twice
    at_six = evaluate(dataset, "colour", "p@6").table["p@6"].item()
    assert curve.loc[1, "unmarked_without_feedback"] == pytest.approx(2 * at_six - start)


def test_sixty_thousand_queries_need_little_memory():
    count = 60_000
    tracemalloc.start()
    truth = GroundTruth.of([("", row, row % 10) for row in range(count)], {c: range(c, count, 10) for c in range(10)})
    block = query_blocks(np.arange(count), count)[0]
    order = np.tile(np.arange(count, dtype=np.int32), (len(block), 1))
    values = measure(Hits.find(order, truth, block, True), ["p@400", "map", "anmrr"])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert set(values["p@400"]) == {0.1} and peak < 150e6


def test_pud_reaches_the_papers_precision_on_corel_1k(real_data):
    pud = "pud:beta1=0.1:beta2=0.75"
    table = evaluate(load_dataset(real_data / "corel-1k"), [f"{pud}@l1", f"{pud}@mr1:k=8:alpha=0.95:sigma=2"]).table
    assert table["p@20"][0] == pytest.approx(0.7824, abs=0.01)
    assert table["p@20"][1] >= 0.8177


def test_simple_reaches_ns_3_6_on_part_of_ukbench(real_data):
    configs = ["gauss-scd/bow512/ltc@l2", "gauss-cedd/bow512/ltc@l2"]
    assert (evaluate(load_dataset(real_data / "ukbench-500"), configs).table["ns"] >= 3.6).all()


@pytest.mark.parametrize(("name", "metric", "least"), [("corel-1k", "p@20", 0.91), ("ukbench-500", "ns", 3.96)])
def test_auto_beats_both_papers(real_data, name, metric, least):
    assert evaluate(load_dataset(real_data / name), "auto", metric).table[metric].item() >= least
