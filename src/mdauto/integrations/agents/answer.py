"""What a script or an agent program came to."""

from dataclasses import dataclass, field
from typing import NamedTuple

from mdauto.vocabulary import Reason


class Denial(NamedTuple):
    """A tool call that the program refused, and the `tools` group that would allow it."""

    tool: str
    group: str
    host: str = ""  # what it wanted to fetch from, which is the narrower grant


class Failure(NamedTuple):
    """Why an invocation failed."""

    reason: Reason
    message: str


class CannotStart(Failure):
    """A failure of the program's interpreter or own sandbox, which says nothing about the task."""


class Usage(NamedTuple):
    """Tokens, by how they are priced."""

    input: int = 0  # neither read from the cache nor written to it
    written: int = 0
    cached: int = 0
    output: int = 0

    def plus(self, other: "Usage") -> "Usage":
        return Usage._make(map(sum, zip(self, other, strict=True)))


@dataclass
class Answer:
    """The outcome of an invocation. Whatever the program did not report stays None."""

    text: str = ""
    failure: Failure | None = None
    session: str | None = None
    model: str | None = None
    cost_usd: float | None = None
    tokens: dict[str, int] | None = None  # input (uncached), cached, output
    tool_calls: int | None = None
    # This invocation's tokens that `cost_usd` does not cover, by model. The empty name stands for `model`.
    unpriced: dict[str, Usage] = field(default_factory=dict)
    guessed: Usage | None = None  # by the runner, for want of any figure
    cost_estimated: bool = False
    denials: list[Denial] = field(default_factory=list)
