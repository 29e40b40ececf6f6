"""Deciding which rules an event fires. Every rule that it concerns gets a verdict, with the reason."""

import json
import sqlite3
from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from mdauto import clock, limits, locks
from mdauto.contract import matching
from mdauto.contract.model import Contract
from mdauto.contract.triggers import Trigger, triggers_of
from mdauto.errors import InvalidFile
from mdauto.events import ask_agent, trust
from mdauto.events.triggers import is_for
from mdauto.run import report
from mdauto.run.request import Observer
from mdauto.scheduling import approval, pauses
from mdauto.workspace.db import events as queue
from mdauto.workspace.db import firings
from mdauto.workspace.db.events import ELSEWHERE, Event
from mdauto.workspace.db.firings import Firing
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

FIRED, UNTRUSTED = "fired", "untrusted"
_BATCH = 1000
_ASKED_AT_MOST = 4
_KEPT_FOR_A_BROKEN_RULE = 7 * 86400
Ask = Callable[[Contract, Event, str], bool]


class Verdict(NamedTuple):
    """`verdict` is fired, untrusted, no-match, own-landing, loop, resting, taken, unapproved, paused or undecided."""

    rule: Contract
    verdict: str
    why: str


def is_bursty(rule: Contract) -> bool:
    """A rule that starts an agent or a script takes a burst as one, unless it acts on each event's own run."""
    kinds = ["run"] * rule.has_task + [kind for action in rule.actions for kind in action]
    first_about_a_run = next((kind for kind in kinds if kind in ("run", "continue", "organize")), None)
    return first_about_a_run == "run" if first_about_a_run else "summarize" in kinds


class Router:
    """Pure, but for `ask`: a backtest uses it too. `fired_at` is when each trigger last fired."""

    def __init__(self, workspace: Workspace, rules: Sequence[Contract], fired_at: dict[str, float], ask: Ask) -> None:
        self._workspace = workspace
        self._rules = [(rule, triggers_of(rule)) for rule in rules]
        self._ask = ask
        self.fired_at = fired_at
        self.obstacles: dict[str, Verdict] = {}

    def verdicts(self, event: Event) -> list[Verdict]:
        whole_report = cache(
            lambda: report.of_run(self._workspace, self._workspace.history.find(event.fields["run"]["run"]))
        )

        def report_of(_: Event) -> str:
            start = event.fields["run"]["report"]
            return str(whole_report() if len(start) > limits.REFERENCE_BYTES // 2 else start)

        found: list[Verdict] = []
        fired: dict[str, float] = {}
        for rule, triggers in self._rules:
            mine = [trigger for trigger in triggers if is_for(trigger, event, report_of)]
            if not mine:
                continue
            awake = [trigger for trigger in mine if not self._is_resting(trigger, event)]
            winner = next(
                (each.rule for each in found if each.verdict in (FIRED, UNTRUSTED) and not each.rule.pass_), None
            )
            found.append(self._verdict(rule, event, None if awake else mine[0], winner))
            if found[-1].verdict == FIRED:
                fired |= {trigger.id: event.at for trigger in awake if trigger.rest}
        self.fired_at |= fired
        return found

    def _is_resting(self, trigger: Trigger, event: Event) -> bool:
        return trigger.id in self.fired_at and abs(event.at - self.fired_at[trigger.id]) < trigger.rest

    def _verdict(self, rule: Contract, event: Event, resting: Trigger | None, winner: Contract | None) -> Verdict:
        if _is_own(rule, event):
            return Verdict(rule, "own-landing", "Its own run caused this.")
        if event.kind == "run" and ELSEWHERE in event.fields and not rule.runtime:
            return Verdict(rule, "elsewhere", "It has no `runtime`, so the machine that had the run acts on it.")
        if winner:
            return Verdict(rule, "taken", f"{winner.slug} matched first, and has no `pass`.")
        if rule.slug in self.obstacles:
            return self.obstacles[rule.slug]
        if resting:
            return Verdict(rule, "resting", _why_it_rests(resting))
        why, distrust = "Its trigger fits.", trust.distrust(self._workspace, event)

        def ask(question: str) -> bool:
            if distrust:
                raise ask_agent.TooSlight(distrust)
            return self._ask(rule, event, question)

        if rule.match:
            try:
                matched, clause = matching.evaluate(rule.match, event.as_fields(), ask)
                why = f"By `match`: {clause}."
            except ask_agent.TooSlight as slight:
                nobody_asked = f"No agent is asked about a stranger's message. {distrust}"
                return Verdict(
                    rule,
                    "no-match",
                    nobody_asked if distrust else f"An agent found it too slight to spend on: {slight}",
                )
            except matching.Undecided as undecided:
                return Verdict(rule, "undecided", f"`match` is undecided: {str(undecided).rstrip('.')}.")
            if not matched:
                return Verdict(rule, "no-match", why)
        if len(event.chain) > limits.CHAIN_DEPTH:
            path = " > ".join([*event.chain, rule.slug])
            return Verdict(rule, "loop", f"The chain {path} is over {limits.CHAIN_DEPTH} deep, so it stops here.")
        if distrust and trust.needs_trust(rule):
            return Verdict(
                rule, UNTRUSTED, f"{distrust} Only actions that cost nothing and send nothing back are done."
            )
        return Verdict(rule, FIRED, why)


def _why_it_rests(trigger: Trigger) -> str:
    if trigger.keys.get("once"):
        return "It has fired before, and has `once`."
    return f"It rests for {clock.span(trigger.rest)} after firing."


def _is_own(rule: Contract, event: Event) -> bool:
    if event.kind == "goal":  # its week's rest keeps it from looping
        return False
    if event.kind == "board" and event.fields["ours"]:  # the rule that writes to a board may be the one that listens
        return any({"create-item", "set-status"} & set(action) for action in rule.actions)
    started = [action["run"] for action in rule.actions if "run" in action]
    return event.chain[-1:] == [rule.slug] or any(event.chain[-2:] == [rule.slug, slug] for slug in started)


def obstacle(workspace: Workspace, rule: Contract) -> Verdict | None:
    """Why a rule may not act now."""
    if not workspace.may_run(rule):
        return Verdict(rule, "elsewhere", f"It is left to the machines of the runtime {rule.runtime}.")
    standing = approval.status_of(workspace, rule)
    if not standing.allows:
        return Verdict(rule, "unapproved", f"{approval.why_not(standing)} Run `auto approve {rule.slug}`.")
    pause = pauses.pause_of(workspace, rule)
    return Verdict(rule, "paused", pause.why) if pause else None


def _keeps_its_events(workspace: Workspace, rule: Contract) -> bool:
    """An edit or a pause should not cost a dropped file its run. But nothing is spent on asking meanwhile."""
    was_armed = rule.enabled and workspace.may_run(rule) and approval.status_of(workspace, rule).state != "never"
    return was_armed and is_bursty(rule) and not (rule.match and matching.questions(rule.match))


def route(workspace: Workspace, rules: Sequence[Contract], observer: Observer) -> None:
    lock = locks.attempt(workspace.local / "events" / "routing", timeout=2)
    if lock is None:
        return  # another process is at it, and may be waiting for an agent
    with lock:
        asker = ask_agent.Asker(workspace, observer)
        router = Router(workspace, rules, workspace.database.facts("trigger-fired/"), asker.ask)
        blocked = [found for rule in rules if (found := obstacle(workspace, rule))]
        router.obstacles = {each.rule.slug: each for each in blocked if not _keeps_its_events(workspace, each.rule)}
        were_rules = {trigger.partition("/")[0] for trigger in workspace.database.facts("trigger-born/")}
        broken = were_rules & {
            slug for slug, found in workspace.catalog.all().items() if isinstance(found, InvalidFile)
        }
        while batch := queue.unrouted(workspace.database, _BATCH):
            decided, asked = [], asker.questions_put
            for event in batch:
                verdicts = _verdicts_or_later(workspace, router, asker, event)
                decided.append((event, None if _waits_for(broken, workspace, event, verdicts) else verdicts))
                if asker.questions_put != asked:  # what was paid for is stored at once
                    break
            with workspace.database.transaction() as connection:
                _store(connection, [(event, verdicts) for event, verdicts in decided if verdicts is not None])
                rows = [(f"trigger-fired/{name}", json.dumps(at)) for name, at in router.fired_at.items()]
                connection.executemany("REPLACE INTO facts VALUES (?, ?)", rows)


def _waits_for(broken: set[str], workspace: Workspace, event: Event, verdicts: list[Verdict] | None) -> bool:
    """An event that concerns no rule may be meant for one with a typo in it, so it is kept for a while."""
    now = clock.now().timestamp()
    if not broken or verdicts != [] or now - event.at > _KEPT_FOR_A_BROKEN_RULE:
        return False
    workspace.database.rows("UPDATE events SET not_before = ? WHERE position = ?", now + 300, event.position)
    return True


def _verdicts_or_later(
    workspace: Workspace, router: Router, asker: ask_agent.Asker, event: Event
) -> list[Verdict] | None:
    """An agent that cannot answer now is asked again later, a few times."""
    asker.gives_up = event.attempts + 1 >= _ASKED_AT_MOST
    try:
        return router.verdicts(event)
    except ask_agent.NoAnswer as trouble:
        verdict = (event.position, asker.last_rule, "postponed", f"`ask` is tried again later: {trouble}.", None)
        workspace.database.rows("REPLACE INTO verdicts VALUES (?,?,?,?,?)", *verdict)
        later = clock.now().timestamp() + 300 * 6**event.attempts
        update = "UPDATE events SET attempts = attempts + 1, not_before = ? WHERE position = ?"
        workspace.database.rows(update, later, event.position)
        return None


def _store(connection: sqlite3.Connection, decided: list[tuple[Event, list[Verdict]]]) -> None:
    for event, verdicts in decided:
        connection.execute("UPDATE events SET routed = 1 WHERE position = ?", (event.position,))
        if event.attempts:
            connection.execute("DELETE FROM verdicts WHERE event = ?", (event.position,))
        for rule, verdict, why in verdicts:
            firing = _join(connection, rule, verdict)
            connection.execute(
                "REPLACE INTO verdicts VALUES (?,?,?,?,?)", (event.position, rule.slug, verdict, why, firing)
            )
            if verdict in ("loop", "undecided", UNTRUSTED):
                once_a_day = digest(
                    f"{event.name if verdict == UNTRUSTED else rule.slug} {verdict} {clock.now().date()}".encode()
                )[:12]
                firings.add_note(connection, once_a_day, rule.slug, f"It did not fire when {event.in_words()}. {why}")


def _join(connection: sqlite3.Connection, rule: Contract, verdict: str) -> str | None:
    """A stranger's event never joins a burst, and so never reaches a run."""
    restricted = verdict == UNTRUSTED and any(map(trust.is_free, filter(None, rule.actions)))
    if verdict != FIRED and not restricted:
        return None
    query = f"SELECT id FROM firings WHERE state = 'open' AND slug = ? AND NOT {firings.RESTRICTED}"
    if not restricted and is_bursty(rule) and (found := connection.execute(query, (rule.slug,)).fetchone()):
        return str(found[0])
    firing = Firing(slug=rule.slug, state="open", restricted=restricted)
    firings.write(connection, firing)
    return firing.id
