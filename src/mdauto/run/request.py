"""What an entrance asks of the pipeline, and how it hears of progress."""

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any, NamedTuple

from mdauto.vocabulary import RunTrigger
from mdauto.workspace.record.receipt import Receipt

if TYPE_CHECKING:
    from mdauto.integrations.agents.protocol import Step


class RunRequest(NamedTuple):
    """What an entrance asks the pipeline to run, and why."""

    slug: str
    agent: str | None = None
    dry_run: bool = False
    test: bool = False
    key: str | None = None
    trigger: RunTrigger = RunTrigger.MANUAL
    because: str = "Because it was started by hand."
    slot: str | None = None
    events: tuple[Mapping[str, Any], ...] = ()
    comparison: str | None = None
    new_conversation: bool = False
    follows: Receipt | None = None  # the run whose conversation this one continues
    message: str | None = None
    outside_text: bool = False  # its events hold what someone else wrote
    repos: tuple[int, ...] | None = None  # only these of the contract's `repos`
    claimant: str | None = None  # an engine's name for the job: its next try takes over the claim of the last
    repair: bool = False
    auxiliary: bool = False  # work about the automation and not by it, which neither locks it nor records a skip
    run_id: str | None = None  # for an entrance that must name the run before it starts


class Observer:
    """Receives a run's progress. This one ignores it, and an entrance overrides what it shows."""

    def stage(self, text: str, *, slow: bool = False) -> None:
        """Show what the run is doing now. `slow` marks a wait that a person would not expect."""

    def tell(self, text: str) -> None:
        """Report something that was done beside the run itself."""

    def step(self, step: "Step") -> None:
        """Show what the agent just did."""

    def warn(self, text: str) -> None:
        """Report something that the person should know, and that did not fail the run."""
