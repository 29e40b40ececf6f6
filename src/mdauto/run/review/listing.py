"""Lists of runs for a person: all of them, those that a search finds, and a history with its skips folded."""

from dataclasses import replace
from heapq import merge
from typing import NamedTuple

from mdauto.run import report
from mdauto.run.review import queries, search
from mdauto.vocabulary import Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


class Stretch(NamedTuple):
    """One line of a history: a run, or an automation's skips in a row that have one reason."""

    newest: Receipt
    oldest: Receipt
    length: int = 1


def runs(workspace: Workspace, slug: str | None, limit: int | None, *, grep: str | None = None) -> list[Receipt]:
    """Return the runs of one automation or all, newest first, with the pending on top. `grep` is a phrase to find."""
    slug = queries.known_slug(workspace, slug) if slug else None
    text = None if grep is None else search.prepared(workspace, grep)
    recorded = workspace.history.runs(slug=slug, text=text, limit=limit)
    waiting = [run for run in _waiting(workspace, slug, recorded) if not text or text in _text_of(workspace, run)]
    return [*waiting, *(report.in_full(workspace, run) for run in recorded)][:limit]


def stretches(workspace: Workspace, slug: str | None, limit: int | None) -> list[Stretch]:
    """Return a history without its quiet runs, and with its skips folded, so that they crowd no run out."""
    slug, history = queries.known_slug(workspace, slug) if slug else None, workspace.history
    landed = history.landed(Kind.NOT_QUIET, slug=slug, limit=limit)
    horizon = min(run.started_at for run in landed) if len(landed) == limit else None
    skips = history.anywhere(Kind.SKIP, Kind.NOT_QUIET, slug=slug, started_from=horizon)
    recorded = merge(skips, landed, key=lambda run: run.finished_at, reverse=True)
    return folded([*_waiting(workspace, slug, landed), *(report.in_full(workspace, run) for run in recorded)])[:limit]


def folded(newest_first: list[Receipt]) -> list[Stretch]:
    """Fold each automation's skips in a row, whatever other automations did in between."""
    found: list[Stretch] = []
    places: dict[str, int] = {}
    for run in newest_first:
        above = found[places[run.slug]] if run.slug in places else None
        if above and run.status == Status.SKIPPED and above.newest.verdict == run.verdict:
            found[places[run.slug]] = Stretch(above.newest, run, above.length + 1)
        else:
            places[run.slug] = len(found)
            found.append(Stretch(run, run))
    return found


def _waiting(workspace: Workspace, slug: str | None, recorded: list[Receipt]) -> list[Receipt]:
    known = {run.run for run in recorded}
    return [run for run in reversed(queries.pending(workspace)) if slug in (None, run.slug) and run.run not in known]


def _text_of(workspace: Workspace, pending: Receipt) -> str:
    outcome = workspace.journal.read(pending.run)
    changed = [page.path for page in outcome.pages] if outcome else []
    return search.text_of(replace(pending, changed=changed), "", outcome.report if outcome else "")
