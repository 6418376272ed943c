"""Writes precomputed comparisons as plain pages, which need no server."""

import shutil
from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path
from typing import Any

from cbir.web import searching
from cbir.web.jobs import Key
from cbir.web.lab import Lab
from cbir.web.pages import compare
from cbir.web.rendering import CREDITS, PLOTLY, STATIC, render, style_sheet
from cbir.web.stories import MAX_COMPARED
from cbir.web.thumbnails import thumbnail
from cbir.web.view import View
from cbir.web.visit import Shown, Visit
from eval.evaluation import evaluate_index, parse_configs
from eval.scoring import build_index
from retrieval.errors import InputError
from retrieval.progress import track

_README = """---
title: CBIR Lab
sdk: static
app_file: index.html
---

Image retrieval methods side by side, computed ahead by `cbir export static`. Open `index.html`.
"""


class _Export(Visit):
    """A visit that does its work on the spot, and writes each thumbnail that a page shows."""

    def __init__(self, lab: Lab, folder: Path) -> None:
        super().__init__(lab, "", View({}))
        self.folder = folder

    def result[T](
        self, key: Key, title: str, lane: str, work: Callable[[], T], size: Callable[[T], int] | None = None
    ) -> T:
        return work()

    def shown(self, image_id: str, digest: str = "") -> Shown:
        holder = self.holder_of(image_id)
        row = holder.rows[image_id]
        name = f"images/{holder.digests[row]}.jpg"
        if not (self.folder / name).exists():
            (self.folder / name).write_bytes(thumbnail(holder.paths[row], holder.digests[row], "small"))
        return Shown(image_id, name, name)


def write_site(folder: Path, location: str, texts: Sequence[str], queries: int, k: int, **options: str | None) -> None:
    """A page for each of `queries` queries, and for those on which a configuration wins most."""
    configs = parse_configs(texts)
    if len(configs) > MAX_COMPARED or queries < 1 or not 1 <= k <= searching.MAX_K:
        raise InputError(
            f"A site takes 1 to {MAX_COMPARED} configurations, some queries, and k up to {searching.MAX_K}."
        )
    lab = Lab()
    with closing(lab.visitors):
        lab.offer(location, **options)
        visit = _Export(lab, folder)
    dataset = visit.dataset
    indexes = [build_index(dataset, config) for config in configs]
    summary = compare.summary(evaluate_index(dataset, indexes)) if dataset.has_ground_truth else None
    winners = [row["query"] for _, _, rows in summary["wins"] for row in rows] if summary else []
    names = list(dict.fromkeys([*(dataset.queries or dataset.collection.ids)[:queries], *winners]))
    pages = {name: f"query-{number}.html" if number else "index.html" for number, name in enumerate(names)}

    def write(page: str, **context: Any) -> None:
        (folder / page).write_text(render("site.html", visit=visit, link=pages.get, k=k, **context), "utf-8")

    (folder / "images").mkdir()
    for number, name in enumerate(track(names, "Writing pages", [1] * len(names))):
        query = searching.query_at(visit, name)
        listings = [searching.listing(visit, index, query, k) for index in indexes]
        beside = {"earlier": names[number - 1], "further": names[(number + 1) % len(names)]}
        write(pages[name], query=query.image, listings=listings, **beside)
    write("queries.html", images=[visit.shown(name) for name in sorted(names)])
    if summary:
        write("scores.html", summary=summary, texts=[config.text for config in configs])
        shutil.copyfile(PLOTLY, folder / "plotly.js")
    if dataset.generated:
        shutil.copyfile(CREDITS, folder / "credits.txt")
    shutil.copyfile(STATIC / "icon.svg", folder / "icon.svg")
    (folder / "style.css").write_text(style_sheet(), "utf-8")
    (folder / "README.md").write_text(_README, "utf-8")
