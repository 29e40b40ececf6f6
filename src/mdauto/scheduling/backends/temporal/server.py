"""Reaching the server that Temporal's own variables or profile name, and never waiting long for it."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from typing import TypeVar

from temporalio.client import Client
from temporalio.envconfig import ClientConfig, ClientConnectConfig
from temporalio.service import RPCError

from mdauto import markup
from mdauto.errors import AutoError

_TIMEOUT = 5  # seconds
CHECK = "Check that it is running, and TEMPORAL_ADDRESS, TEMPORAL_NAMESPACE, TEMPORAL_API_KEY and TEMPORAL_TLS."

T = TypeVar("T")


class NoAddress(AutoError):
    pass


def _configuration() -> ClientConnectConfig:
    try:
        config = ClientConfig.load_client_connect_config()
    except (RuntimeError, ValueError, OSError) as error:
        cause = markup.one_line(str(error).partition("\n")[0])  # further lines quote the file, which may hold a key
        fix = "Mend the TEMPORAL_ variables, or the profile in temporal.toml."
        raise AutoError(f"Temporal's configuration cannot be read: {cause}", fix) from None
    if not config.get("target_host"):
        fix = "Set TEMPORAL_ADDRESS to its HOST:PORT, or give the address in a profile in temporal.toml."
        raise NoAddress("No Temporal server is named.", fix)
    return config


async def connected(question: Callable[[Client], Awaitable[T]], identity: str | None = None) -> T:
    config = _configuration()
    server = f"The Temporal server at {config['target_host']}"
    try:
        async with asyncio.timeout(_TIMEOUT):
            client = await Client.connect(**config, identity=identity)
        async with asyncio.timeout(_TIMEOUT):
            return await question(client)
    except TimeoutError:
        raise AutoError(f"{server} did not answer within {_TIMEOUT} seconds.", CHECK) from None
    except RPCError as error:
        raise AutoError(f"{server} refused: {markup.one_line(error.message)}", CHECK) from None
    except (RuntimeError, ValueError) as error:
        raise AutoError(f"{server} cannot be reached: {markup.one_line(str(error), 300)}", CHECK) from None


def ask(question: Callable[[Client], Awaitable[T]]) -> T:
    """In a thread, since the caller may be a server with an event loop of its own."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(asyncio.run, connected(question)).result()
