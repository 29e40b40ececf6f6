"""The web application: its middleware, error handlers and routes."""

from collections.abc import Collection
from importlib.metadata import version
from pathlib import Path

from fastapi import FastAPI
from fastapi.staticfiles import StaticFiles

from mdauto.server.web import access, error_responses, rest
from mdauto.server.web.middleware import Guard
from mdauto.server.web.once import Once
from mdauto.server.web.pages import automation, building, creating, deciding, inbox, overview, reports, run, wiki_page


def make_app(root: Path, allowed_hosts: Collection[str] = ()) -> FastAPI:
    """Return the application for a workspace. It answers to loopback and `allowed_hosts`; `/static` needs no login."""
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
    app.add_middleware(Once)  # inside the guard, which reads the body for it
    app.add_middleware(Guard, allowed_hosts=allowed_hosts)
    error_responses.install(app)
    app.include_router(access.router)
    app.include_router(rest.router)
    for page in (overview, reports, wiki_page, automation, run, deciding, inbox, building, creating):
        app.include_router(page.router, include_in_schema=False)
    app.mount("/static", StaticFiles(directory=Path(__file__).parent / "pages/static"), name="static")
    return app
