"""The hosted mail providers, and where each writes its DMARC verdict."""

import re
from typing import NamedTuple


class Provider(NamedTuple):
    name: str
    servers: tuple[str, ...]  # the domains of its IMAP and SMTP servers
    domain: str  # its Authentication-Results headers are signed with names in this domain
    verdict_from: str  # a pattern for the name on the header with the verdict
    above: str | None = None  # a pattern for the names on the headers that it writes above that one
    splits_results: bool = False  # into headers of one name, all above the Received header of its inbound server


PROVIDERS = (
    Provider("Gmail", ("gmail.com", "googlemail.com"), "mx.google.com", r"mx\.google\.com"),
    Provider(
        "Fastmail",
        ("fastmail.com", "messagingengine.com"),
        "messagingengine.com",
        r"[a-z0-9.-]+\.messagingengine\.com",
        splits_results=True,
    ),
    # Its last header lies directly on the sender's, so only their order tells the two apart.
    Provider("iCloud", ("mail.me.com",), "icloud.com", r"dmarc\.icloud\.com", above=r"(bimi|arc)\.icloud\.com"),
    Provider("Yahoo", ("mail.yahoo.com",), "yahoo.com", r"[a-z0-9.-]+\.yahoo\.com"),
    Provider("AOL", ("aol.com",), "yahoo.com", r"[a-z0-9.-]+\.yahoo\.com"),
)
_MICROSOFT = ("outlook.com", "office365.com")


def receiving_host(authserv_id: str | None, imap_host: str) -> Provider | None:
    """Return whose verdicts count in a mailbox. Any one name of a provider stands for all of its names."""
    if not authserv_id:
        return _serving(imap_host)
    name = authserv_id.lower().rstrip(";")
    known = next((each for each in PROVIDERS if _is_in(name, each.domain)), None)
    # Any other host may have filters behind it, which write under names of their own.
    return known or Provider(name, (), name, re.escape(name), above=rf"(?!{re.escape(name)}$).*")


def login_advice(host: str) -> str:
    """Return what a server wants in place of the password that it refused, where that is known."""
    if any(_is_in(host, domain) for domain in _MICROSOFT):
        return "Microsoft takes only OAuth, which mdauto lacks: forward the mail to a mailbox elsewhere."
    provider = _serving(host)
    return f"{provider.name} needs an app password." if provider else ""


def _serving(host: str) -> Provider | None:
    return next((each for each in PROVIDERS if any(_is_in(host, domain) for domain in each.servers)), None)


def _is_in(name: str, domain: str) -> bool:
    return f".{name}".endswith(f".{domain}")
