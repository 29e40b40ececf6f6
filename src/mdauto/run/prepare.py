"""Setting up a scratch checkout for a run."""

import json
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Any

from mdauto import clock, files
from mdauto.contract.model import Contract
from mdauto.contract.targets import is_glob
from mdauto.run import earlier_runs, report
from mdauto.run.run import CONTEXT, GIT_CONFIG, PREVIOUS, TMP, Run
from mdauto.run.sources import are_read_for
from mdauto.vocabulary import Decision, Status
from mdauto.wiki.pages import is_page
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.git.repository import Head
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import outputs, state
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import disposable_git, sources
from mdauto.workspace.scratch.checkout import Checkout
from mdauto.workspace.scratch.snapshot import Snapshot
from mdauto.workspace.workspace import ORIGIN, Workspace

if TYPE_CHECKING:
    from mdauto.run.feedback.entries import Feedback, Private
    from mdauto.run.sources.handing import Batch


class PreviousRun:
    """What earlier runs hand to this one, also those that are pending or that this clone has yet to bring in."""

    def __init__(
        self, workspace: Workspace, contract: Contract, head: Head | None = None, own: str | None = None
    ) -> None:
        history, slug, head = workspace.history, contract.slug, head or workspace.repo.head()
        latest = clock.now() + clock.SLACK  # a run dated after now was made under a wrong clock
        self.pending = earlier_runs.pending(workspace, slug, head.branch, own)
        coming = [*earlier_runs.ahead(workspace, slug, head), *(outcome.receipt for outcome in self.pending)]
        coming = [run for run in coming if run.is_taken_in and run.started_at <= latest]

        taken_in = history.landed(Kind.TAKEN_IN, slug=slug, started_until=latest, limit=1)
        newest = _newest([*taken_in, *coming])
        self.since = newest.started if newest else None

        keys = state.keys_of(workspace.state(), slug)
        self.memory_on_disk = keys["memory"] or {}
        self.memory = _stored_memory(workspace, slug, keys)
        if remembering := [run for run in coming if run.memory is not None]:
            stored = history.landed(Kind.TAKEN_IN, Kind.HAS_MEMORY, slug=slug, started_until=latest, limit=1)
            last = _newest([*stored, *remembering])
            if last and [last.run] != [run.run for run in stored]:
                self.memory = last.memory or {}
        self.local_memory = newest.local_memory if newest else None
        self.lacks_local_memory = False
        if self.local_memory:
            self._take_local_memory(workspace, self.local_memory)

        worked = [outcome for outcome in self.pending if outcome.receipt.completed and not outcome.receipt.test]
        previous = history.last(slug, Kind.DID_WORK)
        self.last = worked[-1].as_pending() if worked else previous
        self.previous_report = f"{worked[-1].report}\n" if worked else ""
        if previous and not worked:
            self.previous_report = report.of_run(workspace, previous, private_too=True)
        # A script may parse its JSON report, so only the context tells it.
        if self.last and not (contract.is_script and contract.output_format == "json"):
            self.previous_report = _fate(worked[-1].receipt if worked else self.last) + self.previous_report
        self._workspace, self._contract, self._commit = workspace, contract, head.commit
        self._feedback: Feedback | None = None
        # The runs that may hand private text on. Whether a pending one does is known once it has landed.
        private = [previous.run if previous and previous.bare else None, self.local_memory]
        self.private_runs = [*dict.fromkeys(filter(None, private)), *(each.receipt.run for each in self.pending)]

    def feedback(self, returned: Mapping[str, list[str]]) -> list[dict[str, Any]]:
        """Return what people made of earlier runs. `returned` has the items that come back, by rejected run."""
        workspace, contract = self._workspace, self._contract
        with workspace.database.connected():
            is_wanted = (
                self._feedback is None and not contract.uses and workspace.history.may_have_feedback(contract.slug)
            )
        if is_wanted:
            from mdauto.run.feedback.entries import gather  # a run that has none does without it

            self._feedback = gather(workspace, contract.slug, self._commit, returned)
        return self._feedback.entries if self._feedback else []

    @property
    def private_feedback(self) -> "list[Private]":
        return self._feedback.private if self._feedback else []

    def _take_local_memory(self, workspace: Workspace, run: str) -> None:
        """Take the memory that a run kept out of its commit, unless state.json has been given another since."""
        if kept := report.kept(workspace, run):
            if kept.memory_seen in (None, self.memory_on_disk):
                self.memory = kept.receipt.memory or {}
                return
        elif not any(report.released(workspace, each) for each in workspace.history.landed(run=run)):
            self.lacks_local_memory = True
            return
        self.local_memory = None


def _fate(run: Receipt) -> str:
    """Return the line above a report that says what became of its run, unless that simply landed."""
    if run.decision == Decision.ACCEPTED:
        changed = " and ".join(
            word for word, is_so in (("in part", run.turned_down), ("with edits", run.edited)) if is_so
        )
        fate = f"was accepted {changed}, so the pages differ from this report" if changed else "was accepted"
    elif run.decision:
        fate = f"was {run.decision} by a person, so its changes are not in the pages"
    elif run.status == Status.HELD:
        fate = "is held for a person's decision, so its changes are not in the pages"
    else:
        return ""
    return f"> The run {run.run}, which wrote this report, {fate}.\n\n"


def _newest(runs: Sequence[Receipt]) -> Receipt | None:
    """Return the run that started last, and of two in one second the later in the list."""
    return max(reversed(runs), key=lambda run: run.started_at, default=None)


def _stored_memory(workspace: Workspace, slug: str, keys: state.Keys) -> dict[str, Any]:
    """Return the memory in state.json, with a person's edits, unless it is that of a run which the branch has lost."""
    if (last := keys["last_run_id"]) and not workspace.history.landed(run=str(last)):
        committed = workspace.repo.git.run(
            "cat-file", "--filters", f"HEAD:{workspace.repo.full(state.PATH)}", ok=(0, 128)
        )
        with suppress(state.DamagedState):
            keys = state.keys_of(state.parse(committed or None), slug)
    return keys["memory"] or {}


class RunInputs:
    """All that a run starts from. Each attempt, and each agent of a comparison, starts from the same."""

    def __init__(self, snapshot: Snapshot, previous: PreviousRun) -> None:
        self.snapshot = snapshot
        self.previous = previous
        self.facts: dict[str, Any] = {}  # more for the context, such as what changed in the sources
        self.batch: Batch | None = None
        self.clones: dict[str, str] = {}  # the commit that each of `repos` started from, by folder

    @classmethod
    def of(cls, run: Run, commit: str | None = None, folder: Path | None = None) -> "RunInputs":
        """Take the inputs as they are now, on top of `commit`, or for the run's own work on top of its base."""
        snapshot = Snapshot(run.workspace.repo, commit or run.outcome.base_commit, (folder or run.folder) / "snapshot")
        head = Head(run.outcome.base_commit, run.outcome.branch)
        with run.workspace.database.connected():
            previous = PreviousRun(run.workspace, run.contract, head, run.id)
        inputs = cls(snapshot, previous)
        if commit is None:
            inputs._build_on_pending(run)
        return inputs

    def hand_sources_to(self, run: Run, *, may_fetch: bool = True) -> None:
        """Read the sources, unless that was done for another side of a comparison, and give the run its batch."""
        if self.batch is None and are_read_for(run.contract, run.request):
            from mdauto.run.sources.handing import Batch  # a plain run does not need it

            self.batch = Batch(run, may_fetch=may_fetch)
            self.facts |= self.batch.facts()
        if self.batch:
            self.batch.give_to(run)

    def feedback(self) -> list[dict[str, Any]]:
        return self.previous.feedback(self.batch.returned() if self.batch else {})

    def _build_on_pending(self, run: Run) -> None:
        """Show the run what its pending forerunners changed, and have it land after them."""
        pending, snapshot = self.previous.pending, self.snapshot
        versions = Versions(snapshot.repo, snapshot.commit, on_disk=False)

        def current(path: str) -> bytes | None:
            return files.read(snapshot.copy_of(path)) if path in snapshot.drafts else versions[path].committed.content

        run.outcome.memory_seen = self.previous.memory_on_disk
        run.receipt.local_memory = self.previous.local_memory
        if self.previous.lacks_local_memory:
            where = f"The newest memory is private, and stays on the machine of the run {self.previous.local_memory}."
            run.note(f"{where} This run got the last that was committed.")
        run.outcome.builds_on = [outcome.receipt.run for outcome in pending]
        for outcome in pending:
            if outcome.receipt.status == Status.PROMOTED:
                with suppress(Conflict):  # it will be held, so its changes are not coming
                    merged = [(page.path, merge(*page[:3], current(page.path))) for page in outcome.pages]
                    for path, content in merged:
                        snapshot.put(path, content)

    def __enter__(self) -> "RunInputs":
        return self

    def __exit__(self, *_: object) -> None:
        self.snapshot.discard()


def context_of(
    workspace: Workspace, contract: Contract, receipt: Receipt, previous: PreviousRun, batch: "Batch | None" = None
) -> dict[str, Any]:
    """Return the facts that a run finds in $AUTO_CONTEXT."""
    feedback, last = previous.feedback(batch.returned() if batch else {}), previous.last
    return {
        "run": receipt.run,
        "slug": contract.slug,
        "date": receipt.date,
        "since": previous.since,
        "until": receipt.started,
        "because": receipt.because,
        "memory": previous.memory,
        "previous": last and {"run": last.run, "status": last.status, "decision": last.decision},
        **({"feedback": feedback} if feedback else {}),
        "sources": list(contract.sources),
        "events": [],
        "wiki": workspace.wiki,
        "index": workspace.index_path,
        "log": workspace.log_path,
        "wiki_targets": list(contract.wiki_targets),
        **({"shallow": True} if workspace.repo.is_shallow() else {}),
        **({"with": contract.with_} if contract.uses else {}),
    }


def _note_private_text(run: Run, inputs: RunInputs) -> None:
    previous, request = inputs.previous, run.request
    is_handed_some = inputs.snapshot.drafts or previous.private_runs or request.outside_text or request.follows
    if is_handed_some or previous.private_feedback or run.workspace.settings.sync or run.contract.is_unconfined:
        from mdauto.run.private import exposure  # a plain run does not need it

        exposure.note(run, inputs.snapshot, previous.private_runs, previous.pending, previous.private_feedback)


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
    context = context_of(run.workspace, run.contract, run.receipt, inputs.previous, inputs.batch) | {
        "events": list(run.request.events),
        **inputs.facts,
    }
    if drafts is None:
        context["sources"] = sources.bring_in(checkout, inputs.snapshot, run.contract.sources)
        if inputs.batch:
            inputs.batch.lay(run, inputs.snapshot, checkout)
        _note_private_text(run, inputs)
        if run.contract.uses == "wiki-health":
            from mdauto.run.private import published  # no other run needs these
            from mdauto.workspace.scratch import untracked

            context["untracked"] = untracked.names(run.workspace.repo, run.workspace.wiki)
            context["drafts"] = list(inputs.snapshot.drafts)
            context["pushed"] = published.pushed_commit(run.workspace)
            context["drafts_are_public"] = published.Consent(run.workspace, run.contract).covers_all_drafts
    # Git looks up the likeliest pages' attributes while the run works.
    named = [path for path in run.contract.wiki_targets if is_page(path) and not is_glob(path)]
    inputs.snapshot.conversions.learn(run.workspace.repo.by_full_name(named).values())
    root = checkout.root
    (root / TMP).mkdir(parents=True, exist_ok=True)
    (root / outputs.folder_of(run.receipt)).mkdir(parents=True, exist_ok=True)
    (root / CONTEXT).write_text(json.dumps(context, indent=2) + "\n")
    (root / PREVIOUS).write_bytes(inputs.previous.previous_report.encode())
    (root / ORIGIN).write_bytes(bytes(run.workspace.root))
    disposable_git.copy_global_config(root / GIT_CONFIG)
    return context
