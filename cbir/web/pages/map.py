"""Map: the collection in two dimensions."""

from typing import Any

import numpy as np

from cbir.web import controls, snippets
from cbir.web.pages.search import CLASSES_LISTED
from cbir.web.visit import Visit
from retrieval.config import Config
from retrieval.embedding import EMBEDDINGS, embed
from retrieval.errors import InputError
from retrieval.explain import joined_vectors

MAX_POINTS = 1500
_MARGIN = 5  # percent of the width and of the height, as are the next
_THUMBNAIL = np.array([5, 7.5])
_PHONE_THUMBNAIL = np.array([10, 7.5])


def context(visit: Visit) -> dict[str, Any]:
    dataset, view = visit.dataset, visit.view
    config = visit.attempt(lambda: visit.config(view.get("config", visit.lab.default.text)))
    valid = config if isinstance(config, Config) else visit.lab.default
    method = view.get("embedding") if view.get("embedding") in EMBEDDINGS else "tsne"
    chosen = sorted(set(view.all("classes")).intersection(dataset.classes))
    hues = {label: round(place * 137.5) % 360 for place, label in enumerate(chosen or dataset.classes)}
    return {
        "menus": controls.menus(valid.text)[:-1],
        "embeddings": EMBEDDINGS,
        "method": method,
        "classes": sorted({*dataset.classes[:CLASSES_LISTED], *chosen}),
        "chosen": chosen,
        "hues": hues,
        "atlas": visit.attempt(lambda: _atlas(visit, valid, method, chosen)) if config is valid else config,
        "snippets": snippets.for_map(visit, valid, method, chosen, MAX_POINTS),
    }


def _atlas(visit: Visit, config: Config, method: str, classes: list[str]) -> dict[str, Any]:
    index, labels, wanted = visit.index(config), visit.dataset.labels, set(classes)

    def place() -> dict[str, Any]:
        # Rows are in the order of a hash, so the first ones are a random choice.
        rows = [row for row, name in enumerate(index.ids) if not wanted or labels.get(name) in wanted]
        if not rows:
            raise InputError("These classes have no image in the collection.")
        points = embed(joined_vectors(index.space, rows[:MAX_POINTS]), method)
        spans = np.ptp(points, axis=0)
        points = _MARGIN + (100 - 2 * _MARGIN) * (points - points.min(axis=0)) / np.where(spans > 0, spans, 1)
        names = [index.ids[row] for row in rows[:MAX_POINTS]]
        roomy = _spaced(points, _PHONE_THUMBNAIL, np.zeros(len(points), bool))
        pictured = _spaced(points, _THUMBNAIL, roomy)
        return {"points": list(zip(names, points.tolist(), pictured, roomy, strict=True)), "total": len(rows)}

    return visit.result(visit.key("map", config.text, method, *classes), "Drawing the map", "score", place)


def _spaced(points: np.ndarray, size: np.ndarray, given: np.ndarray) -> np.ndarray:
    """Which points get a thumbnail of this size, the `given` included, so that none covers another."""
    pictured = given.copy()
    for position in np.flatnonzero(~given):
        pictured[position] = (np.abs(points[pictured] - points[position]) >= size).any(axis=1).all()
    return pictured
