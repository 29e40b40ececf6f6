"""What each role sees of a run that has private text: an admin all of it, and the others what was committed."""

from typing import Any

from mdauto.run import held, report
from mdauto.run.private import exposure
from mdauto.run.review import queries, search
from mdauto.server.service.caller import Caller
from mdauto.vocabulary import Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt, bare_copy
from mdauto.workspace.workspace import Workspace


def is_hidden(workspace: Workspace, caller: Caller, run: Receipt) -> bool:
    """Return whether a run's own words are kept from the caller. Until it is screened, what it was shown decides."""
    if caller.sees_private:
        return False
    return run.bare or (not run.commit and exposure.has_passages(workspace.journal.folder(run.run)))


def searching(workspace: Workspace, caller: Caller, phrase: str | None) -> tuple[list[Kind], str | None]:
    """Return the kinds and the `text` that find a phrase. A hit would give a private report's words away."""
    if not (phrase and phrase.strip()):
        return [], None
    return [] if caller.sees_private else [Kind.NOT_BARE], search.prepared(workspace, phrase)


def as_seen_by(workspace: Workspace, caller: Caller, run: Receipt) -> Receipt:
    if caller.sees_private:
        return report.in_full(workspace, run)
    if run.commit and (run.bare or run.local_memory):
        return workspace.history.anywhere(run=run.run)[0]
    if run.status == Status.RUNNING or not is_hidden(workspace, caller, run):
        return run
    bare = bare_copy(run, run.uncommitted)
    bare.dry_run, bare.memory = run.dry_run, None
    return bare


def details(workspace: Workspace, caller: Caller, run: Receipt) -> queries.Details:
    """Return a run's texts. A diff of a page that is not committed would quote that page."""
    if is_hidden(workspace, caller, run):
        notes, text = report.split(report.body_of(workspace, run)) if run.commit else (run.summary or "", "")
        return queries.Details(run, notes, text, "", "")
    whole = queries.details(workspace, run)
    if caller.sees_private:
        return whole
    is_exposed = workspace.journal.was_exposed(run.run)
    has_local_diff = held.local_file(workspace, run.run).exists() if run.commit else is_exposed
    seen = whole._replace(
        diff="" if run.uncommitted or has_local_diff else whole.diff,
        refused_diff="" if is_exposed else whole.refused_diff,
    )
    note = "Only an admin sees changes that may quote text which is not committed."
    return whole if seen == whole else seen._replace(notes=f"{whole.notes}\n\n{note}")


def steps(workspace: Workspace, caller: Caller, run: Receipt) -> list[dict[str, Any]]:
    """Return an agent's steps. They are never screened, so any private text that it was shown hides them."""
    is_private = not caller.sees_private and (run.bare or workspace.journal.was_exposed(run.run))
    return [] if is_private else queries.steps(workspace, run)
