"""The app's parts, without a server."""

import re
import shutil
import threading
from contextlib import closing

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from benchmarks.serving import results_in
from cbir.web import controls, handlers, jobs, limits, visit
from cbir.web.jobs import Job, Jobs, Pending
from cbir.web.lab import Lab
from cbir.web.stories import STORIES
from cbir.web.view import View
from eval import BENCHMARKS, load_dataset, sweep_report
from eval.papers import published_figures
from retrieval import Index, InputError
from retrieval.config import parse_config
from retrieval.progress import track


@pytest.fixture
def lab():
    lab = Lab(["pud"])
    with closing(lab.visitors):
        yield lab


def show(lab, **fields):
    answer = {"view": View({}).link(**fields), "pending": True}
    while answer["pending"]:
        answer = handlers.show(lab, "someone", {"view": answer["view"], "again": True})
    return answer["html"]


@given(st.dictionaries(st.sampled_from(["query", "config"]), st.lists(st.text(min_size=1), min_size=1, max_size=3)))
def test_a_link_keeps_any_text(fields):
    assert View.parse(View(fields).link()).fields == fields


@pytest.mark.parametrize(
    "text", ["auto", "auto@mr1", "pud@mr1:k=3", "cedd", "rnd-scd:patches=9/bow7/sqrt", "sift/vlad16/whiten8", "pud+lbp"]
)
def test_every_control_leads_to_a_configuration_that_shows_its_choice(text):
    for menu in controls.menus(text):
        assert menu.help and sum(choice.chosen for choice in menu.choices) == 1
        for choice in menu.choices:
            (after,) = (other for other in controls.menus(choice.config) if other.label == menu.label)
            assert [other.label for other in after.choices if other.chosen] == [choice.label]
    config = parse_config(text)
    for setting in controls.settings(config, config):
        changed = parse_config(setting.template.replace("{}", f"{setting.param.high:f}".rstrip("0").rstrip(".")))
        values = {(other.owner, other.param.name): other.value for other in controls.settings(changed, changed)}
        assert values[setting.owner, setting.param.name] == setting.param.high


def test_a_public_app_allows_the_presets_and_what_auto_amounts_to(photos):
    for text in [str(Index.build(photos).explicit), *(text for story in STORIES for text in story.configs)]:
        limits.check_public(parse_config(text), 1000, [], uploaded=False)
    hosted = parse_config("dinov2")
    limits.check_public(parse_config("dinov2+pud@mr1"), 1000, [hosted], uploaded=False)
    limits.check_public(hosted, 10**6, [hosted], uploaded=False)
    with pytest.raises(InputError, match="new indexes"):
        limits.check_public(parse_config("pud"), 10**6, [hosted], uploaded=False)


def test_work_runs_once_and_a_full_lane_holds_up_no_other():
    pool, gate, runs = Jobs({"a": 1, "b": 1}, 1, 60, 10**7), threading.Event(), []

    def ask(name, lane, wait, work=lambda: runs.append(gate.wait()) or "done"):
        return pool.result(("", name), Job(name, lane), work, wait, None)

    for name in ("first", "first", "second"):
        with pytest.raises(Pending):
            ask(name, "a", 0)
    assert ask("third", "b", 60, lambda: 3) == 3
    gate.set()
    assert ask("first", "a", 60) == ask("first", "a", 0) == "done" and len(runs) == 1


def test_results_stay_within_the_memory_budget():
    pool = Jobs({"a": 1}, 1, 60, 10**7)
    for number in range(10):
        pool.result(("", number), Job("", "a"), lambda: "result", 60, lambda _: 3 * 10**6)
    assert [number for number in range(10) if pool.known(("", number))] == [7, 8, 9]


def test_work_stops_when_abandoned_or_past_its_time(monkeypatch):
    def work():
        return list(track(range(3), "counting", [1] * 3))

    with pytest.raises(InputError, match="longer than a public app allows"):
        Jobs({"a": 1}, 1, -1, 10**7).result(("", 1), Job("", "a", "someone"), work, 60, None)
    monkeypatch.setattr(jobs, "ABANDONED_AFTER", -1)
    with pytest.raises(Pending) as stopped:
        Jobs({"a": 1}, 1, 60, 10**7).result(("", 1), Job("", "a"), work, 60, None)
    assert stopped.value.job.cancelled


def test_idle_visitors_are_deleted_and_allowances_hold(lab):
    idle, active = lab.visitors.admit("idle"), lab.visitors.admit("active")
    for visitor in (idle, active):
        visitor.cache.mkdir(parents=True)
    idle.seen -= lab.limits.idle_seconds + 1
    lab.visitors.tidy()
    assert not idle.folder.exists() and active.folder.exists()
    lab.visitors.charge(active, lab.limits.upload_bytes, 1)
    with pytest.raises(InputError, match="would pass the limit"):
        lab.visitors.charge(active, 1, 0)


def test_a_quick_search_is_shown_while_auto_is_built(photos, monkeypatch):
    gate, build = threading.Event(), visit.build_index
    monkeypatch.setattr(visit, "build_index", lambda d, c: build(d, "pud") if c.text == "pud" or gate.wait() else None)
    lab = Lab()
    lab.offer(str(photos))
    while not results_in((answer := handlers.show(lab, "someone", {}))["html"]):
        assert answer["pending"]
    gate.set()
    assert answer["pending"] and "until auto is ready" in answer["html"] and "<progress" in answer["html"]


def test_a_large_collection_is_scored_only_when_asked(lab, photos, monkeypatch):
    monkeypatch.setattr(visit, "SCORED_UNASKED", 100)
    lab.offer(str(photos))
    overall = f"{sweep_report(load_dataset(photos), 'pud').table['map'][0]:.4f}"
    assert overall not in show(lab) and len(results_in(show(lab))) == 10
    assert overall in show(lab, score=1)
    assert overall in show(lab, tab="leaderboard")  # stored by the sweep, before this app read anything


def test_held_out_queries_are_searched_from_outside(lab, photos):
    lab.offer(str(photos), protocol="held-out")
    dataset = load_dataset(photos, protocol="held-out")
    query = dataset.queries[0]
    hits = Index.build(dataset.collection, "pud@mr1").search(dataset.path_of(query))
    html = show(lab, config="pud@mr1", query=query, why=hits[0].id)
    assert [name for name, _ in results_in(html)] == [hit.id for hit in hits]
    assert "The chain of neighbours" in html and 'class="mark right"' in html


def test_a_benchmark_is_offered_once_fetched_with_the_papers_figures(lab, photos, tmp_path, monkeypatch):
    def fetch(name):
        BENCHMARKS[name].folder.mkdir()
        for number, pixels in enumerate(np.random.default_rng(0).integers(0, 256, (1000, 4, 4, 3), np.uint8)):
            Image.fromarray(pixels).save(BENCHMARKS[name].folder / f"{number}.jpg")

    monkeypatch.setenv("CBIR_DATA", str(tmp_path))
    monkeypatch.setattr("eval.download.download_benchmark", fetch)
    lab.offer(str(photos))
    handlers.act(lab, "someone", {"action": "download", "fields": "name=corel-1k"})
    assert "Fetching corel-1k: finished" in show(lab, tab="collections")
    assert "0.8177" in show(lab, tab="leaderboard", dataset="corel-1k")
    assert "Published" not in show(lab, tab="leaderboard")


@pytest.mark.parametrize("typed", ["pud", " pud "])
def test_compare_does_not_set_a_method_against_itself(lab, photos, typed):
    lab.offer(str(photos))
    html = show(lab, tab="compare", config=typed)
    assert re.findall(r'id="config-\d" [^>]*value="([^"]*)"', html) == ["pud", "pud@mr1"]


def test_a_filter_hides_none_of_our_figures_beside_the_papers(lab, real_data):
    lab.offer(str(real_data / "corel-1k"))
    dataset = load_dataset(real_data / "corel-1k")
    report = sweep_report(dataset, [config for figure in published_figures(dataset) for config in figure.configs])
    published = show(lab, tab="leaderboard", filter="mr2").split('id="published"')[1]
    assert len(report.table) > 1 and all(f">{value:.4f}<" in published for value in report.table["p@20"])


def test_a_turning_object_goes_round_the_map_once(lab, real_data, tmp_path):
    for degrees in range(0, 360, 5):
        shutil.copyfile(real_data / f"coil-20-objects/obj14__{degrees}.png", tmp_path / f"{degrees:03}.png")
    lab.offer(str(tmp_path))
    html = show(lab, tab="map", embedding="lle")
    views = sorted(re.findall(r'aria-label="(\d+)\.png"[^>]*left: ([\d.]+)%; top: ([\d.]+)%', html))
    points = np.array([complex(float(x) - 50, float(y) - 50) for _, x, y in views])
    steps = np.angle(np.roll(points, -1) / points)
    assert len(points) == 72 and np.abs(points).min() > 35
    assert abs(steps.sum()) == pytest.approx(2 * np.pi) and np.abs(steps).max() < np.radians(20)


def test_a_failure_is_logged_unless_the_app_is_stopping(caplog):
    pool = Jobs({"a": 1}, 1, 60, 10**7)
    assert pool.launch(("", 1), Job("Before", "a"), lambda: 1 / 0).finished.wait(60)
    pool.close()
    assert pool.launch(("", 2), Job("After", "a"), lambda: 1 / 0).finished.wait(60)
    assert caplog.messages == ["Before failed."]
