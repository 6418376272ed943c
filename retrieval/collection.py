"""A set of image files, known by their pixels."""

import json
import os
import time
from bisect import bisect_left, bisect_right
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, partial
from itertools import chain
from pathlib import Path

import numpy as np
import xxhash

from retrieval import cache, parallel
from retrieval.errors import InputError
from retrieval.folders import list_files
from retrieval.images import WORKING_SIDE, UnreadableImage, load_image

IMAGES_PER_BLOCK = 16
_LOADER = ("loader", 2, WORKING_SIDE)  # change the number whenever a file would load as other pixels
_UNREADABLE = "!"  # starts the reason that stands in place of a digest
_SETTLED_NS = 2_000_000_000  # a file changed more recently could change again within one tick of its clock

type OnDecode = Callable[[list[np.ndarray], list[str]], dict[str, bytes]]
"""Given freshly decoded images and their digests, returns cache entries; it spares a second decode."""


@dataclass(frozen=True, eq=False)
class Collection:
    """Images in a fixed order that follows their pixels, so that nothing computed from it depends on file names."""

    ids: list[str]
    paths: list[str]
    digests: list[str]
    folder: Path | None = None
    skipped: dict[str, str] = field(default_factory=dict)
    """Files that are not images, with the reason."""

    @classmethod
    def of(cls, images: Iterable[tuple[str, str, str]], folder: Path | None, skipped: Mapping[str, str]) -> Collection:
        """From (id, path, digest) in any order."""
        ordered = sorted(images, key=lambda image: (image[2], xxhash.xxh3_64_intdigest(image[0].encode())))
        ids, paths, digests = ([image[part] for image in ordered] for part in range(3))
        return cls(ids, paths, digests, folder, dict(skipped))

    def __len__(self) -> int:
        return len(self.ids)

    @cached_property
    def fingerprint(self) -> str:
        return cache.digest(self.digests)

    @cached_property
    def rows(self) -> dict[str, int]:
        """The position of each id."""
        return {image_id: row for row, image_id in enumerate(self.ids)}

    def row_of(self, image_id: str) -> int:
        if image_id not in self.rows:
            raise InputError(f"The collection has no image {image_id!r}.")
        return self.rows[image_id]

    def rows_with(self, digest: str) -> range:
        """The images that have exactly these pixels."""
        return range(bisect_left(self.digests, digest), bisect_right(self.digests, digest))

    def subset(self, rows: Iterable[int]) -> Collection:
        return Collection.of(((self.ids[r], self.paths[r], self.digests[r]) for r in rows), self.folder, self.skipped)

    def joined(self, other: Collection, prefix: str) -> Collection:
        """Both collections as one, with `prefix` before the ids of `other`."""
        added = [prefix + image_id for image_id in other.ids]
        if clash := next((image_id for image_id in added if image_id in self.rows), None):
            raise InputError(f"Both collections have an image called {clash!r}.")
        images = zip(self.ids + added, self.paths + other.paths, self.digests + other.digests, strict=True)
        return Collection.of(images, None, self.skipped | {prefix + name: why for name, why in other.skipped.items()})


def open_collection(folder: str | os.PathLike[str], on_decode: OnDecode | None = None) -> Collection:
    """Find the images under a folder. Only files that are new or changed since the last time are read."""
    root = Path(folder).expanduser().resolve()
    names, skipped = list_files(root)
    paths = {name: f"{root}{os.sep}{name}" for name in names}
    outcomes = _outcomes(root, list(paths.values()), on_decode)
    images = []
    for name, path in paths.items():
        if outcomes[path].startswith(_UNREADABLE):
            skipped[name] = outcomes[path].removeprefix(_UNREADABLE)
        else:
            images.append((name, path, outcomes[path]))
    if not images:
        examples = "".join(f" {name}: {reason}." for name, reason in list(skipped.items())[:3])
        raise InputError(f"There is no readable image in {folder}.{examples}")
    return Collection.of(images, root, dict(sorted(skipped.items())))


def load_unchanged(path: str, digest: str) -> np.ndarray:
    """A collection's image at working size. Other pixels would be cached under the wrong key, so they are refused."""
    image = load_image(path, WORKING_SIDE)
    if cache.digest(image) != digest:
        raise InputError(f"{Path(path).name} has changed since its folder was read. Try again.")
    return image


def _outcomes(root: Path, paths: list[str], on_decode: OnDecode | None) -> dict[str, str]:
    """Each file's pixel digest, or the reason why it has none."""
    listing_key = cache.digest(_LOADER, str(root))
    known = json.loads(cache.read([listing_key]).get(listing_key, b"{}"))
    stamps = {path: _stamp(path) for path in paths}
    outcomes = {path: known[stamp] for path, stamp in stamps.items() if stamp in known}
    changed = [path for path in paths if path not in outcomes]
    outcomes |= _read(changed, on_decode)
    listing = {stamp: outcomes[path] for path, stamp in stamps.items() if stamp and outcomes[path][0] != _UNREADABLE}
    if listing != known:
        cache.write({listing_key: json.dumps(listing).encode()})
    return outcomes


def _stamp(path: str) -> str | None:
    """Something that any write to the file changes, even one that restores its date. Windows has nothing such."""
    try:
        status = os.stat(path)  # noqa: PTH116 - a Path for each of 100,000 files costs more than the call
    except OSError:
        return None
    if os.name == "nt" or time.time_ns() - status.st_ctime_ns < _SETTLED_NS:
        return None
    return f"{path} {status.st_ino} {status.st_size} {status.st_mtime_ns} {status.st_ctime_ns}"


def _read(paths: list[str], on_decode: OnDecode | None) -> dict[str, str]:
    """Outcomes by the files' bytes where the cache knows them, as after a rename, and otherwise by decoding."""
    hashed = parallel.run(_file_keys, parallel.blocks(paths, 256), "Checking files")
    keys = dict(zip(paths, chain.from_iterable(hashed), strict=True))
    known = cache.read(list(keys.values()))
    outcomes = {path: known[key].decode() for path, key in keys.items() if key in known}
    work = parallel.blocks([path for path in paths if path not in outcomes], IMAGES_PER_BLOCK)
    with cache.batched() as store:
        for decoded, entries in parallel.run(partial(_decode, on_decode), work, "Reading images", portable=True):
            outcomes |= decoded
            store(entries)
    return outcomes


def _file_keys(paths: Sequence[str]) -> list[str]:
    return [_file_key(path) for path in paths]


def _file_key(path: str) -> str:
    hasher = xxhash.xxh3_128(repr(_LOADER).encode())
    with suppress(OSError), open(path, "rb", buffering=0) as file:  # noqa: PTH123
        while chunk := file.read(1 << 16):
            hasher.update(chunk)
    return hasher.hexdigest()


def _decode(on_decode: OnDecode | None, paths: Sequence[str]) -> tuple[dict[str, str], dict[str, bytes]]:
    outcomes, entries, images, digests = {}, {}, [], []
    for path in paths:
        key = _file_key(path)
        try:
            image = load_image(path, WORKING_SIDE)
        except UnreadableImage as error:
            outcomes[path] = _UNREADABLE + error.reason
            continue
        outcomes[path] = cache.digest(image)
        if key == _file_key(path):  # or it was rewritten while being decoded
            entries[key] = outcomes[path].encode()
        images.append(image)
        digests.append(outcomes[path])
    return outcomes, entries | (on_decode(images, digests) if on_decode and images else {})
