"""The pages that built-in tasks write. Each names its task, so that no task replaces a person's page."""

import re
from collections.abc import Sequence
from pathlib import Path

from mdauto.errors import AutoError
from mdauto.tasks.protocol import Context

_GENERATED_BY = re.compile(r"\A---\n(?:(?!---).*\n)*?generated_by: [\"']?(?:scripts/)?([\w-]+)")


def read(page: Path) -> str:
    return page.read_text(encoding="utf-8-sig", errors="replace")


def generated_by(text: str) -> str | None:
    """Return the task that wrote a page. One that `scripts/repo_digest.py` wrote is that of `repo-digest`."""
    marker = _GENERATED_BY.match(text)
    return marker[1].replace("_", "-") if marker else None


def is_free_for(page: Path, task: str) -> bool:
    """Return whether nothing is at this path, or a page that the task wrote."""
    return not page.is_symlink() and (not page.exists() or (page.is_file() and generated_by(read(page)) == task))


def target(context: Context, task: str) -> Path:
    """Return the page that the task is to write. Raises AutoError if it has none, or another file is in its place."""
    fix = f"Name a new page in `wiki_targets` in automations/{context['slug']}.md."
    if not context["wiki_targets"] or re.search(r"\*|/$", context["wiki_targets"][0]):
        raise AutoError("It needs one page to write.", fix)
    page = Path(context["wiki_targets"][0])
    if not is_free_for(page, task):
        raise AutoError(f"{page} was not created by {task}, so it is left as it is.", fix)
    return page


def write(page: Path, task: str, title: str, body: str) -> bool:
    """Write the page unless it says this already, and return whether it changed."""
    text = f"---\ntitle: {title}\ngenerated_by: {task}\n---\n# {title}\n\n{body}\n"
    if page.exists() and read(page) == text:
        return False
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(text, encoding="utf-8")
    return True


def section(title: str, items: Sequence[str], limit: int) -> str:
    """Return a heading over the first `limit` items, or nothing if there is none."""
    lines = [f"- {item}" for item in items[:limit]]
    if len(items) > limit:
        lines.append(f"- and {len(items) - limit:,} more")
    return "\n".join([f"\n\n## {title}\n", *lines]) if lines else ""


def plain(text: str, width: int = 160) -> str:
    """Return someone's text as one short line that GitHub and Obsidian show as typed. A long one keeps both ends."""
    if len(text) > width:
        text = f"{text[: width // 2]}…{text[-width // 2 :]}"
    printable = "".join(character if character.isprintable() else " " for character in text)
    return re.sub(r"[\\`*_\[\]<>&#|~$%=^]", r"\\\g<0>", printable.strip())
