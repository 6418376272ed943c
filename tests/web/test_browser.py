"""Every page in Chromium. What they show is compared with what the library computes."""

import io
import shutil
import subprocess
import sys
from itertools import combinations
from urllib.parse import parse_qs, urlsplit

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from playwright.sync_api import expect

from cbir.cli import main
from eval import evaluate, load_dataset
from retrieval import Index, load_image

TAG = "<img src=x onerror=alert(1)>"


def settle(page):
    page.wait_for_selector("#page[data-pending=false][aria-busy=false]")


def go(page, app, view=""):
    page.goto(f"{app.url}?{view}")
    settle(page)


def click(page, selector):
    page.click(selector)
    settle(page)


def choose(page, selector, label):
    page.select_option(selector, label=label)
    settle(page)


def enter(page, selector, text):
    page.fill(selector, text)
    page.press(selector, "Enter")
    settle(page)


def shown(page, selector="#results"):
    return [image.get_attribute("alt") for image in page.locator(f"{selector} img").all()]


def address(page):
    return parse_qs(urlsplit(page.url).query)


def others(hits, query, k=10):
    return [hit.id for hit in hits if hit.id != query][:k]


def test_it_opens_on_a_finished_search_under_auto(page, app, photos):
    go(page, app)
    index, (query,) = Index.build(photos), address(page)["query"]
    assert address(page)["config"] == ["auto"]
    assert shown(page) == others(index.search_id(query, 11), query)
    assert page.inner_text("#explicit code") == str(index.explicit)
    page.wait_for_function("[...document.images].every((image) => image.naturalWidth > 0)")
    rights = [name.partition("/")[0] == query.partition("/")[0] for name in shown(page)]
    assert page.locator("#results .mark").all_inner_texts() == ["✓" if right else "✕" for right in rights]


def test_a_link_reproduces_the_view_and_the_numbers_are_the_harness_s(page, app, photos):
    go(page, app, "dataset=photos&config=pud@mr1:k=4&query=pagoda/01.jpg&k=7")
    report = evaluate(load_dataset(photos), "pud@mr1:k=4", "map,anmrr,p@7,ns")
    own = report.per_query.set_index("query").loc["pagoda/01.jpg"]
    for part, row in (("#query-scores", own), ("#dataset-scores", report.table.iloc[0])):
        figures = [float(text) for text in page.locator(f"{part} dd").all_inner_texts()]
        assert figures == pytest.approx([row[name] for name in report.metrics], abs=5e-4)
    first, second = shown(page), shown(page)[2]
    click(page, "#results li:nth-child(3) .picture")
    assert address(page)["query"] == [second] == [page.inner_text("#query-name")]
    after = shown(page)
    page.reload()
    settle(page)
    assert shown(page) == after != first
    page.go_back()
    expect(page.locator("#query-name")).to_have_text("pagoda/01.jpg")
    assert shown(page) == first


def test_controls_follow_the_choice_and_spell_the_configuration(page, app):
    go(page, app, "config=pud")
    assert not page.locator("#sampler-0, #weighting-0, #codebook-size-0").count()
    for control, label in (("descriptor", "scd"), ("sampler", "gauss"), ("codebook-size", "32"), ("weighting", "nnc")):
        choose(page, f"#{control}-0", label)
    choose(page, "#ranker-0", "mr2")
    page.click("#settings summary")
    enter(page, "#mr2-alpha-0", "0.5")
    assert address(page)["config"] == ["gauss-scd/bow32/nnc@mr2:alpha=0.5"] == [page.inner_text("#shown-config")]
    enter(page, "#config-0", "pudd")
    expect(page.locator(".problem")).to_contain_text("Did you mean 'pud'?")
    page.keyboard.press("Backspace")  # the caret is still at the end
    page.keyboard.press("Enter")
    expect(page.locator("#shown-config")).to_have_text("pud")


def test_why_by_keyboard(page, app):
    go(page, app, "config=pud%2Bgauss-scd/bow32@mr1&query=cat/01.jpg")
    page.locator(".why").nth(3).focus()
    page.keyboard.press("Enter")
    expect(page.locator("#chain .note").first).to_have_text("cat/01.jpg")
    assert page.locator("#chain li").last.inner_text() == shown(page)[3]
    click(page, "dialog a[id^=feature]")
    first = page.locator("#maps img").count(), page.locator("#words .check").count()
    click(page, "dialog a[id^=feature]")
    second = page.locator("#maps img").count(), page.locator("#words .check").count()
    assert sorted([first, second])[1] == (4, 0) and sorted([first, second])[0][1] > 0
    assert page.locator(".curves polyline").count() >= 2
    page.keyboard.press("Escape")
    expect(page.locator(".why").nth(3)).to_be_focused()


def test_feedback_reranks_as_the_library_does(page, app, photos):
    go(page, app, "config=pud@mr1&query=pagoda/01.jpg")
    right, wrong = shown(page)[8], shown(page)[4]
    click(page, "#results li:nth-child(5) [title='Mark wrong']")
    click(page, f"#results li:has([alt='{right}']) [title='Mark right']")
    hits = Index.build(photos, "pud@mr1").search_id("pagoda/01.jpg", 11, relevant=[right], irrelevant=[wrong])
    assert shown(page) == others(hits, "pagoda/01.jpg")
    assert shown(page, "#marks") == [right, wrong]
    expect(page.locator(f"#results li:has([alt='{right}']) [title='Mark right']")).to_be_focused()


def test_a_dragged_region_is_searched_as_its_snippet_says(page, app):
    go(page, app, "config=pud&query=fig/02.jpg")
    whole = shown(page)
    click(page, "#crop")
    page.wait_for_function("document.querySelector('#crop-area img').naturalWidth > 0")
    box = page.locator("#crop-area").bounding_box()
    page.mouse.move(box["x"] + 0.1 * box["width"], box["y"] + 0.7 * box["height"])
    page.mouse.down()
    page.mouse.move(box["x"] + 0.4 * box["width"], box["y"] + 2 * box["height"])
    page.mouse.up()
    click(page, "dialog .primary")
    assert address(page)["crop"] == ["10", "70", "30", "30"]
    names = {}
    exec(page.locator("#reproduce pre").last.text_content(), names)
    assert shown(page) == others(names["index"].search(names["image"], 11), "fig/02.jpg") != whole


def test_the_commands_that_it_offers_run(page, app):
    go(page, app, "config=pud@mr1&query=cat/02.jpg&wrong=cat/03.jpg&k=4")
    commands = page.locator("#reproduce pre").first.text_content().replace("cbir ", f"'{sys.executable}' -m cbir ")
    printed = subprocess.run(commands, shell=True, check=True, capture_output=True, text=True).stdout
    assert [word for word in printed.split() if word.endswith(".jpg")] == ["cat/02.jpg", *shown(page)[:3]]
    assert page.locator("#dataset-scores dd").first.inner_text() in printed


def test_uploaded_queries_go_through_the_same_loader(page, app, photos, tmp_path):
    go(page, app, "config=pud")
    turned = Image.Exif()
    turned[0x0112] = 6
    Image.fromarray(np.rot90(load_image(photos / "fig/04.jpg"))).save(tmp_path / "图 1.JPG", "PNG", exif=turned)
    page.set_input_files("#query-file", tmp_path / "图 1.JPG")
    expect(page.locator("#query-name")).to_have_text("图 1.JPG")
    settle(page)
    assert shown(page)[0] == "fig/04.jpg"
    page.set_input_files("#query-file", {"name": f"{TAG}.jpg", "mimeType": "image/jpeg", "buffer": b""})
    expect(page.locator("#toast")).to_have_text(f"Cannot read {TAG}.jpg: empty file.")


def test_compare(page, app, photos):
    go(page, app, "tab=compare&query=pagoda/01.jpg&config=hsv&config=lbp")
    click(page, "#story-0")
    lists = [Index.build(photos, c).search_id("pagoda/01.jpg", 50) for c in ("pud@l1", "pud@mr1")]
    first, second = (others(hits, "pagoda/01.jpg") for hits in lists)
    assert shown(page, "[data-part=list-0]") == first
    assert shown(page, "[data-part=list-1] .aligned:not(.left)") == second
    assert shown(page, ".left") == [name for name in first if name not in second] != []
    assert shown(page, ".hit:has(.entered)") == [name for name in second if name not in first]
    report = evaluate(load_dataset(photos), ["pud@l1", "pud@mr1"])
    expect(page.locator("#overall")).to_contain_text(f"{report.compare().difference[0]:+.4f}")
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    click(page, "#wins section:last-child .picture")
    assert address(page)["query"] == [report.wins("pud@mr1", "pud@l1")["query"][0]]
    click(page, "#add")
    assert page.locator(".compared").count() == len(address(page)["config"]) == 3


def test_leaderboard(page, app, photos):
    go(page, app, "tab=leaderboard")
    for value in ("cedd", "bow512"):
        page.uncheck(f"[value={value}]")
    page.click("#start")
    enter(page, "#filter", "gauss-scd bow128")
    expect(page.locator("#board tbody tr")).to_have_count(4)
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    report = evaluate(load_dataset(photos), page.locator("#board code").all_inner_texts())
    assert report.table["map"].is_monotonic_decreasing
    assert page.locator("#board td:nth-child(3)").all_inner_texts() == [f"{value:.4f}" for value in report.table["map"]]
    click(page, "#sort-config")
    configs = page.locator("#board code").all_inner_texts()
    assert configs == sorted(report.configs)
    for config, runs_offered in zip(configs, (1, 0), strict=False):
        click(page, f"[name=pick][value='{config}']")
        assert page.locator("#export-run").count() == runs_offered
    with page.expect_download() as download:
        page.click("#export-csv")
    assert list(pd.read_csv(download.value.path())["config"]) == configs[:2]
    click(page, "#compare-picked")
    assert address(page)["tab"] == ["compare"] and address(page)["config"] == configs[:2]


def test_a_sweep_can_be_cancelled(page, app):
    go(page, app, "tab=leaderboard&dataset=demo")
    page.click("#preset-simple")
    expect(page.locator("progress")).to_be_visible()
    page.click("#cancel")
    expect(page.locator("[data-part=progress]")).to_contain_text("cancelled")


def test_map(page, app):
    go(page, app, "tab=map&config=pud&embedding=pca")
    assert page.locator(".atlas a").count() == 50
    click(page, "[name=classes][value=cat]")
    choose(page, "#embedding", "LLE")
    names = [point.get_attribute("aria-label") for point in page.locator(".atlas a").all()]
    assert sorted(names) == [f"cat/{view:02}.jpg" for view in range(1, 11)]
    click(page, ".atlas a:has(img)")
    assert address(page)["tab"] == ["search"] and address(page)["query"] == names[:1]


def test_an_uploaded_folder_and_its_labels_stay_text(page, app, photos, tmp_path):
    folder = tmp_path / "mine"
    for name, source in ((TAG, "cat"), ("{{7*7}} ${7*7}", "fig")):
        shutil.copytree(photos / source, folder / name)
    (folder / TAG / "broken.jpg").write_bytes((photos / "cat/01.jpg").read_bytes()[:900])
    go(page, app, "tab=collections&config=pud")
    page.set_input_files("#folder", folder)
    page.click("#upload")
    expect(page.locator("#found dd")).to_have_text(["20", "2", "20", "1"])
    assert page.locator("#found .tag").all_inner_texts() == [TAG, "{{7*7}} ${7*7}"]
    expect(page.locator("#skipped")).to_contain_text(f"{TAG}/broken.jpg")
    labels = io.StringIO()
    names = [f"{TAG}\\{view:02}.jpg" for view in range(1, 7)]
    pd.DataFrame({"Image": names, "Label": ["<b>x</b>", "<a href=//x>y</a>", "z"] * 2}).to_csv(
        labels, sep=";", index=False
    )
    page.set_input_files(
        "#labels", {"name": "l.csv", "mimeType": "text/csv", "buffer": labels.getvalue().encode("utf-16")}
    )
    page.click("#upload")
    expect(page.locator("#found dd")).to_have_text(["20", "3", "6", "1"])
    for tab in ("search", "map", "leaderboard", "compare"):
        click(page, f"#to-{tab}")
        assert not page.locator("img[src=x], .problem").count()
    expect(page.locator(".xtick", has_text="<b>x</b>")).to_have_count(1)
    click(page, "#to-collections")
    page.click("#forget")
    expect(page.locator("#dataset option", has_text="mine")).to_have_count(0)


def test_a_named_folder_is_followed_as_it_changes(page, app, photos, tmp_path):
    shutil.copytree(photos / "cat", tmp_path / "live")
    go(page, app, "tab=collections&config=pud")
    page.fill("#path", str(tmp_path / "live"))
    page.click("#open")
    expect(page.locator("#found")).to_contain_text("no ground truth")
    click(page, "#search-it")
    assert len(shown(page)) == 10 and not page.locator("#results .mark").count()
    (query,), nearest = address(page)["query"], shown(page)[1]
    shutil.copyfile(photos / "fig/01.jpg", tmp_path / "live" / nearest)
    for _ in range(60):
        page.wait_for_timeout(500)
        click(page, "#to-search")
        if shown(page)[1] != nearest:
            break
    assert shown(page) == [hit.id for hit in Index.build(tmp_path / "live", "pud").search_id(query)]


def test_no_page_is_wider_than_a_phone(page, app):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    go(page, app, "config=auto")  # which spells itself out in one long word
    assert page.evaluate("getComputedStyle(document.querySelector('#lab')).colorScheme") == "dark"
    for tab in ("compare", "leaderboard", "map", "collections", "search"):
        click(page, f"#to-{tab}")
        assert page.evaluate("document.querySelector('#lab').scrollWidth") <= 360, tab


@pytest.mark.parametrize("width", [390, 1440])
def test_no_thumbnail_of_the_map_covers_another(page, app, width):
    page.set_viewport_size({"width": width, "height": 900})
    go(page, app, "tab=map&config=pud&embedding=pca")
    boxes = [image.bounding_box() for image in page.locator(".atlas img:visible").all()]
    assert len(boxes) > 5
    for one, other in combinations(boxes, 2):
        assert max(abs(one["x"] - other["x"]), abs(one["y"] - other["y"])) >= one["width"]


def test_the_static_site_needs_no_server(page, photos, tmp_path):
    assert main(["export", "static", str(tmp_path), str(photos), "-c", "pud@l1", "-c", "pud@mr1"]) == 0
    page.goto((tmp_path / "index.html").as_uri())
    page.click("text=Queries")
    page.click("[title='fig/03.jpg']")
    expect(page.locator("#query-name")).to_have_text("fig/03.jpg")
    expected = others(Index.build(photos, "pud@mr1").search_id("fig/03.jpg", 11), "fig/03.jpg")
    assert shown(page, ".compared:nth-child(2) .aligned:not(.left)") == expected
    page.wait_for_function("[...document.images].every((image) => image.naturalWidth > 0)")
    page.click("text=Scores")
    expect(page.locator(".js-plotly-plot")).to_have_count(2)
    page.click("#wins .picture")
    expect(page.locator(".compared")).to_have_count(2)
