"""The checks on every request before any route sees it, and the security headers of every response."""

from collections.abc import Collection
from urllib.parse import urlsplit

from fastapi import Request
from starlette.datastructures import MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from mdauto import limits
from mdauto.errors import AutoError
from mdauto.server.service import Forbidden, TooLarge
from mdauto.server.web.error_responses import response_to

LOOPBACK = ("localhost", "127.0.0.1", "::1")
BODY_BYTES = 4 * limits.MB  # the largest contract, encoded as a form
# A route that sets one of these keeps its own.
_HEADERS = {
    "Content-Security-Policy": "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; "
    "connect-src 'self'; frame-src 'self'; form-action 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",  # with `no-referrer`, our own forms would send `Origin: null`
    "Cross-Origin-Resource-Policy": "same-origin",
    "Cache-Control": "no-store",
}


def host_name(address: str) -> str | None:
    """Return the host of `name`, `name:port`, an IPv6 address or a URL, or None if it has none."""
    is_bare_ipv6 = address.count(":") > 1 and not {"[", "/"} & set(address)
    try:
        return address.lower() if is_bare_ipv6 else urlsplit(address if "//" in address else f"//{address}").hostname
    except ValueError:
        return None


class Guard:
    """The middleware that refuses a foreign host or origin and a body that is too large, and adds the headers."""

    def __init__(self, app: ASGIApp, allowed_hosts: Collection[str]) -> None:
        self._app = app
        self._hosts = {*LOOPBACK, *filter(None, map(host_name, allowed_hosts))}

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                headers = MutableHeaders(scope=message)
                for name, value in _HEADERS.items():
                    headers.setdefault(name, value)
            await send(message)

        if scope["type"] != "http":
            await self._app(scope, receive, send)
            return
        request = Request(scope, receive)
        try:
            self._check_host_and_origin(request)
            request.state.body = await _bounded_body(request)
            unread: list[Message] = [{"type": "http.request", "body": request.state.body}]
        except AutoError as refusal:
            await response_to(request, refusal)(scope, receive, send_with_headers)
            return
        except ClientDisconnect:
            return

        async def receive_again() -> Message:
            return unread.pop() if unread else await receive()

        await self._app(scope, receive_again, send_with_headers)

    def _check_host_and_origin(self, request: Request) -> None:
        """Refuse an unknown host name, which may have been pointed at this machine, and another site's page."""
        host, origin = request.headers.get("host", "").lower(), request.headers.get("origin")
        if host_name(host) not in self._hosts or {"@", "/"} & set(host):
            raise Forbidden("This server does not answer to that name.", "Start it with `--allow-host NAME`.")
        if origin is not None and origin.lower() not in (f"http://{host}", f"https://{host}"):
            raise Forbidden("A request from another site is refused.", "A proxy must pass the Host header on.")


async def _bounded_body(request: Request) -> bytes:
    refusal = TooLarge(f"A request's body is at most {BODY_BYTES // limits.MB} MB.")
    declared, body = request.headers.get("content-length", ""), bytearray()
    if declared.isdecimal() and int(declared) > BODY_BYTES:
        raise refusal
    async for chunk in request.stream():
        body += chunk
        if len(body) > BODY_BYTES:
            raise refusal
    return bytes(body)
