"""Deciding which rules an event fires. Every rule that it concerns gets a verdict, with the reason."""

from collections.abc import Callable, Sequence
from functools import cache
from typing import NamedTuple

from mdauto import clock, limits, locks
from mdauto.backoff import Backoff
from mdauto.contract import matching
from mdauto.contract.model import Contract
from mdauto.contract.triggers import Trigger, triggers_of
from mdauto.errors import InvalidFile
from mdauto.events import actions, ask_agent, triggers, trust
from mdauto.events.obstacles import Obstacle, obstacle_to
from mdauto.events.triggers.from_runs import ELSEWHERE
from mdauto.run import report
from mdauto.run.request import Observer
from mdauto.scheduling import approval
from mdauto.workspace.db import events, firings, notes, verdicts
from mdauto.workspace.db.database import Database
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.firings import Firing, FiringState
from mdauto.workspace.db.rules import FIRED_AT, WRITTEN_AT
from mdauto.workspace.db.verdicts import Verdict
from mdauto.workspace.workspace import Workspace

_BATCH = 1000
_MAX_ASKS = 4
_ASK_BACKOFF = Backoff(first=300, factor=6, longest=3 * 3600)
_KEPT_FOR_A_BROKEN_RULE = 7 * 86400
_BROKEN_RULE_RECHECK = 300
Ask = Callable[[Contract, Event, str], bool]


class RuleVerdict(NamedTuple):
    """What one rule makes of one event."""

    rule: Contract
    verdict: Verdict
    why: str


class Router:
    """Gives the verdicts on events. It stores nothing and spends only through `ask`, so a backtest uses it too."""

    def __init__(self, workspace: Workspace, rules: Sequence[Contract], fired_at: dict[str, float], ask: Ask) -> None:
        self._workspace = workspace
        self._rules = [(rule, triggers_of(rule)) for rule in rules]
        self._ask = ask
        self.fired_at = fired_at  # by the id of each trigger that rests after firing
        self.obstacles: dict[str, Obstacle] = {}

    def decide(self, event: Event) -> list[RuleVerdict]:
        """Return the verdict of each rule that has a trigger for the event, in the rules' order."""

        @cache
        def read_report() -> str:
            run = event.fields["run"]
            if len(run["report"]) > limits.REFERENCE_BYTES // 2:  # the event may hold only its start
                return report.of_run(self._workspace, self._workspace.history.find(run["run"]), private_too=True)
            return str(run["report"])

        found: list[RuleVerdict] = []
        fired: dict[str, float] = {}
        for rule, its_triggers in self._rules:
            fitting = [trigger for trigger in its_triggers if triggers.matches(trigger, event, read_report)]
            if not fitting:
                continue
            awake = [trigger for trigger in fitting if not self._is_resting(trigger, event)]
            takers = (each.rule for each in found if each.verdict in (Verdict.FIRED, Verdict.UNTRUSTED))
            winner = next((taker for taker in takers if not taker.pass_), None)
            found.append(RuleVerdict(rule, *self._verdict(rule, event, None if awake else fitting[0], winner)))
            if found[-1].verdict == Verdict.FIRED:
                fired |= {trigger.id: event.at for trigger in awake if trigger.cooldown}
        self.fired_at |= fired
        return found

    def _is_resting(self, trigger: Trigger, event: Event) -> bool:
        return trigger.id in self.fired_at and abs(event.at - self.fired_at[trigger.id]) < trigger.cooldown

    def _verdict(
        self, rule: Contract, event: Event, resting: Trigger | None, winner: Contract | None
    ) -> tuple[Verdict, str]:
        if _caused_by(rule, event):
            return Verdict.OWN_LANDING, "Its own run caused this."
        if event.kind == "run" and ELSEWHERE in event.fields and not rule.runtime:
            return Verdict.ELSEWHERE, "It has no `runtime`, so the machine that had the run acts on it."
        if winner:
            return Verdict.TAKEN, f"{winner.slug} matched first, and has no `pass`."
        if rule.slug in self.obstacles:
            return self.obstacles[rule.slug]
        if resting:
            return Verdict.RESTING, _why_it_rests(resting)
        why, distrust = "Its trigger fits.", trust.why_untrusted(self._workspace, event)

        def ask(question: str) -> bool:
            if distrust:
                raise ask_agent.TooSlight(distrust)
            return self._ask(rule, event, question)

        if rule.match:
            try:
                matched, clause = matching.evaluate(rule.match, event.as_fields(), ask)
                why = f"By `match`: {clause}."
            except ask_agent.TooSlight as slight:
                if distrust:
                    return Verdict.NO_MATCH, f"No agent is asked about a stranger's message. {distrust}"
                return Verdict.NO_MATCH, f"An agent found it too slight to spend on: {slight}"
            except matching.Undecided as undecided:
                return Verdict.UNDECIDED, f"`match` is undecided: {str(undecided).rstrip('.')}."
            if not matched:
                return Verdict.NO_MATCH, why
        if len(event.chain) > limits.CHAIN_DEPTH:
            path = " > ".join([*event.chain, rule.slug])
            return Verdict.LOOP, f"The chain {path} is over {limits.CHAIN_DEPTH} deep, so it stops here."
        if distrust and not all(kind.safety.free for kind in actions.kinds_in(rule)):
            return Verdict.UNTRUSTED, f"{distrust} Only actions that cost nothing and send nothing back are done."
        return Verdict.FIRED, why


def _why_it_rests(trigger: Trigger) -> str:
    if trigger.keys.get("once"):
        return "It has fired before, and has `once`."
    return f"It rests for {clock.span(trigger.cooldown)} after firing."


def _caused_by(rule: Contract, event: Event) -> bool:
    """Return whether the event comes from the rule's own work, or from a run that the rule started."""
    if event.kind == "goal":  # its week's rest keeps it from looping
        return False
    if event.kind == "board" and event.fields["ours"]:  # the rule that writes to a board may be the one that listens
        return any(kind.safety.edits_board for kind in actions.kinds_in(rule))
    started = [action["run"] for action in rule.actions if "run" in action]
    return event.chain[-1:] == [rule.slug] or any(event.chain[-2:] == [rule.slug, slug] for slug in started)


def _keeps_its_events(workspace: Workspace, rule: Contract) -> bool:
    """Return whether a rule that may not act now still gets its events, for later.

    An edit or a pause should not cost a dropped file its run. But nothing is spent on asking meanwhile.
    """
    was_armed = rule.enabled and workspace.may_run(rule) and approval.status_of(workspace, rule).state != "never"
    return was_armed and actions.takes_bursts(rule) and not rule.questions


def route(workspace: Workspace, rules: Sequence[Contract], observer: Observer) -> None:
    """Store the verdicts on all queued events, and open firings for the rules that they fire."""
    lock = locks.attempt(workspace.local / "events" / "routing", timeout=2)
    if lock is None:
        return  # another process is at it, and may be waiting for an agent
    with lock:
        database, asker = workspace.database, ask_agent.Asker(workspace, observer)
        router = Router(workspace, rules, FIRED_AT.all(database), asker.ask)
        for rule in rules:
            if (obstacle := obstacle_to(workspace, rule)) and not _keeps_its_events(workspace, rule):
                router.obstacles[rule.slug] = obstacle
        has_broken_rule = _has_broken_rule(workspace)
        while batch := events.to_route(database, _BATCH):
            decided, asked = [], asker.questions_asked
            for event in batch:
                found = _decide_or_postpone(database, router, asker, event)
                if found == [] and has_broken_rule and clock.now().timestamp() - event.at <= _KEPT_FOR_A_BROKEN_RULE:
                    # An event that concerns no rule may be meant for the one with a typo in it.
                    events.postpone(database, event, _BROKEN_RULE_RECHECK, counts_as_attempt=False)
                elif found is not None:
                    decided.append((event, found))
                if asker.questions_asked != asked:  # what was paid for is stored at once
                    break
            with database.transaction():
                for event, found in decided:
                    _store(database, event, found)
                for trigger, at in router.fired_at.items():
                    FIRED_AT.set(database, at, trigger)


def _has_broken_rule(workspace: Workspace) -> bool:
    """Return whether a contract that once had a trigger cannot be read now."""
    were_rules = {trigger.partition("/")[0] for trigger in WRITTEN_AT.all(workspace.database)}
    return any(slug in were_rules and isinstance(found, InvalidFile) for slug, found in workspace.catalog.all().items())


def _decide_or_postpone(
    database: Database, router: Router, asker: ask_agent.Asker, event: Event
) -> list[RuleVerdict] | None:
    """Return the verdicts, or None if an agent cannot answer now. It is then asked again later, a few times."""
    asker.gives_up = event.attempts + 1 >= _MAX_ASKS
    try:
        return router.decide(event)
    except ask_agent.NoAnswer as error:
        why = f"`ask` is tried again later: {error}."
        verdicts.record(database, event.position, asker.last_rule, Verdict.POSTPONED, why)
        events.postpone(database, event, _ASK_BACKOFF.wait(event.attempts + 1), counts_as_attempt=True)
        return None


def _store(database: Database, event: Event, found: list[RuleVerdict]) -> None:
    events.mark_routed(database, event)
    if event.attempts:
        verdicts.clear(database, event.position)
    for rule, verdict, why in found:
        verdicts.record(database, event.position, rule.slug, verdict, why, _join_firing(database, rule, verdict))
        if verdict in (Verdict.LOOP, Verdict.UNDECIDED, Verdict.UNTRUSTED):
            once_a_day = f"{event.name if verdict == Verdict.UNTRUSTED else rule.slug} {verdict} {clock.now().date()}"
            notes.add(database, once_a_day, rule.slug, f"It did not fire when {triggers.describe_event(event)}. {why}")


def _join_firing(database: Database, rule: Contract, verdict: Verdict) -> str | None:
    """Return the id of the open or new firing that an event joins, if any.

    A stranger's event never joins a burst, and so never reaches a run.
    """
    restricted = verdict == Verdict.UNTRUSTED and any(kind.safety.free for kind in actions.kinds_in(rule))
    if verdict != Verdict.FIRED and not restricted:
        return None
    joins_a_burst = not restricted and actions.takes_bursts(rule)
    if joins_a_burst and (found := firings.open_ids(database, rule.slug, restricted=False, limit=1)):
        return found[0]
    firing = Firing(slug=rule.slug, state=FiringState.OPEN, restricted=restricted)
    firings.save(database, firing)
    return firing.id
