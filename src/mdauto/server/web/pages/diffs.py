"""A unified diff, split into files and lines for a page."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from mdauto import markup
from mdauto.run.marks import Mark

MAX_LINES = 5000
_HUNK = re.compile(r"@@ -\d+(?:,(\d+))? \+\d+(?:,(\d+))? @@")
_KINDS = {"+": "added", "-": "removed"}
_NOTES = {"new file": "new", "deleted file": "deleted", "GIT binary patch": "binary"}


@dataclass
class FileDiff:
    """One file's part of a diff. `left_out` counts its lines that are past the page's limit."""

    name: str
    notes: list[str] = field(default_factory=list)
    lines: list[tuple[str, str]] = field(default_factory=list)  # kind and text
    added: int = 0
    removed: int = 0
    left_out: int = 0
    marks: dict[int, Sequence[Mark]] = field(default_factory=dict)  # by the index in `lines`
    unsourced: int = 0


def files_of(patch: str, marks: Mapping[int, Sequence[Mark]] | None = None) -> list[FileDiff]:
    """Split a patch into files. Hunks are read by their counts, so a page's own `--- x` cannot pass for a header."""
    found: list[FileDiff] = []
    old = new = shown = 0
    announced = False
    for index, line in enumerate(patch.removesuffix("\n").split("\n")):
        kind = ""
        if old > 0 or new > 0:
            kind = _KINDS.get(line[:1], "context")
            old, new = old - (line[:1] in " -"), new - (line[:1] in " +")
            found[-1].added += kind == "added"
            found[-1].removed += kind == "removed"
        elif line.startswith("diff --git "):
            names = line.removeprefix("diff --git ")  # the same name twice, since renames are not looked for
            found.append(FileDiff(names[: len(names) // 2].strip('"').removeprefix("a/")))
            announced = True
        elif line.startswith("--- "):
            found += [] if announced else [FileDiff(line[4:].removesuffix(" (approved)"))]
            announced = False
        elif found and (hunk := _HUNK.match(line)):
            kind, old, new = "hunk", int(hunk[1] or 1), int(hunk[2] or 1)
        elif found:
            found[-1].notes += [note for start, note in _NOTES.items() if line.startswith(start)]
        if kind and marks and index in marks:
            found[-1].marks[len(found[-1].lines)] = marks[index]
            found[-1].unsourced += sum(mark.source is None for mark in marks[index])
        if kind and (shown := shown + 1) <= MAX_LINES:
            found[-1].lines.append((kind, markup.printable(line.removesuffix("\r"))))
        elif kind:
            found[-1].left_out += 1
    return found
