"""Which images are relevant to which query, in space that grows with the collection and not with its square."""

from collections.abc import Collection, Hashable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from retrieval import cache


@dataclass(frozen=True, eq=False)
class GroundTruth:
    """Queries, each with a group: the rows that are relevant to it, its own among them. A class is one group."""

    ids: list[str]
    """The queries. Every per-query array is in this order."""
    rows: np.ndarray
    """Each query's row in the collection, or -1 if it comes from outside."""
    groups: np.ndarray
    """Each query's group."""
    names: list[str]
    """Each group's name."""
    starts: np.ndarray
    members: np.ndarray
    """Group g holds the rows `members[starts[g]:starts[g + 1]]`."""
    left_out: int
    """How many more queries have nothing relevant besides themselves."""

    @classmethod
    def of(
        cls, queries: Sequence[tuple[str, int, Hashable]], groups: Mapping[Hashable, Collection[int]]
    ) -> GroundTruth:
        """From each query's (id, row, key) and the rows under each key. A group is named after its key."""
        usable = [(name, row, key) for name, row, key in queries if len(groups.get(key, ())) > (row >= 0)]
        numbers = {key: number for number, key in enumerate(dict.fromkeys(key for _, _, key in usable))}
        return cls(
            [name for name, _, _ in usable],
            np.array([row for _, row, _ in usable], np.intp),
            np.array([numbers[key] for _, _, key in usable], np.intp),
            [str(key) for key in numbers],
            np.cumsum([0, *(len(groups[key]) for key in numbers)], dtype=np.intp),
            np.array([row for key in numbers for row in sorted(groups[key])], np.intp),
            len(queries) - len(usable),
        )

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def positions(self) -> dict[str, int]:
        """The position of each query's id."""
        return {name: position for position, name in enumerate(self.ids)}

    @cached_property
    def fingerprint(self) -> str:
        """The same under any file names and class names."""
        return cache.digest(self.rows, self.groups, self.starts, self.members)

    @cached_property
    def others(self) -> np.ndarray:
        """For each query, how many images are relevant besides itself."""
        return np.diff(self.starts)[self.groups] - (self.rows >= 0)

    def group(self, number: int) -> np.ndarray:
        return self.members[self.starts[number] : self.starts[number + 1]]

    def only(self, positions: Sequence[int] | np.ndarray) -> GroundTruth:
        """The same judgements for some of the queries."""
        queries = [(self.ids[p], self.rows[p], self.names[self.groups[p]]) for p in positions]
        chosen = GroundTruth.of(queries, {name: self.group(number) for number, name in enumerate(self.names)})
        return replace(chosen, left_out=self.left_out)
