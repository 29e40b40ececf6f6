"""What the example automations share: the run's facts, git history, and writing a page and a result."""

import json
import os
import re
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

RUNNER_TRAILERS = ("Auto-Run", "Auto-Decision", "Auto-Upkeep")
GENERATED_BY = re.compile(r"\A---\n(?:(?!---).*\n)*?generated_by: [\"']?([\w./-]+)")
MAX_TEXT_LENGTH = 160


@dataclass(frozen=True)
class Commit:
    id: str
    authored: int  # Unix time; unlike the commit date, it survives a rebase
    author: str
    subject: str
    by_runner: bool
    files: list[str]  # from the repository's root


def read_context() -> dict[str, Any]:
    if "AUTO_CONTEXT" not in os.environ:
        sys.exit("AUTO_CONTEXT is not set. Start this script with `auto run SLUG`; add --dry-run to try it out.")
    context: dict[str, Any] = json.loads(Path(os.environ["AUTO_CONTEXT"]).read_bytes())
    return context


def finish(report: str, **result: object) -> None:
    """Hand the runner the report, and any of `summary`, `metrics` and `memory`."""
    Path(os.environ["AUTO_RESULT"]).write_text(json.dumps(result), encoding="utf-8")
    sys.stdout.buffer.write(f"{report}\n".encode())  # UTF-8 whatever a scheduler's locale is


def git(*arguments: str, stdin: str = "") -> str:
    """Git's output. Its exit status 1 means "nothing found" in the commands used here, and is no failure."""
    done = subprocess.run(["git", *arguments], input=os.fsencode(stdin), capture_output=True, check=False)
    if done.returncode not in (0, 1):
        sys.exit(f"`git {' '.join(arguments)}` failed: {os.fsdecode(done.stderr).strip()}")
    return os.fsdecode(done.stdout)


def commit_id(revision: str) -> str | None:
    return git("rev-parse", "--quiet", "--verify", f"{revision}^{{commit}}").strip() or None


def history(*selection: str) -> list[Commit]:
    """The commits that `git log` selects, newest first, without merges."""
    if not commit_id("HEAD"):
        return []
    keys = ",".join(f"key={trailer}" for trailer in RUNNER_TRAILERS)
    # No path starts with a slash, so one can mark where a commit starts.
    layout = f"--format=/%H%n%at%n%aN%n%s%n%(trailers:{keys})"
    despite_git_config = ["--root", "--no-renames", "--no-relative", "--no-show-signature", "--encoding=UTF-8"]
    log = git(
        "-c", "log.follow=false", "log", "-z", "--name-only", "--no-merges", layout, *despite_git_config, *selection
    )
    commits = []
    for entry in f"\0{log}".split("\0/")[1:]:
        header, _, names = entry.partition("\0")
        full_id, authored, author, subject, trailers = header.split("\n", 4)
        files = [name for name in names.removeprefix("\n").split("\0") if name]
        commits.append(Commit(full_id, int(authored or 0), author, subject, bool(trailers), files))
    return commits


def a_person_has_committed() -> bool:
    if git("rev-parse", "--is-shallow-repository").strip() == "true":
        return True  # their commits may be in the part that was cut off
    not_by_runner = ["--invert-grep", *(f"--grep=^{trailer}: " for trailer in RUNNER_TRAILERS)]
    return bool(commit_id("HEAD") and git("rev-list", "--max-count=1", *not_by_runner, "HEAD", "--"))


def read_text(path: Path) -> str:
    return path.read_text(encoding="utf-8-sig", errors="replace")


def generated_by(text: str) -> str | None:
    """The script that wrote this page, if `write_page` did."""
    marker = GENERATED_BY.match(text)
    return marker[1] if marker else None


def target_page(context: dict[str, Any], script: str) -> Path:
    """The page to write. The run fails if a file that `script` did not create is in its place."""
    fix = f"Name a new page in wiki_targets in automations/{context['slug']}.md."
    if not context["wiki_targets"] or "*" in context["wiki_targets"][0]:
        sys.exit(f"{script} needs one page to write. {fix}")
    page = Path(context["wiki_targets"][0])
    if page.is_symlink() or page.is_dir() or (page.exists() and generated_by(read_text(page)) != script):
        sys.exit(f"{page} was not created by {script}, so it is left as it is. {fix}")
    return page


def write_page(page: Path, script: str, title: str, body: str) -> bool:
    """Write the page unless it says this already, and tell whether it changed."""
    text = f"---\ntitle: {title}\ngenerated_by: {script}\n---\n# {title}\n\n{body}\n"
    if page.exists() and read_text(page) == text:
        return False
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(text, encoding="utf-8")
    return True


def plain(text: str) -> str:
    """Someone's text as one short line that GitHub and Obsidian show as typed, with no link, tag or HTML."""
    if len(text) > MAX_TEXT_LENGTH:
        text = f"{text[: MAX_TEXT_LENGTH // 2]}…{text[-MAX_TEXT_LENGTH // 2 :]}"
    printable = "".join(character if character.isprintable() else " " for character in text)
    return re.sub(r"[\\`*_\[\]<>&#|~$%=^]", r"\\\g<0>", printable.strip())


def section(title: str, items: Sequence[str], limit: int) -> str:
    """A heading over the first `limit` items, or nothing if there is none."""
    lines = [f"- {item}" for item in items[:limit]]
    if len(items) > limit:
        lines.append(f"- and {len(items) - limit:,} more")
    return "\n".join([f"\n\n## {title}\n", *lines]) if lines else ""


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def day(timestamp: int) -> str:
    """In UTC, so that every machine writes the same page."""
    return datetime.fromtimestamp(timestamp, UTC).date().isoformat()
