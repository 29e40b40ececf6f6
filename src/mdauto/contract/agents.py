"""The names that a contract can give its agents."""

import re

SCRIPT_AGENT = "script"
BUILT_IN_AGENTS = ("claude-code", "codex", "cursor", "gemini", "opencode")
_AGENT_ALIASES = {
    "claude": "claude-code",
    "claudecode": "claude-code",
    "claude-cli": "claude-code",
    "codex-cli": "codex",
    "openai-codex": "codex",
    "cursor-agent": "cursor",
    "cursor-cli": "cursor",
    "gemini-cli": "gemini",
    "open-code": "opencode",
}


def agent_name(text: str) -> str:
    """The one spelling of an agent's name: `Claude Code` and `claude` are both `claude-code`."""
    name = re.sub(r"[\s_]+", "-", text.strip().lower())
    return _AGENT_ALIASES.get(name, name)
