"""What an automation needs on a fresh runner, and so which job runs it. Only committed files count."""

import json
import math
from collections.abc import Callable, Container, Iterable
from typing import NamedTuple, TypedDict

from mdauto.contract.model import CLOUD, Contract, Notify, OtherRepo
from mdauto.contract.settings import AgentSettings, Settings
from mdauto.errors import AutoError
from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

RUNTIMES = ("github", CLOUD)
TOKEN = "GITHUB_TOKEN"
_SETUP_MINUTES, _MAX_JOB_MINUTES = 15, 360
_MAX_MATRIX = 256  # the rest are still due at the next wake


class NoKey(AutoError):
    """No agent of an automation has a key. On a runner it would fail, and take the slot from a logged-in machine."""


class Needs(NamedTuple):
    """What a job provides. Automations share one only if these are equal: a runner gets every secret its job names."""

    agents: tuple[str, ...]  # to install
    secrets: tuple[str, ...]
    namespaces: bool  # only a part of the id, since every job sets a sandbox up
    pull_requests: bool

    @property
    def job(self) -> str:
        """The job's id. Installed workflows hold it, so the fields that it digests must not change."""
        return "-".join([*(self.agents or ["script"]), digest(json.dumps(self).encode())[:8]])


class MatrixEntry(TypedDict):
    """One run in a job's matrix."""

    slug: str
    minutes: int


def needs_of(contract: Contract, settings: Settings) -> Needs:
    """Return what the contract needs on a runner. Raises NoKey, or AutoError for what GitHub cannot provide."""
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
    asks_for_sandbox = "sandbox" in contract.stated and contract.sandbox is True
    return Needs(
        built_in,
        tuple(sorted(secrets)),
        namespaces=asks_for_sandbox or any(ADAPTERS[name].runner_setup.needs_namespaces for name in built_in),
        pull_requests=TOKEN in secrets and any(isinstance(r, OtherRepo) and r.pull_request for r in contract.repos),
    )


def matrices(
    workspace: Workspace, slugs: Iterable[str], jobs: Container[str], warn: Callable[[str], None]
) -> dict[str, list[MatrixEntry]]:
    """Return the due automations by job. One that fits no job is left out, as its failure would serve the slot."""
    found: dict[str, list[MatrixEntry]] = {}
    for contract in map(workspace.catalog.contract, slugs):
        try:
            job = needs_of(contract, workspace.settings).job
        except NoKey:
            continue
        except AutoError as error:
            warn(f"{error.message} {error.fix}")
            continue
        if job in jobs:
            found.setdefault(job, []).append({"slug": contract.slug, "minutes": minutes_for(contract)})
        else:
            warn(f"{contract.slug} is due, and no job has what it needs. Run `auto schedule install github` again.")
    return {job: matrix[:_MAX_MATRIX] for job, matrix in found.items()}


def minutes_for(contract: Contract) -> int:
    """Return the job's timeout in minutes, allowing each program of the run the contract's whole timeout."""
    tries = (contract.retries + 1) * max(len(contract.agents), 1)
    programs = tries + len(contract.commands) - bool(contract.run) + bool(contract.promote.judge) + len(contract.repos)
    return min(math.ceil(contract.timeout * programs / 60) + _SETUP_MINUTES, _MAX_JOB_MINUTES)


def _agents(contract: Contract, settings: Settings) -> list[str]:
    """Return the agents that can work without a login. A contract that names none gets one built-in agent."""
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
    """Return whether a secret stands in for the agent's login.

    An agent's own secrets count under any name, since it may use another provider. A judge gets only those.
    """
    own = settings.agents.get(agent, AgentSettings()).secrets
    return bool(own or (not contract.is_script and set(ADAPTERS[agent].key_variables) & set(contract.secrets)))


def _notify_secrets(notify: tuple[str, ...] | Notify) -> list[str]:
    return [each for each in (notify.to if isinstance(notify, Notify) else notify) if "://" not in each]
