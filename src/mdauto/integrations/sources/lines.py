"""The comparison of text line by line, which keeps only so much of it for the next diff."""

from difflib import unified_diff

from mdauto.integrations.sources import bounds
from mdauto.integrations.sources.model import Json, SourceScan, digest_of
from mdauto.markup import printable


def compare_lines(kind: str, lines: list[str], before: Json) -> SourceScan:
    """Return a text's state, with a diff if it has changed since `before`.

    The digest covers every line, so a change past the kept ones is noticed, though it cannot be shown.
    """
    kept = _truncated(_wrapped(lines), bounds.KEPT_CHARACTERS)[: bounds.KEPT_LINES]
    state = {"kind": kind, "digest": digest_of(lines), "lines": kept}
    if state["digest"] == before.get("digest"):
        return SourceScan(state)
    diff = list(map(printable, unified_diff(before.get("lines", []), kept, "before", "now", n=2, lineterm="")))
    shown = _truncated(diff, bounds.DIFF_CHARACTERS)
    left_out = {"diff_lines": len(diff) - len(shown), "uncompared_lines": len(_wrapped(lines)) - len(kept)}
    return SourceScan(state, {"diff": "\n".join(shown), "left_out": {name: n for name, n in left_out.items() if n}})


def _wrapped(lines: list[str]) -> list[str]:
    """Split long lines, since one endless line must not use up the whole allowance."""
    width = bounds.DIFF_LINE_CHARACTERS
    return [line[start : start + width] for line in lines for start in range(0, len(line) or 1, width)]


def _truncated(lines: list[str], characters: int) -> list[str]:
    """Return the first lines that fit in this many characters."""
    for count, line in enumerate(lines):
        characters -= len(line) + 1
        if characters < 0:
            return lines[:count]
    return lines
