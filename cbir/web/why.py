"""Turns `retrieval.explain` into what the "why this result" panel draws."""

import base64
import colorsys
import io
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from retrieval import Index, explain
from retrieval.description import Picture
from retrieval.descriptors import pud
from retrieval.images import enlarge
from retrieval.space import Queries

WORDS_SHOWN = 5
MAP_SIDE = 400
_CURVE_POINTS = 600
_PATCHES_DRAWN = 1000


class Curves(NamedTuple):
    """Two vectors as SVG points, in a box of 1000 by 100."""

    name: str
    query: str
    result: str


@dataclass(frozen=True)
class Words:
    words: list[tuple[int, float]]
    """The strongest, each with its contribution."""
    count: int
    cosine: float
    sides: list[Patches]


@dataclass(frozen=True)
class Patches:
    count: int
    others: list[list[float]]
    by_word: list[list[list[float]]]


@dataclass(frozen=True)
class Why:
    features: list[tuple[str, explain.Verdict]]
    position: int
    """Of the feature that is drawn."""
    curves: list[Curves]
    words: Words | None
    maps: list[tuple[str, str]] | None
    """For the query and for the result: PUD's colour map and orientation map, as data addresses."""
    chain: list[int] | None
    seen: str
    """The query as it was described, so cropped, as a data address."""


def why(index: Index, query: Queries, picture: Picture, row: int, position: int | None) -> Why:
    """By default, the feature with the greatest weight is drawn."""
    verdicts = explain.verdicts(index, query, row)
    if position is None:
        position = int(np.argmax([verdict.share for verdict in verdicts]))
    model, pictures = index.models[position], (picture, explain.picture_at(index.collection, row))
    vectors = np.stack([query.vectors[position][0], index.space.views[position].matrix[row]])
    is_pud = model.feature.descriptor.method.name == "pud"
    parts = {"The two vectors": vectors}
    if is_pud and not model.feature.transforms:
        parts = {"Colour part": vectors[:, : 2 * pud.COLOURS], "Orientation part": vectors[:, 2 * pud.COLOURS :]}
    return Why(
        [(str(model.feature), verdict) for model, verdict in zip(index.models, verdicts, strict=True)],
        position,
        [_curves(name, part) for name, part in parts.items()],
        _words(explain.shared_words(model, *pictures, index.seed)) if model.feature.encoder else None,
        [_pud_maps(picture) for picture in pictures] if is_pud else None,
        explain.neighbour_chain(index, query, row) if explain.has_graph(index) else None,
        _address(Image.fromarray(picture.pixels), "jpeg"),
    )


def _curves(name: str, vectors: np.ndarray) -> Curves:
    length = vectors.shape[1]
    shown = vectors[:, :_CURVE_POINTS]
    heights = 98 - 96 * (shown - shown.min()) / (np.ptp(shown) or 1)
    edges = np.linspace(0, 1000, shown.shape[1] + 1).repeat(2)[1:-1]
    lines = (" ".join(f"{x:.1f},{y:.1f}" for x, y in zip(edges, row.repeat(2), strict=True)) for row in heights)
    counted = f"the first {_CURVE_POINTS} of {length:,}" if length > _CURVE_POINTS else length
    return Curves(f"{name} ({counted} values)", *lines)


def _words(shared: explain.SharedWords) -> Words:
    top = shared.words[:WORDS_SHOWN]
    sides = [
        Patches(
            len(side.words),
            side.boxes[~np.isin(side.words, top)][:_PATCHES_DRAWN].round(4).tolist(),
            [side.boxes[side.words == word][:_PATCHES_DRAWN].round(4).tolist() for word in top],
        )
        for side in (shared.query, shared.result)
    ]
    strongest = list(zip(top.tolist(), shared.contributions.tolist(), strict=False))
    return Words(strongest, len(shared.words), shared.cosine, sides)


def _pud_maps(picture: Picture) -> tuple[str, str]:
    colours, orientations = pud.pud_maps(enlarge(picture.pixels, 3))
    bin_centres = [((h + 0.5) / 8, (s + 0.5) / 4, (v + 0.5) / 4) for h, s, v in np.ndindex(8, 4, 4)]
    wheel = [((turn + 0.5) / pud.ORIENTATIONS, 0.6, 0.9) for turn in range(pud.ORIENTATIONS)]
    return _painted(colours, bin_centres), _painted(orientations, wheel)


def _painted(bins: np.ndarray, hsv: list[tuple[float, float, float]]) -> str:
    image = Image.fromarray(bins.astype(np.uint8))
    image.putpalette([round(255 * channel) for colour in hsv for channel in colorsys.hsv_to_rgb(*colour)])
    image.thumbnail((MAP_SIDE, MAP_SIDE), Image.Resampling.NEAREST)
    return _address(image, "png")


def _address(image: Image.Image, kind: str) -> str:
    file = io.BytesIO()
    image.save(file, kind)
    return f"data:image/{kind};base64,{base64.b64encode(file.getvalue()).decode()}"
