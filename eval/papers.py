"""The figures that the two papers publish. They are shown beside measurements, and never stand in for one.

PUD: Liu et al., "Perceptual uniform descriptor and ranking on manifold".
SIMPLE: Iakovidou et al., "Localizing global descriptors for content-based image retrieval".
"""

from math import isnan, nan
from typing import NamedTuple

from eval import protocols
from eval.dataset import Dataset
from eval.protocols import Protocol

PUD_DESCRIPTORS = ("lbp", "msd", "cdh", "hsv", "pud")
PUD_RANKERS = ("l1", "l2", "mr1", "mr2", "sbml")

_PUD_SETTINGS = {  # Table VII: β1, β2, α. K is 8 and σ is 2 throughout.
    "corel-1k": (0.1, 0.75, 0.95),
    "corel-10k": (1, 1.65, 0.95),
    "coil-100": (1, 1.65, 0.95),
    "ukbench": (1, 1, 0.5),
    "cifar-10": (0.1, 0.75, 0.95),
}
# In the order of PUD_RANKERS, with None where the paper has no figure. Precision is in percent.
_PUD_TABLES: dict[tuple[str, str, str], dict[str, tuple[float | None, ...]]] = {
    ("corel-1k", "p@20", "Tables II and III"): {"pud": (78.24, 76.67, 81.77, 79.83, 79.49)},
    ("corel-10k", "p@12", "Table IX"): {
        "lbp": (36.50, 30.64, 35.84, 30.22),
        "msd": (46.41, 44.77, 49.65, 46.01),
        "cdh": (42.08, 39.60),
        "hsv": (46.33, 34.87),
        "pud": (55.51, 50.24, 58.46, 50.63),
    },
    ("coil-100", "p@20", "Table X"): {
        "lbp": (74.30, 60.95, 78.69, 61.87, 58.35),
        "msd": (96.25, 95.38, 97.72, 97.09, 95.20),
        "cdh": (92.48, 89.92, None, None, 90.96),
        "hsv": (96.73, 88.10, None, None, 89.07),
        "pud": (97.63, 96.74, 99.11, 98.42, 93.69),
    },
    ("ukbench", "ns", "Table XI"): {
        "lbp": (1.84, 1.61, 1.60, 1.42),
        "msd": (3.23, 3.11, 3.24, 2.94),
        "cdh": (2.49, 2.35),
        "hsv": (3.40, 3.20),
        "pud": (3.36, 3.30, 3.58, 3.45),
    },
    ("cifar-10", "p@400", "Table VI"): {
        "lbp": (None, 20.58, None, 14.14),
        "hsv": (None, 19.29, None, 19.41),
        "pud": (None, 27.51, None, 32.65, 27.55),
    },
}
COREL_1K_BY_CLASS = {  # Tables II and III: P@20 in percent, in the order of the files' classes
    "pud@l1": (76.2, 42.05, 83.00, 91.25, 99.85, 66.90, 91.85, 92.95, 49.35, 88.95),
    "pud@l2": (75.85, 50.55, 72.85, 94.10, 99.15, 64.65, 88.40, 89.90, 47.95, 83.25),
    "pud@mr1": (83.95, 43.70, 78.65, 94.30, 99.55, 73.80, 98.40, 96.70, 56.50, 92.10),
    "pud@mr2": (80.70, 53.95, 71.85, 91.75, 98.05, 68.65, 96.35, 92.30, 55.00, 89.65),
    "pud@sbml": (74.00, 60.05, 75.65, 93.85, 99.00, 65.85, 94.05, 86.10, 59.90, 86.45),
}


class Published(NamedTuple):
    benchmark: str
    protocol: Protocol
    method: str
    """A short name for what the paper ran."""
    configs: tuple[str, ...]
    """The same here. Where there are several, the paper reports the best of them."""
    metric: str
    value: float
    """A fraction, or N-S from 0 to 4. NaN for an experiment whose figure is not recorded here."""
    source: str


def pud_config(benchmark: str, config: str) -> str:
    """Add the PUD paper's settings for a benchmark to a bare `pud` and a bare `mr1` or `mr2`.

    σ = 2 suits only PUD's scale, so other descriptors keep the σ that follows the data.
    """
    if benchmark not in _PUD_SETTINGS:
        return config
    beta1, beta2, alpha = _PUD_SETTINGS[benchmark]
    descriptor, at, ranker = config.partition("@")
    if ranker in ("mr1", "mr2"):
        ranker += f":k=8:alpha={alpha}" + (":sigma=2" if descriptor == "pud" else "")
    return (f"pud:beta1={beta1}:beta2={beta2}" if descriptor == "pud" else descriptor) + at + ranker


def _pud_figures() -> list[Published]:
    return [
        Published(
            benchmark,
            protocols.PUD,
            f"{descriptor}@{ranker}",
            (pud_config(benchmark, f"{descriptor}@{ranker}"),),
            metric,
            value if metric == "ns" else round(value / 100, 4),
            f"PUD paper, {table}",
        )
        for (benchmark, metric, table), rows in _PUD_TABLES.items()
        for descriptor, values in rows.items()
        for ranker, value in zip(PUD_RANKERS, values, strict=False)
        if value is not None
    ]


def _simple_figure(benchmark: str, descriptor: str, sizes: tuple[int, ...], value: float) -> Published:
    weightings = [tf + df + norm for tf in "nl" for df in "nt" for norm in "nc"]
    configs = [f"{descriptor}/bow{size}/{weighting}@l2" for size in sizes for weighting in weightings]
    method = f"{descriptor}, best of {len(configs)}" if configs else descriptor
    return Published(
        benchmark, protocols.SIMPLE, method, tuple(configs or [descriptor]), "map", value, "SIMPLE paper, section 6"
    )


_EVERY_SIZE = (32, 128, 512, 2048)
EXPERIMENTS = (
    *_pud_figures(),
    Published("corel-10k", protocols.PUD, "hog", ("hog",), "p@12", 0.3329, "PUD paper, Table IV"),
    _simple_figure("ukbench", "gauss-scd", _EVERY_SIZE, 0.9254),
    _simple_figure("ukbench", "surf", (512,), 0.8159),
    _simple_figure("ucid", "gauss-cedd", _EVERY_SIZE, 0.7955),
    _simple_figure("ucid", "cedd", (), 0.6748),
    *(
        _simple_figure(benchmark, descriptor, _EVERY_SIZE, nan)
        for benchmark in ("holidays", "zubud")
        for descriptor in ("gauss-scd", "gauss-cedd")
    ),
)


def published_figures(dataset: Dataset) -> list[Published]:
    """The figures for this very benchmark under this protocol. A part of a benchmark has none."""
    if not dataset.complete or not dataset.benchmark:
        return []
    own = [figure for figure in EXPERIMENTS if figure.benchmark == dataset.benchmark.name and not isnan(figure.value)]
    return [figure for figure in own if _judged_alike(figure, dataset.protocol)]


def _judged_alike(figure: Published, protocol: Protocol) -> bool:
    if protocol is figure.protocol:
        return True
    if figure.protocol is protocols.PUD:  # it differs from query-counted only for a supervised ranker
        return protocol is protocols.COUNTED and not figure.method.endswith("sbml")
    return protocol is protocols.COUNTED and figure.benchmark == "ucid"  # SIMPLE took all of its queries
