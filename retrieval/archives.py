"""Unpacks a zip or tar archive, whole or not at all, after checking everything that it lists."""

import gzip
import io
import re
import shutil
import stat
import tarfile
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import Any, Literal, NamedTuple

import charset_normalizer

from retrieval.errors import InputError

MAX_FILES = 200_000
MAX_BYTES = 20 * 10**9
MAX_DEPTH = 50

_DAMAGE = (zipfile.BadZipFile, tarfile.TarError, gzip.BadGzipFile, zlib.error, EOFError, ValueError, RuntimeError)
_ZIP_RECORD = b"PK\1\2"
_ZIP_UTF8_FLAG = 0x800
# What Windows uses for zip names: Western, Cyrillic, Japanese, simplified Chinese, Korean, traditional Chinese.
_CODE_PAGES = ["cp850", "cp866", "cp932", "gbk", "cp949", "cp950"]


class _Member(NamedTuple):
    name: bytes
    kind: Literal["file", "folder", "link", "special file"]
    size: int
    open: Callable[[], Any]


class _Refused(Exception):
    """The reason for refusing an archive, to which `extract` adds its name."""


class _ListingGuard(io.BufferedReader):
    """Bounds what is read while listing: zipfile and tarfile load whatever amount of it an archive claims."""

    def __init__(self, stream: Any, max_files: int, bytes_per_file: int) -> None:
        super().__init__(stream)
        self.max_files = max_files
        self.allowance = 2**18 + max_files * bytes_per_file
        self.listing = True

    def read(self, size: int | None = -1) -> bytes:
        if not self.listing:
            return super().read(size)
        self.allowance -= max(size or 0, 0)
        if self.allowance < 0 or (data := super().read(size)).count(_ZIP_RECORD) > 2 * self.max_files:
            raise _Refused(f"it lists more than the limit of {self.max_files:,} files")
        return data


def extract(
    archive: Path, destination: Path, *, max_files: int = MAX_FILES, max_bytes: int = MAX_BYTES
) -> dict[str, str]:
    """Unpacks a zip, tar or tar.gz into a new or empty folder. Returns why each member left out was left out."""
    try:
        if destination.exists() and any(destination.iterdir()):
            raise _Refused(f"{destination} is not empty")
        with ExitStack() as stack:
            members = _within_limits(_list(archive, stack, max_files), max_files, max_bytes)
            files, skipped = _plan(members)
            _write(files, destination)
    except _Refused as error:
        raise InputError(f"Cannot unpack {archive.name}: {error}.") from None
    except _DAMAGE as error:
        raise InputError(f"Cannot unpack {archive.name}: it is damaged or incomplete.") from error
    except OSError as error:
        raise InputError(f"Cannot unpack {archive.name}: {str(error.strerror or error).lower()}.") from error
    return skipped


def _list(archive: Path, stack: ExitStack, max_files: int) -> Iterator[_Member]:
    file = stack.enter_context(archive.open("rb"))
    start = file.read(tarfile.BLOCKSIZE)
    file.seek(0)
    if start.startswith(b"\x1f\x8b"):
        return _list_tar(stack.enter_context(_ListingGuard(gzip.GzipFile(fileobj=file), max_files, 2048)))
    if start[257:262] == b"ustar":
        return _list_tar(stack.enter_context(_ListingGuard(file, max_files, 2048)))
    if start.startswith(b"PK"):
        return _list_zip(stack.enter_context(_ListingGuard(file, max_files, 512)))
    raise _Refused("it is not a zip, tar or tar.gz archive")


def _list_zip(stream: _ListingGuard) -> Iterator[_Member]:
    archive = zipfile.ZipFile(stream)
    for info in archive.infolist():
        if _ZIP_RECORD in info.comment or _ZIP_RECORD in info.extra:  # a damaged length has swallowed the next entries
            raise zipfile.BadZipFile
        if info.flag_bits & 1:
            raise _Refused("it is encrypted; zip it again without a password")
        if info.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):  # others inflate without bound
            raise _Refused("it uses an unusual compression method; zip it again with Deflate")
        mode = info.external_attr >> 16
        name = info.orig_filename.encode("utf-8" if info.flag_bits & _ZIP_UTF8_FLAG else "cp437")
        member = _Member(name, "file", info.file_size, partial(archive.open, info))
        if info.filename.endswith(("/", "\\")) or (stat.S_ISDIR(mode) and not info.file_size):
            yield member._replace(kind="folder")
        elif stat.S_IFMT(mode) in (0, stat.S_IFREG):
            yield member
        else:
            yield member._replace(kind="link" if stat.S_ISLNK(mode) else "special file")
    stream.listing = False


def _list_tar(stream: _ListingGuard) -> Iterator[_Member]:
    archive = tarfile.TarFile(fileobj=stream, encoding="utf-8")
    for info in archive:
        name = info.name.encode(errors="surrogateescape")
        member = _Member(name, "file", info.size, partial(archive.extractfile, info))
        if info.isfile():
            yield member
        elif info.isdir():
            yield member._replace(kind="folder")
        else:
            yield member._replace(kind="link" if info.issym() or info.islnk() else "special file")
    # tarfile takes a damaged or missing header for the end, and gzip compares its checksum only at the true end.
    if not stream.read(tarfile.BLOCKSIZE):
        raise EOFError
    while padding := stream.read(tarfile.RECORDSIZE):
        if any(padding):
            raise tarfile.ReadError
    stream.listing = False


def _within_limits(members: Iterable[_Member], max_files: int, max_bytes: int) -> list[_Member]:
    kept = []
    total = 0
    for member in members:
        if member.kind != "folder":
            kept.append(member)
        total += member.size
        if len(kept) > max_files:
            raise _Refused(f"it lists more than the limit of {max_files:,} files")
        if total > max_bytes:
            raise _Refused(f"it unpacks to more than the limit of {max_bytes / 10**6:,g} MB")
    return kept


def _plan(members: list[_Member]) -> tuple[dict[str, _Member], dict[str, str]]:
    files = {}
    skipped = {}
    for name, member in zip(_decoded([member.name for member in members]), members, strict=True):
        path = _inner_path(name)
        if member.kind != "file":
            skipped[path] = f"a {member.kind} in the archive"
        elif path in files:
            raise _Refused(f"it holds {path!r} twice")
        else:
            files[path] = member
    return files, skipped


def _decoded(names: list[bytes]) -> list[str]:
    """Names that are not UTF-8 share one unstated code page, which is guessed from all of them together."""
    legacy = {name for name in names if name.decode(errors="ignore").encode() != name}
    text = b" ".join(sorted(legacy)).replace(b"/", b" ") + b" "
    # Repeated, since the detector weighs letter frequencies only in text of some length.
    guess = charset_normalizer.from_bytes(text * (1 + 1000 // len(text)), cp_isolation=_CODE_PAGES).best()
    code_page = guess.encoding if guess else _CODE_PAGES[0]
    return [name.decode(code_page if name in legacy else "utf-8") for name in names]


def _inner_path(name: str) -> str:
    path = name.replace("\\", "/")
    parts = [part for part in path.split("/") if part not in ("", ".")]
    if not parts or ".." in parts or re.match("/|[A-Za-z]:/", path) or any(Path(part).drive for part in parts):
        raise _Refused(f"the path {name[:200]!r} leads outside it")
    if len(parts) > MAX_DEPTH:
        raise _Refused(f"its folders are nested deeper than the limit of {MAX_DEPTH}")
    return "/".join(parts)


def _write(files: dict[str, _Member], destination: Path) -> None:
    destination.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(dir=destination.parent, prefix=".unpacking-") as scratch:
        staging = Path(scratch, "files")
        staging.mkdir()
        for path, member in files.items():
            try:
                (staging / path).parent.mkdir(parents=True, exist_ok=True)
                with member.open() as source, (staging / path).open("xb") as target:
                    shutil.copyfileobj(source, target)
            except FileExistsError, NotADirectoryError:  # a file and a folder, or letter case on some systems
                raise _Refused(f"{path!r} clashes with another name in it") from None
        if destination.exists():
            destination.rmdir()
        staging.rename(destination)
