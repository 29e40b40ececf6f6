"""Running a draft through scenarios. The results are the runner's own record, and no agent writes them."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager

from mdauto import markup
from mdauto.builder import quality, scenarios
from mdauto.builder.agent_calls import Stalled
from mdauto.builder.scenarios import Scenario, ScenarioKind
from mdauto.builder.trial_workspace import Consent, TrialWorkspace
from mdauto.contract.model import Contract
from mdauto.integrations.agents.answer import Answer
from mdauto.integrations.process.policy import Mechanism
from mdauto.run import validate
from mdauto.run.execute import invoke, metering
from mdauto.run.review.queries import Details
from mdauto.run.run import Run
from mdauto.vocabulary import Reason, Status
from mdauto.workspace import programs
from mdauto.workspace.db.proofs import Trial

Account = Callable[[], AbstractContextManager[Run]]  # the run that pays for an agent's trial
# Failures that are not the draft's fault.
_STALLS_A_SCRIPT = (Reason.INTERRUPTED, Reason.STOPPED)
_STALLS_AN_AGENT = (*_STALLS_A_SCRIPT, Reason.AUTH, Reason.RATE_LIMIT, Reason.NETWORK, Reason.BUDGET)
_EXCERPT_LENGTH = 4000


def static_faults(
    trial_workspace: TrialWorkspace, contract: Contract, draft: Mapping[str, str], new: Sequence[str]
) -> Iterator[str]:
    """Yield the faults that show without running the draft. `new` are the paths that it adds."""
    # A machine without a sandbox is not the draft's fault, and has its own question.
    yield from map(str, validate.problems_here(trial_workspace.copy, contract._replace(sandbox=False)))
    if not contract.has_task:
        yield "The contract has no `run`, `uses` or body."
    if contract.sandbox is False and contract.path in new:
        yield "The contract has `sandbox: false`. Grant what it needs under `read`, `write` or `network` instead."
    covered = programs.executed_by(trial_workspace.copy.root, contract.commands)
    for path in new:
        if path.startswith("scripts/") and path not in covered:
            yield f"No command of the contract runs {path}, so an approval would not cover it."
    if leak := quality.secret_in(contract, draft):
        yield leak


class TrialRunner:
    """Runs one draft through scenarios in a trial workspace."""

    def __init__(
        self,
        trial_workspace: TrialWorkspace,
        contract: Contract,
        consent: Consent,
        sample: Mapping[str, str],
        account: Account,
    ) -> None:
        self._workspace, self._contract, self._consent = trial_workspace, contract, consent
        self._sample, self._account = sample, account

    def run(self, scenario: Scenario) -> Trial:
        """Stage a scenario, run the draft in it, and return the result.

        A script has the network on an ordinary day alone. Otherwise its URLs give the sample's responses.
        """
        contract = self._contract
        consent = self._consent._replace(
            network=self._consent.network and (scenario.kind == ScenarioKind.ORDINARY or not contract.is_script)
        )
        responses = {} if consent.network else {**self._sample, **scenario.responses}
        urls = self._workspace.stage(
            scenario.files, {name: responses[name] for name in contract.env if name in responses}
        )
        runs = [self._run_once(urls, consent) for _ in range(2 if scenario.kind == ScenarioKind.TWICE else 1)]
        why = scenarios.first_fault(scenario, contract, runs)
        shown = next((run for run in runs if run.receipt.status == Status.FAILED), runs[-1])
        return {
            "kind": scenario.kind,
            "name": scenario.name,
            "passed": why is None,
            "why": why,
            "results": [run.receipt.verdict for run in runs],
            "network": consent.network,
            "sandboxed": all(run.receipt.sandbox != Mechanism.NONE for run in runs),
            "report": shown.report[:_EXCERPT_LENGTH],
            "notes": shown.notes[:_EXCERPT_LENGTH],
            "diff": shown.diff[:_EXCERPT_LENGTH],
        }

    def _run_once(self, urls: Mapping[str, str], consent: Consent) -> Details:
        if self._contract.is_script:
            return self._unless_stalled(self._workspace.run(self._contract, urls, consent, None), _STALLS_A_SCRIPT)
        with self._account() as paying:
            if not invoke.may_spend(paying):
                raise Stalled(Reason.BUDGET, "The budget for this run is spent.")
            paying.receipt.attempts += 1  # the budget passes over a run that made no attempt
            left = None if paying.allowance is None else paying.allowance - (paying.receipt.cost_usd or 0)
            chosen = self._contract._replace(agents=self._contract.agents or paying.contract.agents)
            details = self._workspace.run(chosen, urls, consent, left)
            paid = details.receipt
            spent = Answer(cost_usd=paid.cost_usd, cost_estimated=paid.cost_estimated, tokens=paid.tokens)
            metering.count(paying.receipt, spent)
            return self._unless_stalled(details, _STALLS_AN_AGENT)

    @staticmethod
    def _unless_stalled(details: Details, reasons: Sequence[Reason]) -> Details:
        if details.receipt.reason and details.receipt.reason in reasons:
            raise Stalled(details.receipt.reason, markup.one_line(details.receipt.summary or "", 500))
        return details


def failures(trials: Sequence[Trial]) -> list[str]:
    """Return a message for each trial that failed."""
    return [f"{trial['kind']} ({trial['name']}): {trial['why']}" for trial in trials if not trial["passed"]]
