"""The stage cache: one SQLite file of checksummed values, keyed by content.

Nothing in it is needed. A damaged entry is a miss, a damaged file is started afresh, and a full disk only
costs the time to compute things again.
"""

import logging
import os
import shutil
import sqlite3
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from contextvars import ContextVar
from pathlib import Path

import numpy as np
import platformdirs
import safetensors.numpy
import xxhash

from retrieval.errors import InputError
from retrieval.registry import State

DEFAULT_LIMIT_GB = 10
_LARGEST_VALUE = 900_000_000  # SQLite refuses a billion bytes
_KEYS_PER_QUERY = 500
_NOT_DAMAGE = ("SQLITE_FULL", "SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_IOERR", "SQLITE_CANTOPEN", "SQLITE_READONLY")

_log = logging.getLogger(__name__)
_chosen_folder: ContextVar[Path | None] = ContextVar("cache_folder", default=None)


def folder() -> Path:
    """`CBIR_CACHE`, or the platform's cache folder."""
    return _chosen_folder.get() or Path(os.environ.get("CBIR_CACHE") or platformdirs.user_cache_dir("cbir-lab"))


@contextmanager
def located(place: Path) -> Iterator[None]:
    """Use the cache in `place` for work started in this block."""
    token = _chosen_folder.set(place)
    try:
        yield
    finally:
        _chosen_folder.reset(token)


def digest(*parts: object) -> str:
    """A 128-bit fingerprint of arrays, by shape and content, and of anything else by its `repr`."""
    hasher = xxhash.xxh3_128()
    for part in parts:
        if isinstance(part, np.ndarray):
            hasher.update(f"{part.dtype.char}{part.shape}".encode())
            hasher.update(np.ascontiguousarray(part).data)
        else:
            hasher.update(f"{part!r},".encode())
    return hasher.hexdigest()


def read(keys: Sequence[str]) -> dict[str, bytes]:
    """The intact values among these keys."""
    found = {}
    with _database() as database:
        for start in range(0, len(keys), _KEYS_PER_QUERY):
            some = [key.encode() for key in keys[start : start + _KEYS_PER_QUERY]]
            query = f"SELECT key, checksum, value FROM entries WHERE key IN ({','.join('?' * len(some))})"
            for key, checksum, value in database.execute(query, some):
                if isinstance(key, bytes) and isinstance(value, bytes) and checksum == _checksum(key, value):
                    found[key.decode()] = value
    return found


def write(values: Mapping[str, bytes]) -> None:
    """Store values in one transaction, then drop the oldest entries if the cache is over its limit."""
    rows = [(key.encode(), _checksum(key.encode(), v), v) for key, v in values.items() if len(v) < _LARGEST_VALUE]
    if not rows:
        return
    with _database() as database:
        database.executemany("INSERT OR REPLACE INTO entries VALUES (?, ?, ?)", rows)
        while _bytes_in_use(database) > limit():
            oldest = "SELECT rowid FROM entries ORDER BY rowid LIMIT (SELECT count(*) / 10 + 1 FROM entries)"
            if not database.execute(f"DELETE FROM entries WHERE rowid IN ({oldest})").rowcount:
                break


@contextmanager
def batched() -> Iterator[Callable[[Mapping[str, bytes]], None]]:
    """Yield a `write` that commits about once a second, so that an interruption loses little."""
    waiting: dict[str, bytes] = {}
    due = time.monotonic() + 1

    def store(values: Mapping[str, bytes]) -> None:
        nonlocal due
        waiting.update(values)
        if time.monotonic() > due:
            write(waiting)
            waiting.clear()
            due = time.monotonic() + 1

    try:
        yield store
    finally:
        write(waiting)


def recall(key: str) -> State:
    """The arrays stored under `key`; empty if there are none."""
    stored = read([key])
    return safetensors.numpy.load(stored[key]) if stored else {}


def keep(key: str, state: State) -> State:
    """Store arrays, and return them as `recall` would."""
    state = {name: np.ascontiguousarray(array) for name, array in state.items()}
    if state:
        write({key: safetensors.numpy.save(state)})
    return state


def remember(key: str, compute: Callable[[], State]) -> State:
    return recall(key) or keep(key, compute())


def limit() -> int:
    """The most bytes that stages may take, and again that indexes may: `CBIR_CACHE_LIMIT_GB`, or 10 GB."""
    chosen = os.environ.get("CBIR_CACHE_LIMIT_GB") or DEFAULT_LIMIT_GB
    try:
        return int(float(chosen) * 1e9)
    except (ValueError, OverflowError) as error:
        raise InputError(f"CBIR_CACHE_LIMIT_GB must be a number, not {chosen!r}.") from error


def stages_file() -> Path:
    return folder() / "stages.sqlite"


def indexes_folder() -> Path:
    """Where the command line keeps the index of each folder that it has searched."""
    return folder() / "indexes"


def trim_indexes() -> None:
    """Delete the least recently written indexes that exceed the limit, never the newest."""
    files = sorted(((file.stat(), file) for file in indexes_folder().glob("*.cbir")), key=lambda f: -f[0].st_mtime)
    totals = np.cumsum([status.st_size for status, _ in files])
    for total, (_, file) in zip(totals[1:], files[1:], strict=True):
        if total > limit():
            file.unlink(missing_ok=True)


def clear() -> None:
    """Delete what can be computed again. Downloaded datasets and saved results stay."""
    stages_file().unlink(missing_ok=True)
    shutil.rmtree(indexes_folder(), ignore_errors=True)


def _checksum(key: bytes, value: bytes) -> bytes:
    return xxhash.xxh3_64_digest(value, seed=xxhash.xxh3_64_intdigest(key))


def _bytes_in_use(database: sqlite3.Connection) -> int:
    pages, free, size = (
        database.execute(f"PRAGMA {name}").fetchone()[0] for name in ("page_count", "freelist_count", "page_size")
    )
    return (pages - free) * size


@contextmanager
def _database() -> Iterator[sqlite3.Connection]:
    """One transaction. If SQLite fails midway, the rest of the block is abandoned and the work goes on."""
    with closing(_connect()) as database:
        try:
            with database:
                yield database
        except (sqlite3.DatabaseError, UnicodeDecodeError) as error:
            _recover(error)


def _connect() -> sqlite3.Connection:
    try:
        folder().mkdir(parents=True, exist_ok=True)
        return _with_table(sqlite3.connect(stages_file(), timeout=60))
    except (sqlite3.DatabaseError, UnicodeDecodeError, OSError) as error:
        _recover(error)
        return _with_table(sqlite3.connect(":memory:"))


def _with_table(database: sqlite3.Connection) -> sqlite3.Connection:
    try:
        # The journal still guards against a killed process, and the checksums against a power cut.
        database.execute("PRAGMA synchronous = OFF")
        database.execute("CREATE TABLE IF NOT EXISTS entries (key BLOB UNIQUE, checksum BLOB, value BLOB)")
    except BaseException:
        database.close()
        raise
    return database


def _recover(error: Exception) -> None:
    if isinstance(error, OSError) or getattr(error, "sqlite_errorname", "").startswith(_NOT_DAMAGE):
        _log.warning("The cache in %s cannot be used, so work will be repeated: %s", folder(), error)
    else:
        _log.warning("The cache in %s was damaged and has been started afresh.", folder())
        stages_file().unlink(missing_ok=True)
