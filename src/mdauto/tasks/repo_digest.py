"""`repo-digest`: a page that says what changed in git since the last run."""

from collections import Counter
from typing import Any

from mdauto.markup import counted
from mdauto.tasks import own_page
from mdauto.tasks.git_log import Commit, commit_id, day, history, is_shallow
from mdauto.tasks.own_page import plain, section
from mdauto.tasks.protocol import Context, Result

_TASK = "repo-digest"
_MAX_COMMITS = 50
_MAX_FILES = 20
_MAX_AUTHORS = 10
_CUT_OFF = "This is a shallow clone, so earlier commits may be missing here. `git fetch --unshallow` brings them."


def run(context: Context) -> Result:
    page = own_page.target(context, _TASK)
    # If the page was deleted or its run undone, start again as on a first run.
    memory = context["memory"] if page.exists() else {}
    commits = _commits_since(memory)
    # Dates cannot show that nothing lies between a lost cursor and the cut, since a rebase keeps them.
    has_lost_cursor = bool(memory.get("commit")) and not commit_id(memory["commit"])
    is_cut_off = (has_lost_cursor or any(commit.is_first for commit in commits)) and is_shallow()
    # The commit at the cut seems to add every file.
    commits = [commit for commit in commits if not commit.by_runner and not (is_cut_off and commit.is_first)]

    summary = _summary(commits) if commits else "No new commits." if page.exists() else "No commits yet."
    if is_cut_off:
        summary = f"{summary if commits else ''} {_CUT_OFF}".strip()
    report = summary + _lists(commits)
    if commits or not page.exists():
        own_page.write(page, _TASK, "Repository digest", report)

    newest = max((commit.authored for commit in commits), default=memory.get("authored", -1))
    # Past a gap the cursor stays, so that a run with the whole history still covers it.
    cursor = memory if is_cut_off else {"commit": commit_id("HEAD"), "authored": newest}
    return Result(report, summary, {"commits": len(commits)}, cursor)


def _commits_since(memory: dict[str, Any]) -> list[Commit]:
    """Return the commits that no earlier run has covered, the runner's own among them."""
    cursor = memory.get("commit")
    if cursor and commit_id(cursor):
        # Unlike cursor..HEAD, this leaves out the commits that a rebase has only copied.
        return list(history("--cherry-pick", "--right-only", f"{cursor}...HEAD", "--"))
    # A first run, or the cursor is gone after a rewrite or in a shallow clone: go by date.
    recent = [commit for commit in history("--max-count=1000") if commit.authored > memory.get("authored", -1)]
    by_people = [commit for commit in recent if not commit.by_runner]
    return recent if memory or len(by_people) <= _MAX_COMMITS else by_people[:_MAX_COMMITS]


def _summary(commits: list[Commit]) -> str:
    authors = counted(len({commit.author for commit in commits}), "author")
    files = counted(len({file for commit in commits for file in commit.files}), "file")
    days = sorted(day(commit.authored) for commit in commits)
    period = f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"
    return f"{counted(len(commits), 'commit')} by {authors} changed {files} {period}."


def _lists(commits: list[Commit]) -> str:
    lines = [
        f"{day(commit.authored)} `{commit.id[:8]}` {plain(commit.subject)} ({plain(commit.author)})"
        for commit in commits
    ]
    files = Counter(file for commit in commits for file in commit.files)
    return (
        section("Commits", lines, _MAX_COMMITS)
        + section("Most changed files", _ranked(files), _MAX_FILES)
        + section("Authors", _ranked(Counter(commit.author for commit in commits)), _MAX_AUTHORS)
    )


def _ranked(commits_by_name: Counter[str]) -> list[str]:
    return [f"{counted(number, 'commit')}: {plain(name)}" for name, number in commits_by_name.most_common()]
