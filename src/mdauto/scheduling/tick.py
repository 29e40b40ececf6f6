"""One tick. An idle one reads the contracts and one table, starts no run and imports no pipeline."""

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, InvalidFile
from mdauto.run.request import Observer, RunRequest
from mdauto.scheduling import slot_cache
from mdauto.scheduling.timetables import timetable_of
from mdauto.workspace.history import OVERTAKEN
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

# One that a newer run has overtaken is never accepted, and must not keep every tick busy.
_HELD_BY_CONFLICT = f"""SELECT 1 FROM runs WHERE status = 'held' AND reason = 'conflict' AND position IS NOT NULL
    AND run NOT IN (SELECT run FROM decisions) AND NOT {OVERTAKEN} LIMIT 1"""
_OVER_BUDGET = "SELECT run FROM runs WHERE status = 'skipped' AND reason = 'budget'"


class Tick:
    def __init__(self, workspace: Workspace, observer: Observer) -> None:
        self._workspace = workspace
        self._observer = observer
        now, found = clock.now(), workspace.catalog.all()
        self.invalid = [contract for contract in found.values() if isinstance(contract, InvalidFile)]
        self.contracts = [contract for contract in found.values() if isinstance(contract, Contract)]
        self.notifies = bool(workspace.settings.notify) or any(contract.notify for contract in self.contracts)
        ours = filter(workspace.may_run, self.contracts)
        slots = [(contract, timetable_of(workspace, contract).latest_slot(now)) for contract in ours]
        self._unsettled = slot_cache.unsettled(workspace, [(contract, slot) for contract, slot in slots if slot])

    @property
    def is_idle(self) -> bool:
        return not (self._unsettled or self._has_leftovers() or self._has_debts())

    def _has_leftovers(self) -> bool:
        journal, repo = self._workspace.journal, self._workspace.repo
        files = (repo.local / "landing" / "flight.json", repo.git_dir / "index.lock")
        return any(not journal.is_claimed(run) for run in journal.ids()) or any(file.exists() for file in files)

    def _has_debts(self) -> bool:
        database = self._workspace.database
        return bool(database.rows(_HELD_BY_CONFLICT) or database.facts("hooks/") or database.facts("publications/"))

    def due(self) -> tuple[list[RunRequest], list[Receipt]]:
        """What should start now, and the skips that this was the first to note."""
        from mdauto.scheduling import due

        requests, skips = [], []
        for contract in self._unsettled:
            try:
                request, _, recorded = due.consider(self._workspace, contract)
            except (AutoError, OSError) as error:  # such as a script that cannot be read
                self._observer.warn(f"{contract.slug} was left out of this tick: {error}")
                continue
            skips += recorded
            requests += [request] if request else []
        return requests, skips

    def execute(self, *, in_background: bool = False) -> list[Receipt]:
        """What was landed, run or newly skipped."""
        workspace, observer = self._workspace, self._observer
        if self.is_idle:
            return []
        from mdauto.run.follow_up import close_out
        from mdauto.run.land import recover
        from mdauto.scheduling import children

        workspace.state()
        receipts = recover.recover(workspace, observer)
        requests, skips = self.due()
        receipts += skips
        commands = [["run", request.slug, "--due"] for request in requests]
        told = {run for (run,) in workspace.database.rows(_OVER_BUDGET)} if commands else set()
        ran = children.side_by_side(workspace, commands, in_background=in_background)
        receipts += [run for run in ran if run.status != "skipped" or (run.slot and run.run not in told)]
        workspace.history.refresh()
        if workspace.database.rows(_HELD_BY_CONFLICT):
            from mdauto.scheduling import unattended

            unattended.accept_what_merges_now(workspace, observer)
        close_out.run_follow_ups(workspace, observer)
        return receipts
