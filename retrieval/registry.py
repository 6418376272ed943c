"""The catalogue of methods. The configuration string, the command line, the app and the docs all read it.

A method is one file in `descriptors/`, `samplers/`, `encoders/`, `transforms/` or `rankers/` that calls
`register`. Images are C-contiguous uint8 RGB; boxes are int32 rows of (x, y, width, height) inside the image.
"""

import pkgutil
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from importlib import import_module
from typing import ClassVar, NamedTuple

import numpy as np

from retrieval.errors import InputError, unknown_name

type Value = int | float | str
type State = dict[str, np.ndarray]
"""What a stage learned from a collection. Arrays only, so that it is stored without pickle."""


@dataclass(frozen=True)
class Param:
    """A setting, written `:name=value`. Its type is that of its default."""

    name: str
    default: Value
    help: str
    low: float = 0
    high: float = 0
    choices: tuple[str, ...] = ()

    def parse(self, text: str, owner: str) -> Value:
        if isinstance(self.default, str):
            if text not in self.choices:
                raise unknown_name(f"{self.name} of {owner}", text, self.choices)
            return text
        whole = isinstance(self.default, int)
        try:
            number = int(text) if whole else float(text)
            if self.low <= number <= self.high:
                return number
        except ValueError:
            pass
        kind = "a whole number" if whole else "a number"
        raise InputError(f"{self.name} of {owner} must be {kind} from {self.low:g} to {self.high:g}, not {text!r}.")


class Patches(NamedTuple):
    """An image's local features: where each was taken, and its vector."""

    boxes: np.ndarray
    vectors: np.ndarray


@dataclass(frozen=True, kw_only=True)
class Method:
    kind: ClassVar[str]
    name: str
    summary: str
    """One line for users."""
    params: tuple[Param, ...] = ()
    version: int | str = 1
    """Part of every cache key: change it whenever the output changes."""
    reconstruction: bool = False
    """Rebuilt from an incomplete published description."""


@dataclass(frozen=True, kw_only=True)
class Distance(Method):
    kind = "distance"
    pairwise: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """float32 (queries, d) and (items, d) to float32 (queries, items); never negative, always finite."""
    prepare: Callable[[np.ndarray], np.ndarray] = lambda matrix: matrix
    """Applied once to the rows of both sides, before `pairwise`."""


@dataclass(frozen=True, kw_only=True)
class Sampler(Method):
    kind = "sampler"
    sample: Callable[..., np.ndarray]
    """(image, rng, **params) to boxes."""


@dataclass(frozen=True, kw_only=True)
class Descriptor(Method):
    kind = "descriptor"
    distance: str = "l2"
    min_side: int = 1
    """A smaller image is enlarged to this; a smaller patch is dropped."""
    trust: float = 1
    """Multiplies its learned weight in a fusion."""


@dataclass(frozen=True, kw_only=True)
class GlobalDescriptor(Descriptor):
    describe: Callable[..., np.ndarray]
    """(image, **params) to one vector."""
    finish: Callable[..., np.ndarray] | None = None
    """(matrix, **params) to matrix, after the cache. If present it takes the parameters, and `describe` none."""


@dataclass(frozen=True, kw_only=True)
class BoxDescriptor(Descriptor):
    """Describes any rectangles of an image: a sampler's patches, or one box that covers it."""

    describe: Callable[[np.ndarray, np.ndarray], np.ndarray]
    """(image, boxes) to a row for each box."""


@dataclass(frozen=True, kw_only=True)
class LocalDescriptor(Descriptor):
    """Chooses its own places in the image."""

    describe: Callable[..., Patches]
    """(image, **params) to patches; zero rows, of the usual width, if it finds nothing."""


@dataclass(frozen=True, kw_only=True)
class BatchDescriptor(Descriptor):
    """A global descriptor that is cheaper on many images at once, such as a neural network."""

    describe: Callable[[list[np.ndarray]], np.ndarray]
    """Images to a row for each."""
    trust: float = 4
    """A network sees likeness that hand-made features miss, so their agreement undervalues it."""


@dataclass(frozen=True, kw_only=True)
class StoredVectors(Descriptor):
    """Vectors that were computed elsewhere."""

    lookup: Callable[[list[str]], np.ndarray]
    """Image ids to a row for each."""


@dataclass(frozen=True, kw_only=True)
class Encoder(Method):
    """Pools an image's local features into one vector. Its name is followed by the codebook size."""

    kind = "encoder"
    size: Param
    offered: tuple[int, ...]
    encode: Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
    """(float32 vectors, the nearest word of each, codebook) to one vector."""


@dataclass(frozen=True, kw_only=True)
class Transform(Method):
    """Maps image vectors to image vectors."""

    kind = "transform"
    size: Param | None = None
    fit: Callable[..., State] = lambda matrix, **params: {}
    """(matrix, **params) to state."""
    apply: Callable[[np.ndarray, State], np.ndarray]
    """Works row by row, and leaves its input as it is."""
    distance: str = "l2"


@dataclass(frozen=True, kw_only=True)
class Weighting(Transform):
    """A transform of word counts."""

    kind = "weighting"


@dataclass(frozen=True, kw_only=True)
class Ranker(Method):
    kind = "ranker"
    distance: str | None = None
    """Replaces the features' own distances."""
    fit: Callable[..., State] = lambda space, **params: {}
    """(space, **params) to state. A supervised ranker also takes `labels`: a class for each row, or -1."""
    score: Callable[..., np.ndarray] | None = None
    """(space, state, queries, **params) to float32 (queries, items), higher for better.

    Items that score 0, and all of them if there is no such function, follow in order of distance.
    """
    tune: Callable[..., dict[str, Value]] | None = None
    """(space) to the parameters that suit this collection. They replace defaults, never the user's values."""
    supervised: bool = False


_METHODS: dict[tuple[str, str], Method] = {}


def register[M: Method](method: M) -> M:
    _METHODS[method.kind, method.name] = method
    return method


def methods[M: Method](kind: type[M]) -> Mapping[str, M]:
    """Every registered method of a class, by name."""
    _import_built_in()
    return {method.name: method for method in list(_METHODS.values()) if isinstance(method, kind)}


def find[M: Method](kind: type[M], name: str) -> M:
    known = methods(kind)
    if name not in known:
        raise unknown_name(kind.kind, name, known)
    return known[name]


@cache
def _import_built_in() -> None:
    import_module("retrieval.distances")
    for folder in ("descriptors", "samplers", "encoders", "transforms", "rankers"):
        package = import_module(f"retrieval.{folder}")
        for module in pkgutil.iter_modules(package.__path__, f"{package.__name__}."):
            import_module(module.name)
