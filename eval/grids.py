"""Lists of configurations to sweep."""

from collections.abc import Sequence
from functools import cache
from itertools import product
from math import prod

from eval.dataset import Dataset
from eval.papers import PUD_DESCRIPTORS, PUD_RANKERS, pud_config
from retrieval import registry
from retrieval.config import DEFAULT_ENCODER, parse_config
from retrieval.errors import InputError, unknown_name
from retrieval.registry import BoxDescriptor

MAX_GRID = 20_000
PRESETS = {
    "simple": "SIMPLE's 4 samplers × 4 descriptors × 4 codebook sizes × 8 weightings",
    "pud": "the PUD paper's 5 descriptors × 5 rankers",
}
SIMPLE_AXES: dict[str, Sequence[str]] = {
    "samplers": ("rnd", "gauss", "sift", "surf"),
    "descriptors": ("scd", "cld", "ehd", "cedd"),
    "encoders": ("bow32", "bow128", "bow512", "bow2048"),
    "weightings": ("nnn", "nnc", "ntn", "ntc", "lnn", "lnc", "ltn", "ltc"),
    "rankers": ("l2",),
}


def grid(
    descriptors: Sequence[str],
    *,
    samplers: Sequence[str] = (),
    encoders: Sequence[str] = (),
    weightings: Sequence[str] = (),
    rankers: Sequence[str] = (),
) -> list[str]:
    """Every combination. An axis is passed over where it does not apply, as codebooks do not to `pud`.

    Any value may carry settings, as in `mr1:k=5`. An encoder may be just a number of words.
    """
    axes = (samplers, descriptors, encoders, weightings, rankers)
    if (size := prod(len(axis) or 1 for axis in axes)) > MAX_GRID:
        raise InputError(f"This grid has {size:,} configurations; the limit is {MAX_GRID:,}.")
    configs, parse = [], cache(parse_config)
    for sampler, feature, encoder, weighting, ranker in product(*(axis or [""] for axis in axes)):
        if sampler and "/" not in feature and feature.partition(":")[0] in registry.methods(BoxDescriptor):
            name, colon, settings = sampler.partition(":")
            feature = f"{name}-{feature}{colon}{settings}"
        parsed = parse(feature)
        if (encoder or weighting) and "/" not in feature and len(parsed.features) == 1 and parsed.features[0].encoder:
            encoder = f"bow{encoder}" if encoder.isdecimal() else encoder or DEFAULT_ENCODER
            feature += f"/{encoder}/{weighting}" if weighting and encoder.startswith("bow") else f"/{encoder}"
        configs.append(f"{feature}@{ranker}" if ranker else feature)
    return list(dict.fromkeys(configs))


def preset(name: str, dataset: Dataset | None = None, **axes: Sequence[str]) -> list[str]:
    """A paper's grid, with any of `grid`'s axes replaced. `pud` takes the paper's settings if the dataset has some."""
    if name not in PRESETS:
        raise unknown_name("preset", name, PRESETS)
    if name == "simple":
        return grid(**SIMPLE_AXES | axes)
    benchmark = dataset.benchmark.name if dataset and dataset.benchmark else ""
    plain = grid(**{"descriptors": PUD_DESCRIPTORS, "rankers": PUD_RANKERS} | axes)
    return [pud_config(benchmark, config) for config in plain]
