"""Finding the receiving host's own DMARC verdict among a mail's Authentication-Results headers (RFC 8601).

Anyone can put such headers into a mail, under any name. But a host adds its own on top, so none of the sender's can
stand above them.
"""

import re
from email.message import EmailMessage
from itertools import dropwhile, takewhile
from typing import Any

import authres  # type: ignore[import-untyped]

from mdauto.integrations.channels.mail.providers import Provider
from mdauto.integrations.channels.mail.trust import HEADER_CHARACTERS, lowered, raw_headers, unfolded

_RESULTS = "authentication-results"
_MAX_COMMENTS = 50


def passed(message: EmailMessage, address: str, host: Provider | None) -> bool:
    """Return whether the receiving host says that the address's domain passed DMARC."""
    # A host quotes the envelope's sender in its header, where these marks could start a result of the sender's own.
    if not (address and host) or re.search(r"[();\\]", "".join(raw_headers(message, "return-path")[:1])):
        return False
    try:
        verdicts = [verdict for value in _own_headers(message, host) for verdict in _verdicts(value)]
    except (authres.AuthResError, ValueError):
        return False
    if len(verdicts) != 1:
        return False
    verdict = verdicts[0]
    domains = [lowered(each.value) for each in verdict.properties if (each.type, each.name) == ("header", "from")]
    return verdict.result == "pass" and verdict.version in (None, "1") and domains == [address.rpartition("@")[2]]


def _own_headers(message: EmailMessage, host: Provider) -> list[str]:
    """Return the headers in which the host gives its verdict, or none if the top of the mail is not as it writes it."""

    def is_above(field: tuple[str, str]) -> bool:
        key, value = field
        return key != _RESULTS or bool(host.above and re.fullmatch(host.above, _name(value)) and not _verdicts(value))

    fields = list(dropwhile(is_above, ((key.lower(), unfolded(value)) for key, value in message.raw_items())))
    if not fields or not re.fullmatch(host.verdict_from, name := _name(fields[0][1])):
        return []
    block = list(takewhile(lambda field: field[0] != "received", fields)) if host.splits_results else fields[:1]
    values = [value for key, value in block if key == _RESULTS]
    is_closed = len(block) < len(fields) or not host.splits_results
    return values if is_closed and all(_name(value) == name for value in values) else []


def _name(value: str) -> str:
    return lowered(re.split(r"[\s;(]", value, maxsplit=1)[0])


def _verdicts(value: str) -> list[Any]:
    """Return a header's DMARC results. Raises if it may have one, and cannot be read."""
    if not re.search(r"(?i)(?<![\w-])dmarc\s*[=/(]", value):
        return []  # hosts' other results often break the grammar
    # authres recurses into comments, and reads on from inside one where that overflows.
    if len(value) > HEADER_CHARACTERS or value.count("(") > _MAX_COMMENTS:
        raise ValueError("the header is too long")
    results = authres.parse_value(value.removesuffix(";")).results  # Yahoo ends every result with one
    return [each for each in results if getattr(each, "method", "") == "dmarc"]
