"""The schema's `format`s for triggers, conditions and actions."""

import re
from collections.abc import Callable
from datetime import date
from typing import Any

from mdauto.contract import matching, template
from mdauto.contract.faults import BadValue, shown
from mdauto.contract.url_template import check_url_template


def _as_bad_value(check: Callable[[Any], Any]) -> Callable[[Any], Any]:
    """Wrap a check so that it raises BadValue in place of ValueError."""

    def checked(value: Any) -> Any:
        try:
            return check(value)
        except ValueError as error:
            raise BadValue(str(error).rstrip(".")) from None

    return checked


def _one_key(entry: dict[str, Any]) -> dict[str, Any]:
    if len(entry) > 1:
        raise BadValue(f"one item holds {' and '.join(entry)}", "Start each on a line of its own, with a dash.")
    return entry


def _any_or_all(trigger: dict[str, Any]) -> dict[str, Any]:
    if ("any" in trigger) == ("all" in trigger):
        raise BadValue("it needs either `any` or `all`, with the automations to wait for")
    return trigger


def _templates(value: Any) -> Any:
    if isinstance(value, str):
        template.fields_in(value)
    for item in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        _templates(item)
    return value


def _url_template(url: str) -> str:
    check_url_template(url)
    return url


def _request(request: dict[str, Any]) -> dict[str, Any]:
    for one, other in (("json", "body"), ("bearer", "basic")):
        if one in request and other in request:
            raise BadValue(f"it has both `{one}` and `{other}`", "Keep one.")
    return request


def _hours(text: str) -> str:
    found = re.fullmatch(r"([01]?\d|2[0-3]):([0-5]\d) ?(?:-|\u2013|to|and) ?([01]?\d|2[0-4]):([0-5]\d)", text)
    if not found:
        raise BadValue(f"{shown(text)} is not two times of day")
    return f"{found[1]:0>2}:{found[2]}-{found[3]:0>2}:{found[4]}"


def _day(text: str) -> str:
    try:
        return date.fromisoformat(text).isoformat()
    except ValueError:
        raise BadValue(f"{shown(text)} is not a date") from None


def _header(text: str) -> str:
    if not re.fullmatch(r"[A-Za-z0-9_-]+", text):
        raise BadValue(f"{shown(text)} is not a header's name")
    return text


FORMATS: dict[str, Callable[[Any], Any]] = {
    "any-or-all": _any_or_all,
    "condition": _as_bad_value(matching.checked),
    "day": _day,
    "header": _header,
    "hours": _hours,
    "one-key": _one_key,
    "request": _request,
    "template": _as_bad_value(_templates),
    "templates": _as_bad_value(_templates),
    "url-template": _as_bad_value(_url_template),
}
