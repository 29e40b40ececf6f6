"""A build's steps: plan, draft, test, attack, fix, review, deliver. Each names the next, and is saved when it ends."""

import re
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager

from mdauto import clock, markup
from mdauto.builder import agent_calls, drafts, prompt_parts, proof, quality, scenarios, trial_workspace, trials
from mdauto.builder.agent_calls import Reply, Stalled
from mdauto.builder.scenarios import Scenario, ScenarioKind
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run import ask_agent
from mdauto.run.land import recover
from mdauto.run.maintenance import index
from mdauto.run.request import Observer, RunRequest
from mdauto.run.review.proposed import is_new_script
from mdauto.run.run import Run
from mdauto.run.skips import Skip
from mdauto.vocabulary import Reason
from mdauto.workspace import build_state, programs
from mdauto.workspace.build_state import Build, BuildStatus, ConsentKind, Step
from mdauto.workspace.db.proofs import StoredProof
from mdauto.workspace.workspace import Workspace

MAX_ROUNDS = 4
_MAX_QUESTIONS = 3


def advance(workspace: Workspace, build_id: str, observer: Observer) -> Build:
    """Run a build's steps until it ends, needs the person, or stalls."""
    with build_state.claim(workspace, build_id):
        build = build_state.load(workspace, build_id)
        if build.status in build_state.FINISHED or build.questions:
            return build
        build_state.stop_file(workspace, build.id).unlink(missing_ok=True)
        steps = _Steps(workspace, build, observer)
        build.status, build.message, build.consent = BuildStatus.RUNNING, "", None
        steps.tell(f"Build {build.id} is under way")
        try:
            recover.recover(workspace, observer)  # ends the agent of a build that was killed
            while build.status == BuildStatus.RUNNING:
                if steps.is_asked_to_stop():
                    raise Stalled(Reason.STOPPED, "It was stopped.")
                _STEPS[build.step](steps)
                build_state.save(workspace, build)
        except (AutoError, OSError) as error:
            build.status, build.message = BuildStatus.STALLED, str(error)
            if steps.is_asked_to_stop() or (isinstance(error, Stalled) and error.reason == Reason.STOPPED):
                build.status, build.message = BuildStatus.STOPPED, "The steps that it finished are kept."
            build_state.save(workspace, build)
    return build


class _Steps:
    def __init__(self, workspace: Workspace, build: Build, observer: Observer) -> None:
        self.workspace, self.build, self.observer = workspace, build, observer

    def is_asked_to_stop(self) -> bool:
        return build_state.stop_file(self.workspace, self.build.id).exists()

    def tell(self, text: str) -> None:
        """Save a line of progress, and show it."""
        self.build.note(text)
        build_state.save(self.workspace, self.build)
        self.observer.tell(text)

    @contextmanager
    def _account(self) -> Iterator[Run]:
        """Open a run against the builds' budget, and add what it costs to the build."""
        build = self.build
        request = RunRequest(agent_calls.BUDGET_SLUG, dry_run=True, because=f"Because of the build {build.id}.")
        terms = agent_calls.agent_contract(None, build.agent, build.model)
        try:
            with ask_agent.on_account(self.workspace, terms, request, self.observer) as run:
                run.interruption.also_stop_when(self.is_asked_to_stop)
                try:
                    yield run
                finally:
                    if run.receipt.cost_usd is not None:
                        build.cost_usd = round((build.cost_usd or 0) + run.receipt.cost_usd, 6)
                        build.cost_estimated |= run.receipt.cost_estimated
        except Skip as skip:
            raise Stalled(Reason.BUDGET, f"The budget allows no agent. {skip.summary}") from None

    def _ask(self, prompts: Sequence[str], parts: Sequence[str], tools: Sequence[str] = ("read",)) -> Reply:
        with self._account() as run:
            told = [*prompt_parts.instructions(*prompts), *prompt_parts.request(self.build), *parts]
            return agent_calls.ask(run, told, self.build.files, tools)

    @property
    def _contract(self) -> Contract:
        return drafts.contract_in(self.build.files, self.build.slug)

    def _end_as_duplicate(self, slug: str) -> None:
        self.build.status, self.build.slug = BuildStatus.DUPLICATE, slug
        self.build.message = f"{slug} does this already, so nothing was made."

    def plan(self) -> None:
        """Ask for a slug, a plan and questions, unless the request is a duplicate."""
        workspace, build, slugs = self.workspace, self.build, self.workspace.catalog.slugs()
        for slug in slugs:
            if build.request.lower() in (each.get("request", "").lower() for each in proof.load_all(workspace, slug)):
                return self._end_as_duplicate(slug)
        self.tell("Planning")
        data = self._ask(["plan"], [prompt_parts.existing_automations(workspace)]).data
        slug = str(data.get("slug") or "")
        if same := next((each for each in (data.get("duplicate_of"), slug) if each in slugs), None):
            return self._end_as_duplicate(same)
        if len(slug) > 60 or slug == "readme" or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", slug):
            raise Stalled(Reason.LOGIC, "The plan names no usable slug.")
        build.slug, build.plan, build.step = slug, markup.one_line(str(data.get("plan", "")), 2000), Step.DRAFT
        questions = dict.fromkeys(markup.one_line(each, 300) for each in agent_calls.strings_in(data.get("questions")))
        if questions:
            build.questions = list(questions)[:_MAX_QUESTIONS]
            build.status, build.message = BuildStatus.WAITING, "It needs your answers."
        return None

    def draft(self) -> None:
        self.tell("Drafting the contract, its scripts and a runbook")
        self._write("draft", [])

    def fix(self) -> None:
        build = self.build
        self.tell(f"Fixing {markup.counted(len(build.faults), 'fault')}")
        faults = build.faults
        self._write(
            "fix",
            [*prompt_parts.file_contents(build.files), *prompt_parts.faults(faults, build.trials, build.scenarios)],
        )
        build.mended.append(faults)

    def _write(self, prompt: str, parts: list[str]) -> None:
        """Have an agent write or revise the draft's files, which must then be tested again."""
        workspace, build = self.workspace, self.build
        own = (drafts.contract_path(build.slug), drafts.runbook_path(workspace, build.slug))

        def allows(path: str) -> bool:
            return (path in own or is_new_script(path)) and drafts.is_free(workspace, path)

        parts = [prompt_parts.contract_keys(), prompt_parts.draft_facts(workspace, build), *parts]
        reply = self._ask([prompt, "rules"], parts, ("read", "edit", "web") if build.network else ("read", "edit"))
        build.files, build.faults = drafts.revised(build.files, reply.written, allows)
        build.sample |= scenarios.sample_in(reply.data)
        build.trials, build.quality, build.step = [], [], Step.TEST

    def test(self) -> None:
        """Try the draft on an ordinary day and in every scenario so far, so that each fix meets them all again."""
        build = self.build
        try:
            contract = self._contract
        except AutoError as error:
            return self._end_round([*build.faults, str(error)])
        if same := drafts.duplicate_of(self.workspace, contract):
            return self._end_as_duplicate(same)
        if build.faults:
            return self._end_round(build.faults)
        if (consent := self._consent(contract)) is None:
            return None
        # A scenario that replaces a URL which a fix has renamed would pass without staging anything.
        build.scenarios = [each for each in build.scenarios if each["responses"].keys() <= contract.env.keys()]
        with trial_workspace.set_up(self.workspace, build.id, build.files) as staged:
            staged.is_asked_to_stop = self.is_asked_to_stop
            if faults := list(trials.static_faults(staged, contract, build.files, list(build.files))):
                return self._end_round(faults)
            build.digests = proof.digests(
                programs.executed_by(staged.copy.root, contract.commands)
                | {path: content.encode() for path, content in build.files.items()}
            )
            runner = trials.TrialRunner(staged, contract, consent, build.sample, self._account)
            days = [scenarios.ORDINARY_DAY, *map(Scenario.from_json, build.scenarios)]
            for scenario in days[len(build.trials) :]:
                if build.trials and not build.trials[0]["passed"]:
                    break
                build.trials.append(trial := runner.run(scenario))
                self.tell(f"Round {build.round}, {scenario.kind} ({scenario.name}): {trial['why'] or 'passed'}")
        if faults := trials.failures(build.trials):
            return self._end_round(faults)
        build.step = Step.REVIEW if self._untried_kind() is None else Step.ATTACK
        return None

    def _consent(self, contract: Contract) -> trial_workspace.Consent | None:
        """Return what the person allows the trials. If they have yet to say, make the build wait and return None."""
        build, problem = self.build, trial_workspace.sandbox_problem(contract)
        if problem and not build.unsandboxed:
            build.consent, build.message = ConsentKind.UNSANDBOXED, problem
        elif build.network is None and not problem and drafts.wants_network(contract, build.files):
            urls = [each for each in dict.fromkeys((*contract.sources, *contract.env.values())) if "://" in each]
            build.consent, build.message = (
                ConsentKind.NETWORK,
                f"The draft would reach {markup.some(urls) or 'the network'}.",
            )
        else:
            return trial_workspace.Consent(network=bool(build.network), unsandboxed=bool(problem))
        build.status = BuildStatus.WAITING
        return None

    def _untried_kind(self) -> ScenarioKind | None:
        have = {each["kind"] for each in self.build.scenarios} | set(self.build.unstaged)
        return next((kind for kind in scenarios.ATTACKS if kind not in have), None)

    def attack(self) -> None:
        """Ask for scenarios of the next kind that has none."""
        build = self.build
        if kind := self._untried_kind():
            self.tell(f"Looking for ways to break it: {kind}")
            sample = prompt_parts.json_data("These are its URLs' ordinary responses.", build.sample)
            parts = [
                f"# Your line of attack: {kind}\n\n{scenarios.ATTACKS[kind]}",
                *prompt_parts.file_contents(build.files),
                sample,
            ]
            found = scenarios.read(self._ask(["attack"], parts).data, kind, self._contract)
            if not found and kind == ScenarioKind.TWICE:
                found = [scenarios.ORDINARY_DAY._replace(kind=kind)]
            elif not found:
                build.unstaged.append(kind)
                self.tell(f"The agent gave no {kind} scenario that can be staged, so that is left to the review")
            build.scenarios += [scenario.to_json() for scenario in found]
        else:
            build.step = Step.TEST

    def review(self) -> None:
        """Check the draft against the quality bar."""
        workspace, build, contract = self.workspace, self.build, self._contract
        runbook = build.files.get(drafts.runbook_path(workspace, build.slug), "")
        is_reviewed = bool(workspace.asks_for_review(contract))
        points = quality.check_by_code(contract, build.files, runbook, build.trials, is_reviewed)
        if not quality.failures(points):
            self.tell("Having a fresh agent review it")
            seen = prompt_parts.json_data("These are its trials.", build.trials)
            with self._account() as run:
                points = quality.judge_by_model(
                    run,
                    points,
                    [*prompt_parts.request(build), *prompt_parts.file_contents(build.files), seen],
                    build.files,
                )
        build.quality = points
        if faults := quality.failures(points):
            self._end_round(faults)
        elif quality.is_met(points):
            build.step = Step.DELIVER
        else:
            unjudged = [point["id"] for point in points if point["by"] is None]
            raise Stalled(Reason.LOGIC, f"The review gave no verdict on {markup.some(unjudged)}.")

    def _end_round(self, faults: list[str]) -> None:
        """Send the draft back to be fixed, or fail the build after its last round."""
        build = self.build
        build.faults, build.step = faults, Step.FIX
        if build.round >= MAX_ROUNDS:
            build.status, build.message = (
                BuildStatus.FAILED,
                f"It still has faults after {MAX_ROUNDS} rounds, so nothing was made.",
            )
        self.tell(f"Round {build.round} of {MAX_ROUNDS} failed: {markup.one_line(faults[0])}")

    def deliver(self) -> None:
        """Write the draft into the workspace, and record its proof."""
        build = self.build
        drafts.deliver(self.workspace, build.files, build.slug)
        index.keep_listed(self.workspace)
        stored = StoredProof(
            at=clock.stamp(clock.now()),
            by="build",
            id=build.id,
            files=build.digests,
            request=build.request,
            trials=build.trials,
            scenarios=build.scenarios,
            sample=build.sample,
            mended=build.mended,
            quality=build.quality,
        )
        proof.record(self.workspace, build.slug, stored)
        build.status = BuildStatus.DONE
        build.message = f"It wrote {markup.some(sorted(build.files), 10)}, uncommitted and unapproved."


_STEPS: dict[Step, Callable[[_Steps], None]] = {
    Step.PLAN: _Steps.plan,
    Step.DRAFT: _Steps.draft,
    Step.TEST: _Steps.test,
    Step.ATTACK: _Steps.attack,
    Step.FIX: _Steps.fix,
    Step.REVIEW: _Steps.review,
    Step.DELIVER: _Steps.deliver,
}
