"""Sources as a queue: an item is handed on until a run that was given it lands, or a person turns it down twice.

`queue` finds what waits, from the committed records in `ledger` and from what this machine has seen, in `sightings`.
`handing` gives a batch to a run, and `settling` makes the run's own record of it.
"""

from mdauto.contract.model import Contract
from mdauto.run.request import RunRequest


def are_read_for(contract: Contract, request: RunRequest) -> bool:
    """Return whether the runner has anything to read for this run. If not, the queue is never loaded."""
    has_files = contract.watches_files or any(event["kind"] == "files" for event in request.events)
    has_urls = contract.is_given_text and any("://" in source for source in contract.sources)
    return request.follows is None and (contract.takes_items or has_files or has_urls)
