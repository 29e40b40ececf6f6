"""The log: one entry per landed run or decision, among whatever people wrote."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from itertools import pairwise
from typing import NamedTuple

from mdauto import limits, markup, text
from mdauto.workspace.record.receipt import Receipt, Remarks

HEADING = b"# Log\n"
_MAX_FILES = 20
_FEWEST_BYTES_MOVED = 32 * limits.KB
# The whole entry must still have our shape: one that a person has annotated inside is theirs.
_ENTRY = (
    rb"(?m)^## \[\d{4}-\d\d-\d\d\] automation \| .*\n\r?\n"
    rb"(?:- (?:Status|Summary|Reason|Changed|Edited|Turned down): .*\n)+"
    rb"(?:- Details:\r?\n(?:  >.*\n)+)?- Output: .*, run `([\w-]+)`\r?\n(?:\r?\n)?"
)
_DATED = rb"(?P<kind>\#\#\#? (?=.*?\d{4}-)|[-*] (?=[\[*_]{0,3}\d{4}-)).*?(?P<date>\d{4}-\d\d-\d\d)"


def entry(receipt: Receipt, title: str, log_path: str, details: bytes | None = None) -> bytes:
    summary = markup.inline(receipt.summary or "", 500 if receipt.is_blocked else 200)
    facts = {"Status": receipt.label, "Summary": summary, "Changed": _listed(receipt.changed)}
    return _entry(receipt, receipt.date, title, facts, log_path, details)


def decision_entry(
    receipt: Receipt, title: str, decision: str, remarks: Remarks, log_path: str, details: bytes | None = None
) -> bytes:
    facts = {"Status": decision, "Reason": markup.inline(remarks.reason or "", limits.REASON_CHARACTERS)}
    lists = {"Changed": remarks.changed, "Edited": remarks.edited, "Turned down": remarks.turned_down}
    facts |= {name: _listed(paths) for name, paths in lists.items()}
    return _entry(receipt, remarks.at[:10], title, facts, log_path, details)


def _listed(paths: Sequence[str]) -> str:
    return markup.some([markup.inline(path) for path in paths], _MAX_FILES)


def _entry(
    receipt: Receipt, date: str, title: str, facts: Mapping[str, str], log_path: str, details: bytes | None
) -> bytes:
    lines = [f"## [{date}] automation | {markup.inline(title)}", ""]
    lines += [f"- {name}: {value}" for name, value in facts.items() if value]
    if details:
        lines += ["- Details:", *map(_quoted, markup.decode(details).splitlines())]
    return "\n".join([*lines, ""]).encode() + output_line(receipt, log_path) + b"\n"


def _quoted(line: str) -> str:
    """Return a run's line inside a quote. Its links work, but it can make no heading, and hide nothing below it."""
    line = markup.printable(line).rstrip()
    if heading := re.fullmatch(r"((?:[\s>*+-]|\d+[.)])*)#+\s+(.*)", line):
        line = f"{heading[1]}**{heading[2]}**"
    line = re.sub(r"^([\s>]*)(?=[=-]+$)", r"\1\\", line)  # it would underline a heading
    line = re.sub(r"<(?=[!?/a-zA-Z])(?!https?://)", "&lt;", line)
    line = re.sub(r"(?<=%)%|(?<=\$)\$", r"\\\g<0>", line)
    return f"  > {line}".rstrip()


def output_line(receipt: Receipt, log_path: str) -> bytes:
    output = receipt.output or ""
    return f"- Output: {markup.link(output, output, on_page=log_path)}, run `{receipt.run}`".encode()


def runs_named(content: bytes) -> set[str]:
    """Return the ids in a log, but for those that a run's details or a reason merely mention."""
    return {run.decode() for run in re.findall(rb"(?m)^  >.*|^- Reason: .*|\b([0-9a-f]{12})\b", content) if run}


class _Dated(NamedTuple):
    start: int
    date: bytes
    is_ours: bool


def _dated(content: bytes) -> Iterator[_Dated]:
    """Yield where each entry starts. People's are the dated headings or bullets of the kind that comes first."""
    theirs = None
    for found in re.finditer(rb"(?m)^```(?s:.*?)^```|^" + _DATED, content):
        if found["date"]:
            is_ours = content.startswith(b"] automation | ", found.end())
            theirs = theirs or (None if is_ours else found["kind"])
            if is_ours or found["kind"] == theirs:
                yield _Dated(found.start(), found["date"], is_ours)


def is_newest_first(content: bytes) -> bool:
    """Return whether the dates fall, and never rise. One run that landed late does not turn a log round."""
    falls = 0
    for above, below in pairwise(_dated(content)):
        if above.date < below.date:
            return False
        if above.date > below.date:
            falls += 1 if below.is_ours else 2
    return falls > 1


def with_entry(content: bytes, *entries: bytes) -> bytes:
    """Add each entry at the end, or in a log that is kept newest first, above all that are no newer."""
    waiting, pieces, start = list(entries), list[bytes](), 0
    if is_newest_first(content):
        waiting.sort(key=_date_of)
        line_end = text.with_line_ends_of(content, b"\n")
        for each in _dated(content):
            if waiting and each.date <= _date_of(waiting[-1]):
                pieces.append(text.append(content[start : each.start], b""))
                start = each.start
            while waiting and each.date <= _date_of(waiting[-1]):
                pieces.append(_spaced(line_end, waiting.pop()))
        waiting.reverse()
    content = b"".join([*pieces, content[start:]])
    return text.append(content, b"\n".join(waiting)) if waiting else content


def _date_of(entry: bytes) -> bytes:
    return next(_dated(entry)).date


def _spaced(model: bytes, entry: bytes) -> bytes:
    return text.with_line_ends_of(model, entry.rstrip(b"\r\n") + b"\n\n")


def in_order_of(merged: bytes, *sides: bytes) -> bytes:
    """Return a merge of logs newest first, if they were all kept so."""
    if not all(map(is_newest_first, sides)) or is_newest_first(merged) or not (starts := list(_dated(merged))):
        return merged
    ends = [*(each.start for each in starts[1:]), len(merged)]
    ordered, line_end = [merged[: starts[0].start]], text.with_line_ends_of(merged, b"\n")
    for each, end in sorted(zip(starts, ends, strict=True), key=lambda pair: pair[0].date, reverse=True):
        piece = merged[each.start : end]
        ordered.append(_spaced(line_end, piece) if piece.startswith(b"#") else piece)
    return text.with_line_ends_of(merged, b"".join(ordered).rstrip(b"\r\n") + b"\n")


def sections(content: bytes) -> list[bytes]:
    """Return the log cut before each line that may start an entry."""
    starts = [found.start() for found in re.finditer(rb"(?m)^(?:## |%s)" % _DATED, content)]
    return [content[start:end] for start, end in pairwise([0, *starts, len(content)]) if start < end]


def name_of_section(section: bytes) -> object:
    """Return what a section is known by in a merge: its run, its first line, or nothing for the log's opening."""
    is_entry = re.match(rb"## |" + _DATED, section)
    return _name_of_entry(section) or (section.partition(b"\n")[0] if is_entry else b"")


def with_both_sides(content: bytes) -> bytes:
    """Resolve a conflict by whole entries: git shares the lines that two of them have in common."""
    ours, theirs = text.resolve_conflicts(content, theirs=False), text.resolve_conflicts(content, ours=False)
    known, both = {section.strip() for section in sections(ours)}, ours
    for section in sections(theirs):
        if section.strip() and section.strip() not in known:
            both = text.append(both, section.rstrip() + b"\n")
    return in_order_of(both, ours, theirs)


def leading_entry(section: bytes) -> bytes | None:
    """Return the runner's entry at the start of a section, without what a person has written below it."""
    found = re.match(_ENTRY, section)
    return found[0].rstrip(b"\n") + b"\n" if found else None


def _name_of_entry(section: bytes) -> tuple[bytes, bytes] | None:
    """Return the run, and the decision if the entry is about one."""
    found, decision = re.match(_ENTRY, section), re.search(rb"(?m)^- Status: (accepted|rejected|undone)$", section)
    return (found[1], decision[1] if decision else b"") if found else None


def runs_in(content: bytes) -> list[str]:
    return [found[1].decode() for found in re.finditer(_ENTRY, content)]


def without_runs(content: bytes, runs: set[str]) -> bytes:
    return re.sub(_ENTRY, lambda found: b"" if found[1].decode() in runs else found[0], content)


def entries_by_run(content: bytes) -> dict[str, bytes]:
    """Return each run's own entry, without those on decisions."""
    named = ((_name_of_entry(found[0]), found[0]) for found in re.finditer(_ENTRY, text.to_lf(content)))
    return {name[0].decode(): _bare(entry) for name, entry in named if name and not name[1]}


def _bare(entry: bytes) -> bytes:
    return text.to_lf(entry).rstrip(b"\n") + b"\n"


def without_entries(content: bytes, entries: Collection[bytes]) -> bytes:
    return re.sub(_ENTRY, lambda found: b"" if _bare(found[0]) in entries else found[0], content)


def to_rotate(content: bytes) -> Iterator[tuple[str, list[bytes]]]:
    """Yield batches of our oldest entries until the log is short enough, each with its last date.

    They are counted from the old end, so two clones cut the same ones. One with a person's note below it stays.
    """
    size = len(content := text.to_lf(content))
    if size <= limits.LOG_BYTES:
        return
    step = -1 if is_newest_first(content) else 1
    ours = [_bare(each) for each in sections(content)[::step] if leading_entry(each) == _bare(each)]
    wanted = min(limits.LOG_BYTES, sum(map(len, ours))) // 2
    batch, taken = list[bytes](), 0
    for entry in ours[:-1] if wanted >= _FEWEST_BYTES_MOVED else ():
        batch.append(entry)
        if (taken := taken + len(entry)) >= wanted:
            yield next(_dated(entry)).date.decode(), batch[::step]
            if (size := size - taken) <= limits.LOG_BYTES:
                return
            batch, taken = [], 0
