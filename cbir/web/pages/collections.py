"""Collections: what was found in one, and the ways to add another."""

from typing import Any

from cbir.web import snippets
from cbir.web.sources import Snapshot
from cbir.web.visit import Visit
from eval.benchmarks import BENCHMARKS
from eval.protocols import PROTOCOLS

SAMPLES_SHOWN = 24
SKIPPED_SHOWN = 500


def context(visit: Visit) -> dict[str, Any]:
    job = visit.launched("download")
    visit.sources = visit.lab.sources | visit.visitor.sources  # a download may have added one meanwhile
    snapshot = visit.attempt(lambda: visit.snapshot)
    found = isinstance(snapshot, Snapshot)
    skipped = sorted((visit.source.skipped | visit.dataset.skipped).items()) if found else []
    return {
        "snapshot": snapshot,
        "samples": [visit.shown(name) for name in visit.dataset.collection.ids[:SAMPLES_SHOWN]] if found else [],
        "skipped": skipped[:SKIPPED_SHOWN],
        "skipped_count": len(skipped),
        "benchmarks": BENCHMARKS.values(),
        "protocols": PROTOCOLS.values(),
        "job": job,
        "snippets": snippets.for_collection(visit),
    }
