"""The channel for a Telegram bot's messages, through the Bot API."""

import re
import threading
from collections.abc import Callable, Mapping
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
        items = [_item(each) for each in messages if self.chat in ("", str(each["chat"]["id"])) and _text_of(each)]
        return Polled(
            items, {"last": updates[-1]["update_id"] if updates else cursor["last"]}, len(updates) == PAGE_SIZE
        )

    def act(self, action: str, ref: Mapping[str, Any] | None, arguments: Mapping[str, Any]) -> None:
        require_action(action, "telegram")
        ref = require_item(action, ref)
        text = require_sendable(arguments["text"], MAX_TEXT, "Telegram")
        # Telegram finds @mentions and /commands even in plain text, but not in a preformatted block.
        is_live = re.search(r"(?<![\w/])[@/]\w", text, re.ASCII)
        self._call(
            _library.send_message,
            sending=True,
            chat_id=ref["chat"],
            text=text,
            entities=[_types.MessageEntity("pre", 0, utf16_length(text))] if is_live else None,
            message_thread_id=ref.get("topic"),
            reply_parameters=_types.ReplyParameters(ref["message"], allow_sending_without_reply=True),
            link_preview_options=_types.LinkPreviewOptions(is_disabled=True),
        )

    def _updates(self, offset: int | None) -> list[dict[str, Any]]:
        return list(self._call(_library.get_updates, offset=offset, limit=PAGE_SIZE, allowed_updates=["message"]))

    def _call(self, method: Callable[..., Any], *, sending: bool = False, **fields: Any) -> Any:
        with _library_settings, translate_errors(self.service, sending=sending):
            _library.API_URL = self.address + "/bot{0}/{1}"
            _library.LONG_POLLING_TIMEOUT = 0  # as an argument, 0 would mean the library's ten seconds
            _library.RETRY_ON_ERROR = False
            try:
                return method(self.service.token, timeout=web_service.CALL_SECONDS, **fields)
            except apihelper.ApiException as error:
                raise self._failure(error, sending) from None
            except KeyError:
                raise self.service.no_answer("it was not the Bot API's", sending=sending) from None

    def _failure(self, error: apihelper.ApiException, sending: bool) -> ChannelError:
        answer = getattr(error, "result_json", {})
        status, reason = error.result.status_code, answer.get("description", "")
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
