"""The rules by which a ranked list is judged."""

from dataclasses import dataclass

from retrieval.errors import unknown_name

SIMPLE_GROUPS = 250
FOLDS = 4


@dataclass(frozen=True)
class Protocol:
    name: str
    summary: str
    query_counted: bool = False
    """The query is one of its own relevant images. Otherwise it leaves the list before ranks are counted."""
    trapezoid: bool = False
    """`map` follows the trapezoid rule."""
    training_queries: bool = False
    """The images that a supervised ranker learned from are queries too."""

    def __str__(self) -> str:
        return self.name


COUNTED = Protocol("query-counted", "the query counts as a hit in its own list", query_counted=True)
IGNORED = Protocol("query-ignored", "the query is removed from its own list")
HOLIDAYS = Protocol("holidays", "the query is removed from its own list, and AP is trapezoidal", trapezoid=True)
SIMPLE = Protocol(
    "simple",
    f"the query counts; where every image could be one, only the first of the first {SIMPLE_GROUPS} groups are",
    query_counted=True,
)
PUD = Protocol(
    "pud",
    "the query counts, and a supervised ranker's training images are queries too",
    query_counted=True,
    training_queries=True,
)
HELD_OUT = Protocol("held-out", f"one query in {FOLDS} is taken out of the collection, and enters as an upload does")
OUTSIDE = Protocol("outside-queries", "the queries lie outside the collection")

PROTOCOLS = {protocol.name: protocol for protocol in (COUNTED, IGNORED, SIMPLE, PUD, HOLIDAYS, HELD_OUT, OUTSIDE)}


def find_protocol(name: str) -> Protocol:
    if name not in PROTOCOLS:
        raise unknown_name("protocol", name, PROTOCOLS)
    return PROTOCOLS[name]
