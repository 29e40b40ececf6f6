"""Slack's Web API, Telegram's Bot API and Twilio's Messages resource, as far as the channels use them."""

import html
import time
from base64 import b64encode
from datetime import datetime
from email.utils import formatdate
from urllib.parse import urlencode

from integrations.channels.loopback import LoopbackService


class SlackService(LoopbackService):
    kind = "slack"
    sender = "U0MEMBER"
    stranger = "U0STRANGER"
    longest = 4000
    rate_limited = 429, {"ok": False, "error": "ratelimited"}, {"Retry-After": 17}

    def __init__(self, folder):
        super().__init__(folder)
        self._token = "xoxb-loopback-only"
        self.secrets = {"SLACK_TOKEN": self._token}
        self.settings = {"token": "SLACK_TOKEN", "channel": "C0GENERAL", "api_url": f"{self.url}/api"}
        self.messages = []
        self.reactions = []
        self._microseconds = 0

    def arrive(self, text, sender=sender, **fields):
        self._microseconds = max(self._microseconds + 1, time.time_ns() // 1000)
        ts = f"{self._microseconds // 10**6}.{self._microseconds % 10**6:06}"
        message = {"type": "message", "user": sender, "text": html.escape(text, quote=False), "ts": ts, **fields}
        self.messages.append(message)
        for parent in self.messages:
            if parent["ts"] == fields.get("thread_ts"):
                parent |= {"thread_ts": parent["ts"], "latest_reply": ts}
        return message

    def is_send(self, request):
        return request.path.endswith("chat.postMessage")

    def answer(self, request):
        if request.authorization != f"Bearer {self._token}":
            body = {"error": "invalid_auth"}
        elif request.fields.get("channel", "C0GENERAL") != "C0GENERAL":
            body = {"error": "channel_not_found"}
        else:
            body = self._method(request.path.removeprefix("/api/"), request.fields)
        return 200, {"ok": "error" not in body, **body}, {}

    def _method(self, name, fields):
        match name:
            case "auth.test":
                return {"user_id": "U0AUTO", "bot_id": "B0AUTO"}
            case "users.info":
                return {"user": {"id": fields["user"], "profile": {"display_name": "Display Name"}}}
            case "conversations.history":
                shown = [
                    each
                    for each in reversed(self.messages)
                    if each.get("thread_ts", each["ts"]) == each["ts"] or each.get("subtype") == "thread_broadcast"
                ]
                return self._page(shown, fields)
            case "conversations.replies":
                return self._page([each for each in self.messages if each.get("thread_ts") == fields["ts"]], fields)
            case "chat.postMessage":
                text = html.unescape(fields["text"])
                self._sent.append((fields["channel"], text))
                return {"ts": self.arrive(text, "U0AUTO", bot_id="B0AUTO", thread_ts=fields["thread_ts"])["ts"]}
            case "reactions.add":
                if (fields["timestamp"], fields["name"]) in self.reactions:
                    return {"error": "already_reacted"}
                self.reactions.append((fields["timestamp"], fields["name"]))
                return {}
        return {"error": "unknown_method"}

    def _page(self, messages, fields):
        messages = [each for each in messages if each["ts"] > fields.get("oldest", "0")]
        start = [each["ts"] for each in messages].index(fields["cursor"]) if "cursor" in fields else 0
        end = start + min(int(fields.get("limit", 100)), 100)  # Slack may give fewer than the limit
        following = messages[end]["ts"] if messages[end:] else ""
        return {
            "messages": messages[start:end],
            "has_more": bool(following),
            "response_metadata": {"next_cursor": following},
        }


class TelegramService(LoopbackService):
    kind = "telegram"
    sender = "1001"
    stranger = "2002"
    longest = 4096
    rate_limited = (
        429,
        {"ok": False, "error_code": 429, "description": "Too Many Requests", "parameters": {"retry_after": 17}},
        {},
    )

    def __init__(self, folder):
        super().__init__(folder)
        self._token = "42:loopback-only"
        self.secrets = {"TELEGRAM_TOKEN": self._token}
        self.settings = {"token": "TELEGRAM_TOKEN", "api_url": self.url}
        self.updates = []
        self.update_id = 5000
        self._message_id = 0

    def arrive(self, text, sender=sender, **fields):
        self.update_id += 1
        self._message_id += 1
        message = {
            "message_id": self._message_id,
            "date": int(time.time()),
            "from": {"id": int(sender), "is_bot": False, "first_name": "Display", "last_name": "Name"},
            "chat": {"id": int(sender), "type": "private"},
            "text": text,
            **fields,
        }
        self.updates.append({"update_id": self.update_id, "message": message})
        return message

    def is_send(self, request):
        return request.path.endswith("sendMessage")

    def answer(self, request):
        fields = request.fields
        if request.path == f"/bot{self._token}/sendMessage":
            self._sent.append((fields["chat_id"], fields["text"]))
            return 200, {"ok": True, "result": {"message_id": 0, "text": fields["text"]}}, {}
        if request.path == f"/bot{self._token}/getUpdates":
            offset = int(fields.get("offset", 0))  # what lies before it is forgotten
            kept = [each for each in self.updates if each["update_id"] >= offset]
            self.updates = kept[offset:] if offset < 0 else kept
            return 200, {"ok": True, "result": self.updates[: min(int(fields.get("limit", 100)), 100)]}, {}
        return 401, {"ok": False, "error_code": 401, "description": "Unauthorized"}, {}


class SmsService(LoopbackService):
    kind = "sms"
    sender = "+12025550101"
    stranger = "+12025550102"
    number = "+12025550100"
    longest = 1600
    rate_limited = 429, {"code": 20429, "message": "Too Many Requests", "status": 429}, {"Retry-After": 17}

    def __init__(self, folder):
        super().__init__(folder)
        account, token = "AC" + "0" * 32, "twilio-loopback-only"
        self._authorization = "Basic " + b64encode(f"{account}:{token}".encode()).decode()
        self._path = f"/2010-04-01/Accounts/{account}/Messages.json"
        self.secrets = {"TWILIO_TOKEN": token}
        self.settings = {"account": account, "token": "TWILIO_TOKEN", "number": self.number, "api_url": self.url}
        self.messages = []

    def arrive(self, text, sender=sender, ago=0, **fields):
        second = int(time.time()) - ago
        message = {
            "sid": f"SM{len(self.messages):032x}",
            "from": sender,
            "to": self.number,
            "body": text,
            "direction": "inbound",
            "status": "received",
            "date_sent": formatdate(second).replace("-0000", "+0000"),
            "second": second,
            **fields,
        }
        self.messages.append(message)
        return message

    def is_send(self, request):
        return request.method == "POST"

    def answer(self, request):
        fields = request.fields
        if request.authorization != self._authorization or request.path != self._path:
            return 401, {"code": 20003, "message": "Authenticate", "status": 401}, {}
        if request.method == "POST":
            self._sent.append((fields["To"], fields["Body"]))
            sent = self.arrive(fields["Body"], fields["From"], to=fields["To"], direction="outbound-api", status="sent")
            return 201, sent, {}
        since = datetime.fromisoformat(fields["DateSent>"]).timestamp() if "DateSent>" in fields else 0
        found = [
            each
            for each in sorted(self.messages, key=lambda each: (each["second"], each["sid"]), reverse=True)
            if each["second"] >= since
            and each["to"] == fields.get("To", each["to"])
            and each["from"] == fields.get("From", each["from"])
        ]
        start = [each["sid"] for each in found].index(fields["PageToken"]) if "PageToken" in fields else 0
        end = start + min(int(fields.get("PageSize", 50)), 100)
        following = f"{self._path}?{urlencode(fields | {'PageToken': found[end]['sid']})}" if found[end:] else None
        return 200, {"messages": found[start:end], "next_page_uri": following, "uri": self._path}, {}
