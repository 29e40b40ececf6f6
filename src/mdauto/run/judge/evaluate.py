"""Deciding a run's status from evidence: its answer, its diff and its checks."""

import re

from mdauto import markup
from mdauto.contract.targets import Targets
from mdauto.errors import AutoError, RunFailure
from mdauto.integrations.agents.answer import Answer, Denial, Failure
from mdauto.run.execute import commands, invoke
from mdauto.run.judge import criteria, result
from mdauto.run.judge.collect import Collected, keep_secrets_local
from mdauto.run.prepare import RunInputs, prepare
from mdauto.run.run import Obstacle, Run
from mdauto.vocabulary import Reason, Status
from mdauto.workspace import programs
from mdauto.workspace.landing import ledgers
from mdauto.workspace.scratch.checkout import Checkout

_LOCAL_LINK = rb"\[\[|\]\((?!https?:)"


def judge(run: Run, inputs: RunInputs, checkout: Checkout, answer: Answer) -> None:
    """Collect what the run wrote, and set its status."""
    run.observer.stage("Judging the changes")
    outcome, targets = run.outcome, programs.targets_of(run.workspace, run.contract)
    obstacles = [_denied(run, denial) for denial in answer.denials] + run.denied
    for what, fix in obstacles:
        run.note(f"{markup.inline(what, 400)} {fix}")
    if failure := answer.failure or _take_in(run, inputs, checkout, answer, targets, obstacles):
        if answer.failure:
            result.take_report(run, answer.text)
        if run.contract.render:  # what was not checked is kept only as evidence, with no live link
            outcome.attachments, outcome.report = {}, outcome.report and markup.fenced(outcome.report)
        outcome.fail(failure.reason, markup.one_line(run.mask.text(failure.message), 500))
        return
    run.receipt.status, run.receipt.reason = Status.NO_OP, None
    if not (outcome.pages or outcome.publications):
        _block_if_hindered(run, obstacles)
    if outcome.proposed or outcome.publications:
        _apply_criteria(run, inputs, checkout, targets)
    if run.receipt.status != Status.HELD and not run.receipt.is_blocked:  # those show their notes
        for what, fix in run.denied:
            run.observer.warn(f"{what} {fix}")


def _block_if_hindered(run: Run, obstacles: list[Obstacle]) -> None:
    """Mark a no-op as `blocked` if it met an obstacle and lands no attachment either.

    Its summary becomes the obstacle, since its own words may claim work that never landed.
    """
    if obstacles and not run.outcome.attachments:
        (what, fix), more = obstacles[0], len(obstacles) - 1
        words = [what, *([f"{markup.counted(more, 'other attempt')} failed too."] if more else []), fix]
        run.receipt.reason, run.receipt.memory, run.outcome.details = Reason.BLOCKED, None, None
        run.receipt.summary = markup.one_line(run.mask.text(" ".join(words)), 500)


def _take_in(
    run: Run, inputs: RunInputs, checkout: Checkout, answer: Answer, targets: Targets, obstacles: list[Obstacle]
) -> Failure | None:
    """Fill the outcome with what the run wrote, and add its refused changes to `obstacles`."""
    outcome, collected = run.outcome, Collected(run, inputs.snapshot, checkout)
    try:
        collected.attachments()
        result.take_report(run, answer.text if collected.report is None else collected.report)
        result.take_result(run, checkout)
        outcome.pages = collected.pages(targets)
        if run.contract.repos:
            from mdauto.run.repos import other_repos

            other_repos.collect(run, inputs, checkout)
        obstacles += collected.obstacles()
        did_nothing = not (outcome.proposed or outcome.attachments or obstacles)
        if did_nothing and not run.contract.is_script and not outcome.report.strip():
            return Failure(Reason.LOGIC, f"{run.receipt.agent} gave a blank answer, and changed nothing.")
        if run.contract.output_format == "json":
            result.take_json_report(run)
    except RunFailure as unusable:
        if unusable.fix:
            run.note(f"Fix: {unusable.fix}")
        return Failure(unusable.reason, unusable.message)
    finally:
        collected.record_refusals()
    return None


def _denied(run: Run, denial: Denial) -> Obstacle:
    if denial.group and denial.group not in run.contract.tools:
        group = markup.one_line(denial.group).replace("`", "")
        fix = f"To allow it, add `{group}` to `tools` in {run.contract.path}."
    elif denial.group:
        fix = "`tools` allows it, but only inside the checkout, and as far as the agent's own settings do."
    else:
        fix = "No group in `tools` allows it; the agent's `args` in auto.yaml can."
    return Obstacle(f"The agent was denied the tool {denial.tool}.", fix)


def _apply_criteria(run: Run, inputs: RunInputs, checkout: Checkout, targets: Targets) -> None:
    outcome, promote = run.outcome, run.contract.promote
    secret = keep_secrets_local(run)  # first, so that no judge is sent it and no other reason hides it
    unsourced = _unsourced(run, checkout)  # before a check resets the checkout
    if secret:
        outcome.hold(Reason.SECRET, secret)
        return
    for reason, wanted, ask in ((Reason.CHECK, promote.check, _check), (Reason.JUDGE, promote.judge, _second_opinion)):
        if not wanted:
            continue
        # Should the runner die now, the finished work is kept for a person to decide.
        outcome.hold(reason, f"The runner was interrupted before `promote.{reason}` had decided.")
        run.save()
        del outcome.notes[0]
        try:
            objection = ask(run, inputs, checkout, targets)
        except (AutoError, OSError) as error:
            objection = f"`promote.{reason}` could not run: {markup.inline(str(error), 1000)}"
        if objection:
            outcome.hold(reason, run.mask.text(objection))
            return
    run.receipt.status, run.receipt.reason = Status.PROMOTED, None
    found = _why_always_reviewed(run), _loss(run), _broken_links(run, inputs), unsourced
    if held := criteria.first_objection(run.contract, outcome.pages, targets, *found):
        outcome.hold(*held)


def _unsourced(run: Run, checkout: Checkout) -> str | None:
    if not run.contract.is_traced or run.request.repair:
        return None
    from mdauto.run.judge.evidence import recording  # a plain script's run does without it

    return recording.record(run, checkout)


def _loss(run: Run) -> str | None:
    pages = [ledgers.without_block(run.workspace, page) for page in run.outcome.pages]
    if all(page.new is not None and page.new.startswith(page.base or b"") for page in pages):
        return None
    from mdauto.run.judge import authorship, damage  # a run that only appends does without them

    authors = authorship.Authorship(run)
    loss = damage.objection(pages, run.contract.promote.max_shrink, authors)
    return loss or (damage.erased_note(pages, authors) if run.contract.uses else None)


def _broken_links(run: Run, inputs: RunInputs) -> str | None:
    def is_plain_append(base: bytes | None, new: bytes | None) -> bool:
        return (
            base is not None
            and new is not None
            and new.startswith(base)
            and not re.search(_LOCAL_LINK, new[len(base) :])
        )

    if all(is_plain_append(page.base, page.new) for page in run.outcome.pages):
        return None
    from mdauto.run.judge import broken_links  # a plain append does without the parser

    return broken_links.objection(run, inputs.snapshot)


def _why_always_reviewed(run: Run) -> str | None:
    if run.request.comparison:
        return "It is one side of a comparison."
    if run.contract.output_format == "diff":
        return "`output_format` is `diff`."
    place = run.workspace.asks_for_review(run.contract)
    return f"`approval` is `ask` in {place}." if place else None


def _show_proposal(run: Run, inputs: RunInputs, checkout: Checkout, targets: Targets) -> None:
    """Lay the unprotected proposed pages into the checkout, so that editing a file never becomes running it."""
    prepare(run, inputs, checkout)
    for page in run.outcome.pages:
        if not targets.is_protected(page.path):
            checkout.lay(page.path, page.new)


def _check(run: Run, inputs: RunInputs, checkout: Checkout, targets: Targets) -> str | None:
    _show_proposal(run, inputs, checkout, targets)
    run.observer.stage("Running the check")
    ending = commands.shell(run, run.contract.promote.check or "", checkout, "check")
    return None if ending.exit_code == 0 else invoke.complaint(run, "`promote.check`", ending)


def _second_opinion(run: Run, inputs: RunInputs, checkout: Checkout, targets: Targets) -> str | None:
    from mdauto.run.judge import judge_agent

    _show_proposal(run, inputs, checkout, targets)
    return judge_agent.objection(run, checkout)
