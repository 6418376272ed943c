"""A collection of images, with its ground truth and the protocol by which it is scored."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from eval.benchmarks import Benchmark
from eval.hits import Hits
from eval.metrics import measure, parse_metrics
from eval.protocols import Protocol
from eval.truth import GroundTruth
from retrieval import cache
from retrieval.collection import Collection
from retrieval.errors import InputError

DEFAULT_CUTOFF = 10


class Relevance(NamedTuple):
    """Rows of the collection, as one query's protocol sees them. All others are wrong."""

    relevant: frozenset[int]
    ignored: frozenset[int]


@dataclass(frozen=True, eq=False, repr=False)
class Dataset:
    """Made by `load_dataset`. Without ground truth it can still be indexed and searched."""

    name: str
    collection: Collection
    """The images that are searched, distractors included."""
    outside: Collection | None
    """The queries, if they are not in the collection."""
    labels: dict[str, str]
    """The class of each image that has one. Empty if the ground truth lists relevant images query by query."""
    truth: GroundTruth
    protocol: Protocol
    skipped: dict[str, str]
    """Files that could not be read as images, with the reason."""
    notes: tuple[str, ...]
    """Sentences that belong beside any figure from it, such as "Part of ukbench: 500 of 10,200 images"."""
    benchmark: Benchmark | None = None
    """The benchmark that it is all or part of."""
    complete: bool = False
    """It is the whole benchmark and nothing else, so that published figures can stand beside ours."""
    generated: bool = False
    """It is the bundled collection, whose images are generated views of a few photographs."""

    def __len__(self) -> int:
        return len(self.collection)

    def __repr__(self) -> str:
        return f"<Dataset {self.summary}>"

    @property
    def title(self) -> str:
        """The name to show."""
        return f"{self.name} (generated)" if self.generated else self.name

    @property
    def summary(self) -> str:
        parts = [_counted(len(self), "image", "images")]
        if self.classes:
            parts.append(_counted(len(self.classes), "class", "classes"))
        scored = f"{_counted(len(self.truth), 'query', 'queries')}, protocol {self.protocol}"
        return f"{self.title}: {', '.join([*parts, scored if self.has_ground_truth else 'no ground truth'])}"

    @property
    def has_ground_truth(self) -> bool:
        return len(self.truth) > 0

    @property
    def queries(self) -> list[str]:
        """The ids of the images that are scored as queries. They are in `outside`, if there is one."""
        return self.truth.ids

    @cached_property
    def classes(self) -> list[str]:
        return sorted(set(self.labels.values()))

    @cached_property
    def fingerprint(self) -> str:
        """Changes with any image's pixels or any judgement, and not with a file's name."""
        return cache.digest(self.collection.fingerprint, self.outside and self.outside.digests, self.truth.fingerprint)

    @property
    def cutoff(self) -> int:
        """The k of its usual P@k."""
        return self.benchmark.cutoff if self.benchmark else DEFAULT_CUTOFF

    @property
    def headline(self) -> str:
        """The metric by which it is usually reported."""
        return self.benchmark.headline if self.benchmark and self.protocol.name != "simple" else "map"

    def metrics(self, chosen: str | Iterable[str] | None = None) -> tuple[str, ...]:
        """The chosen metrics' names, checked; by default MAP, ANMRR, its usual P@k and N-S."""
        return parse_metrics(("map", "anmrr", f"p@{self.cutoff}", "ns") if chosen is None else chosen)

    def path_of(self, image_id: str) -> str:
        """The file of an image of the collection, or of an outside query."""
        holder = self.outside if self.outside and image_id in self.outside.rows else self.collection
        return holder.paths[holder.row_of(image_id)]

    def relevance(self, query_id: str) -> Relevance | None:
        """The rows that are right for a query, and those that do not count. None if it is not one of `queries`."""
        if (position := self.truth.positions.get(query_id)) is None:
            return None
        own = int(self.truth.rows[position])
        ignored = frozenset([own] if own >= 0 and not self.protocol.query_counted else [])
        return Relevance(frozenset(self.truth.group(self.truth.groups[position]).tolist()) - ignored, ignored)

    def score_query(
        self, query_id: str, order: np.ndarray, metrics: str | Iterable[str] | None = None
    ) -> dict[str, float] | None:
        """One query's metrics from its whole ranked list of rows, such as `index.rank(query).order[0]`.

        For one query, `map` is its AP and `anmrr` its NMRR. None if it is not one of `queries`.
        """
        if (position := self.truth.positions.get(query_id)) is None:
            return None
        if not np.array_equal(np.sort(order), np.arange(len(self))):
            raise InputError(f"A ranked list must have each of the collection's {len(self):,} rows once.")
        hits = Hits.find(np.asarray(order)[None], self.truth, np.array([position]), self.protocol.query_counted)
        values = measure(hits, self.metrics(metrics), self.protocol.trapezoid)
        return {name: float(value[0]) for name, value in values.items()}

    def require_ground_truth(self) -> None:
        if self.has_ground_truth:
            return
        if self.benchmark and self.benchmark.needs_file and not self.truth.left_out:
            raise InputError(
                f"{self.name} lacks its ground-truth file: give it with --ground-truth, or put it in the folder, "
                f"which should hold {self.benchmark.files}."
            )
        if self.truth.left_out:
            raise InputError(f"{self.name} cannot be scored: no query has a relevant image besides itself.")
        raise InputError(
            f"{self.name} has no ground truth, so it can be searched but not scored. "
            "Put each class in a subfolder, or give a file of labels with --ground-truth."
        )


def _counted(count: int, one: str, many: str) -> str:
    return f"{count:,} {one if count == 1 else many}"
