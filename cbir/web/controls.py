"""The controls for a configuration, read from the registry. Each choice holds the whole string that it leads to."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import lru_cache
from typing import Any, NamedTuple

from retrieval import registry
from retrieval.config import AUTO, Config, Feature, Step, parse_config
from retrieval.registry import BoxDescriptor, Descriptor, Encoder, Method, Param, Ranker, Sampler, Transform, Weighting

AUTO_HELP = "Fuses several features, and sets their weights and the graph's scale from the collection."
_BLANK = "{}"


class Choice(NamedTuple):
    label: str
    config: str
    chosen: bool


@dataclass(frozen=True)
class Menu:
    label: str
    help: str
    choices: list[Choice]


@dataclass(frozen=True)
class Setting:
    owner: str
    param: Param
    value: registry.Value
    template: str
    """The configuration, with {} in the place of the value."""


@lru_cache(256)
def menus(text: str) -> list[Menu]:
    """Only those that apply to this configuration. The last is the ranker's."""
    config = parse_config(text)
    found = [_descriptor_menu(config)]
    if feature := _only_feature(config):
        found += _feature_menus(feature, _ranker_part(config))
    return [*found, _ranker_menu(config)]


def settings(config: Config, explicit: Config) -> list[Setting]:
    """Every parameter of the chosen methods. `explicit` has the values that the collection decided."""
    found: list[Setting] = []
    ranker = _ranker_part(config)
    if feature := _only_feature(config):
        for part in ("sampler", "descriptor", "encoder"):
            if step := getattr(feature, part):
                found += _settings(step, step, lambda s, part=part: f"{replace(feature, **{part: s})}{ranker}")
        for step in feature.transforms:
            found += _settings(step, step, lambda s: f"{_with_transform(feature, s)}{ranker}")
    if config.ranker and explicit.ranker:
        found += _settings(config.ranker, explicit.ranker, lambda s: f"{_features_part(config)}@{s}")
    return found


def _only_feature(config: Config) -> Feature | None:
    return config.features[0] if len(config.features) == 1 else None


def _features_part(config: Config) -> str:
    return config.text.partition("@")[0]


def _ranker_part(config: Config) -> str:
    return "".join(config.text.partition("@")[1:])


def _with_transform(feature: Feature, new: Step[Transform]) -> Feature:
    return replace(feature, transforms=tuple(new if old.method is new.method else old for old in feature.transforms))


def _settings(step: Step[Any], valued: Step[Any], spell: Callable[..., str]) -> Iterator[Setting]:
    for param in step.method.params:
        blanked = replace(step, given={**step.given, param.name: _BLANK})
        yield Setting(step.method.name, param, valued.params[param.name], spell(blanked))


def _menu(label: str, help: str, current: str, options: Mapping[str, object], ranker: str = "") -> Menu:
    return Menu(label, help, [Choice(name, f"{leads}{ranker}", name == current) for name, leads in options.items()])


def _summary(method: Method) -> str:
    return method.summary + (" A reconstruction." if method.reconstruction else "")


def _descriptor_menu(config: Config) -> Menu:
    feature, ranker = _only_feature(config), _ranker_part(config)
    options = {AUTO: AUTO}
    for name, method in sorted(registry.methods(Descriptor).items()):
        if feature and feature.sampler and isinstance(method, BoxDescriptor):
            options[name] = f"{replace(feature, descriptor=Step(method, {}))}{ranker}"
        else:
            options[name] = parse_config(name + ranker).expanded
    if feature:
        return _menu("Descriptor", _summary(feature.descriptor.method), feature.descriptor.method.name, options)
    if _features_part(config) == AUTO:
        return _menu("Descriptor", AUTO_HELP, AUTO, options)
    return _menu("Descriptor", "Several features, joined by +.", "fusion", {"fusion": config.text, **options})


def _feature_menus(feature: Feature, ranker: str) -> Iterator[Menu]:
    if isinstance(feature.descriptor.method, BoxDescriptor):
        yield _sampler_menu(feature, ranker)
    weighting = tuple(step for step in feature.transforms if isinstance(step.method, Weighting))
    rest = feature.transforms[len(weighting) :]
    if encoder := feature.encoder:
        options: dict[str, object] = {
            name: parse_config(f"{feature.source}/{name}").expanded for name in registry.methods(Encoder)
        }
        yield _menu("Encoder", _summary(encoder.method), encoder.method.name, options, ranker)
        sizes = sorted({*encoder.method.offered, encoder.size})
        options = {str(size): replace(feature, encoder=replace(encoder, size=size)) for size in sizes}
        help = "How many visual words k-means learns; more words tell patches apart more finely."
        yield _menu("Codebook size", help, str(encoder.size), options, ranker)
    if weighting:
        known = registry.methods(Weighting)
        options = {name: replace(feature, transforms=(Step(method, {}), *rest)) for name, method in known.items()}
        yield _menu("Weighting", weighting[0].method.summary, weighting[0].method.name, options, ranker)
    bare = replace(feature, transforms=weighting)
    others = [method for method in registry.methods(Transform).values() if not isinstance(method, Weighting)]
    names = [f"{method.name}{method.size.default if method.size else ''}" for method in others]
    current = "/".join(map(str, rest)) or "none"
    options = {"none": bare, **{name: f"{bare}/{name}" for name in names}, current: feature}
    help = " ".join(step.method.summary for step in rest) or "Reshapes the vectors before they are compared."
    yield _menu("Transform", help, current, options, ranker)


def _sampler_menu(feature: Feature, ranker: str) -> Menu:
    name, whole = feature.descriptor.method.name, "whole image"
    options: dict[str, object] = {whole: name}
    for sampler, method in registry.methods(Sampler).items():
        localised = feature if feature.sampler else parse_config(f"{sampler}-{name}").features[0]
        options[sampler] = replace(localised, sampler=Step(method, {}))
    if feature.sampler:
        return _menu("Sampler", _summary(feature.sampler.method), feature.sampler.method.name, options, ranker)
    return _menu("Sampler", "One description of it all. A sampler describes patches instead.", whole, options, ranker)


def _ranker_menu(config: Config) -> Menu:
    features, plain = _features_part(config), "own distance"
    options = {} if AUTO in features.split("+") else {plain: features}
    rankers = sorted(registry.methods(Ranker).items())
    labels = {name: name + " (supervised)" * method.supervised for name, method in rankers}
    options |= {label: f"{features}@{name}" for name, label in labels.items()}
    if config.ranker:
        return _menu("Ranker", _summary(config.ranker.method), labels[config.ranker.method.name], options)
    return _menu("Ranker", "Nearest first, by the distance that suits the descriptor.", plain, options)
