"""Whose messages count. Anyone can write to a mailbox, so a stranger's may cost nothing and get nothing back."""

from mdauto import markup
from mdauto.errors import AutoError
from mdauto.events import triggers
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.rules import ALLOWED_SENDERS
from mdauto.workspace.workspace import Workspace


def is_from_outside(event: Event) -> bool:
    return event.kind in triggers.FROM_OUTSIDE


def why_untrusted(workspace: Workspace, event: Event) -> str | None:
    """Return why the sender is not trusted, or None. Addresses are compared whole, as they are spelt."""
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
        spelt and (spelt in listed or domain in listed or ALLOWED_SENDERS.get(workspace.database, f"{channel}/{spelt}"))
    )


def _shown(sender: str) -> str:
    """Return a sender for a message, in ASCII, so that a lookalike shows."""
    return markup.one_line(sender.encode("ascii", "backslashreplace").decode(), 100) or "its sender"


def allow(workspace: Workspace, event: Event) -> None:
    """Add a proved sender to the allow-list. Adding a forged one would let anyone choose who is trusted."""
    sender = event.fields["sender"]
    if event.fields["authentic"] and sender and sender.isascii():
        ALLOWED_SENDERS.set(workspace.database, True, f"{event.name}/{sender.lower()}")


def added_senders(workspace: Workspace) -> list[tuple[str, str]]:
    """Return each channel and sender that `allow-sender` has added on this machine."""
    return [(name.partition("/")[0], name.partition("/")[2]) for name in ALLOWED_SENDERS.all(workspace.database)]


def revoke(workspace: Workspace, sender: str) -> None:
    """Take a sender that `allow-sender` added off every channel's allow-list."""
    found = [each for each in added_senders(workspace) if each[1] == sender.lower()]
    if not found:
        raise AutoError(f"No rule has added {sender!r}.", "A sender in auto.yaml is removed there, under `allow`.")
    for channel, added in found:
        ALLOWED_SENDERS.delete(workspace.database, f"{channel}/{added}")
