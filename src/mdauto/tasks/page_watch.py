"""`page-watch`: each web page's text in the wiki, and a report of the lines that changed."""

import difflib
import hashlib
import json
import re
from pathlib import Path

from mdauto.errors import AutoError
from mdauto.markup import counted
from mdauto.tasks import own_page
from mdauto.tasks.own_page import plain
from mdauto.tasks.protocol import Context, Result

_TASK = "page-watch"
_MAX_LINES_SHOWN = 60
_URL_WIDTH = 2000


def run(context: Context) -> Result:
    folder = context["wiki_targets"][0]
    if re.search(r"\*|\.md$", folder):
        raise AutoError(f"{folder} is not a folder.", "Name one folder under `wiki_targets`.")
    changes, unread = [], [(each["source"], each["cause"]) for each in context["unreadable"]]
    watched = len(context["fetched"]) + len(unread)
    for each in context["fetched"]:
        url, page = each["source"], Path(folder, _name_of(each["source"]))
        if not own_page.is_free_for(page, _TASK):
            unread.append((url, f"{page} was not written by {_TASK}"))
        elif not (lines := _lines(own_page.read(Path(each["file"])), context["with"]["ignore"])):
            unread.append((url, "`ignore` leaves none of its text"))
        elif change := _record(page, url, lines, context["date"]):
            changes.append(change)
    if len(unread) == watched:
        causes = " ".join(f"{url} could not be read: {cause}." for url, cause in unread[:3])
        raise AutoError(causes or "It has no page to watch. List their addresses under `sources`.")

    notes = [f"- {plain(url, _URL_WIDTH)} could not be read: {plain(cause, 300)}." for url, cause in unread]
    rest = f", and {len(unread)} could not be read" if unread else ""
    headline = f"{len(changes)} of {counted(watched, 'page')} changed on {context['date']}{rest}.\n"
    return Result("\n".join([headline, *changes, *notes]), metrics={"changed": len(changes), "unread": len(unread)})


def _name_of(url: str) -> str:
    words = "-".join(re.findall("[a-z0-9]+", url.lower().partition("://")[2]))[:60]
    return f"{words}-{hashlib.sha256(url.encode()).hexdigest()[:6]}.md"


def _lines(text: str, ignored: list[str]) -> list[str]:
    lines = ("".join(filter(str.isprintable, " ".join(line.split()))) for line in text.splitlines())
    return [line for line in lines if line and not any(phrase.lower() in line.lower() for phrase in ignored)]


def _record(page: Path, url: str, lines: list[str], today: str) -> str | None:
    """Keep a page's text, and return how it differs from what was kept, if it does."""
    kept = own_page.read(page).splitlines() if page.exists() else None
    before = [line[4:] for line in kept or () if line.startswith("    ")]
    if before == lines:
        return None
    shown = plain(url, _URL_WIDTH)
    header = f"---\ntitle: {json.dumps(url)}\ngenerated_by: {_TASK}\n---\n"
    page.parent.mkdir(parents=True, exist_ok=True)
    page.write_text(f"{header}The text of {shown} as it changed on {today}.\n\n{_as_code(lines)}", encoding="utf-8")
    if kept is None:
        return f"## {shown}\n\nNow watched, in {plain(str(page), _URL_WIDTH)}.\n"
    diff = [line[:500] for line in difflib.unified_diff(before, lines, n=1, lineterm="")][2:]
    rest = [f"and {counted(len(diff) - _MAX_LINES_SHOWN, 'more line')}"] if len(diff) > _MAX_LINES_SHOWN else []
    return f"## {shown}\n\n{_as_code(diff[:_MAX_LINES_SHOWN] + rest)}"


def _as_code(lines: list[str]) -> str:
    """Return the lines indented, so that none is markup, frontmatter or a conflict marker."""
    return "".join(f"    {line}\n" for line in lines)
