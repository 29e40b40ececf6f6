"""What an agent's tools were given and what they returned, read from its transcript one line at a time."""

import re
from collections.abc import Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from mdauto import limits, markup
from mdauto.integrations.agents.json_node import Node

Kind = Literal["read", "edit", "web", "shell", "mcp", "other"]
# By the tool's name in lowercase letters, in the spellings of all the programs. A subagent's answer is a model's words.
_NAMES: dict[Kind, str] = {
    "read": "read readfile readmanyfiles grep grepsearch semsearch glob ls list listdirectory",
    "edit": "write writefile edit multiedit notebookedit replace applypatch",
    "web": "webfetch websearch fetch googlewebsearch",
    "shell": "bash shell runshellcommand",
    "other": "task agent todowrite todoread skill invalid",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_LINE_NUMBER = re.compile(r"(?m)^ *+(?:Line |L)?\d++(?:\t|→|\| ?|: ?|-(?!\d))")
_MAX_OPEN_CALLS = 200


class Call(NamedTuple):
    """A tool call that has ended. One that failed has returned nothing."""

    tool: str
    kind: Kind
    given: list[str]  # the texts among its arguments
    returned: str
    succeeded: bool
    is_reported: bool = True  # the transcript has what the model got, and not only a line for the screen


def in_file(transcript: Path) -> Iterator[Call]:
    with transcript.open("rb") as stream:
        yield from in_transcript(map(markup.decode, iter(partial(stream.readline, limits.PAGE_BYTES), b"")))


def in_transcript(lines: Iterable[str]) -> Iterator[Call]:
    """Yield the calls of any built-in program. No two spell these events alike."""
    begun: dict[str, tuple[str, Node]] = {}
    for event in map(Node.parse, lines):
        match event["type"].text:
            case "assistant" | "user":
                yield from _claude_code(event, begun)
            case "item.completed":
                yield from _codex(event["item"])
            case "tool_call":
                yield from _cursor(event)
            case "tool_use" if event["part"].members():
                yield _opencode(event["part"])
            case "tool_use":
                begun[event["tool_id"].text] = event["tool_name"].text, event["parameters"]
            case "tool_result":
                call = _call(*begun.pop(event["tool_id"].text, ("", Node())), event["output"], _went_well(event))
                yield call._replace(is_reported=call.kind != "web")
        while len(begun) > _MAX_OPEN_CALLS:
            del begun[next(iter(begun))]


def _claude_code(event: Node, begun: dict[str, tuple[str, Node]]) -> Iterator[Call]:
    for block in event["message"]["content"]:
        if block["type"].text == "tool_use":
            begun[block["id"].text] = block["name"].text, block["input"]
        elif block["type"].text == "tool_result":
            tool, arguments = begun.pop(block["tool_use_id"].text, ("", Node()))
            yield _call(tool, arguments, block["content"], not block["is_error"].flag)


def _codex(item: Node) -> Iterator[Call]:
    match item["type"].text:
        case "command_execution":
            yield _call("shell", item["command"], item["aggregated_output"], _went_well(item))
        case "file_change":
            yield _call("apply_patch", item["changes"], Node(), _went_well(item))
        case "mcp_tool_call":
            yield _call(f"mcp__{item['tool'].text}", item["arguments"], item["result"], _went_well(item))
        case "web_search":
            yield _call("web_fetch", item["action"]["url"], Node(), True)._replace(is_reported=False)


def _cursor(event: Node) -> Iterator[Call]:
    for key, call in event["tool_call"].members().items() if event["subtype"].text == "completed" else ():
        result = call["result"]
        yield _call(key.removesuffix("ToolCall"), call["args"], result["success"], "success" in result.members())


def _opencode(part: Node) -> Call:
    state = part["state"]
    call = _call(part["tool"].text, state["input"], state["output"], _went_well(state))
    # It names a server's tool SERVER_TOOL.
    return call._replace(kind="mcp") if call.kind == "other" and "_" in call.tool else call


def _went_well(node: Node) -> bool:
    return node["status"].text in ("success", "completed")


def _call(tool: str, arguments: Node, result: Node, succeeded: bool) -> Call:
    kind = "mcp" if tool.startswith("mcp") else _KINDS.get(tool.lower().replace("_", ""), "other")
    given = list(_texts(arguments))
    # A command that fails has still printed what it printed.
    returned = "\n".join(_texts(result)) if succeeded or kind == "shell" else ""
    is_numbered = kind == "read" or (kind == "shell" and re.search(r"\b(?:nl|cat -n|rg|grep) ", " ".join(given)))
    return Call(tool, kind, given, _LINE_NUMBER.sub("", returned) if is_numbered else returned, succeeded)


def _texts(node: Node) -> Iterator[str]:
    """Yield the strings in a JSON value, but for images and the like."""
    waiting = [node]
    while waiting:
        node = waiting.pop()
        if node.text:
            yield node.text
        elif node["type"].text not in ("image", "audio", "base64"):
            waiting += reversed([*node, *(value for key, value in node.members().items() if key != "type")])
