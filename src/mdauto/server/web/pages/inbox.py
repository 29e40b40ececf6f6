"""The inbox: all that waits for a person, each with what they need in order to decide."""

from collections import defaultdict
from contextlib import suppress
from typing import Any

from fastapi import APIRouter, Request, Response

from mdauto.health.codes import Code
from mdauto.server.service import Caller, NotFound, decisions, oversight, runs
from mdauto.server.web.access import CurrentCaller, CurrentWorkspace
from mdauto.server.web.pages.rendering import page, redirect
from mdauto.server.web.pages.run import run_view
from mdauto.server.web.pages.titles import titles_of
from mdauto.workspace.workspace import Workspace

router = APIRouter(prefix="/inbox")
_MAX_DIFFS = 10  # the rest are a click away


@router.get("")
def show(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller) -> Response:
    sections: dict[str, list[Any]] = defaultdict(list)
    for item in oversight.inbox(workspace, caller):
        if item["code"] == Code.HELD and item["run"]:
            with suppress(NotFound):  # decided a moment ago
                _add_held(workspace, caller, item["run"], sections)
        elif item["code"] in (Code.BUILD_WAITING, Code.BUILD_STALLED):
            sections["builds"].append(item)
        elif item["code"] != Code.DEAD_LETTERS:
            sections[item["code"] if item["code"] in (Code.UNAPPROVED, Code.NOTE) else "other"].append(item)
    if letters := oversight.list_dead_letters(workspace, caller):
        sections["letters"] = letters
    return page(
        request,
        "inbox.html",
        is_empty=not any(sections.values()),
        sections=sections,
        titles=titles_of(workspace, caller),
    )


def _add_held(workspace: Workspace, caller: Caller, held: str, sections: dict[str, list[Any]]) -> None:
    """Add what is held to its section: a rule's actions, a run with its diff, or past the limit a run without."""
    try:
        sections["actions"].append(decisions.get_held_actions(workspace, caller, held))
    except NotFound:
        if len(sections["changes"]) < _MAX_DIFFS:
            sections["changes"].append(run_view(workspace, caller, held))
        else:
            sections["more changes"].append(runs.get_run(workspace, caller, held))


def _fate(left: list[dict[str, Any]]) -> str:
    """Return the key of the message that says what became of some actions, of which these did not get through."""
    states = {each["state"] for each in left}
    return "not-through" if "dead" in states else "not-yet" if states else "sent"


@router.post("/actions/{held}/accept")
def accept_actions(workspace: CurrentWorkspace, caller: CurrentCaller, held: str) -> Response:
    left = decisions.decide_held_actions(workspace, caller, held, accepted=True)
    return redirect("inbox", done=_fate(left))


@router.post("/actions/{held}/reject")
def reject_actions(workspace: CurrentWorkspace, caller: CurrentCaller, held: str) -> Response:
    decisions.decide_held_actions(workspace, caller, held, accepted=False)
    return redirect("inbox", done="dropped")


@router.post("/notes/{note}/dismiss")
def dismiss(workspace: CurrentWorkspace, caller: CurrentCaller, note: str) -> Response:
    oversight.dismiss_note(workspace, caller, note)
    return redirect("inbox")


@router.post("/letters/{letter}/retry")
def retry(workspace: CurrentWorkspace, caller: CurrentCaller, letter: str) -> Response:
    return redirect("inbox", done=_fate(oversight.retry_dead_letter(workspace, caller, letter)))


@router.post("/letters/{letter}/drop")
def drop(workspace: CurrentWorkspace, caller: CurrentCaller, letter: str) -> Response:
    oversight.drop_dead_letter(workspace, caller, letter)
    return redirect("inbox", done="dropped")
