"""Runs the app in a process of its own, and visits it over HTTP or in Chromium. The tests use this too."""

import re
import secrets
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cached_property
from html import unescape
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple
from urllib.parse import urlencode

import httpx

_ROOT = Path(__file__).parents[1]
_LONGEST_WAIT = 600


class App(NamedTuple):
    url: str
    pid: int


@contextmanager
def running(*arguments: str | Path, script: Path = _ROOT / "app.py") -> Iterator[App]:
    """Serve on a free port of the loopback address. A traceback in the app's log is an error."""
    with TemporaryFile("w+") as log:
        command = [sys.executable, script, *arguments]
        with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=log, text=True) as process:
            try:
                assert process.stdout
                if address := re.search(r"http://\S+", process.stdout.readline()):
                    yield App(address.group(), process.pid)
            finally:
                process.terminate()
        log.seek(0)
        if "Traceback" in (said := log.read()) or not address:
            raise RuntimeError(f"The app failed:\n{said}")


def chromium() -> str | None:
    return next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)


class Visitor(httpx.Client):
    """Makes the calls that the page makes, with a cookie of its own."""

    def __init__(self, url: str) -> None:
        super().__init__(base_url=url, timeout=_LONGEST_WAIT, trust_env=False)
        self._session = secrets.token_hex(6)

    @cached_property
    def _component(self) -> int:
        return next(part["id"] for part in self.get("config").json()["components"] if part["type"] == "html")

    def call(self, function: str, data: object) -> httpx.Response:
        body = {"data": data, "component_id": self._component, "fn_name": function, "session_hash": self._session}
        return self.post("gradio_api/component_server", json=body)

    def glance(self, view: str, again: bool = False) -> dict[str, Any]:
        return self.call("show", {"view": view, "again": again}).raise_for_status().json()

    def show(self, view: str = "", **fields: object) -> str:
        """The HTML, once nothing is pending."""
        answer, end = self.glance(f"{view}&{urlencode(fields, doseq=True)}"), time.monotonic() + _LONGEST_WAIT
        while answer.get("pending") and time.monotonic() < end:
            answer = self.glance(answer["view"], again=True)
        if answer.get("pending", True):
            raise RuntimeError(answer.get("error", "The page never finished."))
        return answer["html"]

    def act(self, action: str, view: str = "", **fields: str | Sequence[str]) -> dict[str, str]:
        """The next `view`, or an `error`."""
        request = {"action": action, "view": view, "fields": urlencode(fields, doseq=True)}
        return self.call("act", request).raise_for_status().json()

    def upload(self, action: str, files: Mapping[str, bytes], view: str = "") -> dict[str, str]:
        """Each name starts with its role: `query/`, `files/`, `folder/` or `labels/`."""
        batch = secrets.token_hex(8)
        for name, content in files.items():
            if (response := self.put("lab/upload", params={"name": f"{batch}/{name}"}, content=content)).is_error:
                return {"error": response.text}
        return self.act(action, view, batch=batch)


def results_in(html: str) -> list[tuple[str, str]]:
    """The id and the thumbnail's address of each result on a page."""
    found = re.findall(r'<li class="hit">.*?<img src="([^"]*)" alt="([^"]*)"', html, re.DOTALL)
    return [(unescape(name), unescape(address)) for address, name in found]
