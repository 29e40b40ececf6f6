"""A run from its order to its commit. Every entrance comes through here."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from importlib import import_module

from mdauto import files, markup
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run import admit
from mdauto.run.execute.attempts import execute
from mdauto.run.follow_up import close_out
from mdauto.run.land import recover
from mdauto.run.prepare import RunInputs
from mdauto.run.request import Observer, RunRequest
from mdauto.run.run import Run
from mdauto.run.skips import Skip
from mdauto.workspace.git.repository import Head
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import pool
from mdauto.workspace.workspace import Workspace

# Importing is a third of a short run, so what can wait is imported while git works.
_NEEDED_LATER = ("mdauto.integrations.process.reaper", "mdauto.run.judge.evaluate", "mdauto.run.land.commit", "yaml")

# Asked once no other process can start the automation. It gives the order to carry out, or raises Skip.
Gate = Callable[[Contract], RunRequest]


def carry_out(workspace: Workspace, request: RunRequest, observer: Observer, gate: Gate | None = None) -> Receipt:
    """Raises AutoError only before anything is spent."""
    if not request.dry_run:
        close_out.sync(workspace, observer)
    contract = admit.checked_contract(workspace, request)
    with ExitStack() as held:
        run = admitted(workspace, contract, request, observer, held, gate)
        if isinstance(run, Receipt):
            return run
        with failing_the_run(run):
            inputs = RunInputs.now(workspace, run.contract, run.outcome.base_commit, run.folder)
            held.callback(inputs.snapshot.discard)
            if run.contract.when == "always" or _condition_holds(run, inputs):
                work(run, inputs)
        receipt = conclude(run)
    return receipt if request.dry_run or run.interruption.by_signal else closed_out(workspace, receipt, observer)


def admitted(
    workspace: Workspace,
    contract: Contract,
    request: RunRequest,
    observer: Observer,
    held: ExitStack,
    gate: Gate | None = None,
) -> Run | Receipt:
    """The run, open and journaled. A receipt is a skip's, or that of the earlier run with the order's key."""
    try:
        if earlier := enter(workspace, contract, request, observer, held):
            return earlier
        head = _head(workspace)
        request = gate(contract) if gate else request
        with ExitStack() as unless_opened:
            if workspace.settings.sync and _claimed(workspace, contract, request, observer, unless_opened):
                head = _head(workspace)
                if request.key and (earlier := admit.earlier_with_key(workspace, contract, request.key)):
                    return earlier
                if gate and request.slot and gate(contract).slot != request.slot:
                    raise Skip("not-due", "Its next slot came while this one was being claimed.", recorded=False)
            run = admit.open_run(workspace, _narrowed(contract, request), request, observer, head, held)
            unless_opened.pop_all()
    except Skip as skip:
        return admit.record_skip(workspace, contract, request, skip)
    return run


def _head(workspace: Workspace) -> Head:
    head = workspace.repo.head()
    workspace.history.refresh(head.commit)
    return head


def _claimed(
    workspace: Workspace, contract: Contract, request: RunRequest, observer: Observer, undo: ExitStack
) -> bool:
    from mdauto.run import syncing

    return syncing.claim(workspace, contract, request, observer, undo)


def closed_out(workspace: Workspace, receipt: Receipt, observer: Observer) -> Receipt:
    """The receipt as it stands in the end: a sync may have landed the run again."""
    is_synced = workspace.settings.sync is not None
    close_out.run_follow_ups(workspace, observer)
    if is_synced and receipt.commit:
        from mdauto.run import syncing

        return syncing.as_it_stands(workspace, receipt, observer)
    return receipt


def _narrowed(contract: Contract, request: RunRequest) -> Contract:
    if request.repos is not None:
        contract = contract._replace(repos=tuple(repo for n, repo in enumerate(contract.repos) if n in request.repos))
    return contract.for_outside_text() if request.outside_text else contract


def enter(
    workspace: Workspace, contract: Contract, request: RunRequest, observer: Observer, held: ExitStack
) -> Receipt | None:
    """Become the one process that runs this automation. Returns the earlier run if the order's key has had one."""
    if request.key and not request.dry_run:
        admit.take_key(workspace, contract, request.key, held)
    is_ours = admit.take_slug(workspace, contract, held, wait=request.follows is not None)
    if not request.dry_run:
        recover.recover(workspace, observer)
        if request.key and (earlier := admit.earlier_with_key(workspace, contract, request.key)):
            return earlier
    if not is_ours:
        raise Skip("already-running", "Another run of it is under way.", recorded=request.trigger == "manual")
    admit.refuse_if_leased(workspace, contract)
    return None


def _condition_holds(run: Run, inputs: RunInputs) -> bool:
    from mdauto.run.execute import condition

    return condition.holds(run, inputs)


def work(run: Run, inputs: RunInputs) -> None:
    with pool.borrowed(run.workspace.repo, run.id, _checkout_name(run)) as checkout:
        checkout.meanwhile = lambda: [import_module(name) for name in _NEEDED_LATER]
        try:
            answer = execute(run, inputs, checkout)
            from mdauto.run.judge.evaluate import judge

            judge(run, inputs, checkout, answer)
        finally:
            if run.mask:  # whatever the run wrote down of a secret goes now, not at the next run
                checkout.show(inputs.snapshot, run.outcome.branch, only=lambda _: False)


def _checkout_name(run: Run) -> str | None:
    if run.contract.run or not (run.contract.resume or run.request.follows):
        return None
    from mdauto.run.execute.conversation import Conversation

    return Conversation(run).checkout


@contextmanager
def failing_the_run(run: Run) -> Iterator[None]:
    """From admission on, trouble is the run's outcome and not an error."""
    try:
        yield
    except (AutoError, OSError) as error:
        if run.receipt.completed:
            run.observer.warn(f"The scratch checkout could not be tidied: {error}")
        elif reason := run.interruption.reason():
            run.outcome.fail(reason, run.interruption.cause)
        elif isinstance(error, AutoError):
            run.outcome.fail(getattr(error, "reason", "config"), markup.one_line(run.mask.text(error.message), 500))
            if error.fix:
                run.note(f"Fix: {error.fix}")
        else:
            reason = "config" if isinstance(error, FileNotFoundError | PermissionError) else "interrupted"
            run.outcome.fail(reason, markup.one_line(run.mask.text(str(error)), 500))


def conclude(run: Run) -> Receipt:
    if run.receipt.status == "skipped":
        run.workspace.history.add_local(run.receipt)
        run.workspace.journal.drop(run.id)
        files.remove(run.folder)
        return run.receipt
    run.outcome.stage = "finished"
    try:
        run.save()
    except OSError as error:  # the entry from admission still stands, and landing may yet find room
        run.observer.warn(f"The run's result could not be journaled: {error}")
    if run.receipt.dry_run:
        from mdauto.run.land import dry_run

        return dry_run.conclude(run)
    return recover.land_or_keep(run)
