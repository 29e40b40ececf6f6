"""Read one YAML value as the type that the schema wants, in place of the type that YAML would guess."""

import re
from typing import Any

from yaml import MappingNode, Node, ScalarNode, SequenceNode

from mdauto.contract.faults import STRAIGHTEN_QUOTES, BadValue, shown
from mdauto.contract.schema import Schema

_NULLS = ("", "~", "null", "Null", "NULL")
BOOLEANS = {"true": True, "yes": True, "on": True, "false": False, "no": False, "off": False}
_INTEGER = re.compile(r"[+-]?([0-9]{1,18}|[0-9]{1,3}([,_][0-9]{3}){1,5})")
_NUMBER = re.compile(r"-?(0|[1-9][0-9]{0,17})(\.[0-9]+)?([eE][+-]?[0-9]{1,2})?")
_CURLY_QUOTED = re.compile("[\u201c\u201e]([^\u201c\u201d]*)[\u201c\u201d]|\u2018([^\u2018]*)\u2019")
_CURLY_UNCLOSED = re.compile("[\u201c\u201e][^\u201c\u201d]*|\u2018[^\u2019]*")


def text_of(node: Node, verbatim: bool = False) -> str | None:
    """Return a scalar's text, or None if it is empty."""
    text: str = node.value
    if "\0" in text:
        raise BadValue("the value holds a NUL character", "Remove the \\0, or use single quotes.")
    if _is_plain(node):
        if not text or (text in _NULLS and not verbatim):
            return None
        if quoted := _CURLY_QUOTED.fullmatch(text.strip()):
            text = quoted[1] or quoted[2] or ""
        elif _CURLY_UNCLOSED.fullmatch(text):
            raise BadValue(f"{shown(text)} opens a curly quote, which YAML does not take for one", STRAIGHTEN_QUOTES)
    return text if verbatim else text.strip() or None


def typed(text: str, schema: Schema) -> str | int | float | bool:
    """Convert a scalar's text to the schema's type, or raise BadValue."""
    match schema["type"]:
        case "integer":
            if not _INTEGER.fullmatch(text):
                raise BadValue(f"{shown(text)} is not a whole number")
            return int(text.replace(",", ""))
        case "number":
            if not _NUMBER.fullmatch(text):
                raise BadValue(f"{shown(text)} is not a number")
            return float(text)
        case "boolean":
            if text.lower() not in BOOLEANS:
                raise BadValue(f"{shown(text)} is neither true nor false")
            return BOOLEANS[text.lower()]
    return text.lower() if text.lower() in schema.get("enum", ()) else text


def json_scalar(node: Node) -> Any:
    """Return a scalar that no schema describes. Only what JSON would take for a number, boolean or null is one."""
    text: str = node.value
    if not _is_plain(node):
        return text
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    if _NUMBER.fullmatch(text):
        return int(text) if text.lstrip("-").isdigit() else float(text)
    return text_of(node)


def wikilink_as_text(node: Node) -> Node:
    """Return an unquoted `[[page]]` as the text that was typed, which YAML takes for a list in a list."""
    if not (isinstance(node, SequenceNode) and node.flow_style and len(node.value) == 1):
        return node
    inner = node.value[0]
    if not isinstance(inner, SequenceNode) or not all(isinstance(part, ScalarNode) for part in inner.value):
        return node
    return as_scalar(f"[[{', '.join(part.value for part in inner.value)}]]", node)


def swallowed_an_item(node: Node) -> bool:
    """Return whether a list item runs on into the next, as it does when that is indented too far."""
    spans_lines = bool(node.start_mark and node.end_mark and node.end_mark.line > node.start_mark.line)
    return _is_plain(node) and spans_lines and " - " in node.value


def as_scalar(text: str, at: Node) -> ScalarNode:
    """Return a quoted scalar on the line of another node."""
    return ScalarNode("tag:yaml.org,2002:str", text, at.start_mark, at.end_mark, style="'")


def kind_of(node: Node) -> str:
    """Return the JSON Schema type that fits the node's shape."""
    return "object" if isinstance(node, MappingNode) else "array" if isinstance(node, SequenceNode) else "string"


def _is_plain(node: Node) -> bool:
    return isinstance(node, ScalarNode) and not node.style
