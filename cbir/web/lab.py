"""What all visitors share: the collections, the host's configurations, the jobs and the limits."""

import os
from collections.abc import Sequence

from cbir.web import limits
from cbir.web.jobs import Jobs
from cbir.web.sources import Source, unused_name
from cbir.web.visitors import Visitors
from eval.benchmarks import BENCHMARKS
from eval.locations import DEMO, locate
from retrieval.config import AUTO, parse_config

QUICK = "pud"
"""Stands in while a slower index is being built."""
_LANES = {"query": 4, "reread": 16, "index": 8, "score": 4, "long": 2}


class Lab:
    def __init__(self, configs: Sequence[str] = (), public: bool = False) -> None:
        self.public = public
        self.limits = limits.PUBLIC if public else limits.LOCAL
        self.default = parse_config(configs[0] if configs else AUTO)
        self.offered = [self.default, *map(parse_config, [*configs[1:], QUICK])]
        self.sources: dict[str, Source] = {}
        self.jobs = Jobs(_LANES, self.limits.jobs_per_visitor, self.limits.job_seconds, self.limits.memory)
        self.visitors = Visitors(self.limits, self.jobs)

    def offer(self, location: str, ground_truth: str | None = None, protocol: str | None = None) -> Source:
        """Add a collection for every visitor. A wrong name or path is refused now, and its images are read later."""
        locate(location)
        if os.path.exists(path := os.path.expanduser(location)):  # noqa: PTH110, PTH111 - as `locate` does
            location = os.path.realpath(path)
        asked = location, ground_truth, protocol
        known = (s for s in self.sources.values() if (s.location, s.ground_truth, s.protocol) == asked)
        source = next(known, None) or Source(unused_name(location, self.sources), *asked)
        self.sources = self.sources | {source.name: source}  # a new dict, as other threads are reading the old one
        return source

    def offer_usual(self) -> None:
        """The demo, unless a public app was given other collections; in private, downloaded benchmarks too."""
        if not (self.public and self.sources):
            self.offer(DEMO)
        for name, benchmark in BENCHMARKS.items():
            if benchmark.present and not self.public:
                self.offer(name)
