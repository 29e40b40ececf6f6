"""What a person has allowed to run unattended. It is kept on this machine, so no pull or edit can grant it."""

import json
import os
import shlex
from datetime import datetime
from typing import NamedTuple

from mdauto import clock, markup, text
from mdauto.contract.building import build, unbuild
from mdauto.contract.channel_use import channels_of
from mdauto.contract.model import Contract, Notify
from mdauto.workspace import programs
from mdauto.workspace.catalog import SETTINGS
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

_SHOWN_BYTES = 200_000


class ApprovalStatus(NamedTuple):
    state: str  # approved, trusted, changed or never
    since: datetime | None  # slots before this do not count
    changed: list[str]
    could_commit: bool = False  # a commit would approve it

    @property
    def allows(self) -> bool:
        return self.state in ("approved", "trusted")


def subject(workspace: Workspace, contract: Contract) -> dict[str, list[str]]:
    """Each file that approval covers, with its digest and its text."""
    settings = workspace.settings
    agents = {
        name: agent
        for name, agent in settings.agents.items()
        if contract.uses_an_agent and (name in contract.agents or not contract.agents)
    }
    agent_commands = [shlex.join((*agent.command, *agent.args)) for agent in agents.values()]
    commands = [*contract.commands, *agent_commands, *(settings.after_wiki_change or ())]
    contents = programs.executed_by(workspace.root, commands)
    chosen = {
        "agents": agents,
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


def approved_subject(workspace: Workspace, slug: str) -> dict[str, list[str]]:
    covered: dict[str, list[str]] = (workspace.database.fact(f"approval/{slug}") or {}).get("subject", {})
    return covered


def approved_notify(workspace: Workspace, slug: str) -> tuple[str, ...] | Notify:
    notify = (workspace.database.fact(f"approval/{slug}") or {}).get("notify", ())
    return build(Notify, notify) if isinstance(notify, dict) else tuple(notify)


def status_of(workspace: Workspace, contract: Contract) -> ApprovalStatus:
    granted, now = workspace.database.fact(f"approval/{contract.slug}"), subject(workspace, contract)
    trusts = trusts_commits(workspace)
    if trusts and _is_committed(workspace, list(now)):
        return ApprovalStatus("trusted", None, [])
    if granted is None:
        return ApprovalStatus("never", None, [], could_commit=trusts)
    then = granted["subject"]
    changed = [path for path in {**now, **then} if now.get(path, [None])[0] != then.get(path, [None])[0]]
    return ApprovalStatus("changed" if changed else "approved", datetime.fromisoformat(granted["first"]), changed)


def grant(workspace: Workspace, contract: Contract, covered: dict[str, list[str]], at: datetime) -> None:
    earlier = workspace.database.fact(f"approval/{contract.slug}")
    first = min(at, datetime.fromisoformat(earlier["first"])) if earlier else at
    schedule = {"is": list(contract.schedule), "since": clock.stamp(min(at, schedule_since(workspace, contract) or at))}
    granted = {
        "subject": covered,
        "first": clock.stamp(first),
        "schedule": schedule,
        "notify": unbuild(contract.notify),
    }
    workspace.database.set_fact(f"approval/{contract.slug}", granted)


def schedule_since(workspace: Workspace, contract: Contract) -> datetime | None:
    """When the schedule that it has now was first approved."""
    approved = (workspace.database.fact(f"approval/{contract.slug}") or {}).get("schedule")
    return datetime.fromisoformat(approved["since"]) if approved and approved["is"] == list(contract.schedule) else None


def trusts_commits(workspace: Workspace) -> bool:
    return (os.environ.get("AUTO_TRUST") or workspace.repo.config.get("auto.trust", "")).lower() == "committed"


def _is_committed(workspace: Workspace, paths: list[str]) -> bool:
    repo = workspace.repo
    flags = ("--porcelain", "--untracked-files=all", "--ignored")
    inside = [full for full in map(repo.full, paths) if not full.startswith("../")]
    return len(inside) == len(paths) and not repo.git.run("status", *flags, "--", *inside)


def why_not(found: ApprovalStatus) -> str:
    if found.could_commit:
        return "Only what is committed is trusted, and it has changes that are not."
    if found.state == "never":
        return "It has never been approved."
    return f"{markup.some(found.changed)} changed since it was approved."
