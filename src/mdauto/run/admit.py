"""Deciding whether a run may start, before anything is spent."""

from contextlib import ExitStack

from mdauto import files, locks, text
from mdauto.contract.agents import SCRIPT_AGENT
from mdauto.contract.model import Contract
from mdauto.contract.targets import on_date
from mdauto.errors import AutoError
from mdauto.run import budget, choose, earlier_runs
from mdauto.run.follow_up import hooks
from mdauto.run.receipts import new_receipt
from mdauto.run.request import Observer, RunRequest
from mdauto.run.run import Run
from mdauto.run.skips import Skip, skipped
from mdauto.vocabulary import Reason, Status
from mdauto.workspace import programs
from mdauto.workspace.landing.versions import blocked_on_disk
from mdauto.workspace.record import outputs, state
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt, digest
from mdauto.workspace.workspace import Workspace


def checked_contract(workspace: Workspace, request: RunRequest) -> Contract:
    """Return the request's contract, or raise AutoError for anything that would keep its run from being recorded."""
    contract = workspace.catalog.contract(request.slug)
    if not contract.has_task:
        fix = f"`auto emit` sends it an event, and `auto backtest {contract.slug}` shows what it would do."
        raise AutoError(f"{contract.slug} is a rule with only actions, so there is nothing to run.", fix)
    choose.check_names(workspace, contract, request.agent)
    if request.key is not None and not (0 < len(request.key) <= 200 and request.key.isprintable()):
        raise AutoError("A key is 1 to 200 printable characters.")
    state.keys_of(workspace.state(), contract.slug)
    check_record_is_writable(workspace, contract)
    return contract


def check_record_is_writable(workspace: Workspace, contract: Contract) -> None:
    """Raise AutoError unless a run's output and the ledgers can be written and committed."""
    repo = workspace.repo
    today = outputs.folder_of(new_receipt(workspace, contract, RunRequest(contract.slug), Status.SKIPPED, None))
    output = f"{today}/{SCRIPT_AGENT}.md"
    for path in (*workspace.ledgers, output):
        if cause := blocked_on_disk(repo, path):
            raise AutoError(f"Runs write {path}, but it {cause}.", "Make it a plain file in a plain folder.")
        text.require_utf8_family(path, files.read_regular(workspace.root / path, 2) or b"")
    ignored = repo.ignored([*workspace.ledgers, output])
    if output in ignored or (ignored := repo.ignored(ignored, even_if_tracked=False)):
        path = f"{outputs.FOLDER}/" if output in ignored else min(ignored)
        fix = f"Remove the rule that `git check-ignore -v {output if output in ignored else path}` shows."
        raise AutoError(f"Git ignores {path}, so a run's record could not be committed.", fix)


def take_key(workspace: Workspace, contract: Contract, key: str, held: ExitStack) -> None:
    """Lock a key. Whoever races with the same key waits here, and then finds the run that the winner made."""
    held.enter_context(locks.wait_for(workspace.local / "keys" / digest(f"{contract.slug} {key}".encode())[:32]))


def earlier_with_key(workspace: Workspace, contract: Contract, key: str) -> Receipt | None:
    for outcome in workspace.journal.outcomes():
        receipt = outcome.receipt
        if (receipt.slug, receipt.key, receipt.dry_run) == (contract.slug, key, False):
            return outcome.as_pending()
    return next(iter(earlier_runs.with_key(workspace, contract.slug, key)), None)


def take_slug(workspace: Workspace, slug: str, held: ExitStack, *, wait: bool) -> bool:
    file = workspace.journal.slug_lock(slug)
    # Wait briefly, since other commands take this lock for a moment to see whether it is held.
    lock = locks.wait_for(file) if wait else locks.attempt(file, timeout=0.1)
    if lock:
        held.enter_context(lock)
    return lock is not None


def refuse_if_leased(workspace: Workspace, contract: Contract) -> None:
    for outcome in workspace.journal.outcomes():
        if outcome.lease and outcome.receipt.slug == contract.slug:
            raise Skip(
                Reason.ALREADY_RUNNING, f"The run {outcome.receipt.run} is open until `auto finish` or `auto stop`."
            )


def record_skip(workspace: Workspace, contract: Contract, request: RunRequest, skip: Skip) -> Receipt:
    receipt = skipped(workspace, contract, request, skip.reason, skip.summary)
    if skip.recorded and not request.auxiliary:
        workspace.history.add_local(receipt)
    return receipt


def open_run(workspace: Workspace, contract: Contract, request: RunRequest, observer: Observer, held: ExitStack) -> Run:
    """Journal the run as interrupted, which is what it is until it says otherwise."""
    head, contract = workspace.repo.head(), _narrowed(contract, request)
    workspace.history.refresh(head.commit)
    allowance = budget.allowance(workspace, contract) if contract.uses_an_agent else None
    receipt = new_receipt(workspace, contract, request, Status.FAILED, Reason.INTERRUPTED)
    contract = on_date(contract, receipt.date)
    receipt.after = newest.run if (newest := workspace.history.last(contract.slug)) else ""
    receipt.agent = choose.first_name(workspace, contract, request)
    receipt.summary = "The runner was killed, or the machine went down, before the run ended."
    outcome = Outcome(
        receipt=receipt,
        branch=head.branch,
        base_commit=head.commit,
        contract=contract.to_data(),
        hooks=hooks.planned(workspace),
    )
    if contract.generates:
        outcome.programs = programs.digest_of(workspace.root, [step.command for step in contract.generates])
    claim = workspace.journal.claim(receipt.run, timeout=1)
    assert claim
    held.enter_context(claim)
    run = Run(workspace, contract, request, outcome, observer)
    run.allowance = allowance
    held.enter_context(run.interruption.catching_signals())
    run.save()
    return run


def _narrowed(contract: Contract, request: RunRequest) -> Contract:
    if request.repos is not None:
        contract = contract._replace(repos=tuple(repo for n, repo in enumerate(contract.repos) if n in request.repos))
    return contract.for_outside_text() if request.outside_text else contract
