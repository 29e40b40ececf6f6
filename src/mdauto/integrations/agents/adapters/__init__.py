"""The table of built-in agents, which work without being described in auto.yaml.

To add one, write a module here that implements `protocol.Adapter`, give it a row below, and let contracts name it in
`contract/agents.py`.
"""

from mdauto.integrations.agents.adapters.claude_code import ClaudeCode
from mdauto.integrations.agents.adapters.codex import Codex
from mdauto.integrations.agents.adapters.cursor import Cursor
from mdauto.integrations.agents.adapters.gemini import Gemini
from mdauto.integrations.agents.adapters.opencode import OpenCode
from mdauto.integrations.agents.protocol import Adapter

ADAPTERS: dict[str, Adapter] = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "cursor": Cursor(),
    "gemini": Gemini(),
    "opencode": OpenCode(),
}
