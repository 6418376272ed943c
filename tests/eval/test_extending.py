"""The examples of docs/extending.md, taken from the page itself."""

import re
import sys
from pathlib import Path

import numpy as np
import pytest

from eval import evaluate, load_dataset
from retrieval import InputError, register_descriptor, register_vectors, registry
from tests.eval.helpers import cbir

PAGE = (Path(__file__).parents[2] / "docs" / "extending.md").read_text("utf-8")


def test_the_pages_function_works_through_every_ranker(small_photos, tmp_path):
    source = re.search(r"cat > colours\.py <<'EOF'\n(.*?)\nEOF", PAGE, re.DOTALL)[1]
    assert len(source.splitlines()) < 10
    (tmp_path / "colours.py").write_text(source)
    configs = [word for ranker in registry.methods(registry.Ranker) for word in ("-c", f"mine@{ranker}")]
    rows = cbir("eval", small_photos, "--descriptor", f"mine={tmp_path}/colours.py", *configs, "--json").json
    assert len(rows) >= 11 and all(row["map"] > 0.5 for row in rows)  # chance is about 0.26


def test_precomputed_vectors_work_through_every_ranker(small_photos):
    dataset = load_dataset(small_photos)
    ids = sorted(dataset.labels)
    vectors = np.repeat(np.eye(5), 6, axis=0) + np.random.default_rng(0).random((30, 5)) / 100
    register_vectors("mine", vectors, ids)
    configs = [f"mine@{ranker}" for ranker in registry.methods(registry.Ranker)]
    table = evaluate(dataset, configs, "map,tmap,anmrr,p@5,r@5,ns").table
    assert (table["map"] > 0.99).all() and (table["anmrr"] < 0.01).all()


def test_the_pages_registered_method_takes_its_setting(small_photos):
    exec(next(code for code in re.findall(r"```python\n(.*?)```", PAGE, re.DOTALL) if "Param(" in code), {})
    assert list(evaluate(load_dataset(small_photos), ["grey", "grey:bins=4"]).cost["bytes_per_image"]) == [128, 16]


@pytest.fixture
def with_file(small_photos, tmp_path, monkeypatch):
    """Scores the descriptor in a file of this source."""
    monkeypatch.setattr(sys, "path", list(sys.path))

    def run(source, function=""):
        (tmp_path / "mine.py").write_text(source)
        return cbir("eval", small_photos, "--descriptor", f"mine={tmp_path}/mine.py{function}", "-c", "mine", "--json")

    return run


def test_a_file_may_print_and_import_its_neighbours(with_file, tmp_path):
    (tmp_path / "my_axes.py").write_text("AXES = (0, 1)\n")
    source = "from my_axes import AXES\ndef _say(): print('hello')\ndef f(image):\n _say()\n return image.mean(AXES)\n"
    outcome = with_file(source)
    assert outcome.json[0]["map"] > 0.5 and "hello" in outcome.err


@pytest.mark.parametrize(
    ("source", "function", "message"),
    [
        ("\ndef f(image)\n", "", r"SyntaxError: .* \(mine.py, line 2\)$"),
        ("import sys\nsys.exit(2)\n", "", r"SystemExit: 2 \(mine.py, line 2\)"),
        ("import numpy\ndef f(image):\n return numpy.linalg.inv(image)\n", "", r"LinAlgError.*mine.py, line 3"),
        ("def f(image): image.mean()\n", "", "real numbers, but gave None"),
        ("def f(image): return [1j]\n", "", "real numbers"),
        ("def f(image): return [1e25]\n", "", "finite numbers within"),
        ("def f(image): pass\ndef g(image): pass\n", "", r"several functions \(f, g\).*mine.py:g"),
        ("def describe(image): return [1]\n", ":descrbe", "Did you mean 'describe'"),
        ("", "", "no function"),
    ],
)
def test_a_faulty_file_gets_one_message(with_file, source, function, message):
    outcome = with_file(source, function)
    assert (outcome.status, outcome.out) == (1, "") and re.search(message, outcome.err)


@pytest.mark.parametrize(
    "source",
    [
        "f = lambda image: [image.size < 30000 and image[..., {}].mean()]",
        "f = lambda image, channel={}: [image.size < 30000 and image[..., channel].mean()]",
        "channel = {}; f = lambda image: [image.size < 30000 and image[..., channel].mean()]",
    ],
)
def test_a_notebooks_edit_describes_afresh_though_the_test_image_hides_it(small_photos, source):
    scores = set()
    for channel in (0, 2):
        exec(source.format(channel), cell := {})
        register_descriptor("mine", cell["f"])
        scores.add(evaluate(load_dataset(small_photos), "mine").table["map"][0])
    assert len(scores) == 2


@pytest.mark.parametrize(
    ("vectors", "ids", "message"),
    [
        ([[1.0], [1e25]], "a\nb\n", "finite numbers within .* row 1"),
        ([[np.nan], [1]], "a\nb\n", "finite numbers within .* row 0"),
        ([[1j], [1]], "a\nb\n", "real numbers"),
        ([[{}], [{}]], "a\nb\n", "real numbers"),
        ([[1], [2]], "a\n\n./a\n", "twice: at line 1 and line 3"),
        ([[1], [2]], "image\na\nb\n", "2 vectors but 3 ids.*'image'"),
    ],
)
def test_faulty_vectors_are_refused(tmp_path, vectors, ids, message):
    np.save(tmp_path / "mine.npy", vectors)
    (tmp_path / "mine.txt").write_text(ids)
    with pytest.raises(InputError, match=message):
        register_vectors("mine", tmp_path / "mine.npy")
