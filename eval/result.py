"""The outcome of one configuration with one seed."""

from dataclasses import dataclass, field

import numpy as np

from retrieval import __version__


@dataclass(frozen=True, eq=False, kw_only=True)
class Result:
    """One run. `Report` turns any number of them into tables."""

    config: str
    """As it was asked for."""
    seed: int
    explicit: str = ""
    """What it amounted to on this collection, with `auto` and default stages spelt out."""
    values: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """Each metric for each of `dataset.queries`; NaN for a query that was a training image."""
    curves: dict[str, np.ndarray] = field(default_factory=dict, repr=False)
    """Mean precision by `rank` and by `recall`."""
    seconds_per_image: float = 0.0
    """Processor time to describe and encode an image, without decoding it."""
    seconds_per_query: float = 0.0
    """Processor time to rank the whole collection for a query that is already described."""
    bytes_per_image: int = 0
    supervised: bool = False
    reconstruction: bool = False
    approximate: bool = False
    version: str = __version__
    error: str = ""
    """Why it failed, in which case it has no values."""

    @property
    def means(self) -> dict[str, float]:
        return {name: float(np.nanmean(values)) for name, values in self.values.items()}

    @property
    def marks(self) -> list[str]:
        """Words that must stand beside its figures."""
        return [mark for mark in ("supervised", "reconstruction", "approximate") if getattr(self, mark)]
