"""Starts the app and keeps it tidy."""

import os
import signal
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import suppress
from importlib import import_module

from cbir.terminal import notice
from cbir.web.guard import is_loopback
from cbir.web.jobs import Pending
from cbir.web.lab import QUICK, Lab
from cbir.web.view import View
from cbir.web.visit import Visit
from cbir.web.visitors import TIDY_SECONDS
from retrieval.config import AUTO
from retrieval.errors import InputError

_WAIT_FOR_FIRST_SEARCH = 20  # seconds; after that the page opens on a progress bar
_BUILT_UNASKED = 5000  # images; a larger collection is indexed further only while a page waits for it
_IMPORTED_BY_JOBS = ("scipy.linalg", "scipy.sparse.csgraph", "sklearn.manifold")
"""Two threads that enter one of these packages by different modules can deadlock, so they are imported first."""


def serve(
    datasets: Sequence[str] = (),
    configs: Sequence[str] = (),
    *,
    host: str | None = None,
    port: int | None = None,
    share: bool = False,
    public: bool = False,
    ground_truth: str | None = None,
    protocol: str | None = None,
) -> None:
    """Serve until interrupted. It is public if asked, shared, on a Space, or on any address but loopback."""
    began = time.monotonic()
    on_space = bool(os.environ.get("SPACE_ID"))
    host = host or os.environ.get("GRADIO_SERVER_NAME") or ("0.0.0.0" if on_space else "127.0.0.1")
    lab = Lab(configs, public or share or on_space or not is_loopback(host))
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())  # so that uploads are deleted
    try:
        for position, dataset in enumerate(datasets):
            lab.offer(dataset, *((ground_truth, protocol) if position == 0 else ()))
        lab.offer_usual()
        from cbir.web.server import launch

        for package in _IMPORTED_BY_JOBS:
            import_module(package)
        first = _warm_up(lab, QUICK if lab.default.text == AUTO else lab.default.text)
        first.join(began + _WAIT_FOR_FIRST_SEARCH - time.monotonic())
        blocks = launch(lab, host, port, share)
        opening = next(iter(lab.sources.values())).snapshot.value
        if opening and len(opening.dataset) <= _BUILT_UNASKED:
            _warm_up(lab, lab.default.text)
        mode = "It is public, so paths, downloads and models are refused." if lab.public else "Press Ctrl+C to stop."
        print(f"CBIR Lab is at {blocks.share_url or blocks.local_url}  {mode}", flush=True)
        with suppress(KeyboardInterrupt):
            while True:
                lab.visitors.tidy()
                time.sleep(TIDY_SECONDS)
    finally:
        lab.jobs.close()
        lab.visitors.close()


def _warm_up(lab: Lab, text: str) -> threading.Thread:
    """Index the first collection in the background, asking as a page would."""

    def ask() -> None:
        while True:
            visit = Visit(lab, "", View({}))
            try:
                visit.index(visit.config(text))
            except Pending:
                continue
            except InputError as error:
                notice(str(error))
            return

    thread = threading.Thread(target=ask, daemon=True)
    thread.start()
    return thread
