import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

from retrieval import Index, InputError, collection, index, load_image, vectors
from retrieval.description import local_features
from tests.eval.helpers import photos, renamed
from tests.retrieval.pictures import picture

WORDS = "gauss-cedd:patches=50/bow32/ltc"


@pytest.fixture
def folder(tmp_path):
    photos(tmp_path / "photos")
    return tmp_path / "photos"


@pytest.fixture(scope="module")
def sixty(tmp_path_factory):
    folder = tmp_path_factory.mktemp("sixty")
    photos(folder, classes=10)
    return folder


def everything(built):
    return [
        built.search(picture("smooth", 90, 70), len(built)),
        *(built.search_id(i, 8) for i in sorted(built.ids)[:4]),
    ]


def afresh(folder, config, tmp_path):
    local_features.cache_clear()
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("CBIR_CACHE", str(tmp_path / "other-cache"))
        return Index.build(folder, config)


def test_auto_finds_the_other_views_and_spells_itself_out(sixty):
    built = Index.build(sixty)
    same = [hit.id.split("/")[0] == i.split("/")[0] for i in built.ids for hit in built.search_id(i, 6)]
    assert np.mean(same) > 0.9
    assert "weight=" in str(built.explicit) and "@diffusion:k=" in str(built.explicit)
    assert everything(Index.build(sixty, str(built.explicit))) == everything(built)


def test_names_order_and_workers_change_no_score(sixty, tmp_path, monkeypatch):
    built = Index.build(sixty)
    renamed(sixty, tmp_path / "renamed")
    monkeypatch.setenv("CBIR_WORKERS", "1")
    other = afresh(tmp_path / "renamed", "auto", tmp_path)
    assert other.ids != built.ids and str(other.explicit) == str(built.explicit)
    queries = range(len(built))
    np.testing.assert_array_equal(
        other.rank(other.queries_at(queries)).order, built.rank(built.queries_at(queries)).order
    )


@pytest.mark.parametrize("config", ["pud@mr1", "auto", WORDS])
def test_a_copy_as_file_or_array_stands_for_the_indexed_image(sixty, config, tmp_path):
    built = Index.build(sixty, config)
    name = built.ids[5]
    Image.open(sixty / name).save(tmp_path / "copy.png")
    expected = built.search_id(name)
    assert expected[0].id == name
    assert built.search(tmp_path / "copy.png") == built.search(load_image(sixty / name)) == expected


def test_the_full_array_of_a_large_jpeg_finds_itself_first(folder):
    Image.fromarray(picture("smooth", 1600, 1300)).save(folder / "large.jpg")
    built = Index.build(folder, "pud@mr1")
    assert built.search(load_image(folder / "large.jpg")) == built.search_id("large.jpg")


def test_a_new_weighting_ranker_or_beta_touches_no_pixel(folder, monkeypatch):
    Index.build(folder, f"pud+{WORDS}")
    local_features.cache_clear()
    monkeypatch.setattr(collection, "load_image", None)
    assert len(Index.build(folder, f"pud:beta1=1+{WORDS.replace('ltc', 'nnn')}@mr2")) == 30


@pytest.mark.parametrize("config", ["pud@mr1", WORDS])
def test_an_update_equals_a_fresh_build(folder, config, tmp_path, monkeypatch):
    monkeypatch.setattr(collection, "_SETTLED_NS", 0)  # trust the files' stamps at once, as for older files
    Image.fromarray(picture("smooth", 64, 48, 1)).save(folder / "rewritten.bmp")
    built = Index.build(folder, config)
    gone, moved = sorted(built.ids)[:2]
    before = (folder / "rewritten.bmp").stat()
    (folder / gone).unlink()
    (folder / moved).rename(folder / "moved.jpg")
    Image.fromarray(picture("smooth", 64, 48, 2)).save(folder / "new.png")
    Image.fromarray(picture("smooth", 64, 48, 3)).save(folder / "rewritten.bmp")
    os.utime(folder / "rewritten.bmp", ns=(before.st_atime_ns, before.st_mtime_ns))
    codebooks = "relearned" if config == WORDS else ""
    assert built.update() == (["moved.jpg", "new.png"], [gone, moved], ["rewritten.bmp"], codebooks)
    assert everything(built) == everything(afresh(folder, config, tmp_path))
    assert not built.update()


def test_a_small_change_reuses_the_codebook_until_asked(folder, tmp_path, monkeypatch):
    monkeypatch.setattr(index, "REUSE_FROM", 10)
    built = Index.build(folder, WORDS)
    codebook = built.models[0].codebook
    Image.fromarray(picture("smooth", 64, 48)).save(folder / "new.png")
    assert built.update().codebooks == "reused" and built.models[0].codebook is codebook
    assert built.update(relearn=True).codebooks == "relearned"
    assert everything(built) == everything(afresh(folder, WORDS, tmp_path))


def test_mapped_matrices_give_the_same_results(folder, tmp_path, monkeypatch):
    expected = everything(Index.build(folder, WORDS))
    monkeypatch.setattr(vectors, "LARGEST_IN_MEMORY", 0)
    assert everything(afresh(folder, WORDS, tmp_path)) == expected


def test_nothing_is_written_into_the_folder(folder):
    before = sorted(folder.rglob("*"))
    Index.build(folder, WORDS).update()
    assert sorted(folder.rglob("*")) == before


@pytest.mark.parametrize("config", ["hog", "hog@mr2", "hog@diffusion:k=20"])
def test_feedback_draws_the_marked_group_up(sixty, config):
    built = Index.build(sixty, config)
    before, after = [], []
    for query in built.ids:
        group = query.split("/")[0] + "/"
        shown = [hit.id for hit in built.search_id(query, 4)]
        right, wrong = ([i for i in shown if i.startswith(group) == wanted] for wanted in (True, False))
        ranked = [hit.id for hit in built.search_id(query, 60, relevant=right, irrelevant=wrong)]
        assert set(ranked[: len(right)]) == set(right) and set(ranked[60 - len(wrong) :]) == set(wrong)
        for hits, ids in ((before, [hit.id for hit in built.search_id(query, 60)]), (after, ranked)):
            hits += [i.startswith(group) for i in [i for i in ids if i not in shown][:3]]
    assert sum(after) > sum(before)


def test_searches_may_run_in_several_threads(sixty):
    built = Index.build(sixty)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(built.search_id, built.ids)) == list(map(built.search_id, built.ids))


def test_mistakes_are_named(folder):
    built = Index.build(folder, "pud")
    some = built.ids[0]
    for call, message in [
        (lambda: built.search_id("absent.jpg"), "no image 'absent.jpg'"),
        (lambda: built.search_id(some, 0), "at least 1"),
        (lambda: built.search_id(some, relevant=[some], irrelevant=[some]), "both"),
        (lambda: Index.build(folder, "pud@sbml"), "supervised"),
        (lambda: Index.build(folder / "absent"), "absent"),
    ]:
        with pytest.raises(InputError, match=message):
            call()


def test_a_saved_index_needs_neither_images_nor_cache(folder, tmp_path, empty_cache):
    built = Index.build(folder, "auto@kreciprocal")
    built.save(tmp_path / "saved.cbir")
    shutil.rmtree(folder)
    shutil.rmtree(empty_cache)
    assert everything(Index.load(tmp_path / "saved.cbir")) == everything(built)
