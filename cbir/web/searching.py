"""The query that a view names, and its ranked list as a page shows it."""

import random
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from cbir.web.view import Change, View
from cbir.web.visit import Shown, Visit
from retrieval.collection import load_unchanged
from retrieval.description import Picture
from retrieval.errors import InputError
from retrieval.images import WORKING_SIDE, load_image
from retrieval.index import Index
from retrieval.space import Queries

MAX_K = 200
MAX_MARKS = 100
CROPPED_FROM = 4 * WORKING_SIDE
"""A region is cut from the image at this size at most."""
type Crop = tuple[int, int, int, int]
"""Left, top, width and height, in percent."""


@dataclass(frozen=True)
class Query:
    image: Shown
    path: str
    digest: str
    uploaded: bool = False
    crop: Crop | None = None

    def pixels(self) -> np.ndarray:
        if not self.crop:
            return load_unchanged(self.path, self.digest)
        image = load_image(self.path, CROPPED_FROM)
        (left, top, width, height), (rows, columns) = self.crop, image.shape[:2]
        return image[_span(top, height, rows), _span(left, width, columns)]

    @property
    def picture(self) -> Picture:
        return Picture.of_array(self.pixels())


class Hit(NamedTuple):
    rank: int
    row: int
    image: Shown
    score: float
    right: bool | None
    """None where there is no ground truth."""


@dataclass(frozen=True)
class Listing:
    index: Index
    queries: Queries
    hits: list[Hit]
    ranks: np.ndarray
    """Of every row, from 1."""
    metrics: dict[str, float] | None
    relevant: int
    """How many images are right for the query."""
    left_out: bool
    """The protocol took the query out of its own list."""


def asking(view: View, image_id: str | None, **changes: Change) -> str:
    """A link to the same view with another query."""
    dropped = dict.fromkeys(("upload", "crop", "cropping", "right", "wrong", "why", "feature"))
    return view.link(**dropped, query=image_id, **changes)


def depth(visit: Visit) -> int:
    return visit.view.whole("k", min(max(visit.dataset.cutoff, 10), 20), 1, MAX_K)


def current_query(visit: Visit) -> Query:
    """A query that cannot be found is replaced, with a notice. The view is left naming what is shown."""
    view, dataset = visit.view, visit.dataset
    digest, image_id = view.get("upload"), view.get("query")
    if file := visit.visitor.queries.get(digest):
        return Query(visit.shown(file.name, digest), str(file), digest, True, _crop(visit))
    pool = dataset.queries or dataset.collection.ids
    if digest or (image_id and image_id not in visit.holder_of(image_id).rows):
        missing = "Uploads are private and temporary" if digest else f"This collection has no image {image_id!r}"
        visit.notices.append(f"{missing}, so another query is shown.")
        view, image_id = view.changed(upload=None, crop=None, right=None, wrong=None, why=None), ""
    image_id = random.choice(pool) if view.get("random") else image_id or pool[0]
    visit.view = view.changed(query=image_id, random=None)
    return query_at(visit, image_id, _crop(visit))


def query_at(visit: Visit, image_id: str, crop: Crop | None = None) -> Query:
    holder = visit.holder_of(image_id)
    row = holder.row_of(image_id)
    return Query(visit.shown(image_id), holder.paths[row], holder.digests[row], crop=crop)


def marks(visit: Visit) -> tuple[list[str], list[str]]:
    """The ids that the visitor marked right, and wrong."""
    rows = visit.dataset.collection.rows
    right, wrong = ([i for i in dict.fromkeys(visit.view.all(kind)) if i in rows] for kind in ("right", "wrong"))
    if len(right) + len(wrong) > MAX_MARKS:
        raise InputError(f"A search takes at most {MAX_MARKS} marks.")
    return right, wrong


def described(visit: Visit, index: Index, query: Query) -> Queries:
    if not query.uploaded and not query.crop and query.image.id in index.collection.rows:
        return index.queries_at([index.collection.rows[query.image.id]])

    def describe() -> tuple[list[np.ndarray], np.ndarray]:
        queries = index.query(query.pixels())
        return queries.vectors, queries.rows  # not the queries themselves, which would keep the index in memory

    key = visit.key("query", index.config.text, query.digest, query.crop, private=query.uploaded)
    return Queries(index.space, *visit.result(key, "Describing the query", "query", describe))


def listing(visit: Visit, index: Index, query: Query, k: int, feedback: bool = False) -> Listing:
    dataset, queries = visit.dataset, described(visit, index, query)
    right, wrong = ([index.collection.rows[i] for i in ids] for ids in marks(visit)) if feedback else ([], [])
    if right or wrong:  # the first marks may have a graph built
        key = visit.key("feedback", index.config.text)
        visit.result(key, "Linking neighbours", "index", lambda: bool(index.rank_with_feedback(queries, [0], [])))
    with visit.own_cache():
        ranking = index.rank_with_feedback(queries, right, wrong)
    order = ranking.order[0]
    relevance = None if query.uploaded else dataset.relevance(query.image.id)
    ignored = list(relevance.ignored) if relevance else []
    counted = ~np.isin(order, ignored)
    ranks = np.empty(len(order), np.intp)
    ranks[order] = np.cumsum(counted)
    places = np.flatnonzero(counted)[:k]
    scores = ranking.scores(0, k + len(ignored))[places].tolist()
    hits = [
        Hit(rank, row, visit.shown(index.ids[row]), score, row in relevance.relevant if relevance else None)
        for rank, (row, score) in enumerate(zip(order[places].tolist(), scores, strict=True), 1)
    ]
    metrics = dataset.score_query(query.image.id, order, metric_names(k)) if relevance else None
    return Listing(index, queries, hits, ranks, metrics, len(relevance.relevant) if relevance else 0, bool(ignored))


def metric_names(k: int) -> tuple[str, ...]:
    return "map", "anmrr", f"p@{k}", "ns"


def _crop(visit: Visit) -> Crop | None:
    try:
        left, top, width, height = (min(max(int(text), 0), 100) for text in visit.view.all("crop"))
    except ValueError:
        return None
    width, height = min(width, 100 - left), min(height, 100 - top)
    return (left, top, width, height) if width and height else None


def _span(start: int, length: int, size: int) -> slice:
    first = start * size // 100
    return slice(first, max((start + length) * size // 100, first + 1))
