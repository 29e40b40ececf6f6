"""The channel for one Slack conversation and its recent threads, through the Web API."""

import html
import re
from collections.abc import Callable, Iterator, Mapping
from decimal import Decimal
from email.utils import parsedate_to_datetime
from http.client import HTTPException
from typing import Any, NamedTuple
from urllib.error import URLError

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse

from mdauto.contract.channels import ChannelTrigger
from mdauto.integrations.channels import web_service
from mdauto.integrations.channels.protocol import (
    MAX_ITEMS,
    Change,
    ChannelError,
    Item,
    Polled,
    require_action,
    require_item,
)
from mdauto.integrations.channels.text import clean_body, first_line, iso_time, require_sendable
from mdauto.markup import one_line

MAX_TEXT = 4000  # Slack splits a longer message
THREAD_SECONDS = 7 * 86400
MAX_THREADS = 20  # in one poll: each costs a call, and Slack allows about 50 a minute
# The other subtypes are joins, topics and such.
TEXT_SUBTYPES = (None, "bot_message", "file_share", "me_message", "thread_broadcast")
TOKEN_ERRORS = ("invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive")
SERVER_ERRORS = ("internal_error", "fatal_error", "service_unavailable", "request_timeout")
FIXES = {
    "channel_not_found": "Set `channel` to the conversation's id, such as C0123456789, and invite the app to it.",
    "not_in_channel": "Invite the app to the channel.",
    "invalid_name": "Name an emoji that the workspace has, such as white_check_mark.",
}

Message = dict[str, Any]


class _News(NamedTuple):
    """What one poll found. Threads are mapped to the time after which their replies are new."""

    messages: list[Message]  # oldest first
    read: dict[Decimal, Decimal]
    owed: dict[Decimal, Decimal]  # the threads that are left for the next polls
    has_more: bool


class SlackChannel:
    def __init__(self, settings: Mapping[str, Any], secret: Callable[[str], str]) -> None:
        self.service = web_service.WebService("Slack", settings["token"], "the app's Bot User OAuth Token (xoxb-…)")
        self.channel = settings["channel"]
        self.client = WebClient(
            self.service.read_token(secret),
            base_url=settings.get("api_url", WebClient.BASE_URL).rstrip("/") + "/",
            timeout=web_service.CALL_SECONDS,
            retry_handlers=[],
        )

    def poll(self, cursor: Mapping[str, Any] | None) -> Polled:
        if cursor is None:
            newest = self._call(self.client.conversations_history, channel=self.channel, limit=999)
            return Polled([], {"after": str(_known_until(newest))})
        after = Decimal(cursor["after"])
        owed = {Decimal(thread): Decimal(since) for thread, since in cursor.get("owed", {}).items()}
        news = self._since(after, owed)
        taken, owed = news.messages[:MAX_ITEMS], news.owed
        if len(news.messages) > MAX_ITEMS:
            last = Decimal(taken[-1]["ts"])
            cut_short = {Decimal(each.get("thread_ts", 0)) for each in news.messages[MAX_ITEMS:]}
            owed |= {thread: max(since, last) for thread, since in news.read.items() if thread in cut_short}
        if taken:
            after = max(after, Decimal(taken[-1]["ts"]))
        following = {"after": str(after), "owed": {str(thread): str(since) for thread, since in owed.items()}}
        return Polled(self._items(taken), following, news.has_more or len(news.messages) > MAX_ITEMS)

    def act(self, action: str, ref: Mapping[str, Any] | None, arguments: Mapping[str, Any]) -> None:
        require_action(action, "slack")
        ref = require_item(action, ref)
        if action == "label":
            name = arguments["name"].strip(":")
            self._call(self.client.reactions_add, sending=True, channel=ref["channel"], timestamp=ref["ts"], name=name)
            return
        self._call(
            self.client.chat_postMessage,
            sending=True,
            channel=ref["channel"],
            thread_ts=ref["thread"],
            text=require_sendable(
                html.escape(arguments["text"], quote=False), MAX_TEXT, "Slack"
            ),  # <…> would be a mention
            mrkdwn=False,
            parse="none",
            link_names=False,
            unfurl_links=False,
            unfurl_media=False,
        )

    def _since(self, after: Decimal, owed: Mapping[Decimal, Decimal]) -> _News:
        """Return the messages and replies after a time, and the replies that earlier polls still owe.

        The history leaves replies out, so it is read further back, for the threads that have grown.
        """
        pages = list(self._pages(self.client.conversations_history, oldest=str(after - THREAD_SECONDS)))
        history = {Decimal(each["ts"]): each for page in pages for each in page["messages"]}
        grown = sorted(ts for ts, each in history.items() if Decimal(each.get("latest_reply", 0)) > after)
        room = MAX_THREADS - len({*owed, *(thread for thread in grown if thread <= after)})
        deferred = [thread for thread in grown if thread > after][max(room, 0) :]
        # What came while we were reading waits: taking it could move the cursor past a message that we never saw.
        until = min([_known_until(pages[0]), *deferred])
        found = {ts: each for ts, each in history.items() if after < ts <= until}
        unread = {thread: after for thread in grown if thread < until} | dict(owed)
        read: dict[Decimal, Decimal] = {}
        is_limited = False
        for thread in sorted(unread, key=lambda each: (unread[each], each))[:MAX_THREADS]:
            try:
                replies = self._replies(thread, unread[thread])
            except ChannelError as error:
                if not (read and error.retry_after):
                    raise
                is_limited = True  # what was read is kept, or a long backlog would meet the limit on every try
                break
            found |= {ts: each for ts, each in replies.items() if ts <= max(until, after)}
            read[thread] = unread.pop(thread)
        return _News([found[ts] for ts in sorted(found)], read, unread, bool(deferred or unread) and not is_limited)

    def _replies(self, thread: Decimal, since: Decimal) -> dict[Decimal, Message]:
        """Return a thread's replies after a time, without those that the history shows too."""
        pages = self._pages(self.client.conversations_replies, ts=str(thread), oldest=str(since))
        replies = {Decimal(each["ts"]): each for page in pages for each in page["messages"] or ()}
        return {
            ts: each
            for ts, each in replies.items()
            if ts > max(since, thread) and each.get("subtype") != "thread_broadcast"
        }

    def _items(self, messages: list[Message]) -> list[Item]:
        with_text = [each for each in messages if each.get("subtype") in TEXT_SUBTYPES]
        if not with_text:
            return []
        own_id = self._call(self.client.auth_test)["user_id"]
        names = self._names({each["user"] for each in with_text if each.get("user")})
        return [self._item(each, own_id, names) for each in with_text]

    def _pages(self, method: Callable[..., SlackResponse], **fields: Any) -> Iterator[SlackResponse]:
        following = None
        while True:
            page = self._call(method, channel=self.channel, limit=999, cursor=following, **fields)
            yield page
            if not (following := (page["response_metadata"] or {}).get("next_cursor")):
                return

    def _names(self, users: set[str]) -> dict[str, str]:
        names = {}
        for user in sorted(users):
            try:
                profile = self._call(self.client.users_info, user=user)["user"]["profile"]
            except ChannelError:  # names need a scope of their own, and no message should wait for one
                break
            names[user] = profile.get("display_name") or profile.get("real_name", "")
        return names

    def _item(self, message: Message, own_id: str, names: Mapping[str, str]) -> Item:
        sender = message.get("user") or message.get("bot_id", "")
        body = clean_body(_text_of(message))
        return Item(
            id=f"{self.channel}:{message['ts']}",
            kind=ChannelTrigger.MESSAGE,
            change=Change.OUTGOING if sender == own_id else Change.INCOMING,
            sender=sender,
            subject=first_line(body),
            body=body,
            at=iso_time(float(message["ts"])),
            ref={"channel": self.channel, "ts": message["ts"], "thread": message.get("thread_ts", message["ts"])},
            authentic=bool(sender),
            automatic=sender in (own_id, "USLACKBOT") or bool(message.get("bot_id")),
            more={"sender_name": one_line(names.get(sender) or message.get("username", ""))},
        )

    def _call(self, method: Callable[..., SlackResponse], *, sending: bool = False, **fields: Any) -> SlackResponse:
        try:
            return method(**fields)
        except SlackApiError as error:
            answer: SlackResponse = error.response
            if isinstance(answer.data, dict) and answer["error"] == (
                "already_reacted" if sending else "thread_not_found"
            ):
                return answer  # there is nothing left to do, or to read
            raise self._failure(answer, sending) from None
        except URLError as error:  # urllib raises it only until the request has gone out whole
            raise self.service.unreachable(error) from None
        except (OSError, HTTPException, ValueError) as error:
            raise self.service.no_answer(type(error).__name__, sending=sending) from None

    def _failure(self, answer: SlackResponse, sending: bool) -> ChannelError:
        code = str(answer["error"]) if isinstance(answer.data, dict) else ""
        if answer.status_code != 200:
            return self.service.failed(answer.status_code, code, _header(answer, "retry-after"), sending=sending)
        if code in ("ratelimited", "rate_limited"):
            return self.service.rate_limited(_header(answer, "retry-after"))
        if code in TOKEN_ERRORS:
            return self.service.bad_token(code)
        if code in SERVER_ERRORS or not re.fullmatch(r"[a-z0-9_]+", code):
            return self.service.no_answer(code, sending=sending)
        if code == "missing_scope":
            return self.service.refused(code, f"Give the app the scope {answer['needed']}, and install it again.")
        return self.service.refused(code, FIXES.get(code, ""))


def _text_of(message: Mapping[str, Any]) -> str:
    """Return a message's text as a person reads it."""
    return _without_markup(_raw_text(message))


def _raw_text(message: Mapping[str, Any]) -> str:
    """Return a message's text with that of its attachments, where bots often put all that they say."""
    attached = (each.get("text") or each.get("fallback") for each in message.get("attachments", []))
    return "\n".join(filter(None, [message.get("text"), *attached]))


def _without_markup(text: str) -> str:
    """Return the text with links and mentions as they read.

    A link keeps its address, which its label could disguise.
    """

    def as_text(found: re.Match[str]) -> str:
        target, _, label = found[1].partition("|")
        if target[0] in "@#":
            return target[0] + (label or target[1:])
        if target[0] == "!":
            return label or f"@{target[1:]}"
        return f"{label} ({target})" if label and label != target else target

    text = re.sub(r"<([^<>|][^<>]*)>", as_text, text)
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def _header(answer: SlackResponse, name: str) -> str:
    return next((str(value) for key, value in answer.headers.items() if key.lower() == name), "")


def _known_until(page: SlackResponse) -> Decimal:
    """Return a time, by Slack's clock, that had passed when it made this page."""
    times = [Decimal(each.get("latest_reply", each["ts"])) for each in page["messages"]]
    if date := _header(page, "date"):
        times.append(Decimal(int(parsedate_to_datetime(date).timestamp()) - 5))  # the header is written last
    return max(times, default=Decimal(THREAD_SECONDS))


open_channel = SlackChannel
