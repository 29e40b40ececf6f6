"""What the URL of an `http` action may look like."""

import re
from urllib.parse import unquote, urlsplit

from mdauto.contract.template import PLACEHOLDER, fields_in


def check_url_template(url: str) -> None:
    """Raise ValueError unless the author alone decides where the request goes."""
    fields_in(url)
    if not url.lower().startswith(("http://", "https://")):
        raise ValueError("the URL must start with http:// or https://")
    if re.search(r"[\s\\\x00-\x1f\x7f]", PLACEHOLDER.sub("x", url)):
        raise ValueError("the URL has a space, a backslash or a control character: percent-encode it")
    try:
        parts = urlsplit(url)
    except ValueError:
        raise ValueError("the URL's host is malformed: write it as in https://example.org/path") from None
    if "{{" in parts.netloc + parts.fragment:
        raise ValueError("a placeholder may stand only in the URL's path or query: write the host and port out")
    if "@" in parts.netloc:
        raise ValueError("the URL has credentials in it: name a secret under `basic` or `bearer`")
    if not parts.hostname:
        raise ValueError("the URL has no host: write it as in https://example.org/path")
    port = parts.netloc.rpartition("]")[2].partition(":")[2]
    if port and not (re.fullmatch("[0-9]{1,5}", port) and 0 < int(port) < 2**16):
        raise ValueError("the URL's port must be a number from 1 to 65535")
    if has_dot_segment(url):
        raise ValueError("the URL's path has a `.` or `..` segment: write the path without it")


def has_dot_segment(url: str) -> bool:
    """Return whether the URL's path has a `.` or `..` segment, also a percent-encoded one."""
    return any(segment.partition(";")[0] in (".", "..") for segment in re.split(r"[/\\]", unquote(urlsplit(url).path)))
