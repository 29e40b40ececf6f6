"""The pages of builds: starting one from a sentence, and a build as it goes."""

from typing import Annotated

from fastapi import APIRouter, Form, Request, Response

from mdauto.errors import AutoError
from mdauto.server.service import Forbidden, automations, building
from mdauto.server.web.access import CurrentCaller, CurrentWorkspace
from mdauto.server.web.pages.automation import Field
from mdauto.server.web.pages.creating import choices_page
from mdauto.server.web.pages.rendering import page, redirect

router = APIRouter(prefix="/builds")


@router.get("")
def show_all() -> Response:
    return redirect("new")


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
        return choices_page(request, workspace, caller, {"sentence": sentence, "agent": agent, "model": model}, refusal)


@router.get("/{build}")
def show(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, build: str) -> Response:
    found = building.get_build(workspace, caller, build)
    has_made = found["status"] in ("done", "duplicate") and found["slug"] in workspace.catalog.slugs()
    made = automations.get_automation(workspace, caller, found["slug"]) if has_made else None
    return page(request, "build.html", build=found, made=made, agents=building.list_agents(workspace, caller))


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


@router.post("/{build}/resume")
def resume(
    workspace: CurrentWorkspace, caller: CurrentCaller, build: str, agent: Field = "", model: Field = ""
) -> Response:
    building.resume_build(workspace, caller, build, agent.strip(), model.strip())
    return redirect("builds", build)


@router.post("/{build}/stop")
def stop(workspace: CurrentWorkspace, caller: CurrentCaller, build: str) -> Response:
    building.stop_build(workspace, caller, build)
    return redirect("builds", build)


@router.post("/{build}/discard")
def discard(workspace: CurrentWorkspace, caller: CurrentCaller, build: str) -> Response:
    building.discard_build(workspace, caller, build)
    return redirect("new", done="discarded")
