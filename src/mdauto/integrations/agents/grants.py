"""What a contract's `tools` allow, in a form that each adapter maps to its program's own."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from mdauto.integrations.agents.protocol import Invocation

ToolNames = Mapping[str, Sequence[str]]  # a program's own tools, by group


class Grants(NamedTuple):
    """A contract's `tools`, parsed."""

    groups: frozenset[str]  # of read, edit, web and shell
    commands: tuple[str, ...]  # allowed prefixes; none if the whole shell is granted
    servers: tuple[str, ...]

    @classmethod
    def of(cls, tools: Sequence[str]) -> "Grants":
        groups = frozenset(tools) & {"read", "edit", "web", "shell"}
        return cls(groups, () if "shell" in groups else _after("shell:", tools), _after("mcp:", tools))

    def has(self, group: str) -> bool:
        return group in self.groups

    @property
    def runs_commands(self) -> bool:
        return self.has("shell") or bool(self.commands)

    def tools(self, names: ToolNames) -> list[str]:
        """Return those of a program's tools that are granted with no condition."""
        return [name for group, members in names.items() if self.has(group) for name in members]

    def withholds(self, group: str) -> bool:
        """Return whether no call at all in this group can be allowed."""
        if group == "shell":
            return not self.runs_commands
        if group.startswith("mcp:"):
            return not self.servers  # programs respell a server's name, so it cannot be compared
        return group in ("read", "edit", "web") and not self.has(group)


def group_of(tool: str, names: ToolNames) -> str:
    """Return the group that allows a tool, or an empty string if none does."""
    return next((group for group, members in names.items() if tool in members), "")


def fetchable(invocation: Invocation) -> Sequence[str] | None:
    """Return the hosts that a program's own tool may fetch from, or None for any. Fetching is a kind of reading."""
    if "web" in invocation.tools:
        return None
    if "read" not in invocation.tools:
        return ()
    return None if invocation.hosts is None else tuple(invocation.hosts)


def checkout_of(folder: Path) -> Path:
    """Return the top of the checkout, where a workspace in a subfolder may have sources."""
    return next((parent for parent in (folder, *folder.parents) if (parent / ".git").exists()), folder)


def _after(prefix: str, tools: Sequence[str]) -> tuple[str, ...]:
    values = (tool.removeprefix(prefix).strip() for tool in tools if tool.startswith(prefix))
    return tuple(dict.fromkeys(filter(None, values)))  # an empty prefix would match every command
