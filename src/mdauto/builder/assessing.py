"""`auto validate --quality`: checking any automation against the quality bar, without running it."""

import re

from mdauto import files, limits, markup
from mdauto.builder import agent_calls, drafts, prompt_parts, proof, quality
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run import ask_agent
from mdauto.run.request import Observer, RunRequest
from mdauto.run.skips import Skip
from mdauto.workspace.db.proofs import Point
from mdauto.workspace.workspace import Workspace


def assess(workspace: Workspace, slug: str, observer: Observer) -> list[Point]:
    """Return an automation's points, from code, a current proof and at most one agent call.

    If no agent can be asked, the observer is warned and the remaining points stay open.
    """
    contract, proved = workspace.catalog.contract(slug), proof.of(workspace, slug)
    trials, proved_points = (proved["trials"], proved["quality"]) if proved and proved["current"] else ([], [])
    own, runbook = drafts.on_disk(workspace, contract), _runbook(workspace, contract)
    own["its runbook"] = runbook
    points = quality.check_by_code(contract, own, runbook, trials, bool(workspace.asks_for_review(contract)))
    # What a model has said of these very files is not paid for again.
    earlier = {point["id"]: point for point in proved_points if point["by"] == "model"}
    points = [point if point["by"] else earlier.get(point["id"], point) for point in points]
    if all(point["by"] for point in points):
        return points
    terms = agent_calls.agent_contract(contract, None, None)
    request = RunRequest(slug, dry_run=True, because="Because its quality was to be judged.")
    try:
        if leak := quality.secret_in(contract, own):
            raise AutoError(f"No agent is shown its files, since {leak}")
        agent_calls.require_an_agent(workspace, terms)
        with ask_agent.on_account(workspace, terms, request, observer) as run:
            evidence = [*prompt_parts.file_contents(own), prompt_parts.json_data("These are its trials.", trials)]
            return quality.judge_by_model(run, points, [*evidence, prompt_parts.recent_runs(workspace, slug)], {})
    except (AutoError, Skip) as error:
        cause = error.summary if isinstance(error, Skip) else error.message
        observer.warn(f"Some points of {slug} were not judged. {cause}")
        return points


def _runbook(workspace: Workspace, contract: Contract) -> str:
    """Return the text of the runbook's page, or else of the contract's Runbook section."""
    page = files.read_regular(workspace.root / drafts.runbook_path(workspace, contract.slug), limits.PAGE_BYTES)
    section = re.search(r"(?ims)^#+ *runbook\b[^\n]*\n(.*)", contract.body)
    return markup.decode(page) if page else section[1] if section else ""
