import shutil
import subprocess
import sys

import numpy as np
import pytest

from eval import BENCHMARKS, evaluate, load_dataset, published_figures
from eval.layout import read_layout
from eval.locations import demo_folder
from retrieval import InputError, load_image
from tests.eval.helpers import stand_ins


def relevant(dataset, query):
    return {dataset.collection.ids[row] for row in dataset.relevance(query).relevant}


def numbered(numbers, pattern="{}.jpg"):
    return [pattern.format(number) for number in numbers]


@pytest.mark.parametrize(
    ("names", "benchmark", "classes", "same", "different"),
    [
        (numbered(range(1000), "image.orig/{}.jpg"), "corel-1k", 10, (100, 199), (99, 100)),
        (numbered(range(1, 10_001)), "corel-10k", 100, (0, 99), (99, 100)),
        (numbered(range(10_000), "{}.jpeg"), "corel-10k", 100, (0, 99), (99, 100)),
        (numbered(range(8, 20), "full/ukbench{:05}.jpg"), "ukbench", 3, (0, 3), (3, 4)),
        (["obj1__0.png", "obj1__5.png", "obj10__0.png"], "coil-100", 2, (0, 1), (1, 2)),
        (numbered([100000, 100001, 100002, 100100, 100101]), "holidays", 2, (0, 2), (2, 3)),
    ],
)
def test_benchmarks_are_known_by_their_file_names(names, benchmark, classes, same, different):
    layout = read_layout(names)
    assert (layout.benchmark.name, len(set(layout.labels.values()))) == (benchmark, classes)
    assert len({layout.labels[names[place]] for place in same}) == 1
    assert len({layout.labels[names[place]] for place in different}) == 2


@pytest.mark.parametrize(
    "numbers",
    [range(1, 300), range(1, 1001), range(999), range(1001), range(100000, 100250), range(100098, 100103)],
)
def test_a_holiday_folder_of_numbers_is_no_benchmark(numbers):
    assert read_layout(numbered(numbers)) == (None, {})


@pytest.mark.parametrize("pattern", ["{}/x/{}.jpg", "zip/trip/{}/{}.jpg"])
def test_class_folders_under_wrappers(pattern):
    names = [pattern.format(label, number) for label in "ab" for number in range(2)]
    assert list(read_layout([*names, "cover.jpg"]).labels.values()) == list("aabb")


def test_train_and_test_folders_are_not_classes():
    assert list(read_layout(["train/a/1.jpg", "train/b/1.jpg", "test/a/1.jpg"]).labels.values()) == list("aba")


def test_class_folders_come_before_file_names_and_a_file_before_both(tmp_path):
    names = [f"{'ab'[number % 2]}/ukbench{number:05}.jpg" for number in range(4)]
    dataset = load_dataset(stand_ins(tmp_path, names))
    assert (dataset.benchmark, dataset.protocol.name) == (None, "query-ignored")
    assert dataset.relevance(names[0]).ignored == {dataset.collection.rows[names[0]]}
    assert relevant(dataset, names[0]) == {names[2]}
    (tmp_path / "labels.csv").write_text("".join(f"{name},{place // 2}\n" for place, name in enumerate(names)))
    dataset = load_dataset(tmp_path)
    assert (relevant(dataset, names[0]), dataset.skipped) == ({names[1]}, {})


def test_a_zip_with_a_wrapper_folder_and_labels(tmp_path):
    stand_ins(tmp_path / "in/trip/images", numbered(range(4)))
    (tmp_path / "in/trip/labels.csv").write_text("image,label\n0.jpg,a\n1.jpg,b\n2.jpg,a\n3.jpg,b\n")
    dataset = load_dataset(shutil.make_archive(tmp_path / "trip", "zip", tmp_path / "in"))
    assert relevant(dataset, "trip/images/0.jpg") == {"trip/images/2.jpg"}


def test_an_unlabelled_folder_loads_but_is_not_scored(tmp_path):
    dataset = load_dataset(stand_ins(tmp_path, numbered(range(3))))
    assert (len(dataset), dataset.has_ground_truth, dataset.relevance("0.jpg")) == (3, False, None)
    with pytest.raises(InputError, match="no ground truth"):
        evaluate(dataset, "colour")


def test_skipped_files_and_classes_of_one_are_reported(tmp_path):
    stand_ins(tmp_path, ["a/1.jpg", "a/2.jpg", "b/1.jpg", "loose.jpg"])
    (tmp_path / "b/2.jpg").write_bytes(b"")
    (tmp_path / "a/notes.txt").write_text("not an image")
    dataset = load_dataset(tmp_path)
    assert (sorted(dataset.queries), set(dataset.skipped)) == (["a/1.jpg", "a/2.jpg"], {"b/2.jpg", "a/notes.txt"})
    assert dataset.notes[0] == "Skipped files changed the ground truth: it loses b/2.jpg."
    assert "No label for loose.jpg" in dataset.notes[1]
    assert dataset.notes[2] == "Classes of one image: 'b'."
    assert dataset.notes[3].endswith("besides themselves: 1.")


def test_copies_in_different_classes_are_reported(tmp_path):
    stand_ins(tmp_path, ["a/1.jpg", "a/2.jpg", "b/1.jpg"])
    (tmp_path / "a/3.jpg").write_bytes((tmp_path / "a/1.jpg").read_bytes())
    (tmp_path / "b/2.jpg").write_bytes((tmp_path / "a/2.jpg").read_bytes())
    (note,) = load_dataset(tmp_path).notes
    assert "a/2.jpg" in note and "b/2.jpg" in note and "a/3.jpg" not in note


def test_part_of_ukbench_and_the_simple_protocol(tmp_path):
    stand_ins(tmp_path, numbered(range(1008), "ukbench{:05}.jpg"))
    dataset = load_dataset(tmp_path)
    assert dataset.notes == ("Part of ukbench: 1,008 of 10,200 images.",)
    assert (dataset.protocol.name, dataset.headline, published_figures(dataset)) == ("query-counted", "ns", [])
    simple = load_dataset(tmp_path, protocol="simple")
    assert sorted(simple.queries) == numbered(range(0, 1000, 4), "ukbench{:05}.jpg")
    assert relevant(simple, "ukbench00004.jpg") == set(numbered(range(4, 8), "ukbench{:05}.jpg"))


def test_published_figures_need_the_whole_benchmark_and_its_protocol(tmp_path):
    folder = stand_ins(tmp_path / "corel", numbered(range(1000)))
    figures = {figure.method: figure.value for figure in published_figures(load_dataset(folder))}
    assert figures == {"pud@l1": 0.7824, "pud@l2": 0.7667, "pud@mr1": 0.8177, "pud@mr2": 0.7983}
    assert len(published_figures(load_dataset(folder, protocol="pud"))) == 5
    (tmp_path / "other.csv").write_text("".join(f"{number}.jpg,{number % 10}\n" for number in range(1000)))
    extra = stand_ins(tmp_path / "extra", ["x.jpg"])
    for change in ({"protocol": "query-ignored"}, {"ground_truth": tmp_path / "other.csv"}, {"distractors": extra}):
        assert published_figures(load_dataset(folder, **change)) == []
    (folder / "5.jpg").write_bytes(b"")
    damaged = load_dataset(folder)
    assert (damaged.benchmark.name, len(damaged.queries), published_figures(damaged)) == ("corel-1k", 999, [])


def test_holidays_ignores_the_query_and_takes_trapezoid_ap(tmp_path):
    dataset = load_dataset(stand_ins(tmp_path, numbered([100000, 100001, 100002, 100100, 100101])))
    assert sorted(dataset.queries) == ["100000.jpg", "100100.jpg"]
    order = [dataset.collection.rows[name] for name in numbered([100000, 100100, 100001, 100002, 100101])]
    # Hits at ranks 2 and 3.
    assert dataset.score_query("100000.jpg", order)["map"] == pytest.approx((0 + 1 / 2 + 1 / 2 + 2 / 3) / 4)


@pytest.mark.parametrize(
    "text",
    [
        "# UCID\n\nucid00001.png:\n  ucid00003.png\n\nucid00002.png:\n  ucid00004.png\n",
        "1 0 ucid00001 1\r\n1 0 ucid00003 1\r\n2 0 ucid00002 1\r\n2 0 ucid00004 1\r\n",
    ],
)
def test_ucid_counts_the_query_in_either_format(tmp_path, text):
    folder = stand_ins(tmp_path / "ucid", numbered(range(1, 7), "ucid{:05}.tif"))
    with pytest.raises(InputError, match="lacks its ground-truth file"):
        evaluate(load_dataset(folder), "colour")
    (tmp_path / "truth.txt").write_text(text)
    dataset = load_dataset(folder, ground_truth=tmp_path / "truth.txt")
    assert (len(dataset.queries), relevant(dataset, "ucid00001.tif")) == (2, {"ucid00001.tif", "ucid00003.tif"})


@pytest.mark.parametrize(
    "text",
    [
        "qimg0001.JPG:\r\n  object0002.view01.png\r\n  object0002.view02.png\r\n",
        "1 0 object0002.view01 1\r\n1 0 object0002.view02 1\r\n",
    ],
)
def test_zubud_queries_lie_outside(tmp_path, text):
    views = [f"png-ZuBuD/object000{building}.view0{view}.png" for building in (1, 2, 3) for view in (1, 2)]
    stand_ins(tmp_path, [*views, "qimage/qimg0001.JPG"], lambda name: "0002" if "qimg" in name else name[16:20])
    (tmp_path / "ZuBuDQrels.txt").write_text(text)
    dataset = load_dataset(tmp_path)
    assert (sorted(dataset.collection.ids), dataset.queries) == (views, ["qimage/qimg0001.JPG"])
    assert relevant(dataset, dataset.queries[0]) == set(views[2:4])
    assert evaluate(dataset, "colour").table["map"].item() == 1


@pytest.mark.parametrize(
    ("benchmark", "files", "judgements"),
    [
        ("ucid", ("ucid.v2.groundtruth.txt", "UcidQrels.txt"), 904),
        ("holidays", ("HolidaysQueries.txt", "HolidaysQrels.txt", None), 991),
        ("zubud", ("ZuBuDQueries.txt", "ZuBuDQrels.txt"), 575),
    ],
)
def test_the_real_ground_truth_files_agree(real_data, tmp_path, benchmark, files, judgements):
    folder = real_data / "ground-truth"
    views = [f"object{building:04}.view{view:02}.png" for building in range(1, 202) for view in range(1, 6)]
    names = {
        "ucid": numbered(range(1, 1339), "ucid{:05}.tif"),
        "holidays": (folder / "HolidaysQueries.txt").read_text().replace(":", "").split(),
        "zubud": views + numbered(range(1, 116), "qimg{:04}.JPG"),
    }
    stand_ins(tmp_path, names[benchmark])
    datasets = [load_dataset(tmp_path, ground_truth=file and folder / file) for file in files]
    assert len({dataset.fingerprint for dataset in datasets}) == 1
    for dataset in datasets:
        assert (dataset.benchmark.name, dataset.complete) == (benchmark, True)
        assert sum(len(relevant(dataset, query)) for query in dataset.queries) == judgements


def test_cifar_batches(tmp_path):
    planes = np.random.default_rng(0).integers(0, 256, (6, 3, 32, 32), np.uint8)
    records = np.column_stack([[3, 3, 9, 9, 0, 3], planes.reshape(6, -1)]).astype(np.uint8)
    (tmp_path / "cifar-10-batches-bin").mkdir()
    records[:4].tofile(tmp_path / "cifar-10-batches-bin/data_batch_1.bin")
    records[4:].tofile(tmp_path / "cifar-10-batches-bin/test_batch.bin")
    dataset = load_dataset(tmp_path)
    assert (dataset.benchmark.name, dataset.protocol.name, dataset.headline) == ("cifar-10", "query-counted", "p@400")
    assert sorted(dataset.labels.values()) == ["airplane", "cat", "cat", "cat", "truck", "truck"]
    assert np.array_equal(load_image(dataset.path_of("airplane/test_batch_00000.bmp")), planes[4].transpose(1, 2, 0))
    assert len(list(tmp_path.rglob("*"))) == 3
    (tmp_path / "cifar-10-batches-bin/test_batch.bin").write_bytes(records.tobytes()[:-1])
    with pytest.raises(InputError, match="incomplete"):
        load_dataset(tmp_path)


def test_distractors_are_searched_and_are_never_queries(tmp_path):
    folder = stand_ins(tmp_path / "own", ["a/1.jpg", "a/2.jpg", "b/1.jpg", "b/2.jpg"], lambda name: name[0])
    shutil.copytree(folder, tmp_path / "copies")
    dataset = load_dataset(folder, distractors=tmp_path / "copies")
    assert (len(dataset), len(dataset.queries), relevant(dataset, "a/1.jpg")) == (8, 4, {"a/2.jpg"})
    assert evaluate(dataset, "colour", "p@1").table["p@1"].item() == 0  # each query's copy comes first


def test_held_out_folds_take_one_of_each_four_and_cover_every_query(tmp_path):
    stand_ins(tmp_path, numbered(range(20), "ukbench{:05}.jpg"))
    folds = [load_dataset(tmp_path, protocol="held-out", fold=fold) for fold in (1, 2, 3, 4)]
    assert sorted(query for fold in folds for query in fold.queries) == numbered(range(20), "ukbench{:05}.jpg")
    for fold in folds:
        assert not set(fold.queries) & set(fold.collection.ids)
        assert [len(relevant(fold, query)) for query in fold.queries] == [3] * 5


def test_names_and_paths(empty_cache, tmp_path, monkeypatch):
    with pytest.raises(InputError) as error:
        load_dataset("coil-100")
    assert "coil-100.zip" in str(error.value) and str(empty_cache / "datasets" / "coil-100") in str(error.value)
    with pytest.raises(InputError, match="Did you mean 'corel-1k'"):
        load_dataset("corel1k")
    monkeypatch.setenv("CBIR_DATA", str(tmp_path))
    stand_ins(BENCHMARKS["coil-100"].folder, ["obj1__0.png", "obj1__5.png"])
    assert load_dataset("coil-100").summary == "coil-100: 2 images, 1 class, 2 queries, protocol query-counted"


def test_the_demo_is_called_generated():
    dataset = load_dataset("demo")
    assert dataset.title == "demo (generated)" and len(dataset.queries) >= 400


def test_the_demo_is_found_in_an_installed_layout_without_importing_cbir(tmp_path):
    root = demo_folder().parents[1]
    for package in ("eval", "retrieval"):
        shutil.copytree(root / package, tmp_path / package, ignore=shutil.ignore_patterns("__pycache__"))
    (tmp_path / "cbir/assets/demo").mkdir(parents=True)
    (tmp_path / "cbir/__init__.py").write_text("raise RuntimeError")
    script = "from eval.locations import demo_folder; print(demo_folder())"
    found = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    assert found.stdout.strip() == str(tmp_path / "cbir/assets/demo")
