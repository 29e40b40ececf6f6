"""The difference between two texts, in bounded time and size."""

from difflib import unified_diff
from itertools import takewhile
from operator import eq

from mdauto.integrations.sources import bounds
from mdauto.markup import printable

_CONTEXT = 2


def difference(before: list[str], now: list[str]) -> tuple[str, dict[str, int]]:
    """Return a diff, and the counts of what it leaves out."""
    before, now = _wrapped(before), _wrapped(now)
    same = max(0, sum(1 for _ in takewhile(bool, map(eq, before, now))) - _CONTEXT)
    compared = slice(same, same + bounds.COMPARED_LINES)
    lines = unified_diff(before[compared], now[compared], "before", "now", n=_CONTEXT, lineterm="")
    diff = list(map(printable, lines))
    shown = truncated(diff, bounds.DIFF_CHARACTERS)
    left_out = {"diff_lines": len(diff) - len(shown), "uncompared_lines": len(now[compared.stop :])}
    return "\n".join(shown), {name: count for name, count in left_out.items() if count}


def _wrapped(lines: list[str]) -> list[str]:
    """Split long lines, since one endless line must not use up the whole allowance."""
    width = bounds.DIFF_LINE_CHARACTERS
    return [line[start : start + width] for line in lines for start in range(0, len(line) or 1, width)]


def truncated(lines: list[str], characters: int) -> list[str]:
    """Return as much of the lines as fits in this many characters."""
    for count, line in enumerate(lines):
        if len(line) >= characters:
            return lines[:count] or [line[:characters]]
        characters -= len(line) + 1
    return lines
