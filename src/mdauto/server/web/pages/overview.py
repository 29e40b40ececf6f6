"""The overview: what needs attention, then every automation."""

from collections import Counter
from datetime import datetime, timedelta, tzinfo
from functools import lru_cache
from typing import NamedTuple
from urllib.parse import quote

from fastapi import APIRouter, Request, Response
from markupsafe import Markup

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.contract.schedule import Timetable
from mdauto.errors import InvalidFile
from mdauto.findings import Level
from mdauto.health import cached_audit
from mdauto.health.codes import Code, Shown, is_shown
from mdauto.health.results import Audit, Audited
from mdauto.run import spend
from mdauto.server.service import runs
from mdauto.server.service.caller import visible_slugs
from mdauto.server.web.access import CurrentCaller, CurrentWorkspace
from mdauto.server.web.pages.rendering import page
from mdauto.server.web.pages.titles import labels_of
from mdauto.vocabulary import Status
from mdauto.workspace.db import runs as run_queries
from mdauto.workspace.db.runs import RunSummary
from mdauto.workspace.workspace import Workspace

router = APIRouter()
_RECENT_RUNS, _SPEND_DAYS = 16, 30
_FINDINGS = 4  # past these, only errors are in sight


class Row(NamedTuple):
    """One automation's line in the overview."""

    audited: Audited
    title: str
    schedule: str
    recent: list[RunSummary]
    spend: float | None
    marks: dict[str, list[str] | None]  # what each filter finds it by; None if a fault hides that


@router.get("/")
def show(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller) -> Response:
    contracts, visible = workspace.catalog.all(), visible_slugs(workspace, caller)
    audit = cached_audit.audit(workspace, contracts)
    if visible is not None:
        audit = Audit([], [each for each in audit.automations if each.slug in visible])
    try:
        zone = clock.zone(workspace.settings.timezone)
    except InvalidFile:  # the findings say what is wrong with the settings
        zone = clock.zone(None)
    running = {run.slug for run in runs.under_way(workspace, caller) if run.status == Status.RUNNING}
    workspace.history.refresh()
    recent = run_queries.recent(workspace.database, [each.slug for each in audit.automations], _RECENT_RUNS)
    spent = spend.by_slug(workspace, timedelta(days=_SPEND_DAYS), clock.now())
    costs = {slug: each.dollars for slug, each in spent.items()}
    rows = [
        _row(workspace, zone, each, contracts.get(slug), recent[slug], costs.get(slug), slug in running)
        for each in audit.automations
        for slug in [each.slug]
    ]
    choices = {
        name: sorted({mark for row in rows for mark in row.marks[name] or ()}) for name in ("tag", "project", "status")
    }
    chosen = {name: value for name in choices if (value := request.query_params.get(name))}
    shown = [row for row in rows if all(_fits(row.marks[name], value) for name, value in chosen.items())]
    findings = Audit(audit.findings, [row.audited for row in shown]).by_slug()
    errors = sum(finding.level == Level.ERROR for _, finding in findings)
    titles = {row.audited.slug: row.title for row in shown}
    total = spend.together([its for slug, its in spent.items() if slug in titles or (visible is None and not chosen)])
    return page(
        request,
        "overview.html",
        rows=shown,
        total=len(rows),
        findings=findings,
        unfolded=max(errors, _FINDINGS),
        titles=titles,
        spent=total.dollars,
        estimated=total.estimated,
        estimates={slug for slug, its in spent.items() if its.estimated},
        days=_SPEND_DAYS,
        choices=choices,
        chosen=chosen,
        strip=lambda recent: _strip(recent, zone),
        stamp=lambda seconds: clock.stamp(datetime.fromtimestamp(seconds, zone)),
    )


def _fits(marks: list[str] | None, chosen: str) -> bool:
    return marks is None or chosen in marks


def _row(
    workspace: Workspace,
    zone: tzinfo,
    audited: Audited,
    contract: object,
    recent: list[RunSummary],
    spend: float | None,
    running: bool,
) -> Row:
    status: list[str] = [audited.freshness or Code.INVALID, *([Status.RUNNING] if running else [])]
    status += [finding.code for finding in audited.findings if is_shown(finding, Shown.AS_STATUS)]
    labels, schedule = labels_of(workspace, audited.slug, contract), ""
    if isinstance(contract, Contract):
        schedule = _in_english(tuple(contract.schedule), clock.zone(contract.timezone) if contract.timezone else zone)
        if contract.triggers:
            schedule = "on events" if schedule == "on demand" else f"{schedule}; on events"
    marks = {"tag": labels.tags, "project": labels.projects, "status": status}
    return Row(audited, labels.title, schedule, recent, spend, marks)


@lru_cache(maxsize=4096)
def _in_english(schedule: tuple[str, ...], zone: tzinfo) -> str:
    return Timetable.parse(schedule, zone).english


def _strip(recent: list[RunSummary], zone: tzinfo) -> Markup:
    """Return the HTML of the marks for recent runs.

    A page has thousands, and a template's loop would double its time.
    """
    marks = "".join(
        # Safe unescaped: the id is quoted, and a status is one of the four that can land.
        f'<a href="/runs/{run.run if run.run.isalnum() else quote(run.run, safe="", errors="replace")}" tabindex="-1" '
        f'class="status {run.status}" title="{datetime.fromtimestamp(run.started, zone).isoformat(" ")[:16]} '
        f'{run.status}"></a>'
        for run in reversed(recent)
    )
    said = ", ".join(f"{count} {status}" for status, count in Counter(run.status for run in recent).items())
    return Markup('<div class="strip" role="img" aria-label="Recent runs: %s">%s</div>') % (said, Markup(marks))
