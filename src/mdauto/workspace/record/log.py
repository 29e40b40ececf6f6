"""The log: one entry per landed run or decision, after whatever people wrote."""

import re

from mdauto import markup, text
from mdauto.workspace.record.receipt import Receipt

HEADING = b"# Log\n"
_MAX_FILES = 20
# The whole entry must still have our shape: one that a person has annotated inside is theirs.
_ENTRY = (
    rb"(?m)^## \[\d{4}-\d\d-\d\d\] automation \| .*\n\r?\n"
    rb"(?:- (?:Status|Summary|Changed): .*\n)+- Output: .*, run `([\w-]+)`\r?\n(?:\r?\n)?"
)


def entry(receipt: Receipt, title: str, log_path: str) -> bytes:
    return _entry(receipt, receipt.date, title, receipt.label, receipt.summary, receipt.changed, log_path)


def decision_entry(receipt: Receipt, title: str, decision: str, date: str, changed: list[str], log_path: str) -> bytes:
    return _entry(receipt, date, title, decision, None, changed, log_path)


def _entry(
    receipt: Receipt, date: str, title: str, status: str, summary: str | None, changed: list[str], log_path: str
) -> bytes:
    lines = [f"## [{date}] automation | {markup.inline(title)}", "", f"- Status: {status}"]
    if summary:
        lines.append(f"- Summary: {markup.inline(summary, 500 if receipt.is_blocked else 200)}")
    if changed:
        lines.append(f"- Changed: {markup.some([markup.inline(path) for path in changed], _MAX_FILES)}")
    return "\n".join([*lines, ""]).encode() + output_line(receipt, log_path) + b"\n"


def output_line(receipt: Receipt, log_path: str) -> bytes:
    output = receipt.output or ""
    return f"- Output: {markup.link(output, output, on_page=log_path)}, run `{receipt.run}`".encode()


def runs_named(content: bytes) -> set[str]:
    return {run.decode() for run in re.findall(rb"\b[0-9a-f]{12}\b", content)}


def with_both_sides(content: bytes) -> bytes:
    """Resolve a conflict by whole entries: git shares the lines that two of them have in common."""
    ours, theirs = text.resolve_conflicts(content, theirs=False), text.resolve_conflicts(content, ours=False)
    known = {section.strip() for section in re.split(rb"(?m)^(?=## )", ours)}
    for section in re.split(rb"(?m)^(?=## )", theirs):
        if section.strip() and section.strip() not in known:
            ours = text.append(ours, section.rstrip() + b"\n")
    return ours


def leading_entry(section: bytes) -> bytes | None:
    """Return the runner's entry at the start of a section, without what a person has written below it."""
    found = re.match(_ENTRY, section)
    return found[0].rstrip(b"\n") + b"\n" if found else None


def name_of_entry(section: bytes) -> tuple[bytes, bytes] | None:
    """Return the run, and the decision if the entry is about one."""
    found, decision = re.match(_ENTRY, section), re.search(rb"(?m)^- Status: (accepted|rejected|undone)$", section)
    return (found[1], decision[1] if decision else b"") if found else None


def runs_in(content: bytes) -> list[str]:
    return [found[1].decode() for found in re.finditer(_ENTRY, content)]


def without_runs(content: bytes, runs: set[str]) -> bytes:
    return re.sub(_ENTRY, lambda found: b"" if found[1].decode() in runs else found[0], content)
