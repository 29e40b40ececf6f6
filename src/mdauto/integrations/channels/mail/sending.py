"""Writing a reply or a forward, and handing it to the SMTP server."""

import re
import smtplib
import ssl
from collections.abc import Sequence
from contextlib import closing, suppress
from email import policy
from email.message import EmailMessage
from email.utils import format_datetime, make_msgid
from typing import NamedTuple

from mdauto import clock
from mdauto.integrations.channels.mail.account import RETRY_SECONDS, TIMEOUT_SECONDS, Account, Server
from mdauto.integrations.channels.mail.imap import MailRef
from mdauto.integrations.channels.mail.trust import MARKER
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.markup import one_line

# Refolding would turn a long Message-ID into encoded words, and break the thread.
_POLICY = policy.SMTP.clone(cte_type="7bit", refold_source="none")
_ADDRESS = re.compile(r"(?!.*=\?)[\w#$&'*+/=?^`{|}~.-]{1,64}@[A-Za-z0-9.-]{1,255}", re.ASCII)
_NOT_7BIT = re.compile(rb"[\x00\x80-\xff]|\r(?!\n)|(?<!\r)\n|^[^\n]{1000}", re.MULTILINE)


class OutgoingMail(NamedTuple):
    to: str
    message_id: str
    content: bytes


def reply(own_address: str, ref: MailRef, text: str) -> OutgoingMail:
    """Return the reply to a mail, in its thread."""
    if ref["automatic"]:
        raise ChannelError("An automatic mail is never answered, since two programs could go on for ever.")
    subject = ref["subject"] if ref["subject"].lower().startswith("re:") else f"Re: {ref['subject']}"
    message = _message(own_address, ref["sender"], subject, text, "auto-replied")
    if ref["message_id"]:
        message.set_raw("In-Reply-To", ref["message_id"])
        message.set_raw("References", "\n ".join([*ref["references"], ref["message_id"]]))
    return OutgoingMail(ref["sender"], message["Message-ID"], message.as_bytes())


def forward(own_address: str, ref: MailRef, to: str, text: str | None, original: bytes) -> OutgoingMail:
    """Return a mail that carries the original as an attachment."""
    message = _message(own_address, to, f"Fwd: {ref['subject']}", text or "", "auto-generated")
    # message/rfc822 may not be encoded (RFC 2046), so a mail that SMTP would alter goes as a file.
    if _NOT_7BIT.search(original):
        message.add_attachment(original, "application", "octet-stream", filename="original.eml")
    else:
        message.add_attachment(original, "message", "rfc822", cte="7bit", filename="original.eml")
    return OutgoingMail(to, message["Message-ID"], message.as_bytes())


def _message(own_address: str, to: str, subject: str, text: str, submitted: str) -> EmailMessage:
    for address in (own_address, to):
        if not _ADDRESS.fullmatch(address):
            fix = "Mail goes from and to one plain ASCII address, such as team@example.org."
            raise ChannelError(f"{one_line(address)!r} is not an address for sending mail.", fix)
    message = EmailMessage(_POLICY)
    message.set_raw("From", own_address)
    message.set_raw("To", to)
    # An encoded word would be decoded here, and can hold a line break.
    message["Subject"] = one_line(subject, 500).replace("=?", "= ?")
    message["Date"] = format_datetime(clock.now())
    message.set_raw("Message-ID", make_msgid(domain=own_address.rpartition("@")[2]))
    message["Auto-Submitted"] = submitted
    message["X-Auto-Response-Suppress"] = "All"
    message[MARKER] = "1"
    message.set_content(text.encode(errors="replace").decode(), cte="quoted-printable")
    return message


def send(account: Account, outgoing: OutgoingMail) -> None:
    server = account.smtp
    if not server:
        raise ChannelError("This mail channel cannot send.", "Set its `smtp` in auto.yaml.")
    try:
        with closing(_open(server, account.address.rpartition("@")[2])) as smtp:
            _log_in(smtp, server, account)
            _expect(smtp.mail(account.address), (250,))
            _expect(smtp.rcpt(outgoing.to), (250, 251))
            _send_data(smtp, outgoing, account)
            with suppress(OSError):
                smtp.quit()
    except smtplib.SMTPResponseException as error:
        if 400 <= error.smtp_code < 500 or error.smtp_code < 0:
            message = f"{server} put the mail off: {error.smtp_code} {account.redacted(error.smtp_error)}"
            raise ChannelError(message, retry_after=RETRY_SECONDS) from None
        if isinstance(error, smtplib.SMTPAuthenticationError):
            raise account.login_refused(server) from None
        raise ChannelError(
            f"{server} refused the mail: {error.smtp_code} {account.redacted(error.smtp_error)}"
        ) from None
    except OSError as error:
        if isinstance(error, smtplib.SMTPException) and not isinstance(error, smtplib.SMTPServerDisconnected):
            raise ChannelError(f"{server} cannot be used: {account.redacted(error)}", "Check `smtp`'s port.") from None
        raise account.unreachable(server, error) from None


def _open(server: Server, own_domain: str) -> smtplib.SMTP:
    """Connect to the SMTP server.

    Greeting with the address's domain spares a DNS look-up with no time limit, and keeps the machine's name out.
    """
    if server.encryption == "implicit":
        context = ssl.create_default_context()
        return smtplib.SMTP_SSL(server.host, server.port, own_domain, timeout=TIMEOUT_SECONDS, context=context)
    return smtplib.SMTP(server.host, server.port, own_domain, timeout=TIMEOUT_SECONDS)


def _log_in(smtp: smtplib.SMTP, server: Server, account: Account) -> None:
    if server.encryption == "starttls":
        smtp.starttls(context=ssl.create_default_context())
    smtp.ehlo_or_helo_if_needed()
    if not smtp.has_extn("auth"):
        return  # a relay that knows its clients by their network
    if not (account.user + account.password).isascii():
        raise ChannelError("Sending needs a user and a password in ASCII.", "Use an app password.")
    smtp.login(account.user, account.password)


def _send_data(smtp: smtplib.SMTP, outgoing: OutgoingMail, account: Account) -> None:
    """Send the mail's content. A refusal says that the mail was not taken. Silence says nothing (RFC 5321, 6.1)."""
    try:
        code, words = smtp.data(outgoing.content)
    except smtplib.SMTPDataError:
        raise
    except OSError as error:
        code, words = -1, str(error).encode()
    if code < 0:
        message = f"{account.smtp} did not confirm the mail: {account.redacted(words)}"
        raise ChannelError(message, "See whether it arrived before sending it again.", maybe_sent=True)
    _expect((code, words), (250,))


def _expect(answer: tuple[int, bytes], codes: Sequence[int]) -> None:
    if answer[0] not in codes:
        raise smtplib.SMTPResponseException(*answer)
