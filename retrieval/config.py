"""The configuration string: `FEATURES[+FEATURES...][@RANKER]`, where FEATURES is `DESCRIPTOR[/STAGE...]`."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any

from retrieval import registry
from retrieval.errors import InputError, unknown_name
from retrieval.registry import (
    BoxDescriptor,
    Descriptor,
    Distance,
    Encoder,
    LocalDescriptor,
    Method,
    Param,
    Ranker,
    Sampler,
    Transform,
    Value,
    Weighting,
)

AUTO = "auto"
AUTO_FEATURES = "pud+lbp:scales=3/sqrt/whiten96+dense/vlad32/whiten96+tiles/vlad64/whiten96+quicksift/vlad32/whiten96"
AUTO_RANKER = "diffusion"
DEFAULT_ENCODER = "bow512"
DEFAULT_WEIGHTING = "ltc"
MAX_LENGTH = 1000
MAX_FEATURES = 16
MAX_STAGES = 6


@dataclass(frozen=True)
class Step[M: Method]:
    """A method with the settings that were written for it."""

    method: M
    given: Mapping[str, Value]
    size: int = 0

    @property
    def params(self) -> dict[str, Any]:
        """Every parameter of the method, defaults included."""
        return {param.name: self.given.get(param.name, param.default) for param in self.method.params}

    @property
    def key(self) -> tuple[object, ...]:
        """All that decides this step's output."""
        return self.method.kind, self.method.name, self.method.version, self.size, self.params

    def __str__(self) -> str:
        return f"{self.method.name}{self.size or ''}{_spell(self.given)}"


@dataclass(frozen=True)
class Feature:
    """One way of turning an image into a vector, with its defaults filled in."""

    descriptor: Step[Descriptor]
    sampler: Step[Sampler] | None
    encoder: Step[Encoder] | None
    """Present exactly when the descriptor is local."""
    transforms: tuple[Step[Transform], ...]
    weight: float | None = None
    chosen_distance: str | None = None

    @property
    def distance(self) -> str:
        if self.chosen_distance:
            return self.chosen_distance
        if self.transforms:
            return self.transforms[-1].method.distance
        return "l2" if self.encoder else self.descriptor.method.distance

    @property
    def source(self) -> str:
        """The part before the first slash, which is all that touches pixels."""
        if self.sampler is None:
            return str(self.descriptor)
        return f"{self.sampler.method.name}-{self.descriptor}{_spell(self.sampler.given)}"

    def __str__(self) -> str:
        options = {"weight": self.weight, "distance": self.chosen_distance}
        head = self.source + _spell({key: value for key, value in options.items() if value is not None})
        return "/".join([head, *(str(stage) for stage in (self.encoder, *self.transforms) if stage)])


@dataclass(frozen=True)
class Config:
    """`str(config)` is its label, as it was written; `config.expanded` spells out `auto` and default stages."""

    features: tuple[Feature, ...]
    ranker: Step[Ranker] | None
    text: str

    @property
    def expanded(self) -> str:
        return "+".join(map(str, self.features)) + (f"@{self.ranker}" if self.ranker else "")

    @property
    def steps(self) -> list[Step[Any]]:
        stages = [step for f in self.features for step in (f.sampler, f.descriptor, f.encoder, *f.transforms)]
        return [step for step in (*stages, self.ranker) if step]

    @property
    def supervised(self) -> bool:
        return bool(self.ranker and self.ranker.method.supervised)

    @property
    def reconstruction(self) -> bool:
        return any(step.method.reconstruction for step in self.steps)

    def __str__(self) -> str:
        return self.text


def parse_config(config: str | Config) -> Config:
    """Read a configuration string. A mistake raises `InputError`, quoting the part at fault."""
    if isinstance(config, Config):
        return config
    if len(config) > MAX_LENGTH:
        raise InputError(f"A configuration may have {MAX_LENGTH} characters; this one has {len(config)}.")
    text = config.strip()
    if stray := re.search(r"[^A-Za-z0-9_.:=/+@-]", text):
        raise InputError(f"The configuration {text!r} cannot contain {stray.group()!r}.")
    features, at, ranker = text.partition("@")
    parts = features.split("+")
    if AUTO in parts:
        parts = "+".join(AUTO_FEATURES if part == AUTO else part for part in parts).split("+")
        at, ranker = "@", ranker if at else AUTO_RANKER
    if len(parts) > MAX_FEATURES:
        raise InputError(f"At most {MAX_FEATURES} features can be fused; {text!r} has {len(parts)}.")
    parsed = tuple(map(_feature, parts))
    if all(feature.weight == 0 for feature in parsed):
        raise InputError(f"Every weight in {text!r} is 0, which leaves nothing to compare.")
    return Config(parsed, _ranker(ranker) if at else None, text)


def descriptor_names() -> list[str]:
    """Every name that can start a feature, `SAMPLER-DESCRIPTOR` pairs included."""
    pairs = [f"{sampler}-{name}" for sampler in registry.methods(Sampler) for name in registry.methods(BoxDescriptor)]
    return [*registry.methods(Descriptor), *pairs]


def _feature(text: str) -> Feature:
    head, *stages = text.split("/")
    name, *settings = head.split(":")
    if name == AUTO:
        raise InputError(f"{AUTO!r} takes no settings or stages, but {text!r} gives it some.")
    if name not in descriptor_names():
        raise unknown_name("descriptor", name, [AUTO, *descriptor_names()])
    if len(stages) > MAX_STAGES:
        raise InputError(f"A feature may have {MAX_STAGES} stages; {text!r} has {len(stages)}.")
    sampler_name, _, descriptor_name = name.rpartition("-")
    descriptor = registry.find(Descriptor, descriptor_name)
    sampler = registry.find(Sampler, sampler_name) if sampler_name else None
    shared = (
        Param("weight", 1.0, "Its share in a fusion", 0, 1000),
        Param("distance", "", "Replaces its own distance", choices=tuple(registry.methods(Distance))),
    )
    given = _settings(name, settings, (*descriptor.params, *(sampler.params if sampler else ()), *shared))
    local = sampler is not None or isinstance(descriptor, LocalDescriptor)
    encoder, transforms = _stages(name, [_stage(stage) for stage in stages], local)
    return Feature(
        _own_settings(descriptor, given),
        _own_settings(sampler, given) if sampler else None,
        encoder,
        transforms,
        given.get("weight"),
        given.get("distance"),
    )


def _stages(name: str, steps: list[Step[Any]], local: bool) -> tuple[Step[Encoder] | None, tuple[Step[Transform], ...]]:
    encoder = None
    if local:
        encoder = steps.pop(0) if steps and isinstance(steps[0].method, Encoder) else _stage(DEFAULT_ENCODER)
    counts_words = encoder is not None and encoder.method.name == "bow"
    if counts_words and not steps:
        steps = [_stage(DEFAULT_WEIGHTING)]
    for position, step in enumerate(steps):
        if isinstance(step.method, Encoder):
            raise InputError(
                f"'{step}' must directly follow a local descriptor, as in gauss-cedd/{step} or sift/{step}."
            )
        if isinstance(step.method, Weighting) and (position or not counts_words):
            raise InputError(f"'{step}' weights word counts, so it must directly follow bowN; in {name!r} it does not.")
    return encoder, tuple(steps)


def _stage(text: str) -> Step[Any]:
    head, *settings = text.split(":")
    known: dict[str, Encoder | Transform] = {**registry.methods(Encoder), **registry.methods(Transform)}
    name = head.rstrip("0123456789")
    method = known.get(name)
    if method is None or (name != head and method.size is None):
        raise unknown_name("stage", head, [f"{m.name}{m.size.default if m.size else ''}" for m in known.values()])
    step = Step(method, _settings(name, settings, method.params))
    if method.size is None:
        return step
    return replace(step, size=int(method.size.parse(head.removeprefix(name) or str(method.size.default), name)))


def _ranker(text: str) -> Step[Ranker]:
    name, *settings = text.split(":")
    method = registry.find(Ranker, name)
    return Step(method, _settings(name, settings, method.params))


def _settings(owner: str, settings: list[str], params: tuple[Param, ...]) -> dict[str, Any]:
    known = {param.name: param for param in params}
    given: dict[str, Any] = {}
    for setting in settings:
        key, _, value = setting.partition("=")
        if key not in known:
            raise unknown_name(f"{owner} setting", key, known)
        if key in given:
            raise InputError(f"{key!r} is set twice for {owner}.")
        given[key] = known[key].parse(value, owner)
    return given


def _own_settings[M: Method](method: M, given: dict[str, Value]) -> Step[M]:
    return Step(method, {key: value for key, value in given.items() if key in {p.name for p in method.params}})


def _spell(settings: Mapping[str, Value]) -> str:
    return "".join(f":{key}={str(value).removesuffix('.0')}" for key, value in settings.items())
