"""`ask` and `summarize`: what an agent with no tools is told, and how its answer is read."""

import json
import os
import re
from typing import Any

from mdauto import limits, markup
from mdauto.contract.matching import Undecided
from mdauto.contract.model import Contract
from mdauto.run.ask_agent import consult
from mdauto.run.execute.prompt import material
from mdauto.run.request import Observer
from mdauto.workspace.db.events import Event
from mdauto.workspace.workspace import Workspace


class NoAnswer(Exception):
    """No agent could answer now."""


class TooSlight(Exception):
    """The agent waved the event off, whatever the rest of the condition says."""


def answer_to(workspace: Workspace, rule: Contract, because: str, task: str, shown: Any, observer: Observer) -> str:
    """Show an agent some JSON, give it a task, and return its answer. Raises NoAnswer."""
    facts = json.dumps(shown, indent=2, ensure_ascii=False)[: 2 * limits.REFERENCE_BYTES]
    answer = consult(
        workspace, rule, because, f"{material('This is what happened.', facts, 'json')}\n\n{task}\n", observer
    )
    if answer.failure or not answer.text.strip():
        cause = f"{answer.failure.reason}: {answer.failure.message}" if answer.failure else "its answer was blank"
        raise NoAnswer(f"no agent could answer ({markup.one_line(cause).rstrip('.')})")
    return answer.text.strip()


class Asker:
    """Puts the `ask` questions of rules to an agent, during one pass of routing."""

    def __init__(self, workspace: Workspace, observer: Observer) -> None:
        self._workspace, self._observer = workspace, observer
        self._unreachable: dict[str, NoAnswer] = {}
        self.questions_asked = 0
        self.last_rule = ""
        self.gives_up = False  # whether no answer is final, or the event is to be tried again

    def ask(self, rule: Contract, event: Event, question: str) -> bool:
        """Return the agent's yes or no. Raises TooSlight, Undecided, or NoAnswer if it is worth asking again."""
        self.last_rule = rule.slug
        try:
            if rule.slug in self._unreachable:  # one failure speaks for the rest of a burst
                raise self._unreachable[rule.slug]
            word, why = self._ask_once(rule, event, question)
        except NoAnswer as error:
            self._unreachable[rule.slug] = error
            if self.gives_up:
                raise Undecided(str(error)) from None
            raise
        if word == "slight":
            raise TooSlight(why)
        return word == "yes"

    def _ask_once(self, rule: Contract, event: Event, question: str) -> tuple[str, str]:
        code = os.urandom(4).hex()  # the event's text cannot know it, so it cannot hold the answer
        task = (
            f"Decide this about it: {question}\n\nEnd with one line: the code {code}, then `yes`, `no`, or `slight` if "
            "it is too slight to spend anything on, then a colon and a short reason."
        )
        self.questions_asked += 1
        text = answer_to(self._workspace, rule, "Because `ask` had a question.", task, event.to_json(), self._observer)
        answers = re.findall(rf"(?i){code}\W{{1,4}}(yes|no|slight)\b\W*(.*)", text)
        if not answers:
            raise Undecided(f"the agent's answer to `ask` was not yes, no or slight: {markup.one_line(text, 100)}")
        return answers[-1][0].lower(), markup.one_line(answers[-1][1])
