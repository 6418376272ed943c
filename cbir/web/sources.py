"""The collections on offer. Each is read again now and then, so that results follow changes to its folder."""

import time
from collections.abc import Callable, Container
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path

from eval.dataset import Dataset
from eval.loading import load_dataset
from eval.locations import DEMO, demo_folder
from eval.result import Result
from retrieval import cache
from retrieval.errors import InputError

_FRESH_SECONDS = 2
_REST_PER_SECOND_READ = 20


@dataclass(eq=False)
class Reread[T]:
    """Something on disk. The longer it takes to read, the less often it is read."""

    value: T | None = None
    due: float = 0

    def read(self, reader: Callable[[], T]) -> None:
        start = time.monotonic()
        self.value = reader()
        # The first reading fills the cache, so its cost says nothing about the next.
        cost = time.monotonic() - start if self.due else 0
        self.due = time.monotonic() + max(_FRESH_SECONDS, _REST_PER_SECOND_READ * cost)


@dataclass(eq=False)
class Snapshot:
    """A collection as it was when it was last read."""

    dataset: Dataset
    version: str
    results: Reread[list[Result]] = field(default_factory=Reread)

    @cached_property
    def names(self) -> list[str]:
        """Every image that can be picked as a query, in the order of a file manager."""
        return [*sorted(self.dataset.outside.ids if self.dataset.outside else []), *sorted(self.dataset.collection.ids)]


@dataclass(eq=False)
class Source:
    name: str
    """What links call it."""
    location: str
    """What `load_dataset` takes."""
    ground_truth: str | None = None
    protocol: str | None = None
    owner: str = ""
    """The visitor who uploaded it, if anyone did."""
    skipped: dict[str, str] = field(default_factory=dict)
    """Files of an upload that never reached its folder, with the reason."""
    snapshot: Reread[Snapshot] = field(default_factory=Reread)

    @property
    def title(self) -> str:
        if self.owner:
            return f"{self.name} (your upload)"
        return f"{self.name} (generated)" if self.location == DEMO or Path(self.location) == _DEMO_FOLDER else self.name

    def load(self, hide_paths: bool) -> Snapshot:
        try:
            dataset = load_dataset(self.location, ground_truth=self.ground_truth, protocol=self.protocol)
        except InputError as error:
            raise InputError(str(error).replace(self.location, self.name) if hide_paths else str(error)) from error
        if self.owner:  # its folder has a name of the app's choosing
            dataset = replace(dataset, name=self.name)
        version = cache.digest(
            dataset.fingerprint, dataset.collection.paths, dataset.labels, dataset.protocol.name, dataset.skipped
        )
        current = self.snapshot.value
        return current if current and current.version == version else Snapshot(dataset, version)


def unused_name(location: str, taken: Container[str]) -> str:
    stem = Path(location).name or "collection"
    return next(name for n in range(1, 10**6) if (name := stem if n == 1 else f"{stem}-{n}") not in taken)


_DEMO_FOLDER = demo_folder()
