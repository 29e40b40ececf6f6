"""`auto serve` and `auto mcp`, and the hidden `work`. Their extras are imported only when they are called."""

import click

from mdauto import extras
from mdauto.cli import options


@click.command("serve")
@click.option("--host", default="127.0.0.1", show_default=True, help="The address to listen on.")
@click.option("--port", type=click.IntRange(0, 65535), default=8765, show_default=True, help="0 picks a free one.")
@click.option("--allow-host", "allowed", multiple=True, metavar="NAME", help="Also answer to this host name.")
def serve_command(host: str, port: int, allowed: tuple[str, ...]) -> None:
    """Serve the dashboard and the REST API.

    It also does all that `auto watch` does. It prints a login link, which holds until it ends.

    Example: auto serve --port 8080
    """
    extras.require("serve", "fastapi", "uvicorn", "nh3", "python_multipart")
    from mdauto.cli.progress import Logged
    from mdauto.server.web.server import serve

    serve(options.workspace(), host, port, allowed, Logged(), lambda link: click.echo(f"Log in at {link}"))


@click.command("mcp")
def mcp_command() -> None:
    """Give an agent tools for this workspace, over MCP on stdio.

    Example: claude mcp add auto -- auto -C ~/notes mcp
    """
    extras.require("mcp", "mcp")
    from mdauto.server.mcp.server import make_server

    make_server(options.workspace().root).run()


@click.command("work", hidden=True)
@click.argument("job")
def work_command(job: str) -> None:
    """Do one run or decision that a server has handed over."""
    from mdauto.server.service.worker import work

    work(options.workspace(), job)
