"""The check that keeps remote callers from running what no person has approved, and the lock on edits."""

from mdauto import locks
from mdauto.contract.agents import agent_name
from mdauto.contract.checking import check_contract
from mdauto.contract.model import Contract
from mdauto.errors import InvalidFile
from mdauto.scheduling import approval
from mdauto.server.service.caller import Caller
from mdauto.server.service.errors import Conflict, Forbidden
from mdauto.workspace.git import commits
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

_TIMEOUT = 10.0


def require_approved(workspace: Workspace, caller: Caller, contract: Contract, agent: str | None = None) -> None:
    """Raise Forbidden unless the contract is approved, for this agent.

    An admin in the dashboard passes, as a person at a terminal does.
    """
    if caller.may_decide:
        return
    status = approval.status_of(workspace, contract)
    fix = f"An admin approves it in the dashboard, or with `auto approve {contract.slug}`."
    if not status.allows:
        raise Forbidden(f"{contract.slug} is not approved. {approval.why_not(status)}", fix)
    if status.state == "trusted" and not _is_the_committed_one(workspace, contract):
        raise Forbidden(f"{contract.slug} is not approved. It changed while it was being started.", fix)
    if agent and contract.agents and agent_name(agent) not in contract.agents:
        raise Forbidden(f"{contract.slug} is approved only for {', '.join(contract.agents)}.")


def _is_the_committed_one(workspace: Workspace, contract: Contract) -> bool:
    """Return whether this contract is the one in HEAD.

    Trust looks at the file, which may have been put back since this contract was read from it.
    """
    committed = commits.files_at(workspace.repo, workspace.repo.head().commit, [contract.path]).get(contract.path)
    if committed is None:  # a link, which no remote caller can edit
        return (workspace.root / contract.path).is_symlink()
    try:
        return bool(check_contract(contract.path, committed)["digest"] == contract.digest)
    except InvalidFile:
        return False


def editing_lock(workspace: Workspace, slug: str) -> locks.Lock:
    """Take the lock that keeps remote callers from changing a contract, or raise Conflict if it stays busy."""
    lock = locks.attempt(workspace.local / "editing" / digest(slug.encode(errors="replace"))[:32], _TIMEOUT)
    if lock is None:
        raise Conflict(f"{slug} is busy.", "Try again in a moment.")
    return lock
