"""Starting, answering and ending builds. `start`, `listed`, `read` and `reply` suit a caller that cannot wait."""

import os
import subprocess
import threading
import time
from collections.abc import Sequence
from typing import Any

from mdauto import clock, files, locks, markup
from mdauto.builder import agent_calls, trial_workspace
from mdauto.errors import AutoError
from mdauto.run import choose, subcommand
from mdauto.run.review.decide import refuse_inside_a_run
from mdauto.workspace import build_state
from mdauto.workspace.build_state import Build, BuildStatus
from mdauto.workspace.workspace import Workspace

_MAX_TEXT_LENGTH = 4000
_START_TIMEOUT, _STOP_TIMEOUT = 20, 30


def start(workspace: Workspace, request: str, *, agent: str | None = None, model: str | None = None) -> str:
    """Start a build in a process of its own, and return its id."""
    build = create(workspace, request, agent=agent, model=model)
    _resume_in_background(workspace, build.id)
    return build.id


def listed(workspace: Workspace) -> list[dict[str, Any]]:
    """Return the state of each build on this machine. The one that changed last comes first."""
    return [build.view() for build in build_state.load_all(workspace)]


def read(workspace: Workspace, build: str) -> dict[str, Any]:
    """Return a build's state, as `--json` prints it."""
    return build_state.load(workspace, build).view()


def reply(workspace: Workspace, build: str, *, answers: Sequence[str] = (), **choices: Any) -> None:
    """Give a build answers or the `choices` of `create`, and let it go on. With neither, it is only resumed."""
    _resume_in_background(workspace, amend(workspace, build, answers=answers, **choices).id)


def stop(workspace: Workspace, which: str | None) -> Build:
    """Stop a build if it is running, and return it as it then stands. None stands for the newest that is."""
    refuse_inside_a_run("build")
    running = (each.id for each in build_state.load_all(workspace) if each.status == BuildStatus.RUNNING)
    if not (which := which or next(running, None)):
        raise AutoError("No build is running.", "`auto build --list` shows them all.")
    build = build_state.load(workspace, which)
    if build.status == BuildStatus.RUNNING:
        build_state.stop_file(workspace, build.id).touch()
        if lock := locks.attempt(build_state.lock_file(workspace, build.id), _STOP_TIMEOUT):
            lock.release()
    return build_state.load(workspace, build.id)


def discard(workspace: Workspace, which: str) -> Build:
    """Stop a build, and delete its record and its draft. Files that it has delivered stay, with their proof."""
    build = stop(workspace, build_state.load(workspace, which).id)
    with build_state.claim(workspace, build.id):
        files.remove(trial_workspace.folder_of(workspace, build.id))
        build_state.delete(workspace, build.id)
    return build


def installed_agents(workspace: Workspace) -> list[str]:
    return [agent.name for agent in choose.installed(workspace, choose.known_names(workspace))]


def create(workspace: Workspace, request: str, **choices: Any) -> Build:
    """Save a new build without starting it. `choices` are `agent`, `model`, `network` and `unsandboxed`."""
    refuse_inside_a_run("build")
    build = Build(id=os.urandom(6).hex(), request=_checked_text(request, "A request"), started=clock.stamp(clock.now()))
    _apply_options(workspace, build, **choices)
    build_state.save(workspace, build)
    return build


def amend(workspace: Workspace, which: str | None, *, answers: Sequence[str] = (), **choices: Any) -> Build:
    """Save answers and choices in a build without resuming it. `which` is an id, or None for the newest unfinished."""
    refuse_inside_a_run("build")
    unfinished = (each.id for each in build_state.load_all(workspace) if each.status in build_state.RESUMABLE)
    if not (which := which or next(unfinished, None)):
        raise AutoError("No build is waiting, stalled or stopped.", "`auto build --list` shows them all.")
    with build_state.claim(workspace, build_state.load(workspace, which).id):
        build = build_state.load(workspace, which)
        if build.status in build_state.FINISHED:
            return build
        if answers:
            if len(answers) != len(build.questions):
                asked = markup.counted(len(build.questions), "open question")
                raise AutoError(f"The build {build.id} has {asked}, and takes one answer for each.")
            build.answers |= {q: _checked_text(a, "An answer") for q, a in zip(build.questions, answers, strict=True)}
            build.questions = []
        _apply_options(workspace, build, **choices)
        build_state.save(workspace, build)
    return build


def _apply_options(
    workspace: Workspace,
    build: Build,
    *,
    agent: str | None = None,
    model: str | None = None,
    network: bool | None = None,
    unsandboxed: bool = False,
) -> None:
    """Apply the choices that are not None. A blank agent or model is the usual one."""
    if agent is not None and (agent or None) != build.agent:
        build.agent, build.model = agent or None, None if build.agent else build.model  # a model is one agent's
    if model is not None:
        build.model = _checked_text(model, "A model's name") if model else None
    build.network = build.network if network is None else network
    build.unsandboxed = build.unsandboxed or unsandboxed
    agent_calls.require_an_agent(workspace, agent_calls.agent_contract(None, build.agent, build.model))


def _checked_text(typed: str, what: str) -> str:
    if not 0 < len(typed.strip()) <= _MAX_TEXT_LENGTH:
        raise AutoError(f"{what} is 1 to {_MAX_TEXT_LENGTH:,} characters.")
    return markup.printable(typed.strip().encode(errors="replace").decode())


def _resume_in_background(workspace: Workspace, build: str) -> None:
    """Start `auto build --resume`, and wait until it has the build, so that nobody reads the build as stalled."""
    quiet: dict[str, Any] = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    before, deadline = len(build_state.load(workspace, build).progress), time.monotonic() + _START_TIMEOUT
    child = subcommand.start(workspace.root, ["build", "--resume", build], start_new_session=True, **quiet)
    while child.poll() is None and time.monotonic() < deadline:
        if len(build_state.load(workspace, build).progress) > before and locks.is_held(
            build_state.lock_file(workspace, build)
        ):
            break
        time.sleep(0.05)
    threading.Thread(target=child.wait, daemon=True).start()  # or a server would collect zombies
