"""What an automation needs on a fresh runner, worked out from committed files alone."""

import json
import math
from typing import NamedTuple

from mdauto.contract.model import CLOUD, Contract, Notify, OtherRepo
from mdauto.contract.settings import AgentSettings, Settings
from mdauto.errors import AutoError
from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.workspace.record.receipt import digest

RUNTIMES = ("github", CLOUD)
TOKEN = "GITHUB_TOKEN"
_SETUP_MINUTES, _LONGEST_JOB = 15, 360


class NoKey(AutoError):
    """On a runner it could only fail, and so take its slot from a machine that is logged in."""


class Needs(NamedTuple):
    """Automations share a job only if these are equal: a runner is sent every secret that its job names."""

    agents: tuple[str, ...]  # to install
    secrets: tuple[str, ...]
    namespaces: bool
    pull_requests: bool

    @property
    def job(self) -> str:
        return "-".join([*(self.agents or ["script"]), digest(json.dumps(self).encode())[:8]])


def needs_of(contract: Contract, settings: Settings) -> Needs:
    agents = _agents(contract, settings)
    secrets = {*contract.secrets, *_notify_secrets(contract.notify), *_notify_secrets(settings.notify)}
    secrets.update(*(settings.agents.get(name, AgentSettings()).secrets for name in agents))
    fix = f"Give it another name, or set `cloud: {{enabled: false}}` in {contract.path}."
    for name in sorted(secrets - {TOKEN}):
        if name.upper().startswith(("GITHUB_", "GIT_CONFIG_")):
            raise AutoError(f"{contract.slug} needs the secret {name}, and that name is reserved on GitHub.", fix)
        if any(other != name and other.upper() == name.upper() for other in secrets):
            raise AutoError(f"{contract.slug} also has the secret {name} in another letter case.", fix)
    built_in = tuple(sorted(name for name in agents if name in ADAPTERS))
    return Needs(
        built_in,
        tuple(sorted(secrets)),
        namespaces=contract.sandbox or any(ADAPTERS[name].runner_setup.needs_namespaces for name in built_in),
        pull_requests=TOKEN in secrets and any(isinstance(r, OtherRepo) and r.pull_request for r in contract.repos),
    )


def minutes_for(contract: Contract) -> int:
    """Every program of a run may take the whole timeout."""
    tries = (contract.retries + 1) * max(len(contract.agents), 1)
    programs = tries + len(contract.commands) - bool(contract.run) + bool(contract.promote.judge) + len(contract.repos)
    return min(math.ceil(contract.timeout * programs / 60) + _SETUP_MINUTES, _LONGEST_JOB)


def _agents(contract: Contract, settings: Settings) -> list[str]:
    """Those that can work without a login. A contract that names none gets one program, not all five."""
    if not contract.uses_an_agent:
        return []
    known = list(dict.fromkeys((*settings.agents, *ADAPTERS)))
    wanted = contract.agents or known
    if unknown := [name for name in wanted if name not in known]:
        fix = "Describe it under `agents` in auto.yaml, or name another."
        raise AutoError(f"{contract.path} names the agent {unknown[0]!r}, which is not known.", fix)
    commands = [name for name in wanted if name not in ADAPTERS]
    keyed = [name for name in wanted if name in ADAPTERS and _has_a_key(name, contract, settings)]
    if not (keyed or commands):
        fix = f"Name {ADAPTERS[wanted[0]].key_variables[0]} in the `secrets` of {wanted[0]} in auto.yaml."
        raise NoKey(f"{contract.slug} is left to other machines, as a runner has no login.", fix)
    return [*commands, *(keyed if contract.agents else keyed[:1])]


def _has_a_key(agent: str, contract: Contract, settings: Settings) -> bool:
    """An agent's own secrets count under any name, since it may use another provider. A judge gets only those."""
    own = settings.agents.get(agent, AgentSettings()).secrets
    return bool(own or (not contract.run and set(ADAPTERS[agent].key_variables) & set(contract.secrets)))


def _notify_secrets(notify: tuple[str, ...] | Notify) -> list[str]:
    return [each for each in (notify.to if isinstance(notify, Notify) else notify) if "://" not in each]
