"""Put a YAML syntax error in the terms of the person who typed the line."""

import re

import yaml

from mdauto.contract.faults import RETYPE_SPACE, STRAIGHTEN_QUOTES, has_no_break_space, shown

_ENTRY = re.compile(r"\s*(?P<lead>(?:- +)?[\w-]+:|-)\s+(?P<value>\S.*)")
_LIST_ITEM_SIGN = re.compile(r"[\[,]\s*([*@#%`&!|>])")
_LEADING_SIGNS = "*@%`&!|>,?["
# The parser notices these only further on, so the place where they began is the one to show.
_OPENED_EARLIER = ("flow sequence", "flow mapping", "quoted scalar", "simple key")


def faulty_line(error: yaml.MarkedYAMLError, lines: list[str]) -> int:
    """Return the index of the line that the person must change."""
    opened_earlier = (error.context or "").endswith(_OPENED_EARLIER)
    mark = error.context_mark if opened_earlier else error.problem_mark
    index = min(mark.line, len(lines) - 1) if mark else 0
    # A first line such as `title:x` reads as text that runs on into the next line.
    first = next((number for number, line in enumerate(lines) if line.strip() and not line.startswith("#")), index)
    return first if first < index and re.fullmatch(r"\w[^:]*(:[^ \t].*)?", lines[first]) else index


def explain(error: yaml.MarkedYAMLError, line: str) -> tuple[str, str]:
    """Return the cause of a syntax error on this line, and its fix."""
    problem, context = error.problem or "", error.context or ""
    if "nesting depth" in problem:  # libyaml's own limit, which it can reach while it looks ahead
        return "the YAML is nested too many levels deep", "Flatten it."
    if has_no_break_space(line):
        return "this line holds a non-breaking space, which YAML does not take for a space", RETYPE_SPACE
    if re.match(r" *-?\t", line):
        return "this line is indented with a tab, which YAML forbids", "Indent with spaces."
    if line.startswith(("<<<<<<<", "=======", ">>>>>>>")):
        return "this line is a git conflict marker", "Keep one side of the conflict, and delete the markers."
    if line.startswith("```"):
        return "this line is a markdown code fence, not YAML", "Delete it."
    if "escape" in problem or "hexdecimal" in problem:
        return "a backslash in double quotes starts an escape", "Use single quotes, or forward slashes in a path."
    if re.search("[\u201c\u201d\u2018]", line):
        return "this line holds curly quotes, which YAML does not take for quotes", STRAIGHTEN_QUOTES
    if re.match(r"\s*[\w-]+:\S", line):
        return "the colon after the key has no space after it", "Write `key: value`."
    if (entry := _ENTRY.match(line)) and (cause := _why_quote(entry["value"])):
        return cause, _quote_fix(entry["lead"], entry["value"].rstrip())
    if context.endswith("quoted scalar"):
        return "a quote opened here is never closed", "Add the closing quote."
    if "flow" in context:
        return (
            "a [list] or {mapping} here is not closed, or holds a sign that YAML reserves",
            "Close the bracket, separate the items with commas, and put each in quotes.",
        )
    if not entry and ":" not in line:
        return f"{shown(line.strip())} is not a `key: value` line", "Write `key: value`, or `- item` in a list."
    if line.startswith(" ") and (context.startswith("while parsing a block") or problem.startswith("mapping values")):
        return "this line's indentation does not fit the lines above it", "Line it up with the keys or items beside it."
    return f"this is not valid YAML ({problem})", "Line it up with its neighbours, and put its value in quotes."


def _why_quote(value: str) -> str | None:
    if value.startswith("[["):
        return "YAML reads an unquoted [[wikilink]] as a list"
    if _is_list(value):
        sign = _LIST_ITEM_SIGN.search(value)
        return f"YAML reserves {sign[1]} at the start of an unquoted item" if sign else None
    if value[0] in _LEADING_SIGNS:
        return f"YAML reserves {value[0]} at the start of an unquoted value"
    if value[0] in "\"'":
        return (
            "the value goes on after its closing quote"
            if value.count(value[0]) > 1 + value.endswith(value[0])
            else None
        )
    if value[0] != "{" and re.search(r":(\s|$)", value):
        return "YAML reads ': ' in an unquoted value as the start of another key"
    return None


def _is_list(value: str) -> bool:
    """Return whether a value is a [list]. A shell's `[ -f x ] && y` starts like one, but goes on."""
    return value.startswith("[") and not re.match(r"\[ [^]]* \] *[;&|]", value)


def _quote_fix(lead: str, value: str) -> str:
    if _is_list(value):
        return 'Put each item in quotes, as in ["first", "second"].'
    if not re.search("[\"']", value):
        value = re.sub(r"\s#.*", "", value).rstrip()  # a comment is no part of it
    if len(value) > 120:
        return "Put the whole value in quotes."
    quoted = f'"{value}"' if not re.search(r'["\\]', value) else "'" + value.replace("'", "''") + "'"
    return f"Put the whole value in quotes: {lead} {quoted}"
