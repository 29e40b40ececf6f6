"""Who a mail is from, and whether it may be answered."""

import re
from email.errors import InvalidHeaderDefect
from email.message import EmailMessage

from mdauto.limits import KB

MARKER = "X-Mdauto"
HEADER_CHARACTERS = 4 * KB
_ROBOT = re.compile(r"(^|[-_.+])(no[-_.]?reply|do[-_.]?not[-_.]?reply|daemon)($|[-_.+])|^(postmaster|bounces?)($|\+)")


def raw_headers(message: EmailMessage, name: str) -> list[str]:
    """Return a header's values from the top down, unfolded, with encoded words left as they are."""
    return [unfolded(value) for key, value in message.raw_items() if key.lower() == name]


def unfolded(value: str) -> str:
    return re.sub(r"\r?\n", "", value).strip()


def lowered(address: str) -> str:
    """Return an address with only its ASCII letters lowered. `str.lower` would turn the Kelvin sign into a k."""
    return address.encode(errors="surrogateescape").lower().decode(errors="replace")


def sender(message: EmailMessage, head: bytes) -> str:
    """Return the one From address, or "" where two programs could read it differently."""
    # The parser stops at a malformed line and breaks lines at a lone CR. The receiving host may do neither.
    if len(re.findall(rb"(?im)^from[ \t]*:", head)) != 1 or re.search(rb"\r(?!\n)", head):
        return ""
    values, header = raw_headers(message, "from"), message["from"]
    if len(values) != 1 or len(values[0]) > HEADER_CHARACTERS or len(getattr(header, "addresses", ())) != 1:
        return ""
    if header.groups[0].display_name or any(isinstance(each, InvalidHeaderDefect) for each in header.defects):
        return ""
    address = header.addresses[0]
    return lowered(address.addr_spec) if address.domain and address.addr_spec in values[0] else ""


def is_automatic(message: EmailMessage, address: str, own_address: str) -> bool:
    """Return whether a program wrote the mail, by RFC 3834 and by what programs that predate it write."""

    def words(name: str) -> set[str]:
        return {re.split(r"[\s;(]", value.lower())[0] for value in raw_headers(message, name)}

    return bool(
        address == lowered(own_address)
        or _ROBOT.search(address.rpartition("@")[0])
        or any(name in message for name in (MARKER, "List-Id", "X-Auto-Response-Suppress", "X-Autoreply"))
        or any(re.match(r"<\s*(mailer-daemon\s*)?>|$", path.lower()) for path in raw_headers(message, "return-path"))
        or message.get_content_type() == "multipart/report"
        or words("auto-submitted") - {"no"}
        or words("precedence") & {"bulk", "list", "junk", "auto_reply"}
    )
