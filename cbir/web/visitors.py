"""What belongs to one visitor: a private folder with their uploads and everything computed from them."""

import shutil
import tempfile
import threading
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from cbir.web.jobs import Job, Jobs
from cbir.web.limits import MB, Limits
from cbir.web.sources import Source
from eval.result import Result
from retrieval import cache
from retrieval.errors import InputError

MAX_VISITORS = 500
"""With uploads or jobs. Those who only look cost nothing."""
TIDY_SECONDS = 60
_API_UPLOAD_SECONDS = 300
_ORPHANED_SECONDS = 3600


@dataclass(eq=False)
class Visitor:
    id: str
    folder: Path
    sources: dict[str, Source] = field(default_factory=dict)
    queries: dict[str, Path] = field(default_factory=dict)
    """Uploaded query files, by the digest of their pixels."""
    jobs: dict[str, Job] = field(default_factory=dict)
    """Their latest sweep and download."""
    swept: tuple[str, list[Result]] = ("", [])
    """The version of the collection that the sweep is of, and its results so far."""
    used_bytes: int = 0
    used_files: int = 0
    seen: float = field(default_factory=time.monotonic)

    @property
    def cache(self) -> Path:
        return self.folder / "cache"


class Visitors:
    def __init__(self, limits: Limits, jobs: Jobs) -> None:
        self._limits, self._jobs = limits, jobs
        self._known: dict[str, Visitor] = {}
        self._lock = threading.Lock()
        home = cache.folder() / "uploads"
        home.mkdir(parents=True, exist_ok=True)
        self.root = Path(tempfile.mkdtemp(dir=home)).resolve()
        self.api_uploads = self.root / "api"

    def find(self, visitor_id: str) -> Visitor:
        """A stranger gets an empty record, which is not kept."""
        visitor = self._known.get(visitor_id) or Visitor(visitor_id, self.root / visitor_id)
        visitor.seen = time.monotonic()
        return visitor

    def admit(self, visitor_id: str) -> Visitor:
        with self._lock:
            if visitor_id not in self._known and len(self._known) >= MAX_VISITORS:
                raise InputError("The app has too many visitors to take more work. Try again later.")
            return self._known.setdefault(visitor_id, self.find(visitor_id))

    def charge(self, visitor: Visitor, size: int, files: int) -> None:
        """Count something against the visitor's allowance, or refuse it. Negative amounts give it back."""
        limits = self._limits
        with self._lock:
            if visitor.used_bytes + size > limits.upload_bytes or visitor.used_files + files > limits.upload_files:
                allowed = f"{limits.upload_files:,} files and {limits.upload_bytes / MB:,g} MB"
                raise InputError(f"Your uploads would pass the limit of {allowed}. Delete them under Collections.")
            if sum(other.used_bytes for other in self._known.values()) + size > limits.all_upload_bytes:
                raise InputError("The app has no room for more uploads. Try again later.")
            visitor.used_bytes += size
            visitor.used_files += files

    def dismiss(self, visitor: Visitor) -> None:
        """Delete all that they uploaded, and all that came of it."""
        with self._lock:
            self._known.pop(visitor.id, None)
        for job in self._jobs.forget(visitor.id):
            job.finished.wait(5)  # one that outlasts this leaves a folder that `tidy` deletes
        shutil.rmtree(visitor.folder, ignore_errors=True)

    def tidy(self) -> None:
        for visitor in list(self._known.values()):
            if time.monotonic() - visitor.seen > self._limits.idle_seconds:
                self.dismiss(visitor)
                continue
            with cache.located(visitor.cache), suppress(OSError):
                if cache.stages_file().stat().st_size > self._limits.upload_bytes:
                    cache.clear()
        self.root.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.root.touch()
        _delete_older(list(self.api_uploads.glob("*")), _API_UPLOAD_SECONDS)
        _delete_older([f for f in self.root.iterdir() if f != self.api_uploads and f.name not in self._known], 1)
        _delete_older([f for f in self.root.parent.iterdir() if f != self.root], _ORPHANED_SECONDS)  # of killed apps

    def close(self) -> None:
        shutil.rmtree(self.root, ignore_errors=True)


def _delete_older(entries: list[Path], seconds: float) -> None:
    for entry in entries:
        with suppress(OSError):
            if time.time() - entry.stat().st_mtime > seconds:
                shutil.rmtree(entry) if entry.is_dir() else entry.unlink()
