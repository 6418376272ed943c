"""Each ranker against a dense, literal version of its formula."""

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from scipy.stats import rankdata

from retrieval import neighbours, registry
from retrieval.neighbours import collection_neighbours
from retrieval.rankers import diffusion
from retrieval.ranking import order_by
from retrieval.registry import Distance, Ranker
from retrieval.scale import neighbourhood, reciprocal_shares
from retrieval.space import Queries, Space, View
from retrieval.weights import agreement_weights


def clusters(groups=6, size=15, dims=12, noise=1.0, seed=0):
    rng = np.random.default_rng(seed)
    labels = rng.permutation(np.repeat(np.arange(groups), size))
    return (rng.normal(size=(groups, dims))[labels] + noise * rng.normal(size=(len(labels), dims))).astype("f4"), labels


def view(matrix, distance="l2", weight=1.0):
    return View(matrix, registry.find(Distance, distance), weight)


def scores(name, space, queries=None, **given):
    ranker = registry.find(Ranker, name)
    params = {param.name: param.default for param in ranker.params} | given
    labels = {"labels": params.pop("labels")} if ranker.supervised else {}
    state = ranker.fit(space, **params, **labels)
    return ranker.score(space, state, queries or Queries.at(space, range(len(space))), **params)


def outside(space, vectors):
    return Queries(space, [vectors], np.full(len(vectors), -1))


def inverse(distances, k, alpha, falloff, sigma=0):
    count = len(distances)
    lists = (distances + np.diag([np.inf] * count)).argsort(axis=1)[:, :k]
    scales = np.take_along_axis(distances, lists, axis=1).mean(axis=1)
    weights = np.zeros((count, count))
    for i in range(count):
        for j in lists[i]:
            weights[i, j] = falloff(distances[i, j] ** 2 / (2 * sigma**2 if sigma else scales[i] * scales[j]))
    weights = (weights + weights.T) / 2
    degrees = weights.sum(axis=1)
    return np.linalg.inv(np.eye(count) - alpha * weights / np.sqrt(np.outer(degrees, degrees)))


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("l1", lambda a, b: cdist(a, b, "cityblock")),
        ("l2", cdist),
        ("cosine", lambda a, b: cdist(a, b, "cosine")),
        ("chi2", lambda a, b: ((a[:, None] - b) ** 2 / (abs(a[:, None]) + abs(b))).sum(axis=2)),
    ],
)
def test_distances_match_scipy(name, expected):
    matrix = clusters(size=7, dims=37)[0][:41]
    np.testing.assert_allclose(view(matrix, name).distances(matrix[:5]), expected(matrix[:5], matrix), 1e-4, 1e-6)


@pytest.mark.parametrize("k", [1, 8, 40])
def test_neighbours_match_a_full_sort(k):
    matrix, _ = clusters()
    expected = cdist(matrix, matrix, "cityblock").argsort(axis=1)[:, 1 : k + 1]
    np.testing.assert_array_equal(collection_neighbours(Space([view(matrix, "l1")]), k).rows, expected)


@pytest.mark.parametrize(("alpha", "sigma"), [(0.9, 0), (0.95, 8), (0.5, 0), (0.99, 0)])
def test_manifold_ranking_is_the_closed_form(alpha, sigma):
    matrix, _ = clusters()
    expected = (1 - alpha) * inverse(cdist(matrix, matrix, "cityblock"), 8, alpha, lambda r: np.exp(-r), sigma)
    np.testing.assert_allclose(scores("mr1", Space([view(matrix, "l1")]), alpha=alpha, sigma=sigma), expected, 0, 5e-6)


@pytest.mark.parametrize("name", ["mr2", "diffusion", "kreciprocal"])
def test_graph_rankers_ignore_the_unit_of_distance(name):
    matrix, _ = clusters()
    small, large = (scores(name, Space([view(matrix * factor)])) for factor in (1, 1024))
    np.testing.assert_allclose(small, large, atol=1e-5)


def test_a_fixed_sigma_that_underflows_falls_back_to_distance():
    matrix = clusters()[0] * 1e4
    space = Space([view(matrix)])
    queries = Queries.at(space, [3])
    order = order_by(scores("mr2", space, queries, sigma=2), queries, [[3]]).order[0]
    np.testing.assert_array_equal(order, cdist(matrix[[3]], matrix)[0].argsort())


def test_diffusion_is_the_cosine_between_rows_of_the_inverse():
    matrix, _ = clusters()
    rows = inverse(cdist(matrix, matrix), 6, 0.9, lambda r: np.exp(-8 * min(max(r, 0.5), 1.5)))
    actual = scores("diffusion", Space([view(matrix)]), k=6, alpha=0.9)
    np.testing.assert_allclose(actual, 1 - cdist(rows, rows, "cosine"), atol=1e-4)


def test_truncated_row_lengths_are_within_three_percent(monkeypatch):
    space = Space([view(clusters(size=40)[0])])
    exact = diffusion.fit(space, 15, 0.93)["lengths"]
    monkeypatch.setattr(diffusion, "_EXACT_LENGTHS_UP_TO", 10)
    np.testing.assert_allclose(diffusion.fit(space, 15, 0.93)["lengths"], exact, rtol=0.03)


def test_query_expansion_on_unit_vectors_is_the_published_formula():
    matrix, _ = clusters()
    matrix /= np.linalg.norm(matrix, axis=1, keepdims=True)
    expanded = []
    for query in matrix:
        nearest = (-matrix @ query).argsort()[1:6]
        total = query + sum(max(matrix[j] @ query, 0) ** 3 * matrix[j] for j in nearest)
        expanded.append(total / np.linalg.norm(total))
    np.testing.assert_allclose(scores("qe", Space([view(matrix)]), k=5), 1 / (1 + cdist(expanded, matrix)), atol=1e-5)


def test_k_reciprocal_is_the_published_algorithm():
    matrix, _ = clusters()
    d = cdist(matrix, matrix) ** 2
    d /= d.max(axis=1, keepdims=True)
    lists, k1, k2 = d.argsort(axis=1), 12, 4

    def reciprocal(i, k):
        return {j for j in lists[i, : k + 1] if i in lists[j, : k + 1]}

    codes = np.zeros(d.shape)
    for i in range(len(d)):
        own = reciprocal(i, k1)
        cores = [reciprocal(j, k1 // 2) for j in own]
        members = list(own.union(*(core for core in cores if len(core & own) > 2 / 3 * len(core))))
        codes[i, members] = np.exp(-d[i, members]) / np.exp(-d[i, members]).sum()
    codes = codes[lists[:, :k2]].mean(axis=1)
    shared = np.minimum(codes[:, None], codes).sum(axis=2)
    expected = 1 / (1 + 0.7 * (1 - shared / (2 - shared)) + 0.3 * d)
    np.testing.assert_allclose(scores("kreciprocal", Space([view(matrix)]), k1=k1, k2=k2), expected, atol=1e-5)


def test_reciprocal_rank_fusion_shares_tied_ranks():
    first, second = clusters()[0], clusters(dims=2, seed=1)[0].round()
    expected = sum(w / (60 + rankdata(cdist(m, m), "min", axis=1)) for m, w in ((first, 1), (second, 2)))
    np.testing.assert_allclose(scores("rrf", Space([view(first), view(second, weight=2)])), expected, rtol=1e-5)


def test_sbml_projects_on_the_top_eigenvectors_of_the_scatter_balance():
    matrix, labels = clusters()
    balance = np.zeros((12, 12))
    for vector, label in zip(matrix[:60], labels[:60], strict=True):
        centre = matrix[:60][labels[:60] == label].mean(axis=0)
        for sign, offset in ((1, centre - matrix[:60].mean(axis=0)), (-1, vector - centre)):
            balance += sign * np.outer(offset, offset) / (offset @ offset)
    projected = matrix @ np.linalg.eigh(balance)[1][:, -4:]
    found = scores("sbml", Space([view(matrix)]), labels=np.where(np.arange(90) < 60, labels, -1), dims=4)
    np.testing.assert_allclose(found, 1 / (1 + cdist(projected, projected)), atol=1e-4)


@pytest.mark.parametrize("name", ["mr2", "diffusion", "qe", "kreciprocal", "rrf"])
def test_outside_queries_find_their_cluster(name):
    matrix, labels = clusters(size=30, noise=0.6)
    space = Space([view(matrix[20:])])
    top = (-scores(name, space, outside(space, matrix[:20]))).argsort(axis=1)[:, :10]
    assert (labels[20:][top] == labels[:20, None]).mean() > 0.9


@pytest.mark.parametrize("name", ["mr2", "diffusion", "kreciprocal"])
def test_a_query_scores_the_same_alone_as_in_a_block(name):
    space = Space([view(clusters()[0])])
    np.testing.assert_allclose(scores(name, space, Queries.at(space, [7]))[0], scores(name, space)[7], atol=1e-6)


def test_fusion_adds_distances_in_units_of_their_spread():
    first, second = clusters()[0], 1000 * clusters(seed=1)[0]
    parts = [cdist(first[:4], first), cdist(second[:4], second, "cityblock")]
    parts = [d / abs(d - d.mean(axis=1, keepdims=True)).mean(axis=1, keepdims=True) for d in parts]
    space = Space([view(first, weight=3), view(second, "l1")])
    np.testing.assert_allclose(Queries.at(space, range(4)).distances, (3 * parts[0] + parts[1]) / 4, rtol=1e-4)


@pytest.mark.parametrize("noise_dims", [2, 96])
@pytest.mark.parametrize("witnesses", [1, 3])
def test_noise_gets_little_weight(noise_dims, witnesses):
    matrix, _ = clusters(groups=20, size=20, dims=32 * witnesses)
    noise = np.random.default_rng(1).normal(size=(400, noise_dims)).astype("f4")
    *informative, useless = agreement_weights([*(view(m.copy()) for m in np.hsplit(matrix, witnesses)), view(noise)])
    # A cluster's members are far closer than noise's nearest, so equal weights would already favour it.
    assert useless < 0.5 * min(informative)


def test_reciprocal_shares_by_hand():
    # 0 and 1 choose each other first; 2 chooses 0, which returns that only in second place.
    np.testing.assert_allclose(reciprocal_shares(np.array([[1, 2], [0, 2], [0, 1]])), [2 / 3, 1])


@pytest.mark.parametrize("size", [3, 4, 10])
def test_the_size_of_groups_shows_without_labels(size):
    assert neighbourhood(Space([view(clusters(100, size, 32, 0.4)[0])])) == (size - 1, True)


def test_copies_and_continua_are_not_taken_for_groups():
    matrix = clusters(5, 180, 8)[0]
    assert neighbourhood(Space([view(matrix)])) == (15, False)
    assert neighbourhood(Space([view(np.vstack([matrix, matrix[:300]]))])) == (15, False)


@pytest.mark.parametrize("fused", [False, True])
def test_a_large_collection_gets_nearly_the_exact_neighbours_and_ranking(monkeypatch, fused):
    matrix, _ = clusters(40, 100, 16)
    space = Space([view(matrix, "l1"), view(matrix[:, :8].copy())] if fused else [view(matrix, "l1")])
    queries = Queries.at(space, range(40))

    def lists_and_top():
        return collection_neighbours(space, 8).rows, (-scores("mr1", space, queries)).argsort(axis=1)[:, :20]

    exact = lists_and_top()
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 1000)
    for found, expected in zip(lists_and_top(), exact, strict=True):
        assert (found[:, :, None] == expected[:, None]).any(axis=2).mean() > 0.97


def test_a_large_collection_of_equal_vectors_still_has_neighbours(monkeypatch):
    monkeypatch.setattr(neighbours, "EXACT_UP_TO", 100)
    rows = collection_neighbours(Space([view(np.ones((700, 5), "f4"))]), 8).rows
    assert all(len(set(found) - {row}) == 8 for row, found in enumerate(rows))
