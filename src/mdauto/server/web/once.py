"""Making a form that is sent twice one action.

Each page gives its forms a `csrf` value of their own. So two requests with the same address and body are one form,
clicked twice or sent again, and the second gets the first one's answer.
"""

import asyncio
from weakref import WeakValueDictionary

from fastapi import Request, Response
from fastapi.concurrency import run_in_threadpool
from starlette.datastructures import Headers
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mdauto.server.service import sent_forms
from mdauto.server.web import access
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

_REDIRECT = 303
_KEPT_HEADERS = ("location", "set-cookie")


class Once:
    """The middleware that carries a form out once. One that was refused did nothing, and may be sent again."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or not access.is_from_a_page(request := Request(scope)):
            await self._app(scope, receive, send)
            return
        key = digest(ascii((scope["path"], scope["query_string"], request.state.body)).encode())
        root = request.app.state.root

        async def record_and_send(message: Message) -> None:
            if message["type"] == "http.response.start" and message["status"] == _REDIRECT:
                kept = [pair for pair in Headers(raw=message["headers"]).items() if pair[0] in _KEPT_HEADERS]
                await run_in_threadpool(lambda: sent_forms.record(Workspace(root), key, kept))
            await send(message)

        async with self._turns.setdefault(key, asyncio.Lock()):
            headers = await run_in_threadpool(lambda: sent_forms.answer_to(Workspace(root), key))
            if headers is None:
                await self._app(scope, receive, record_and_send)
                return
        response = Response(status_code=_REDIRECT)
        for name, value in headers:
            response.headers.append(name, value)
        await response(scope, receive, send)
