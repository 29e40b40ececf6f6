"""The names that a contract can give its agents."""

import re

SCRIPT_AGENT = "script"
# In the default order of preference, each with its other spellings. The names repeat the table in
# integrations/agents/adapters, which this layer cannot import; a test keeps the two alike.
BUILT_IN_AGENTS = {
    "claude-code": ("claude", "claudecode", "claude-cli"),
    "codex": ("codex-cli", "openai-codex"),
    "cursor": ("cursor-agent", "cursor-cli"),
    "gemini": ("gemini-cli",),
    "opencode": ("open-code",),
}


def agent_name(text: str) -> str:
    """Return the standard spelling of an agent's name: `Claude Code` and `claude` are both `claude-code`."""
    name = re.sub(r"[\s_]+", "-", text.strip().lower())
    return next((agent for agent, aliases in BUILT_IN_AGENTS.items() if name in aliases), name)
