"""Keeping the credentials in a URL out of all that is returned."""

import re
from urllib.parse import unquote

from mdauto.integrations.urls import USER, without_user

__all__ = ["shown", "without_echoes", "without_user"]

_SECRET_PARAMETER = re.compile(
    r"(?<=[?&;#])([\w.-]*(?:token|key|secret|pass(?:word|wd)?|pwd|auth|sig(?:nature)?|credentials?)=)([^&;#]+)", re.I
)
# A shorter value may be an ordinary word, which must stay readable.
_MIN_MASKED_LENGTH = 12


def shown(url: str) -> str:
    """Return a URL without its user and password, and with its secret parameters masked."""
    return _SECRET_PARAMETER.sub(r"\1***", without_user(url))


def without_echoes(body: bytes, url: str) -> bytes:
    """Return a body without the URL's credentials. A private feed often repeats its token in its links."""
    values = []
    if user := USER.search(url):
        body = body.replace(f"://{user[0]}".encode(), b"://")
        values.append(user[0][:-1].split(":", 1)[-1])
    for name, value in _SECRET_PARAMETER.findall(url):
        body = body.replace(f"{name}{value}".encode(), f"{name}***".encode())
        values.append(value)
    for value in [*values, *map(unquote, values)]:
        if len(value) >= _MIN_MASKED_LENGTH:
            body = body.replace(value.encode(), b"***")
    return body
