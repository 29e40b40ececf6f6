"""The channel for the text messages of one Twilio number."""

import re
from collections.abc import Callable, Iterator, Mapping
from datetime import UTC, datetime
from itertools import islice, takewhile
from typing import Any

from requests import Response
from twilio.base.exceptions import TwilioException  # type: ignore[import-untyped]
from twilio.http.http_client import TwilioHttpClient  # type: ignore[import-untyped]
from twilio.rest import Client  # type: ignore[import-untyped]

from mdauto.contract.channels import ChannelTrigger
from mdauto.integrations.channels import web_service
from mdauto.integrations.channels.protocol import MAX_ITEMS, Change, Item, Polled, require_action, require_item
from mdauto.integrations.channels.requests_errors import translate_errors
from mdauto.integrations.channels.text import clean_body, first_line, iso_time, require_sendable
from mdauto.integrations.channels.window import Window

MAX_TEXT = 1600
SIDES = ("to", "from_")


class SmsChannel:
    def __init__(self, settings: Mapping[str, Any], secret: Callable[[str], str]) -> None:
        source = f"the Auth Token of the account {settings['account']}, from the Twilio Console"
        self.service = web_service.WebService("Twilio", settings["token"], source)
        self.number = settings["number"]
        # The library's own errors drop Retry-After, so answers are checked before it sees them.
        http = TwilioHttpClient(timeout=web_service.CALL_SECONDS, request_hooks={"response": [self._check]})
        self.client = Client(settings["account"], self.service.read_token(secret), http_client=http)
        if "api_url" in settings:
            self.client.edge = self.client.region = None  # from the environment, they would rewrite the address
            self.client.api.base_url = settings["api_url"]

    def poll(self, cursor: Mapping[str, Any] | None) -> Polled:
        try:
            with translate_errors(self.service, sending=False):
                if cursor is None:
                    return Polled([], self._initial_window()._asdict())
                window = Window.of(cursor)
                new = self._unseen(window)
        except TwilioException:
            raise self.service.no_answer("it was not a list of messages", sending=False) from None
        taken = new[:MAX_ITEMS]
        return Polled(
            [self._item(each) for each in taken], window.including(_times(taken))._asdict(), len(new) > MAX_ITEMS
        )

    def act(self, action: str, ref: Mapping[str, Any] | None, arguments: Mapping[str, Any]) -> None:
        require_action(action, "sms")
        ref = require_item(action, ref)
        text = require_sendable(arguments["text"], MAX_TEXT, "Twilio")
        with translate_errors(self.service, sending=True):
            self.client.messages.create(to=ref["number"], from_=self.number, body=text)

    def _initial_window(self) -> Window:
        """Return a window in which every message so far counts as seen."""
        newest = [each for side in SIDES for each in islice(self._newest_first(side, page_size=50), 1)]
        window = Window(0, {}).including(_times(newest))
        return window.including(_times(self._unseen(window)))

    def _unseen(self, window: Window) -> list[Any]:
        day = datetime.fromtimestamp(window.since, UTC).date()  # the filter is documented only for whole days
        found: dict[str, Any] = {}
        for side in SIDES:
            listed = self._newest_first(side, date_sent_after=day, page_size=1000)
            found |= {each.sid: each for each in takewhile(lambda each: _second(each) >= window.since, listed)}
        return sorted((each for each in reversed(found.values()) if each.sid not in window.seen), key=_second)

    def _newest_first(self, side: str, **filters: Any) -> Iterator[Any]:
        """Yield the messages to or from the number. One that is still on its way is left for a later poll."""
        listed = self.client.messages.stream(**{side: self.number}, **filters)
        return (each for each in listed if each.date_sent and each.status != "receiving")

    def _item(self, message: Any) -> Item:
        sender, body = message.from_ or "", clean_body(message.body)
        is_incoming = message.direction == "inbound"
        is_number = bool(re.fullmatch(r"\+[1-9][0-9]{6,14}", sender))  # not a short code, or a name that anyone can set
        return Item(
            id=message.sid,
            kind=ChannelTrigger.MESSAGE,
            change=Change.INCOMING if is_incoming else Change.OUTGOING,
            sender=sender,
            subject=first_line(body),
            body=body,
            at=iso_time(_second(message)),
            ref={"number": sender if is_incoming else message.to},
            authentic=is_number,
            automatic=not is_incoming or not is_number or sender == self.number,
            more={"sender_name": "", "to": message.to},
        )

    def _check(self, answer: Response, **_: Any) -> None:
        """Raise ChannelError for an answer that is no success."""
        if answer.status_code < 300:
            return
        try:
            reason = "{message} (error {code})".format_map(answer.json())
        except (ValueError, KeyError, TypeError):
            reason = ""
        sending = answer.request.method == "POST"
        raise self.service.failed(answer.status_code, reason, answer.headers.get("Retry-After"), sending=sending)


def _second(message: Any) -> float:
    return float(message.date_sent.timestamp())


def _times(messages: list[Any]) -> dict[str, float]:
    return {each.sid: _second(each) for each in messages}


open_channel = SmsChannel
