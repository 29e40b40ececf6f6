"""The audit of one valid automation."""

from collections.abc import Iterator
from contextlib import suppress
from datetime import datetime, timedelta
from statistics import median

from mdauto import clock, markup
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.findings import Finding, error, warning
from mdauto.health.codes import Code
from mdauto.health.freshness import Freshness, blocked_runs, last_run, timeliness
from mdauto.health.results import Audited
from mdauto.integrations import secrets
from mdauto.run import choose, report, validate
from mdauto.scheduling import approval, backends, pauses
from mdauto.scheduling.due import lapsed_slot
from mdauto.scheduling.timetables import timetable_of
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_PATH_FIX = "Run `auto schedule install` again, which takes over your PATH."
_TIME_TO_START = timedelta(minutes=5)
_BLOCKED_RUNS = 3  # in a row, from which it is an error
_QUIET_RUNS, _USUAL_RUNS, _FAR_BELOW = 3, 10, 0.2


class Checks:
    """The checks of one automation, with the facts that they share."""

    def __init__(
        self, workspace: Workspace, contract: Contract, *, running: bool, status: approval.ApprovalStatus | None
    ) -> None:
        self._workspace, self._contract, self._slug, self._running = workspace, contract, contract.slug, running
        self._timetable = timetable_of(workspace, contract)
        self._runs_here = contract.enabled and workspace.may_run(contract)
        self._pause = pauses.pause_of(workspace, contract)
        self._approval_status = status or approval.status_of(workspace, contract)
        self._timeliness = timeliness(workspace, contract, self._timetable, paused=self._pause is not None)
        self._blocked = blocked_runs(workspace, contract.slug, _BLOCKED_RUNS)
        self._next = next(self._timetable.slots_after(clock.now()), None)
        self.is_recurring = self._timetable.by_clock and not self._timetable.one_off and contract.enabled
        is_armed = self._runs_here and self._approval_status.state != "never"  # until then, approving is the next step
        self._is_unattended = self._next is not None or bool(contract.triggers)
        self.needs_a_scheduler = self._is_unattended and is_armed

    def audited(self, *, thorough: bool) -> Audited:
        """Run the checks. Without `thorough`, leave out the slow ones, whose warnings are never notified."""
        findings = [*self._validity(), *self._overdue(), *self._missed(), *self._approval()]
        findings += [*self._last_run(), *self._blockage(), *self._quietness()]
        findings += [*self._agents(), *self._secrets()] if thorough and self._runs_here else []
        freshness, last, due = self._timeliness
        return Audited(
            self._slug,
            freshness,
            findings,
            last_completed=last.finished if last else None,
            due=clock.stamp(due) if due else None,
            next=clock.stamp(self._next) if self._next and self._approval_status.allows and not self._pause else None,
            paused=self._pause.why if self._pause else None,
        )

    def _shown(self, moment: datetime) -> str:
        return clock.shown(moment, self._workspace.zone_name, "%Y-%m-%d at %H:%M")

    def _validity(self) -> Iterator[Finding]:
        for problem in validate.problems_here(self._workspace, self._contract):
            yield error(Code.INVALID, f"{problem.file}:{problem.line}: {problem.message}", problem.fix)

    def _overdue(self) -> Iterator[Finding]:
        freshness, last, due = self._timeliness
        if freshness in (Freshness.LATE, Freshness.STALE) and last and due:
            ago = clock.span((clock.now() - due).total_seconds())
            message = f"It was due {ago} ago, and last completed on {self._shown(last.finished_at)}."
            fix = self._overdue_fix(last)
            yield error(Code.STALE, message, fix) if freshness == Freshness.STALE else warning(Code.LATE, message, fix)
        slot = self._timetable.latest_slot(clock.now() - _TIME_TO_START) if freshness == Freshness.NEVER_RUN else None
        since = self._approval_status.since
        if slot and self._approval_status.state != "never" and not self._running and (since is None or slot >= since):
            message = f"Its slot on {self._shown(slot)} has passed, and it has never completed."
            yield error(Code.NEVER_RUN, message, self._overdue_fix(None))

    def _missed(self) -> Iterator[Finding]:
        is_armed = self._runs_here and self._approval_status.allows and not (self._pause or self._running)
        if is_armed and (slot := lapsed_slot(self._workspace, self._contract, self._timetable)):
            message = f"Its slot on {self._shown(slot)} was missed, and is past `catch_up`."
            yield error(
                Code.MISSED, message, f"`auto run {self._slug}` runs it now. A longer `catch_up` allows a later start."
            )

    def _blockage(self) -> Iterator[Finding]:
        if not self._blocked:
            return
        last, is_lasting = self._blocked[0], len(self._blocked) == _BLOCKED_RUNS
        which = f"last {_BLOCKED_RUNS} runs were" if is_lasting else f"run of {last.date} was"
        fix = f"Read `auto show {last.run}`, mend the cause, and `auto run {self._slug}`."
        level = error if is_lasting and not self._pause else warning
        yield level(Code.BLOCKED, f"Its {which} blocked. {last.summary}", fix, last.run)

    def _overdue_fix(self, completed: Receipt | None) -> str:
        newest = last_run(self._workspace, self._slug, Kind.NOT_TEST)
        if self._running:
            return "Wait for the run that is under way."
        if not self._workspace.may_run(self._contract):
            lead = f"It is left to the runtime {self._contract.runtime}: `auto audit` on such a machine says why"
        elif not self._approval_status.allows:
            lead = f"`auto approve {self._slug}` lets it run unattended here"
        elif newest and (completed is None or newest.run != completed.run):
            lead = f"`auto history {self._slug}` says why"
        elif lost := self._slot_run_off_the_branch():
            lead = f"Its run of {lost.date} served the last slot, but was reverted or is on another branch"
        else:
            lead = "No tick has tried it: `auto schedule status` says why"
        return f"{lead}, and `auto run {self._slug}` runs it now."

    def _slot_run_off_the_branch(self) -> Receipt | None:
        history, slot = self._workspace.history, self._timetable.latest_slot(clock.now())
        served = history.anywhere(Kind.COMMITTED, slug=self._slug, slot=slot, limit=1) if slot else []
        return next((run for run in served if not history.landed(run=run.run)), None)

    def _approval(self) -> Iterator[Finding]:
        if (
            self._approval_status.allows
            or not self._runs_here
            or not (self._timetable.by_clock or self._contract.triggers)
        ):
            return
        message = f"{approval.why_not(self._approval_status)} It does not run unattended."
        level = warning if self._approval_status.state == "never" else error
        fix = f"{'Commit them, or run' if self._approval_status.could_commit else 'Run'} `auto approve {self._slug}`."
        unwanted = " If you do not want it, set `enabled: false`." if self._approval_status.state == "never" else ""
        yield level(Code.UNAPPROVED, message, fix + unwanted)

    def _last_run(self) -> Iterator[Finding]:
        last = last_run(self._workspace, self._slug, Kind.NOT_TEST, Kind.ATTEMPTED, Kind.NOT_STOPPED)
        if last and self._pause and self._pause.by_failures:
            message = f"{self._pause.why} The last ({last.reason}): {last.summary}"
            yield error(Code.FAILING, message, self._pause.fix + self._offer_of_repair(last), last.run)
        elif last and last.status == Status.FAILED:
            fix = f"Read `auto show {last.run}`, mend the cause, and `auto run {self._slug}`."
            fix += self._offer_of_repair(last)
            message = f"Its last run failed ({last.reason}): {last.summary}"
            yield (warning if self._pause else error)(Code.FAILING, message, fix, last.run)
        if last and last.refused and not last.is_blocked:
            fix = f"Read `auto show {last.run}`. Widen `wiki_targets`, or tell it to leave those alone."
            yield warning(
                Code.REFUSED, f"Its last run's changes to {markup.some(last.refused)} were refused.", fix, last.run
            )
        newest = last_run(self._workspace, self._slug, Kind.NOT_TEST)
        if newest and (newest.status, newest.reason) == (Status.SKIPPED, Reason.BUDGET):
            yield warning(Code.BUDGET, f"It was skipped. {newest.summary}", "Raise that cap, or wait for it to reset.")

    def _offer_of_repair(self, last: Receipt) -> str:
        """Return the sentence that offers `auto repair`, or none if no edit mends the cause, such as a login."""
        is_mendable = last.completed or last.reason in (Reason.LOGIC, Reason.TIMEOUT)
        return f" `auto repair {self._slug}` has an agent propose a fix." * (is_mendable and not self._contract.repos)

    def _quietness(self) -> Iterator[Finding]:
        """Yield a warning if the last reports are empty or far shorter than usual, or the agent used no tool."""
        runs = self._workspace.history.landed(Kind.DID_WORK, slug=self._slug, limit=_QUIET_RUNS + _USUAL_RUNS)
        if len(runs) < _QUIET_RUNS or self._pause or self._blocked:
            return
        sizes = [len(report.of_run(self._workspace, run, private_too=True).strip()) for run in runs]
        recent, earlier = sizes[:_QUIET_RUNS], sizes[_QUIET_RUNS:]
        usual = median(earlier) if len(earlier) >= _QUIET_RUNS else 0
        did_nothing = not any(recent) and all(run.status == Status.NO_OP for run in runs[:_QUIET_RUNS])
        if self._contract.tools and all(
            run.status == Status.NO_OP and run.tool_calls == 0 for run in runs[:_QUIET_RUNS]
        ):
            message = f"In its last {_QUIET_RUNS} runs the agent used no tool, and changed nothing."
            fix = f"Read `auto show {runs[0].run} --steps`, and check that its task says what to read and change."
            yield warning(Code.GONE_QUIET, message, fix + self._offer_of_repair(runs[0]), runs[0].run)
        elif did_nothing or max(recent) < usual * _FAR_BELOW:
            how = f"far below its usual {usual:,.0f} characters" if any(recent) else "empty"
            fix = f"Read `auto show {runs[0].run}`, and check that its sources still give what they did."
            fix += self._offer_of_repair(runs[0])
            yield warning(Code.GONE_QUIET, f"Its last {_QUIET_RUNS} reports are {how}.", fix, runs[0].run)

    def _agents(self) -> Iterator[Finding]:
        workspace, names = self._workspace, choose.usable_names(self._workspace, self._contract)
        if self._contract.uses_an_agent and names and not choose.installed(workspace, names):
            missing = choose.not_installed_error(workspace, names)
            yield warning(Code.AGENT_MISSING, missing.message, missing.fix)
        if validate.may_rely_on_search(self._contract):
            yield warning(Code.NO_SEARCH, *validate.NO_SEARCH)
        for name, cause in choose.unable(workspace, self._contract).items():
            yield warning(
                Code.AGENT_MISSING, f"{name} cannot start: {cause}.", "Install what it needs, or install it again."
            )
        for fault in backends.agent_faults(workspace, self._contract) if self._is_unattended else ():
            yield warning(Code.AGENT_MISSING, fault, _PATH_FIX)

    def _secrets(self) -> Iterator[Finding]:
        workspace, contract = self._workspace, self._contract
        names = choose.usable_names(workspace, contract)
        first = choose.installed(workspace, names)[:1] if contract.uses_an_agent else []
        for name in dict.fromkeys((*contract.secrets, *(name for agent in first for name in agent.settings.secrets))):
            source = None
            with suppress(AutoError):  # no keyring can be reached
                source = secrets.source_of(name)
            if source is None:
                yield warning(Code.SECRET_MISSING, f"The secret {name} is not set.", f"Run `auto secret set {name}`.")
