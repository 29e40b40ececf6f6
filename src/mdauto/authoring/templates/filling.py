"""Turning a template and its answers into a contract."""

import re
from collections.abc import Mapping
from typing import Any

from mdauto.authoring import new
from mdauto.authoring.templates.answers import Answers
from mdauto.authoring.templates.catalogue import Template
from mdauto.workspace.workspace import Workspace

_BLANK = re.compile(r"<([a-z_]+)>")


def create(workspace: Workspace, template: Template, slug: str, answers: Answers, keys: Mapping[str, Any]) -> str:
    """Write a template's contract, and return its path. `keys` replace its own."""
    return new.write(workspace, draft(workspace, template, slug, answers, keys), must_fit_settings=True)


def draft(workspace: Workspace, template: Template, slug: str, answers: Answers, keys: Mapping[str, Any]) -> new.Draft:
    """Return the contract that `create` would write."""
    target = keys.get("wiki_targets", [""])[0]
    own = {
        "slug": [slug],
        "wiki": [workspace.wiki],
        "log": [workspace.log_path],
        "page": [target or workspace.in_wiki(f"{slug}.md")],
        "folder": [target.rstrip("/") or workspace.in_wiki(slug)],
    }
    # Under another slug it is one of several, which the template's title would not tell apart.
    title = template.contract["title"] if slug == template.name else new.title_of(slug)
    filled = {"title": title, "slug": slug} | _filled(template.contract, answers | own) | {"title": title, **keys}
    return new.Draft(slug, filled, _filled(template.body, own), _filled(template.runbook, own))


def _filled(value: Any, answers: Answers) -> Any:
    """Return a value with each `<blank>` replaced by its answer.

    Blanks are filled in parsed data and in one pass, so an answer is never syntax, nor a blank itself. An entry whose
    blank has no answer is left out. In a list, an entry is repeated for each of several answers.
    """
    if isinstance(value, dict):
        return {key: filled for key, item in value.items() if (filled := _filled(item, answers)) not in ("", [], {})}
    if isinstance(value, list):
        return [each for item in value for each in _repeated(item, answers)]
    if isinstance(value, str):
        return _BLANK.sub(lambda blank: "\n".join(answers.get(blank[1], [blank[0]])), value)
    return value


def _repeated(item: Any, answers: Answers) -> list[Any]:
    blank = _BLANK.search(item) if isinstance(item, str) else None
    if blank and blank[1] in answers:
        return [_filled(item, answers | {blank[1]: [answer]}) for answer in answers[blank[1]]]
    return [_filled(item, answers)]
