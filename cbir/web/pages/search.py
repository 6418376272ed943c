"""Search: one query, its results, and why each came up."""

from typing import Any

from cbir.web import controls, searching, snippets
from cbir.web.jobs import Pending
from cbir.web.lab import QUICK
from cbir.web.searching import Listing, Query
from cbir.web.thumbnails import decoding
from cbir.web.visit import Visit
from cbir.web.why import why
from retrieval.config import AUTO, Config
from retrieval.index import Index

PICKER_SIZE = 36
CLASSES_LISTED = 300


def context(visit: Visit) -> dict[str, Any]:
    query, k = searching.current_query(visit), searching.depth(visit)
    text = visit.view.get("config", visit.lab.default.text)
    visit.view = visit.view.changed(config=visit.view.all("config") or text)
    config = visit.attempt(lambda: visit.config(text))
    valid = config if isinstance(config, Config) else visit.lab.default
    index = visit.attempt(lambda: _index(visit, config)) if isinstance(config, Config) else config
    used = visit.ready_index(QUICK) if isinstance(index, Pending) else index
    listing = visit.attempt(lambda: searching.listing(visit, used, query, k, True)) if isinstance(used, Index) else used
    right, wrong = searching.marks(visit)
    scored = (
        used.config if isinstance(used, Index) and visit.dataset.has_ground_truth and visit.scoring_wanted else None
    )
    return {
        "query": query,
        "k": k,
        "text": text,
        "menus": controls.menus(valid.text),
        "settings": controls.settings(valid, index.explicit if isinstance(index, Index) else valid),
        "index": index,
        "listing": listing,
        "right": right,
        "wrong": wrong,
        "overall": visit.attempt(lambda: visit.score(scored, searching.metric_names(k))) if scored else None,
        "explained": visit.attempt(lambda: _explained(visit, listing, query)) if isinstance(listing, Listing) else None,
        "picker": _picker(visit),
        "snippets": snippets.for_search(visit, valid, query, k),
    }


def _index(visit: Visit, config: Config) -> Index:
    if config.text == AUTO and not visit.ready_index(AUTO):
        visit.index(visit.config(QUICK))
    return visit.index(config)


def _explained(visit: Visit, listing: Listing, query: Query) -> dict[str, Any] | None:
    index, image_id = listing.index, visit.view.get("why")
    if image_id not in index.collection.rows:
        return None
    row = index.collection.rows[image_id]
    feature = visit.view.whole("feature", 0, 0, len(index.models) - 1) if visit.view.get("feature") else None
    with decoding:
        reasons = why(index, listing.queries, query.picture, row, feature)
    chain = None if reasons.chain is None else [visit.shown(index.ids[step]) for step in reasons.chain]
    if chain and listing.queries.rows[0] < 0:
        chain.insert(0, query.image)
    return {"why": reasons, "result": visit.shown(image_id), "chain": chain, "rank": int(listing.ranks[row])}


def _picker(visit: Visit) -> dict[str, Any]:
    """A page of the collection. Unfiltered, it is in the order of a hash, which mixes the classes."""
    dataset, label, text = visit.dataset, visit.view.get("class"), visit.view.get("find").casefold()
    names = visit.snapshot.names if label or text or dataset.outside else dataset.collection.ids
    if label or text:
        names = [n for n in names if text in n.casefold() and (not label or dataset.labels.get(n) == label)]
    offset = visit.view.whole("offset", 0, 0, max(len(names) - 1, 0))
    return {
        "images": [visit.shown(name) for name in names[offset : offset + PICKER_SIZE]],
        "offset": offset,
        "size": PICKER_SIZE,
        "total": len(names),
        "classes": dataset.classes if len(dataset.classes) <= CLASSES_LISTED else [label] * bool(label),
    }
