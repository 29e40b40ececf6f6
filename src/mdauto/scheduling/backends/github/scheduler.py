"""Installing the workflow, and noticing when it no longer fits the contracts."""

import os
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, tzinfo
from functools import cached_property
from typing import Any

from mdauto import clock, files, markup
from mdauto.contract.model import Contract
from mdauto.contract.schedule.grammar import parse_schedule
from mdauto.contract.schedule.slots import Schedule
from mdauto.errors import AutoError, InvalidFile
from mdauto.findings import SlugFinding, warning
from mdauto.scheduling.backends import workflow_file
from mdauto.scheduling.backends.github import crons, source, workflow
from mdauto.scheduling.backends.github.crons import Cron
from mdauto.scheduling.backends.github.existing import ParsedWorkflow
from mdauto.scheduling.backends.github.needs import RUNTIMES, TOKEN, Needs, NoKey, needs_of
from mdauto.scheduling.backends.scheduler import Scheduler
from mdauto.workspace.db.cache import cached

_OFTEN_LATE_BY = 3600  # seconds


class Github(Scheduler):
    """One committed workflow, which every clone shares."""

    @property
    def where(self) -> str:
        return workflow_file.path_of(self.workspace)

    def preview(self) -> dict[str, str]:
        if not self._existing and os.path.lexists(workflow_file.file_of(self.workspace)):
            raise AutoError(f"{self.where} is not mdauto's, and is not overwritten.", "Rename it.")
        if blocking := files.obstacle(self.workspace.repo.top, self.where):
            raise AutoError(f"{blocking} is a file or a link, so GitHub would find no workflow.", "Make it a folder.")
        text = self._text()
        if unzoned := self._unzoned():
            raise AutoError(*unzoned)
        return {self.where: text}

    def install(self) -> None:
        if (text := self._text()) != (workflow_file.read(self.workspace) or "").replace("\r\n", "\n"):
            files.replace(workflow_file.file_of(self.workspace), text.encode())

    def uninstall(self) -> bool:
        if self._existing:
            file = workflow_file.file_of(self.workspace)
            file.unlink()
            with suppress(OSError):  # other workflows
                file.parent.rmdir()
                file.parent.parent.rmdir()
        return self._existing is not None

    def installed_message(self) -> str:
        count = markup.counted(len(self._needs), "automation")
        return f"Wrote {self.where} for {count}. Commit it, and push it to the default branch."

    def removed_message(self) -> str:
        return f"Removed {self.where}. GitHub goes on until you commit and push that."

    def approval_message(self) -> str:
        return "On GitHub, whatever is pushed to the branch counts as approved."

    def is_sufficient(self) -> bool:
        here = (each for each in self.workspace.catalog.valid() if each.enabled and self.workspace.may_run(each))
        try:
            return not any(each.triggers or (self._schedules(each) and each.slug not in self._needs) for each in here)
        except AutoError:
            return True  # a finding of its own

    def advice(self) -> list[str]:
        return list(self._advice())

    def findings(self) -> list[SlugFinding]:
        try:
            self.workspace.settings  # noqa: B018
        except InvalidFile:
            return []  # a finding of its own
        if not (self._existing and self._existing.source):
            return [self.broken(f"{self.where} is damaged.")]
        try:
            differences = self._differences(self._existing)
        except AutoError as error:
            return [self.broken(error.message, f"{error.fix} Then run `auto schedule install github`.")]
        found = [self._unzoned()]
        if differences:
            message = f"{self.where} no longer fits the contracts. {' '.join(differences)}"
            found.append((markup.one_line(message, 600), f"{self.reinstall_fix} Then commit and push it."))
        elif self.workspace.repo.git.run("status", "--porcelain", "--ignored", "--", self.where):
            found.append((f"{self.where} is not committed as it is now.", "Commit it, and push."))
        return [(None, warning("workflow-drifted", *each)) for each in found if each]

    def _differences(self, existing: ParsedWorkflow) -> list[str]:
        """Return a sentence for each way in which the workflow differs from what an install would write."""
        wanted, found = ParsedWorkflow(self._text()), []
        if lacking := [slug for slug, needs in self._needs.items() if needs.job not in existing.jobs]:
            found.append(f"No job has the agents and secrets of {markup.some(lacking)}.")
        elif unused := [job for job in existing.jobs if job not in wanted.jobs]:
            found.append(f"No automation needs the job {markup.some(unused)}.")
        elif existing.apart_from_schedule != wanted.apart_from_schedule:
            found.append("Its steps or settings differ.")
        return found if self._fits(existing.schedule) else [*found, "It wakes at other times."]

    @cached_property
    def _existing(self) -> ParsedWorkflow | None:
        text = workflow_file.read(self.workspace)
        return ParsedWorkflow(text) if text else None

    @cached_property
    def _offered(self) -> list[tuple[Contract, Needs | NoKey]]:
        """Every automation whose slots a runner may take, with its needs or the reason that it has no key."""
        workspace, found = self.workspace, list[tuple[Contract, Needs | NoKey]]()
        for contract in workspace.catalog.valid_in_cloud():
            is_on = contract.enabled and not workspace.project_of(contract).paused
            if is_on and contract.runtime in (None, *RUNTIMES) and self._schedules(contract):
                try:
                    found.append((contract, needs_of(contract, workspace.settings)))
                except NoKey as why:
                    found.append((contract, why))
        return found

    @cached_property
    def _contracts(self) -> list[Contract]:
        return [contract for contract, needs in self._offered if isinstance(needs, Needs)]

    @cached_property
    def _needs(self) -> dict[str, Needs]:
        return {contract.slug: needs for contract, needs in self._offered if isinstance(needs, Needs)}

    def _schedules(self, contract: Contract, otherwise: tzinfo = UTC) -> dict[str, Schedule]:
        """Return the contract's schedules by zone and text. A runner's own zone is UTC."""
        name = contract.timezone or self.workspace.settings.timezone
        parsed = {text: parse_schedule(text, clock.zone(name) if name else otherwise) for text in contract.schedule}
        return {f"{schedule.zone} {text}": schedule for text, schedule in parsed.items() if schedule}

    @cached_property
    def _crons(self) -> tuple[list[Cron], list[Cron]]:
        """The cron lines that are needed, and those of schedules that ended over a day ago."""
        today, now = clock.now().date().isoformat(), int(clock.now().timestamp())
        schedules = {key: each for contract in self._contracts for key, each in self._schedules(contract).items()}

        def compute(keys: list[str]) -> dict[str, list[Cron]]:
            return {key: crons.covering(schedules[key], now) for key in keys}

        needed: list[Cron] = []
        ended: list[Cron] = []
        for key, lines in cached(self.workspace.database, "crons", dict.fromkeys(schedules, today), compute).items():
            has_ended = schedules[key].finite and next(schedules[key].after(now - 86400), None) is None
            (ended if has_ended else needed).extend(Cron(*line) for line in lines)
        return needed, ended

    def _fits(self, entries: list[Any]) -> bool:
        """Return whether the workflow's schedule covers every needed line, and has no unknown one."""
        needed, ended = self._crons
        present = [cron for cron in (*needed, *ended) if cron.entry in entries]
        has_no_others = all(any(cron.entry == entry for cron in present) for entry in entries)
        return has_no_others and all(any(cron.covers(each) for cron in present) for each in needed)

    @cached_property
    def _source(self) -> str:
        """The place that runners install mdauto from. Once written it is kept, so all clones write the same."""
        if self.entry.source is not None:
            return source.parse(self.workspace.repo, self.entry.source)
        return (self._existing and self._existing.source) or source.detect(self.workspace.repo)

    def _text(self) -> str:
        workspace, settings = self.workspace, self.workspace.settings
        if settings.sync is None:
            fix = "Add `sync: {remote: origin}` to auto.yaml."
            raise AutoError("Without `sync`, a run on GitHub would be lost with its runner.", fix)
        plan = workflow.Plan(
            workflow_file.name_of(workspace),
            workspace.repo.prefix,
            settings.sync,
            settings.max_parallel,
            crons.fewest(self._crons[0]),
            sorted(set(self._needs.values())),
            self._source,
            workflow.VERSIONS | (self._existing.versions if self._existing else {}),
        )
        return workflow.as_text(workflow.build(plan))

    def _unzoned(self) -> tuple[str, str] | None:
        """Return a message and fix if a schedule without a zone means other times here than on a runner.

        Two machines that disagree on a slot's time would each run it.
        """
        zone, year = clock.zone(None), clock.now().year
        if not any(datetime(year, month, 1, tzinfo=zone).utcoffset() for month in (1, 7)):
            return None
        slugs = [each.slug for each in self._contracts if [*self._schedules(each, zone)] != [*self._schedules(each)]]
        message = f"No time zone is set for {markup.some(slugs)}: this machine has {zone}, and a runner has UTC."
        return (message, f"Add `timezone: {zone}` to auto.yaml.") if slugs else None

    def _advice(self) -> Iterator[str]:
        workspace = self.workspace
        names = {name for needs in self._needs.values() for name in needs.secrets} - {TOKEN}
        names |= {self._source.removeprefix(source.SECRET)} if self._source.startswith(source.SECRET) else set()
        yield f"Runners install mdauto from {self._source}. `--from` changes that."
        if names:
            yield f"The repository needs these secrets (`gh secret set NAME`): {', '.join(sorted(names))}."
        yield from (f"{why.message} {why.fix}" for _, why in self._offered if isinstance(why, NoKey))
        if any(TOKEN in needs.secrets for needs in self._needs.values()):
            yield f"{TOKEN} is the job's own, and lets a run push here. For another repository, use GH_TOKEN."
        if any(needs.pull_requests for needs in self._needs.values()):
            yield 'Turn on "Allow GitHub Actions to create and approve pull requests" in Settings, Actions, General.'
        for contract in self._contracts:
            if contract.catch_up is not None and contract.catch_up < _OFTEN_LATE_BY:
                yield f"{contract.slug} will miss slots: GitHub is often later than its `catch_up` allows."
        if invalid := [slug for slug, each in workspace.catalog.all().items() if isinstance(each, InvalidFile)]:
            yield f"Left out as invalid: {markup.some(invalid)}. See `auto validate`, and then install again."
        attributes = {workspace.repo.top / ".gitattributes", workspace.root / ".gitattributes"}
        if any(b"filter=" in (files.read(file) or b"") for file in attributes):
            yield "A held patch that touches a filtered page (LFS, git-crypt) is never pushed, and is lost on GitHub."
