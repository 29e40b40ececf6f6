"""Sending a call once, to a checked address, within one deadline."""

from __future__ import annotations

import socket
import threading
import time
import zlib
from collections.abc import Callable, Sequence
from functools import partial
from typing import TYPE_CHECKING, TypeVar

from mdauto.integrations import tls
from mdauto.integrations.decoding import decode
from mdauto.integrations.http.addresses import Resolver, checked_addresses
from mdauto.integrations.http.calls import Call, HttpFailed, Reply
from mdauto.limits import KB

if TYPE_CHECKING:
    import httpx

REPLY_BYTES = 64 * KB
MAX_REDIRECTS = 5

_T = TypeVar("_T")


def send(
    call: Call, *, allowed_hosts: Sequence[str], resolve: Resolver = socket.getaddrinfo, seconds: float = 25
) -> Reply:
    """Send a call, following redirects. It is never retried, since one that failed may have had its effect."""
    import httpx

    deadline = time.monotonic() + seconds
    host = "the server"
    # No cause is chained, and no library's message shown, as either may quote a header or the URL.
    try:
        for _ in range(MAX_REDIRECTS + 1):
            url = httpx.URL(call.url)
            _, host, port = _origin(url)
            addresses = _within_deadline(deadline, partial(checked_addresses, host, port, allowed_hosts, resolve))
            response, content = _within_deadline(deadline, partial(_exchange, call, addresses, deadline))
            if response.is_success:
                return _reply(response, content)
            if not response.has_redirect_location:
                status = f"{response.status_code} {httpx.codes.get_reason_phrase(response.status_code)}".strip()
                raise HttpFailed(f"{host} answered {status}.")
            call = _redirected(call, response)
    except TimeoutError:
        raise HttpFailed(f"{host} did not finish answering within {seconds:g} s.") from None
    except (httpx.InvalidURL, ValueError):
        raise HttpFailed("The URL, or one that it redirects to, is malformed.") from None
    except (httpx.ConnectError, httpx.ConnectTimeout) as error:
        if tls.distrust(error):
            raise HttpFailed(f"Could not connect to {host}: its TLS certificate is not trusted.", tls.FIX) from None
        raise HttpFailed(f"Could not connect to {host}.") from None
    except (httpx.HTTPError, OSError) as error:
        raise HttpFailed(f"The exchange with {host} broke off ({type(error).__name__}).") from None
    raise HttpFailed(f"{host} redirected more than {MAX_REDIRECTS} times.", "Give the final URL.")


def _origin(url: httpx.URL) -> tuple[str, str, int]:
    if url.scheme not in ("http", "https") or not url.raw_host or url.userinfo:
        raise HttpFailed("The URL, or one that it redirects to, is not http(s), has no host or has credentials in it.")
    if url.port is not None and not 0 < url.port < 2**16:
        raise ValueError("port out of range")
    return url.scheme, url.raw_host.decode("ascii"), url.port or (443 if url.scheme == "https" else 80)


def _within_deadline(deadline: float, work: Callable[[], _T]) -> _T:
    """Return the result of `work`, or raise TimeoutError at the deadline.

    A resolver cannot be interrupted, so the work is done on a thread that can be left behind.
    """
    from concurrent.futures import Future

    outcome: Future[_T] = Future()

    def attempt() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    if time.monotonic() >= deadline:
        raise TimeoutError
    threading.Thread(target=attempt, daemon=True).start()
    return outcome.result(deadline - time.monotonic())


def _exchange(call: Call, addresses: list[str], deadline: float) -> tuple[httpx.Response, bytes]:
    """Send one request, and return its response with the start of its content.

    It is asynchronous because only cancelling stops a server that trickles: a socket's timeout restarts at each byte.
    """
    import asyncio

    import httpx

    async def exchange() -> tuple[httpx.Response, bytes]:
        # A bare transport has no proxies, cookies, .netrc, redirects or logging of URLs.
        async with httpx.AsyncHTTPTransport() as transport, asyncio.timeout(deadline - time.monotonic()):
            response = await _first_to_connect(transport, call, addresses, deadline)
            content = b""
            if response.is_success:
                async for chunk in response.aiter_raw():
                    content += chunk
                    if len(content) > REPLY_BYTES:
                        break
            await response.aclose()
            return response, content

    return asyncio.run(exchange())


async def _first_to_connect(
    transport: httpx.AsyncHTTPTransport, call: Call, addresses: list[str], deadline: float
) -> httpx.Response:
    """Send the request to the first address that connects. Going on to the next is no retry: nothing was sent."""
    import httpx

    url = httpx.URL(call.url)
    headers = httpx.Headers({"User-Agent": "mdauto", "Accept": "*/*", "Accept-Encoding": "identity"})
    headers.update({name.encode(): value.encode(errors="replace") for name, value in call.headers.items()})
    headers["Host"] = url.netloc.decode("ascii")

    async def request_at(address: str, connect_seconds: float | None) -> httpx.Response:
        extensions = {"sni_hostname": url.raw_host.decode("ascii"), "timeout": {"connect": connect_seconds}}
        pinned = url.copy_with(host=address)
        request = httpx.Request(call.method, pinned, headers=headers.raw, content=call.body, extensions=extensions)
        return await transport.handle_async_request(request)

    for address in addresses[:-1]:
        try:
            return await request_at(address, (deadline - time.monotonic()) / min(len(addresses), 4))
        except (httpx.ConnectError, httpx.ConnectTimeout):
            continue
    return await request_at(addresses[-1], None)


def _redirected(call: Call, response: httpx.Response) -> Call:
    import httpx

    source = httpx.URL(call.url)
    target = source.join(response.headers["location"])
    method, headers, body = call.method, call.headers, call.body
    if _origin(target) != _origin(source):
        headers = {name: value for name, value in headers.items() if name.lower() == "content-type"}
    if (response.status_code == 303 and method != "HEAD") or (response.status_code in (301, 302) and method == "POST"):
        method, body = "GET", None
        headers = {name: value for name, value in headers.items() if name.lower() != "content-type"}
    return Call(method, str(target), headers, body)


def _reply(response: httpx.Response, content: bytes) -> Reply:
    """Decode a successful response. One that cannot be read is no failure: it is empty, and marked as cut."""
    cut = len(content) > REPLY_BYTES
    if content and response.headers.get("content-encoding", "").lower() not in ("", "identity"):
        try:
            # Takes gzip or zlib, and stops at the cap, which httpx's own decoder does not.
            content = zlib.decompressobj(zlib.MAX_WBITS | 32).decompress(content, REPLY_BYTES + 1)
        except zlib.error:
            return Reply(response.status_code, "", True)
    text = decode(content[:REPLY_BYTES], response.headers.get("content-type", "application/octet-stream"))
    return Reply(response.status_code, text, cut or len(content) > REPLY_BYTES)
