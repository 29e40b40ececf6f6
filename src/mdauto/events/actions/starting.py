"""The steps that start a run: a rule's own task, `run` and `continue`. All go through the one pipeline."""

import re

from mdauto.contract.model import Contract
from mdauto.errors import AutoError
from mdauto.events import actions, routing, trust
from mdauto.events.actions import ActionContext
from mdauto.run import pipeline
from mdauto.run.execute import conversation
from mdauto.run.request import RunRequest
from mdauto.run.skips import Skip
from mdauto.vocabulary import Reason, RunTrigger, Status
from mdauto.workspace.db.events import Event
from mdauto.workspace.record.receipt import Receipt

_CONTINUES_WITHOUT_PROGRESS = 3
_GITHUB_URL = r"(?i)https?://(?:www\.)?github\.com/([\w-]+/[\w.-]+)"


def because(events: list[Event], rule: str | None = None) -> str:
    more = len(events) - 1
    followed = f", and {more:,} more {'event' if more == 1 else 'events'} followed" if more else ""
    return f"Because {events[0].in_words()}{followed}{f', which fired the rule {rule}' if rule else ''}."


def run(context: ActionContext, slug: str) -> Receipt:
    why = because(context.events, None if slug == context.rule.slug else context.rule.slug)
    return _start(context, RunRequest(slug, key=context.firing.key, because=why))


def follow_up(context: ActionContext, message: str) -> Receipt:
    workspace, key = context.workspace, f"{context.firing.key}:continue"
    workspace.history.refresh()
    earlier = workspace.history.find(context.run_id)
    conversation.require_continuable(workspace, earlier)
    last = workspace.history.landed(
        slug=earlier.slug, session=earlier.session, other_key_than=key, limit=_CONTINUES_WITHOUT_PROGRESS
    )
    idle = [each for each in last if (each.key or "").endswith(":continue") and each.status != Status.PROMOTED]
    if len(idle) == _CONTINUES_WITHOUT_PROGRESS:
        message = (
            f"{_CONTINUES_WITHOUT_PROGRESS} `continue`s in a row changed no page, so {earlier.slug} is left alone."
        )
        raise AutoError(message, f"Read `auto show {last[0].run}`.")
    text, why = actions.for_an_agent(message, context.fields), because(context.events, context.rule.slug)
    return _start(context, RunRequest(earlier.slug, key=key, because=why, follows=earlier, message=text))


def _start(context: ActionContext, request: RunRequest) -> Receipt:
    outside = [event for event in context.events if trust.is_from_outside(event)]
    events = tuple(event.to_json() for event in context.events)
    request = request._replace(trigger=RunTrigger.EVENT, events=events, outside_text=bool(outside))

    def gate(contract: Contract) -> RunRequest:
        if found := routing.obstacle(context.workspace, contract):
            raise Skip(Reason(found.verdict), f"{contract.slug}: {found.why}", recorded=False)
        return request._replace(repos=_repos_named(contract, outside))

    return pipeline.run(context.workspace, request, context.observer, gate)


def _repos_named(contract: Contract, messages: list[Event]) -> tuple[int, ...] | None:
    """A GitHub URL in a message picks among the contract's `repos`. It can never add one."""
    text = " ".join(f"{each.fields['subject']} {each.fields['body']} {each.fields.get('url', '')}" for each in messages)
    named = {name.lower().rstrip(".").removesuffix(".git") for name in re.findall(_GITHUB_URL, text)}
    urls = [repo if isinstance(repo, str) else repo.url for repo in contract.repos]
    owned = ["/".join(re.split("[/:]", url.lower().rstrip("/").removesuffix(".git"))[-2:]) for url in urls]
    return tuple(number for number, name in enumerate(owned) if name in named) or None
