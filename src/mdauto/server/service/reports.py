"""The latest reports of all automations, for reading."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from datetime import date, datetime, time, tzinfo
from itertools import groupby, islice
from typing import NamedTuple

from mdauto.run import report
from mdauto.server.service.caller import Caller, visible_slugs
from mdauto.server.service.private_runs import as_seen_by, searching
from mdauto.workspace.db import runs as run_queries
from mdauto.workspace.db.runs import Filter, Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

PAGE_SIZE = 15
_EACH_DAY = 2  # of one automation, so that one which runs every few minutes does not bury the morning's brief
_BATCH = 200


@dataclass
class Report:
    """One run's report, which is untrusted text. `folded` counts its automation's earlier runs of that day."""

    receipt: Receipt
    day: date
    text: str
    folded: int = 0


class ReportPage(NamedTuple):
    """Reports, newest first. Pass `next` as `before` for the following page."""

    reports: list[Report]
    next: str | None


def latest(
    workspace: Workspace,
    caller: Caller,
    zone: tzinfo,
    *,
    slug: str | None = None,
    grep: str | None = None,
    until: date | None = None,
    before: str | None = None,
) -> ReportPage:
    """Return a page of the reports of runs that did not fail, no-ops included, less those that a rule has archived.

    Unless one automation or a phrase is asked for, each has only its newest few of a day.
    """
    kinds, text = searching(workspace, caller, grep)
    fields = Filter(slug=slug, text=text, slugs=visible_slugs(workspace, caller))
    shown_already: set[str] = set()
    if before and (last := workspace.history.anywhere(run=before, slugs=fields["slugs"])):
        until = last[0].started_at.astimezone(zone).date()  # what is folded depends on all of that day's later runs
        that_day = Filter(
            started_from=datetime.combine(until, time.min, zone), started_until=datetime.combine(until, time.max, zone)
        )
        earlier = run_queries.ids(workspace.database, [], that_day | {"started_before": before})
        shown_already = run_queries.ids(workspace.database, [], that_day) - earlier
    if until:
        fields["started_until"] = datetime.combine(until, time.max, zone)
    days = groupby(_runs(workspace, kinds, fields), lambda run: run.started_at.astimezone(zone).date())
    every = (each for day, runs in days for each in _of_day(workspace, caller, day, runs, folds=not (slug or text)))
    found = list(islice((each for each in every if each.receipt.run not in shown_already), PAGE_SIZE + 1))
    return ReportPage(found[:PAGE_SIZE], found[PAGE_SIZE - 1].receipt.run if len(found) > PAGE_SIZE else None)


def _runs(workspace: Workspace, kinds: list[Kind], fields: Filter) -> Iterator[Receipt]:
    while batch := workspace.history.anywhere(Kind.ON_BRANCH, Kind.WORTH_READING, *kinds, limit=_BATCH, **fields):
        yield from batch
        fields = fields | {"started_before": batch[-1].run}


def _of_day(workspace: Workspace, caller: Caller, day: date, runs: Iterable[Receipt], *, folds: bool) -> list[Report]:
    found, by_slug = [], defaultdict[str, list[Report]](list)
    for run in runs:
        if folds and len(by_slug[run.slug]) == _EACH_DAY:
            by_slug[run.slug][-1].folded += 1
        elif text := report.of_run(workspace, run, private_too=caller.sees_private).strip("\n"):
            found.append(Report(as_seen_by(workspace, caller, run), day, text))
            by_slug[run.slug].append(found[-1])
    return found
