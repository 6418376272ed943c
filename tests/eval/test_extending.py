"""The examples of docs/extending.md, taken from the page itself."""

import re
from pathlib import Path

import numpy as np

from eval import evaluate, load_dataset
from retrieval import register_vectors, registry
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
