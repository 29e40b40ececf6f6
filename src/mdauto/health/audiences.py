"""The destinations that `notify` names in auto.yaml and in contracts, and the topics that each asks for."""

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
    """One destination of notifications, with all that it has asked for."""

    destination: str
    topics: dict[str | None, set[str]]  # by slug; None is the whole workspace

    @property
    def name(self) -> str:
        """A digest of the destination, to store in place of a URL that holds credentials."""
        return digest(self.destination.encode())[:12]

    def wants(self, slug: str | None, topic: Topic) -> bool:
        """Return whether it has asked for this topic, of this automation or of the whole workspace."""
        return topic in self.topics.get(None, ()) or topic in self.topics.get(slug, ())


def audiences(workspace: Workspace) -> list[Audience]:
    """Return an audience for each destination that the settings or a trusted contract name."""
    asked: list[tuple[str | None, tuple[str, ...] | Notify]] = [(None, workspace.settings.notify)]
    asked += [(contract.slug, _trusted_notify(workspace, contract)) for contract in workspace.catalog.valid()]
    found: dict[str, Audience] = {}
    for slug, setting in asked:
        to, on = setting if isinstance(setting, Notify) else (setting, None)
        usual = (Topic.PROBLEMS, Topic.HELD, Topic.PROMOTED) if slug else (Topic.PROBLEMS, Topic.HELD)
        for destination in to:
            found.setdefault(destination, Audience(destination, {})).topics[slug] = set(usual if on is None else on)
    return list(found.values())


def _trusted_notify(workspace: Workspace, contract: Contract) -> tuple[str, ...] | Notify:
    """Return the contract's `notify` if it has run here or is approved as it is, and else the last approved one.

    Whoever can write a contract must not thereby make this machine send to an address of their choice.
    """
    if not contract.notify:
        return ()
    runs = workspace.history.anywhere(Kind.COMMITTED, slug=contract.slug, contract=contract.digest, limit=1)
    if any(workspace.journal.ran_here(run.run) for run in runs):  # as it is now
        return contract.notify
    with suppress(OSError):  # a script that cannot be read approves nothing
        if approval.status_of(workspace, contract).allows:
            return contract.notify
    return approval.approved_notify(workspace, contract.slug)
