"""Runs that an agent drives itself: `begin` hands it a checkout and a prompt, and `finish` judges and lands."""

import os
import re
from contextlib import ExitStack
from datetime import timedelta
from pathlib import Path
from typing import NamedTuple

from mdauto import clock, files, limits, markup
from mdauto.contract.agents import SCRIPT_AGENT, agent_name
from mdauto.errors import AutoError
from mdauto.integrations.agents.answer import Answer
from mdauto.run import admit
from mdauto.run.execute import prompt
from mdauto.run.execute.attempts import set_up
from mdauto.run.judge.evaluate import judge
from mdauto.run.land import recover
from mdauto.run.prepare import PreviousRun, RunInputs
from mdauto.run.request import Observer, RunRequest
from mdauto.run.run import Run
from mdauto.run.session import Session, conclude, failing_the_run
from mdauto.run.skips import Skip
from mdauto.vocabulary import Status
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import pool
from mdauto.workspace.scratch.checkout import RUN_FOLDER
from mdauto.workspace.scratch.snapshot import Snapshot
from mdauto.workspace.workspace import Workspace

_REPORT = f"{RUN_FOLDER}/report.md"


class Begun(NamedTuple):
    run: str
    dir: str
    prompt: str
    expires: str


def begin(workspace: Workspace, request: RunRequest, folder: Path | None, observer: Observer) -> Begun | Receipt:
    """Open a run and return its checkout and prompt, or the receipt of one that was skipped or failed at once."""
    caller = agent_name(request.agent or "")
    if caller == SCRIPT_AGENT or not re.fullmatch(r"[a-z0-9]+(-[a-z0-9]+)*", caller):
        raise AutoError(f"{request.agent!r} is not an agent's name.", "Use lowercase letters, digits and hyphens.")
    request = request._replace(agent=None, because=f"Because {caller} began it.")
    with Session(workspace, observer) as session:
        contract = admit.checked_contract(workspace, request)
        if contract.is_script:
            raise AutoError(f"{contract.slug} runs a script, so there is nothing to hand over.", "Use `auto run`.")
        run = session.admit(contract, request)
        if isinstance(run, Receipt):
            try:
                if run.status == Status.PENDING:  # or still open, which is not the same
                    admit.refuse_if_leased(workspace, contract)
            except Skip as skip:
                return admit.record_skip(workspace, contract, request, skip)
            return run
        run.receipt.agent, run.receipt.attempts = caller, 1
        run.receipt.sandbox = "none"  # the caller is a process that mdauto did not start
        with failing_the_run(run):
            return _hand_over(run, (folder or pool.home_of(workspace.repo)).resolve() / f"auto-{run.id}")
        recover.end_lease(run)
        receipt = conclude(run)
    return session.final(receipt)


def _hand_over(run: Run, home: Path) -> Begun:
    workspace = run.workspace
    run.outcome.lease = {"home": str(home), "expires": None, "allowance": run.allowance}
    run.save()
    run.secrets(run.contract.secrets)  # `finish` needs them, so say that one is missing before the work is done
    files.replace(home / ".gitignore", b"*\n")  # the folder may lie in a repository
    checkout = pool.named(workspace.repo, f"open-{run.id}", home / "checkout")
    inputs = RunInputs.of(run)
    inputs.hand_sources_to(run)
    text = prompt.compose(workspace, run.contract, {**set_up(run, inputs, checkout), "report_file": _REPORT})
    expires = clock.stamp(clock.now() + timedelta(seconds=run.contract.timeout))
    shown = {"laid": checkout.laid, "submodules": checkout.submodules}
    run.outcome.lease |= {"expires": expires, "drafts": inputs.snapshot.drafts, "clones": inputs.clones, **shown}
    run.save()
    ending = (
        f"- Work in `{checkout.root}`. Then, before {expires}, "
        f"run `auto finish {run.id} --report {_REPORT}` from that folder.\n"
    )
    return Begun(run.id, str(checkout.root), text + ending, expires)


def finish(workspace: Workspace, prefix: str, answer: Answer, observer: Observer) -> Receipt:
    """Judge and land a run that `begin` opened."""
    os.chdir(workspace.root)  # the caller's folder may be the checkout, which is about to go
    with Session(workspace, observer) as session:
        run = recover.revived(workspace, _claim_open_run(workspace, prefix, session.held), observer)
        session.take_over(run)
        with failing_the_run(run):
            _judge(run, answer)
        recover.end_lease(run)
        receipt = conclude(run)
    return session.final(receipt)


def _claim_open_run(workspace: Workspace, prefix: str, held: ExitStack) -> Outcome:
    journal = workspace.journal
    run = journal.find(prefix)
    if run and (claim := journal.claim(run, timeout=5)):
        held.enter_context(claim)
        if (outcome := journal.read(run)) and outcome.lease:
            return outcome
    if run and journal.read(run):
        raise AutoError(f"The run {run} is not open: it is running or waiting to land.")
    workspace.history.refresh()
    ended = workspace.history.find(prefix)
    raise AutoError(f"The run {ended.run} has ended as {ended.verdict}.", "Start another with `auto begin`.")


def _judge(run: Run, answer: Answer) -> None:
    workspace, lease = run.workspace, run.outcome.lease
    assert lease
    lease["expires"] = None
    checkout = pool.named(workspace.repo, f"open-{run.id}", Path(lease["home"], "checkout"))
    checkout.laid, checkout.submodules = lease["laid"], lease["submodules"]
    if not checkout.root.is_dir():
        raise AutoError(f"The run's checkout, {checkout.root}, is gone.")
    snapshot = Snapshot(workspace.repo, run.outcome.base_commit, run.folder / "snapshot", lease["drafts"])
    inputs = RunInputs(snapshot, PreviousRun(workspace, run.contract))
    inputs.clones = lease["clones"]
    run.secrets(run.contract.secrets)
    run.receipt.cost_usd, run.allowance = answer.cost_usd, lease["allowance"]
    if not answer.text:
        answer.text = markup.decode(files.read_regular(checkout.root / _REPORT, limits.REPORT_BYTES + 4) or b"")
    judge(run, inputs, checkout, answer)
