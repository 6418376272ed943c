"""TREC run and qrels files, from which trec_eval computes the same MAP and P@k."""

import re
from collections.abc import Iterator, Sequence
from urllib.parse import quote

import numpy as np

from eval.report import Report
from eval.scoring import build_index, query_blocks, query_source, scored_positions
from retrieval import parallel
from retrieval.errors import InputError

USUAL_DEPTH = 1000
"""A list goes on past this only as far as its last relevant image, which leaves every score as it is."""
MAX_LINES = 120_000_000
"""Whole lists for every query of UKBench fit. A larger run is cut to this many lines, and its tag says where."""


def run_lines(report: Report) -> Iterator[str]:
    """The ranked lists of the report's one configuration, for its first seed.

    Scores fall by one with each rank, because trec_eval would order equal scores by name. The format has no
    comments, so the tag records the run's origin.
    """
    if len(report.runs) != 1:
        raise InputError(f"A TREC run holds one configuration, and this report has {len(report.runs)}.")
    dataset, (result, *_) = report.dataset, report.runs[report.configs[0]]
    index, truth = build_index(dataset, result.config, result.seed), dataset.truth
    positions, queries_at = scored_positions(dataset, index), query_source(dataset, index)
    depth = min(len(index), MAX_LINES // len(positions))
    origin = [result.config, *result.marks, dataset.protocol.name, f"seed={result.seed}", dataset.fingerprint]
    tag = ";".join([*origin, f"cbir-lab={result.version}", *([f"cut={depth}"] if depth < len(index) else [])])
    names, queries = _tokens(index.ids), _tokens(dataset.queries)
    endings = [f" {rank} {depth + 1 - rank} {tag}\n" for rank in range(1, depth + 1)]
    blocks = query_blocks(positions, len(index))
    ranked = parallel.run(lambda block: index.rank(queries_at(block)).order, blocks, "Writing the run")
    for block, orders in zip(blocks, ranked, strict=True):
        for position, order in zip(block, orders, strict=True):
            kept = order if dataset.protocol.query_counted else order[order != truth.rows[position]]
            last_hit = np.flatnonzero(np.isin(kept, truth.group(truth.groups[position])))[-1]
            kept = kept[: max(last_hit + 1, USUAL_DEPTH)]
            start = f"{queries[position]} Q0 "
            yield "".join([start + names[row] + ending for row, ending in zip(kept.tolist(), endings, strict=False)])


def qrels_lines(report: Report) -> Iterator[str]:
    """The relevant images of each query that was scored. An ignored image is in neither this nor the run."""
    dataset = report.dataset
    names, queries = _tokens(dataset.collection.ids), _tokens(dataset.queries)
    scored = np.any([np.isfinite(runs[0].values[report.headline]) for runs in report.runs.values()], axis=0)
    for position in np.flatnonzero(scored):
        relevance = dataset.relevance(dataset.queries[position])
        assert relevance
        yield "".join([f"{queries[position]} 0 {names[row]} 1\n" for row in sorted(relevance.relevant)])


def _tokens(ids: Sequence[str]) -> list[str]:
    """Fields are split at white space, so it is percent-encoded, with whatever else a reader might take for syntax."""
    return [re.sub(r'[\s%#",;|]', lambda found: quote(found[0]), image_id) for image_id in ids]
