"""Creating an automation from a template or a few fields, which needs no agent."""

from collections.abc import Mapping, Sequence

from mdauto.authoring import new
from mdauto.authoring.templates import answers, catalogue, filling
from mdauto.authoring.templates.catalogue import Template
from mdauto.errors import AutoError
from mdauto.run.maintenance import index
from mdauto.server.service import automations
from mdauto.server.service.caller import Caller, require_change
from mdauto.server.service.errors import NotFound
from mdauto.workspace.workspace import Workspace


def list_templates(caller: Caller) -> list[Template]:
    require_change(caller)
    return [catalogue.load(name) for name in catalogue.names()]


def get_template(caller: Caller, name: str) -> Template:
    require_change(caller)
    if name not in catalogue.names():
        raise NotFound(f"There is no template {name[:100]!r}.")
    return catalogue.load(name)


def from_template(
    workspace: Workspace, caller: Caller, name: str, slug: str, schedule: str, given: Mapping[str, Sequence[str]]
) -> str:
    """Write a template's contract with the answers to its questions, and return the slug."""
    template = get_template(caller, name)
    for question in template.questions:
        if question.default is None and not any(map(str.strip, given.get(question.name, ()))):
            raise AutoError(f"This needs an answer: {question.ask}")
    settings = [f"{question}={answer}" for question, typed in given.items() for answer in typed]
    slug, keys = new.checked_slug(slug), {"schedule": schedule} if schedule else {}
    draft = filling.draft(workspace, template, slug, answers.gather(template, settings, None), keys)
    return _create(workspace, caller, draft)


def from_fields(
    workspace: Workspace, caller: Caller, slug: str, schedule: str, targets: Sequence[str], task: str, command: str
) -> str:
    """Write a contract with a task for an agent, or with a command, and return the slug."""
    require_change(caller)
    if not (task or command):
        raise AutoError("It has nothing to do.", "Describe a task, or give a command.")
    draft = new.blank(workspace, new.checked_slug(slug), schedule=schedule or "on-demand", targets=targets, run=command)
    return _create(workspace, caller, draft._replace(body=f"{task}\n") if task else draft)


def _create(workspace: Workspace, caller: Caller, draft: new.Draft) -> str:
    if not caller.sees_everything:
        draft = draft._replace(keys={**draft.keys, "author": caller.name})
    automations.create_automation(workspace, caller, draft.slug, new.text_of(draft))
    index.keep_listed(workspace)
    return draft.slug
