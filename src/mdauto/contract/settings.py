"""A workspace's `auto.yaml` as a value. Every command loads this module, so it imports no YAML."""

from typing import Any, NamedTuple

from mdauto.contract.building import build
from mdauto.contract.model import Budget, Notify, Sandbox


class AgentSettings(NamedTuple):
    """How to start an agent. Only a built-in agent may leave `command` empty."""

    command: tuple[str, ...] = ()
    args: tuple[str, ...] = ()
    model: str | None = None
    env: dict[str, str] = {}
    secrets: tuple[str, ...] = ()
    sandbox: bool | Sandbox = True


class Project(NamedTuple):
    approval: str = "auto"
    paused: bool = False
    budget: Budget = Budget()


class Sync(NamedTuple):
    remote: str
    branch: str | None = None
    publish: str = "runs"


class Settings(NamedTuple):
    """Each field is the key of that name in schema.json."""

    timezone: str | None = None
    wiki: str = "wiki"
    index: str | None = None  # type: ignore[assignment]  # hides tuple.index, which nothing calls
    log: str | None = None
    index_limit: int = 2000
    agents: dict[str, AgentSettings] = {}
    after_wiki_change: tuple[str, ...] | None = None
    approval: str = "auto"
    drafts: str = "private"
    max_parallel: int = 4
    notify: tuple[str, ...] | Notify = ()
    ping: str | None = None
    channels: dict[str, dict[str, Any]] = {}
    repair_budget: float = 5.0
    http_allow: tuple[str, ...] = ()
    hook_timeout: float = 60.0
    budget: Budget = Budget()
    projects: dict[str, Project] = {}
    sync: Sync | None = None

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Settings":
        """Build the settings from what `check_settings` returned."""
        return build(cls, data)
