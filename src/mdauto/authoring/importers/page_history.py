"""Reading from git's history when a person committed each page."""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime

from mdauto.contract.targets import Targets
from mdauto.workspace.workspace import Workspace

_RUNNER_TRAILERS = "%(trailers:key=Auto-Run,key=Auto-Decision,key=Auto-Upkeep,valueonly,separator=%x20)"
_MAX_FILES_PER_COMMIT = 10  # files in one commit
_AUTOSAVES_PER_DAY = 4  # commits of one page on a usual day
_DATE = re.compile(r"(?<!\d)(?:19|20)\d\d(?:[-_./]?[01]\d[-_./]?[0-3]\d|[-_/]?[Ww][0-5]\d|[-_./][01]\d)(?!\d)")
_FOLDER_BY_DATE = re.compile(r"(?<![^/])(?:19|20)\d\d/(?:[01]\d[^/]*/)?(?=[^/]*\*)")


def manual_commits(workspace: Workspace, since: datetime) -> dict[str, list[datetime]]:
    """Return the times of people's commits, by page, for pages that no automation keeps.

    Dated files count as one page, with `*` for the date, and each counts when it first appears.
    """
    targets = Targets([pattern for each in workspace.catalog.valid() for pattern in each.wiki_targets])
    commits: dict[str, list[datetime]] = defaultdict(list)
    for moment, paths in _commits(workspace, since):
        for path in paths:
            commits[path].append(moment)
    found: dict[str, list[datetime]] = defaultdict(list)
    for path, moments in commits.items():
        if not _is_a_page(workspace, path) or targets.matches(path) or targets.is_protected(path):
            continue
        if (series := _series(path)) != path:
            found[series].append(min(moments))
        elif not _is_autosaved(moments):
            found[path] = moments
    return found


def _commits(workspace: Workspace, since: datetime) -> Iterator[tuple[datetime, list[str]]]:
    """Yield the time and paths of each small commit that neither the runner nor a bot made."""
    repo = workspace.repo
    if not repo.head().commit:
        return
    log = repo.git.line(
        *("log", "-z", "--no-merges", "--no-renames", "--name-only", "--diff-filter=AM", "--no-relative"),
        *(f"--since={since.isoformat()}", f"--format=%x01%aI%x02%an%x02{_RUNNER_TRAILERS}", "HEAD", "--"),
    )
    for record in log.split("\x01")[1:]:
        header, _, names = record.partition("\0")
        moment, author, by_runner = header.split("\x02")
        paths = names.removeprefix("\n").split("\0")[:-1]
        if not by_runner and not author.endswith("[bot]") and len(paths) <= _MAX_FILES_PER_COMMIT:
            yield (
                datetime.fromisoformat(moment),
                [repo.relative(path) for path in paths if path.startswith(repo.prefix)],
            )


def _is_a_page(workspace: Workspace, path: str) -> bool:
    in_wiki = workspace.wiki == "." or path.startswith(f"{workspace.wiki}/")
    return in_wiki and path.endswith(".md") and path not in workspace.ledgers and not path.startswith("outputs/")


def _series(path: str) -> str:
    """Return the pattern of a dated page's series, or an undated path as it is.

    `2026/03/2026-03-02 Monday.md` gives `**/*.md`, since what follows a date varies too.
    """
    date = _DATE.search(path, path.rfind("/") + 1) or _DATE.search(path)
    if not date:
        return path
    if "/" in path[date.end() :]:
        return f"{path[: date.start()]}*/{path.rpartition('/')[2]}"
    start = f"{path[: date.start()]}{'**/' if '/' in date[0] else ''}*.md"
    return _FOLDER_BY_DATE.sub("**/", start)


def _is_autosaved(moments: list[datetime]) -> bool:
    """Return whether a page is committed many times a day on several days a week, as a tool does.

    One that is saved often on a single day of each week is still a chore.
    """
    days = {moment.date() for moment in moments}
    weeks = {day.isocalendar()[:2] for day in days}
    return len(moments) >= _AUTOSAVES_PER_DAY * len(days) and len(days) > 2 * len(weeks)
