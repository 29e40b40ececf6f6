"""Authentication and sessions. A route declares `caller: CurrentCaller` and `workspace: CurrentWorkspace`.

`CurrentCaller` also refuses a change by a session that lacks the CSRF token, so a form only has to carry
`form_token(request)` in its field `csrf`. `POST /logout` ends a session.
"""

import hmac
import secrets
from typing import Annotated
from urllib.parse import parse_qsl

from fastapi import APIRouter, Depends, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from fastapi.security import HTTPAuthorizationCredentials, HTTPBearer

from mdauto.server.service import Caller, Forbidden, Unauthenticated, tokens
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

API = "/v1"
router = APIRouter(include_in_schema=False)
_Bearer = Annotated[HTTPAuthorizationCredentials | None, Depends(HTTPBearer(auto_error=False))]


def is_api(request: Request) -> bool:
    return f"{request.scope['path']}/".startswith(f"{API}/")


def current_workspace(request: Request) -> Workspace:
    """Return a new Workspace for each request, so that it sees the files as they are."""
    workspace = request.state.workspace = Workspace(request.app.state.root)
    return workspace


CurrentWorkspace = Annotated[Workspace, Depends(current_workspace)]


async def current_caller(request: Request, workspace: CurrentWorkspace, bearer: _Bearer) -> Caller:
    """Return the caller of a bearer token, or else of the session cookie, and keep it in `request.state.caller`."""
    if bearer:
        request.state.caller = await run_in_threadpool(tokens.caller_of_token, workspace, bearer.credentials)
    else:
        try:
            request.state.caller = await run_in_threadpool(tokens.caller_of_session, workspace, _session(request))
            if request.method not in ("GET", "HEAD"):
                await _require_csrf_token(request)
        except (Unauthenticated, Forbidden):
            request.state.login_has_ended = True
            raise
    caller: Caller = request.state.caller
    return caller._replace(is_person=False) if is_api(request) else caller


CurrentCaller = Annotated[Caller, Depends(current_caller)]


def csrf_token(request: Request) -> str:
    """Return the value for the header `X-CSRF-Token`. Only this session's cookie gives it."""
    return hmac.new(_session(request).encode(errors="replace"), b"csrf", "sha256").hexdigest()


def form_token(request: Request) -> str:
    """Return the value for the field `csrf` of one page's forms: the CSRF token, and a part that no other page has."""
    return f"{csrf_token(request)}.{secrets.token_hex(8)}"


def form_of(request: Request) -> list[tuple[str, str]]:
    """Return the fields of a form that was posted to a page, if the request has passed the guard."""
    is_form = request.headers.get("content-type", "").startswith("application/x-www-form-urlencoded")
    if request.method != "POST" or not is_form or is_api(request):
        return []
    return parse_qsl(getattr(request.state, "body", b"").decode(errors="replace"), keep_blank_values=True)


def is_from_a_page(request: Request) -> bool:
    """Return whether the request is a form with a `form_token` of this session."""
    given = dict(form_of(request)).get("csrf", "")
    return "." in given and _is_the_sessions(request, given)


def _is_the_sessions(request: Request, given: str) -> bool:
    return hmac.compare_digest(given.partition(".")[0].encode(errors="replace"), csrf_token(request).encode())


async def _require_csrf_token(request: Request) -> None:
    given = request.headers.get("x-csrf-token") or (await request.form()).get("csrf")
    if not (isinstance(given, str) and _is_the_sessions(request, given)):
        raise Forbidden("This form is not from your current session.", "Check it, and send it again.")


def _cookie_name(request: Request) -> str:
    """Return the session cookie's name. Each workspace has its own, since browsers share cookies among ports."""
    return f"auto-session-{digest(bytes(request.app.state.root))[:8]}"


def _session(request: Request) -> str:
    return request.cookies.get(_cookie_name(request), "")


@router.get("/login")
def log_in(request: Request, workspace: CurrentWorkspace, token: str = "") -> Response:
    """Open a session and redirect, which takes the token out of the address bar."""
    response = RedirectResponse("/", 303)
    response.set_cookie(
        _cookie_name(request),
        tokens.open_session(workspace, token),
        max_age=tokens.SESSION_SECONDS,
        httponly=True,
        samesite="lax",  # `strict` would drop it on a link that is opened from another site
        secure=request.url.scheme == "https",
    )
    return response


@router.get("/alive", dependencies=[Depends(current_caller)])
def alive() -> Response:
    """Tell an open page that the server is there, and that its login holds."""
    return Response(status_code=204)


@router.post("/logout", dependencies=[Depends(current_caller)])
def log_out(request: Request, workspace: CurrentWorkspace) -> Response:
    tokens.close_session(workspace, _session(request))
    response = RedirectResponse("/", 303)
    response.delete_cookie(_cookie_name(request))
    return response
