import numpy as np
import pytest
import pytrec_eval
from hypothesis import given
from hypothesis import strategies as st

from eval import score_matrix
from eval.hits import Hits
from eval.metrics import measure, parse_metrics, precision_by_rank, precision_by_recall
from eval.truth import GroundTruth
from retrieval import InputError
from tests.eval.helpers import literal_metrics


def one_query(relevant, own, counted, names, size=15):
    truth = GroundTruth.of([("q", own, "group")], {"group": relevant})
    hits = Hits.find(np.arange(size)[None], truth, np.array([0]), counted)
    return {name: values[0] for name, values in measure(hits, names).items()}


def test_hand_worked_case():
    expected = {"p@4": 0.5, "r@4": 0.5, "ns": 2, "map": 0.625, "tmap": 0.5841, "anmrr": 1 / 3, "map@3": 5 / 12}
    assert one_query([0, 2, 5, 11], 0, True, list(expected)) == pytest.approx(expected, abs=5e-5)


def test_an_ignored_query_leaves_the_list_but_still_counts_for_ns():
    # Without the query, the hits are at ranks 2, 5 and 11.
    expected = {"p@4": 0.25, "map": (1 / 2 + 2 / 5 + 3 / 11) / 3, "ns": 2}
    assert one_query([0, 2, 5, 11], 0, False, list(expected)) == pytest.approx(expected)


def test_an_outside_query_takes_the_first_of_the_four_places():
    assert one_query([0, 1, 2], -1, False, ["ns", "map"]) == {"ns": 4, "map": 1}
    assert one_query([3], -1, False, ["ns"]) == {"ns": 1}


@given(st.lists(st.integers(0, 4), min_size=6, max_size=40), st.booleans(), st.integers(1, 50), st.integers(0, 99))
def test_blocks_match_the_literal_formulas(labels, counted, k, seed):
    groups = {label: {row for row, other in enumerate(labels) if other == label} for label in labels}
    truth = GroundTruth.of([(str(row), row, label) for row, label in enumerate(labels)], groups)
    assert truth.left_out == sum(len(rows) == 1 for rows in groups.values())
    order = np.random.default_rng(seed).random((len(truth), len(labels))).argsort(axis=1)
    hits = Hits.find(order, truth, np.arange(len(truth)), counted)
    values = measure(hits, ["map", "tmap", "anmrr", f"p@{k}", f"r@{k}", "ns"])
    largest = max(map(len, groups.values())) - (not counted)
    for position, own in enumerate(truth.rows):
        group, ignored = groups[labels[own]], set() if counted else {own}
        expected = literal_metrics([r for r in order[position] if r not in ignored], group - ignored, largest, k)
        expected["ns"] = len(group.intersection(order[position, :4]))
        assert {name: each[position] for name, each in values.items()} == pytest.approx(expected)
    assert precision_by_rank(hits)[k - 1] == pytest.approx(values[f"p@{k}"].sum())


@pytest.mark.parametrize("counted", [True, False])
def test_a_score_matrix_agrees_with_pytrec_eval(counted):
    rng = np.random.default_rng(0)
    labels = rng.integers(5, size=60)
    scores = (rng.random((60, 60)) + 0.3 * (labels[:, None] == labels)).astype(np.float32)
    listed = [[d for d in range(60) if counted or d != q] for q in range(60)]
    qrels = {str(q): {str(d): 1 for d in listed[q] if labels[d] == labels[q]} for q in range(60)}
    run = {str(q): {str(d): float(scores[q, d]) for d in listed[q]} for q in range(60)}
    names = {"map": "map", "p@10": "P_10", "r@10": "recall_10", "map@10": "map_cut_10"}
    theirs = pytrec_eval.RelevanceEvaluator(qrels, set(names.values())).evaluate(run)
    ours = score_matrix(scores, labels, names, query_counted=counted)
    for name, other in names.items():
        assert ours[name] == pytest.approx([theirs[str(q)][other] for q in range(60)])


def test_interpolated_precision_by_hand():
    truth = GroundTruth.of([("a", -1, "a"), ("b", -1, "b")], {"a": [1, 2, 9, 11], "b": [0]})
    hits = Hits.find(np.tile(np.arange(15), (2, 1)), truth, np.arange(2), False)
    # The first query's precisions are 1/2, 2/3, 3/10 and 4/12; the second's is 1.
    assert precision_by_recall(hits) - 1 == pytest.approx([2 / 3] * 11 + [1 / 3] * 10)


def test_tied_scores_do_not_reward_the_order_of_the_rows():
    labels = np.repeat(np.arange(20), 20)
    assert score_matrix(np.ones((400, 400)), labels, "p@20")["p@20"][:20].mean() < 0.3


def test_metric_names():
    assert parse_metrics("MAP, P@020,n-s,map") == ("map", "p@20", "ns")


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("anmr", "Did you mean 'anmrr'"),
        ("p@0", "cut-off"),
        ("p", "cut-off"),
        ("p@" + "9" * 5000, "cut-off"),
        ("", "one"),
    ],
    ids=["misspelt", "zero", "bare", "huge", "none"],
)
def test_bad_metric_names(text, message):
    with pytest.raises(InputError, match=message):
        parse_metrics(text)
