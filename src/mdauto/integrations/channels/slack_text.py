"""A Slack message as it reads."""

import re
from collections.abc import Mapping
from typing import Any


def text_of(message: Mapping[str, Any]) -> str:
    return _plain(_words(message))


def _words(message: Mapping[str, Any]) -> str:
    """Bots often put all that they say into attachments."""
    attached = (each.get("text") or each.get("fallback") for each in message.get("attachments", []))
    return "\n".join(filter(None, [message.get("text"), *attached]))


def _plain(text: str) -> str:
    """Links and mentions as they read. A link keeps its address, which its label could disguise."""

    def spelt(found: re.Match[str]) -> str:
        target, _, label = found[1].partition("|")
        if target[0] in "@#":
            return target[0] + (label or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:]}"
        return f"{label} ({target})" if label and label != target else target

    text = re.sub(r"<([^<>|][^<>]*)>", spelt, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")
