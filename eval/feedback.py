"""Relevance feedback from a simulated user, who marks results as the ground truth would."""

import numpy as np
import pandas as pd

from eval.dataset import Dataset
from eval.scoring import query_source, scored_positions
from retrieval import parallel
from retrieval.errors import InputError
from retrieval.index import Index

MAX_ROUNDS = 50
DEFAULT_QUERIES = 500


def simulate_feedback(
    dataset: Dataset, index: Index, rounds: int = 3, k: int | None = None, queries: int = DEFAULT_QUERIES
) -> pd.DataFrame:
    """Precision by `round`, from 0. In each, the user marks the best k results that are not yet marked.

    - `precision` is P@k of the list as shown. Images marked right lead it, so it rises even if nothing is learned.
    - `unmarked` is the precision of the best k images that the user has not marked, the query aside.
    - `unmarked_without_feedback` is the same for the first ranking. The gap between the two is what was learned.

    At most `queries` are used, chosen by their pixels.
    """
    k = dataset.cutoff if k is None else k
    if not 1 <= rounds <= MAX_ROUNDS or k < 1 or queries < 1:
        raise InputError(f"Feedback takes from 1 to {MAX_ROUNDS} rounds, at least one mark and at least one query.")
    positions, queries_at = scored_positions(dataset, index)[:queries], query_source(dataset, index)
    truth = dataset.truth

    def session(position: int) -> list[tuple[float, float, float]]:
        query, own = queries_at(np.array([position])), truth.rows[position]
        right, marked = np.zeros((2, len(index)), bool)
        right[truth.group(truth.groups[position])] = True
        first = order = index.rank(query).order[0]
        measured = []
        for number in range(rounds + 1):
            if number:
                rows = first[marked[first]]
                relevant, irrelevant = rows[right[rows]].tolist(), rows[~right[rows]].tolist()
                order = index.rank_with_feedback(query, relevant, irrelevant).order[0]
            shown = order if dataset.protocol.query_counted else order[order != own]
            fresh, unaided = (ranked[~marked[ranked] & (ranked != own)][:k] for ranked in (order, first))
            measured.append((right[shown[:k]].sum() / k, right[fresh].sum() / k, right[unaided].sum() / k))
            marked[fresh] = True
        return measured

    blocks = parallel.run(lambda block: list(map(session, block)), parallel.blocks(positions, 8), "Simulating feedback")
    means = np.mean([measured for block in blocks for measured in block], axis=0)
    table = pd.DataFrame(means, columns=["precision", "unmarked", "unmarked_without_feedback"])
    return table.rename_axis("round").reset_index().assign(k=k, queries=len(positions))
