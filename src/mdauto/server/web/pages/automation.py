"""One automation: its contract and history, and the forms that run, pause, edit and approve it."""

from datetime import timedelta
from http import HTTPStatus
from itertools import groupby
from typing import Annotated, Literal

from fastapi import APIRouter, Form, Request, Response

from mdauto.errors import AutoError
from mdauto.health import cached_audit
from mdauto.health.codes import Code
from mdauto.server.service import Conflict, NotFound, automations, decisions, runs, starting
from mdauto.server.service.caller import require_change
from mdauto.server.service.wiki import Wiki
from mdauto.server.web.access import CurrentCaller, CurrentWorkspace
from mdauto.server.web.pages import filters, untrusted
from mdauto.server.web.pages.charts import charts_of
from mdauto.server.web.pages.contract_summary import summarize
from mdauto.server.web.pages.rendering import page, redirect
from mdauto.server.web.pages.titles import labels_of

router = APIRouter(prefix="/automations/{slug}")
Field = Annotated[str, Form()]
_PAGE_SIZE = 60


@router.get("")
def show(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, slug: str) -> Response:
    automation = automations.get_automation(workspace, caller, slug)
    contract = automations.get_contract(workspace, caller, slug) if automation["valid"] else None
    asked = filters.of_request(request, workspace)._replace(automation=None)
    history = runs.list_runs(
        workspace,
        caller,
        slug,
        grep=asked.q,
        standing=asked.status,
        until=asked.until,
        limit=_PAGE_SIZE,
        before=asked.before,
    )
    is_picked = bool(asked.q or asked.status)  # then each run was asked for, and none is folded away
    charted = runs.list_runs(workspace, caller, slug, limit=_PAGE_SIZE) if is_picked else history
    audit = cached_audit.audit(workspace, {slug: contract} if contract else workspace.catalog.all())
    audited = next(each for each in audit.automations if each.slug == slug)
    return page(
        request,
        "automation.html",
        automation=automation,
        audited=audited,
        is_sound=not any(finding.code == Code.INVALID for finding in audited.findings),
        pause=automations.get_pause(workspace, caller, slug) if contract else None,
        contract=contract,
        terms=summarize(workspace, contract, automation["in_english"] or "") if contract else {},
        body=untrusted.rendered_contract(contract.body, Wiki(workspace, caller).finder(contract.path))
        if contract
        else "",
        history=history,
        stretches=[
            (quiet, list(its)) for quiet, its in groupby(history.runs, lambda run: run.is_quiet and not is_picked)
        ],
        charts=charts_of(charted.runs),
        asked=asked,
        standings=filters.STANDINGS,
        title=labels_of(workspace, slug, contract).title,
    )


@router.post("/run")
def start(workspace: CurrentWorkspace, caller: CurrentCaller, slug: str, test: Field = "", dry: Field = "") -> Response:
    return redirect("runs", starting.start_run(workspace, caller, slug, test=bool(test), dry_run=bool(dry)).run)


@router.post("/stop")
def stop(workspace: CurrentWorkspace, caller: CurrentCaller, slug: str) -> Response:
    runs.stop_automation(workspace, caller, slug)
    return redirect("automations", slug)


@router.get("/pause")
def ask_pause(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, slug: str) -> Response:
    require_change(caller)
    return page(request, "pause.html", **automations.get_automation(workspace, caller, slug))


@router.post("/pause")
def pause(
    workspace: CurrentWorkspace,
    caller: CurrentCaller,
    slug: str,
    amount: Annotated[int | None, Form(ge=1, le=999)] = None,
    unit: Annotated[Literal["hours", "days", "weeks"], Form()] = "days",
    reason: Field = "",
) -> Response:
    automations.pause(workspace, caller, slug, timedelta(**{unit: amount}) if amount else None, reason.strip() or None)
    return redirect("automations", slug)


@router.post("/resume")
def resume(workspace: CurrentWorkspace, caller: CurrentCaller, slug: str) -> Response:
    automations.resume(workspace, caller, slug)
    return redirect("automations", slug)  # which says so if a wider pause still holds


@router.get("/edit")
def edit(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, slug: str) -> Response:
    require_change(caller)
    automation = automations.get_automation(workspace, caller, slug)
    return page(request, "edit.html", **automation, refusal=None, current=None)


@router.post("/edit")
def save(
    request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, slug: str, digest: Field, text: Field = ""
) -> Response:
    require_change(caller)
    automation = automations.get_automation(workspace, caller, slug)
    typed = text if "\r\n" in automation["text"] else text.replace("\r\n", "\n")  # a browser always sends CRLF
    try:
        automations.update_automation(workspace, caller, slug, typed, digest)
    except NotFound:
        raise
    except AutoError as refusal:
        # The form now shows the other edit too, so saving again replaces it knowingly.
        current = automation["text"] if digest != automation["digest"] else None
        kept = {**automation, "text": typed, "problems": refusal.to_json()["problems"]}
        status = HTTPStatus.CONFLICT if isinstance(refusal, Conflict) else HTTPStatus.UNPROCESSABLE_ENTITY
        return page(request, "edit.html", status, **kept, refusal=refusal, current=current)
    return redirect("automations", slug, done="saved")


@router.get("/approve")
def ask(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, slug: str) -> Response:
    asked = decisions.request_approval(workspace, caller, slug)
    proof = decisions.proof_of(workspace, caller, slug)
    return page(request, "approve.html", asked=asked, proof=proof, digest=decisions.digest_of(asked))


@router.post("/approve")
def approve(workspace: CurrentWorkspace, caller: CurrentCaller, slug: str, digest: Field) -> Response:
    armed, proof = decisions.approve(workspace, caller, slug, digest)
    if proof and not armed:
        return redirect("runs", proof.run, done="unproven")
    return redirect("automations", slug, done="approved")
