"""The Gradio app: one HTML component that shows views, the API, and the guard in front of both."""

import os
from typing import Any

import gradio as gr
from starlette.middleware import Middleware

from cbir.web import handlers
from cbir.web.api import add_api
from cbir.web.guard import Guard
from cbir.web.lab import Lab
from cbir.web.limits import QUERY_BYTES
from cbir.web.rendering import STATIC, style_sheet
from cbir.web.routes import lab_routes
from retrieval.errors import InputError

_SHELL = '<div id="lab"><div id="page"></div><p id="toast" popover="manual" role="alert"></p></div>'
_START = 'import(new URL("lab/static/lab.js", document.baseURI)).then((lab) => lab.start(element, server));'
_THEME = gr.themes.Base(font=["system-ui", "sans-serif"], font_mono=["ui-monospace", "monospace"]).set(
    body_background_fill="#f7f6f3", body_background_fill_dark="#14161a"
)


def build(lab: Lab) -> gr.Blocks:
    os.environ["GRADIO_TEMP_DIR"] = str(lab.visitors.api_uploads)

    def show(data: Any, request: gr.Request) -> dict[str, Any]:
        return handlers.answer(handlers.show, lab, request.state.visitor, data)

    def act(data: Any, request: gr.Request) -> dict[str, Any]:
        return handlers.answer(handlers.act, lab, request.state.visitor, data)

    with gr.Blocks(title="CBIR Lab", analytics_enabled=False, fill_width=True) as blocks:
        gr.HTML(
            _SHELL,
            js_on_load=_START,
            server_functions=[show, act],
            head=f"<style>{style_sheet()}</style>",
            apply_default_css=False,
        )
        add_api(lab)
    return blocks.queue(max_size=200)


def launch(lab: Lab, host: str, port: int | None, share: bool) -> gr.Blocks:
    """Start serving in the background."""
    blocks = build(lab)
    guard = Middleware(Guard, public=lab.public, api_uploads=lab.visitors.api_uploads)
    try:
        blocks.launch(
            server_name=host,
            server_port=port,
            share=share,
            prevent_thread_lock=True,
            quiet=True,
            theme=_THEME,
            footer_links=[],
            favicon_path=STATIC / "icon.svg",
            run_history=False,
            ssr_mode=False,
            mcp_server=False,
            enable_monitoring=False,
            max_threads=100,  # pages that wait for a job each hold one
            max_file_size=QUERY_BYTES,
            state_session_capacity=200,
            app_kwargs={"routes": [lab_routes(lab)], "middleware": [guard]},
        )
    except OSError as error:
        raise InputError(f"Cannot listen on {host}, port {port or 'any'}. Choose another with --port.") from error
    return blocks
