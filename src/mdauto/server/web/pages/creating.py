"""The pages that create an automation: the choice of a way, a template's questions, and the blank form."""

from collections.abc import Callable, Mapping
from http import HTTPStatus

from fastapi import APIRouter, Request, Response

from mdauto.errors import AutoError
from mdauto.server.service import Caller, Forbidden, building, creating
from mdauto.server.service.caller import require_change
from mdauto.server.web.access import CurrentCaller, CurrentWorkspace, form_of
from mdauto.server.web.pages.rendering import page, redirect
from mdauto.workspace.workspace import Workspace

router = APIRouter(prefix="/new")


def choices_page(
    request: Request, workspace: Workspace, caller: Caller, typed: Mapping[str, str], refusal: AutoError | None
) -> Response:
    """Return the page with every way to create an automation, and with the builds so far."""
    return page(
        request,
        "new.html",
        HTTPStatus.UNPROCESSABLE_ENTITY if refusal else HTTPStatus.OK,
        templates=creating.list_templates(caller),
        agents=building.list_agents(workspace, caller) if caller.may_decide else [],
        builds=building.list_builds(workspace, caller) if caller.may_decide else [],
        typed=typed,
        refusal=refusal,
    )


@router.get("")
def choose(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller) -> Response:
    return choices_page(request, workspace, caller, {}, None)


@router.get("/blank")
def ask_fields(request: Request, caller: CurrentCaller) -> Response:
    require_change(caller)
    return page(request, "create.html", template=None, typed={}, refusal=None)


@router.post("/blank")
def create_from_fields(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller) -> Response:
    typed = _typed(request)
    slug, schedule, targets, task, command = (
        typed.get(name, "") for name in ("slug", "schedule", "targets", "task", "command")
    )
    return _created(
        request, None, lambda: creating.from_fields(workspace, caller, slug, schedule, _lines(targets), task, command)
    )


@router.get("/templates/{name}")
def ask_questions(request: Request, caller: CurrentCaller, name: str) -> Response:
    template = creating.get_template(caller, name)
    return page(request, "create.html", template=template, typed={"slug": name}, refusal=None)


@router.post("/templates/{name}")
def create_from_template(request: Request, workspace: CurrentWorkspace, caller: CurrentCaller, name: str) -> Response:
    template, typed = creating.get_template(caller, name), _typed(request)
    given = {each.name: _lines(typed.get(f"set_{each.name}", "")) for each in template.questions}
    slug, schedule = typed.get("slug", ""), typed.get("schedule", "")
    return _created(request, template, lambda: creating.from_template(workspace, caller, name, slug, schedule, given))


def _typed(request: Request) -> dict[str, str]:
    return {name: value.replace("\r\n", "\n").strip() for name, value in form_of(request)}


def _lines(text: str) -> list[str]:
    return list(filter(None, map(str.strip, text.splitlines())))


def _created(request: Request, template: object, create: Callable[[], str]) -> Response:
    """Go to the automation that `create` writes, or give the form back with why it was refused."""
    try:
        return redirect("automations", create(), done="created")
    except Forbidden:
        raise
    except AutoError as refusal:
        status = HTTPStatus.UNPROCESSABLE_ENTITY
        return page(request, "create.html", status, template=template, typed=_typed(request), refusal=refusal)
