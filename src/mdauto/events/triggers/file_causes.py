"""What git knows about a changed file: whether a run wrote it."""

from collections.abc import Collection

from mdauto import files
from mdauto.vocabulary import Decision
from mdauto.workspace.db import firings
from mdauto.workspace.git import objects
from mdauto.workspace.landing.lander import take_turn
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_COMMITS_SEARCHED = 200
_ONE_LANDING = 2  # seconds within which a landing writes all of its files


def chains(workspace: Workspace, paths: Collection[str], seen_commit: str | None) -> dict[str, list[str]]:
    """Return, for each file that is as a run since `seen_commit` left it, the automations that led to that run."""
    repo, full = workspace.repo, workspace.repo.by_full_name(paths)
    take_turn(repo).release()  # a landing under way has written its files, and has yet to move the branch
    if not full or repo.head().commit is None:
        return {}
    run_of = {name: run for name, run in _last_runs(workspace, seen_commit).items() if run and name in full}
    uncommitted = {
        record[3:]
        for batch in objects.batches(list(run_of))
        for record in repo.git.records("status", "--porcelain", "-z", "--no-renames", "-uall", "--", *batch)
    }
    workspace.history.refresh()
    found = {}
    for run in set(run_of.values()):
        for receipt in workspace.history.anywhere(run=run):
            chain = firings.chain_behind(workspace.database, receipt)
            for name in (name for name in run_of if run_of[name] == run):
                if name not in uncommitted or _was_merged_into(workspace, receipt, full[name]):
                    found[full[name]] = chain
    return found


def _last_runs(workspace: Workspace, seen_commit: str | None) -> dict[str, str]:
    """Return, for each file of the newer commits, the run that touched it last, or "" if a person did."""
    trailers = "%(trailers:key=Auto-Run,key=Auto-Decision,valueonly,separator=%x20)"
    flags = ("-z", "--name-only", "--no-renames", "--no-relative", f"-{_COMMITS_SEARCHED}", f"--format=%x01{trailers}")
    commits = ("--ignore-missing", "HEAD", *([f"^{seen_commit}"] if seen_commit else []))
    last: dict[str, str] = {}
    run = ""
    for record in workspace.repo.git.using("log.showRoot=true").records("log", *flags, *commits, "--"):
        if record.startswith("\x01"):
            run = record[1:].strip()
        else:
            last.setdefault(record.removeprefix("\n"), run)
    return last


def _was_merged_into(workspace: Workspace, run: Receipt, path: str) -> bool:
    """Return whether the run was the last to write a file. Only the time tells: a landing keeps uncommitted edits."""
    page = files.status(workspace.root / path)
    landed = workspace.history.decisions(run.run).get(Decision.ACCEPTED) or run.commit
    if page is None or landed is None:
        return False
    return page.st_mtime <= int(workspace.repo.git.line("show", "-s", "--format=%ct", landed)) + _ONE_LANDING
