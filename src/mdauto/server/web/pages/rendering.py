"""The dashboard's responses: rendered templates, redirects and error pages."""

from http import HTTPStatus
from pathlib import Path
from urllib.parse import quote

from fastapi import Request, Response
from fastapi.responses import HTMLResponse, RedirectResponse
from jinja2 import Environment, FileSystemLoader, StrictUndefined

from mdauto import markup
from mdauto.health.codes import Shown, where_shown
from mdauto.server.web.access import form_token
from mdauto.server.web.pages import diffs, formatting, untrusted
from mdauto.server.web.pages.kept_form import kept_form
from mdauto.server.web.pages.way_back import way_back
from mdauto.workspace.record.receipt import digest

# A redirect names what was done in a cookie, which the page that it leads to uses up. So no link can make a page claim
# an outcome, and a reload or a bookmark does not repeat one.
_DONE_COOKIE, _DONE_SECONDS = "auto-done", 60
_DONE = {
    "saved": ("accepted", "Saved. The file is not committed."),
    "approved": ("accepted", "Approved, exactly as it was shown."),
    "created": ("accepted", "Created. The file is not committed, and nothing runs unattended until it is approved."),
    "discarded": ("quiet", "The build is discarded."),
    "unproven": ("error", "It is not approved, since this test run did not complete."),
    "accepted": ("accepted", "Accepted. The changes have landed."),
    "accepted-in-part": ("accepted", "Accepted in part. Those pages have landed, and the rest is turned down."),
    "rejected": ("quiet", "Rejected. No page changed."),
    "undone": ("accepted", "Undone. The pages are changed back, and later edits are kept."),
    "sent": ("accepted", "The actions were carried out."),
    "not-through": ("error", "Not all of the actions got through."),
    "not-yet": ("warning", "Not all of the actions are done. The rest go as soon as they may, or are held below."),
    "dropped": ("quiet", "Dropped. Nothing more is sent."),
}
_HEADINGS = {401: "Log in", 403: "Not allowed", 404: "Not found", 500: "Something went wrong"}

_templates = Environment(
    loader=FileSystemLoader(Path(__file__).with_name("templates")),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {
    "advice": formatting.advice,
    "counted": markup.counted,
    "day_name": formatting.day_name,
    "diff_files": diffs.files_of,
    "duration": formatting.duration,
    "elapsed": formatting.elapsed,
    "moment": formatting.moment,
    "money": formatting.money,
    "printable": markup.printable,
    "quoted": lambda path: quote(path, errors="surrogateescape"),
    "relative": formatting.relative,
    "segment": lambda name: quote(name, safe="", errors="replace"),
    "sentence": formatting.sentence,
    "some": markup.some,
    "without_colours": untrusted.without_colours,
}
_templates.globals["kept_form"] = kept_form
_templates.globals |= {"Shown": Shown, "where_shown": where_shown}


def page(request: Request, template: str, status: int = HTTPStatus.OK, /, **shown: object) -> Response:
    """Render a template, adding the viewer, the CSRF token and the message of the last redirect."""
    key, _, place = request.cookies.get(_DONE_COOKIE, "").partition(".")
    done = _DONE.get(key) if place == _place(request.scope["path"]) and status == HTTPStatus.OK else None
    formatting.ZONE.set(request.state.workspace.zone_name if hasattr(request.state, "caller") else None)
    html = _templates.get_template(template).render(
        request=request,
        viewer=getattr(request.state, "caller", None),
        csrf=form_token(request) if hasattr(request.state, "caller") else "",
        done=done,
        **shown,
    )
    response = HTMLResponse(html.encode(errors="replace"), status)
    if done:
        response.delete_cookie(_DONE_COOKIE)
    return response


def _place(path: str) -> str:
    return digest(path.encode(errors="replace"))[:16]


def redirect(*segments: str, done: str | None = None) -> Response:
    """Redirect to a path after a change, so that reloading does not repeat it. `done` is a key of `_DONE`."""
    path = "/".join(quote(segment, safe="", errors="replace") for segment in segments)
    response = RedirectResponse(f"/{path}", HTTPStatus.SEE_OTHER)
    if done:
        response.set_cookie(_DONE_COOKIE, f"{done}.{_place('/' + '/'.join(segments))}", _DONE_SECONDS, httponly=True)
    return response


def error_page(request: Request, status: int, message: str, fix: str) -> Response:
    message = "There is no page at this address." if message == "Not Found." else message
    heading = _HEADINGS.get(status, "That could not be done")
    back = way_back(request)
    return page(request, "error.html", status, status=status, heading=heading, message=message, fix=fix, back=back)
