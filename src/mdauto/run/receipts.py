"""A run's receipt as it starts out."""

import os

from mdauto import clock
from mdauto.contract.model import Contract
from mdauto.run.request import Order
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def zone_name(workspace: Workspace, contract: Contract) -> str | None:
    return contract.timezone or workspace.settings.timezone


def new_receipt(workspace: Workspace, contract: Contract, order: Order, status: str, reason: str | None) -> Receipt:
    started = clock.stamp(clock.local_now(zone_name(workspace, contract)))
    return Receipt(
        run=order.run_id or os.urandom(6).hex(),
        slug=contract.slug,
        status=status,
        reason=reason,
        because=order.because,
        trigger=order.trigger,
        test=order.test,
        slot=None if order.test else order.slot,
        key=order.key,
        started=started,
        finished=started,
        comparison=order.comparison,
        contract=contract.digest,
        dry_run=order.dry_run,
    )
