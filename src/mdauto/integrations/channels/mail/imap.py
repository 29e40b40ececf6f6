"""One IMAP connection. Nothing here marks a mail as read."""

import hashlib
import imaplib
import re
import ssl
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from datetime import UTC, datetime
from email.utils import parsedate_to_datetime
from typing import Any, NamedTuple, TypedDict

from imap_tools.errors import ImapToolsError, MailboxFolderSelectError, MailboxLoginError
from imap_tools.mailbox import BaseMailBox, MailBox, MailBoxStartTls, MailBoxUnencrypted

from mdauto.integrations.channels.mail.account import RETRY_SECONDS, TIMEOUT_SECONDS, Account, Server
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.limits import MB

READ_BYTES = 5 * MB
_UIDS_PER_COMMAND = 500
_TRANSIENT_ERROR = re.compile(r"\[(UNAVAILABLE|INUSE|LIMIT|THROTTLED|SERVERBUG)\]|too many", re.IGNORECASE)


class MailInfo(NamedTuple):
    arrived: int  # by the server's clock, which no sender can set
    size: int


class Mail(NamedTuple):
    uid: int
    info: MailInfo
    content: bytes

    @property
    def digest(self) -> str:
        """The hash that identifies the mail. A UID can change, and anyone can copy a Message-ID."""
        return hashlib.sha256(self.content[:READ_BYTES]).hexdigest()[:32]


class MailRef(TypedDict):
    """What an event stores of its mail, to find it again and to answer it."""

    folder: str
    uidvalidity: int
    uid: int
    digest: str
    size: int
    message_id: str
    references: list[str]
    sender: str
    subject: str
    automatic: bool


class Mailbox:
    """A connection that is logged in, and the folder that it has selected."""

    def __init__(self, box: BaseMailBox, account: Account) -> None:
        self.box = box
        self.account = account
        # Servers tell more after the login than before.
        self.capabilities = set(box.client.capability()[1][-1].decode(errors="replace").upper().split())
        self.is_gmail = "X-GM-EXT-1" in self.capabilities
        self.folder = ""
        self.validity = 0
        self.is_empty = True

    def select(self, folder: str, *, writable: bool = False) -> None:
        _, counts = self.box.folder.set(folder, readonly=not writable)
        self.folder = folder
        self.validity = int(self.box.client.response("UIDVALIDITY")[1][-1] or 0)
        self.is_empty = not int(counts[-1] or 0)

    def run(self, command: str, *arguments: Any) -> list[Any]:
        """Run an IMAP command by UID, and return the server's answer."""
        status, answer = self.box.client.uid(command, *arguments)
        if status != "OK":
            raise imaplib.IMAP4.error(answer[-1])
        return answer

    def search(self, criteria: str) -> list[int]:
        lines = [] if self.is_empty else self.run("SEARCH", criteria)
        return sorted(int(uid) for line in lines if line for uid in line.split())

    def last_uid(self) -> int:
        return max(self.search("UID *"), default=0)

    def uids_after(self, last: int) -> list[int]:
        # N:* holds the newest mail even where its UID is below N.
        return [uid for uid in self.search(f"UID {last + 1}:*") if uid > last]

    def listing(self, uids: Sequence[int]) -> dict[int, MailInfo]:
        """Return the arrival time and size of those of the mails that are still there."""
        found = {}
        for start in range(0, len(uids), _UIDS_PER_COMMAND):
            wanted = ",".join(map(str, uids[start : start + _UIDS_PER_COMMAND]))
            for line in self.run("FETCH", wanted, "(UID INTERNALDATE RFC822.SIZE)"):
                uid = re.search(rb"\bUID (\d+)", line or b"")
                size = re.search(rb"RFC822\.SIZE (\d+)", line or b"")
                if uid and size:  # other lines are news of changed flags
                    found[int(uid[1])] = MailInfo(_arrival(line), int(size[1]))
        return found

    def fetch(self, uid: int, info: MailInfo, limit: int = READ_BYTES) -> Mail | None:
        for part in self.run("FETCH", str(uid), f"(BODY.PEEK[]<0.{limit}>)"):
            if isinstance(part, tuple):
                return Mail(uid, info, part[1])
        return None


def _arrival(line: bytes) -> int:
    """Return the Unix time of a line's INTERNALDATE, or 0.

    Unlike `imaplib.Internaldate2tuple`, this does not pass through local time, where an hour can repeat.
    """
    written = re.search(rb'INTERNALDATE "([^"]*)"', line)
    try:
        moment = parsedate_to_datetime(written[1].decode() if written else "")
    except ValueError:
        return 0
    return int(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp())


def search_date(seconds: int) -> str:
    """Return a Unix time's day as IMAP's SEARCH spells it."""
    day = datetime.fromtimestamp(seconds, UTC)
    return imaplib.Time2Internaldate(day).strip('"').split()[0]


@contextmanager
def connect(account: Account) -> Iterator[Mailbox]:
    """Yield a mailbox that is logged in. Any failure of the server inside the block leaves it as a ChannelError."""
    try:
        box = _open(account.imap)
        try:
            credentials = account.user + account.password
            # LOGIN takes only one line of ASCII.
            login = box.login if credentials.isascii() and credentials.isprintable() else box.login_utf8
            login(account.user, account.password, initial_folder=None)
            yield Mailbox(box, account)
            with suppress(OSError, imaplib.IMAP4.error):
                box.client.logout()  # never CLOSE, which expunges
        finally:
            with suppress(OSError):
                box.client.shutdown()
    except (OSError, imaplib.IMAP4.abort) as error:
        raise account.unreachable(account.imap, error) from None
    except (ImapToolsError, imaplib.IMAP4.error) as error:
        raise _refusal(account, error) from None


def _open(server: Server) -> BaseMailBox:
    if server.encryption == "none":
        return MailBoxUnencrypted(server.host, server.port, TIMEOUT_SECONDS)
    kind = MailBox if server.encryption == "implicit" else MailBoxStartTls
    return kind(server.host, server.port, TIMEOUT_SECONDS, ssl_context=ssl.create_default_context())


def _refusal(account: Account, error: Exception) -> ChannelError:
    said = account.redacted(error.command_result[1][-1] if hasattr(error, "command_result") else error.args[0])
    message = f"{account.imap} refused: {said}"
    if _TRANSIENT_ERROR.search(said):
        return ChannelError(message, retry_after=RETRY_SECONDS)
    if isinstance(error, MailboxLoginError):
        return account.login_refused(account.imap)
    if isinstance(error, MailboxFolderSelectError):
        return ChannelError(message, "Check the channel's `folder`, `sent` and `archive`.")
    return ChannelError(message)
