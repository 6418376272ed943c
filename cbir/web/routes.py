"""What the page fetches under /lab: images, scripts and exports; and where it sends uploads."""

import secrets
from pathlib import Path

from starlette.applications import Starlette
from starlette.background import BackgroundTask
from starlette.requests import ClientDisconnect, Request
from starlette.responses import FileResponse, PlainTextResponse, Response
from starlette.routing import Mount, Route
from starlette.staticfiles import StaticFiles

from cbir.web import board, limits, uploads
from cbir.web.api import finished
from cbir.web.lab import Lab
from cbir.web.rendering import CREDITS, PLOTLY, STATIC
from cbir.web.thumbnails import SIDES, thumbnail
from cbir.web.view import View
from cbir.web.visit import SCORED_UNASKED, Visit
from eval.exports import export, format_of
from retrieval import cache
from retrieval.errors import InputError

_KEEP = {"cache-control": "private, max-age=86400, immutable"}  # an image's address names its pixels


def lab_routes(lab: Lab) -> Mount:
    routes = [
        Route("/image/{size}/{digest}", _image),
        Route("/upload", _upload, methods=["PUT"]),
        Route("/export", _export),
        Route("/plotly.js", lambda _: FileResponse(PLOTLY)),
        Route("/credits", lambda _: FileResponse(CREDITS, media_type="text/plain")),
        Mount("/static", StaticFiles(directory=STATIC)),
    ]
    app = Starlette(routes=routes, exception_handlers={InputError: _refuse, ClientDisconnect: _refuse})
    app.state.lab = lab
    return Mount("/lab", app)


def _refuse(request: Request, error: Exception) -> Response:
    return PlainTextResponse(str(error), 400)


def _image(request: Request) -> Response:
    """Looked up by its pixels among what this visitor may see. No path is ever taken from a request."""
    visit = Visit(request.app.state.lab, request.state.visitor, View.parse(request.url.query))
    size, digest = request.path_params["size"], request.path_params["digest"]
    source, own = visit.sources.get(visit.view.get("dataset")), visit.visitor.queries.get(digest)
    snapshot = source and source.snapshot.value
    holders = [snapshot.dataset.collection, snapshot.dataset.outside] if snapshot else []
    paths = [holder.paths[row] for holder in holders if holder for row in holder.rows_with(digest)[:1]]
    if size not in SIDES or not (own or paths):
        return PlainTextResponse("There is no such image.", 404)
    try:
        with cache.located(visit.visitor.cache) if own else visit.own_cache():
            return Response(thumbnail(str(own or paths[0]), digest, size), media_type="image/jpeg", headers=_KEEP)
    except InputError:
        return PlainTextResponse("This image can no longer be read.", 404)


async def _upload(request: Request) -> Response:
    name = request.query_params.get("name", "")
    await uploads.receive(request.app.state.lab, request.state.visitor, name, request.stream())
    return Response()


async def _export(request: Request) -> Response:
    lab, view = request.app.state.lab, View.parse(request.url.query)
    kind = view.get("format", "csv")
    # Beside the API's uploads, which are tidied away if this request is broken off.
    file = lab.visitors.api_uploads / secrets.token_hex(16) / f"results{format_of('', kind).ending}"

    def write(visit: Visit) -> Path:
        report = board.report_of(visit, view.get("filter"))
        report = report.only(view.all("pick") or report.ranked())
        if lab.public and len(visit.dataset) * len(visit.dataset.queries) > SCORED_UNASKED and kind in ("run", "qrels"):
            raise limits.refusal("write TREC files of so large a collection")
        if kind == "run":
            for config in report.configs[:1]:
                visit.config(config)  # it is indexed again, so the limits apply
        return visit.result(visit.key("export", file), "Exporting", "score", lambda: export(report, file, kind))

    await finished(lab, request.state.visitor, view, write)
    return FileResponse(file, filename=file.name, background=BackgroundTask(file.unlink))
