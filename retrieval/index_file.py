"""What a saved index holds, and under which names."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from retrieval import __version__
from retrieval.collection import Collection
from retrieval.config import Config, parse_config
from retrieval.errors import InputError
from retrieval.model import FeatureModel
from retrieval.registry import State
from retrieval.storage import read_index, write_index
from retrieval.tuning import space_of

if TYPE_CHECKING:
    from retrieval.index import Index

_PLAIN_FIELDS = ("seed", "labels", "seconds_per_image", "drift")


def save_index(index: Index, path: str | os.PathLike[str]) -> None:
    collection = index.collection
    manifest = {name: getattr(index, name) for name in _PLAIN_FIELDS} | {
        "written_by": __version__,
        "config": str(index.config),
        "expanded": index.config.expanded,
        "explicit": str(index.explicit),
        "methods": _versions(index.explicit),
        "folder": collection.folder and str(collection.folder),
        "ids": collection.ids,
        "paths": collection.paths,
        "digests": collection.digests,
        "skipped": collection.skipped,
    }
    arrays = {f"ranker/{name}": array for name, array in index.state.items()}
    for number, (model, view) in enumerate(zip(index.models, index.space.views, strict=True)):
        arrays[f"{number}/vectors"] = view.matrix
        if model.codebook is not None:
            arrays[f"{number}/codebook"] = model.codebook
        for position, state in enumerate(model.states):
            arrays |= {f"{number}/{position}/{name}": array for name, array in state.items()}
    write_index(path, manifest, arrays)


def load_index(path: str | os.PathLike[str]) -> dict[str, Any]:
    """The fields of an `Index`."""
    manifest, arrays = read_index(path)
    explicit = parse_config(manifest["explicit"])
    for name, version in _versions(explicit).items():
        if manifest["methods"][name] != version:
            raise InputError(f"The {name} has changed since {path} was saved. Build the index again.")
    # From the expanded form, so that an index keeps its features if the meaning of `auto` moves on.
    asked = parse_config(manifest["expanded"])
    models = [
        FeatureModel(f, arrays.get(f"{n}/codebook"), [_under(f"{n}/{p}/", arrays) for p in range(len(f.transforms))])
        for n, f in enumerate(explicit.features)
    ]
    folder = Path(manifest["folder"]) if manifest["folder"] else None
    return {name: manifest[name] for name in _PLAIN_FIELDS} | {
        "collection": Collection(manifest["ids"], manifest["paths"], manifest["digests"], folder, manifest["skipped"]),
        "config": Config(asked.features, asked.ranker, manifest["config"]),
        "explicit": explicit,
        "models": models,
        "space": space_of(explicit, [arrays[f"{number}/vectors"] for number in range(len(models))]),
        "state": _under("ranker/", arrays),
    }


def _versions(config: Config) -> dict[str, int | str]:
    return {f"{step.method.kind} {step.method.name!r}": step.method.version for step in config.steps}


def _under(prefix: str, arrays: State) -> State:
    return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}
