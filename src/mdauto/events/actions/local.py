"""The actions whose result stays on this machine: `note`, `organize` and `summarize`."""

import json
from typing import Any

from mdauto import markup
from mdauto.contract import template
from mdauto.errors import AutoError
from mdauto.events import ask_agent
from mdauto.events.actions.base import MAX_TEXT, ActionContext, Fields, Preview, render_for_an_agent
from mdauto.workspace.db import labels, notes
from mdauto.workspace.db.events import Event


def note(context: ActionContext, text: str) -> None:
    key = f"{context.firing.id} {context.firing.step}"
    notes.add(context.workspace.database, key, context.rule.slug, template.render(text, context.fields)[:MAX_TEXT])


def organize(context: ActionContext, asked: dict[str, Any]) -> None:
    database, run = context.workspace.database, context.run_id
    with database.transaction():
        given = labels.get(database, run)
        if "title" in asked:
            given["title"] = markup.one_line(template.render(asked["title"], context.fields))
        given["tags"] = sorted({*given["tags"], *asked.get("tag", ())})
        given["colour"] = asked.get("colour", given["colour"])
        given["archived"] = asked.get("archive", given["archived"])
        labels.save(database, run, given)


def preview_organize(asked: dict[str, Any], _: Event, fields: Fields) -> Preview:
    return {"text": json.dumps(template.render_data(asked, fields), ensure_ascii=False)}


def summarize(context: ActionContext, instruction: str) -> None:
    task = f"Sum it up, and answer with the summary alone. {render_for_an_agent(instruction, context.fields)}"
    shown = {"run": context.firing.results.get("run"), "events": [event.to_json() for event in context.events]}
    try:
        text = ask_agent.answer_to(
            context.workspace, context.rule, "Because of `summarize`.", task, shown, context.observer
        )
    except ask_agent.NoAnswer as error:
        raise AutoError(f"There is no summary: {error}.") from None
    context.firing.results["summary"] = text[:MAX_TEXT]
