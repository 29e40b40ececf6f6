"""Opening and polling channels. A poll's items are stored with its cursor, so a crash loses and repeats none."""

from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from mdauto import clock, locks, markup
from mdauto.contract.channels import KINDS, identity_of, kind_of, listened_to
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.events.credentials import secret_reader
from mdauto.integrations.channels.offloaded import OffloadedChannel
from mdauto.integrations.channels.protocol import Channel, ChannelError, Item
from mdauto.integrations.masking import Mask
from mdauto.scheduling import approval
from mdauto.workspace.db import events
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.rules import POLLS, PollState
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

_MAX_PAGES = 20
_EARLY = 5  # seconds, since a tick is never exactly on time


def poll(workspace: Workspace, rules: Sequence[Contract]) -> None:
    """Poll the channels of approved rules only, since approval covers the settings that say where a secret is sent."""
    listening = [rule for rule in rules if rule.enabled and listened_to(rule)]
    armed = [rule for rule in listening if workspace.may_run(rule) and approval.status_of(workspace, rule).allows]
    names = {name for rule in armed for name in listened_to(rule)} & set(workspace.settings.channels)
    with ThreadPoolExecutor() as pool:
        list(pool.map(partial(_poll_if_due, workspace), sorted(names)))


def open_by_name(workspace: Workspace, name: str, mask: Mask) -> Channel:
    """Open a channel of auto.yaml. The secrets that it reads are added to the mask."""
    settings = workspace.settings.channels.get(name)
    if settings is None or not KINDS[kind_of(settings)].is_polled:
        raise AutoError(f"auto.yaml has no mail, chat or board channel {name}.", "Describe it under `channels`.")
    return OffloadedChannel(kind_of(settings), settings[kind_of(settings)], secret_reader(mask))


def _poll_if_due(workspace: Workspace, name: str) -> None:
    lock = locks.attempt(workspace.local / "events" / f"channel-{digest(name.encode())[:12]}")
    if lock is None:
        return
    with lock:
        settings, now, mask = workspace.settings.channels[name], clock.now().timestamp(), Mask()
        identity = identity_of(settings)
        state = POLLS.get(workspace.database, name)
        if state is None or state["identity"] != identity:  # another mailbox, in which the old cursor means nothing
            state = {"identity": identity, "cursor": None, "polled": 0, "rest": 0}
        if 0 <= now - state["polled"] < max(settings.get("every", 0) - _EARLY, state["rest"]):
            return
        state.update({"polled": now, "rest": 0, "error": None})
        try:
            _read_pages(workspace, name, open_by_name(workspace, name, mask), state)
        except AutoError as error:
            state["rest"] = (error.retry_after or 0) if isinstance(error, ChannelError) else 0
            _record_failure(workspace, name, state, mask.text(error.message), error.fix)
        except Exception as error:  # whatever a service's library raises, the other channels go on
            _record_failure(workspace, name, state, mask.text(f"{type(error).__name__}: {error}"), "")


def _read_pages(workspace: Workspace, name: str, channel: Channel, state: PollState) -> None:
    for _ in range(_MAX_PAGES):
        polled = channel.poll(state["cursor"])
        with workspace.database.transaction():
            events.insert(workspace.database, [_event(name, state["identity"][0], item) for item in polled.items])
            POLLS.set(workspace.database, {**state, "cursor": polled.cursor}, name)
        state["cursor"] = polled.cursor
        if not polled.has_more:
            return


def _record_failure(workspace: Workspace, name: str, state: PollState, cause: str, fix: str) -> None:
    POLLS.set(workspace.database, {**state, "error": markup.one_line(cause, 500), "fix": fix}, name)


def _event(name: str, service: str, item: Item) -> Event:
    fields = {
        **item.more,
        "channel": name,
        "direction" if item.kind == "message" else "change": item.change,
        "sender": item.sender,
        "subject": item.subject,
        "body": item.body,
        "sent": item.at,
        "authentic": item.authentic,
        "automatic": item.automatic,
        "source": {"service": service, "ref": item.ref},
    }
    event_id = f"{item.kind}:{name}:{digest(item.id.encode(errors='replace'))[:24]}"
    return Event(event_id, item.kind, name, clock.now().timestamp(), [], None, fields)
