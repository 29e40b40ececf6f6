"""Building a request in which an event's text is only ever data."""

import json
import re
from base64 import b64encode
from collections.abc import Callable, Mapping
from typing import Any
from urllib.parse import quote

from mdauto.contract.template import as_text, render, render_data
from mdauto.contract.url_template import check_url_template, has_dot_segment
from mdauto.integrations.http.calls import Call, HttpFailed
from mdauto.integrations.masking import Mask
from mdauto.markup import one_line

_TOKEN = re.compile(r"[A-Za-z0-9!#$%&'*+.^_`|~-]+")
_CONTROLS = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029]+")
_FRAMING_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "upgrade")


def prepare(
    action: Mapping[str, Any], fields: Mapping[str, Any], secret: Callable[[str], str], mask: Mask | None = None
) -> Call:
    """Return the request for an `http` action, with the body's fields masked. Raises HttpFailed if none is safe."""
    url = _filled_url(action["url"], fields)
    headers: dict[str, str] = {}
    for name, template in (action.get("headers") or {}).items():
        _set_header(headers, name, _CONTROLS.sub(" ", render(as_text(template), fields)))
    for name, value in _credentials(action, secret).items():
        _set_header(headers, name, value)
    stated_type = next((value for name, value in headers.items() if name.lower() == "content-type"), None)
    body, usual_type = _body(action, (Mask() if mask is None else mask).data(dict(fields)), stated_type or "")
    if body is not None and stated_type is None:
        headers["Content-Type"] = usual_type
    method = str(action.get("method") or ("GET" if body is None else "POST")).upper()
    if not _TOKEN.fullmatch(method):
        raise HttpFailed(f"`{one_line(method, 40)}` is not an HTTP method.", "Use GET, POST, PUT, PATCH or DELETE.")
    return Call(method, url, headers, body)


def _filled_url(template: str, fields: Mapping[str, Any]) -> str:
    try:
        check_url_template(template)
    except ValueError as error:
        raise HttpFailed(f"The request was not sent: {error}.") from None
    url = render(template, fields, _percent_encoded)
    # Encoding the dots would not help: servers decode them before they walk the path.
    if has_dot_segment(url):
        raise HttpFailed("A field would put `.` or `..` in the URL's path.", "Move the field to the query or the body.")
    return url


def _percent_encoded(text: str) -> str:
    return quote(text, safe="", errors="replace")


def _set_header(headers: dict[str, str], name: str, value: str) -> None:
    if not _TOKEN.fullmatch(name) or name.lower() in _FRAMING_HEADERS:
        raise HttpFailed(f"`{one_line(name, 40)}` is not a header that an action can set.", "Rename or remove it.")
    for same in [other for other in headers if other.lower() == name.lower()]:
        del headers[same]
    headers[name] = value.strip()


def _credentials(action: Mapping[str, Any], secret: Callable[[str], str]) -> dict[str, str]:
    def one_line_secret(name: str) -> str:
        value = secret(name).strip()
        if not value or _CONTROLS.search(value):
            raise HttpFailed(f"The secret {name} is empty or has a control character.", "Store it again, on one line.")
        return value

    headers = {header: one_line_secret(name) for header, name in (action.get("header_secrets") or {}).items()}
    if bearer := action.get("bearer"):
        headers["Authorization"] = f"Bearer {one_line_secret(bearer)}"
    if basic := action.get("basic"):
        pair = f"{basic['user']}:{secret(basic['password'])}"
        headers["Authorization"] = f"Basic {b64encode(pair.encode(errors='replace')).decode()}"
    return headers


def _body(action: Mapping[str, Any], fields: Mapping[str, Any], stated_type: str) -> tuple[bytes | None, str]:
    if action.get("json") is not None:
        try:
            text = json.dumps(render_data(action["json"], fields), ensure_ascii=False, allow_nan=False, default=str)
        except (ValueError, TypeError):
            raise HttpFailed("The body has a value that JSON cannot hold, such as NaN or a date as a key.") from None
        return text.encode(errors="replace"), "application/json"
    if action.get("body") is not None:
        text = render(as_text(action["body"]), fields, _escape_for(stated_type.partition(";")[0].strip().lower()))
        return text.encode(errors="replace"), "text/plain; charset=utf-8"
    return None, ""


def _escape_for(media_type: str) -> Callable[[str], str]:
    """Return the escape for a media type, so that a field cannot add a key or a tag to the body."""
    from html import escape

    if media_type.endswith("json"):
        return lambda text: json.dumps(text)[1:-1]
    if media_type.endswith(("xml", "html")):
        return escape
    return _percent_encoded if media_type == "application/x-www-form-urlencoded" else str
