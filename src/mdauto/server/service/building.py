"""Starting, answering and ending builds. They spend money and run drafts, so they take an admin in the dashboard."""

from collections.abc import Sequence
from typing import Any

from mdauto.builder import builds
from mdauto.server.service.caller import Caller, require_decider
from mdauto.server.service.errors import NotFound
from mdauto.workspace.workspace import Workspace


def list_agents(workspace: Workspace, caller: Caller) -> list[str]:
    """Return the installed agents, of which a build needs one."""
    require_decider(caller, "build")
    return builds.installed_agents(workspace)


def list_builds(workspace: Workspace, caller: Caller) -> list[dict[str, Any]]:
    require_decider(caller, "build")
    return builds.listed(workspace)


def get_build(workspace: Workspace, caller: Caller, build: str) -> dict[str, Any]:
    for found in list_builds(workspace, caller):
        if found["id"] == build:
            return found
    raise NotFound(f"There is no build {build[:64]!r}.")


def start_build(workspace: Workspace, caller: Caller, request: str, agent: str | None, model: str | None) -> str:
    """Start a build in the background, and return its id."""
    require_decider(caller, "build")
    return builds.start(workspace, request, agent=agent, model=model)


def reply_to_build(
    workspace: Workspace, caller: Caller, build: str, answers: Sequence[str], allows: bool | None
) -> None:
    """Give a build its answers. `allows` grants or denies only the consent that the build waits for."""
    asked = get_build(workspace, caller, build)["consent"]
    network, unsandboxed = allows if asked == "network" else None, asked == "unsandboxed" and bool(allows)
    builds.reply(workspace, build, answers=answers, network=network, unsandboxed=unsandboxed)


def resume_build(workspace: Workspace, caller: Caller, build: str, agent: str, model: str) -> None:
    """Let a stalled or stopped build go on with this agent and model. A blank one is the usual one."""
    builds.reply(workspace, get_build(workspace, caller, build)["id"], agent=agent, model=model)


def stop_build(workspace: Workspace, caller: Caller, build: str) -> None:
    builds.stop(workspace, get_build(workspace, caller, build)["id"])


def discard_build(workspace: Workspace, caller: Caller, build: str) -> None:
    builds.discard(workspace, get_build(workspace, caller, build)["id"])
