"""Setting up a scratch checkout for a run."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

from mdauto.contract.model import Contract
from mdauto.run import report
from mdauto.run.run import CONTEXT, GIT_CONFIG, TMP, Run
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record import outputs, state
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import disposable_git, sources
from mdauto.workspace.scratch.checkout import RUN_FOLDER, Checkout
from mdauto.workspace.scratch.snapshot import Snapshot
from mdauto.workspace.workspace import ORIGIN, Workspace

PREVIOUS = f"{RUN_FOLDER}/previous.md"


class PreviousRun:
    """What earlier runs hand to this one."""

    def __init__(self, workspace: Workspace, contract: Contract) -> None:
        self.memory = state.keys_of(workspace.state(), contract.slug)["memory"] or {}
        taken_in = workspace.history.last(contract.slug, Kind.TAKEN_IN)
        self.since = taken_in.started if taken_in else None
        previous = workspace.history.last(contract.slug, Kind.DID_WORK)
        self.previous_report = report.of_run(workspace, previous) if previous else ""


class RunInputs:
    """All that a run starts from. Each attempt, and each agent of a comparison, starts from the same."""

    def __init__(self, snapshot: Snapshot, previous: PreviousRun) -> None:
        self.snapshot = snapshot
        self.previous = previous
        self.facts: dict[str, Any] = {}  # more for the context, such as what changed in the sources
        self.clones: dict[str, str] = {}  # the commit that each of `repos` started from, by folder

    @classmethod
    def of(cls, run: Run, commit: str | None = None, folder: Path | None = None) -> "RunInputs":
        """Take the inputs as they are now, on top of `commit`, which by default is the run's base."""
        snapshot = Snapshot(run.workspace.repo, commit or run.outcome.base_commit, (folder or run.folder) / "snapshot")
        return cls(snapshot, PreviousRun(run.workspace, run.contract))

    def __enter__(self) -> "RunInputs":
        return self

    def __exit__(self, *_: object) -> None:
        self.snapshot.discard()


def context_of(workspace: Workspace, contract: Contract, receipt: Receipt, previous: PreviousRun) -> dict[str, Any]:
    """Return the facts that a run finds in $AUTO_CONTEXT."""
    return {
        "run": receipt.run,
        "slug": contract.slug,
        "date": receipt.date,
        "since": previous.since,
        "until": receipt.started,
        "because": receipt.because,
        "memory": previous.memory,
        "sources": list(contract.sources),
        "events": [],
        "wiki": workspace.wiki,
        "index": workspace.index_path,
        "log": workspace.log_path,
        "wiki_targets": list(contract.wiki_targets),
    }


def prepare(
    run: Run, inputs: RunInputs, checkout: Checkout, drafts: Callable[[str], bool] | None = None
) -> dict[str, Any]:
    """Set a checkout up for a run, and return the run's context.

    With `drafts`, only those uncommitted files are shown, and no ignored source.
    """
    if checkout.is_new:
        run.observer.stage("Making a scratch checkout, which later runs reuse", slow=True)
    else:
        run.observer.stage("Preparing the scratch checkout")
    checkout.show(inputs.snapshot, run.outcome.branch, drafts or (lambda _: True))
    context = context_of(run.workspace, run.contract, run.receipt, inputs.previous) | {
        "events": list(run.request.events),
        **inputs.facts,
    }
    if drafts is None:
        context["sources"] = sources.bring_in(checkout, run.contract.sources)
    root = checkout.root
    (root / TMP).mkdir(parents=True, exist_ok=True)
    (root / outputs.folder_of(run.receipt)).mkdir(parents=True, exist_ok=True)
    (root / CONTEXT).write_text(json.dumps(context, indent=2) + "\n")
    (root / PREVIOUS).write_bytes(inputs.previous.previous_report.encode())
    (root / ORIGIN).write_bytes(bytes(run.workspace.root))
    disposable_git.copy_global_config(root / GIT_CONFIG)
    return context
