from itertools import pairwise
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from retrieval import Index, load_image, registry
from retrieval.collection import open_collection
from retrieval.description import Picture
from retrieval.explain import has_graph, neighbour_chain, picture_at, shared_words, verdicts
from retrieval.graph import Graph

DEMO = Path(__file__).parents[2] / "assets" / "demo"


@pytest.fixture(scope="module")
def photos():
    collection = open_collection(DEMO)
    return collection.subset(row for row, name in enumerate(collection.ids) if name.startswith(("cat/", "cl", "cr")))


def words_of(index, first, second):
    pictures = picture_at(index.collection, first), picture_at(index.collection, second)
    return shared_words(index.models[0], *pictures, index.seed)


def test_shared_words_split_the_cosine_that_the_index_ranks_by(photos):
    index = Index.build(photos, "gauss-scd/bow32/ltc")
    found = words_of(index, 0, 1)
    products = index.space.views[0].matrix[0] * index.space.views[0].matrix[1]
    assert found.contributions == pytest.approx(np.sort(products[products > 0])[::-1], abs=1e-6)
    assert found.contributions == pytest.approx(products[found.words], abs=1e-6)
    assert found.cosine == pytest.approx(1 - verdicts(index, index.queries_at([0]), 1)[0].distance ** 2 / 2, abs=1e-4)


def test_the_patches_are_those_that_were_counted(photos):
    index = Index.build(photos, "gauss-scd/bow32/nnn")
    found = words_of(index, 2, 3)
    for sampled, row in ((found.query, 2), (found.result, 3)):
        assert np.bincount(sampled.words, minlength=32).tolist() == index.space.views[0].matrix[row].tolist()
        assert sampled.boxes.min() >= 0
        assert (sampled.boxes[:, :2] + sampled.boxes[:, 2:]).max() <= 1 + 1e-9


def test_vlad_is_split_by_word_before_whitening_mixes_them(photos):
    plain = Index.build(photos, "gauss-scd/vlad16")
    blocks = plain.space.views[0].matrix[:2].reshape(2, 16, -1)
    found = words_of(Index.build(photos, "gauss-scd/vlad16/whiten8"), 0, 1)
    assert found.contributions == pytest.approx((blocks[0] * blocks[1]).sum(axis=1)[found.words], abs=1e-5)


def test_a_verdict_is_the_rank_under_that_feature_alone(photos):
    fused = Index.build(photos, "pud:weight=3+hsv:weight=1")
    found = verdicts(fused, fused.queries_at([0]), 7)
    assert [verdict.share for verdict in found] == [0.75, 0.25]
    for verdict, config in zip(found, ("pud", "hsv"), strict=True):
        hits = Index.build(photos, config).search_id(photos.ids[0], len(photos))
        assert hits[verdict.rank - 1].id == photos.ids[7]


@pytest.fixture
def greys(tmp_path, monkeypatch):
    """Flat greys on a line, in two runs that no link joins."""
    method = registry.GlobalDescriptor(
        name="grey", summary="", describe=lambda image: image[0, 0, :1].astype(np.float32)
    )
    monkeypatch.setitem(registry._METHODS, ("descriptor", "grey"), method)
    for level in (10, 20, 31, 43, 56, 70, 240, 245, 251):
        Image.new("L", (8, 8), level).save(tmp_path / f"{level}.png")
    return Index.build(tmp_path, "grey@mr1:k=1")


def chain_to(index, query, name):
    return [index.ids[row].removesuffix(".png") for row in neighbour_chain(index, query, index.collection.row_of(name))]


def test_the_chain_walks_along_the_line(greys):
    query = greys.queries_at([greys.collection.row_of("10.png")])
    assert chain_to(greys, query, "56.png") == ["10", "20", "31", "43", "56"]
    assert chain_to(greys, query, "10.png") == ["10"]
    assert chain_to(greys, query, "245.png") == []


def test_an_outside_query_enters_at_its_neighbour(greys):
    assert chain_to(greys, greys.query(np.full((8, 8, 3), 45, np.uint8)), "20.png") == ["43", "31", "20"]


@pytest.mark.parametrize("config", ["pud@mr1", "auto"])
def test_no_path_is_stronger_than_the_chain(photos, config):
    index = Index.build(photos, config)
    assert has_graph(index)
    graph = Graph.stored_in(index.state)
    links = np.zeros((len(index), len(index)))
    links[np.repeat(np.arange(len(index)), np.diff(graph.starts)), graph.links] = graph.weights
    links *= index.explicit.ranker.params["alpha"]
    best = np.eye(len(index))[0]
    for _ in range(len(index)):
        best = np.maximum(best, (best[:, None] * links).max(axis=0))
    for row in np.flatnonzero(best):
        chain = neighbour_chain(index, index.queries_at([0]), row)
        assert np.prod([links[step] for step in pairwise(chain)]) == pytest.approx(best[row], rel=1e-5)


def test_an_image_without_keypoints_shares_no_word(photos):
    index = Index.build(photos, "orb/bow16")
    blank = Picture.of_array(np.zeros((60, 60, 3), np.uint8))
    found = shared_words(index.models[0], blank, Picture.of_array(load_image(photos.paths[0])), 0)
    assert (len(found.words), found.cosine, len(found.query.boxes)) == (0, 0, 0)
    assert not has_graph(index)
