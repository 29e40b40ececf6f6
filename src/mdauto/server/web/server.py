"""The `auto serve` process: the web in a thread, beside the watcher, which needs the main one for its signals."""

import re
import socket
import threading
import time
from collections.abc import Callable, Collection
from contextlib import suppress
from pathlib import Path

import uvicorn

from mdauto import watch
from mdauto.errors import AutoError
from mdauto.health import cached_audit
from mdauto.integrations import offload
from mdauto.integrations.process.signals import Interruption
from mdauto.run.request import Observer
from mdauto.server.service import jobs, tokens, webhooks
from mdauto.server.web.app import make_app
from mdauto.server.web.middleware import LOOPBACK
from mdauto.workspace.workspace import Workspace

_EVERY_ADDRESS = {"0.0.0.0": "127.0.0.1", "::": "::1"}
_SHUTDOWN_TIMEOUT = 5


def serve(
    workspace: Workspace,
    host: str,
    port: int,
    allowed_hosts: Collection[str],
    observer: Observer,
    announce: Callable[[str], None],
) -> None:
    """Serve and watch until a signal comes. `announce` gets the login link, which works from then on."""
    for warning in webhooks.missing_secrets(workspace):
        observer.warn(warning)
    if host not in LOOPBACK:
        observer.warn(f"It listens on {host} without encryption. Whoever can read that traffic can take a token.")
    reached_at = _EVERY_ADDRESS.get(host, host)
    config = uvicorn.Config(
        make_app(workspace.root, [reached_at, *allowed_hosts]),
        access_log=False,  # a login link has its token in the address
        log_level="warning",
        loop="asyncio",
        ws="none",
        lifespan="off",
        server_header=False,
        timeout_graceful_shutdown=_SHUTDOWN_TIMEOUT,
    )
    server, interruption = uvicorn.Server(config), Interruption()
    with interruption.catching_signals(), _listening(host, port) as listener, tokens.serving_token(workspace) as secret:
        thread = threading.Thread(target=server.run, args=[[listener]], daemon=True)
        name = f"[{reached_at}]" if ":" in reached_at else reached_at
        link = f"http://{name}:{listener.getsockname()[1]}/login?token={secret}"
        thread.start()
        threading.Thread(target=_refresh_audit_cache, args=[workspace.root, server], daemon=True).start()
        try:
            announce(link)
            if not interruption.by_signal:
                watch.watch(workspace.root, observer)
        finally:
            server.should_exit = True
            jobs.interrupt_all()  # which also frees the requests that wait for one
            thread.join()
            jobs.interrupt_all()  # what the last requests started


def _refresh_audit_cache(root: Path, server: uvicorn.Server) -> None:
    """Refresh the cached audit each minute, so that a visitor waits only for the checks outdated since."""
    while not server.should_exit:
        with suppress(AutoError, OSError):  # the page that is asked for says what is wrong
            workspace = Workspace(root)
            cached_audit.audit(workspace, workspace.catalog.all())
        time.sleep(60)


def _listening(host: str, port: int) -> socket.socket:
    try:
        if ":" in host:
            return socket.create_server((host, port), family=socket.AF_INET6)
        is_name = not re.fullmatch(r"[0-9.]*", host)
        return socket.create_server((offload.call(socket.gethostbyname, host) if is_name else host, port))
    except OSError as error:
        cause = str(error.strerror).partition(" (while")[0]
        fix = "Choose another with --port or --host. `--port 0` picks a free port."
        raise AutoError(f"It cannot listen on {host}, port {port}: {cause}.", fix) from None
