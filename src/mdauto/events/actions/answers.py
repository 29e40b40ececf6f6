"""The `reply` and `comment` actions, which answer an event's sender."""

from mdauto.contract import template
from mdauto.contract.agents import SCRIPT_AGENT
from mdauto.errors import AutoError
from mdauto.events import ask_agent, trust
from mdauto.events.actions import on_channel
from mdauto.events.actions.base import ActionContext, Fields, Preview, render_for_an_agent
from mdauto.workspace.db.events import Event
from mdauto.workspace.db.firings import Action, Firing, FiringState, name_of

Answer = str | dict[str, str]  # a template, `{agent: instruction}`, or `{exact: text}` once it is held for review
_WRITTEN_BY_A_RUN = ("run", "run.summary", "run.report", "run.metrics")


def reply(context: ActionContext, answer: Answer) -> None:
    on_channel.act_on_item(context, "reply", {"text": _text(answer, context.fields)})


def comment(context: ActionContext, answer: Answer) -> None:
    on_channel.act_on_item(context, "comment", {"text": _text(answer, context.fields)})


def preview(answer: Answer, event: Event, fields: Fields) -> Preview:
    return on_channel.preview_on_item(_text(answer, fields), event, fields)


def _text(answer: Answer, fields: Fields) -> str:
    if isinstance(answer, str):
        return template.render(answer, fields)
    return answer["exact"] if "exact" in answer else f"<what an agent writes: {answer['agent']}>"


def may_answer(context: ActionContext) -> bool:
    """Return whether the sender is a person who is still trusted. Answering a machine is how mail loops start."""
    event = context.events[0]
    is_from_a_machine = event.fields["automatic"] or event.fields.get("direction") == "outgoing"
    return not (is_from_a_machine or trust.why_untrusted(context.workspace, event))


def hold_for_review(context: ActionContext, action: Action) -> Firing | None:
    """Return a held firing with the answer's exact text if an agent's words are in it, else None."""
    name = name_of(action)
    answer = action[name]
    if isinstance(answer, dict) and "exact" not in answer:
        text = _written_by_an_agent(context, answer["agent"])
    elif isinstance(answer, str) and _quotes_an_agent(context, answer):
        text = template.render(answer, context.fields)
    else:
        return None
    fixed = action | {name: {"exact": text}}
    held = context.firing.split_off(FiringState.HELD, [fixed], "An agent wrote this, so it waits for you.")
    held.released = False
    return held


def _quotes_an_agent(context: ActionContext, answer: str) -> bool:
    """Return whether a template holds an agent's words that nobody has read. Accepting a run approves its words."""
    named = {".".join(name.split(".")[:2]) for name in template.fields_in(answer)}
    is_unread = context.firing.results.get("run", {}).get("agent") != SCRIPT_AGENT and not context.firing.released
    return "summary" in named or (is_unread and bool(named.intersection(_WRITTEN_BY_A_RUN)))


def _written_by_an_agent(context: ActionContext, instruction: str) -> str:
    task = "Write the answer to its sender, in plain text, and give that alone. "
    task += render_for_an_agent(instruction, context.fields)
    shown = {"event": context.events[0].to_json(), "run": context.firing.results.get("run")}
    try:
        return ask_agent.answer_to(
            context.workspace, context.rule, "Because an answer was asked for.", task, shown, context.observer
        )
    except ask_agent.NoAnswer as error:
        raise AutoError(f"No answer was written: {error}.") from None
