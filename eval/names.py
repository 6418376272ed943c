"""Matches the image names that a ground-truth file gives to a folder's files."""

import posixpath
import unicodedata
from collections.abc import Callable, Sequence
from functools import cached_property
from urllib.parse import unquote

from eval.layout import named_as_image, wrapper
from retrieval.errors import InputError


class ImageNames:
    """Finds a file despite letter case, backslashes, a missing or other ending, and more or fewer leading folders."""

    def __init__(self, ids: Sequence[str]) -> None:
        self._ids = ids
        self._exact = set(ids)
        self._wrapper_depth = wrapper(ids).count("/")

    def matches(self, name: str) -> list[str]:
        """The files that fit the name most closely."""
        path = _path(name)
        if exact := [spelling for spelling in (name, path, unquote(name)) if spelling in self._exact]:
            return exact[:1]
        key = _key(unquote(path) if "%20" in path else path)
        found = self._by_path.find(key) or self._by_stem.find(key)
        return found or (self._by_stem.find(_without_ending(key)) if named_as_image(key) else [])

    def resolve(self, name: str, line: int) -> str:
        found = self.matches(name)
        if not found:
            raise InputError(f"line {line}: {name[:200]!r} matches no image in the folder.")
        if len(found) > 1:
            first, second = sorted(found)[:2]
            raise InputError(f"line {line}: {name!r} could be {first!r} or {second!r}. Give its whole path.")
        return found[0]

    @cached_property
    def _by_path(self) -> _Tails:
        return _Tails(self._ids, _key, self._wrapper_depth)

    @cached_property
    def _by_stem(self) -> _Tails:
        return _Tails(self._ids, lambda image_id: _without_ending(_key(image_id)), self._wrapper_depth)


class _Tails:
    """A name may lack leading folders, or have more than the file's path. It may not have different ones."""

    def __init__(self, ids: Sequence[str], key: Callable[[str], str], wrapper_depth: int) -> None:
        self._whole: dict[str, list[str]] = {}
        self._partial: dict[str, list[str]] = {}
        for image_id in ids:
            for depth, tail in enumerate(_tails(key(image_id))):
                (self._whole if depth <= wrapper_depth else self._partial).setdefault(tail, []).append(image_id)

    def find(self, key: str) -> list[str]:
        longer = (self._whole[tail] for tail in _tails(key) if tail in self._whole)
        return self._whole.get(key) or self._partial.get(key) or next(longer, [])


def _tails(path: str) -> list[str]:
    parts = path.split("/")[-100:]
    return ["/".join(parts[start:]) for start in range(len(parts))]


def _path(name: str) -> str:
    return "/".join(part for part in name.strip().replace("\\", "/").split("/") if part not in ("", "."))


def _key(path: str) -> str:
    return " ".join(unicodedata.normalize("NFKC", path).casefold().split())


def _without_ending(path: str) -> str:
    return posixpath.splitext(path)[0]
