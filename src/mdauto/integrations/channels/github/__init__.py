"""The channel for a GitHub repository's issues, as a board."""

from collections.abc import Callable, Mapping
from contextlib import nullcontext
from typing import Any
from urllib.parse import quote

from mdauto.integrations.channels.github.changes import Changes
from mdauto.integrations.channels.github.markers import labeled, marker, marker_comment
from mdauto.integrations.channels.github.repository import Repository
from mdauto.integrations.channels.protocol import Polled, require_action, require_item
from mdauto.integrations.channels.text import require_sendable

MAX_TEXT = 65536
MAX_TITLE = 256
MAX_LABEL = 50


class GitHubChannel:
    def __init__(self, settings: Mapping[str, Any], secret: Callable[[str], str]) -> None:
        self.repository = Repository(settings, secret)
        self.changes = Changes(self.repository, settings.get("status_prefix", "status:"))

    def poll(self, cursor: Mapping[str, Any] | None) -> Polled:
        return self.changes.poll(cursor)

    def act(self, action: str, ref: Mapping[str, Any] | None, arguments: Mapping[str, Any]) -> None:
        require_action(action, "github")
        if action == "create-item":
            self._create(arguments["title"], arguments.get("body") or "", list(arguments.get("labels") or []))
            return
        number = require_item(action, ref)["number"]
        if action == "comment":
            text = require_sendable(arguments["text"], MAX_TEXT, "GitHub")
            self.repository.send("POST", f"issues/{number}/comments", body=text)
        elif action == "label":
            self._label(number, arguments["name"])
        elif arguments["status"].lower() in ("open", "closed"):
            self._set_state(number, arguments["status"].lower())
        else:
            self._set_status_label(number, arguments["status"])

    def _create(self, title: str, body: str, labels: list[str]) -> None:
        changes = ["created", *(labeled(name) for name in labels if self.changes.is_status(name))]
        body = require_sendable(body + "".join(map(marker, changes)), MAX_TEXT, "GitHub")
        self.repository.send(
            "POST", "issues", title=require_sendable(title, MAX_TITLE, "GitHub"), body=body, labels=labels
        )

    def _set_state(self, number: int, state: str) -> None:
        if self.repository.get(f"issues/{number}")["state"] != state:
            with marker_comment(self.repository, number, "closed" if state == "closed" else "reopened", state):
                self.repository.send("PATCH", f"issues/{number}", state=state)

    def _set_status_label(self, number: int, status: str) -> None:
        """Give the issue one status label in place of the others.

        Labels are added and removed one by one: setting the whole list could undo someone else's change.
        """
        require_sendable(status, MAX_LABEL, "GitHub")
        name = status if self.changes.is_status(status) else self.changes.status_prefix + status
        for other in self._label(number, name):
            if self.changes.is_status(other) and other.lower() != name.lower():
                self.repository.send("DELETE", f"issues/{number}/labels/{quote(other, safe='')}")

    def _label(self, number: int, name: str) -> list[str]:
        """Add a label to the issue, and return the labels that it had before."""
        require_sendable(name, MAX_LABEL, "GitHub")
        before = [each["name"] for each in self.repository.get(f"issues/{number}")["labels"]]
        if name.lower() not in map(str.lower, before):
            is_move = self.changes.is_status(name)
            with marker_comment(self.repository, number, labeled(name), name) if is_move else nullcontext():
                self.repository.send("POST", f"issues/{number}/labels", labels=[name])
        return before


open_channel = GitHubChannel
