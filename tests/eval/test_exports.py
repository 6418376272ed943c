import csv
import re
import shutil

import pytest
import pytrec_eval
from playwright.sync_api import sync_playwright

from eval import FORMATS, evaluate, export, load_dataset, plots, trec
from eval.tables import scores_table
from retrieval import InputError, __version__, register_descriptor
from tests.eval.helpers import stand_ins

FORMULA, TAG = "=1+1", "<img src=x onerror=document.title=1>"


@pytest.fixture
def awkward(tmp_path):
    """A folder whose names mean something in each format."""
    names = [f"{label}/é {number}%20,#.jpg" for label in (FORMULA, TAG, "a b") for number in range(5)]
    return stand_ins(tmp_path / "50% R&D_|<b>", names)


@pytest.mark.parametrize("protocol", ["query-counted", "query-ignored", "held-out"])
@pytest.mark.parametrize("config", ["tied", "tied@mr1", "colour@sbml"])
def test_pytrec_eval_gets_the_same_scores_ties_included(awkward, tmp_path, monkeypatch, protocol, config):
    monkeypatch.setattr(trec, "USUAL_DEPTH", 3)
    register_descriptor("tied", lambda image: image[0, 0, :1] > 128)
    report = evaluate(load_dataset(awkward, protocol=protocol), config, "map,p@5")
    with export(report, tmp_path / "a.qrels").open(encoding="utf-8") as qrels:
        evaluator = pytrec_eval.RelevanceEvaluator(pytrec_eval.parse_qrel(qrels), {"map", "P_5"})
    with export(report, tmp_path / "a.run").open(encoding="utf-8") as run:
        theirs = list(evaluator.evaluate(pytrec_eval.parse_run(run)).values())
    assert [query["map"] for query in theirs] == pytest.approx(list(report.per_query["map"]))
    assert [query["P_5"] for query in theirs] == pytest.approx(list(report.per_query["p@5"]))


@pytest.mark.parametrize("protocol", ["query-counted", "query-ignored"])
def test_exported_qrels_read_back_as_the_same_ground_truth(awkward, tmp_path, protocol):
    dataset = load_dataset(awkward, protocol=protocol)
    again = load_dataset(awkward, ground_truth=export(evaluate(dataset, "colour"), tmp_path / "a.qrels"))
    assert (again.fingerprint, again.protocol) == (dataset.fingerprint, dataset.protocol)


def test_a_cut_run_says_so(awkward, tmp_path, monkeypatch):
    monkeypatch.setattr(trec, "MAX_LINES", 60)
    lines = export(evaluate(load_dataset(awkward), "colour"), tmp_path / "a.run").read_text("utf-8").splitlines()
    assert len(lines) == 60 and lines[0].endswith("cut=4")


@pytest.mark.parametrize("kind", FORMATS)
def test_each_export_records_its_origin(awkward, tmp_path, kind):
    report = evaluate(load_dataset(awkward), "colour@sbml", seeds=[4711])
    file = export(report, tmp_path / f"report{FORMATS[kind].ending}")
    text = (tmp_path / "report.qrels.json" if kind == "qrels" else file).read_text("utf-8")
    for part in ("colour@sbml", "supervised", "query-ignored", "4711", report.dataset.fingerprint, __version__):
        assert part in text


def test_names_stay_text(awkward, tmp_path):
    report = evaluate(load_dataset(awkward), ["colour", "hsv"])
    with export(report, tmp_path / "a.queries.csv").open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    assert {row["class"] for row in rows} == {f"'{FORMULA}", TAG, "a b"}
    assert not any(cell.startswith("=") for row in rows for cell in row.values())
    assert [float(row["map"]) for row in rows] == list(report.per_query["map"])
    assert r"50\% R\&D\_\textbar{}\textless{}b\textgreater{}" in export(report, tmp_path / "a.tex").read_text("utf-8")
    assert r"50% R\&D\_\|\<b\>" in export(report, tmp_path / "a.md").read_text("utf-8")
    assert not any("<" in label for label in plots.per_class_figure(report).data[0].x)


def test_the_page_draws_offline_and_runs_no_name(awkward, tmp_path):
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("Chromium is not installed")
    report = evaluate(load_dataset(awkward), ["colour", "rnd-scd:patches=8/bow4/nnn", "rnd-scd:patches=8/bow4/ltc"])
    address = export(report, tmp_path / "a.html").as_uri()
    requests, errors = [], []
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=chromium).new_page()
        page.on("request", lambda request: requests.append(request.url))
        page.on("pageerror", lambda error: errors.append(error))
        page.goto(address)
        page.wait_for_function("document.querySelectorAll('.plot .cartesianlayer').length == 5")
        assert TAG in page.locator(".xtick").all_text_contents()
        assert page.locator("img").count() == 0
        assert scores_table(report).rows[0][1] in page.inner_text("table")
    assert ([url for url in requests if not re.match("data:|blob:", url)], errors) == ([address], [])


def test_the_heat_map_puts_each_score_in_its_cell(small_photos):
    configs = [f"rnd-scd:patches=40/bow{words}/{weighting}" for words in (16, 4) for weighting in ("nnn", "ltc")]
    report = evaluate(load_dataset(small_photos), [*configs, f"{configs[0]}@sbml", "pud"])
    drawn = plots.heat_map_figure(report).data[0]
    assert (drawn.y, drawn.x) == (("4", "16"), ("ltc", "nnn"))
    assert drawn.z[1][1] == report.table["map"][0]
    assert plots.heat_map_figure(report.only(["pud"])) is None


def test_a_latex_caption_says_that_it_is_part_of_a_benchmark(tmp_path):
    folder = stand_ins(tmp_path / "part", [f"ukbench{number:05}.jpg" for number in range(8)])
    text = export(evaluate(load_dataset(folder), "colour"), tmp_path / "table.tex").read_text("utf-8")
    assert "8 of 10,200 images" in re.search(r"\\caption.*", text)[0]


def test_a_refused_export_leaves_the_old_file(awkward, tmp_path):
    report = evaluate(load_dataset(awkward), ["colour", "hsv"])
    (tmp_path / "a.run").write_text("earlier")
    with pytest.raises(InputError, match="one configuration"):
        export(report, tmp_path / "a.run")
    assert (tmp_path / "a.run").read_text() == "earlier"
