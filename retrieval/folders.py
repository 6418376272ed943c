"""Lists the files of an image folder as people keep it: with clutter, links and other kinds of file."""

import heapq
import os
import sys
from pathlib import Path

from retrieval.errors import InputError
from retrieval.images import NOT_AN_IMAGE, has_image_signature

_CLUTTER = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir"})
# Files with these endings are listed unopened, which keeps a large folder quick. The others' first bytes decide.
_USUAL_ENDINGS = (".jpg", ".jpeg", ".png", ".heic", ".avif", ".webp", ".tif", ".tiff", ".gif", ".bmp", ".ppm", ".pgm")


def list_files(folder: Path) -> tuple[list[str], dict[str, str]]:
    """The sorted relative paths of the files that may hold an image, and why each other visible entry was skipped."""
    root = Path(folder).resolve()
    files: list[str] = []
    skipped: dict[str, str] = {}
    seen = set()
    # Folders behind the fewest links come first, so one that is reached twice is listed by its real place.
    pending = [(0, "", root)]
    while pending:
        links, prefix, place = heapq.heappop(pending)
        if place in seen:
            continue
        seen.add(place)
        try:
            entries = _visible_entries(place)
        except OSError as error:
            if not prefix:  # trouble with the folder itself is an error, where trouble inside it is a skip
                cause = str(error.strerror).lower()
                raise InputError(f"Cannot read the folder {_printable(str(folder))}: {cause}.") from error
            skipped[prefix.removesuffix("/")] = f"unreadable folder ({error.strerror})"
            continue
        for entry in entries:
            path = prefix + entry.name
            if reason := _reason_to_skip(entry):
                skipped[_printable(path)] = reason
            elif not entry.is_dir():
                files.append(path)
            else:
                target = Path(entry.path).resolve()
                # A link that leads upwards is a loop, and would also drag in all the folder's neighbours.
                if not (place.is_relative_to(target) or root.is_relative_to(target)):
                    heapq.heappush(pending, (links + entry.is_symlink(), f"{path}/", target))
    return sorted(files), dict(sorted(skipped.items()))


def _visible_entries(folder: Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if entry.name[0] != "." and entry.name.lower() not in _CLUTTER]


def _reason_to_skip(entry: os.DirEntry[str]) -> str | None:
    if not entry.name.isascii() and _printable(entry.name) != entry.name:
        return f"its name is not valid {sys.getfilesystemencoding().upper()}; rename it"
    if entry.is_symlink() and not os.path.exists(entry):  # noqa: PTH110 (Path.exists can raise)
        return "broken link"
    if not entry.is_file():
        return None if entry.is_dir() else "not a regular file"
    if entry.name.lower().endswith(_USUAL_ENDINGS):
        return None
    try:
        with Path(entry.path).open("rb") as file:
            return None if has_image_signature(file) else NOT_AN_IMAGE
    except OSError as error:
        return f"unreadable file ({error.strerror})"


def _printable(path: str) -> str:
    return os.fsencode(path).decode(errors="backslashreplace")
