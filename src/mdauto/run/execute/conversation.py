"""Agent conversations that span runs. They live on one machine, and in one checkout path."""

from collections.abc import Mapping
from typing import Any

from mdauto import files, markup
from mdauto.contract.agents import agent_name
from mdauto.errors import AutoError
from mdauto.integrations.agents.answer import Answer
from mdauto.run import access, held
from mdauto.run.choose import Agent
from mdauto.run.execute import prompt
from mdauto.run.run import Run
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.db import conversations
from mdauto.workspace.db.conversations import AgentSession
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.scratch.checkout import Checkout
from mdauto.workspace.workspace import Workspace

_RESET = (
    "- The folder was reset after your last turn, and shows the workspace as it is now. "
    "Any earlier change of yours that you do not find there did not land.\n"
)


def kept(workspace: Workspace, slug: str, session: str | None) -> AgentSession | None:
    return conversations.SESSIONS.get(workspace.database, f"{slug}/{session}") if session else None


def require_continuable(workspace: Workspace, receipt: Receipt) -> None:
    if not kept(workspace, receipt.slug, receipt.session):
        cause = "left no conversation to continue"
        cause += ": it took place in another clone" if receipt.session else ""
        raise AutoError(f"The run {receipt.run} {cause}.", f"Start afresh with `auto run {receipt.slug}`.")


class Conversation:
    """The conversation that a run starts or continues, with the agent and checkout that it belongs to."""

    def __init__(self, run: Run) -> None:
        self._run = run
        request = run.request
        # A trial must not change what the standing conversation remembers.
        self._standing = run.contract.resume and not (
            request.follows or request.comparison or request.dry_run or request.test
        )
        self.session: str | None = request.follows.session if request.follows else None
        if self._standing and not request.new_conversation:
            self.session = conversations.STANDING.get(run.workspace.database, run.contract.slug)
        self._kept = kept(run.workspace, run.contract.slug, self.session) or AgentSession()
        self.agent: str | None = self._kept.get("agent")
        self.checkout: str | None = self._kept.get("checkout") or (
            f"for-{run.contract.slug}" if self._standing else None
        )
        wanted = [agent_name(request.agent)] if request.agent else run.contract.agents if self._standing else ()
        if self.agent and wanted and self.agent not in wanted:
            message = f"Its conversation is with {self.agent}, not {' or '.join(wanted)}."
            raise AutoError(message, self._how_to_start_anew)

    @property
    def _how_to_start_anew(self) -> str:
        flag = " --new-conversation" if self._run.contract.resume else ""
        return f"To start a new conversation, run `auto run {self._run.contract.slug}{flag}`."

    def require_able(self, agent: Agent) -> None:
        if self._standing and agent.adapter is None:
            message = f"`resume` is set, but {agent.name} is a plain command, which keeps no conversation."
            raise AutoError(message, f"Remove `resume` from {self._run.contract.path}, or list a built-in agent.")

    def prompt(self, context: Mapping[str, Any], checkout: Checkout, agent: Agent) -> str:
        run, earlier = self._run, self._run.request.follows
        reach = access.rule_for(run.contract, agent.settings)
        if earlier is None:
            return prompt.compose(run.workspace, run.contract, context) + reach + (_RESET if self.session else "")
        if earlier.status == Status.HELD and earlier.decision is None:
            self._restore(earlier, checkout)
        return prompt.follow_up(run.contract, context, run.request.message or "Go on with the task.") + reach + _RESET

    def _restore(self, earlier: Receipt, checkout: Checkout) -> None:
        """Write a held run's changes into the checkout.

        The agent remembers making them, and proposes them again with the rest.
        """
        for page in held.changes(self._run.workspace, earlier):
            try:
                content = merge(page.path, page.base, page.new, files.read(checkout.file(page.path)))
            except Conflict as conflict:
                self._run.note(f"The held change was left out, since {markup.inline(str(conflict))}.")
            else:
                checkout.write(page.path, content)

    def took_place(self, agent: Agent, answer: Answer, checkout: Checkout) -> None:
        """Keep what is needed to go on, and reduce the conversation's totals to this invocation's."""
        run, database = self._run, self._run.workspace.database
        if self.session and answer.failure and answer.failure.reason == Reason.CONFIG:
            run.note(f"The conversation could not be continued. {self._how_to_start_anew}")
        if not answer.session or agent.adapter is None:
            return
        now = AgentSession(agent=agent.name, checkout=checkout.name)
        if "cost_usd" in agent.adapter.cumulative:
            now["cost_usd"] = answer.cost_usd or self._kept.get("cost_usd")
            if self.session and answer.cost_usd is not None:
                answer.cost_usd = _since(self._kept.get("cost_usd") or 0, answer.cost_usd)
        if "tokens" in agent.adapter.cumulative:
            before = self._kept.get("tokens") or {}
            now["tokens"] = answer.tokens or before
            if self.session and answer.tokens:
                answer.tokens = {kind: int(_since(before.get(kind, 0), n)) for kind, n in answer.tokens.items()}
        conversations.SESSIONS.set(database, now, f"{run.contract.slug}/{answer.session}")
        if self.session:
            self._kept = now
        elif self._standing and not answer.failure:
            conversations.STANDING.set(database, answer.session, run.contract.slug)
            news = f"This run started a new conversation with {agent.name}, which later runs here continue."
            run.note(news)
            run.observer.tell(news)


def _since(before: float, total: float) -> float:
    return round(total - before, 6) if total >= before else total
