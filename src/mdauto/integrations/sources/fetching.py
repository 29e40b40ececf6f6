"""Conditional GETs, side by side, within one deadline and a size cap."""

import asyncio
import gzip
import io
import ssl
import threading
import zlib
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import httpx

from mdauto.integrations.decoding import decode
from mdauto.integrations.sources import bounds, credentials
from mdauto.integrations.sources.model import CannotRead, Json, digest_of
from mdauto.limits import MB

_HEADERS = {"User-Agent": "mdauto", "Accept-Encoding": "gzip"}


class FetchRequest(NamedTuple):
    url: str
    validators: Json


class Document(NamedTuple):
    address: str  # where the redirects ended, without credentials
    content_type: str
    body: bytes
    validators: Json

    def text(self) -> str:
        return decode(self.body, self.content_type)


Answer = Document | CannotRead | None  # None: not modified


def fetch_all(wanted: Sequence[FetchRequest], timeout: float) -> list[Answer]:
    """Fetch the URLs side by side, and return their answers in order.

    Only cancellation stops a server that drips its headers, hence asyncio.

    The loop has a thread of its own, since the caller's may already run one. No thread outlives the call.
    """
    abandoned = threading.Event()
    with ThreadPoolExecutor(1) as pool:
        try:
            return pool.submit(asyncio.run, _fetch_all(wanted, timeout, abandoned)).result()
        finally:
            abandoned.set()


async def _fetch_all(wanted: Sequence[FetchRequest], timeout: float, abandoned: threading.Event) -> list[Answer]:
    try:
        client = httpx.AsyncClient(headers=_HEADERS, timeout=None)
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        # The error's own text may quote a proxy's password.
        return [CannotRead(f"The proxy or certificate variables are unusable ({type(error).__name__})")] * len(wanted)
    slots = asyncio.Semaphore(bounds.PARALLEL_FETCHES)
    async with client:
        tasks = [asyncio.create_task(_answer(client, slots, each, timeout)) for each in wanted]
        while not all(task.done() for task in tasks):
            await asyncio.wait(tasks, timeout=0.1)
            if abandoned.is_set():
                for task in tasks:
                    task.cancel()
        return [task.result() for task in tasks]


async def _answer(client: httpx.AsyncClient, slots: asyncio.Semaphore, wanted: FetchRequest, timeout: float) -> Answer:
    try:
        async with asyncio.timeout(timeout), slots:
            return await _fetch(client, wanted)
    except CannotRead as refusal:
        return refusal
    except TimeoutError:
        return CannotRead(f"No whole answer within {timeout:g} s", passing=True)
    except (httpx.HTTPError, OSError) as error:
        return _network_failure(error)
    except (httpx.InvalidURL, ValueError):
        return CannotRead("Not a valid URL")


def _network_failure(error: BaseException) -> CannotRead:
    if isinstance(error, httpx.UnsupportedProtocol):
        return CannotRead("Does not lead to an http or https address")
    first = error
    while earlier := first.__cause__ or first.__context__:
        if isinstance(earlier, ssl.SSLCertVerificationError):
            return CannotRead(f"The certificate is not trusted: {earlier.verify_message}")
        first = earlier
    return CannotRead(f"The connection failed: {str(error) or type(error).__name__}", passing=True)


async def _fetch(client: httpx.AsyncClient, wanted: FetchRequest) -> Document | None:
    """Return a URL's document, or None if it is not modified.

    Redirects are followed here because httpx would read their bodies with no cap.
    """
    request = client.build_request("GET", wanted.url)
    for _ in range(bounds.REDIRECTS + 1):
        if not 0 < (request.url.port or 80) < 2**16:
            raise CannotRead("Not a valid URL")
        address = credentials.shown(str(request.url))
        # A date from where `/latest` used to lead says nothing about where it leads now.
        conditions = wanted.validators["headers"] if wanted.validators.get("at") == digest_of(address) else {}
        request.headers.update(conditions)
        response = await client.send(request, stream=True)
        try:
            if response.next_request:
                request = response.next_request
                for name in conditions:
                    del request.headers[name]
                continue
            status = response.status_code
            if status == 304 and conditions:
                return None
            if not response.is_success or status in (202, 206):
                cause = f"HTTP {status} {httpx.codes.get_reason_phrase(status)}"
                raise CannotRead(cause, passing=status in (202, 408, 429) or status >= 500)
            body = credentials.without_echoes(await _body(response), wanted.url)
            validators = {"at": digest_of(address), "headers": _conditions(response.headers)}
            return Document(address, response.headers.get("content-type", ""), body, validators)
        finally:
            await response.aclose()
    raise CannotRead(f"More than {bounds.REDIRECTS} redirects")


def _conditions(headers: httpx.Headers) -> dict[str, str]:
    """Return the headers that make the next request for this document conditional."""
    conditions = {"If-None-Match": headers.get("etag", "")}
    # A page modified in the second that it was sent can change again under the same date.
    if headers.get("last-modified") != headers.get("date"):
        conditions["If-Modified-Since"] = headers.get("last-modified", "")
    limit = bounds.VALIDATOR_CHARACTERS
    return {name: value for name, value in conditions.items() if 0 < len(value) <= limit and value.isascii()}


async def _body(response: httpx.Response) -> bytes:
    """Return the body, unpacked and within the size cap.

    Unpacked here because httpx inflates each chunk whole, however large it gets.
    """
    packed = bytearray()
    async for chunk in response.aiter_raw():
        packed += chunk
        _check_size(len(packed))
    encoding = response.headers.get("content-encoding", "").lower()
    if encoding in ("br", "compress", "deflate", "zstd"):
        raise CannotRead(f"Compressed with {encoding}, which was not asked for")
    if "gzip" not in encoding:
        return bytes(packed)
    try:
        body = gzip.GzipFile(fileobj=io.BytesIO(packed)).read(bounds.BODY_BYTES + 1)
    except (EOFError, gzip.BadGzipFile, zlib.error) as error:
        raise CannotRead("The compressed answer is damaged or cut short") from error
    _check_size(len(body))
    return body


def _check_size(size: int) -> None:
    if size > bounds.BODY_BYTES:
        raise CannotRead(f"Larger than {bounds.BODY_BYTES / MB:g} MB")
