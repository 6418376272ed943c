import numpy as np
import pytest
from scipy import stats

from eval.statistics import holm, intervals, paired_p_values, score_after_picking


def test_holm_by_hand():
    assert holm(np.array([0.01, 0.04, 0.03, 0.005])) == pytest.approx([0.03, 0.06, 0.06, 0.02])


def test_exact_p_value_matches_scipy():
    differences = np.random.default_rng(0).normal(0.5, 1, 10)
    theirs = stats.permutation_test((differences,), np.mean, permutation_type="samples").pvalue
    assert paired_p_values(differences[None], np.arange(10))[0] == pytest.approx(theirs)


def test_many_independent_queries_agree_with_students_t():
    values = np.random.default_rng(0).normal(0.1, 1, 300)
    test = stats.ttest_1samp(values, 0)
    assert intervals(values[None], np.arange(300))[0] == pytest.approx(test.confidence_interval(), abs=0.01)
    assert paired_p_values(values[None], np.arange(300))[0] == pytest.approx(test.pvalue, abs=0.015)


def test_repeating_a_groups_queries_adds_no_evidence():
    values, groups = np.random.default_rng(0).normal(0.3, 1, (1, 12)), np.arange(12)
    repeated = np.repeat(values, 50, axis=1), np.repeat(groups, 50)
    assert intervals(*repeated) == pytest.approx(intervals(values, groups))
    assert paired_p_values(*repeated) == pytest.approx(paired_p_values(values, groups))


def test_intervals_cover_the_truth_with_only_ten_groups():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(10), 20)
    low, high = intervals(rng.normal(size=(600, 10))[:, groups] + rng.normal(size=(600, 200)), groups).T
    assert 0.92 < np.mean((low < 0) & (high > 0)) < 0.98


def test_no_difference_is_not_significant():
    assert paired_p_values(np.zeros((1, 40)), np.arange(40)) == 1


def test_the_best_of_many_by_luck_falls_back_on_other_queries():
    values, groups = np.random.default_rng(0).normal(size=(300, 200)), np.arange(200)
    assert values.mean(axis=1).max() > 0.15
    assert abs(score_after_picking(values, groups)) < 0.08
    values[7] += 1
    assert score_after_picking(values, groups) == pytest.approx(values[7].mean())
