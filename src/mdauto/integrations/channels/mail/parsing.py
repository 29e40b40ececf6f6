"""The parsing of a mail's bytes into an item."""

import re
from email.message import EmailMessage
from email.parser import BytesParser
from email.policy import EmailPolicy, Policy
from typing import Any, cast

from mdauto.contract.channels import ChannelTrigger
from mdauto.integrations.channels.mail import dmarc, trust
from mdauto.integrations.channels.mail.imap import Mail, Mailbox, MailRef
from mdauto.integrations.channels.protocol import Change, Item
from mdauto.integrations.channels.text import clean_body, iso_time
from mdauto.integrations.decoding import codec_of, decode
from mdauto.integrations.html_text import message_text
from mdauto.limits import KB
from mdauto.markup import one_line, printable

UNREADABLE = "(This mail's text could not be read.)"
_PART_BYTES = 512 * KB
_MAX_LISTED = 50
_MAX_BOUNDARIES = 5000  # each part costs the parser time
_MESSAGE_ID = re.compile(r"<[!#-;=?-\[\]-~]{1,250}>")  # safe in a header and in an IMAP string
# The charset of an encoded word, or of a parameter such as a file's name.
_LABEL = re.compile(r"(?<==\?)[\w-]+(?=(?:\*[\w-]+)?\?[bq]\?)|(?<=\*=)[\w-]+(?='[\w-]*')", re.I)


def _relabelled(label: re.Match[str]) -> str:
    return codec_of(label[0])


class _LenientPolicy(EmailPolicy):
    def header_fetch_parse(self, name: str, value: str) -> Any:
        """Parse the start of a header, and take a malformed one as empty.

        The standard parser takes quadratic time over a long header, and has ways to fail on a malformed one.
        """
        try:
            return super().header_fetch_parse(name, _LABEL.sub(_relabelled, value[: trust.HEADER_CHARACTERS]))
        except Exception:
            return super().header_fetch_parse(name, "")


_PARSER = BytesParser(EmailMessage, policy=cast("Policy[EmailMessage]", _LenientPolicy()))


def to_item(mail: Mail, mailbox: Mailbox, change: Change) -> Item:
    account = mailbox.account
    head = re.split(rb"\n\r?\n", mail.content, maxsplit=1)[0] + b"\n"
    message = _PARSER.parsebytes(head, headersonly=True)
    sender = trust.sender(message, head)
    subject = _header_line(message["subject"] or "", 500)
    automatic = trust.is_automatic(message, sender, account.address)
    message_id = next(iter(_ids(message, "message-id")), "")
    body, attachments = _contents(mail.content)
    recipients = [each for name in ("to", "cc") for each in getattr(message[name], "addresses", ())]
    ref: MailRef = {
        "folder": mailbox.folder,
        "uidvalidity": mailbox.validity,
        "uid": mail.uid,
        "digest": mail.digest,
        "size": mail.info.size,
        "message_id": message_id,
        "references": (_ids(message, "references") or _ids(message, "in-reply-to"))[-20:],
        "sender": sender,
        "subject": subject,
        "automatic": automatic,
    }
    return Item(
        id=f"{change}-{mail.digest}",
        kind=ChannelTrigger.MESSAGE,
        change=change,
        sender=printable(sender),
        subject=subject,
        body=body,
        at=iso_time(mail.info.arrived),
        ref=dict(ref),
        authentic=dmarc.passed(message, sender, account.receiving_host),
        automatic=automatic,
        more={
            "recipients": [_header_line(trust.lowered(each.addr_spec), 320) for each in recipients[:_MAX_LISTED]],
            "sender_name": _header_line(message["from"].addresses[0].display_name) if sender else "",
            "attachments": attachments,
            "message_id": message_id,
        },
    )


def _ids(message: EmailMessage, name: str) -> list[str]:
    return _MESSAGE_ID.findall(" ".join(trust.raw_headers(message, name)))


def _header_line(text: str, width: int = 200) -> str:
    """Return a header's text on one line. Bytes that it holds unencoded are UTF-8 (RFC 6532)."""
    return one_line(text.encode(errors="surrogateescape").decode(errors="replace"), width)


def _contents(content: bytes) -> tuple[str, list[str]]:
    """Return a mail's text, and the names of its attachments."""
    content = b"\n--".join(content.split(b"\n--", _MAX_BOUNDARIES)[:_MAX_BOUNDARIES])
    try:
        message = _PARSER.parsebytes(content)
        names = [name for part in message.walk() if (name := part.get_filename())]
        text = _text(message.get_body(("plain",))) or _text(message.get_body(("html",)))
    except Exception:  # anyone can send a mail, and none may stop the poll
        return UNREADABLE, []
    return clean_body(text), [_header_line(name) for name in names[:_MAX_LISTED]]


def _text(part: Any) -> str:
    if part is None:
        return ""
    content: bytes = part.get_payload(decode=True)[:_PART_BYTES]
    is_html = part.get_content_subtype() == "html"
    label = part.get_content_charset("" if is_html else "utf-8")
    charset = "utf-8" if codec_of(label) == "utf-8" else label
    text = decode(content, f"{part.get_content_type()}; charset={charset}")
    return (message_text(text) if is_html else text).strip()
