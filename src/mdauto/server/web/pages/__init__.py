"""The dashboard: pages rendered on the server, over the same calls as the other entrances."""

from pathlib import Path

from fastapi import APIRouter

from mdauto.server.web.pages import automation, building, inbox, overview, run
from mdauto.server.web.pages.rendering import error_page

router = APIRouter(include_in_schema=False)
for _page in (overview, automation, run, inbox, building):
    router.include_router(_page.router)
static_folder = Path(__file__).with_name("static")

__all__ = ["error_page", "router", "static_folder"]
