"""Reads a dataset: its images, then its ground truth, then the protocol's choice of queries."""

import os
import re
from collections import Counter
from collections.abc import Hashable, Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from eval import protocols
from eval.benchmarks import Benchmark
from eval.dataset import Dataset
from eval.layout import named_as_image, read_layout, stem, wrapper
from eval.locations import DEMO, demo_folder, locate
from eval.names import ImageNames
from eval.protocols import FOLDS, SIMPLE_GROUPS, Protocol, find_protocol
from eval.truth import GroundTruth
from eval.truth_files import FILE_NAME, Judgements, read_ground_truth
from retrieval.collection import Collection, OnDecode, open_collection
from retrieval.errors import InputError

DISTRACTORS = "distractors/"
type PathLike = str | os.PathLike[str]


def load_dataset(
    name_or_path: PathLike,
    *,
    ground_truth: PathLike | None = None,
    protocol: str | None = None,
    distractors: PathLike | None = None,
    fold: int = 1,
    on_decode: OnDecode | None = None,
) -> Dataset:
    """Open `demo`, a benchmark by name, a folder or an archive.

    Ground truth comes from the first of: `ground_truth` or a file such as `labels.csv` in the folder; class
    subfolders; a benchmark's file names. `protocol` replaces the dataset's own. `distractors` is a folder of images
    that are relevant to no query. `fold`, from 1 to 4, says which queries the `held-out` protocol takes.
    `on_decode` is as for `open_collection`.
    """
    chosen = find_protocol(protocol) if protocol else None
    if not 1 <= fold <= FOLDS or (fold > 1 and chosen is not protocols.HELD_OUT):
        raise InputError(f"A fold is a number from 1 to {FOLDS}, and belongs to the held-out protocol.")
    folder, named = locate(name_or_path)
    images = open_collection(folder, on_decode)
    skipped = dict(images.skipped)
    unreadable = [name for name in skipped if named_as_image(name)]
    names = [*images.ids, *unreadable]
    benchmark, labels = read_layout(names, named)
    if not ground_truth and (found := _file_inside(names, skipped)):
        ground_truth = folder / found
        del skipped[found]
    judged = read_ground_truth(ground_truth, ImageNames(names)) if ground_truth else Judgements(labels)
    generated = folder == demo_folder()
    notes = ["The demo collection is generated: each group is ten altered views of one scene."] if generated else []
    if ground_truth:
        notes.append(f"The ground truth is {Path(ground_truth).name}.")
    notes += [*judged.notes, *_notes_on_gaps(judged, images, unreadable)]

    pattern = re.compile(benchmark.query if benchmark else ".*", re.DOTALL)
    outside = None
    if benchmark and benchmark.protocol is protocols.OUTSIDE:
        images, outside = _split(images, {name for name in images.ids if pattern.fullmatch(stem(name))})
    own_count = len(images)
    if benchmark and own_count < benchmark.images:
        notes.append(f"Part of {benchmark.name}: {own_count:,} of {benchmark.images:,} images.")
    elif benchmark and own_count > benchmark.images:
        notes.append(f"More than {benchmark.name}: {own_count:,} images in place of {benchmark.images:,}.")
    if distractors:
        extra = open_collection(locate(distractors)[0], on_decode)
        notes += _notes_on_distractors(extra, {*images.digests, *(outside.digests if outside else ())})
        images = images.joined(extra, DISTRACTORS)
        skipped |= {DISTRACTORS + name: reason for name, reason in extra.skipped.items()}

    truth = _truth(judged, images, outside, pattern)
    own_truth = benchmark and len(truth) == benchmark.queries and (benchmark.needs_file or _same(judged, labels, truth))
    dataset = Dataset(
        DEMO if generated else named.name if named else Path(name_or_path).resolve().name,
        images,
        outside,
        {name: label for name, label in judged.labels.items() if name not in skipped},
        truth,
        _protocol(chosen, benchmark, judged, outside is not None),
        skipped,
        tuple(notes),
        benchmark,
        bool(benchmark and own_truth and own_count == len(images) == benchmark.images),
        generated,
    )
    if dataset.protocol is protocols.HELD_OUT:
        dataset = _held_out(dataset, fold)
    elif dataset.protocol is protocols.SIMPLE and judged.labels and pattern.pattern == ".*":
        dataset = replace(dataset, truth=truth.only(_first_of_first_groups(truth)))
    if count := dataset.truth.left_out:
        note = f"Queries left out because nothing is relevant to them besides themselves: {count:,}."
        dataset = replace(dataset, notes=(*dataset.notes, note))
    return dataset


def _file_inside(names: list[str], skipped: Mapping[str, str]) -> str | None:
    """A ground-truth file beside the images or their folders."""
    top = wrapper(names)
    found = [
        path
        for path in skipped
        if FILE_NAME.fullmatch(name := path.rpartition("/")[2]) and top.startswith(path.removesuffix(name))
    ]
    if len(found) > 1:
        raise InputError(f"Both {found[0]} and {found[1]} look like ground truth. Choose one with --ground-truth.")
    return found[0] if found else None


def _notes_on_gaps(judged: Judgements, images: Collection, unreadable: list[str]) -> list[str]:
    notes = []
    mentioned = set(judged.labels).union(judged.relevant, *judged.relevant.values())
    if lost := sorted(mentioned.intersection(unreadable)):
        notes.append(f"Skipped files changed the ground truth: it loses {_some(lost)}.")
    if judged.labels and (unlabelled := sorted(set(images.ids) - mentioned)):
        notes.append(f"No label for {_some(unlabelled)}. Such images are searched, and are relevant to no query.")
    sizes = Counter(label for name, label in judged.labels.items() if name in images.rows)
    if alone := sorted(repr(label) for label, size in sizes.items() if size == 1):  # often a misspelt label
        notes.append(f"Classes of one image: {_some(alone)}.")
    labelled = [
        (digest, name) for digest, name in zip(images.digests, images.ids, strict=True) if name in judged.labels
    ]
    classes = Counter(digest for digest, _ in {(digest, judged.labels[name]) for digest, name in labelled})
    if torn := [name for digest, name in labelled if classes[digest] > 1]:
        notes.append(f"Copies of one picture are in different classes, so no method can be right: {_some(torn)}.")
    return notes


def _notes_on_distractors(extra: Collection, own_digests: set[str]) -> list[str]:
    notes = [f"{len(extra):,} distractors were added."]
    if copies := sorted(name for name, digest in zip(extra.ids, extra.digests, strict=True) if digest in own_digests):
        notes.append(f"Some distractors are copies of the dataset's own images, and count as wrong: {_some(copies)}.")
    return notes


def _some(names: list[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")


def _same(judged: Judgements, labels: dict[str, str], truth: GroundTruth) -> bool:
    """Whether the judgements put each query's images in one of the benchmark's own classes, and leave none out."""
    if judged.labels:
        pairs = {(label, judged.labels.get(name)) for name, label in labels.items()}
    else:
        pairs = {(labels.get(name, ""), query) for query, names in judged.relevant.items() for name in (query, *names)}
    return len(pairs) == len(truth.names) == len(set(labels.values())) and len(truth.members) == len(labels)


def _split(images: Collection, queries: set[str]) -> tuple[Collection, Collection | None]:
    """The collection without these images, and these images."""
    if len(queries) == len(images):
        raise InputError("Every image is an outside query, which leaves nothing to search.")
    inside = images.subset(row for name, row in images.rows.items() if name not in queries)
    return inside, images.subset(images.rows[name] for name in queries) if queries else None


def _truth(judged: Judgements, images: Collection, outside: Collection | None, query: re.Pattern[str]) -> GroundTruth:
    groups: dict[Hashable, set[int]] = {}
    keys: dict[str, Hashable] = {}
    for name, label in judged.labels.items():
        if name in images.rows:
            groups.setdefault(label, set()).add(images.rows[name])
        if query.fullmatch(stem(name)):
            keys[name] = label
    firsts: dict[frozenset[int], str] = {}
    for name, relevant in judged.relevant.items():
        if outside and name in images.rows:
            raise InputError(f"{name} cannot be a query: this benchmark's queries lie outside its collection.")
        rows = {images.rows[image] for image in (name, *relevant) if image in images.rows}
        keys[name] = firsts.setdefault(frozenset(rows), name)
        groups[keys[name]] = rows
    return GroundTruth.of(
        [(name, images.rows.get(name, -1), keys[name]) for name in (outside or images).ids if name in keys], groups
    )


def _protocol(chosen: Protocol | None, benchmark: Benchmark | None, judged: Judgements, outside: bool) -> Protocol:
    if chosen is protocols.OUTSIDE and not outside:
        raise InputError(
            f"This dataset's queries are in its collection. The protocol {protocols.HELD_OUT} takes some out."
        )
    if chosen is protocols.HELD_OUT and outside:
        raise InputError("This dataset's queries are outside its collection already.")
    if protocol := chosen or (benchmark and benchmark.protocol):
        return protocol
    listed = judged.relevant
    return protocols.COUNTED if listed and all(query in listed[query] for query in listed) else protocols.IGNORED


def _first_of_first_groups(truth: GroundTruth) -> list[int]:
    firsts: dict[int, int] = {}
    for position in sorted(range(len(truth)), key=truth.ids.__getitem__):
        firsts.setdefault(truth.groups[position], position)
    return sorted(list(firsts.values())[:SIMPLE_GROUPS])


def _held_out(dataset: Dataset, fold: int) -> Dataset:
    """Every fourth query, counting through one group after another: a group of four gives one to each fold.

    Queries and groups are in the order of their pixels' hashes, so the choice does not depend on names.
    """
    dataset.require_ground_truth()
    truth, whole = dataset.truth, dataset.collection
    taken = np.argsort(truth.groups, kind="stable")[fold - 1 :: FOLDS]
    images, outside = _split(whole, {truth.ids[position] for position in taken})
    groups: dict[Hashable, list[int]] = {
        name: [images.rows[whole.ids[row]] for row in truth.group(number) if whole.ids[row] in images.rows]
        for number, name in enumerate(truth.names)
    }
    held = GroundTruth.of([(truth.ids[p], -1, truth.names[truth.groups[p]]) for p in np.sort(taken)], groups)
    note = f"Fold {fold} of {FOLDS}: {len(taken):,} queries are held out, and {len(images):,} images remain."
    return replace(
        dataset,
        collection=images,
        outside=outside,
        truth=replace(held, left_out=held.left_out + truth.left_out),
        notes=(*dataset.notes, note),
        complete=False,
    )
