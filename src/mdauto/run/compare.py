"""Every listed agent on the same snapshot, one output each, and nothing promoted."""

import os
from contextlib import ExitStack

from mdauto.contract.model import agent_name
from mdauto.errors import AutoError
from mdauto.run import admit, choose, pipeline
from mdauto.run.prepare import RunInputs
from mdauto.run.request import Observer, RunRequest
from mdauto.run.skips import Skip
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def compare(workspace: Workspace, slug: str, asked: list[str], observer: Observer) -> list[Receipt]:
    request = RunRequest(slug, because="Because its agents were compared.", comparison=os.urandom(6).hex())
    contract = admit.checked_contract(workspace, request)
    if contract.run:
        raise AutoError(f"{contract.slug} runs a script, so it has no agents to compare.")
    for name in asked:
        choose.check_names(workspace, contract, name)
    listed = list(map(agent_name, asked)) or choose.wanted_names(workspace, contract)
    names = [agent.name for agent in choose.installed(workspace, listed)]
    if not names:
        raise choose.none_installed(workspace, listed)
    for name in listed if asked or contract.agents else ():
        if name not in names:
            observer.warn(f"{name} is not installed, so it is left out.")
    if len(names) == 1:
        observer.warn(f"There is no other agent to compare {names[0]} with.")
    receipts: list[Receipt] = []
    with ExitStack() as held:
        try:
            pipeline.enter(workspace, contract, request, observer, held)
            head, inputs = workspace.repo.head(), None
            for name in names:
                with ExitStack() as this_run:
                    run = admit.open_run(workspace, contract, request._replace(agent=name), observer, head, this_run)
                    with pipeline.failing_the_run(run):
                        if inputs is None:
                            inputs = RunInputs.now(workspace, contract, head.commit, run.folder)
                            held.callback(inputs.snapshot.discard)
                        pipeline.work(run, inputs)
                    receipts.append(pipeline.conclude(run))
                if run.interruption.reason():
                    break
        except Skip as skip:
            skipped = admit.record_skip(workspace, contract, request, skip)
            skipped.agent = names[len(receipts)]
            receipts.append(skipped)
    return receipts
