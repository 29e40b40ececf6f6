"""Runs that never started, and why."""

from datetime import datetime

from mdauto.contract.model import Contract
from mdauto.run.receipts import new_receipt
from mdauto.run.request import RunRequest
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.record.receipt import Receipt, digest
from mdauto.workspace.workspace import Workspace


class Skip(Exception):
    def __init__(self, reason: Reason, summary: str, *, recorded: bool = True) -> None:
        self.reason = reason
        self.summary = summary
        self.recorded = recorded


def skipped(workspace: Workspace, contract: Contract, request: RunRequest, reason: Reason, summary: str) -> Receipt:
    receipt = new_receipt(workspace, contract, request, Status.SKIPPED, reason)
    receipt.summary = summary
    if receipt.slot:  # one id for a slot, so that it is recorded once
        receipt.run = digest(f"{contract.slug} {datetime.fromisoformat(receipt.slot).timestamp()}".encode())[:12]
    return receipt
