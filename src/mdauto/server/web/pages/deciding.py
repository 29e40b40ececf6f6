"""The forms that accept, edit, reject and undo a run's changes."""

import base64
import binascii
from http import HTTPStatus
from typing import Annotated, NamedTuple
from urllib.parse import unquote

from fastapi import APIRouter, Depends, Request, Response

from mdauto import limits
from mdauto.errors import AutoError
from mdauto.server.service import Caller, Forbidden, decisions, runs
from mdauto.server.web.access import CurrentCaller, CurrentWorkspace, form_of
from mdauto.server.web.pages.rendering import page, redirect
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.workspace import Workspace

router = APIRouter(prefix="/runs/{run}")
_EDITED_BYTES = 800 * limits.KB  # each page travels twice, and a form spells a byte with up to three


class Choice(NamedTuple):
    """What a form says of a held run."""

    only: list[str] | None
    edits: list[PageChange]
    reason: str
    in_inbox: bool

    def done(self, run: str, what: str) -> Response:
        return redirect("inbox", done=what) if self.in_inbox else redirect("runs", run, done=what)


def _choice(request: Request) -> Choice:
    form = form_of(request)

    def values(name: str) -> list[str]:
        return [value for key, value in form if key == name]

    chosen, offered, paths = (
        [unquote(each, errors="surrogateescape") for each in values(name)] for name in ("page", "offered", "path")
    )
    try:
        bases = [base64.urlsafe_b64decode(each[1:]) if each else None for each in values("base")]
        texts = [text.replace("\r\n", "\n").encode() for text in values("text")]
        edits = [PageChange(*each) for each in zip(paths, bases, texts, strict=True)]
    except (ValueError, binascii.Error):
        raise AutoError("The form is incomplete.", "Go back, and send it again.") from None
    only = None if set(chosen) == set(offered) else chosen
    return Choice(only, edits, "".join(values("reason")), "inbox" in values("from"))


Chosen = Annotated[Choice, Depends(_choice)]


@router.post("/accept")
def accept(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, run: str, choice: Chosen) -> Response:
    try:
        decided = decisions.accept(
            workspace, caller, run, only=choice.only, edits=choice.edits or None, reason=choice.reason
        )
    except AutoError as refusal:
        if isinstance(refusal, Forbidden) or not choice.edits:
            raise
        return _editor(request, workspace, caller, run, choice, refusal)
    return choice.done(run, "accepted-in-part" if decided.turned_down else "accepted")


@router.post("/edit")
def edit(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, run: str, choice: Chosen) -> Response:
    return _editor(request, workspace, caller, run, choice, None)


def _editor(
    request: Request, workspace: Workspace, caller: Caller, run: str, choice: Choice, refusal: AutoError | None
) -> Response:
    """Return the page with the proposal as text. Each part carries what it is based on, so that later edits merge."""
    offers = decisions.pages_to_edit(workspace, caller, run, choice.only, choice.edits)
    if sum(len(offer.text) + len(offer.base or b"") for offer in offers) > _EDITED_BYTES:
        raise AutoError("These pages are too long to edit here.", f"Choose fewer, or run `auto accept {run} --edit`.")
    receipt = runs.get_run(workspace, caller, run)
    return page(
        request,
        "edit_proposal.html",
        HTTPStatus.UNPROCESSABLE_ENTITY if refusal else HTTPStatus.OK,
        run=receipt,
        offers=[(offer, _encoded(offer.base), offer.text.decode("utf-8-sig", "replace")) for offer in offers],
        offered=[] if choice.only is None else decisions.pages_to_choose(workspace, caller, receipt),
        choice=choice,
        refusal=refusal,
    )


def _encoded(base: bytes | None) -> str:
    """Return a page for a hidden field. The first letter tells an empty page from none."""
    return "" if base is None else f"b{base64.urlsafe_b64encode(base).decode()}"


@router.post("/reject")
def reject(workspace: CurrentWorkspace, caller: CurrentCaller, run: str, choice: Chosen) -> Response:
    decisions.reject(workspace, caller, run, reason=choice.reason)
    return choice.done(run, "rejected")


@router.get("/undo")
def ask_undo(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, run: str) -> Response:
    pages = decisions.pages_to_undo(workspace, caller, run)
    return page(request, "undo.html", run=runs.get_run(workspace, caller, run), pages=pages)


@router.post("/undo")
def undo(workspace: CurrentWorkspace, caller: CurrentCaller, run: str, choice: Chosen) -> Response:
    decisions.undo(workspace, caller, run, reason=choice.reason)
    return choice.done(run, "undone")
