"""The difference between two versions of a file, as hunks of lines."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from io import BytesIO
from pathlib import Path
from typing import NamedTuple

from mdauto import text
from mdauto.workspace.git.command import Git

# Whatever a person's settings say, so that every machine merges alike.
_FLAGS = (
    *("--no-index", "--no-color", "--no-ext-diff", "--no-textconv", "--text", "--unified=0"),
    *("--inter-hunk-context=0", "--diff-algorithm=histogram", "--no-indent-heuristic"),
)


class Hunk(NamedTuple):
    """The lines that take the place of the old ones from `start` up to `end`."""

    start: int
    end: int
    lines: list[bytes]


def lines_of(content: bytes | None) -> list[bytes]:
    """Return the lines with their ends. Only a line feed ends one, as in git."""
    return re.findall(rb"[^\n]*\n|[^\n]+", content or b"")


def bare_lines(content: bytes | None) -> list[bytes]:
    """Return the lines without their ends, so that they compare alike however a checkout writes those."""
    return list(each_bare_line(content))


def each_bare_line(content: bytes | None) -> Iterator[bytes]:
    """Yield the bare lines one at a time, since a large page's would take many times its size in a list."""
    return (line.removesuffix(b"\n") for line in BytesIO(text.to_lf(content or b"")))


def added_and_removed(old: bytes | None, new: bytes | None) -> tuple[Counter[bytes], Counter[bytes]]:
    """Return the bare lines that only the new version has, and those that only the old has, wherever they stand."""
    before, after = Counter(each_bare_line(old)), Counter(each_bare_line(new))
    return after - before, before - after


def hunks(old: Sequence[bytes], new: Sequence[bytes]) -> list[Hunk]:
    """Return the hunks that turn the old lines into the new, in order."""
    head = common_start(old, new)
    tail = common_start(old[head:][::-1], new[head:][::-1])
    before, after = old[head : len(old) - tail], list(new[head : len(new) - tail])
    if set(before).isdisjoint(after):
        return [Hunk(head, head + len(before), after)] if before or after else []
    return [Hunk(head + start, head + end, after[first:last]) for start, end, first, last in _ranges(before, after)]


def common_start(one: Sequence[bytes], other: Sequence[bytes]) -> int:
    """Return how many lines two versions share at their start."""
    pairs = enumerate(zip(one, other, strict=False))
    return next((number for number, (mine, theirs) in pairs if mine != theirs), min(len(one), len(other)))


def applied(old: Sequence[bytes], changes: Iterable[Hunk]) -> list[bytes]:
    """Return the lines after some of their hunks."""
    result: list[bytes] = []
    at = 0
    for start, end, lines in changes:
        result += [*old[at:start], *lines]
        at = end
    return [*result, *old[at:]]


def _ranges(old: Sequence[bytes], new: Sequence[bytes]) -> list[tuple[int, int, int, int]]:
    """Return the ranges that differ, found by git, since difflib takes quadratic time on blank lines."""
    from tempfile import TemporaryDirectory

    # Git is given a number for each line, so that no text of a draft is written to the temporary folder.
    numbers = {line: b"%d\n" % number for number, line in enumerate(dict.fromkeys([*old, *new]))}
    with TemporaryDirectory() as folder:
        for name, lines in (("old", old), ("new", new)):
            Path(folder, name).write_bytes(b"".join(map(numbers.__getitem__, lines)))
        printed = Git(Path(folder)).run("diff", *_FLAGS, "old", "new", ok=(0, 1))

    def span(first: bytes, count: bytes) -> tuple[int, int]:
        length = int(count or 1)
        start = int(first) - 1 if length else int(first)
        return start, start + length

    headers = re.findall(rb"(?m)^@@ -(\d+)(?:,(\d+))? \+(\d+)(?:,(\d+))? @@", printed)
    return [(*span(*header[:2]), *span(*header[2:])) for header in headers]
