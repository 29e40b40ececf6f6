"""Classifying an agent program's own errors by reason. The model's text never comes here."""

import re

from mdauto.integrations.agents.answer import Failure
from mdauto.vocabulary import Reason

_MESSAGE_CHARS = 2000

# A number counts only where it is called a status: ports, ids and line numbers have three digits too.
_STATUS = r"\b(?:status(?: code)?|http|api error|code)\W{1,3}([45]\d\d)\b"

# The first match decides, so "quota exceeded, log in with another account" is a rate limit.
_WORDINGS = {
    Reason.RATE_LIMIT: r"rate.?limit|too many requests|usage limit|hit your .{0,20}limit|quota|resource.exhausted"
    r"|overloaded|at capacity|credit balance|out of credits",
    Reason.AUTH: r"unauthori[sz]ed|unauthenticated|not (?:logged|signed) in|(?:log|sign) ?in again"
    r"|failed to authenticate|authentication (?:required|failed|error)"
    r"|(?:invalid|incorrect|missing).api.key|api key (?:is )?(?:not valid|invalid|missing|expired)"
    r"|token (?:has expired|could not be refreshed)",
    Reason.NETWORK: r"econn(?:refused|reset)|enotfound|eai_again|etimedout|enetunreach|fetch failed|socket hang up"
    r"|connection (?:error|failed|refused|reset|lost|closed|stalled)|(?:unable to|cannot) connect|\[unavailable\]"
    r"|error sending request|stream disconnected|timed out|high demand|internal server error|bad gateway",
    Reason.CONFIG: r"(?:unknown|unexpected|unrecognized) (?:option|argument)|model.{0,80}(?:not found|does not exist)"
    r"|cannot use this model|no conversation found|missing environment variable",
}


def classify(message: str, status: int = 0, otherwise: Reason = Reason.LOGIC) -> Failure:
    """Class an error by its HTTP status where that settles it, else by the program's wording."""
    message = tidy(message)
    status = status or status_in(message)
    reason = _settled_by(status) or _worded_as(message) or _suggested_by(status) or otherwise
    return Failure(reason, message or (f"HTTP {status}" if status else "The program gave no reason."))


def status_in(message: str) -> int:
    """Return the HTTP error status that a message names, or 0."""
    found = re.search(_STATUS, message, re.IGNORECASE)
    return int(found[1]) if found else 0


def tidy(output: str) -> str:
    """Return the end of an error's text, without colours and stack frames."""
    plain = re.sub(r"\x1b\[[0-9;]*[A-Za-z]", "", output[-10 * _MESSAGE_CHARS :])
    return "\n".join(line for line in plain.splitlines() if not line.startswith("    at ")).strip()[-_MESSAGE_CHARS:]


def _settled_by(status: int) -> Reason | None:
    if status == 401:
        return Reason.AUTH
    if status in (402, 429, 503, 529):  # no credit, too many requests, and the two that vendors use for overload
        return Reason.RATE_LIMIT
    return Reason.NETWORK if status == 408 or status >= 500 else None


def _worded_as(message: str) -> Reason | None:
    return next((reason for reason, words in _WORDINGS.items() if re.search(words, message, re.IGNORECASE)), None)


def _suggested_by(status: int) -> Reason | None:
    """Return the reason that a 4xx status suggests.

    The wording counts for more: Google answers a bad key with 400, and a spent quota with 403.
    """
    if status == 403:
        return Reason.AUTH
    return Reason.CONFIG if status >= 400 else None
