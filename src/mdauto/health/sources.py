"""The audit of an automation's sources: those that cannot be read, and the items that wait."""

from collections.abc import Iterator
from datetime import datetime, timedelta

from mdauto import markup
from mdauto.contract.model import Contract
from mdauto.findings import Finding, warning
from mdauto.health.codes import Code
from mdauto.vocabulary import Decision, Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_PASSING_OUTAGE = timedelta(hours=6)
_UNREADABLE = " could not be read since "


def findings(workspace: Workspace, contract: Contract) -> Iterator[Finding]:
    """Yield the findings, as the last run or skip that looked at the sources left them."""
    if contract.sources or contract.triggers:
        for last in workspace.history.runs(Kind.HAS_QUEUE, slug=contract.slug, limit=1):
            yield from _backlog(workspace, contract, last)
            if last.status != Status.FAILED and last.contract == contract.digest:  # a failure is the one notice
                yield from _failing(contract, last)


def source_of(finding: Finding) -> str:
    """Return the source that a `source-failing` finding is about."""
    return finding.message.rpartition(_UNREADABLE)[0]


def _failing(contract: Contract, last: Receipt) -> Iterator[Finding]:
    for each in last.unreadable:
        since = datetime.fromisoformat(each["since"])
        if not each["transient"] or last.started_at - since >= _PASSING_OUTAGE:
            message = f"{each['source']}{_UNREADABLE}{since.astimezone():%Y-%m-%d}: {each['cause'].rstrip('.')}."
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
        message = (
            f"Its sources have {markup.counted(count, 'item')} waiting, since {since.astimezone():%Y-%m-%d %H:%M}."
        )
        fix = f"`auto run {contract.slug}` takes the next now, and `auto approve {contract.slug} --from-now` skips all."
        yield warning(Code.BACKLOG, message, fix)
