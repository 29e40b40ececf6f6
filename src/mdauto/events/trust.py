"""Whose messages count. Anyone can write to a mailbox, so a stranger's may cost nothing and get nothing back."""

from mdauto import markup
from mdauto.contract.channel_use import LISTENING
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.firings import Action
from mdauto.workspace.workspace import Workspace

_FREE = ("note", "notify", "label", "archive", "forward", "set-status", "allow-sender")


def is_from_outside(event: Event) -> bool:
    return event.kind in LISTENING


def distrust(workspace: Workspace, event: Event) -> str | None:
    """Why its sender does not count, or None if it does. Addresses are compared whole, as they are spelt."""
    if not is_from_outside(event):
        return None
    sender = event.fields["sender"]
    if not (event.fields["authentic"] and sender):
        return f"Nothing proves that it comes from {_shown(sender)}."
    # Whoever moves a board's item did not write it.
    for who in (sender, event.fields.get("author", sender)):
        if not _is_allowed(workspace, event.name, who):
            return f"{_shown(who)} is not on the allow-list of {event.name}."
    return None


def _is_allowed(workspace: Workspace, channel: str, sender: str) -> bool:
    listed = workspace.settings.channels.get(channel, {}).get("allow", ())
    spelt = sender.lower() if sender.isascii() else ""  # lowercasing would turn the Kelvin sign into a k
    domain = f"@{spelt.partition('@')[2]}"
    return bool(
        spelt and (spelt in listed or domain in listed or workspace.database.fact(f"allowed/{channel}/{spelt}"))
    )


def _shown(sender: str) -> str:
    """A lookalike is spelt out."""
    return markup.one_line(sender.encode("ascii", "backslashreplace").decode(), 100) or "its sender"


def is_free(action: Action) -> bool:
    return next(iter(action)) in _FREE


def needs_trust(rule: Contract) -> bool:
    return rule.has_task or not all(map(is_free, filter(None, rule.actions)))


def allow(workspace: Workspace, event: Event) -> None:
    """A forged sender is never added, since that would let anyone choose who is."""
    sender = event.fields["sender"]
    if event.fields["authentic"] and sender and sender.isascii():
        workspace.database.set_fact(f"allowed/{event.name}/{sender.lower()}", True)


def added_senders(workspace: Workspace) -> list[tuple[str, str]]:
    """Each channel and sender that `allow-sender` has added on this machine."""
    return [(name.partition("/")[0], name.partition("/")[2]) for name in workspace.database.facts("allowed/")]


def revoke(workspace: Workspace, sender: str) -> None:
    found = [each for each in added_senders(workspace) if each[1] == sender.lower()]
    if not found:
        raise AutoError(f"No rule has added {sender!r}.", "A sender in auto.yaml is removed there, under `allow`.")
    for channel, added in found:
        workspace.database.set_fact(f"allowed/{channel}/{added}", None)
