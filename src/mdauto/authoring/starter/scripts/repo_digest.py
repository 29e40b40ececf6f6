"""Write a page that says what changed in git since the last run. See automations/repo-digest.md."""

from collections import Counter
from typing import Any

from automation_kit import (
    Commit,
    commit_id,
    count,
    day,
    finish,
    history,
    plain,
    read_context,
    section,
    target_page,
    write_page,
)

SCRIPT = "scripts/repo_digest.py"
MAX_COMMITS = 50
MAX_FILES = 20
MAX_AUTHORS = 10


def commits_since(memory: dict[str, Any]) -> list[Commit]:
    """The commits that no earlier run has covered, without the runner's own."""
    cursor = memory.get("commit")
    if cursor and commit_id(cursor):
        # Unlike cursor..HEAD, this leaves out the commits that a rebase has only copied.
        commits = history("--cherry-pick", "--right-only", f"{cursor}...HEAD", "--")
    else:
        # A first run, or the cursor is gone after a rewrite or in a shallow clone: go by date.
        recent = history("--max-count=1000")
        commits = [commit for commit in recent if commit.authored > memory.get("authored", -1)]
    by_people = [commit for commit in commits if not commit.by_runner]
    return by_people if memory else by_people[:MAX_COMMITS]


def summarise(commits: list[Commit]) -> str:
    if not commits:
        return "No commits yet."
    authors = count(len({commit.author for commit in commits}), "author")
    files = count(len({file for commit in commits for file in commit.files}), "file")
    days = sorted(day(commit.authored) for commit in commits)
    period = f"on {days[0]}" if days[0] == days[-1] else f"from {days[0]} to {days[-1]}"
    return f"{count(len(commits), 'commit')} by {authors} changed {files} {period}."


def ranked(commits_by_name: Counter[str]) -> list[str]:
    return [f"{count(number, 'commit')}: {plain(name)}" for name, number in commits_by_name.most_common()]


def render(commits: list[Commit]) -> str:
    lines = [
        f"{day(commit.authored)} `{commit.id[:8]}` {plain(commit.subject)} ({plain(commit.author)})"
        for commit in commits
    ]
    return (
        summarise(commits)
        + section("Commits", lines, MAX_COMMITS)
        + section("Most changed files", ranked(Counter(file for commit in commits for file in commit.files)), MAX_FILES)
        + section("Authors", ranked(Counter(commit.author for commit in commits)), MAX_AUTHORS)
    )


def main() -> None:
    context = read_context()
    page = target_page(context, SCRIPT)
    # If the page was deleted or its run undone, start again as on a first run.
    memory = (context["memory"] or {}) if page.exists() else {}
    commits = commits_since(memory)

    if commits or not page.exists():
        summary, report = summarise(commits), render(commits)
        write_page(page, SCRIPT, "Repository digest", report)
    else:
        summary = report = "No new commits."

    newest = max((commit.authored for commit in commits), default=memory.get("authored", -1))
    finish(
        report,
        summary=summary,
        metrics={"commits": len(commits)},
        memory={"commit": commit_id("HEAD"), "authored": newest},
    )


if __name__ == "__main__":
    main()
