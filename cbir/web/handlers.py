"""The two calls that the page makes: show a view, and act."""

import logging
import os
from collections.abc import Callable
from importlib import import_module
from typing import Any

from cbir.web import board, limits, uploads
from cbir.web.jobs import Pending
from cbir.web.lab import Lab
from cbir.web.rendering import render
from cbir.web.view import View
from cbir.web.visit import Visit
from eval.benchmarks import BENCHMARKS
from eval.protocols import find_protocol
from retrieval.errors import InputError, unknown_name

PAGES = ("search", "compare", "leaderboard", "map", "collections")

_log = logging.getLogger(__name__)


def show(lab: Lab, visitor_id: str, request: dict[str, Any]) -> dict[str, Any]:
    """The HTML of a view, the view in full, and whether work is pending, so that the page should ask again."""
    view = View.parse(str(request.get("view", ""))).changed(__theme=None)
    page = view.get("tab") if view.get("tab") in PAGES else PAGES[0]
    visit = Visit(lab, visitor_id, view, bool(request.get("again")))
    if isinstance(visit.attempt(lambda: visit.source), InputError):
        visit.notices.append(f"There is no collection {view.get('dataset')!r} here, so another is shown.")
        visit.view = view.only("config")
    visit.view = View({"tab": [page], "dataset": [visit.source.name]} | visit.view.changed(tab=page).fields)
    context = visit.attempt(lambda: import_module(f"cbir.web.pages.{page}").context(visit))
    if not isinstance(context, dict):
        page, context = "unavailable", {"outcome": context}
    html = render(f"{page}.html", visit=visit, view=visit.view, pages=PAGES, **context)
    return {"html": html, "view": visit.view.link(), "pending": visit.pending}


def act(lab: Lab, visitor_id: str, request: dict[str, Any]) -> dict[str, Any]:
    """Change something, and return the view to show next."""
    if (name := str(request.get("action"))) not in _ACTIONS:
        raise unknown_name("action", name, _ACTIONS)
    visit = Visit(lab, visitor_id, View.parse(str(request.get("view", ""))))
    return {"view": _ACTIONS[name](visit, View.parse(str(request.get("fields", "")))).link()}


def answer(handler: Callable[..., dict[str, Any]], lab: Lab, visitor_id: str, request: object) -> dict[str, Any]:
    """A handler's answer, or an `error` for the page to show."""
    try:
        return handler(lab, visitor_id, request if isinstance(request, dict) else {})
    except InputError as error:
        return {"error": str(error)}
    except Pending as pending:
        return {"error": f"{pending.job.title} has not finished. Try again in a moment."}
    except Exception:
        _log.exception("A request failed.")
        return {"error": "Something went wrong. The server's log has the cause."}


def _open(visit: Visit, fields: View) -> View:
    if visit.lab.public:
        raise limits.refusal("open paths on its server")
    protocol = find_protocol(fields.get("protocol")).name if fields.get("protocol") else None
    labels = os.path.expanduser(fields.get("labels").strip(" \"'")) or None  # noqa: PTH111 - Path can raise
    source = visit.lab.offer(fields.get("path").strip(" \"'"), labels, protocol)
    return visit.view.only("tab", "config").changed(dataset=source.name)


def _download(visit: Visit, fields: View) -> View:
    from eval.download import download_benchmark

    lab, name = visit.lab, fields.get("name")
    if lab.public:
        raise limits.refusal("download anything")
    if name not in BENCHMARKS:
        raise unknown_name("benchmark", name, BENCHMARKS)

    def work() -> None:
        download_benchmark(name)
        lab.offer(name)

    visit.launch("download", f"Fetching {name}", work)
    return visit.view


def _cancel(visit: Visit, fields: View) -> View:
    if job := visit.visitor.jobs.get(fields.get("job")):
        job.cancelled = True
    return visit.view


def _forget(visit: Visit, fields: View) -> View:
    visit.lab.visitors.dismiss(visit.visitor)
    return visit.view.only("tab", "config")


_ACTIONS: dict[str, Callable[[Visit, View], View]] = {
    "upload-query": uploads.claim_query,
    "upload-collection": uploads.claim_collection,
    "open": _open,
    "download": _download,
    "sweep": board.start_sweep,
    "cancel": _cancel,
    "forget": _forget,
}
