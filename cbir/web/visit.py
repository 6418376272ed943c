"""One request's way to the lab. It applies the limits, and keeps work on uploads in their owner's cache."""

import time
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager
from functools import cached_property, partial
from typing import NamedTuple
from urllib.parse import quote

from cbir.web import limits
from cbir.web.jobs import Job, Key, Pending
from cbir.web.lab import Lab
from cbir.web.sources import Reread, Snapshot, Source
from cbir.web.view import View
from eval.dataset import Dataset
from eval.result import Result
from eval.scoring import build_index, score_index
from eval.store import stored_results
from retrieval import cache
from retrieval.collection import Collection
from retrieval.config import Config, parse_config
from retrieval.errors import InputError, unknown_name
from retrieval.index import Index

PATIENCE = 0.5
"""Seconds that one request waits for jobs, in all, before it shows their progress instead."""
SCORED_UNASKED = 25_000_000
"""Past this many queries × images, whole-dataset metrics wait for a click."""


class Shown(NamedTuple):
    """An image on a page."""

    id: str
    thumbnail: str
    large: str


class Visit:
    def __init__(self, lab: Lab, visitor_id: str, view: View, again: bool = True) -> None:
        """`again` is false when a view is first asked for. That answer starts none of the work that can follow it."""
        self.lab, self.limits, self.view, self.again = lab, lab.limits, view, again
        self.visitor = lab.visitors.find(visitor_id)
        self.sources = lab.sources | self.visitor.sources
        self.notices: list[str] = []
        self.pending = False
        self._deadline = time.monotonic() + PATIENCE

    @cached_property
    def source(self) -> Source:
        name = self.view.get("dataset", next(iter(self.sources)))
        if name not in self.sources:
            raise unknown_name("collection", name, self.sources)
        return self.sources[name]

    @cached_property
    def snapshot(self) -> Snapshot:
        load = partial(self.source.load, self.lab.public or bool(self.source.owner))
        return self._reread(self.source.snapshot, "Reading the collection", load)

    @property
    def dataset(self) -> Dataset:
        return self.snapshot.dataset

    @property
    def patience(self) -> float:
        return max(self._deadline - time.monotonic(), 0)

    def attempt[T](self, work: Callable[[], T]) -> T | Pending | InputError:
        """The outcome, for a template to draw whichever it is."""
        try:
            return work()
        except Pending as pending:
            self.pending = True
            return pending
        except InputError as error:
            return error

    def config(self, text: str) -> Config:
        config = parse_config(text)
        if self.lab.public:
            limits.check_public(config, len(self.dataset), self.lab.offered, uploaded=bool(self.source.owner))
        return config

    def index(self, config: Config) -> Index:
        dataset = self.dataset

        def build() -> Index:
            index = build_index(dataset, config)
            # One search, so that no request waits for a kernel to compile.
            order = index.rank(index.queries_at([0])).order[0]
            if dataset.has_ground_truth:
                dataset.score_query(dataset.queries[0], order)
            return index

        return self.result(self.key("index", config.text), f"Indexing with {config}", "index", build, _index_bytes)

    def ready_index(self, text: str) -> Index | None:
        return self.lab.jobs.known(self.key("index", text))

    @property
    def scoring_wanted(self) -> bool:
        return len(self.dataset) * len(self.dataset.queries) <= SCORED_UNASKED or bool(self.view.get("score"))

    def check_scoring(self) -> None:
        self.dataset.require_ground_truth()
        if self.lab.public and len(self.dataset) > limits.PUBLIC_IMAGES:
            raise limits.refusal(f"score collections of more than {limits.PUBLIC_IMAGES:,} images")

    def score(self, config: Config, metrics: Sequence[str]) -> Result:
        self.check_scoring()
        dataset, key = self.dataset, self.key("score", config.text, *metrics)
        if known := self.lab.jobs.known(key):
            return known
        index, size = self.index(config), 8 * len(metrics) * len(dataset.queries)
        return self.result(
            key, f"Scoring {config}", "score", lambda: score_index(dataset, index, metrics), lambda _: size
        )

    def stored_results(self) -> list[Result]:
        dataset = self.dataset
        return self._reread(self.snapshot.results, "Reading past results", lambda: stored_results(dataset))

    def key(self, *parts: Hashable, private: bool = False) -> Key:
        return self.visitor.id if private else self.source.owner, self.snapshot.version, *parts

    def result[T](
        self, key: Key, title: str, lane: str, work: Callable[[], T], size: Callable[[T], int] | None = None
    ) -> T:
        job = Job(title, lane, self.visitor.id)
        if lane == "score" and not self.again and self.lab.jobs.known(key) is None:
            raise Pending(job)
        return self.lab.jobs.result(key, job, self.own_cache()(work), self.patience, size)

    def launch(self, kind: str, title: str, work: Callable[[], object]) -> None:
        """Start the visitor's one job of this kind, which goes on until it ends or is cancelled."""
        visitor = self.visitor = self.lab.visitors.admit(self.visitor.id)
        visitor.jobs[kind] = self.lab.jobs.launch((visitor.id, kind), Job(title, "long", visitor.id), work)

    def launched(self, kind: str) -> Job | None:
        """The visitor's latest job of this kind. While it runs, the page keeps asking."""
        job = self.visitor.jobs.get(kind)
        if job and not job.finished.wait(self.patience if self.again else 0):
            self.pending = True
        return job

    @contextmanager
    def own_cache(self) -> Iterator[None]:
        with cache.located(self.visitor.cache if self.source.owner else cache.folder()):
            yield

    def shown(self, image_id: str, digest: str = "") -> Shown:
        if not digest:
            holder = self.holder_of(image_id)
            digest = holder.digests[holder.row_of(image_id)]
        address = f"{digest}?dataset={quote(self.source.name, safe='')}"
        return Shown(image_id, f"lab/image/small/{address}", f"lab/image/large/{address}")

    def holder_of(self, image_id: str) -> Collection:
        outside = self.dataset.outside
        return outside if outside and image_id in outside.rows else self.dataset.collection

    def _reread[T](self, thing: Reread[T], title: str, reader: Callable[[], T]) -> T:
        if time.monotonic() >= thing.due:
            try:
                lane = "index" if thing.value is None else "reread"
                self.result((self.source.owner, thing), title, lane, lambda: thing.read(reader))
            except Pending:
                if thing.value is None:
                    raise
                self.pending = True
        assert thing.value is not None
        return thing.value


def _index_bytes(index: Index) -> int:
    learned = [*index.state.values(), *(a for model in index.models for state in model.states for a in state.values())]
    codebooks = [model.codebook for model in index.models if model.codebook is not None]
    # Twice the vectors, since a distance may keep a prepared copy.
    return 2 * len(index) * index.bytes_per_image + sum(array.nbytes for array in (*learned, *codebooks))
