"""What a contract becomes on a machine in the cloud: its `cloud` keys, and the `## Cloud` section of its body."""

import re
from typing import Any

from mdauto.contract.model import OUTSIDE_THE_CLOUD

Data = dict[str, Any]

# Setting one limit in the cloud must not lift the others.
_MERGED = ("env", "promote", "budget")
_TITLE = r"[ \t\u00a0#*_]*cloud[ \t\u00a0#*_:]*"


def without_section(body: str) -> str:
    """Return a body without its `## Cloud` section."""
    if not re.search(f"(?im)^{_TITLE}$", body):
        return body
    from markdown_it import MarkdownIt

    tokens = MarkdownIt().disable("inline").parse(body)
    is_cloud_from = {
        token.map[0]: token.tag == "h2" and bool(re.fullmatch(f"(?i){_TITLE}", tokens[index + 1].content))
        for index, token in enumerate(tokens)
        if token.type == "heading_open" and token.level == 0 and token.tag in ("h1", "h2") and token.map
    }
    kept, is_cloud = [], False
    for number, line in enumerate(body.split("\n")):
        is_cloud = is_cloud_from.get(number, is_cloud)
        if not is_cloud:
            kept.append(line)
    return "\n".join(kept).strip()


def overridden(data: Data, overrides: Data) -> Data:
    """Return a contract's data with its `cloud` keys applied."""
    result = dict(data)
    if "run" in overrides or overrides.get("agents"):  # either takes the place of whatever does the work
        for key in ("run", "uses", "with", "agents"):
            result.pop(key, None)
    for key, value in overrides.items():
        if key == "enabled":
            # Other machines still run it, so here it is theirs, not paused.
            result |= {"runtime": OUTSIDE_THE_CLOUD} if value is False else {}
        elif key in _MERGED and isinstance(value, dict) and isinstance(data.get(key), dict):
            result[key] = data[key] | value
        else:
            result[key] = value
    return result
