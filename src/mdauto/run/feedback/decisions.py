"""The lines that a decision concerns. They are read from the run's patch and the decision's commit, never stored."""

from collections import defaultdict
from collections.abc import Collection, Iterable
from contextlib import suppress

from mdauto import limits
from mdauto.errors import AutoError
from mdauto.run import held, report
from mdauto.run.feedback import patches
from mdauto.run.feedback.model import MAX_PAGES, Page, shown
from mdauto.run.feedback.patches import Hunk
from mdauto.run.private.published import MESSAGE
from mdauto.vocabulary import Decision
from mdauto.workspace.git import diff
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.landing import own_edits
from mdauto.workspace.record import trailers
from mdauto.workspace.record.receipt import UNNAMED, DecisionRecord, Receipt, Remarks
from mdauto.workspace.workspace import Workspace

_PATCH_BYTES = 2 * limits.MB
_NOTHING = Hunk("", [], [])


def pages_of(workspace: Workspace, run: Receipt, record: DecisionRecord, remarks: Remarks) -> list[Page]:
    """Return the pages that a decision turned down, undid or edited."""
    if record.decision == Decision.UNDONE:
        return _undone(workspace, run, record, remarks)
    if record.decision == Decision.ACCEPTED and not (remarks.turned_down or remarks.edited):
        return []
    proposed, is_private = _proposed(workspace, run), run.bare or held.local_file(workspace, run.run).exists()
    pages = []
    landed, drafted = _committed(workspace, record, remarks.edited), _drafted(workspace, run, remarks.edited)
    for path in remarks.edited[:MAX_PAGES]:
        asked, got = proposed.get(path, _NOTHING), drafted.get(path) or landed.get(path)
        added, removed = _but_for(asked.added, (got or asked).added), _but_for(asked.removed, (got or asked).removed)
        instead = shown(filter(remarks.has_typed(path), (got or _NOTHING).added))
        pages.append(Page(path, "edited", added, removed, instead, is_private or path in drafted))
    for path in list(proposed if record.decision == Decision.REJECTED else remarks.turned_down)[:MAX_PAGES]:
        asked = proposed.get(path, _NOTHING)
        pages.append(Page(path, "turned down", shown(asked.added), shown(asked.removed), [], is_private))
    return sorted(pages, key=lambda page: page.path in (workspace.index_path, workspace.log_path))


def _but_for(lines: list[bytes], others: list[bytes]) -> list[str]:
    known = set(others)
    return shown(line for line in lines if line not in known)


def _undone(workspace: Workspace, run: Receipt, record: DecisionRecord, remarks: Remarks) -> list[Page]:
    paths = [path for path in remarks.changed if path not in (workspace.index_path, UNNAMED)][:MAX_PAGES]
    reversed_, drafted = _committed(workspace, record, paths), _drafted(workspace, run, paths)
    accepted, pages = report.remarks_on(workspace, run.run, Decision.ACCEPTED), []
    for path in paths:
        back, is_typed = reversed_.get(path, _NOTHING), accepted.has_typed(path)
        done = drafted.get(path, Hunk(path, back.added, back.removed))
        added = shown(line for line in done.added if not is_typed(line))
        pages.append(Page(path, "undone", added, shown(done.removed), [], path in drafted))
    return pages


def _by_page(hunks: Iterable[Hunk]) -> dict[str, Hunk]:
    pages: dict[str, Hunk] = defaultdict(lambda: Hunk("", [], []))
    for hunk in hunks:
        pages[hunk.path].removed.extend(hunk.removed)
        pages[hunk.path].added.extend(hunk.added)
    return dict(pages)


def _proposed(workspace: Workspace, run: Receipt) -> dict[str, Hunk]:
    """Return a held run's lines. Those that answer a message are for no later run, which may answer somebody else."""
    kept = report.kept(workspace, run.run) if run.bare else None
    if not (kept and MESSAGE in kept.withheld["causes"]):
        with suppress(AutoError):  # its patch is on another machine
            return _by_page(patches.hunks_in(workspace.repo, held.patch_of(workspace, run)[:_PATCH_BYTES]))
    return {}


def _committed(workspace: Workspace, record: DecisionRecord, paths: Collection[str]) -> dict[str, Hunk]:
    """Return what a decision's commit did to some pages, unless it has been squashed with others."""
    repo, filtered = workspace.repo, Conversions(workspace.repo, paths).filtered
    if not (plain := [repo.full(path) for path in paths if path not in filtered][:MAX_PAGES]):
        return {}
    marks = f"--format=%(trailers:key={trailers.RUN},key={trailers.DECISION},separator=%x20)"
    printed = repo.git.using(*patches.SETTINGS).run("show", marks, *patches.FLAGS, record.commit, "--", *plain)
    if printed.partition(b"\n")[0].decode(errors="replace") != f"{trailers.DECISION}: {record.run}":
        return {}
    return _by_page(patches.hunks_in(repo, printed[:_PATCH_BYTES]))


def _drafted(workspace: Workspace, run: Receipt, paths: Collection[str]) -> dict[str, Hunk]:
    """Return what landing the run did to uncommitted pages, if it was on this machine."""
    kept = own_edits.read(workspace.journal.folder(run.run)) if paths else None
    return _by_page(
        Hunk(
            page.path,
            *([line for line in side if line.strip()] for side in diff.added_and_removed(page.new, page.base)),
        )
        for page in (kept.uncommitted if kept else ())
        if page.path in paths
    )
