"""One tick. An idle one reads the contracts and one table, starts no run and imports no pipeline."""

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.errors import AutoError, InvalidFile
from mdauto.run.request import Observer, RunRequest
from mdauto.scheduling import slot_cache
from mdauto.scheduling.timetables import timetable_of
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.db import follow_ups, runs
from mdauto.workspace.db.runs import Filter, Kind
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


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
        return not (
            self._unsettled
            or self._has_leftovers()
            or self._has_conflicts()
            or follow_ups.has_work_for_a_tick(self._workspace.database)
        )

    def _has_leftovers(self) -> bool:
        journal, repo = self._workspace.journal, self._workspace.repo
        files = (repo.local / "landing" / "flight.json", repo.git_dir / "index.lock")
        return any(not journal.is_claimed(run) for run in journal.ids()) or any(file.exists() for file in files)

    def _has_conflicts(self) -> bool:
        """Return whether a run is held only by a conflict, which may have cleared."""
        kinds, fields = (Kind.ON_BRANCH, Kind.AWAITS_DECISION), Filter(reason=Reason.CONFLICT)
        return bool(runs.ids(self._workspace.database, kinds, fields, limit=1))

    def due(self) -> tuple[list[RunRequest], list[Receipt]]:
        """What should start now, and the skips that this was the first to note."""
        from mdauto.scheduling import due

        requests, skips = [], []
        for contract in self._unsettled:
            try:
                request, _, recorded = due.decide_and_record(self._workspace, contract)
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
        from mdauto.run.session import Session
        from mdauto.scheduling import children, unattended

        workspace.state()
        with Session(workspace, observer, notify=False, has_synced=True) as session:  # the tick notifies, once
            requests, skips = self.due()
            commands = [["run", request.slug, "--due"] for request in requests]
            told = runs.ids(workspace.database, [], Filter(status=Status.SKIPPED, reason=Reason.BUDGET))
            ran = children.side_by_side(workspace, commands, in_background=in_background)
            workspace.history.refresh()
            if self._has_conflicts():
                unattended.accept_what_merges_now(workspace, observer)
        news = [run for run in ran if run.status != Status.SKIPPED or (run.slot and run.run not in told)]
        return [*session.recovered, *skips, *news]
