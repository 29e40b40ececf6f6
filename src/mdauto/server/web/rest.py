"""The REST API. No route approves or accepts.

A route's docstring is its description in the OpenAPI document. `response_model` only describes the answer: a route
returns `AsciiJSON`, which FastAPI sends as it is.
"""

from dataclasses import asdict
from datetime import timedelta
from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from mdauto.authoring.listing import Automation
from mdauto.health.json_types import AuditReport, InboxItem
from mdauto.run.emit import Emitted
from mdauto.run.review.decide import Decided
from mdauto.server.service import automations, decisions, oversight, runs, starting, webhooks
from mdauto.server.service.automations import AutomationDetails
from mdauto.server.web import models
from mdauto.server.web.access import API, CurrentCaller, CurrentWorkspace
from mdauto.server.web.models import AsciiJSON
from mdauto.workspace.record.receipt import Receipt

router = APIRouter(
    prefix=API,
    default_response_class=AsciiJSON,
    responses={"4XX": {"model": models.Refusal, "description": "Refused"}},
)
_Limit = Annotated[int, Query(ge=1, le=runs.MAX_PAGE_SIZE)]
_DECIDED = models.as_object(Decided)


@router.get("/automations", tags=["automations"], response_model=list[Automation])
def list_automations(workspace: CurrentWorkspace, caller: CurrentCaller) -> Response:
    """As `auto list --json` gives them."""
    return AsciiJSON(automations.list_automations(workspace, caller))


@router.post("/automations", tags=["automations"], status_code=201, response_model=AutomationDetails)
def create_automation(workspace: CurrentWorkspace, caller: CurrentCaller, new: models.NewAutomation) -> Response:
    """Write a contract. It cannot run until a person approves it."""
    created = automations.create_automation(workspace, caller, new.slug, new.text)
    return AsciiJSON(created, 201, {"Location": f"{API}/automations/{new.slug}"})


@router.get("/automations/{slug}", tags=["automations"], response_model=AutomationDetails)
def get_automation(workspace: CurrentWorkspace, caller: CurrentCaller, slug: str) -> Response:
    """Its entry in the list, plus `text`, `digest`, `approval`, `approved` and `paused`."""
    return AsciiJSON(automations.get_automation(workspace, caller, slug))


@router.put("/automations/{slug}", tags=["automations"], response_model=AutomationDetails)
def update_automation(
    workspace: CurrentWorkspace, caller: CurrentCaller, slug: str, edited: models.EditedAutomation
) -> Response:
    """Replace a contract. It cannot run until a person approves it again."""
    return AsciiJSON(automations.update_automation(workspace, caller, slug, edited.text, edited.digest))


@router.delete("/automations/{slug}", tags=["automations"], status_code=204)
def delete_automation(workspace: CurrentWorkspace, caller: CurrentCaller, slug: str, digest: str | None = None) -> None:
    """Remove a contract. Its outputs stay."""
    automations.delete_automation(workspace, caller, slug, digest)


@router.post("/automations/{slug}/pause", tags=["automations"], status_code=204)
def pause_automation(
    workspace: CurrentWorkspace, caller: CurrentCaller, slug: str, pausing: models.Pausing | None = None
) -> None:
    """Keep it from running unattended."""
    length = timedelta(seconds=pausing.seconds) if pausing and pausing.seconds else None
    automations.pause(workspace, caller, slug, length, pausing.reason if pausing else None)


@router.post("/automations/{slug}/resume", tags=["automations"], status_code=204)
def resume_automation(workspace: CurrentWorkspace, caller: CurrentCaller, slug: str) -> None:
    """End its pause."""
    automations.resume(workspace, caller, slug)


@router.post("/runs", tags=["runs"], status_code=202, response_model=Receipt)
def start_run(
    workspace: CurrentWorkspace,
    caller: CurrentCaller,
    new: models.NewRun,
    idempotency_key: Annotated[str | None, Header(description="The same key gives the same run.")] = None,
) -> Response:
    """Start an approved automation, and answer at once with the run's id."""
    receipt = starting.start_run(
        workspace, caller, new.slug, agent=new.agent, dry_run=new.dry_run, test=new.test, key=idempotency_key
    )
    return AsciiJSON(receipt.to_json(), 202, {"Location": f"{API}/runs/{receipt.run}"})


@router.get("/runs", tags=["runs"], response_model=runs.RunPage)
def list_runs(
    workspace: CurrentWorkspace,
    caller: CurrentCaller,
    slug: str | None = None,
    limit: _Limit = 50,
    before: str | None = None,
    grep: Annotated[str | None, Query(description="A phrase in a run's report, summary or changed paths.")] = None,
) -> Response:
    """`runs` have ended, newest first, and `under_way` have not. Pass `next` as `before` for the following page."""
    return AsciiJSON(asdict(runs.list_runs(workspace, caller, slug, limit=limit, before=before, grep=grep)))


@router.get("/runs/{run}", tags=["runs"], response_model=runs.RunDetails)
def get_run(workspace: CurrentWorkspace, caller: CurrentCaller, run: str) -> Response:
    """Its receipt, plus `notes`, `report`, `diff`, `refused_diff` and `attachments`.

    In place of a run's id, `run` may be a slug, for that automation's latest report, or a commit's id.
    """
    return AsciiJSON(runs.describe_run(workspace, caller, runs.find_run(workspace, caller, run).run).to_json())


@router.get("/runs/{run}/attachments/{name}", tags=["runs"], response_class=Response)
def read_attachment(workspace: CurrentWorkspace, caller: CurrentCaller, run: str, name: str) -> Response:
    """A file that landed beside the output, always as a download."""
    headers = {"Content-Disposition": "attachment", "Content-Security-Policy": "sandbox; default-src 'none'"}
    return Response(runs.read_attachment(workspace, caller, run, name), 200, headers, "application/octet-stream")


@router.post("/runs/{run}/stop", tags=["runs"], response_model=Receipt)
def stop_run(workspace: CurrentWorkspace, caller: CurrentCaller, run: str) -> Response:
    """End a run that is under way. No page changes."""
    return AsciiJSON(runs.stop_run(workspace, caller, run).to_json())


@router.post("/runs/{run}/reject", tags=["runs"], response_model=_DECIDED)
def reject_run(
    workspace: CurrentWorkspace, caller: CurrentCaller, run: str, deciding: models.Deciding | None = None
) -> Response:
    """Turn down a held run's changes."""
    return AsciiJSON(decisions.reject(workspace, caller, run, reason=deciding.reason if deciding else None)._asdict())


@router.post("/runs/{run}/undo", tags=["runs"], response_model=_DECIDED)
def undo_run(
    workspace: CurrentWorkspace, caller: CurrentCaller, run: str, deciding: models.Deciding | None = None
) -> Response:
    """Take back a run's changes to pages."""
    return AsciiJSON(decisions.undo(workspace, caller, run, reason=deciding.reason if deciding else None)._asdict())


@router.get("/events", tags=["events"])
def list_events(
    workspace: CurrentWorkspace, caller: CurrentCaller, slug: str | None = None, limit: _Limit = 50
) -> Response:
    """What fired, what did not, and why."""
    return AsciiJSON(oversight.list_events(workspace, caller, slug, limit))


@router.post("/events", tags=["events"], status_code=202, response_model=models.as_object(Emitted))
def emit_event(workspace: CurrentWorkspace, caller: CurrentCaller, event: models.NewEvent) -> Response:
    """As `auto emit`."""
    return AsciiJSON(oversight.emit_event(workspace, caller, event.name, event.fields, event.id)._asdict(), 202)


@router.post("/hooks/{channel}", tags=["events"], status_code=202, response_model=models.as_object(webhooks.Received))
async def receive_webhook(workspace: CurrentWorkspace, request: Request, channel: str) -> Response:
    """A signed webhook, which needs no token. A replay gets `duplicate: true`, and sets off nothing."""
    received = await run_in_threadpool(webhooks.receive, workspace, channel, request.headers, await request.body())
    return AsciiJSON(received._asdict(), 202)


@router.get("/dead-letters", tags=["events"])
def list_dead_letters(workspace: CurrentWorkspace, caller: CurrentCaller) -> Response:
    """Actions that could not be carried out."""
    return AsciiJSON(oversight.list_dead_letters(workspace, caller))


@router.post("/dead-letters/{letter}/retry", tags=["events"])
def retry_dead_letter(workspace: CurrentWorkspace, caller: CurrentCaller, letter: str) -> Response:
    """Try it again now."""
    return AsciiJSON({"not_through": oversight.retry_dead_letter(workspace, caller, letter)})


@router.delete("/dead-letters/{letter}", tags=["events"], status_code=204)
def drop_dead_letter(workspace: CurrentWorkspace, caller: CurrentCaller, letter: str) -> None:
    """Give it up."""
    oversight.drop_dead_letter(workspace, caller, letter)


@router.get("/inbox", tags=["health"], response_model=list[InboxItem])
def get_inbox(workspace: CurrentWorkspace, caller: CurrentCaller) -> Response:
    """All that needs a person."""
    return AsciiJSON(oversight.inbox(workspace, caller))


@router.get("/audit", tags=["health"], response_model=AuditReport)
def get_audit(workspace: CurrentWorkspace, caller: CurrentCaller) -> Response:
    """As `auto audit --json` gives it."""
    return AsciiJSON(oversight.audit(workspace, caller).to_json())
