"""`auto prompt`: showing an agent's prompt without starting a run."""

from mdauto.contract.targets import on_date
from mdauto.errors import AutoError
from mdauto.run.execute import prompt
from mdauto.run.prepare import PreviousRun, context_of
from mdauto.run.receipts import new_receipt
from mdauto.run.request import RunRequest
from mdauto.vocabulary import Status
from mdauto.workspace.workspace import Workspace


def prompt_for(workspace: Workspace, slug: str) -> str:
    """Return the prompt that an automation's agent would be given now."""
    contract = workspace.catalog.contract(slug)
    if contract.is_script:
        raise AutoError(f"{contract.slug} runs a script, which is given no prompt.", f"See {contract.path}.")
    receipt = new_receipt(workspace, contract, RunRequest(slug), Status.SKIPPED, None)
    contract = on_date(contract, receipt.date)
    return prompt.compose(
        workspace, contract, context_of(workspace, contract, receipt, PreviousRun(workspace, contract))
    )
