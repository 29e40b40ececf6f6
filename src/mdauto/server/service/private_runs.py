"""What each role sees of a run that has private text: an admin all of it, and the others what was committed."""

from mdauto.run import report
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
    if caller.sees_private or not run.uncommitted:
        return whole
    return whole._replace(
        diff="", notes=f"{whole.notes}\n\nOnly an admin sees changes to pages that are not committed."
    )
