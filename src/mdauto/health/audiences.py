"""Who has asked to be told, and of what."""

from contextlib import suppress
from enum import StrEnum
from typing import NamedTuple

from mdauto.contract.model import Contract, Notify
from mdauto.scheduling import approval
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace


class Topic(StrEnum):
    """What an audience can ask for, as a value of `notify.on`."""

    PROBLEMS = "problems"
    HELD = "held"
    PROMOTED = "promoted"
    REPORT = "report"


class Audience(NamedTuple):
    destination: str
    topics: dict[str | None, set[str]]  # by slug; None is the whole workspace

    @property
    def name(self) -> str:
        """For the local database, which is no place for a URL with credentials."""
        return digest(self.destination.encode())[:12]

    def wants(self, slug: str | None, topic: Topic) -> bool:
        return topic in self.topics.get(None, ()) or topic in self.topics.get(slug, ())


def audiences(workspace: Workspace) -> list[Audience]:
    asked: list[tuple[str | None, tuple[str, ...] | Notify]] = [(None, workspace.settings.notify)]
    asked += [(contract.slug, _vouched_for(workspace, contract)) for contract in workspace.catalog.valid()]
    found: dict[str, Audience] = {}
    for slug, setting in asked:
        to, on = setting if isinstance(setting, Notify) else (setting, None)
        usual = (Topic.PROBLEMS, Topic.HELD, Topic.PROMOTED) if slug else (Topic.PROBLEMS, Topic.HELD)
        for destination in to:
            found.setdefault(destination, Audience(destination, {})).topics[slug] = set(usual if on is None else on)
    return list(found.values())


def _vouched_for(workspace: Workspace, contract: Contract) -> tuple[str, ...] | Notify:
    """Whoever can write a contract must not thereby make this machine send to an address of their choice."""
    if not contract.notify:
        return ()
    runs = workspace.history.anywhere(Kind.COMMITTED, slug=contract.slug, contract=contract.digest, limit=1)
    if any(workspace.journal.folder(run.run).exists() for run in runs):  # as it is now, and on this machine
        return contract.notify
    with suppress(OSError):  # a script that cannot be read approves nothing
        if approval.status_of(workspace, contract).allows:
            return contract.notify
    return approval.approved_notify(workspace, contract.slug)
