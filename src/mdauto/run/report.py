"""The body of an output: the runner's own words in a marked block, then the report. A private one stays local."""

import json
from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from mdauto import damage, files, limits, markup, text
from mdauto.integrations.masking import Mask
from mdauto.vocabulary import Decision, Status
from mdauto.workspace.git.command import GitError
from mdauto.workspace.record import outputs
from mdauto.workspace.record.outcome import Outcome, Withheld
from mdauto.workspace.record.receipt import KEPT_LOCAL, NO_OP, DecisionRecord, Receipt, Remarks, bare_copy
from mdauto.workspace.workspace import Workspace

_BLOCK = "run"
_KEPT, _ATTACHED = "kept.json", "attached"
_CONSENT = (
    "To let runs publish from a file, name it or its folder in `sources`. For all drafts, add `drafts: public` to the"
    " contract or to auto.yaml."
)


class Kept(NamedTuple):
    """The whole record of a run that committed less."""

    receipt: Receipt
    body: str
    withheld: Withheld
    memory_seen: dict[str, Any] | None


def keep_local(workspace: Workspace, outcome: Outcome, unnamed: Collection[str]) -> tuple[Receipt, str]:
    """Keep a private run's whole record on this machine, and return the receipt and body that may be committed."""
    receipt, withheld, folder = outcome.receipt, outcome.withheld, workspace.journal.folder(outcome.receipt.run)
    assert withheld
    receipt.bare = withheld["is_bare"]
    if "memory" in withheld["fields"] and receipt.memory is not None:
        receipt.local_memory = receipt.run
        outcome.notes.append("Its memory has private text, so it stays on the machine that ran it.")
    public = bare_copy(receipt, unnamed) if receipt.bare else replace(receipt)
    for field in withheld["fields"]:
        setattr(public, field, None)
    notes = [] if withheld["only_message"] else [_CONSENT]
    committed = _body(
        public, notes if receipt.status == Status.FAILED or receipt.is_blocked else [KEPT_LOCAL, *notes], ""
    )
    if receipt.bare:
        origins = markup.some(list(map(markup.inline, withheld["named"])))
        outcome.notes += [f"It has private text from {origins}, so its report is not committed.", *notes]
        attached = {
            **outcome.attachments,
            **({"report.json": outcome.json_report.encode()} if outcome.json_report else {}),
        }
        for name, content in attached.items():
            files.replace(folder / _ATTACHED / name, content)
        outcome.notes += [f"Its attachments are in {markup.inline(str(folder / _ATTACHED), 1000)}."] if attached else []
    files.save_json(folder / _KEPT, [receipt.to_json(), body(outcome), withheld, outcome.memory_seen])
    return public, committed if receipt.bare else body(outcome)


def kept(workspace: Workspace, run: str) -> Kept | None:
    """Return a private run's whole record, if this machine has it."""

    def parse(stored: Any) -> Kept:
        return Kept(Receipt.from_json(stored[0]), str(stored[1]), damage.shaped(stored[2], Withheld), stored[3])

    return damage.load(workspace.journal.folder(run) / _KEPT, damage.Kind.PRIVATE, parse) if run.isalnum() else None


def local_attachments(workspace: Workspace, receipt: Receipt) -> dict[str, Path]:
    """Return the attachments that a private run has on this machine, by name."""
    folder = workspace.journal.folder(receipt.run) / _ATTACHED
    return {name: folder / name for name in sorted(files.walk(folder))}


def in_full(workspace: Workspace, receipt: Receipt) -> Receipt:
    """Return a receipt with what was kept out of its commit. That is for a person's eyes, and never for a commit."""
    if not (receipt.bare or receipt.local_memory == receipt.run):
        return receipt
    if local := kept(workspace, receipt.run):
        standing = ("status", "reason", "output", "commit", "decision", "superseded_by", "labels", "patch")
        receipt = replace(local.receipt, **{key: getattr(receipt, key) for key in standing})
    if receipt.decision:
        accepted = remarks_on(workspace, receipt.run, Decision.ACCEPTED)
        reason = remarks_on(workspace, receipt.run, receipt.decision).reason
        return replace(receipt, decision_reason=reason, turned_down=[*accepted.turned_down], edited=[*accepted.edited])
    return receipt


def keep_remarks(workspace: Workspace, run: str, decision: Decision, remarks: Remarks) -> None:
    """Keep all that a person said with a decision, of which less is committed."""
    files.save_json(workspace.journal.folder(run) / f"{decision}.json", remarks.to_json())


def whole_remarks(workspace: Workspace, record: DecisionRecord) -> Remarks:
    """Return a decision's remarks, with the private ones if it was made on this machine."""
    file, committed = workspace.journal.folder(record.run) / f"{record.decision}.json", record.remarks
    is_here = committed.local and record.run.isalnum()
    local = damage.load(file, damage.Kind.PRIVATE, lambda data: Remarks.from_json(dict(data))) if is_here else None
    return local if local and local.at == committed.at else committed


def remarks_on(workspace: Workspace, run: str, decision: Decision) -> Remarks:
    """Return the whole remarks of a decision, which are empty if it was not made."""
    records = workspace.history.decision_records(run)
    return next((whole_remarks(workspace, each) for each in records if each.decision == decision), Remarks())


def released(workspace: Workspace, receipt: Receipt) -> dict[str, Any]:
    """Return what accepting a message's run has published of it: its `summary`, `report` and `memory`."""
    if receipt.bare and receipt.output:
        file = workspace.root / outputs.decision_path(receipt.output, Decision.ACCEPTED)
        with suppress(ValueError, TypeError, KeyError):
            return dict(json.loads(files.read_regular(file, limits.PAGE_BYTES) or b"")["released"])
    return {}


def body(outcome: Outcome) -> str:
    return _body(outcome.receipt, outcome.notes, outcome.report)


def _body(receipt: Receipt, notes: list[str], report: str) -> str:
    words = Mask().text("\n\n".join([_headline(receipt), *notes]))
    for marker in (f"<!-- auto:{_BLOCK}", f"<!-- /auto:{_BLOCK}"):  # quoted stderr must not move the block's ends
        words = words.replace(marker, marker.replace("--", "-"))
    block = text.with_block(b"", _BLOCK, f"{words}\n".encode(errors="replace")).decode()
    return f"{block}\n{report}"


def _headline(receipt: Receipt) -> str:
    if receipt.status == Status.PROMOTED:
        return f"**Promoted:** {markup.some([markup.inline(path) for path in receipt.changed], 20)}"
    if receipt.status == Status.HELD:
        return f"**Held ({receipt.reason}).** Decide with `auto accept {receipt.run}` or `auto reject {receipt.run}`."
    if receipt.is_blocked:
        return f"**Blocked:** {markup.inline(receipt.summary or '', 1000)}"
    if receipt.status == Status.NO_OP:
        return f"**{NO_OP}.**"
    return f"**Failed ({receipt.reason}):** {markup.inline(receipt.summary or '', 1000)}"


def split(body: str) -> tuple[str, str]:
    """Return the runner's words, and the report."""
    content = body.encode()
    return (text.block_of(content, _BLOCK) or b"").decode(), text.without_block(content, _BLOCK).decode().strip("\r\n")


def committed_file(workspace: Workspace, receipt: Receipt, path: str) -> bytes | None:
    """Return a file as the run's commit added it, even if it was edited or pruned since."""
    try:
        return workspace.repo.git.run("cat-file", "--filters", f"{receipt.commit}:{workspace.repo.full(path)}")
    except GitError:
        return None


def body_of(workspace: Workspace, receipt: Receipt, *, private_too: bool = False) -> str:
    """Return an output's body as it was committed, or with `private_too` as this machine has it."""
    if private_too and receipt.bare and (local := kept(workspace, receipt.run)):
        return local.body
    if not receipt.output:
        return markup.decode(files.read(workspace.journal.folder(receipt.run) / "output.md") or b"")
    content = files.read_regular(workspace.root / receipt.output, limits.PAGE_BYTES)
    if not is_output_of(receipt, content):
        content = committed_file(workspace, receipt, receipt.output)
    if published := released(workspace, receipt):
        return _body(receipt, [], str(published.get("report", "")))
    return body_in(content or b"")


def is_output_of(receipt: Receipt, content: bytes | None) -> bool:
    """Return whether a file is this run's output. After a prune or a revert, its path may hold another's."""
    return receipt.run.encode() in (content or b"")[:200]


def body_in(output: bytes) -> str:
    return markup.decode(text.to_lf(output).partition(b"\n---\n")[2]).strip("\n")


def of_run(workspace: Workspace, receipt: Receipt, *, private_too: bool = False) -> str:
    report = split(body_of(workspace, receipt, private_too=private_too))[1]
    return f"{report}\n" if report else ""
