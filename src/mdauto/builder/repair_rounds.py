"""The rounds of a repair: ask for a fix, test it, and ask again a few times."""

from contextlib import nullcontext

from mdauto import clock, markup
from mdauto.builder import agent_calls, drafts, prompt_parts, proof, scenarios, trial_workspace, trials
from mdauto.builder.scenarios import Scenario
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run.review import proposed
from mdauto.run.run import Run
from mdauto.vocabulary import Reason
from mdauto.workspace import programs
from mdauto.workspace.db.proofs import StoredProof, StoredScenario, Trial
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.scratch import changes, pool
from mdauto.workspace.scratch.snapshot import Snapshot

MAX_ROUNDS = 3


def find_fix(run: Run, contract: Contract, consent: trial_workspace.Consent) -> None:
    """Ask for fixes until one passes its trials. The run ends up held with that fix, or failed."""
    snapshot = Snapshot(run.workspace.repo, run.outcome.base_commit, run.folder / "before")
    try:
        _Rounds(run, contract, consent, snapshot).work()
    finally:
        snapshot.discard()


class _Rounds:
    def __init__(self, run: Run, contract: Contract, consent: trial_workspace.Consent, snapshot: Snapshot) -> None:
        self._run, self._workspace, self._contract, self._consent = run, run.workspace, contract, consent
        self._snapshot, self._uncommitted = snapshot, set(snapshot.drafts)  # copied now, before anyone edits on
        self._own = proposed.repairable(self._workspace, contract)
        self._before = drafts.on_disk(self._workspace, contract)
        earlier = proof.of(self._workspace, contract.slug)
        self._scenarios: list[StoredScenario] = earlier["scenarios"] if earlier else []
        self._sample: dict[str, str] = earlier["sample"] if earlier else {}
        self._fix: dict[str, str] = {}
        self._trials: list[Trial] = []
        self._digests: dict[str, str] = {}

    def work(self) -> None:
        run, faults, mended = self._run, list[str](), list[list[str]]()
        for number in range(1, MAX_ROUNDS + 1):
            run.observer.tell(f"Round {number} of {MAX_ROUNDS}: asking for a fix")
            cause, faults = self._ask(faults)
            if not (self._fix or faults):
                run.outcome.report = cause
                return run.outcome.fail(Reason.LOGIC, markup.one_line(f"The repair changed nothing. {cause}", 500))
            if not (faults := faults or self._test()):
                return self._hold(cause, mended)
            mended.append(faults)
            run.observer.tell(f"Round {number} failed: {markup.one_line(faults[0])}")
        run.note("\n".join(f"- {markup.inline(fault, 1000)}" for fault in faults))
        return run.outcome.fail(Reason.LOGIC, f"No fix passed its trials in {MAX_ROUNDS} rounds.")

    def _ask(self, faults: list[str]) -> tuple[str, list[str]]:
        """Ask for a fix. Return the cause in the agent's words, and the faults in what it wrote."""
        workspace = self._workspace
        parts = [
            *prompt_parts.instructions("repair", "rules"),
            prompt_parts.contract_keys(),
            prompt_parts.json_data(
                "These are the facts.", {"yours": sorted(self._own), "network": self._consent.network}
            ),
            *prompt_parts.file_contents(self._before | self._fix),
            prompt_parts.recent_runs(workspace, self._contract.slug),
            *(prompt_parts.faults(faults, self._trials, self._scenarios) if faults else ()),
        ]
        tools = ("read", "edit", "web") if self._consent.network else ("read", "edit")
        reply = agent_calls.ask(self._run, parts, self._fix, tools)

        def allows(path: str) -> bool:
            is_new = proposed.is_new_script(path) and drafts.is_free(workspace, path)
            return is_new or (path in self._own and reply.written[path] is not None)

        fix, dropped = drafts.revised(self._fix, reply.written, allows)
        self._fix = {path: content for path, content in fix.items() if content != self._before.get(path)}
        self._sample, self._trials = self._sample | scenarios.sample_in(reply.data), []
        return markup.one_line(str(reply.data.get("cause", "")), 1000), dropped

    def _test(self) -> list[str]:
        """Try the fix on today's files and in the scenarios of its build, if it had one. Return the faults."""
        run, draft = self._run, {self._contract.path: self._before[self._contract.path]} | self._fix
        try:
            fixed = drafts.contract_in(draft, self._contract.slug)
        except AutoError as error:
            return [str(error)]
        with trial_workspace.set_up(self._workspace, "repair", self._fix, self._contract.sources) as staged:
            if faults := list(trials.static_faults(staged, fixed, self._fix, list(self._fix.keys() - self._own))):
                return faults
            scripts = programs.executed_by(staged.copy.root, fixed.commands)
            self._digests = proof.digests(scripts | {fixed.path: (staged.copy.root / fixed.path).read_bytes()})
            runner = trials.TrialRunner(staged, fixed, self._consent, self._sample, lambda: nullcontext(run))
            for scenario in [scenarios.ORDINARY_DAY, *map(Scenario.from_json, self._scenarios)]:
                run.observer.stage(f"Testing the fix: {scenario.name}")
                self._trials.append(runner.run(scenario))
                if not self._trials[0]["passed"]:
                    break
        return trials.failures(self._trials)

    def _hold(self, cause: str, mended: list[list[str]]) -> None:
        """Hold the run for review with the fix as its changes, and record the proof."""
        run, slug = self._run, self._contract.slug
        run.outcome.pages, run.outcome.report = self._pages(), cause
        run.receipt.summary = markup.one_line(f"Repair: {cause}" if cause else "Repair", 500)
        run.outcome.hold(Reason.REVIEW, f"This is a repair. Once accepted, it needs `auto approve {slug}` again.")
        lines = [f"- {each['kind']}: {', '.join(each['results'])}" for each in self._trials]
        where = "with" if self._consent.network else "without"
        run.note("\n".join([f"The fix passed these trials, {where} the network and with dummy secrets:", "", *lines]))
        if loose := sorted(self._uncommitted & set(self._fix)):
            run.note(f"Commit {markup.some([markup.inline(path) for path in loose])} before you accept it.")
        stored = StoredProof(
            at=clock.stamp(clock.now()),
            by="repair",
            id=run.id,
            files=self._digests,
            trials=self._trials,
            scenarios=self._scenarios,
            sample=self._sample,
            mended=mended,
            quality=[],
        )
        proof.record(self._workspace, slug, stored)

    def _pages(self) -> list[PageChange]:
        """Return the fix as changes to the snapshot's files."""
        with pool.borrowed(self._workspace.repo, self._run.id) as checkout:
            checkout.show(self._snapshot, self._run.outcome.branch)
            for path, content in self._fix.items():
                checkout.write(path, content.encode())
            found = changes.read(checkout, self._snapshot, sorted(self._fix))
        if unfit := found.irregular + found.too_large:
            raise AutoError(f"{unfit[0]} is not a plain file, so a repair cannot change it.")
        return found.pages
