"""The Temporal backend. The SDK is imported only by the child that asks the server."""

from datetime import UTC
from functools import cached_property
from typing import Any

from mdauto import clock, markup
from mdauto.contract.schedule import Timetable
from mdauto.errors import AutoError
from mdauto.findings import Finding, SlugFinding, error, warning
from mdauto.integrations import offload
from mdauto.scheduling.backends.entry import record_file
from mdauto.scheduling.backends.scheduler import Scheduler
from mdauto.scheduling.backends.temporal import NoAddress, require_extra, spec
from mdauto.scheduling.backends.temporal.spec import Names, ScheduleState, names_of


class Temporal(Scheduler):
    """One schedule on a server. It works beside this machine's own tick, and does not replace it."""

    @cached_property
    def _names(self) -> Names:
        return names_of(self.workspace)

    @property
    def where(self) -> str:
        try:
            return f"the Temporal schedule {self._names.schedule}"
        except AutoError:  # `findings` says why
            return "a Temporal schedule"

    def preview(self) -> dict[str, str]:
        names = self._names
        terms = {
            "schedule id": names.schedule,
            "every": f"{clock.span(spec.EVERY.total_seconds())}, at {spec.OFFSET.seconds}s past",
            "workflow": spec.TICK,
            "task queue": names.queue(),
            "execution timeout": clock.span(spec.TICK_TIMEOUT.total_seconds()),
            "overlap": "allow all",
            "catch-up window": clock.span(spec.CATCH_UP.total_seconds()),
        }
        return {self.where: "".join(f"{term}: {value}\n" for term, value in terms.items())}

    def install(self) -> None:
        self._ask("put_schedule")

    def uninstall(self) -> bool:
        try:
            return bool(self._ask("delete_schedule"))
        except AutoError as cause:
            record = record_file(self.workspace, self.entry.name)
            way_out = f" If the server is gone for good, delete {record}." if record.exists() else ""
            raise AutoError(cause.message, cause.fix + way_out) from None

    def installed_message(self) -> str:
        return f"Installed {self.where}."

    def removed_message(self) -> str:
        return f"Removed {self.where}, for every clone. Runs that have started go on to their end."

    def advice(self) -> list[str]:
        pinned = [
            f"Only `auto worker --runtime {runtime}` runs {markup.some(slugs)}."
            for runtime, slugs in self._pinned().items()
        ]
        return ["Keep `auto worker` running in a clone on each machine. Each runs what is approved there.", *pinned]

    def findings(self) -> list[SlugFinding]:
        try:
            pinned = self._pinned()
            return self._findings_in(self._ask("inspect", list(pinned)), pinned)
        except NoAddress as cause:  # as under cron, which says nothing about the schedule
            message = f"The Temporal schedule was not checked. {cause.message}"
            return [(None, warning("scheduler-unchecked", message, cause.fix))]
        except AutoError as cause:
            return [self.broken(f"it cannot be checked. {cause.message}", cause.fix or self.reinstall_fix)]

    def _findings_in(self, state: ScheduleState, pinned: dict[str, list[str]]) -> list[SlugFinding]:
        schedule = self._names.schedule
        if not state.exists:
            return [self.broken(f"the namespace {state.namespace} has no schedule {schedule}.")]
        if state.is_changed:
            return [self.broken(f"the schedule {schedule} was changed.")]
        if state.is_paused:
            fix = f"Run `temporal schedule toggle --unpause --schedule-id {schedule}`."
            return [(None, error("scheduler-stopped", "The Temporal schedule is paused.", fix))]
        if None in state.unserved:
            fix = "Start `auto worker` in a clone."
            return [(None, error("scheduler-stopped", "No worker serves the Temporal schedule.", fix))]
        return [(slug, _no_worker(runtime)) for runtime in state.unserved if runtime for slug in pinned[runtime]]

    def _ask(self, function: str, *args: Any) -> Any:
        """Call a function of `server.py` for this workspace's schedule."""
        require_extra()
        return offload.call_by_name(f"{__package__}.server:{function}", self._names, *args)

    def _pinned(self) -> dict[str, list[str]]:
        """Return the slugs of the scheduled automations that are pinned to each runtime."""
        pinned: dict[str, list[str]] = {}
        for contract in self.workspace.catalog.valid():
            if contract.runtime and contract.enabled and Timetable.parse(contract.schedule, UTC).by_clock:
                pinned.setdefault(contract.runtime, []).append(contract.slug)
        return pinned


def _no_worker(runtime: str) -> Finding:
    fix = f"Start `auto worker --runtime {runtime}`, unless another scheduler serves that runtime."
    return warning("no-worker", f"No Temporal worker serves the runtime {runtime}.", fix)
