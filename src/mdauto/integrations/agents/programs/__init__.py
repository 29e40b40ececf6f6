"""An adapter for each agent program that works without being described in auto.yaml."""

from mdauto.integrations.agents.programs.claude_code import ClaudeCode
from mdauto.integrations.agents.programs.codex import Codex
from mdauto.integrations.agents.programs.cursor import Cursor
from mdauto.integrations.agents.programs.gemini import Gemini
from mdauto.integrations.agents.programs.opencode import OpenCode
from mdauto.integrations.agents.protocol import Adapter

_IN_ORDER: tuple[Adapter, ...] = (ClaudeCode(), Codex(), Cursor(), Gemini(), OpenCode())

ADAPTERS: dict[str, Adapter] = {adapter.name: adapter for adapter in _IN_ORDER}
