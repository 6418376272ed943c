"""MAP, ANMRR, P@k, R@k and N-S for each query of a block. They know nothing of descriptors or rankers."""

import re
from collections.abc import Callable, Iterable, Sequence

import numpy as np

from eval.hits import Hits
from retrieval.errors import InputError, unknown_name

MAX_CUTOFF = 10**7
CURVE_DEPTH = 100
RECALL_STEPS = 20


def average_precision(hits: Hits, k: int | None = None) -> np.ndarray:
    """The mean precision at the relevant images. Those past rank k count as 0, as in trec_eval's `map_cut`."""
    return hits.total(hits.precisions if k is None else hits.precisions * (hits.ranks <= k)) / hits.counts


def trapezoid_average_precision(hits: Hits) -> np.ndarray:
    """The rule of INRIA Holidays: the mean of the precision just before and at each hit, with 1 before rank 1."""
    before = np.where(hits.ranks > 1, (hits.found - 1) / np.maximum(hits.ranks - 1, 1), 1)
    return hits.total(before + hits.precisions) / (2 * hits.counts)


def nmrr(hits: Hits) -> np.ndarray:
    """MPEG-7's normalised modified retrieval rank: 0 is perfect, and 1 means no hit within the window K."""
    window = np.minimum(4 * hits.counts, 2 * hits.largest_count)
    windows = hits.spread(window)
    mean_rank = hits.total(np.where(hits.ranks > windows, 1.25 * windows, hits.ranks)) / hits.counts
    perfect = (1 + hits.counts) / 2
    return (mean_rank - perfect) / (1.25 * window - perfect)


_WHOLE_LIST: dict[str, Callable[[Hits], np.ndarray]] = {
    "map": average_precision,
    "tmap": trapezoid_average_precision,
    "anmrr": nmrr,
    "ns": lambda hits: hits.ns,
}
_AT_CUTOFF: dict[str, Callable[[Hits, int], np.ndarray]] = {
    "p": lambda hits, k: hits.total(hits.ranks <= k) / k,
    "r": lambda hits, k: hits.total(hits.ranks <= k) / hits.counts,
    "map": average_precision,
}
_TITLES = {"tmap": "trapezoid MAP", "ns": "N-S"}


def parse_metrics(metrics: str | Iterable[str]) -> tuple[str, ...]:
    """Checked names, from a list or from text such as `map,anmrr,p@20,ns`."""
    words = metrics.replace(",", " ").split() if isinstance(metrics, str) else metrics
    if not (names := tuple(dict.fromkeys(map(_checked, words)))):
        raise InputError("Name at least one metric, such as map or p@20.")
    return names


def metric_title(name: str) -> str:
    """How papers print it: `ns` is N-S."""
    return _TITLES.get(name, name.upper())


def direction(name: str) -> int:
    """1 if more is better, and -1 if less is."""
    return -1 if name == "anmrr" else 1


def measure(hits: Hits, names: Sequence[str], trapezoid: bool = False) -> dict[str, np.ndarray]:
    """Each metric's value for each query. With `trapezoid`, `map` stands for `tmap`."""
    values = {}
    for name in names:
        kind, _, cutoff = ("tmap" if trapezoid and name == "map" else name).partition("@")
        values[name] = _AT_CUTOFF[kind](hits, int(cutoff)) if cutoff else _WHOLE_LIST[kind](hits)
    return values


def precision_by_rank(hits: Hits) -> np.ndarray:
    """P@k for k = 1 to `CURVE_DEPTH`, summed over the queries."""
    at_rank = np.bincount(hits.ranks[hits.ranks <= CURVE_DEPTH], minlength=CURVE_DEPTH + 1)[1:]
    return np.cumsum(at_rank) / np.arange(1, CURVE_DEPTH + 1)


def precision_by_recall(hits: Hits) -> np.ndarray:
    """The best precision at or past each recall from 0 to 1 in `RECALL_STEPS` steps, summed over the queries."""
    needed = -(-hits.counts[:, None] * np.arange(RECALL_STEPS + 1) // RECALL_STEPS)
    first_hits = hits.starts[:, None] + np.maximum(needed - 1, 0)
    best = np.maximum.reduceat(hits.precisions, first_hits.ravel()).reshape(first_hits.shape)
    return np.maximum.accumulate(best[:, ::-1], axis=1)[:, ::-1].sum(axis=0)


def _checked(word: str) -> str:
    name = word.strip().lower().replace("n-s", "ns")
    kind, _, cutoff = name.partition("@")
    if name in _WHOLE_LIST:
        return name
    if kind not in _AT_CUTOFF:
        raise unknown_name("metric", word, [*_WHOLE_LIST, *(f"{kind}@K" for kind in _AT_CUTOFF)])
    if not re.fullmatch("[0-9]{1,9}", cutoff) or not 1 <= int(cutoff) <= MAX_CUTOFF:
        raise InputError(f"The metric {word!r} needs a cut-off from 1 to {MAX_CUTOFF:,}, as in {kind}@10.")
    return f"{kind}@{int(cutoff)}"
