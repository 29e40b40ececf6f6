"""What an automation's agents may reach, and the statement of all that its runs can read, write and reach."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from typing import NamedTuple
from urllib.parse import urlsplit

from mdauto.contract.model import ANY_HOST, Contract, Sandbox, grants_of
from mdauto.contract.settings import AgentSettings
from mdauto.run import choose
from mdauto.workspace.workspace import Workspace

_URL = re.compile(r"https?://[^\s<>\"'`()\\|*]+", re.IGNORECASE)
_EVERYTHING = "all that you can"


class Hosts(NamedTuple):
    """The hosts that an agent may reach besides its vendor's."""

    named: tuple[str, ...]  # in grants, in a `*_BASE_URL`, or by an address that can only be a private one
    linked: tuple[str, ...]  # of the contract's other URLs
    is_open: bool  # to the whole public web

    @property
    def listed(self) -> tuple[str, ...]:
        return tuple(dict.fromkeys((*self.named, *self.linked)))


class Statement(NamedTuple):
    """What the runs of an automation can do, each as a list of phrases."""

    read: list[str]
    write: list[str]
    reach: list[str]


def hosts_of(contract: Contract, grants: Sandbox, tools: Sequence[str], env: Mapping[str, str]) -> Hosts:
    """Return an agent's hosts. Only what the person wrote counts: no event, page or source can add one."""
    written = (contract.body, *contract.sources, *contract.env.values()) if tools else ()
    linked = _hosts_in(url for text in written for url in _URL.findall(text))
    local = [host for host in linked if re.fullmatch(r"(localhost|[0-9.]+|\[.*\])(:[0-9]+)?", host)]
    servers = _hosts_in(value for name, value in env.items() if name.endswith("_BASE_URL"))
    granted = [host for host in grants.network or () if host != ANY_HOST]
    is_open = "web" in tools or ANY_HOST in (grants.network or ())
    return Hosts(tuple(dict.fromkeys((*granted, *servers, *local))), tuple(linked), is_open)


def _hosts_in(urls: Iterable[str]) -> list[str]:
    found = []
    for url in urls:
        with suppress(ValueError):
            parts = urlsplit(url.strip().rstrip(".,;:!?]"))
            host = (parts.hostname or "").encode("idna").decode()
            if re.fullmatch(r"[a-z0-9_.:-]+", host):
                host = f"[{host}]" if ":" in host else host
                found.append(host if parts.port in (None, 80, 443) else f"{host}:{parts.port}")
    return list(dict.fromkeys(found))


def rule_for(contract: Contract, settings: AgentSettings) -> str:
    """Return the line of the prompt that says what the agent cannot reach, or nothing if it is not confined."""
    if (grants := grants_of(contract.sandbox, settings.sandbox)) is None:
        return ""
    hosts = hosts_of(contract, grants, contract.tools, {})
    also = [f"read {', '.join(grants.read)}"] * bool(grants.read)
    also += [f"write in {', '.join(grants.write)}"] * bool(grants.write)
    web = f"no web search, and no host{' but ' if hosts.listed else ''}{', '.join(hosts.listed)}"
    return (
        f"- You cannot reach files outside this folder and the sources{', but may ' * bool(also)}{' and '.join(also)}. "
        f"{'' if hosts.is_open else f'You have {web}. '}"
        "If the task needs more, do not guess or work around it: fail, and say what you lacked.\n"
    )


def statement(workspace: Workspace, contract: Contract) -> Statement:
    """Return what a contract's runs can read, write and reach, where `auto run` or a scheduler starts them."""
    parts = {}
    if contract.commands or contract.uses:
        parts["its script" if contract.is_script else "its commands"] = _of_commands(contract)
    names = choose.usable_names(workspace, contract) if contract.uses_an_agent else []
    entries = {name: workspace.settings.agents.get(name, AgentSettings()) for name in names}
    usual = _of_agent(contract, AgentSettings())
    each = {name: _of_agent(contract, settings) for name, settings in entries.items()}
    parts |= {"its agent": usual} if usual in each.values() else {}
    parts |= {f"the agent {name}": its for name, its in each.items() if its != usual}
    if len(parts) == 1:
        return next(iter(parts.values()))
    return Statement._make(
        [f"{', '.join(its[verb])} ({who})" for who, its in parts.items()] for verb in range(len(Statement._fields))
    )


def _of_commands(contract: Contract) -> Statement:
    if (grants := grants_of(contract.sandbox)) is None:
        return Statement([_EVERYTHING], [_EVERYTHING], ["any host"])
    is_open = grants.network is None or ANY_HOST in grants.network
    return Statement(
        ["a copy of the workspace", *contract.sources, *grants.read, f"{_EVERYTHING} outside the workspace"],
        ["that copy", "its own temp and cache folders", *grants.write],
        ["any host"] if is_open else list(grants.network or ["no host"]),
    )


def _of_agent(contract: Contract, settings: AgentSettings) -> Statement:
    if (grants := grants_of(contract.sandbox, settings.sandbox)) is None:
        return Statement(*[[f"{_EVERYTHING} as far as its tools go"]] * 3)
    works = contract.has_task and not contract.is_script  # or it only judges, or answers
    hosts = hosts_of(contract, grants, contract.tools if works else (), settings.env | contract.env)
    secret = [f"the host in {name}" for name in (*settings.secrets, *contract.secrets) if name.endswith("_BASE_URL")]
    return Statement(
        ["a copy of the workspace with its history", *contract.sources, *grants.read, "the system and its programs"],
        ["that copy", "its own temp and cache folders", "its login and sessions", *grants.write],
        ["its vendor", *secret, *hosts.listed, *["the public web and search"] * hosts.is_open],
    )
