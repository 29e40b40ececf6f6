"""The web application, put together."""

from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from mdauto.server.web import access, error_responses, pages, rest
from mdauto.server.web.middleware import Guard


def make_app(root: Path, allowed_hosts: Collection[str] = ()) -> FastAPI:
    """For the workspace at `root`. It answers to loopback names and `allowed_hosts`; `/static` needs no login."""
    app = FastAPI(
        title="mdauto",
        version=version("mdauto"),
        openapi_url=f"{access.API}/openapi.json",
        docs_url=None,  # these two pages would load scripts from a CDN
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.root = root
    app.add_middleware(Guard, allowed_hosts=allowed_hosts)
    error_responses.install(app)
    for router in (access.router, rest.router, pages.router):
        app.include_router(router)
    app.mount("/static", StaticFiles(directory=pages.static_folder), name="static")
    return app
