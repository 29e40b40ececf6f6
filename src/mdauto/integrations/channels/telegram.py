"""The channel for a Telegram bot's messages, through the Bot API."""

import re
import threading
from collections.abc import Callable, Mapping
from functools import partial
from typing import Any

from telebot import apihelper, types

from mdauto.contract.channels import ChannelTrigger
from mdauto.integrations.channels import web_service
from mdauto.integrations.channels.protocol import Change, ChannelError, Item, Polled, require_action, require_item
from mdauto.integrations.channels.requests_errors import translate_errors
from mdauto.integrations.channels.text import clean_body, first_line, iso_time, require_sendable, utf16_length
from mdauto.markup import one_line

MAX_TEXT = 4096
PAGE_SIZE = 100  # Telegram's limit

_library: Any = apihelper  # it has no annotations
_types: Any = types
_library_settings = threading.Lock()  # they are global, and each channel has its own address


class _Migrated(ChannelError):
    def __init__(self, supergroup: str) -> None:
        super().__init__(f"The Telegram group has become the supergroup {supergroup}.", "Set `chat` to that.")
        self.supergroup = supergroup


class TelegramChannel:
    def __init__(self, settings: Mapping[str, Any], secret: Callable[[str], str]) -> None:
        self.service = web_service.WebService("Telegram", settings["token"], "the bot's token, from @BotFather")
        self.service.read_token(secret)
        self.address = settings.get("api_url", "https://api.telegram.org").rstrip("/")
        self.chat = str(settings.get("chat", ""))

    def poll(self, cursor: Mapping[str, Any] | None) -> Polled:
        if cursor is None:
            newest = self._updates(offset=-1)  # Telegram forgets all before it
            return Polled([], {"last": newest[-1]["update_id"] if newest else None})
        # An offset deletes the updates below it, and after a quiet week their numbers start anew at random.
        # So one is given only when the queue still starts with what the cursor covers.
        updates = self._updates(offset=None)
        if any(each["update_id"] == cursor["last"] for each in updates):
            updates = self._updates(offset=cursor["last"] + 1)
        messages = [each["message"] for each in updates if "message" in each]
        supergroup = cursor.get("supergroup") or self._supergroup(messages)
        ours = [each for each in messages if not self.chat or str(each["chat"]["id"]) in (self.chat, supergroup)]
        following = {"last": updates[-1]["update_id"] if updates else cursor["last"], "supergroup": supergroup}
        return Polled([_item(each) for each in ours if _text_of(each)], following, len(updates) == PAGE_SIZE)

    def act(self, action: str, ref: Mapping[str, Any] | None, arguments: Mapping[str, Any]) -> None:
        require_action(action, "telegram")
        ref = require_item(action, ref)
        text = require_sendable(arguments["text"], MAX_TEXT, "Telegram")
        # Telegram finds @mentions and /commands even in plain text, but not in a preformatted block.
        is_live = re.search(r"(?<![\w/])[@/]\w", text, re.ASCII)
        send = partial(
            self._call,
            _library.send_message,
            sending=True,
            text=text,
            entities=[_types.MessageEntity("pre", 0, utf16_length(text))] if is_live else None,
            link_preview_options=_types.LinkPreviewOptions(is_disabled=True),
        )
        try:
            quoted = _types.ReplyParameters(ref["message"], allow_sending_without_reply=True)
            send(chat_id=ref["chat"], message_thread_id=ref.get("topic"), reply_parameters=quoted)
        except _Migrated as migrated:
            send(chat_id=migrated.supergroup)  # there the message's number is another message's

    def _supergroup(self, messages: list[dict[str, Any]]) -> str | None:
        """Return the new id of the channel's group, if it has become a supergroup."""
        for message in messages:
            here = str(message["chat"]["id"])
            if here == self.chat and "migrate_to_chat_id" in message:
                return str(message["migrate_to_chat_id"])
            if str(message.get("migrate_from_chat_id")) == self.chat:
                return here
        strange = [each["chat"] for each in messages if str(each["chat"]["id"]) != self.chat]
        if self.chat.startswith("-") and any(chat.get("type") == "supergroup" for chat in strange):
            # The notice may have expired, or have come before the first poll.
            try:
                self._call(_library.get_chat_member_count, chat_id=self.chat)
            except _Migrated as migrated:
                return migrated.supergroup
            except ChannelError as error:
                if error.retry_after:  # the messages must wait for the answer
                    raise
        return None

    def _updates(self, offset: int | None) -> list[dict[str, Any]]:
        return list(self._call(_library.get_updates, offset=offset, limit=PAGE_SIZE, allowed_updates=["message"]))

    def _call(self, method: Callable[..., Any], *, sending: bool = False, **fields: Any) -> Any:
        with _library_settings, translate_errors(self.service, sending=sending):
            _library.API_URL = self.address + "/bot{0}/{1}"
            _library.LONG_POLLING_TIMEOUT = 0  # as an argument, 0 would mean the library's ten seconds
            _library.RETRY_ON_ERROR = False
            _library.CONNECT_TIMEOUT = _library.READ_TIMEOUT = web_service.CALL_SECONDS
            try:
                return method(self.service.token, **fields)
            except apihelper.ApiException as error:
                raise self._failure(error, sending) from None
            except KeyError:
                raise self.service.no_answer("it was not the Bot API's", sending=sending) from None

    def _failure(self, error: apihelper.ApiException, sending: bool) -> ChannelError:
        answer = getattr(error, "result_json", {})
        status, reason = error.result.status_code, answer.get("description", "")
        if supergroup := answer.get("parameters", {}).get("migrate_to_chat_id"):
            return _Migrated(str(supergroup))
        if status == 404:  # the token is part of the path
            return self.service.bad_token(reason or "HTTP 404")
        if status == 409:
            return self.service.refused(reason, "Give this channel a bot of its own, with no webhook.")
        wait = answer.get("parameters", {}).get("retry_after") or error.result.headers.get("Retry-After")
        return self.service.failed(status, reason, wait, sending=sending)


def _text_of(message: Mapping[str, Any]) -> str:
    return str(message.get("text") or message.get("caption") or "")


def _item(message: Mapping[str, Any]) -> Item:
    chat, body = message["chat"]["id"], clean_body(_text_of(message))
    # A message in a chat's name has a placeholder in `from`, which everyone who writes so shares.
    author = message.get("sender_chat") or message.get("from") or message["chat"]
    name = author.get("title") or f"{author.get('first_name', '')} {author.get('last_name', '')}"
    topic = message.get("message_thread_id") if message.get("is_topic_message") else None
    return Item(
        id=f"{chat}:{message['message_id']}",
        kind=ChannelTrigger.MESSAGE,
        change=Change.INCOMING,  # a bot is not told of its own messages
        sender=str(author["id"]),
        subject=first_line(body),
        body=body,
        at=iso_time(message["date"]),
        ref={"chat": chat, "message": message["message_id"], "topic": topic},
        authentic=author is message.get("from"),
        automatic=bool(author.get("is_bot") or message.get("is_automatic_forward") or message.get("is_from_offline")),
        more={"sender_name": one_line(name), "chat": str(chat), "forwarded": "forward_origin" in message},
    )


open_channel = TelegramChannel
