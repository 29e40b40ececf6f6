"""Turning what a run was handed into the record that its commit holds."""

from mdauto import markup
from mdauto.contract.targets import Targets
from mdauto.errors import RunFailure
from mdauto.run.run import Run
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.record import taken
from mdauto.workspace.record.outcome import Handed, Outcome
from mdauto.workspace.record.receipt import Backlog, digest
from mdauto.workspace.record.taken import GONE, VERSION_LENGTH, Record


def give_back(run: Run, left: object) -> None:
    """Take the items that a result names in `left` out of the run's batch.

    Raises RunFailure for a name that it was not handed, since the item that was meant would count as taken.
    """
    handed = run.outcome.handed
    if not (handed and handed["items"]):
        return
    if not isinstance(left, list) or not all(isinstance(name, str | int) for name in left):
        raise RunFailure(Reason.LOGIC, "`left` in $AUTO_RESULT must be a list of paths or entry ids.")
    names = {str(name).removeprefix("./") for name in left}
    items = handed["items"]
    if unknown := names.difference(*(item["names"] for item in items)):
        raise RunFailure(Reason.LOGIC, f"`left` names what the run was not handed: {markup.some(sorted(unknown), 3)}")
    if names:
        back = [item for item in items if not names.isdisjoint(item["names"])]
        handed["items"] = [item for item in items if names.isdisjoint(item["names"])]
        handed["unseen"] += [item["names"][0] for item in back]
        shown = markup.some([markup.inline(item["names"][0]) for item in back], 20)
        run.note(f"It left {markup.counted(len(back), 'item')} for a later run: {shown}")


def records_of(outcome: Outcome) -> dict[str, Record]:
    """Return the records that a run's commit holds, by path."""
    handed, receipt = outcome.handed, outcome.receipt
    if not handed:
        return {}
    records = {path: Record(*fields) for path, fields in handed["carried"].items()}
    items = [[item["version"], *item["keys"]] for item in handed["items"]]
    items += handed.get("drafted") or _own_edits(outcome)
    if items and _takes_its_items(outcome):
        is_held = receipt.status == Status.HELD
        is_committed = handed["committed"] and not receipt.uncommitted
        record = Record(receipt.run, handed["order"], items, is_held, receipt.comparison, is_committed)
        records[taken.path_of(receipt.slug, receipt.date, receipt.run)] = record
    return records


def backlog_after(outcome: Outcome) -> Backlog | None:
    """Return a run's `queue`, now that its status is known."""
    before, handed = outcome.receipt.queue, outcome.handed
    if not (before and handed and _takes_its_items(outcome)):
        return before
    took = len(handed["items"])
    waiting = before["waiting"] - took
    returning = sum(not item["was_rejected"] for item in handed["items"]) * (outcome.receipt.status == Status.HELD)
    reserved = before["reserved"] | ({outcome.receipt.run: returning} if returning else {})
    return Backlog(taken=took, waiting=waiting, since=before["since"] if waiting else None, reserved=reserved)


def _takes_its_items(outcome: Outcome) -> bool:
    """Return whether a run takes or reserves what it was handed. A test run does, since its pages land too."""
    receipt = outcome.receipt
    is_no_op = receipt.status == Status.NO_OP and not (receipt.reason or receipt.comparison)
    return is_no_op or receipt.status in (Status.PROMOTED, Status.HELD)


def with_drafts_noted(outcome: Outcome) -> Handed | None:
    """Return `handed` with the versions that the run leaves on disk, before its pages are cut to what is committed."""
    return outcome.handed and {**outcome.handed, "drafted": _own_edits(outcome)}


def _own_edits(outcome: Outcome) -> list[list[str]]:
    """Return the run's changes to files that it watches, which are no news to it unless they hide a person's."""
    assert outcome.handed
    watched, unseen = Targets(outcome.handed["watched"]), set(outcome.handed["unseen"])
    return [
        [GONE if page.new is None else digest(page.new)[:VERSION_LENGTH], taken.key_of(page.path)]
        for page in outcome.pages
        if (page.path in outcome.handed["watched"] or watched.matches(page.path)) and page.path not in unseen
    ]
