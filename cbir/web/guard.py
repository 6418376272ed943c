"""What every request passes before Gradio sees it. Any handler can be called by plain HTTP, so this is the fence."""

import ipaddress
import json
import re
import secrets
from pathlib import Path
from typing import Any

from starlette.datastructures import MutableHeaders
from starlette.requests import Request
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from cbir.web.limits import MB, QUERY_BYTES

COOKIE = "cbir_visitor"
_LARGEST_CALL = MB
_API_UPLOADS_BYTES = 20 * QUERY_BYTES
# Gradio's other routes serve files, fetch addresses or run ffmpeg. The app needs none of them.
_GRADIO_ROUTES = re.compile(
    r"/gradio_api/(info|openapi\.json|app_id|startup-events|upload|component_server|cancel|reset"
    r"|queue/(join|data)|heartbeat/[\w-]+|call/[\w/]+)/?"
)


class _Refused(Exception):
    """(status, message)"""


def is_loopback(host: str) -> bool:
    try:
        return ipaddress.ip_address(host.strip("[]")).is_loopback
    except ValueError:
        return host == "localhost"


class Guard:
    def __init__(self, app: ASGIApp, public: bool, api_uploads: Path) -> None:
        self._app, self._public, self._api_uploads = app, public, api_uploads

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)
        request = Request(scope, receive)
        try:
            receive = await self._admit(request)
        except _Refused as refused:
            status, message = refused.args
            return await PlainTextResponse(message, status)(scope, receive, send)
        visitor = request.cookies.get(COOKIE, "")
        if not re.fullmatch("[0-9a-f]{32}", visitor):
            visitor = secrets.token_hex(16)
            send = _with_cookie(send, request, visitor)
        scope.setdefault("state", {})["visitor"] = visitor
        return await self._app(scope, receive, send)

    async def _admit(self, request: Request) -> Receive:
        forwarded = {"forwarded", "x-forwarded-for", "x-forwarded-host"} & set(request.headers)
        if not self._public and (forwarded or not is_loopback(request.url.hostname or "")):
            raise _Refused(403, "This app answers only on its own machine. Behind a proxy, start it with --public.")
        _, gradio, rest = request.scope["path"].partition("/gradio_api/")
        if gradio and not _GRADIO_ROUTES.fullmatch(gradio + rest):
            raise _Refused(403, "This app does not serve that route.")
        if request.method != "POST":
            return request.receive
        if rest.rstrip("/") == "upload":
            self._check_api_upload(request)
            return request.receive
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > _LARGEST_CALL:
                raise _Refused(413, f"A call may have {_LARGEST_CALL // MB} MB.")
        try:
            json.loads(body or b"0", object_hook=self._check_file)
        except ValueError, RecursionError:
            raise _Refused(400, "A call must be JSON.") from None
        unread: list[Message] = [{"type": "http.request", "body": body}]

        async def again() -> Message:
            return unread.pop() if unread else await request.receive()

        return again

    def _check_api_upload(self, request: Request) -> None:
        length = request.headers.get("content-length", "")
        if not length.isdecimal() or int(length) > QUERY_BYTES:
            raise _Refused(413, f"An upload must state its length, which may be {QUERY_BYTES // MB} MB.")
        # Counted as at least a megabyte each, so that their number is bounded too.
        if sum(max(file.stat().st_size, MB) for file in self._api_uploads.glob("*/*")) > _API_UPLOADS_BYTES:
            raise _Refused(503, "Too many files have been uploaded lately. Try again in a few minutes.")

    def _check_file(self, value: dict[str, Any]) -> None:
        """Gradio copies or downloads whatever a payload names as a `path`, before any handler runs."""
        if "path" in value and not Path(str(value["path"])).resolve().is_relative_to(self._api_uploads):
            raise _Refused(403, "A file must be uploaded. This app takes no server path and no address.")


def _with_cookie(send: Send, request: Request, visitor: str) -> Send:
    # A Space is shown in a frame on another site, where only a partitioned cookie survives.
    secure = request.headers.get("x-forwarded-proto", request.url.scheme).startswith("https")
    reach = "SameSite=None; Secure; Partitioned" if secure else "SameSite=Lax"

    async def sending(message: Message) -> None:
        if message["type"] == "http.response.start":
            MutableHeaders(scope=message).append("set-cookie", f"{COOKIE}={visitor}; Path=/; HttpOnly; {reach}")
        await send(message)

    return sending
