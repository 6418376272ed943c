"""The app's response in Chromium, from a click until the results are drawn."""

import os
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from itertools import cycle
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory
from unittest.mock import patch
from urllib.parse import urlencode

import gradio as gr
from playwright.sync_api import Browser, sync_playwright

from benchmarks.rows import Row
from benchmarks.samples import categories
from benchmarks.serving import Visitor, chromium, running
from benchmarks.timing import empty_cache
from retrieval.errors import InputError

ROUNDS = 40
_WORDS = "gauss-scd/bow512/ltc@l2"
_WEIGHTINGS = ("nnn", "nnc", "ntn", "ntc", "lnn", "lnc", "ltn", "ltc")
_RANKERS = ("l1", "l2", "mr1", "mr2")
_TILES = [f"#picker .picture:nth-child({place})" for place in range(2, 12)]
_SETTLED = "#page[data-pending=false][aria-busy=false]"
# Seconds from a click or a choice until `watched` has changed, its images are decoded and a frame is due.
_TIMED = """async ([control, option, watched, pictured = watched]) => {
  const element = document.querySelector(control);
  const stale = () => document.querySelector(watched).outerHTML;
  const before = stale(), start = performance.now();
  const changed = new Promise((done) => new MutationObserver((_, observer) => {
    if (document.querySelector(watched) && stale() !== before) { observer.disconnect(); done(); }
  }).observe(document.body, { subtree: true, childList: true, attributes: true }));
  if (option) {
    element.value = [...element.options].find((choice) => choice.text === option).value;
    element.dispatchEvent(new Event("change", { bubbles: true }));
  } else element.click();
  await changed;
  await Promise.all([...document.querySelectorAll(`${pictured} img`)].map((image) => image.decode()));
  await new Promise(requestAnimationFrame);
  return (performance.now() - start) / 1000;
}"""


def run(data: Path | None) -> Iterator[Row]:
    yield from _responses(categories(data))
    with TemporaryDirectory() as kernels, patch.dict(os.environ, NUMBA_CACHE_DIR=kernels), empty_cache():
        for state, limit in (("nothing compiled or indexed", 30), ("again", None)):
            shown, settled, _ = opening()
            yield Row(f"cbir app until the first results, {state}", shown, at_most=limit)
            yield Row("until auto's results and metrics", settled)


def opening(*arguments: str | Path) -> tuple[float, float, float]:
    """Seconds from starting the app until it shows results, and until it is idle; then those of a new query."""
    with _browser() as browser:
        page, start = browser.new_page(), time.perf_counter()
        page.set_default_timeout(600_000)
        with running(*arguments) as app:
            page.goto(app.url)
            page.wait_for_selector("#results img")
            shown = time.perf_counter() - start
            page.wait_for_selector(_SETTLED)
            settled = time.perf_counter() - start
            return shown, settled, median(page.evaluate(_TIMED, [tile, None, "#results"]) for tile in _TILES)


@contextmanager
def _browser() -> Iterator[Browser]:
    if not chromium():
        raise InputError("Timing the pages needs Chromium on the PATH.")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium())


def _responses(dataset: Path) -> Iterator[Row]:
    with _browser() as browser, running(dataset) as app, Visitor(app.url) as visitor:
        page, blank = browser.new_page(), browser.new_page()  # windows of their own, so that neither is throttled
        page.set_default_timeout(600_000)

        def open_search(config: str) -> None:
            page.goto(f"{app.url}?{urlencode({'config': config, 'k': 20})}")
            page.wait_for_selector(_SETTLED)

        def timed(control: str, option: str | None = None, parts: Sequence[str] = ("#results",)) -> float:
            seconds = page.evaluate(_TIMED, [control, option, *parts])
            page.wait_for_selector(_SETTLED)
            return seconds

        def beside_gradio(work: str, change: Callable[[], float], warm_up: int, rounds: int = ROUNDS) -> Row:
            """Each change is followed by the empty handler, returning the thumbnails that the change showed."""
            pairs = []
            for _ in range(warm_up + rounds):
                ours = change()
                thumbnails[:] = page.eval_on_selector_all("#results img", "images => images.map((image) => image.src)")
                pairs.append((ours, blank.evaluate(_TIMED, ["#next", None, "#grid"])))
            ours, theirs = map(median, zip(*pairs[warm_up:], strict=True))
            return Row(work, ours, "an empty Gradio handler, same thumbnails", theirs, at_most=2 if warm_up else None)

        thumbnails: list[str] = []
        with _empty_handler(thumbnails) as address:
            blank.goto(address)
            blank.wait_for_selector("#next")
            tiles = cycle(_TILES)
            for config in ("auto", "pud@mr1"):
                open_search(config)
                yield beside_gradio(f"Search: a new query, {config}", lambda: timed(next(tiles)), 10)
            rankers, weightings = cycle(_RANKERS), cycle(_WEIGHTINGS)
            yield beside_gradio("Search: another ranker", lambda: timed("#ranker-0", next(rankers)), len(_RANKERS))
            open_search(_WORDS)
            for work, *counts in (("a weighting, the first time", 0, 7), ("another weighting", 8, ROUNDS)):
                yield beside_gradio(f"Search: {work}", lambda: timed("#weighting-0", next(weightings)), *counts)

        visitor.show(
            visitor.act("sweep", descriptors=["pud", "hsv", "lbp"], rankers=_RANKERS)["view"], tab="leaderboard"
        )
        open_search("auto")
        tabs = ("compare", "leaderboard", "map", "collections", "search")
        rounds = [[timed(f"#to-{tab}", parts=("nav", "main")) for tab in tabs] for _ in range(8)]
        for tab, times in zip(tabs, zip(*rounds[1:], strict=True), strict=True):
            yield Row(f"Opening {tab.capitalize()}, warm", median(times))


@contextmanager
def _empty_handler(thumbnails: list[str]) -> Iterator[str]:
    """The address of a Gradio app whose button shows these images, in the way that is quickest: one HTML component."""
    turns = cycle(range(1000))

    def grid() -> str:
        images = "".join(f'<img src="{address}" width="176" style="display: inline">' for address in thumbnails)
        return f'<div id="grid" data-turn="{next(turns)}">{images}</div>'

    with gr.Blocks(analytics_enabled=False) as blocks:
        output = gr.HTML(f'<button id="next">Next</button>{grid()}')
        output.click(lambda: f'<button id="next">Next</button>{grid()}', outputs=output, show_progress="hidden")
    theme = gr.themes.Base(font=["system-ui"], font_mono=["monospace"])
    _, address, _ = blocks.launch(prevent_thread_lock=True, quiet=True, theme=theme, run_history=False, share=False)
    try:
        yield address
    finally:
        blocks.close(verbose=False)
