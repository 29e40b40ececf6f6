"""Closing a firing to further events, which is when it counts against its rule's daily cap."""

import sqlite3

from mdauto import clock, limits, markup
from mdauto.contract.model import Contract
from mdauto.events import actions, routing
from mdauto.run.receipts import zone_name
from mdauto.workspace.db import firings
from mdauto.workspace.db.firings import Firing
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

# Strangers have a cap of their own, so that a flood of them cannot use up the rule's.
_ALIKE = f"slug = ? AND {firings.RESTRICTED} = ?"
_FIRED_SINCE = f"SELECT count(*) FROM firings WHERE {_ALIKE} AND at >= ? AND state != 'open' AND id = origin"
_EVENT_OVERHEAD = 200  # bytes beside an event's fields


def close(workspace: Workspace, rule: Contract, firing: Firing) -> bool:
    """Whether it may go ahead."""
    now = clock.now().astimezone(clock.zone(zone_name(workspace, rule)))
    midnight = now.replace(hour=0, minute=0, second=0, microsecond=0).timestamp()
    planned = actions.planned(workspace, rule, restricted=firing.restricted)
    with workspace.database.transaction() as connection:
        if connection.execute(_FIRED_SINCE, (rule.slug, firing.restricted, midnight)).fetchone()[0] >= rule.max_per_day:
            _cap(connection, rule, firing, midnight)
            return False
        firing.state, firing.at, firing.actions = "ready", now.timestamp(), planned
        firings.write(connection, firing)
        _leave_the_excess(connection, firing)
    return True


def _cap(connection: sqlite3.Connection, rule: Contract, firing: Firing, midnight: float) -> None:
    """A burst waits for tomorrow, when it costs one run. Single events would then come as a flood, so they go."""
    why = f"It has fired {markup.counted(rule.max_per_day, 'time')} today, which is its `max_per_day`."
    if routing.is_bursty(rule) and not firing.restricted:
        # Looked at again each hour, in case the cap is raised.
        firing.not_before, firing.why = min(midnight + 86400, clock.now().timestamp() + 3600), why
        firings.write(connection, firing)
        fate = "wait for tomorrow"
    else:
        waiting = f"SELECT id FROM firings WHERE {_ALIKE} AND state = 'open'"
        update = f"UPDATE verdicts SET verdict = 'capped', why = ?, firing = NULL WHERE firing IN ({waiting})"
        connection.execute(update, (why, rule.slug, firing.restricted))
        connection.execute(f"DELETE FROM firings WHERE id IN ({waiting})", (rule.slug, firing.restricted))
        fate = "are not acted on"
    note_id = digest(f"{rule.slug} capped {midnight}".encode())[:12]
    firings.add_note(connection, note_id, rule.slug, f"{why} Further events {fate}.")


def _leave_the_excess(connection: sqlite3.Connection, firing: Firing) -> None:
    """A burst too large for one run's context goes on in the next."""
    sizes = "SELECT event, length(fields) FROM verdicts JOIN events ON position = event WHERE firing = ? ORDER BY event"
    room = limits.BURST_BYTES
    for event, size in connection.execute(sizes, (firing.id,)).fetchall():
        room -= size + _EVENT_OVERHEAD
        if room < 0:
            rest = Firing(slug=firing.slug, state="open")
            firings.write(connection, rest)
            move = "UPDATE verdicts SET firing = ? WHERE firing = ? AND event >= ?"
            connection.execute(move, (rest.id, firing.id, event))
            return
