"""One run: why it started, and what it said and changed."""

import re
from typing import NamedTuple

from fastapi import APIRouter, Request, Response
from markupsafe import Markup

from mdauto.run.marks import Mark
from mdauto.server.service import Caller, decisions, runs
from mdauto.server.service.wiki import Wiki
from mdauto.server.web.access import CurrentCaller, CurrentWorkspace
from mdauto.server.web.pages import untrusted
from mdauto.server.web.pages.formatting import advice
from mdauto.server.web.pages.rendering import page, redirect
from mdauto.server.web.pages.titles import titles_of
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

router = APIRouter(prefix="/runs/{run}")
_MAX_STEPS = 500
# The runner's first line, which the page says in its own way.
_HEADLINE = re.compile(r"\A\*\*(Promoted|Held|Failed|Blocked|Superseded|No durable).*\n*")


class RunView(NamedTuple):
    """A run as a page shows it, with its texts as safe HTML."""

    receipt: Receipt
    notes: Markup
    report: Markup
    is_cut: bool
    diff: str
    refused_diff: str
    attachments: dict[str, str]  # the address of each
    marks: dict[int, list[Mark]]
    choices: list[str]  # the pages that the viewer may accept


def run_view(workspace: Workspace, caller: Caller, run: str) -> RunView:
    """Return a run with its notes and report rendered, and the addresses of its attachments."""
    details = runs.get_details(workspace, caller, run)
    receipt, notes, report, diff, refused = details
    files = untrusted.attachment_addresses(receipt.run, runs.list_attachments(workspace, caller, run))
    find_page = Wiki(workspace, caller).finder(receipt.output)
    return RunView(
        receipt,
        untrusted.rendered(advice(_HEADLINE.sub("", notes), caller), files, find_page),
        untrusted.rendered(report, files, find_page),
        len(report) > untrusted.SHOWN_CHARACTERS,
        diff,
        refused,
        files,
        runs.get_marks(workspace, caller, details),
        decisions.pages_to_choose(workspace, caller, receipt),
    )


@router.get("")
def show(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, run: str) -> Response:
    this = run_view(workspace, caller, run)
    receipt, steps = this.receipt, runs.get_steps(workspace, caller, run)
    rivals = workspace.history.landed(slug=receipt.slug, comparison=receipt.comparison) if receipt.comparison else []
    compared = [this if each.run == receipt.run else run_view(workspace, caller, each.run) for each in reversed(rivals)]
    return page(
        request,
        "run.html",
        this=this,
        run=receipt,
        title=titles_of(workspace, caller).get(receipt.slug),
        compared=compared if len(compared) > 1 and this in compared else [],
        printed=runs.get_printed(workspace, caller, receipt),
        steps=steps[-_MAX_STEPS:],
        steps_left_out=max(len(steps) - _MAX_STEPS, 0),
    )


@router.get("/files/{name:path}")
def attachment(workspace: CurrentWorkspace, caller: CurrentCaller, run: str, name: str) -> Response:
    return untrusted.attachment(name, runs.read_attachment(workspace, caller, run, name))


@router.post("/stop")
def stop(workspace: CurrentWorkspace, caller: CurrentCaller, run: str) -> Response:
    runs.stop_run(workspace, caller, run)
    return redirect("runs", run)
