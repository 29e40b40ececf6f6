"""`when`: finding out, without an agent, whether an unattended run has anything to do."""

from pathlib import Path
from typing import Any

from mdauto import damage, files, markup
from mdauto.contract.targets import Targets
from mdauto.run.execute import invoke
from mdauto.run.prepare import RunInputs, prepare
from mdauto.run.run import Run
from mdauto.vocabulary import Reason, RunTrigger, Status
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.record import outputs
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch import pool

_CURSORS_KEPT = 10


def holds(run: Run, inputs: RunInputs) -> bool:
    """Return whether the contract's `when` lets the run go on. If not, the run's status is set."""
    when, unattended = run.contract.when, run.request.trigger != RunTrigger.MANUAL
    if isinstance(when, str):
        return _sources_changed(run, inputs, unattended)
    return not unattended or _command_says_so(run, inputs, when.command)


def _command_says_so(run: Run, inputs: RunInputs, command: str) -> bool:
    with pool.borrowed(run.workspace.repo, run.id) as checkout:
        prepare(run, inputs, checkout)
        run.observer.stage("Asking whether there is anything to do")
        ending = run.shell(command, checkout, "when")
    if ending.exit_code == 1 and not ending.stderr_tail:  # a crash exits with 1 too, but says why
        _nothing_to_do(run, "The command of `when` found nothing to do.")
    elif ending.exit_code != 0:
        run.outcome.fail(invoke.failure_reason(ending), f"The command of `when` {invoke.how_it_ended(run, ending)}.")
        run.note(invoke.complaint(run, "It", ending))
        if ending.exit_code == 1:
            run.note("Exit 1 means that there is nothing to do only if the command prints nothing to stderr.")
    return ending.exit_code == 0


def _sources_changed(run: Run, inputs: RunInputs, unattended: bool) -> bool:
    """Return whether a source has changed since the last run that was taken in.

    So a failed or rejected run loses no change.
    """
    from mdauto.integrations import sources

    workspace, contract = run.workspace, run.contract
    run.observer.stage("Looking at the sources")
    base = workspace.history.last(contract.slug, Kind.TAKEN_IN, Kind.HAS_SOURCES)
    cursor = damage.load(_cursor_file(run, base.run), damage.Kind.CURSOR, _cursor) if base else None
    written = Targets([*contract.wiki_targets, *(path for step in contract.generates for path in step.paths)])
    record = Targets([*workspace.ledgers, outputs.FOLDER])
    watched = Targets([source for source in contract.sources if "://" not in source])

    def is_ours(path: str) -> bool:
        # With `sources: [wiki/]` and the same target, a person's edit must still count.
        return record.matches(path) or written.names(path) or (written.matches(path) and not watched.matches(path))

    looked = sources.look(workspace.root, contract.sources, cursor or {}, is_ours=is_ours)
    run.receipt.sources = looked.digest
    unread = [{"source": each.source, "cause": each.cause} for each in looked.unreadable]
    inputs.facts = {"changes": looked.changes, "unreadable": unread}
    for each in looked.unreadable:
        run.note(f"The source {markup.inline(each.source)} could not be read: {markup.inline(each.cause)}")
    same_as_base = not looked.changes if cursor is not None else bool(base and base.sources == looked.digest)
    if base and same_as_base:
        files.save_json(_cursor_file(run, base.run), looked.cursor)
    is_news = bool(looked.changes) and not same_as_base and not _awaits_decision(run, looked.digest)
    if is_news or not unattended or not (base or looked.unreadable or _awaits_decision(run, looked.digest)):
        _keep_cursor(run, base, looked.cursor)
        return True
    if looked.unreadable:
        reason = Reason.NETWORK if all(each.passing for each in looked.unreadable) else Reason.CONFIG
        names = markup.some([each.source for each in looked.unreadable], 3)
        run.outcome.fail(reason, markup.one_line(f"{names} could not be read: {looked.unreadable[0].cause}", 500))
    else:
        _nothing_to_do(run, "No source has changed.")
    return False


def _awaits_decision(run: Run, digest: str) -> bool:
    """Return whether a held run has these changes already. They come again only if it is rejected."""
    held = run.workspace.history.landed(Kind.AWAITS_DECISION, Kind.NOT_TEST, slug=run.contract.slug)
    return any(each.sources == digest for each in held)


def _cursor(stored: Any) -> dict[str, Any]:
    return {name: {**state, "kind": state["kind"], "digest": state["digest"]} for name, state in stored.items()}


def _cursor_file(run: Run, of: str) -> Path:
    return run.workspace.local / "cursors" / run.contract.slug / f"{of}.json"


def _keep_cursor(run: Run, base: Receipt | None, cursor: object) -> None:
    file = _cursor_file(run, run.id)
    files.save_json(file, cursor)
    newest_first = sorted(file.parent.glob("*.json"), key=lambda each: -each.stat().st_mtime_ns)
    for old in newest_first[_CURSORS_KEPT:]:
        if not base or old.stem != base.run:
            old.unlink()


def _nothing_to_do(run: Run, summary: str) -> None:
    """End a run that has nothing to do.

    The day's first lands, so that any clone can see that the automation is alive.
    """
    receipt = run.receipt
    last = run.workspace.history.last(receipt.slug, Kind.COMPLETED)
    is_first_today = last is None or last.date != receipt.date
    receipt.status, receipt.reason = (Status.NO_OP, None) if is_first_today else (Status.SKIPPED, Reason.UNCHANGED)
    receipt.summary = summary
