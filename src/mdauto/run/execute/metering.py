"""What an invocation costs: the dollars that its program reports, plus an estimate for what it does not."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

from mdauto.integrations.agents import prices
from mdauto.integrations.agents.answer import Answer, Usage
from mdauto.integrations.agents.protocol import CHARS_A_TOKEN, Reader, Step, StepKind
from mdauto.run.run import Run
from mdauto.workspace.record.receipt import Receipt

_DEAREST = 10  # the cautious rate times this is above the price of the models that agents use
# All in tokens, and for a program that has reported none.
_OWN_INSTRUCTIONS, _REPLY, _LONGEST_EVENT, _CONTEXT = 10_000, 500, 10_000, 200_000


class Cost(NamedTuple):
    """US dollars, or None if they are not known."""

    usd: float | None = None
    estimated: bool = False

    def plus(self, other: "Cost") -> "Cost":
        if other.usd is None:
            return self
        return Cost(round((self.usd or 0) + other.usd, 6), self.estimated or other.estimated)


def cost_of(answer: Answer, price: Callable[[str | None, Usage], float] = prices.listed) -> Cost:
    """Return what an answer cost, once any totals of a whole conversation are reduced to its own share."""
    unpriced = answer.unpriced
    if not unpriced and not answer.cost_usd:
        usage = Usage(**answer.tokens) if answer.tokens else answer.guessed
        unpriced = {"": usage} if usage and any(usage) else {}
    reported = Cost(answer.cost_usd, answer.cost_estimated)
    if not unpriced:
        return reported
    estimate = sum(price(model or answer.model, usage) for model, usage in unpriced.items())
    return reported.plus(Cost(max(estimate, 1e-6), estimated=True))


def _cost_so_far(answer: Answer, left: float | None) -> Cost:
    """Return what an invocation under way has cost. The price tables load only once it may be near what is `left`."""
    rough = cost_of(answer, lambda _, usage: prices.cautious(usage))
    return cost_of(answer) if left is not None and (rough.usd or 0) * _DEAREST > left else rough


def count(receipt: Receipt, answer: Answer) -> None:
    """Add an answer's cost and tokens to a receipt."""
    spent = Cost(receipt.cost_usd, receipt.cost_estimated)
    receipt.cost_usd, receipt.cost_estimated = spent.plus(cost_of(answer))
    if tokens := _tokens_of(answer):
        before = receipt.tokens or {}
        receipt.tokens = {kind: before.get(kind, 0) + number for kind, number in tokens.items()}


def _tokens_of(answer: Answer) -> dict[str, int] | None:
    """Return the tokens that the program reported, as totals or else reply by reply."""
    if answer.tokens or not answer.unpriced:
        return answer.tokens
    used = Usage._make(map(sum, zip(*answer.unpriced.values(), strict=True)))
    return {"input": used.input + used.written, "cached": used.cached, "output": used.output}


class Guess:
    """Counts tokens from what a program prints, since some report theirs only at an end that may never come.

    Each step is taken for one request, which reads all that came before it from the cache.
    """

    def __init__(self, prompt: str) -> None:
        self.usage: Usage | None = None
        self._read, self._unread = 0, _OWN_INSTRUCTIONS + len(prompt) // CHARS_A_TOKEN

    def take(self, line: str, steps: Sequence[Step]) -> None:
        self._unread += min(len(line) // CHARS_A_TOKEN, _LONGEST_EVENT)
        if any(step.kind in (StepKind.SAY, StepKind.TOOL) for step in steps):
            self.add_request()

    def add_request(self) -> None:
        self.usage = (self.usage or Usage()).plus(Usage(input=self._unread, cached=self._read, output=_REPLY))
        self._read, self._unread = min(self._read + self._unread, _CONTEXT), 0


class Spending:
    """Keeps what an agent has spent so far in the journal, so that it counts even if the runner is killed."""

    def __init__(self, run: Run, reader: Reader, model: str | None, prompt: str, *, has_own_totals: bool) -> None:
        self._run, self._reader, self._model, self._has_own_totals = run, reader, model, has_own_totals
        self._before = self._total = Cost(run.receipt.cost_usd, run.receipt.cost_estimated)
        self.guess = Guess(prompt)

    @property
    def is_over(self) -> bool:
        return self._run.allowance is not None and (self._total.usd or 0) > self._run.allowance

    def take(self, line: str, steps: Sequence[Step]) -> None:
        self.guess.take(line, steps)
        run, answer = self._run, self._reader.answer(None, "")
        if not self._has_own_totals and (answer.tokens or answer.cost_usd):
            return
        answer.model, answer.guessed = answer.model or self._model, self.guess.usage
        left = None if run.allowance is None else run.allowance - (self._before.usd or 0)
        total = self._before.plus(_cost_so_far(answer, left))
        if total != self._total:
            self._total = total
            if outcome := run.workspace.journal.read(run.id):
                outcome.receipt.cost_usd, outcome.receipt.cost_estimated = total
                run.workspace.journal.write(outcome)
