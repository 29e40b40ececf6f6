"""One schedule on a Temporal server, shared by all clones. The SDK is imported only when the server is asked."""

import asyncio
from datetime import UTC
from functools import cached_property
from typing import TYPE_CHECKING

from mdauto import clock, markup
from mdauto.contract.schedule import Timetable
from mdauto.errors import AutoError
from mdauto.findings import Finding, SlugFinding, error, warning
from mdauto.scheduling.backends.entry import record_file
from mdauto.scheduling.backends.scheduler import Scheduler
from mdauto.scheduling.backends.temporal import plan, require_extra
from mdauto.scheduling.backends.temporal.names import Names, names_of

if TYPE_CHECKING:
    from temporalio.client import Client


class Temporal(Scheduler):
    """It works beside this machine's own tick, and does not replace it."""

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
            "every": f"{clock.span(plan.EVERY.total_seconds())}, at {plan.OFFSET.seconds}s past",
            "workflow": plan.TICK,
            "task queue": names.queue(),
            "execution timeout": clock.span(plan.TICK_TIMEOUT.total_seconds()),
            "overlap": "allow all",
            "catch-up window": clock.span(plan.CATCH_UP.total_seconds()),
        }
        return {self.where: "".join(f"{term}: {value}\n" for term, value in terms.items())}

    def install(self) -> None:
        require_extra()
        from mdauto.scheduling.backends.temporal import schedule, server

        names = self._names
        server.ask(lambda client: schedule.put(client, names))

    def uninstall(self) -> bool:
        try:
            require_extra()
            from mdauto.scheduling.backends.temporal import schedule, server

            names = self._names
            return server.ask(lambda client: schedule.remove(client, names))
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
            require_extra()
            from mdauto.scheduling.backends.temporal import server

            names, pinned = self._names, self._pinned()
            try:
                return server.ask(lambda client: self._findings_on(client, names, pinned))
            except server.NoAddress as cause:  # as under cron, which says nothing about the schedule
                message = f"The Temporal schedule was not checked. {cause.message}"
                return [(None, warning("scheduler-unchecked", message, cause.fix))]
        except AutoError as cause:
            return [self.broken(f"it cannot be checked. {cause.message}", cause.fix or self.reinstall_fix)]

    async def _findings_on(self, client: "Client", names: Names, pinned: dict[str, list[str]]) -> list[SlugFinding]:
        from mdauto.scheduling.backends.temporal import schedule

        found = await schedule.find(client, names)
        if found is None:
            return [self.broken(f"the namespace {client.namespace} has no schedule {names.schedule}.")]
        if not schedule.is_as_installed(found, names):
            return [self.broken(f"the schedule {names.schedule} was changed.")]
        if found.state.paused:
            fix = f"Run `temporal schedule toggle --unpause --schedule-id {names.schedule}`."
            return [(None, error("scheduler-stopped", "The Temporal schedule is paused.", fix))]
        anyone, *by_runtime = await asyncio.gather(
            *(schedule.pollers(client, names.queue(runtime)) for runtime in (None, *pinned))
        )
        if not anyone:
            fix = "Start `auto worker` in a clone."
            return [(None, error("scheduler-stopped", "No worker serves the Temporal schedule.", fix))]
        return [
            (slug, _no_worker(runtime))
            for (runtime, slugs), workers in zip(pinned.items(), by_runtime, strict=True)
            for slug in slugs
            if not workers
        ]

    def _pinned(self) -> dict[str, list[str]]:
        """The scheduled automations of each runtime."""
        pinned: dict[str, list[str]] = {}
        for contract in self.workspace.catalog.valid():
            if contract.runtime and contract.enabled and Timetable.parse(contract.schedule, UTC).by_clock:
                pinned.setdefault(contract.runtime, []).append(contract.slug)
        return pinned


def _no_worker(runtime: str) -> Finding:
    fix = f"Start `auto worker --runtime {runtime}`, unless another scheduler serves that runtime."
    return warning("no-worker", f"No Temporal worker serves the runtime {runtime}.", fix)
