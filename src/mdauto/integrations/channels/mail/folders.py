"""Finding a mail again, and labelling or moving it."""

import re

from imap_tools.utils import encode_folder

from mdauto.integrations.channels.mail.imap import Mailbox, MailRef
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.limits import MB
from mdauto.markup import is_plain_name, one_line

FORWARD_BYTES = 25 * MB
_KEYWORD = re.compile(r"[A-Za-z0-9$&'+,./:=@^_~!#-]+")


def original(mailbox: Mailbox, ref: MailRef) -> bytes:
    """Return the bytes of a mail that is to be forwarded."""
    if ref["size"] > FORWARD_BYTES:
        raise ChannelError(f"The mail is over {FORWARD_BYTES // MB} MB.", "Forward it from a mail program.")
    uid = _find(mailbox, ref)
    info = mailbox.listing([uid]).get(uid)
    if not (info and (mail := mailbox.fetch(uid, info, FORWARD_BYTES))):
        raise _gone(ref)
    return mail.content


def label(mailbox: Mailbox, ref: MailRef, name: str) -> None:
    """Add a Gmail label or an IMAP keyword to a mail."""
    if mailbox.is_gmail:
        if not name.strip() or name.startswith("\\") or not is_plain_name(name):
            raise ChannelError(f"{one_line(name)!r} cannot be a label.", "Use one line that starts with no backslash.")
        uid = _find(mailbox, ref, writable=True)
        mailbox.run("STORE", str(uid), "+X-GM-LABELS", b"(%s)" % encode_folder(name))
        return
    if not _KEYWORD.fullmatch(name):
        fix = "Use ASCII letters, digits and - _ . /, with no spaces."
        raise ChannelError(f"{one_line(name)!r} cannot be a label on this server.", fix)
    uid = _find(mailbox, ref, writable=True)
    # A server that keeps no keywords may still answer OK.
    kept = mailbox.box.client.response("PERMANENTFLAGS")[1][-1]
    if kept is not None and not {b"\\*", name.lower().encode()} & set(kept.lower().strip(b"()").split()):
        raise ChannelError(f"{mailbox.account.imap} keeps no new labels in {mailbox.folder}.", "Use `archive` instead.")
    mailbox.run("STORE", str(uid), "+FLAGS.SILENT", f"({name})")


def archive(mailbox: Mailbox, ref: MailRef) -> None:
    """Move a mail to the archive folder, or on Gmail out of the inbox."""
    if mailbox.is_gmail and not mailbox.account.archive:
        _leave_gmail_inbox(mailbox, ref)
        return
    target = mailbox.account.archive or _special_folder(mailbox, "\\archive") or "Archive"
    uid = _find(mailbox, ref, writable=True)
    if mailbox.folder == target:
        return
    if not mailbox.capabilities & {"MOVE", "UIDPLUS"}:
        message = f"{mailbox.account.imap} cannot move one mail without expunging others."
        raise ChannelError(message, "Use `label` instead.")
    if target not in _folders(mailbox):
        mailbox.box.folder.create(target)
    if "MOVE" in mailbox.capabilities:
        mailbox.run("MOVE", str(uid), encode_folder(target))
        return
    source = mailbox.folder
    already_copied = _find_in(mailbox, target, ref, writable=False)
    mailbox.select(source, writable=True)
    if not already_copied:
        mailbox.run("COPY", str(uid), encode_folder(target))
    mailbox.run("STORE", str(uid), "+FLAGS.SILENT", "(\\Deleted)")
    mailbox.run("EXPUNGE", str(uid))


def save_sent_copy(mailbox: Mailbox, folder: str, message_id: str, content: bytes) -> None:
    """Add a sent mail to the folder, unless the server has filed it already."""
    if mailbox.is_gmail:
        return  # it files what its SMTP server sends
    mailbox.select(folder)
    if not mailbox.search(f'HEADER Message-ID "{message_id}"'):
        mailbox.box.append(content, folder, flag_set=["\\Seen"])


def _leave_gmail_inbox(mailbox: Mailbox, ref: MailRef) -> None:
    """Remove a mail's Inbox label.

    Gmail's folders are labels. All Mail holds a message whichever of them it has, so this can be repeated.
    """
    everything = _special_folder(mailbox, "\\all")
    if not everything:
        raise ChannelError("Gmail hides All Mail from IMAP.", "Turn on 'Show in IMAP' for it in Gmail's settings.")
    uid = _find_in(mailbox, everything, ref, writable=True)
    if not uid:
        raise _gone(ref)
    mailbox.run("STORE", str(uid), "-X-GM-LABELS", "(\\Inbox)")


def _find(mailbox: Mailbox, ref: MailRef, *, writable: bool = False) -> int:
    """Return the mail's UID, and leave its folder selected."""
    folders = _folders(mailbox)

    def likelihood(name: str) -> tuple[bool, bool]:
        is_archive = name in (mailbox.account.archive, "Archive") or bool(folders[name] & {"\\archive", "\\all"})
        return name.lower() == ref["folder"].lower(), is_archive

    for folder in sorted(folders, key=likelihood, reverse=True):
        if uid := _find_in(mailbox, folder, ref, writable=False):
            if writable:
                mailbox.select(folder, writable=True)
            return uid
    raise _gone(ref)


def _find_in(mailbox: Mailbox, folder: str, ref: MailRef, *, writable: bool) -> int | None:
    mailbox.select(folder, writable=writable)
    if (folder, mailbox.validity) == (ref["folder"], ref["uidvalidity"]) and mailbox.search(f"UID {ref['uid']:d}"):
        return ref["uid"]
    same_size = f"LARGER {max(ref['size'] - 1, 0)} SMALLER {ref['size'] + 1}"
    candidates = mailbox.search(f'HEADER Message-ID "{ref["message_id"]}"' if ref["message_id"] else same_size)
    for uid, info in mailbox.listing(candidates).items():
        if info.size == ref["size"] and (mail := mailbox.fetch(uid, info)) and mail.digest == ref["digest"]:
            return uid
    return None


def _folders(mailbox: Mailbox) -> dict[str, set[str]]:
    """Return each folder that can hold mail, with its flags."""
    folders = {each.name: {flag.lower() for flag in each.flags} for each in mailbox.box.folder.list()}
    return {name: flags for name, flags in folders.items() if not flags & {"\\noselect", "\\nonexistent"}}


def _special_folder(mailbox: Mailbox, use: str) -> str | None:
    return next((name for name, flags in _folders(mailbox).items() if use in flags), None)


def _gone(ref: MailRef) -> ChannelError:
    return ChannelError(f"The mail {one_line(ref['subject'], 60)!r} is no longer on the server.")
