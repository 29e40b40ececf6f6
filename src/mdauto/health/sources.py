"""The audit of an automation's sources: those that cannot be read, and the items that wait."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from mdauto import clock, files, markup
from mdauto.contract.model import Contract
from mdauto.findings import Finding, warning
from mdauto.health.codes import Code
from mdauto.run.sources.queue import Queue
from mdauto.vocabulary import Decision, Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_PASSING_OUTAGE = timedelta(hours=6)
_UNREADABLE = " could not be read since "


def findings(workspace: Workspace, contract: Contract, *, thorough: bool) -> Iterator[Finding]:
    """Yield the findings, as the last run or skip that looked at the sources left them."""
    if contract.sources or contract.triggers:
        for last in workspace.history.runs(Kind.HAS_QUEUE, slug=contract.slug, limit=1):
            yield from _backlog(workspace, contract, last)
            has_no_source = last.status == Status.FAILED and not last.attempts  # its failure is the one notice
            if last.contract == contract.digest and not has_no_source:
                yield from _failing(workspace, contract, last)
            if thorough and last.commit and workspace.settings.sync and not workspace.journal.ran_here(last.run):
                yield from _seen_only_here(workspace, contract, last)


def source_of(finding: Finding) -> str:
    """Return the source that a `source-failing` finding is about."""
    return finding.message.rpartition(_UNREADABLE)[0]


def _failing(workspace: Workspace, contract: Contract, last: Receipt) -> Iterator[Finding]:
    for each in last.unreadable:
        since = datetime.fromisoformat(each["since"])
        if not each["transient"] or last.started_at - since >= _PASSING_OUTAGE:
            day = clock.shown(since, workspace.zone_name).split()[0]
            message = f"{each['source']}{_UNREADABLE}{day}: {each['cause'].rstrip('.')}."
            yield warning(Code.SOURCE_FAILING, message, f"Mend it, or take it out of what {contract.path} reads.")


def _backlog(workspace: Workspace, contract: Contract, last: Receipt) -> Iterator[Finding]:
    assert last.queue
    reserved = last.queue["reserved"]
    held = workspace.history.landed(runs=reserved) if reserved else []
    rejected = [run for run in held if run.decision == Decision.REJECTED]
    if count := last.queue["waiting"] + sum(reserved[run.run] for run in rejected):
        since = min(
            map(datetime.fromisoformat, filter(None, [last.queue["since"], *(run.started for run in rejected)]))
        )
        when = clock.shown(since, workspace.zone_name)
        message = f"Its sources have {markup.counted(count, 'item')} waiting, since {when}."
        fix = f"`auto run {contract.slug}` takes the next now, and `auto approve {contract.slug} --from-now` skips all."
        yield warning(Code.BACKLOG, message, fix)


def _seen_only_here(workspace: Workspace, contract: Contract, last: Receipt) -> Iterator[Finding]:
    """Yield a warning for files that were here before another machine's run, and that it could not see."""
    if not contract.takes_items:
        return
    queue = Queue(workspace, contract)
    queue.look_at_files()
    repo, waiting = workspace.repo, [item.name for item in queue.waiting() if not queue.is_textless(item)]
    shared = set(
        repo.git.records("ls-tree", "-r", "-z", "--name-only", "--full-tree", str(last.commit)) if waiting else ()
    )
    written = {path: files.status(workspace.root / path) for path in waiting if repo.full(path) not in shared}
    if passed := [path for path, status in written.items() if status and status.st_mtime < last.started_at.timestamp()]:
        message = f"Another machine ran it, and could not see what waits here: {markup.some(passed, 3)}."
        fix = f"`auto run {contract.slug}` takes that now. Push such files, or give it this machine's `runtime`."
        yield warning(Code.BACKLOG, message, fix)
