"""The command and the Python that reproduce a view."""

import shlex
from collections.abc import Sequence
from pathlib import Path

from cbir.web.searching import CROPPED_FROM, Query, marks, metric_names
from cbir.web.visit import Visit
from retrieval.config import Config
from retrieval.images import WORKING_SIDE


def for_search(visit: Visit, config: Config, query: Query, k: int) -> dict[str, str]:
    right, wrong = marks(visit)
    folder = _folder(visit)
    file = query.image.id if query.uploaded else f"{folder}/{query.image.id}"
    feedback = [w for option, ids in (("--relevant", right), ("--irrelevant", wrong)) for i in ids for w in (option, i)]
    commands = []
    if not (query.crop or config.supervised or visit.dataset.outside):  # `cbir search` has no option for these
        commands.append(shlex.join(["cbir", "search", folder, file, "-c", config.text, "-k", str(k), *feedback]))
    image = repr(file) if query.uploaded else f"dataset.path_of({query.image.id!r})"
    side = CROPPED_FROM if query.crop else WORKING_SIDE
    lines = [f"index = build_index(dataset, {config.text!r})", f"image = load_image({image}, {side})"]
    if query.crop:
        left, top, width, height = query.crop
        rows, columns = (
            f"h * {top} // 100 : h * {top + height} // 100",
            f"w * {left} // 100 : w * {left + width} // 100",
        )
        lines += ["h, w = image.shape[:2]", f"image = image[{rows}, {columns}]"]
    marked = f", relevant={right!r}, irrelevant={wrong!r}" if feedback else ""
    lines.append(f"print(index.search(image, k={k}{marked}))")
    imports = "build_index, load_dataset"
    if visit.dataset.has_ground_truth:
        commands.append(_command(visit, "eval", [config.text], "--metrics", ",".join(metric_names(k))))
        lines.append(f"print(evaluate_index(dataset, index, {list(metric_names(k))!r}).table)")
        imports = "build_index, evaluate_index, load_dataset"
    return _snippets(visit, commands, [f"from eval import {imports}", "from retrieval import load_image"], lines)


def for_comparison(visit: Visit, configs: Sequence[str]) -> dict[str, str]:
    lines = [f"report = evaluate(dataset, {list(configs)!r})", "print(report.table, report.compare(), sep='\\n')"]
    return _snippets(visit, [_command(visit, "eval", configs)], ["from eval import evaluate, load_dataset"], lines)


def for_leaderboard(visit: Visit, configs: Sequence[str]) -> dict[str, str]:
    lines = [f"print(sweep_report(dataset, {list(configs)!r}).table)"]
    return _snippets(visit, [_command(visit, "sweep", configs)], ["from eval import load_dataset, sweep_report"], lines)


def for_map(visit: Visit, config: Config, method: str, classes: Sequence[str], cap: int) -> dict[str, str]:
    chosen = f" if dataset.labels.get(name) in {list(classes)!r}" if classes else ""
    lines = [
        f"index = build_index(dataset, {config.text!r})",
        f"rows = [row for row, name in enumerate(index.ids){chosen}][:{cap}]",
        f"points = embed(joined_vectors(index.space, rows), {method!r})",
    ]
    imports = ["from eval import build_index, load_dataset", "from retrieval.embedding import embed"]
    imports.append("from retrieval.explain import joined_vectors")
    return _snippets(visit, [_command(visit, "app", [config.text])], imports, lines)


def for_collection(visit: Visit) -> dict[str, str]:
    lines = ["print(dataset.summary, dataset.notes, dataset.skipped)"]
    return _snippets(visit, [_command(visit, "app", [])], ["from eval import load_dataset"], lines)


def _snippets(visit: Visit, commands: list[str], imports: list[str], lines: list[str]) -> dict[str, str]:
    options = "".join(f", {name}={value!r}" for name, value in _options(visit).items())
    python = "\n".join([*imports, "", f"dataset = load_dataset({_dataset(visit)!r}{options})", *lines])
    return ({"Command line": "\n".join(commands)} if commands else {}) | {"Python": python}


def _command(visit: Visit, name: str, configs: Sequence[str], *more: str) -> str:
    options = [word for option, value in _options(visit).items() for word in (f"--{option.replace('_', '-')}", value)]
    return shlex.join(["cbir", name, _dataset(visit), *(w for c in configs for w in ("-c", c)), *options, *more])


def _hides_paths(visit: Visit) -> bool:
    """The server's paths are of no use to someone elsewhere, who has their own copy under its name."""
    return visit.lab.public or bool(visit.source.owner)


def _dataset(visit: Visit) -> str:
    return visit.source.name if _hides_paths(visit) else visit.source.location


def _folder(visit: Visit) -> str:
    if _hides_paths(visit):
        return "assets/demo" if visit.dataset.generated else visit.source.name
    return str(visit.dataset.collection.folder)


def _options(visit: Visit) -> dict[str, str]:
    file, protocol = visit.source.ground_truth, visit.source.protocol
    options = {"ground_truth": Path(file).name if file and _hides_paths(visit) else file, "protocol": protocol}
    return {name: value for name, value in options.items() if value}
