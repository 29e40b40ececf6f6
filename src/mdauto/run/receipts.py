"""The receipt of a run as it starts, or as it is skipped."""

import os

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.run.request import RunRequest
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def zone_name(workspace: Workspace, contract: Contract) -> str | None:
    return contract.timezone or workspace.settings.timezone


def new_receipt(
    workspace: Workspace, contract: Contract, request: RunRequest, status: Status, reason: Reason | None
) -> Receipt:
    started = clock.stamp(clock.local_now(zone_name(workspace, contract)))
    return Receipt(
        run=request.run_id or os.urandom(6).hex(),
        slug=contract.slug,
        status=status,
        reason=reason,
        because=request.because,
        trigger=request.trigger,
        test=request.test,
        repair=request.repair,
        slot=None if request.test else request.slot,
        key=request.key,
        started=started,
        finished=started,
        comparison=request.comparison,
        contract=contract.digest,
        dry_run=request.dry_run,
    )
