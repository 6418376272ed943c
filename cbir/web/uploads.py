"""Takes in what a visitor sends. Files arrive one by one as BATCH/ROLE/PATH, and an action then claims the batch."""

import re
import secrets
import shutil
from collections.abc import AsyncIterator
from contextlib import suppress
from pathlib import Path

from PIL import Image

from cbir.web.lab import Lab
from cbir.web.searching import asking
from cbir.web.sources import Source, unused_name
from cbir.web.thumbnails import decoding
from cbir.web.view import View
from cbir.web.visit import Visit
from retrieval import archives, cache
from retrieval.errors import InputError
from retrieval.images import WORKING_SIDE, UnreadableImage, has_image_signature, load_image

_BATCH = "[0-9a-f]{1,32}"
_NAME = re.compile(rf"{_BATCH}/((query|labels|files)/[^/]+|folder(/[^/]+){{2,{archives.MAX_DEPTH}}})")


async def receive(lab: Lab, visitor_id: str, name: str, chunks: AsyncIterator[bytes]) -> None:
    visitor = lab.visitors.admit(visitor_id)
    inbox = visitor.folder / "inbox"
    if not _NAME.fullmatch(name) or "\0" in name or ".." in re.split(r"[/\\]", name):
        raise InputError(f"{name[:200]!r} cannot be the name of an upload.")
    lab.visitors.charge(visitor, 0, 1)
    size, draft = 0, inbox / f"{secrets.token_hex(8)}.partial"
    try:
        inbox.mkdir(parents=True, exist_ok=True)
        with draft.open("wb") as file:
            async for chunk in chunks:
                lab.visitors.charge(visitor, len(chunk), 0)
                size += len(chunk)
                file.write(chunk)
        (inbox / name).parent.mkdir(parents=True, exist_ok=True)
        draft.replace(inbox / name)
    except Exception as error:
        draft.unlink(missing_ok=True)
        lab.visitors.charge(visitor, -size, -1)
        if isinstance(error, OSError):
            raise InputError(f"Cannot store {Path(name).name[:200]}: {error.strerror}.") from error
        raise


def claim_query(visit: Visit, fields: View) -> View:
    batch = _claim(visit, fields)
    try:
        file = next(batch.glob("query/*"), None)
        if file is None:
            raise InputError("Choose an image to search with.")
        digest = query_digest(visit, file)
    except InputError:
        _discard(visit, batch)
        raise
    visit.visitor.queries[digest] = file
    return View.parse(asking(visit.view, None)).changed(upload=digest)


def query_digest(visit: Visit, file: Path) -> str:
    """That of its pixels, if it is an image within the limits."""
    try:
        if reason := _too_large(visit, file):
            raise UnreadableImage(file.name, reason)
        with decoding:
            return cache.digest(load_image(file, WORKING_SIDE))
    except UnreadableImage as error:
        raise UnreadableImage(file.name, error.reason) from error  # without the server's path


def claim_collection(visit: Visit, fields: View) -> View:
    batch = _claim(visit, fields)
    labels = next(map(str, batch.glob("labels/*")), None)
    try:
        if labels and len(list(batch.iterdir())) == 1 and visit.source.owner:
            name, folder, skipped = visit.source.name, Path(visit.source.location), visit.source.skipped
        else:
            title, folder, skipped = _images(visit, batch)
            name = unused_name(title, visit.sources)
    except InputError:
        _discard(visit, batch)
        raise
    source = Source(name, str(folder), labels, owner=visit.visitor.id, skipped=skipped)
    visit.visitor.sources = visit.visitor.sources | {name: source}
    return visit.view.only("tab", "config").changed(dataset=name)


def _claim(visit: Visit, fields: View) -> Path:
    """Move a batch out of the inbox, so that nothing can be added to it once it has been checked."""
    name, folder = fields.get("batch"), visit.visitor.folder
    if not re.fullmatch(_BATCH, name) or not (folder / "inbox" / name).is_dir() or (folder / name).exists():
        raise InputError("No file arrived. Choose some first, and allow this site's cookie.")
    return (folder / "inbox" / name).rename(folder / name)


def _images(visit: Visit, batch: Path) -> tuple[str, Path, dict[str, str]]:
    """A name for the batch's images, their folder, and the files that were left out of it."""
    files, folders = list(batch.glob("files/*")), list(batch.glob("folder/*"))
    if bool(files) + len(folders) != 1:
        raise InputError("Choose one of a zip, some images or a folder.")
    title, folder, skipped = (folders[0].name, folders[0], {}) if folders else ("upload", batch / "files", {})
    if len(files) == 1 and not _is_image(files[0]):
        title, folder = files[0].name.partition(".")[0], batch / "unpacked"
        skipped = _unpack(visit, files[0], folder)
    if visit.lab.public:  # in private, the loader's own limit applies
        for file in _files_under(folder):
            if reason := _too_large(visit, file):
                skipped[file.relative_to(folder).as_posix()] = reason
                file.unlink()
    return title, folder, skipped


def _unpack(visit: Visit, archive: Path, folder: Path) -> dict[str, str]:
    visitor, limits, visitors = visit.visitor, visit.limits, visit.lab.visitors
    # All that is left of the allowance is reserved, so that two archives cannot both spend it.
    size, count = limits.upload_bytes - visitor.used_bytes, limits.upload_files - visitor.used_files
    visitors.charge(visitor, size, count)
    try:
        skipped = archives.extract(archive, folder, max_files=count + 1, max_bytes=size + archive.stat().st_size)
        _discard(visit, archive.parent)
    finally:
        unpacked = _files_under(folder)
        visitors.charge(visitor, sum(file.stat().st_size for file in unpacked) - size, len(unpacked) - count)
    return skipped


def _discard(visit: Visit, folder: Path) -> None:
    files = _files_under(folder)
    visit.lab.visitors.charge(visit.visitor, -sum(file.stat().st_size for file in files), -len(files))
    shutil.rmtree(folder)


def _files_under(folder: Path) -> list[Path]:
    return [path for path in folder.rglob("*") if path.is_file()]


def _is_image(file: Path) -> bool:
    with file.open("rb") as content:
        return has_image_signature(content)


def _too_large(visit: Visit, file: Path) -> str | None:
    # Whatever else is wrong with the file, the loader will name it.
    with suppress(Exception):
        if _is_image(file):
            with Image.open(file) as image:
                if image.width * image.height > visit.limits.pixels:
                    return f"too large; this app's limit is {visit.limits.pixels // 10**6} megapixels"
    return None
