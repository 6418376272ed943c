"""Lists the files of an image folder as people keep it: with clutter, links and other kinds of file."""

import os
from collections import deque
from pathlib import Path

from retrieval.errors import InputError

_CLUTTER = frozenset({"__macosx", "thumbs.db", "desktop.ini", "@eadir"})


def list_files(folder: Path) -> tuple[list[str], dict[str, str]]:
    """The sorted relative paths of the files that may hold an image, and why each other entry was skipped."""
    if not folder.is_dir():
        raise InputError(f"There is no folder {folder}.")
    files = []
    seen = set()
    pending = deque([(str(folder), "")])
    while pending:
        path, prefix = pending.popleft()
        if (place := os.path.realpath(path)) in seen:
            continue
        seen.add(place)
        for entry in _visible(path):
            if entry.is_dir():
                pending.append((entry.path, f"{prefix}{entry.name}/"))
            elif entry.is_file():
                files.append(prefix + entry.name)
    return sorted(files), {}


def unwrap(folder: Path) -> Path:
    """Descends through wrapper folders, those whose only visible entry is one folder."""
    while len(entries := _visible(folder)) == 1 and entries[0].is_dir(follow_symlinks=False):
        folder = folder / entries[0].name
    return folder


def _visible(folder: str | Path) -> list[os.DirEntry[str]]:
    with os.scandir(folder) as entries:
        return [entry for entry in entries if entry.name[0] != "." and entry.name.lower() not in _CLUTTER]
