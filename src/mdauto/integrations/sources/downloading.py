"""Conditional GETs, side by side, within one deadline and a size cap."""

import asyncio
import gzip
import io
import zlib
from collections.abc import Sequence

import httpx

from mdauto.integrations import tls
from mdauto.integrations.sources import bounds, credentials
from mdauto.integrations.sources.fetching import Answer, Document, FetchRequest
from mdauto.integrations.sources.model import CannotRead, digest_of
from mdauto.limits import MB

_HEADERS = {"User-Agent": "mdauto", "Accept-Encoding": "gzip"}


def download_all(wanted: Sequence[FetchRequest], timeout: float) -> list[Answer]:
    """Return the URLs' answers in order. Only cancellation stops a server that drips its headers, hence asyncio."""
    return asyncio.run(_download_all(wanted, timeout))


async def _download_all(wanted: Sequence[FetchRequest], timeout: float) -> list[Answer]:
    try:
        client = httpx.AsyncClient(headers=_HEADERS, timeout=None)
    except (ImportError, OSError, ValueError, httpx.InvalidURL) as error:
        # The error's own text may quote a proxy's password.
        return [CannotRead(f"The proxy or certificate variables are unusable ({type(error).__name__})")] * len(wanted)
    slots = asyncio.Semaphore(bounds.PARALLEL_FETCHES)
    async with client:
        return await asyncio.gather(*(_answer(client, slots, each, timeout) for each in wanted))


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
    if why := tls.distrust(error):
        return CannotRead(f"The certificate is not trusted: {why}")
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
