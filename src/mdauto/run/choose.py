"""Which agents can run a contract on this machine."""

import os
import shutil
from collections.abc import Sequence
from typing import TYPE_CHECKING, NamedTuple

from mdauto.contract.agents import BUILT_IN_AGENTS, SCRIPT_AGENT, agent_name
from mdauto.contract.model import Contract
from mdauto.contract.settings import AgentSettings
from mdauto.errors import AutoError, InvalidFile, Problem
from mdauto.integrations.agents.answer import CannotStart, Failure
from mdauto.integrations.process import interpreter
from mdauto.run.request import RunRequest
from mdauto.vocabulary import Reason
from mdauto.workspace.workspace import Workspace

if TYPE_CHECKING:
    from mdauto.integrations.agents.protocol import Adapter


class Agent(NamedTuple):
    """An agent that is installed on this machine."""

    name: str
    program: Sequence[str]
    settings: AgentSettings
    adapter: "Adapter | None"  # None for a plain command: prompt on stdin, answer on stdout

    @property
    def login_advice(self) -> str:
        return f"{self.name} is not logged in, or its key was refused. {self.adapter.login if self.adapter else ''}"


def gives_way(failure: Failure | None) -> bool:
    """Return whether another agent is worth asking after this."""
    return failure is not None and (
        isinstance(failure, CannotStart) or failure.reason in (Reason.AUTH, Reason.RATE_LIMIT)
    )


def known_names(workspace: Workspace) -> list[str]:
    """Return the name of every agent, those that auto.yaml describes first."""
    return list(dict.fromkeys((*workspace.settings.agents, *BUILT_IN_AGENTS)))


def name_problems(workspace: Workspace, contract: Contract) -> list[Problem]:
    """Return a problem for each unknown agent that the contract names."""
    known = known_names(workspace)
    fix = f"Use one of {', '.join(known)}, or describe it under `agents` in auto.yaml."
    return [
        Problem(contract.path, workspace.catalog.line_of(contract, "agents"), f"agents: {name!r} is not known", fix)
        for name in contract.agents
        if name not in known
    ]


def check_names(workspace: Workspace, contract: Contract, asked: str | None) -> None:
    """Raise an error if the contract or the request names an agent that is unknown, or that it cannot take."""
    if problems := name_problems(workspace, contract):
        raise InvalidFile(problems)
    if asked and contract.is_script and asked != SCRIPT_AGENT:
        raise AutoError(f"{contract.slug} runs a script, so it takes no agent.")
    if asked and not contract.is_script and agent_name(asked) not in known_names(workspace):
        raise AutoError(f"There is no agent {asked!r}.", f"Use one of {', '.join(known_names(workspace))}.")


def wanted_names(workspace: Workspace, contract: Contract, asked: str | None = None) -> list[str]:
    """Return the agents to try, in order: the one asked for, else the contract's, else all."""
    return [agent_name(asked)] if asked else list(contract.agents) or known_names(workspace)


def usable_names(workspace: Workspace, contract: Contract) -> list[str]:
    """Return the agents that a contract would try, less any unknown name."""
    return [name for name in wanted_names(workspace, contract) if name in known_names(workspace)]


def unable(workspace: Workspace, contract: Contract, path: str | None = None) -> dict[str, str]:
    """Return why, for each of a contract's agents that is installed and cannot start. None of them is started."""
    found = {}
    for agent in installed(workspace, usable_names(workspace, contract), path) if contract.uses_an_agent else ():
        its_path = (agent.settings.env | contract.env).get("PATH", path)
        if cause := interpreter.problem(str(workspace.root / agent.program[0]), its_path):
            found[agent.name] = cause
    return found


def first_name(workspace: Workspace, contract: Contract, request: RunRequest) -> str:
    """Return the agent that a run will try first, for its receipt."""
    if contract.is_script:
        return SCRIPT_AGENT
    names = wanted_names(workspace, contract, request.agent)
    return next((agent.name for agent in installed(workspace, names)), names[0])


def installed(workspace: Workspace, names: Sequence[str], path: str | None = None) -> list[Agent]:
    """Return those of the named agents whose programs are found, in the same order. `path` stands in for PATH."""
    agents = []
    for name in dict.fromkeys(names):
        settings, adapter = workspace.settings.agents.get(name, AgentSettings()), _adapters().get(name)
        usual = [(program,) for program in adapter.programs] if adapter else []
        for program, *arguments in [settings.command] if settings.command else usual:
            program = os.path.expanduser(program)
            is_path = "/" in program
            if found := shutil.which(
                workspace.root / program if is_path else program, path=settings.env.get("PATH", path)
            ):
                # In full, since the contract's `env` may give the run another PATH.
                program = program if is_path else os.path.abspath(found)
                agents.append(Agent(name, [program, *arguments], settings, adapter))
                break
    return agents


def not_installed_error(workspace: Workspace, names: Sequence[str]) -> AutoError:
    """Return the error that says that none of the named agents is installed."""

    def program(name: str) -> str:
        return (workspace.settings.agents.get(name, AgentSettings()).command or _adapters()[name].programs)[0]

    looked_for = ", ".join(map(program, names))
    fix = "Install it, or give its path as `command` under `agents` in auto.yaml."
    which = f"{names[0]} is not installed" if len(names) == 1 else "No agent is installed"
    return AutoError(f"{which}: looked for {looked_for}.", f"{fix} A scheduler's PATH is often shorter than yours.")


def model_for(contract: Contract, agent: Agent) -> str | None:
    """Return the contract's model for this agent, else the one in auto.yaml."""
    model = contract.model.get(agent.name) if isinstance(contract.model, dict) else contract.model
    return model or agent.settings.model


def _adapters() -> "dict[str, Adapter]":
    from mdauto.integrations.agents.adapters import ADAPTERS  # a script's run does without them

    return ADAPTERS
