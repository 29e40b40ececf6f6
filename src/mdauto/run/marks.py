"""A run's claims as a person is shown them: each on its line, with the passage that has it or with none."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple

from mdauto import files
from mdauto.workspace.journal import EVIDENCE
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


class Mark(NamedTuple):
    """One claim. If it has no `source`, it was not found."""

    path: str
    line: int  # in the page as the run left it
    text: str
    source: str | None = None
    passage: str | None = None


class Kept(NamedTuple):
    marks: list[Mark]
    read: list[str]


def of_run(workspace: Workspace, receipt: Receipt) -> Kept:
    """Return a run's claims and sources. Passages and private names are only on the machine that ran it."""
    with suppress(ValueError, TypeError):  # the receipt has the gist of one that is missing or damaged
        marks, read = files.from_json(files.read(workspace.journal.folder(receipt.run) / EVIDENCE) or b"")
        return Kept([Mark(*mark) for mark in marks], read)
    return Kept([Mark(each["path"], each["line"], each["text"]) for each in receipt.unsourced], receipt.read)


def place_of(mark: Mark, lines: Mapping[int, str], *, exactly: bool = False) -> int | None:
    """Return the number of the mark's line, which a merge with other edits may have moved."""
    start = " ".join(mark.text.partition("***")[0].split()[:3])

    def has_it(number: int) -> bool:
        return start in lines.get(number, "").replace("\\", "")

    if has_it(mark.line):
        return mark.line
    nearest = min(filter(has_it, lines), key=lambda number: abs(number - mark.line), default=None)
    return nearest or (mark.line if mark.line in lines and not exactly else None)


def in_diff(workspace: Workspace, diff: str, marks: Sequence[Mark]) -> dict[int, list[Mark]]:
    """Return the marks by the index of their line in a diff."""
    added: dict[str, dict[int, str]] = {}
    indexes: dict[tuple[str, int], int] = {}
    path, number = "", 0
    for index, line in enumerate(diff.split("\n") if marks else ()):
        if line.startswith("diff --git "):
            names = line.removeprefix("diff --git ")
            path, number = re.sub(r"\\(.)", r"\1", names[: len(names) // 2].strip('"')).removeprefix("a/"), 0
        elif hunk := re.match(r"@@ \S+ \+(\d+)", line):
            number = int(hunk[1])
        elif number and line[:1] in ("+", " "):
            if line[0] == "+":
                added.setdefault(path, {})[number], indexes[path, number] = line[1:], index
            number += 1
    placed: dict[int, list[Mark]] = {}
    for mark in marks:
        path = workspace.repo.full(mark.path)
        if place := place_of(mark, added.get(path, {})):
            placed.setdefault(indexes[path, place], []).append(mark)
    return placed
