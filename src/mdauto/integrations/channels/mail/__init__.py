"""The channel for mail, read over IMAP and sent over SMTP."""

from collections.abc import Callable, Mapping
from contextlib import suppress
from typing import Any, cast

from mdauto.integrations.channels.mail import cursors, folders, imap, sending
from mdauto.integrations.channels.mail.account import Account
from mdauto.integrations.channels.protocol import (
    MAX_ITEMS,
    Change,
    ChannelError,
    Item,
    Polled,
    require_action,
    require_item,
)


class MailChannel:
    def __init__(self, settings: Mapping[str, Any], secret: Callable[[str], str]) -> None:
        self.account = Account.of(settings, secret)

    def poll(self, cursor: Mapping[str, Any] | None) -> Polled:
        watched = {self.account.folder: Change.INCOMING}
        if self.account.sent:
            watched.setdefault(self.account.sent, Change.OUTGOING)
        items: list[Item] = []
        advanced: dict[str, cursors.FolderCursor] = {}
        has_more = False
        with imap.connect(self.account) as mailbox:
            for folder, change in watched.items():
                mailbox.select(folder)
                stored = (cursor or {}).get(folder)
                if stored is None:
                    advanced[folder] = cursors.start(mailbox)
                    continue
                page = cursors.advance(mailbox, stored, change, room=MAX_ITEMS - len(items))
                items += page.items
                advanced[folder] = page.cursor
                has_more |= page.has_more
        return Polled(sorted(items, key=lambda item: item.at), advanced, has_more)

    def act(self, action: str, ref: Mapping[str, Any] | None, arguments: Mapping[str, Any]) -> None:
        require_action(action, "mail")
        mail = cast(imap.MailRef, require_item(action, ref))
        if action == "reply":
            self._send(sending.reply(self.account.address, mail, arguments["text"]))
        elif action == "forward":
            with imap.connect(self.account) as mailbox:
                original = folders.original(mailbox, mail)
            self._send(sending.forward(self.account.address, mail, arguments["to"], arguments.get("text"), original))
        else:
            with imap.connect(self.account) as mailbox:
                if action == "label":
                    folders.label(mailbox, mail, arguments["name"])
                else:
                    folders.archive(mailbox, mail)

    def _send(self, outgoing: sending.OutgoingMail) -> None:
        sending.send(self.account, outgoing)
        if self.account.sent:
            # The mail has gone. An error about its copy would get it sent again.
            with suppress(ChannelError), imap.connect(self.account) as mailbox:
                folders.save_sent_copy(mailbox, self.account.sent, outgoing.message_id, outgoing.content)


open_channel = MailChannel
