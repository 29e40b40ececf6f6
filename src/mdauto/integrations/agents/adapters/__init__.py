"""An adapter for each agent program that works without being described in auto.yaml."""

from mdauto.integrations.agents.adapters.claude_code import ClaudeCode
from mdauto.integrations.agents.adapters.codex import Codex
from mdauto.integrations.agents.adapters.cursor import Cursor
from mdauto.integrations.agents.adapters.gemini import Gemini
from mdauto.integrations.agents.adapters.opencode import OpenCode
from mdauto.integrations.agents.protocol import Adapter

_IN_ORDER: tuple[Adapter, ...] = (ClaudeCode(), Codex(), Cursor(), Gemini(), OpenCode())

ADAPTERS: dict[str, Adapter] = {adapter.name: adapter for adapter in _IN_ORDER}
