"""A mail channel's settings, and how its servers are reached."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from ipaddress import ip_address
from typing import Any, Literal, NamedTuple, Self
from urllib.parse import urlsplit

from mdauto.integrations import tls
from mdauto.integrations.channels.mail import providers
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.markup import one_line

TIMEOUT_SECONDS = 30
RETRY_SECONDS = 60


class Server(NamedTuple):
    host: str
    port: int
    encryption: Literal["implicit", "starttls", "none"]

    def __str__(self) -> str:
        return f"{self.host}:{self.port}"


@dataclass(frozen=True)
class Account:
    address: str
    imap: Server
    smtp: Server | None
    user: str
    password: str = field(repr=False)
    password_name: str
    folder: str
    sent: str | None
    archive: str | None
    receiving_host: providers.Provider | None

    @classmethod
    def of(cls, settings: Mapping[str, Any], secret: Callable[[str], str]) -> Self:
        encrypted = settings.get("security") != "none"
        imap = _server(settings["imap"], encrypted, 993 if encrypted else 143)
        return cls(
            address=settings["address"],
            imap=imap,
            smtp=_server(settings["smtp"], encrypted, 465 if encrypted else 25) if settings.get("smtp") else None,
            user=settings.get("user") or settings["address"],
            password=secret(settings["password"]),
            password_name=settings["password"],
            folder=settings.get("folder") or "INBOX",
            sent=settings.get("sent"),
            archive=settings.get("archive"),
            receiving_host=providers.receiving_host(settings.get("authserv_id"), imap.host),
        )

    def redacted(self, said: object) -> str:
        """Return a server's words on one line, without the password, which they may echo."""
        words = said.decode(errors="replace") if isinstance(said, bytes) else str(said)
        return one_line(words.replace(self.password, "***") if self.password else words)

    def unreachable(self, server: Server, error: Exception) -> ChannelError:
        if why := tls.distrust(error):
            return ChannelError(f"The certificate of {server} is not trusted: {why}", tls.FIX)
        message = f"The connection to {server} failed: {self.redacted(error)}"
        return ChannelError(message, "Check the network and the channel's servers.", retry_after=RETRY_SECONDS)

    def login_refused(self, server: Server) -> ChannelError:
        fix = f"Check `user` and the secret {self.password_name}. {providers.login_advice(server.host)}".strip()
        return ChannelError(f"{server} refused the login of {self.user}.", fix)


def _server(written: str, encrypted: bool, default_port: int) -> Server:
    try:
        parts = urlsplit(f"//{written}")
        host, port = parts.hostname or "", parts.port or default_port
        host.encode("idna")
    except ValueError:
        host = ""
    if not host:
        raise ChannelError(f"{written!r} is not a mail server.", "Write it as host or host:port.")
    if encrypted:
        return Server(host, port, "implicit" if port in (993, 465) else "starttls")
    if not _is_loopback(host):
        fix = "Remove `security: none`, which is only for a server on this machine."
        raise ChannelError(f"The password would travel to {host} unencrypted.", fix)
    return Server(host, port, "none")


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
