"""`search` and `evaluate`, for gradio_client."""

import secrets
from collections.abc import Awaitable, Callable
from pathlib import Path
from typing import Any

import gradio as gr
from starlette.concurrency import run_in_threadpool

from cbir.web import searching, uploads
from cbir.web.jobs import Pending
from cbir.web.lab import Lab
from cbir.web.searching import Query
from cbir.web.stories import MAX_COMPARED
from cbir.web.view import View
from cbir.web.visit import Shown, Visit
from eval.report import Report
from retrieval.errors import InputError

MAX_METRICS = 20


async def finished[T](lab: Lab, visitor_id: str, view: View, work: Callable[[Visit], T]) -> T:
    """Ask again and again, as a page does, until nothing is pending."""
    while True:
        try:
            return await run_in_threadpool(work, Visit(lab, visitor_id, view))
        except Pending:
            continue


def add_api(lab: Lab) -> None:
    async def call[T](dataset: object, work: Callable[[Visit], T]) -> T:
        try:
            return await finished(lab, secrets.token_hex(16), View({}).changed(dataset=str(dataset)), work)
        except InputError as error:
            raise gr.Error(str(error), print_exception=False) from error

    async def search(
        query: str | gr.FileData, dataset: str = "", config: str = "", k: int = 10
    ) -> list[dict[str, Any]]:
        """The best k matches, as {id, score}, for an image of the collection (its id) or an uploaded file."""
        return await call(dataset, lambda visit: _search(visit, query, str(config), k))

    async def evaluate(configs: list[str], dataset: str = "", metrics: str = "") -> list[dict[str, Any]]:
        """The scores of up to four configurations. `metrics` is text such as "map,p@20"."""
        return await call(dataset, lambda visit: _evaluate(visit, configs, str(metrics)))

    endpoints: list[tuple[Callable[..., Awaitable[Any]], int]] = [(search, 24), (evaluate, 4)]
    for function, at_once in endpoints:
        gr.api(function, api_name=function.__name__, concurrency_limit=at_once)


def _search(visit: Visit, asked: object, text: str, k: object) -> list[dict[str, Any]]:
    if not isinstance(k, int) or not 1 <= k <= searching.MAX_K:
        raise InputError(f"k must be a whole number from 1 to {searching.MAX_K}.")
    index = visit.index(visit.config(text or visit.lab.default.text))
    if isinstance(asked, dict):
        file = Path(str(asked.get("path"))).resolve()
        if not file.is_relative_to(visit.lab.visitors.api_uploads):
            raise InputError("A file must be uploaded, as gradio_client.handle_file does.")
        query = Query(Shown(file.name, "", ""), str(file), uploads.query_digest(visit, file), uploaded=True)
    else:
        query = searching.query_at(visit, str(asked))
    ranking = index.rank(searching.described(visit, index, query))
    scores = ranking.scores(0, k).tolist()
    return [{"id": index.ids[row], "score": score} for row, score in zip(ranking.order[0], scores, strict=False)]


def _evaluate(visit: Visit, texts: object, metrics: str) -> list[dict[str, Any]]:
    names = visit.dataset.metrics(metrics or None)
    if not isinstance(texts, list) or not 1 <= len(texts) <= MAX_COMPARED or len(names) > MAX_METRICS:
        raise InputError(f"Give a list of 1 to {MAX_COMPARED} configurations, and at most {MAX_METRICS} metrics.")
    configs = [visit.config(text) for text in dict.fromkeys(map(str, texts))]
    return Report(visit.dataset, [visit.score(config, names) for config in configs], names).table.to_dict("records")
