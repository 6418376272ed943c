"""Writes a Hugging Face Space: the code, some collections, and a cache that spares it describing them."""

import shutil
import sys
from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from typing import Any

from cbir.web.lab import QUICK
from cbir.web.limits import PUBLIC_IMAGES
from cbir.web.rendering import CREDITS
from cbir.web.sources import unused_name
from eval.dataset import Dataset
from eval.evaluation import parse_configs
from eval.layout import named_as_image
from eval.loading import load_dataset
from eval.locations import locate
from eval.scoring import build_index
from eval.sweeps import sweep
from eval.truth_files import FILE_NAME
from retrieval import cache
from retrieval.collection import open_collection
from retrieval.config import Config
from retrieval.errors import InputError
from retrieval.registry import BatchDescriptor
from retrieval.vectors import prepare

_CODE = Path(__file__).resolve().parents[2]
"""A checkout, or the folder that the wheel was installed in."""
_README = """---
title: CBIR Lab
sdk: gradio
sdk_version: {gradio}
python_version: "{python}"
app_file: app.py
short_description: A workbench for content-based image retrieval
---

Search, compare and score image retrieval methods. This folder was written by `cbir export space`.

{collections}
"""
_APP = '''"""The entry point of this Space. Further arguments go to `cbir app`."""

import os
import sys
from pathlib import Path
from typing import Any

from cbir.cli import main

ARGUMENTS = {arguments!r}

if __name__ == "__main__":
    os.chdir(Path(__file__).resolve().parent)
    os.environ["CBIR_CACHE"] = str(Path("cache").resolve())
    sys.exit(main(["app", *ARGUMENTS, *sys.argv[1:]]))
'''


def write_space(
    folder: Path, locations: Sequence[str], texts: Sequence[str], ground_truth: str | None, protocol: str | None
) -> None:
    """`ground_truth` and `protocol` belong to the first collection."""
    configs = parse_configs([*texts, QUICK])
    options = ["--protocol", protocol] if protocol else []
    if ground_truth:
        options += ["--ground-truth", f"ground-truth/{Path(ground_truth).name}"]
    places: dict[str, str] = {}
    summaries = []
    for location in locations:
        own: dict[str, Any] = {} if places else {"ground_truth": ground_truth, "protocol": protocol}
        original = load_dataset(location, **own)
        name = unused_name(original.name, places)
        places[name] = "demo" if original.generated else f"collections/{name}"
        target = folder / ("assets/demo" if original.generated else places[name])
        _copy_images(locate(location)[0], target)
        with cache.located(folder / "cache"):
            copy = load_dataset(target, **own)
            if copy.fingerprint != original.fingerprint:
                raise InputError(f"The copy of {location} differs from it. Did it change meanwhile?")
            _prebuild(copy, configs)
        summaries.append(f"- `{original.summary}`")
    for package in ("retrieval", "eval", "cbir"):
        shutil.copytree(_CODE / package, folder / package, ignore=shutil.ignore_patterns("__pycache__", "assets"))
    for file, place in ((ground_truth, "ground-truth"), (CREDITS, "assets")):
        if file:
            (folder / place).mkdir(exist_ok=True)
            shutil.copy(file, folder / place)
    arguments = [*places.values(), *(word for config in configs for word in ("-c", config.text)), *options, "--public"]
    versions = {"gradio": metadata.version("gradio"), "python": "{}.{}".format(*sys.version_info)}
    (folder / "app.py").write_text(_APP.format(arguments=arguments), "utf-8")
    (folder / "README.md").write_text(_README.format(**versions, collections="\n".join(summaries)), "utf-8")
    (folder / "requirements.txt").write_text("\n".join(_requirements(configs)) + "\n", "utf-8")
    (folder / "LICENSE").write_text(_project_file("LICENSE") or _installed_licence(), "utf-8")


def _copy_images(source: Path, target: Path) -> None:
    """Images and ground truth, and nothing else that lies among them: a Space's files are public."""
    found = open_collection(source)
    beside = [name for name in found.skipped if named_as_image(name) or FILE_NAME.fullmatch(Path(name).name)]
    for name in (*found.ids, *(name for name in beside if (source / name).is_file())):
        (target / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source / name, target / name)


def _prebuild(dataset: Dataset, configs: Sequence[Config]) -> None:
    """Vectors, codebooks and graphs go into the cache, and scores onto the leaderboard."""
    usable = [config for config in configs if dataset.has_ground_truth or not config.supervised]
    prepare(dataset.collection, usable)
    for config in usable:
        build_index(dataset, config)
    if dataset.has_ground_truth and len(dataset) <= PUBLIC_IMAGES:
        list(sweep(dataset, usable))


def _requirements(configs: Sequence[Config]) -> list[str]:
    listed = _project_file("requirements.txt").splitlines() or metadata.requires("cbir-lab") or []
    lines = [line for line in listed if "extra ==" not in line and not line.startswith("pillow")]
    # Another release might decode an image to other pixels than those that the cache describes.
    lines.append(f"pillow=={metadata.version('pillow')}")
    if any(isinstance(step.method, BatchDescriptor) for config in configs for step in config.steps):
        lines += ["torch", "transformers"]
    return lines


def _project_file(name: str) -> str:
    """Empty unless the code runs from a checkout or from an exported Space."""
    return (_CODE / name).read_text("utf-8") if (_CODE / "app.py").is_file() and (_CODE / "assets").is_dir() else ""


def _installed_licence() -> str:
    return metadata.distribution("cbir-lab").read_text("licenses/LICENSE") or ""
