"""Every listed agent on the same snapshot, one output each, and nothing promoted."""

import os

from mdauto.contract.agents import agent_name
from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.run import admit, choose, stages
from mdauto.run.prepare import RunInputs
from mdauto.run.request import Observer, RunRequest
from mdauto.run.run import Run
from mdauto.run.session import Session
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def compare(workspace: Workspace, slug: str, asked: list[str], observer: Observer) -> list[Receipt]:
    """Run each agent in turn, and return one receipt for each that was tried."""
    request = RunRequest(slug, because="Because its agents were compared.", comparison=os.urandom(6).hex())
    receipts: list[Receipt] = []
    shared: list[RunInputs] = []

    def work(run: Run) -> None:
        if not shared:
            shared.append(session.held.enter_context(RunInputs.of(run)))
        run.outcome.base_commit = shared[0].snapshot.commit
        shared[0].hand_sources_to(run)
        stages.execute_and_judge(run, shared[0])

    with Session(workspace, observer) as session:
        contract = admit.checked_contract(workspace, request)
        for name in _agents(workspace, contract, asked, observer):
            run = session.admit(contract, request._replace(agent=name))
            if isinstance(run, Receipt):
                run.agent = name
                receipts.append(run)
                break
            receipts.append(session.complete(run, work))
            if run.interruption.reason():
                break
    return [session.final(receipt) for receipt in receipts]


def _agents(workspace: Workspace, contract: Contract, asked: list[str], observer: Observer) -> list[str]:
    if contract.is_script:
        raise AutoError(f"{contract.slug} runs a script, so it has no agents to compare.")
    for name in asked:
        choose.check_names(workspace, contract, name)
    listed = list(map(agent_name, asked)) or choose.wanted_names(workspace, contract)
    names = [agent.name for agent in choose.installed(workspace, listed)]
    if not names:
        raise choose.not_installed_error(workspace, listed)
    for name in listed if asked or contract.agents else ():
        if name not in names:
            observer.warn(f"{name} is not installed, so it is left out.")
    if len(names) == 1:
        observer.warn(f"There is no other agent to compare {names[0]} with.")
    return names
