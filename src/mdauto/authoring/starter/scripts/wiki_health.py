"""Write a page that lists what needs repair in the wiki. See automations/wiki-health.md."""

import csv
import os
import posixpath
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple
from urllib.parse import quote

from automation_kit import count, day, finish, history, plain, read_context, section, target_page, write_page
from wiki_files import Wiki, join
from wiki_page import fold

SCRIPT = "scripts/wiki_health.py"
ATTACHMENT = "findings.csv"
FRONT_PAGES = ("README.md", "readme.md", "index.md", "_index.md", "Home.md")
MAX_ROWS = 30
MAX_PAGES_IN_ROW = 3


class Finding(NamedTuple):
    page: str
    detail: str = ""


def check_links(wiki: Wiki) -> tuple[list[Finding], set[str]]:
    """The broken links, and every path that another page links to."""
    broken, unresolved, linked = [], [], set()
    for source, page in wiki.pages.items():
        for link in page.links:
            target = wiki.resolve(source, link)
            if target is None:
                unresolved.append((source, link, wiki.literal_path(source, link)))
                continue
            if target != source:
                linked.add(target)
            target_text = wiki.read(target) if link.anchor and target in wiki.published else None
            if target_text and not target_text.has_anchor(link.anchor):
                broken.append(Finding(source, f"{posixpath.relpath(target, wiki.folder)}#{link.anchor}"))

    ignored = wiki.ignored({path + suffix for _, _, path in unresolved for suffix in ("", ".md")})
    spelling: dict[str, str] = {}  # [[plan]] and [[Plan]] miss the same page
    for source, link, path in unresolved:
        if path in ignored or f"{path}.md" in ignored:
            continue
        if link.is_wikilink:
            missing = spelling.setdefault(fold(link.target), f"[[{link.target}]]")
        else:
            missing = link.target if link.target.startswith("/") else posixpath.relpath(path, wiki.folder)
        broken.append(Finding(source, missing))
    return broken, linked


def find_orphans(wiki: Wiki, linked: set[str]) -> list[Finding]:
    # Readers start at the wiki's front page, and a link to a folder shows that folder's.
    reached = linked | {wiki.index} | {join(folder, name) for folder in {wiki.folder, *linked} for name in FRONT_PAGES}
    return [Finding(path) for path in wiki.pages if path not in reached]


def find_stale(wiki: Wiki, days: int) -> list[Finding]:
    """Oldest first. Age counts up to a person's last edit, not up to today, so time alone never changes the page."""
    changed: dict[str, int] = {}
    last_edit = 0
    for commit in history("--", f":(literal){wiki.root / wiki.folder}"):
        for path in commit.files:
            if path in wiki.pages and path != wiki.index:
                changed.setdefault(path, commit.authored)
                last_edit = last_edit if commit.by_runner else max(last_edit, commit.authored)
    stale = sorted((when, path) for path, when in changed.items() if last_edit - when > days * 24 * 60 * 60)
    return [Finding(path, f"last changed {day(when)}") for when, path in stale]


def link_to(wiki: Wiki, path: str) -> str:
    address = quote(os.fsencode(posixpath.relpath(path, posixpath.dirname(wiki.health_page) or ".")))
    return f"[{plain(posixpath.relpath(path, wiki.folder))}]({address})"


def page_rows(wiki: Wiki, findings: list[Finding]) -> list[str]:
    return [link_to(wiki, page) + (f": {plain(detail)}" if detail else "") for page, detail in findings]


def broken_link_rows(wiki: Wiki, broken: list[Finding]) -> list[str]:
    """One row for each missing target. The first is the one whose repair mends the most links."""
    sources: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for page, target in sorted(broken):
        sources[target][page] += 1
    rows = []
    for target, pages in sorted(sources.items(), key=lambda item: (-item[1].total(), item[0])):
        named = ", ".join(link_to(wiki, page) for page, _ in pages.most_common(MAX_PAGES_IN_ROW))
        others = f" and {count(len(pages) - MAX_PAGES_IN_ROW, 'other page')}" if len(pages) > MAX_PAGES_IN_ROW else ""
        rows.append(f"{count(pages.total(), 'link')} to {plain(target)} in {named}{others}")
    return rows


def write_attachment(folder: Path, findings: dict[str, list[Finding]]) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / ATTACHMENT).open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        table = csv.writer(file, lineterminator="\n")
        table.writerow(["kind", "page", "detail"])
        table.writerows((kind, *finding) for kind, found in findings.items() for finding in found)


def main() -> None:
    context = read_context()
    target = target_page(context, SCRIPT)
    stale_days = os.environ.get("STALE_DAYS", "180")
    if not stale_days.isdecimal():
        raise SystemExit(f"STALE_DAYS in automations/{context['slug']}.md is {stale_days!r}. Give a number of days.")

    wiki = Wiki(context)
    broken, linked = check_links(wiki)
    orphans = find_orphans(wiki, linked)
    unreadable = [Finding(path, page.frontmatter_error) for path, page in wiki.pages.items() if page.frontmatter_error]
    stale = find_stale(wiki, int(stale_days))

    findings = {"broken_links": broken, "bad_frontmatter": unreadable, "orphans": orphans, "stale_pages": stale}
    summary = (
        f"{count(len(broken), 'broken link')}, {count(len(unreadable), 'page')} with bad frontmatter, "
        f"{count(len(orphans), 'orphan')} and {count(len(stale), 'stale page')}."
    )
    report = (
        summary
        + section("Broken links", broken_link_rows(wiki, broken), MAX_ROWS)
        + section("Bad frontmatter", page_rows(wiki, unreadable), MAX_ROWS)
        + section("Orphans: no other page links here", page_rows(wiki, orphans), MAX_ROWS)
        + section(f"Stale: over {stale_days} days older than the last edit", page_rows(wiki, stale), MAX_ROWS)
    )
    needs_attachment = any(len(found) > MAX_ROWS for found in findings.values())
    if needs_attachment:
        report += f"\n\nThe full list is `{ATTACHMENT}`, in the output folder of the run that last changed this page."
    if write_page(target, SCRIPT, "Wiki health", report) and needs_attachment:
        write_attachment(Path("outputs", context["date"], context["slug"]), findings)

    pages = len(wiki.pages.keys() - {wiki.index})
    metrics = {"pages": pages} | {kind: len(found) for kind, found in findings.items()}
    drafts = f", and left out {count(wiki.draft_count, 'uncommitted draft')}" if wiki.draft_count else ""
    finish(f"Checked {count(pages, 'page')}{drafts}.\n\n{report}", summary=summary, metrics=metrics)


if __name__ == "__main__":
    main()
