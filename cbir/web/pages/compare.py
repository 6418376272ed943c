"""Compare: several configurations on one query, and then on all of them."""

from functools import partial
from typing import Any, NamedTuple

from cbir.web import controls, searching, snippets
from cbir.web.searching import Listing, Query
from cbir.web.stories import MAX_COMPARED, STORIES
from cbir.web.visit import Visit
from eval import plots, tables
from eval.report import Report
from retrieval.config import Config

WINS_SHOWN = 5


class Slot(NamedTuple):
    text: str
    config: Any
    listing: Any
    """Both are outcomes, as `Visit.attempt` gives them."""


def context(visit: Visit) -> dict[str, Any]:
    query, k = searching.current_query(visit), visit.view.whole("k", 10, 1, searching.MAX_K)
    texts = [text.strip() for text in visit.view.all("config")[:MAX_COMPARED]]
    # A preset spells out its descriptor's own distance, so `pud@l1` would only repeat `pud`.
    taken = {*texts, *(f"{text}@{distance}" for text in texts for distance in ("l1", "l2"))}
    spare = [text for story in STORIES for text in story.configs if text not in taken]
    while len(texts) < 2:
        texts.append(spare.pop(0))
    visit.view = visit.view.changed(config=texts)
    slots = [_slot(visit, text, query, k) for text in texts]
    comparable = all(isinstance(slot.listing, Listing) for slot in slots) and visit.dataset.has_ground_truth
    configs = list({slot.text: slot.config for slot in slots}.values())
    return {
        "query": query,
        "k": k,
        "slots": slots,
        "link": partial(searching.asking, visit.view),
        "spare": spare[0] if len(slots) < MAX_COMPARED else None,
        "stories": STORIES,
        "menus": controls.menus,
        "settings": controls.settings,
        "overall": visit.attempt(lambda: _overall(visit, configs)) if comparable and visit.scoring_wanted else None,
        "snippets": snippets.for_comparison(visit, texts),
    }


def _slot(visit: Visit, text: str, query: Query, k: int) -> Slot:
    config = visit.attempt(lambda: visit.config(text))
    if not isinstance(config, Config):
        return Slot(text, config, config)
    return Slot(text, config, visit.attempt(lambda: searching.listing(visit, visit.index(config), query, k)))


def _overall(visit: Visit, configs: list[Config]) -> dict[str, Any]:
    report = Report(visit.dataset, [visit.score(config, visit.dataset.metrics()) for config in configs])
    key = visit.key("comparison", *report.configs)
    return visit.result(key, "Testing the differences", "score", lambda: summary(report))


def summary(report: Report) -> dict[str, Any]:
    first, *others = report.configs
    return {
        "headline": report.headline,
        "tables": [*tables.main_tables(report), tables.cost_table(report)],
        "notes": report.notes,
        "figures": {
            "Precision against recall": plots.precision_recall_figure(report).to_json(),
            "Class by class": plots.per_class_figure(report).to_json(),
        },
        "wins": [
            (config, against, report.wins(config, against, count=WINS_SHOWN).to_dict("records"))
            for other in others
            for config, against in ((first, other), (other, first))
        ],
    }
