"""A searchable collection."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from retrieval import cache, registry
from retrieval.codebooks import learn_codebooks
from retrieval.collection import Collection, open_collection
from retrieval.config import AUTO, AUTO_RANKER, Config, Step, parse_config
from retrieval.description import Picture
from retrieval.errors import InputError
from retrieval.images import WORKING_SIDE, load_image
from retrieval.index_file import load_index, save_index
from retrieval.model import FeatureModel
from retrieval.neighbours import is_large
from retrieval.ranking import Ranking, order_by
from retrieval.registry import Ranker, State
from retrieval.space import Queries, Space
from retrieval.tuning import space_of, tuned, tuned_ranker
from retrieval.vectors import describe_collection, describe_on_decode, describe_picture

type Image = str | os.PathLike[str] | np.ndarray
QUERIES_PER_BLOCK = 64
"""The block size at which `Index.rank` is quickest."""
REUSE_FROM = 500
REUSE_WITHIN = 0.1
"""An update keeps codebooks that were learned on at least `REUSE_FROM` images until this share has changed."""


class Hit(NamedTuple):
    id: str
    """The path inside the folder."""
    score: float
    """Higher is better. Comparable only within one search."""


class Changes(NamedTuple):
    """What an update found. A renamed file is both removed and added."""

    added: list[str]
    removed: list[str]
    changed: list[str]
    codebooks: str
    """Either "reused" or "relearned"; empty if there are none or nothing changed."""

    def __bool__(self) -> bool:
        return bool(self.added or self.removed or self.changed or self.codebooks)


@dataclass(eq=False, repr=False)
class Index:
    """A collection described under one configuration. Searches may run in several threads at once."""

    collection: Collection
    config: Config
    """As it was asked for."""
    explicit: Config
    """What it amounts to on this collection, with `auto`, fusion weights and the ranker's scale spelt out."""
    seed: int
    models: list[FeatureModel]
    space: Space
    state: State
    """What the ranker learned."""
    labels: dict[str, str]
    """The training labels of a supervised ranker."""
    seconds_per_image: float
    """Processor time to describe and encode one image, without decoding it."""
    drift: int = 0
    """Images that have come or gone since the codebooks were learned."""

    @classmethod
    def build(
        cls,
        images: str | os.PathLike[str] | Collection,
        config: str | Config = AUTO,
        *,
        seed: int = 0,
        labels: Mapping[str, str] | None = None,
    ) -> Index:
        """Index a folder. `labels` maps ids to classes, and only a supervised ranker sees them."""
        parsed = parse_config(config)
        if parsed.supervised and not labels:
            raise InputError(f"{parsed.ranker} is supervised: it needs labelled images, and was given none.")
        if not 0 <= seed < 2**32:
            raise InputError(f"The seed must be from 0 to {2**32 - 1}, not {seed}.")
        if not isinstance(images, Collection):
            images = open_collection(images, describe_on_decode(parsed.features, seed))
        codebooks = learn_codebooks(images, parsed.features, seed)
        return cls._fit(images, parsed, seed, codebooks, dict(labels or {}) if parsed.supervised else {})

    @classmethod
    def _fit(
        cls,
        collection: Collection,
        config: Config,
        seed: int,
        codebooks: list[np.ndarray | None],
        labels: dict[str, str],
    ) -> Index:
        described = describe_collection(collection, config.features, codebooks, seed)
        seconds = sum({id(found.matrix): found.seconds for found in described}.values())
        fitted = [
            FeatureModel.fit(*parts)
            for parts in zip(config.features, codebooks, [d.matrix for d in described], strict=True)
        ]
        models, matrices = [model for model, _ in fitted], [matrix for _, matrix in fitted]
        explicit = tuned(config, matrices)
        space = space_of(explicit, matrices)
        classes = {name: number for number, name in enumerate(dict.fromkeys(labels.get(i) for i in collection.ids))}
        known = np.array([classes[labels[i]] if i in labels else -1 for i in collection.ids]) if labels else None
        return cls(
            collection,
            config,
            explicit,
            seed,
            models,
            space,
            _fit_ranker(explicit.ranker, space, known),
            labels,
            seconds,
        )

    def __len__(self) -> int:
        return len(self.collection)

    def __repr__(self) -> str:
        return f"<Index of {len(self)} images, {self.config}>"

    @property
    def ids(self) -> list[str]:
        return self.collection.ids

    @property
    def bytes_per_image(self) -> int:
        return sum(view.matrix[0].nbytes for view in self.space.views)

    @property
    def approximate(self) -> bool:
        """Whether the ranker's neighbours came from an approximate index."""
        return bool(self.state) and not self.config.supervised and is_large(len(self))

    def search(
        self, image: Image, k: int = 10, *, relevant: Sequence[str] = (), irrelevant: Sequence[str] = ()
    ) -> list[Hit]:
        """The best k matches for a file or an RGB array. `relevant` and `irrelevant` are ids, given as feedback."""
        return self._top(self.query(image), k, relevant, irrelevant)

    def search_id(
        self, image_id: str, k: int = 10, *, relevant: Sequence[str] = (), irrelevant: Sequence[str] = ()
    ) -> list[Hit]:
        """As `search`, for an image of the collection."""
        return self._top(self.queries_at([self.collection.row_of(image_id)]), k, relevant, irrelevant)

    def queries_at(self, rows: Sequence[int] | np.ndarray) -> Queries:
        """Images of the collection as queries."""
        return Queries.at(self.space, rows)

    def queries_from(self, others: Collection) -> Queries:
        """Another collection's images as queries, in its order. They have no part in codebooks or the graph."""
        codebooks = [model.codebook for model in self.models]
        described = describe_collection(others, self.config.features, codebooks, self.seed)
        vectors = [model.transform(found.matrix) for model, found in zip(self.models, described, strict=True)]
        rows = [next(iter(self.collection.rows_with(digest)), -1) for digest in others.digests]
        return Queries(self.space, vectors, np.array(rows, np.intp))

    def query(self, image: Image) -> Queries:
        """One file or array as a query. A copy of an indexed image stands for that image."""
        picture = Picture.of_array(image if isinstance(image, np.ndarray) else load_image(image, WORKING_SIDE))
        if copies := self.collection.rows_with(picture.digest):
            return self.queries_at([copies[0]])
        vectors = [m.transform(describe_picture(picture, m.feature, m.codebook, self.seed)) for m in self.models]
        query = Queries(self.space, vectors, np.array([-1], np.intp))
        if isinstance(image, np.ndarray) and max(image.shape) > WORKING_SIDE:
            nearest = int(query.distances.argmin())
            if _same_pixels(image, self.collection.paths[nearest]):
                return self.queries_at([nearest])
        return query

    def rank(self, queries: Queries) -> Ranking:
        """Order the whole collection for a block of queries. Images with a query's own pixels come first."""
        return order_by(_score(self.explicit.ranker, self.space, self.state, queries), queries, self._copies(queries))

    def rank_with_feedback(self, query: Queries, relevant: Sequence[int], irrelevant: Sequence[int]) -> Ranking:
        """Rank for one query again, given rows marked right, which then lead, and wrong, which trail."""
        if not len(relevant) and not len(irrelevant):
            return self.rank(query)
        if both := set(relevant) & set(irrelevant):
            raise InputError(f"{self.ids[min(both)]!r} is marked both relevant and irrelevant.")
        ranker, state = self._graph_ranker
        marked = _score(ranker, self.space, state, self.queries_at([*relevant, *irrelevant]))
        own = _score(ranker, self.space, state, query)
        assert own is not None and marked is not None
        marked = np.maximum(marked, 0)
        support = np.maximum(own, 0) + marked[: len(relevant)].sum(axis=0)
        doubt = marked[len(relevant) :].sum(axis=0)
        scores = support / (1 + len(relevant)) * support / np.maximum(support + doubt, 1e-30)
        first = [row for row in dict.fromkeys([*self._copies(query)[0], *relevant]) if row not in irrelevant]
        return order_by(scores, query, [first], irrelevant)

    def update(self, *, relearn: bool = False) -> Changes:
        """Catch up with the folder. Everything is learned again, but for codebooks after a small change."""
        if self.collection.folder is None:
            raise InputError("This index was not built from one folder, so it cannot be updated.")
        old, new = (
            self.collection,
            open_collection(self.collection.folder, describe_on_decode(self.config.features, self.seed)),
        )
        added, removed = sorted(new.rows.keys() - old.rows.keys()), sorted(old.rows.keys() - new.rows.keys())
        changed = sorted(
            i for i, row in new.rows.items() if i in old.rows and old.digests[old.rows[i]] != new.digests[row]
        )
        if not (added or removed or changed or (relearn and self.drift)):
            self.collection = new
            return Changes([], [], [], "")
        drift = self.drift + len(set(old.digests) ^ set(new.digests))
        reuse = not relearn and len(new) >= REUSE_FROM and drift <= REUSE_WITHIN * len(new)
        codebooks = (
            [m.codebook for m in self.models] if reuse else learn_codebooks(new, self.config.features, self.seed)
        )
        fresh = self._fit(new, self.config, self.seed, codebooks, self.labels)
        fresh.drift = drift if reuse else 0
        self.__dict__ = fresh.__dict__
        local = any(codebook is not None for codebook in codebooks)
        return Changes(added, removed, changed, ("reused" if reuse else "relearned") if local else "")

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write one file, whole or not at all."""
        save_index(self, path)

    @classmethod
    def load(cls, path: str | os.PathLike[str]) -> Index:
        """Open a saved index. It runs no code from the file, and needs neither the images nor the cache."""
        return cls(**load_index(path))

    @cached_property
    def _graph_ranker(self) -> tuple[Step[Ranker], State]:
        """The ranker that carries feedback: this index's own if it has a graph."""
        if self.explicit.ranker and "links" in self.state:
            return self.explicit.ranker, self.state
        ranker = tuned_ranker(Step(registry.find(Ranker, AUTO_RANKER), {}), self.space)
        return ranker, _fit_ranker(ranker, self.space, None)

    def _copies(self, queries: Queries) -> list[list[int]]:
        digests = self.collection.digests
        return [
            [] if row < 0 else [row, *(copy for copy in self.collection.rows_with(digests[row]) if copy != row)]
            for row in queries.rows.tolist()
        ]

    def _top(self, query: Queries, k: int, relevant: Sequence[str], irrelevant: Sequence[str]) -> list[Hit]:
        if k < 1:
            raise InputError(f"k must be at least 1, not {k}.")
        right, wrong = ([self.collection.row_of(i) for i in dict.fromkeys(ids)] for ids in (relevant, irrelevant))
        ranking = self.rank_with_feedback(query, right, wrong)
        ids = [self.ids[row] for row in ranking.order[0, :k]]
        return list(map(Hit, ids, ranking.scores(0, k).tolist(), strict=True))


def _fit_ranker(ranker: Step[Ranker] | None, space: Space, labels: np.ndarray | None) -> State:
    if ranker is None or ranker.method.score is None:
        return {}
    params = ranker.params | ({"labels": labels} if ranker.method.supervised else {})
    return cache.remember(cache.digest(ranker.key, space.key, labels), lambda: ranker.method.fit(space, **params))


def _score(ranker: Step[Ranker] | None, space: Space, state: State, queries: Queries) -> np.ndarray | None:
    if ranker is None or ranker.method.score is None:
        return None
    return ranker.method.score(space, state, queries, **ranker.params)


def _same_pixels(image: np.ndarray, path: str) -> bool:
    """A large JPEG is reduced while it is decoded, so its working pixels differ from those of its full array."""
    try:
        return np.array_equal(image, load_image(path))
    except InputError:  # a saved index works without its images
        return False
