"""The task itself: its page, its full list of findings and its metrics."""

import csv
import gc
import os
import posixpath
from collections import Counter, defaultdict
from pathlib import Path
from urllib.parse import quote

from mdauto.markup import counted
from mdauto.tasks import own_page
from mdauto.tasks.own_page import plain, section
from mdauto.tasks.protocol import Context, Result
from mdauto.tasks.wiki_health.checkout import Wiki
from mdauto.tasks.wiki_health.findings import Finding, Findings, find, pages_of, undated

_TASK = "wiki-health"
_ATTACHMENT = "findings.csv"
_MAX_ROWS = 30
_MAX_PAGES_IN_ROW = 3


def run(context: Context) -> Result:
    gc.disable()  # the graph has many objects and no garbage, and this process ends with the task
    page, stale_days = own_page.target(context, _TASK), context["with"]["stale_days"]
    wiki = Wiki(context, page)
    found = find(wiki, stale_days)
    wiki.cache.save(wiki.sound)

    summary = (
        f"{counted(len(found.broken_links), 'broken link')}, "
        f"{counted(len(found.bad_frontmatter), 'page')} with bad frontmatter, "
        f"{counted(len(found.orphans), 'orphan')} and {counted(len(found.stale_pages), 'stale page')}."
    )
    if unknown := undated(wiki):
        summary += (
            f" This shallow clone lacks the dates of {counted(len(unknown), 'page')}, so more may be stale."
            " `git fetch --unshallow` brings them."
        )
    pages, drafts = len(set(pages_of(wiki)) - {wiki.index}), len(pages_of(wiki, published=False))
    if drafts > pages:  # a few drafts come and go, and must not change the page
        summary += " Most pages are not committed, and so were left out: commit them, or set `drafts: public`."
    lists = {
        "Broken links": _broken_link_rows(wiki, found.broken_links),
        "Ambiguous names: a link opens the first": _page_rows(wiki, found.ambiguous_names),
        "Bad frontmatter": _page_rows(wiki, found.bad_frontmatter),
        "Orphans: no other page links here": _page_rows(wiki, found.orphans),
        f"Stale: over {stale_days} days older than the last edit": _page_rows(wiki, found.stale_pages),
    }
    report = summary + "".join(section(title, rows, _MAX_ROWS) for title, rows in lists.items())
    needs_attachment = max(map(len, found)) > _MAX_ROWS
    if needs_attachment:
        report += f"\n\nThe full list is `{_ATTACHMENT}`, in the output folder of the run that last changed this page."
    if own_page.write(page, _TASK, "Wiki health", report) and needs_attachment:
        _write_attachment(Path("outputs", context["date"], context["slug"]), found)

    metrics = {"pages": pages} | {kind: len(each) for kind, each in found._asdict().items()}
    del metrics["ambiguous_names"]  # such links work
    if unknown:
        del metrics["stale_pages"]
    left_out = f", and left out {counted(drafts, 'uncommitted draft')}" if drafts else ""
    return Result(f"Checked {counted(pages, 'page')}{left_out}.\n\n{report}", summary, metrics)


def _link_to(wiki: Wiki, path: str) -> str:
    address = quote(os.fsencode(posixpath.relpath(path, posixpath.dirname(wiki.own_page) or ".")))
    return f"[{plain(posixpath.relpath(path, wiki.folder))}]({address})"


def _page_rows(wiki: Wiki, findings: list[Finding]) -> list[str]:
    return [_link_to(wiki, page) + (f": {plain(detail)}" if detail else "") for page, detail in findings]


def _broken_link_rows(wiki: Wiki, broken: list[Finding]) -> list[str]:
    """Return a row for each missing target. The first is the one whose repair mends the most links."""
    sources: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for page, target in sorted(broken):
        sources[target][page] += 1
    rows = []
    for target, pages in sorted(sources.items(), key=lambda item: (-item[1].total(), item[0])):
        named = ", ".join(_link_to(wiki, page) for page, _ in pages.most_common(_MAX_PAGES_IN_ROW))
        more = len(pages) - _MAX_PAGES_IN_ROW
        others = f" and {counted(more, 'other page')}" if more > 0 else ""
        rows.append(f"{counted(pages.total(), 'link')} to {plain(target)} in {named}{others}")
    return rows


def _write_attachment(folder: Path, findings: Findings) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    with (folder / _ATTACHMENT).open("w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        csv.writer(file, lineterminator="\n").writerow(["kind", "page", "detail"])
        # In quotes, a name is not split by a spreadsheet that takes ; for the separator.
        table = csv.writer(file, lineterminator="\n", quoting=csv.QUOTE_ALL)
        table.writerows((kind, *map(_cell, each)) for kind, found in findings._asdict().items() for each in found)


def _cell(text: str) -> str:
    """Return text that a spreadsheet does not take for a formula or a number."""
    is_formula = text.lstrip().startswith(("=", "+", "-", "@")) or text.startswith(("\t", "\r"))
    return f"'{text}" if is_formula or (text and not any(map(str.isalpha, text)) and text[0] != "[") else text
