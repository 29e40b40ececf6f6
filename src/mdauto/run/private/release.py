"""When a run that is held as `private` need wait no longer."""

from mdauto import files
from mdauto.contract.model import Contract
from mdauto.run import report
from mdauto.run.private.published import Consent, Published
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def is_public_now(workspace: Workspace, contract: Contract, receipt: Receipt) -> bool:
    """Return whether all the text that held a run has been published since, or has been given consent."""
    kept = report.kept(workspace, receipt.run)
    if kept is None:  # only the machine that ran it can tell
        return False
    published = Published(workspace, Consent(workspace, contract))
    # Every tick asks, and only these can change the answer.
    note = workspace.journal.folder(receipt.run) / "private-at"
    circumstances = f"{published.commit} {contract.digest} {workspace.settings.drafts}".encode()
    if files.read(note) == circumstances:
        return False
    if published.still_hides(kept.withheld):
        files.replace(note, circumstances)
        return False
    return True
