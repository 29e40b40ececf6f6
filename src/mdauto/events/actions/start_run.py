"""The steps that start a run: a rule's own task, `run` and `continue`. All go through the one pipeline."""

import re

from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.events import triggers, trust
from mdauto.events.actions.base import ActionContext, render_for_an_agent
from mdauto.events.obstacles import obstacle_to
from mdauto.run import pipeline
from mdauto.run.execute import conversation
from mdauto.run.request import RunRequest
from mdauto.run.skips import Skip
from mdauto.vocabulary import Reason, RunTrigger, Status
from mdauto.workspace.db.events import Event
from mdauto.workspace.record.receipt import Receipt

PLACEHOLDERS = {
    "run": {key: f"<run.{key}>" for key in ("id", "slug", "status", "summary", "report", "changed", "output")}
}
_MAX_IDLE_CONTINUES = 3
_GITHUB_URL = r"(?i)https?://(?:www\.)?github\.com/([\w-]+/[\w.-]+)"


def because(events: list[Event], rule: str | None = None) -> str:
    """Return the sentence in which a run says what started it."""
    more = len(events) - 1
    followed = f", and {more:,} more {'event' if more == 1 else 'events'} followed" if more else ""
    return f"Because {triggers.describe_event(events[0])}{followed}{f', which fired the rule {rule}' if rule else ''}."


def run(context: ActionContext, slug: str) -> Receipt:
    why = because(context.events, None if slug == context.rule.slug else context.rule.slug)
    return _start(context, RunRequest(slug, key=context.firing.key, because=why))


def continue_run(context: ActionContext, message: str) -> Receipt:
    """Send a message into a run's conversation, unless the last few changed no page."""
    workspace, key = context.workspace, f"{context.firing.key}:continue"
    workspace.history.refresh()
    earlier = workspace.history.find(context.run_id)
    conversation.require_continuable(workspace, earlier)
    last = workspace.history.landed(
        slug=earlier.slug, session=earlier.session, other_key_than=key, limit=_MAX_IDLE_CONTINUES
    )
    idle = [each for each in last if (each.key or "").endswith(":continue") and each.status != Status.PROMOTED]
    if len(idle) == _MAX_IDLE_CONTINUES:
        message = f"{_MAX_IDLE_CONTINUES} `continue`s in a row changed no page, so {earlier.slug} is left alone."
        raise AutoError(message, f"Read `auto show {last[0].run}`.")
    text, why = render_for_an_agent(message, context.fields), because(context.events, context.rule.slug)
    return _start(context, RunRequest(earlier.slug, key=key, because=why, follows=earlier, message=text))


def _start(context: ActionContext, request: RunRequest) -> Receipt:
    outside = [event for event in context.events if trust.is_from_outside(event)]
    events = tuple(event.to_json() for event in context.events)
    request = request._replace(trigger=RunTrigger.EVENT, events=events, outside_text=bool(outside))

    def gate(contract: Contract) -> RunRequest:
        if obstacle := obstacle_to(context.workspace, contract):
            raise Skip(Reason(obstacle.verdict), f"{contract.slug}: {obstacle.why}", recorded=False)
        return request._replace(repos=_repos_named(contract, outside))

    return pipeline.run(context.workspace, request, context.observer, gate)


def _repos_named(contract: Contract, messages: list[Event]) -> tuple[int, ...] | None:
    """Return the indexes of the contract's `repos` that a GitHub URL in a message names. A message can add none."""
    text = " ".join(f"{each.fields['subject']} {each.fields['body']} {each.fields.get('url', '')}" for each in messages)
    named = {name.lower().rstrip(".").removesuffix(".git") for name in re.findall(_GITHUB_URL, text)}
    urls = [repo if isinstance(repo, str) else repo.url for repo in contract.repos]
    owned = ["/".join(re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))[-2:]) for url in urls]
    return tuple(number for number, name in enumerate(owned) if name in named) or None
