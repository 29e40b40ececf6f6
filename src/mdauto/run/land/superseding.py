"""Which held runs a later run supersedes: only those whose every change it makes too, or whose lines it rewrites."""

import re
from collections import Counter
from contextlib import suppress

from mdauto.errors import AutoError
from mdauto.run import held
from mdauto.workspace.db.follow_ups import PUBLICATIONS
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.git import patch
from mdauto.workspace.record.outcome import Outcome, PageChange
from mdauto.workspace.workspace import Workspace

# Each hunk's removed and added lines, by a file's header. A binary file is one line: its new blob.
Hunks = dict[bytes, list[tuple[Counter[bytes], Counter[bytes]]]]


def covered_by(workspace: Workspace, outcome: Outcome) -> list[str]:
    """Return the ids of the automation's held runs that would add nothing once this outcome has landed."""
    receipt = outcome.receipt
    if not outcome.pages or receipt.comparison or receipt.test:
        return []
    waiting = [run for run in workspace.history.landed(Kind.AWAITS_DECISION, slug=receipt.slug) if not run.comparison]
    # One that took items stays, since no later run is handed those.
    waiting = [run for run in waiting if not (run.queue and run.queue["taken"])]
    if not waiting:
        return []
    publishing = {each.job["run"] for each in PUBLICATIONS.all(workspace.database).values()}
    later, covered = _hunks(patch.make(workspace.repo, outcome.pages)), []
    log = _hunks(patch.make(workspace.repo, [PageChange(workspace.log_path, b"", b"\n")]))
    for run in reversed(waiting):
        with suppress(AutoError):  # its patch is on another machine, so it stays
            # What a run says in the log is about its pages, so it need not be said again.
            earlier = {name: each for name, each in _hunks(held.patch_of(workspace, run)).items() if name not in log}
            if earlier and run.run not in publishing and _covers(later, earlier):
                covered.append(run.run)
    return covered


def _covers(later: Hunks, earlier: Hunks) -> bool:
    for header, hunks in earlier.items():
        if header not in later:
            return False
        removes, adds = (sum((hunk[side] for hunk in later[header]), Counter[bytes]()) for side in (0, 1))
        for removed, added in hunks:
            # A line of its own that the later run lacks must be one that stood in for a line which both rewrite.
            if removed - removes or (added - adds).total() > removed.total():
                return False
    return True


def _hunks(content: bytes) -> Hunks:
    found: Hunks = {}
    for file in re.split(rb"(?m)^(?=diff --git )", content)[1:]:
        header, _, body = file.partition(b"\n@@")
        name = header.partition(b"\n")[0] + (b" deleted" if b"\ndeleted file mode" in header else b"")
        if not body:
            found[name] = [(Counter(), Counter(re.findall(rb"(?m)^index \w+\.\.(\w+)", header)))]
            continue
        runs = re.findall(rb"(?m)(?:^[-+\\].*\n)+", body)
        found[name] = [(_marked(lines, b"-"), _marked(lines, b"+")) for lines in runs]
    return found


def _marked(lines: bytes, mark: bytes) -> Counter[bytes]:
    return Counter(line[1:].rstrip(b"\r") for line in lines.split(b"\n") if line.startswith(mark))
