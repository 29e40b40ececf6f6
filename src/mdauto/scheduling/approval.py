"""What a person has allowed to run unattended. It is kept on this machine, so no pull or edit can grant it."""

import json
import os
import shlex
from collections.abc import Collection, Iterable
from contextlib import suppress
from datetime import datetime
from enum import StrEnum
from typing import NamedTuple

from mdauto import clock, markup, text
from mdauto.contract.building import build, unbuild
from mdauto.contract.channels import channels_of
from mdauto.contract.model import Contract, Notify
from mdauto.contract.settings import AgentSettings
from mdauto.errors import AutoError
from mdauto.scheduling import earlier_approvals
from mdauto.workspace import programs
from mdauto.workspace.catalog import SETTINGS
from mdauto.workspace.db.scheduling import APPROVALS, Approval, Subject
from mdauto.workspace.git.status import uncommitted
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

_SHOWN_BYTES = 200_000
_ALWAYS_STORED = ("command", "args", "model", "env", "secrets")


class ApprovalState(StrEnum):
    APPROVED = "approved"
    TRUSTED = "trusted"  # it is committed, and this clone trusts what is committed
    CHANGED = "changed"
    NEVER = "never"


class ApprovalStatus(NamedTuple):
    """Whether an automation, as it is now, may run unattended on this machine."""

    state: ApprovalState
    since: datetime | None  # slots before this do not count
    changed: list[str]  # the files that differ from what was approved
    could_commit: bool = False  # a commit would approve it

    @property
    def allows(self) -> bool:
        return self.state in (ApprovalState.APPROVED, ApprovalState.TRUSTED)


def subject(workspace: Workspace, contract: Contract) -> Subject:
    """Return each file that an approval would cover now, with its digest and its text."""
    settings = workspace.settings
    agents = {
        name: agent
        for name, agent in settings.agents.items()
        if contract.uses_an_agent and (name in contract.agents or not contract.agents)
    }
    agent_commands = [shlex.join((*agent.command, *agent.args)) for agent in agents.values()]
    commands = [*programs.commands_of(contract), *agent_commands, *(settings.after_wiki_change or ())]
    contents = programs.executed_by(workspace.root, commands)
    chosen = {
        "agents": {name: _entry(agent) for name, agent in agents.items()},
        "after_wiki_change": settings.after_wiki_change,
        # These decide where a rule's secrets go, and who can set it off.
        "http_allow": settings.http_allow if any("http" in action for action in contract.actions) else (),
        "channels": {name: settings.channels.get(name) for name in channels_of(contract)},
    }
    if running := unbuild({key: value for key, value in chosen.items() if value}):
        contents[SETTINGS] = f"{json.dumps(running, indent=2, sort_keys=True)}\n".encode()
    covered = {path: [digest(content), markup.decode(content[:_SHOWN_BYTES])] for path, content in contents.items()}
    # The digest is of the contract that was read, which is the one that would run.
    written = markup.decode(text.to_lf((workspace.root / contract.path).read_bytes()))
    return {contract.path: [contract.digest, written], **covered}


def _entry(agent: AgentSettings) -> dict[str, object]:
    """Return an agent's entry. A newer key counts only where it is set, so that an upgrade changes no digest."""
    usual = AgentSettings()._asdict()
    return {key: value for key, value in agent._asdict().items() if key in _ALWAYS_STORED or value != usual[key]}


def changed_paths(approved: Subject, current: Subject) -> list[str]:
    """Return the files that were added, edited or removed between two subjects."""
    return [path for path in current | approved if current.get(path, [""])[0] != approved.get(path, [""])[0]]


def approved_subject(workspace: Workspace, slug: str) -> Subject:
    """Return the files as they were last approved, or nothing if they never were."""
    granted = APPROVALS.get(workspace.database, slug)
    return granted["subject"] if granted else {}


def approved_notify(workspace: Workspace, slug: str) -> tuple[str, ...] | Notify:
    """Return the contract's `notify` as it was last approved."""
    granted = APPROVALS.get(workspace.database, slug)
    notify = granted["notify"] if granted else []
    return build(Notify, notify) if isinstance(notify, dict) else tuple(notify)


def status_of(workspace: Workspace, contract: Contract) -> ApprovalStatus:
    workspace.history.follow_renames()
    current = subject(workspace, contract)
    return _status(workspace, contract, current, untrusted(workspace, current))


def statuses_of(workspace: Workspace, contracts: Iterable[Contract]) -> dict[str, ApprovalStatus]:
    """Return `status_of` by slug, asking git once. One that cannot be told is left out, and `status_of` says why."""
    subjects: list[tuple[Contract, Subject]] = []
    for contract in contracts:
        with suppress(AutoError, OSError):
            subjects.append((contract, subject(workspace, contract)))
    with suppress(AutoError):
        workspace.history.follow_renames()
        doubted = untrusted(workspace, {path for _, current in subjects for path in current})
        return {contract.slug: _status(workspace, contract, current, doubted) for contract, current in subjects}
    return {}


def untrusted(workspace: Workspace, paths: Collection[str]) -> set[str]:
    """Return those of these files that only a person's approval can cover."""
    return uncommitted(workspace.repo, paths) if trusts_commits(workspace) else set(paths)


def _status(workspace: Workspace, contract: Contract, current: Subject, doubted: set[str]) -> ApprovalStatus:
    if doubted.isdisjoint(current):
        return ApprovalStatus(ApprovalState.TRUSTED, None, [])
    granted = APPROVALS.get(workspace.database, contract.slug)
    if granted is None:
        return ApprovalStatus(ApprovalState.NEVER, None, [], could_commit=trusts_commits(workspace))
    if not granted.get("follows_loads"):
        granted = earlier_approvals.carried_over(workspace, contract, granted, current)
    changed = changed_paths(granted["subject"], current)
    state = ApprovalState.CHANGED if changed else ApprovalState.APPROVED
    return ApprovalStatus(state, _unless_ahead(granted["first"]), changed)


def _unless_ahead(stamp: str) -> datetime | None:
    """Return the time of an approval, or None if a wrong clock dated it after now. Every slot then counts."""
    moment = datetime.fromisoformat(stamp)
    return None if clock.is_ahead(moment) else moment


def grant(workspace: Workspace, contract: Contract, covered: Subject, at: datetime) -> None:
    """Store the approval of these files. The times at which it and its schedule were first approved are kept."""
    earlier = APPROVALS.get(workspace.database, contract.slug)
    first = min(at, datetime.fromisoformat(earlier["first"])) if earlier else at
    since = min(at, schedule_since(workspace, contract) or at)
    granted = Approval(
        subject=covered,
        first=clock.stamp(first),
        schedule={"is": list(contract.schedule), "since": clock.stamp(since)},
        notify=unbuild(contract.notify),
        follows_loads=True,
    )
    APPROVALS.set(workspace.database, granted, contract.slug)


def schedule_since(workspace: Workspace, contract: Contract) -> datetime | None:
    """Return when the contract's present schedule was first approved, or None if it has not been."""
    granted = APPROVALS.get(workspace.database, contract.slug)
    if granted is None or granted["schedule"]["is"] != list(contract.schedule):
        return None
    return _unless_ahead(granted["schedule"]["since"])


def trusts_commits(workspace: Workspace) -> bool:
    """Return whether this clone takes every committed automation as approved."""
    return (os.environ.get("AUTO_TRUST") or workspace.repo.config.get("auto.trust", "")).lower() == "committed"


def why_not(status: ApprovalStatus) -> str:
    """Return the sentence that says why an automation is not approved."""
    if status.could_commit:
        return "Only what is committed is trusted, and it has changes that are not."
    if status.state == ApprovalState.NEVER:
        return "It has never been approved."
    return f"{markup.some(status.changed)} changed since it was approved."
