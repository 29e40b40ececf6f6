"""The pages of builds: the form that starts one from a sentence, and a build as it goes."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from mdauto.errors import AutoError
from mdauto.server.service import Forbidden, building
from mdauto.server.web.access import CurrentCaller, CurrentWorkspace
from mdauto.server.web.pages.automation import Field
from mdauto.server.web.pages.rendering import page, redirect

router = APIRouter(prefix="/builds")


@router.get("")
def show_all(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller) -> Response:
    return page(request, "builds.html", builds=building.list_builds(workspace, caller), typed={}, refusal=None)


@router.post("")
def start(
    request: Request,
    workspace: CurrentWorkspace,
    caller: CurrentCaller,
    sentence: Field = "",
    agent: Field = "",
    model: Field = "",
) -> Response:
    try:
        return redirect("builds", building.start_build(workspace, caller, sentence, agent.strip(), model.strip()))
    except Forbidden:
        raise
    except AutoError as refusal:
        typed, builds = {"sentence": sentence, "agent": agent, "model": model}, building.list_builds(workspace, caller)
        return page(request, "builds.html", 422, builds=builds, typed=typed, refusal=refusal)


@router.get("/{build}")
def show(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, build: str) -> Response:
    return page(request, "build.html", build=building.get_build(workspace, caller, build))


@router.post("/{build}")
def reply(
    workspace: CurrentWorkspace,
    caller: CurrentCaller,
    build: str,
    answer: Annotated[list[str] | None, Form()] = None,
    allows: Field = "",
) -> Response:
    building.reply_to_build(workspace, caller, build, answer or (), {"yes": True, "no": False}.get(allows))
    return redirect("builds", build)
