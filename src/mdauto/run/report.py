"""The body of an output: the runner's own words in a marked block, then the report."""

from mdauto import files, limits, markup, text
from mdauto.integrations.masking import Mask
from mdauto.vocabulary import Status
from mdauto.workspace.git.command import GitError
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.record.receipt import NO_OP, Receipt
from mdauto.workspace.workspace import Workspace

_BLOCK = "run"


def body(outcome: Outcome) -> str:
    receipt = outcome.receipt
    words = Mask().text("\n\n".join([_headline(receipt), *outcome.notes]))
    for marker in (f"<!-- auto:{_BLOCK}", f"<!-- /auto:{_BLOCK}"):  # quoted stderr must not move the block's ends
        words = words.replace(marker, marker.replace("--", "-"))
    block = text.with_block(b"", _BLOCK, f"{words}\n".encode(errors="replace")).decode()
    return f"{block}\n{outcome.report}"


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


def body_of(workspace: Workspace, receipt: Receipt) -> str:
    if not receipt.output:
        return markup.decode(files.read(workspace.journal.folder(receipt.run) / "output.md") or b"")
    content = files.read_regular(workspace.root / receipt.output, limits.PAGE_BYTES)
    if not content or receipt.run.encode() not in content[:200]:
        content = committed_file(workspace, receipt, receipt.output) or b""
    return markup.decode(text.to_lf(content).partition(b"\n---\n")[2]).strip("\n")


def of_run(workspace: Workspace, receipt: Receipt) -> str:
    report = split(body_of(workspace, receipt))[1]
    return f"{report}\n" if report else ""
