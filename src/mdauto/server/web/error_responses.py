"""The responses to errors: JSON for the API, and a page elsewhere."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException

from mdauto.errors import AutoError, InvalidFile
from mdauto.server.service import Conflict, Forbidden, NotFound, TooLarge, Unauthenticated
from mdauto.server.web.access import is_api
from mdauto.server.web.models import AsciiJSON
from mdauto.server.web.pages.rendering import error_page

_STATUSES = {Unauthenticated: 401, Forbidden: 403, NotFound: 404, Conflict: 409, TooLarge: 413, InvalidFile: 422}


def response_to(request: Request, error: Exception) -> Response:
    """Return the response to any error, with the status that its class stands for."""
    headers: dict[str, str] = {}
    if isinstance(error, AutoError):
        status, refusal = _STATUSES.get(type(error), 400), error
    elif isinstance(error, HTTPException):
        status, refusal, headers = error.status_code, AutoError(f"{error.detail}."), dict(error.headers or {})
    elif isinstance(error, RequestValidationError):
        faults = [f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}." for fault in error.errors()[:20]]
        status, refusal = 422, AutoError(" ".join(faults))
        if any(fault["type"] == "json_invalid" for fault in error.errors()):
            refusal = AutoError("The body is not valid JSON.", "Send one JSON object.")
    else:
        status, refusal = 500, AutoError("mdauto met a fault of its own.", "The output of `auto serve` says where.")
    if is_api(request):
        response: Response = AsciiJSON(refusal.to_json(), status)
    else:
        response = error_page(request, status, refusal.message.encode(errors="replace").decode(), refusal.fix)
    response.headers.update(headers | ({"WWW-Authenticate": "Bearer"} if status == 401 else {}))
    return response


def install(app: FastAPI) -> None:
    """Make `response_to` answer each error that a route raises."""
    for kind in (AutoError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, response_to)
