"""The git merge driver that lets `git pull` merge the ledgers. It is set up in this clone alone, with no commit."""

import json
import re
import shlex
import sys
from pathlib import Path

from mdauto import files
from mdauto.workspace.git.command import Git
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.landing import lander, ledger_merges
from mdauto.workspace.workspace import Workspace


def is_worth_offering(workspace: Workspace) -> bool:
    """Return whether the clone has a remote and lacks the driver."""
    present = (files.read(_attributes(workspace)) or b"").splitlines()
    return any(line not in present for line in _lines(workspace)) and bool(workspace.repo.git.run("remote"))


def install(workspace: Workspace) -> None:
    """Add the driver to this clone's git settings and attributes."""
    for kind in ledger_merges.KINDS:
        # Obsidian Git does not have the shell's PATH. -P: no file in the workspace is imported in place of ours.
        program = shlex.quote(sys.executable).replace("%", "%%")
        driver = f"{program} -P -m mdauto merge-ledger {kind} %O %A %B"
        workspace.repo.git.run("config", "--local", f"merge.mdauto-{kind}.driver", driver)

    def with_ours(old: bytes | None) -> bytes:
        present = (old or b"").splitlines()
        return b"".join(line + b"\n" for line in [*present, *(new for new in _lines(workspace) if new not in present)])

    lander.rewrite(workspace.repo, _attributes(workspace).resolve(), with_ours)


def _attributes(workspace: Workspace) -> Path:
    return workspace.repo.common_dir / "info" / "attributes"


def _lines(workspace: Workspace) -> list[bytes]:
    patterns = ("/" + re.sub(r"[*?\[\\]", r"\\\g<0>", workspace.repo.full(path)) for path in workspace.ledgers)
    return [
        f"{json.dumps(pattern, ensure_ascii=False)} merge=mdauto-{kind}".encode()
        for pattern, kind in zip(patterns, ledger_merges.KINDS, strict=True)
    ]


def merge(kind: str, base: Path, ours: Path, theirs: Path) -> bool:
    """Merge a ledger into `ours`, and return whether it was clean. People's clashing edits get git's usual markers."""
    contents = (file.read_bytes() for file in (base, ours, theirs))
    try:
        ours.write_bytes(ledger_merges.merged(kind, kind, *contents, theirs_is_complete=False) or b"")
    except Conflict:
        labels = ("-L", "ours", "-L", "base", "-L", "theirs")
        return Git(Path.cwd()).succeeds("merge-file", *labels, str(ours), str(base), str(theirs))
    return True
