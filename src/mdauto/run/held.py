"""A held run's patch: beside its output, or on this machine alone if its lines are private."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import Path

from mdauto import files, text
from mdauto.errors import AutoError
from mdauto.run import report
from mdauto.workspace.git import patch
from mdauto.workspace.git.command import GitError
from mdauto.workspace.record import outputs
from mdauto.workspace.record.outcome import PageChange
from mdauto.workspace.record.receipt import Receipt, digest
from mdauto.workspace.workspace import Workspace


def local_file(workspace: Workspace, run: str) -> Path:
    return workspace.journal.folder(run) / "held.diff"


def files_of(output: str, content: bytes, pages: Sequence[PageChange]) -> dict[str, bytes]:
    """Return a patch and a copy of each page that it was made from, named after an output.

    A copy costs git nothing, and keeps the page's blob alive through a squash, a `gc` or a shallow clone.
    """
    bases = [page.base for page in pages if page.base is not None]
    copies = {outputs.beside(output, f".{number}.base"): base for number, base in enumerate(bases, 1)}
    return {outputs.beside(output, ".diff"): content, **copies}


def _bases(workspace: Workspace, receipt: Receipt) -> Iterator[bytes]:
    """Yield the copies of a held run's pages, also with the line ends that a checkout may have changed."""
    local = local_file(workspace, receipt.run)
    for number in count(1):
        path = outputs.beside(receipt.output or "", f".{number}.base")
        found = (files.read(local.with_suffix(f".{number}.base")), report.committed_file(workspace, receipt, path))
        if (base := next((each for each in found if each is not None), None)) is None:
            return
        yield from {base, text.to_lf(base), text.with_line_ends_of(b"\r\n", base)}


def patch_of(workspace: Workspace, receipt: Receipt) -> bytes:
    """Return the patch whose digest the receipt holds."""
    if receipt.patch is None:
        return b""
    path = outputs.beside(receipt.output or "", ".diff")
    content = files.read(local_file(workspace, receipt.run)) or files.read(workspace.root / path)
    content = content or report.committed_file(workspace, receipt, path)
    if content is None:
        fix = "It may have uncommitted, unpushed or filtered text, so decide where it ran, or run it again."
        raise AutoError(f"The patch of {receipt.run} is not on this machine.", fix)
    for candidate in (content, text.to_lf(content)):  # a checkout may have changed its line ends
        if digest(candidate) == receipt.patch:
            return candidate
    committed = workspace.repo.git.run("cat-file", "blob", f"{receipt.commit}:{workspace.repo.full(path)}", ok=(0, 128))
    if digest(committed) == receipt.patch and text.to_lf(committed) == text.to_lf(content):
        return committed
    raise AutoError(
        f"The patch of {receipt.run} does not match its receipt's digest.", f"Restore {path}, or reject it."
    )


def changes(workspace: Workspace, receipt: Receipt) -> list[PageChange]:
    """Return a held run's changes as whole files."""
    content, folder = patch_of(workspace, receipt), workspace.journal.folder(receipt.run)
    try:
        return patch.read(workspace.repo, content, _bases(workspace, receipt), folder / "objects") if content else []
    except GitError as error:
        fix = "In a shallow clone, run `git fetch --unshallow`."
        raise AutoError(f"The patch of {receipt.run} cannot be read: {error.message}", fix) from None
