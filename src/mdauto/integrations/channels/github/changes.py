"""The polling of a repository's issues and their events, as board items."""

from collections.abc import Iterator, Mapping
from datetime import datetime
from itertools import islice, takewhile
from typing import Any

from mdauto import clock
from mdauto.contract.channels import ChannelTrigger
from mdauto.integrations.channels.github.markers import OwnChanges, without_markers
from mdauto.integrations.channels.github.repository import Repository, created, login
from mdauto.integrations.channels.protocol import MAX_ITEMS, Change, Item, Polled
from mdauto.integrations.channels.text import clean_body, iso_time
from mdauto.integrations.channels.window import Window
from mdauto.integrations.github import Record
from mdauto.markup import one_line

DAY = 86400


class Changes:
    def __init__(self, repository: Repository, status_prefix: str) -> None:
        self.repository = repository
        self.status_prefix = status_prefix

    def poll(self, cursor: Mapping[str, Any] | None) -> Polled:
        today = int(clock.now().timestamp() // DAY)
        if cursor is None:
            return Polled([], self._initial_window()._asdict() | {"due": [today, 0]})
        window = Window.of(cursor)
        unseen = self._unseen(window)
        taken, own = unseen[:MAX_ITEMS], OwnChanges(self.repository)
        items = [item for each in taken if (item := self._change(each, own))]
        overdue, room = self._overdue(cursor["due"], today), MAX_ITEMS - len(taken)
        items += [
            self._item(issue, Change.OVERDUE, f"overdue:{day}", issue["user"], (day + 1) * DAY)
            for (day, _), issue in overdue[:room]
        ]
        due = overdue[room][0] if overdue[room:] else max(cursor["due"], [today, 0])
        moved_on = window.including(_times(taken))._asdict() | {"due": due}
        return Polled(sorted(items, key=lambda item: item.at), moved_on, len(unseen) + len(overdue) > MAX_ITEMS)

    def is_status(self, label: str) -> bool:
        return label.lower().startswith(self.status_prefix.lower())

    def _lists(self) -> list[Iterator[Record]]:
        """Return the issues and their events, each newest first.

        Both are needed, as opening an issue makes no event.
        """
        return [
            self.repository.paginate("issues", state="all", sort="created", direction="desc"),
            self.repository.paginate("issues/events"),
        ]

    def _initial_window(self) -> Window:
        """Return a window in which every issue and event so far counts as seen."""
        window = Window(0, {}).including(_times([each for listed in self._lists() for each in islice(listed, 1)]))
        return window.including(_times(self._unseen(window)))

    def _unseen(self, window: Window) -> list[Record]:
        found: dict[str, Record] = {}  # by key, because an entry that is pushed over a page's edge comes twice
        for listed in self._lists():
            found |= {_key(each): each for each in takewhile(lambda each: created(each) >= window.since, listed)}
        return sorted(
            (each for key, each in found.items() if key not in window.seen),
            key=lambda each: (created(each), "event" in each, each.get("number") or each["id"]),
        )

    def _overdue(self, start: list[int], today: int) -> list[tuple[list[int], Record]]:
        """Return the overdue open issues by due day and number, from `start` on. Days end in UTC."""
        if start[0] >= today:
            return []
        found: dict[tuple[int, int], Record] = {}
        for milestone in self.repository.paginate("milestones", state="all"):
            if not milestone["due_on"]:
                continue
            day = int(datetime.fromisoformat(milestone["due_on"]).timestamp() // DAY)
            if start[0] <= day < today:
                issues = self.repository.paginate("issues", state="open", milestone=milestone["number"])
                found |= {(day, each["number"]): each for each in issues if not each.get("pull_request")}
        return [(list(place), found[place]) for place in sorted(found) if list(place) >= start]

    def _change(self, record: Record, own: OwnChanges) -> Item | None:
        """Return the item for a new issue or an event, or None if no trigger could be about it."""
        issue = record.get("issue") if "event" in record else record
        if not issue or issue.get("pull_request"):
            return None
        second, key = created(record), _key(record)
        match record.get("event"):
            case None:
                return self._item(issue, Change.CREATED, "created", issue["user"], second, ours=own.has_issue(issue))
            case "assigned":
                by = record.get("assigner")  # this event's `actor` can be the assignee
                assignee = login(record.get("assignee"))
                return self._item(issue, Change.ASSIGNED, key, by, second, assignee=assignee)
            case "closed":
                status = "closed"
            case "reopened":
                status = "open"
            case "labeled" if self.is_status(record["label"]["name"]):
                status = self._status_in(record["label"]["name"])
            case _:
                return None
        return self._item(issue, Change.MOVED, key, record["actor"], second, ours=own.has_event(record), status=status)

    def _item(
        self,
        issue: Record,
        change: Change,
        key: str,
        by: Record | None,
        second: float,
        *,
        ours: bool = False,
        **more: str,
    ) -> Item:
        labels = [each["name"] for each in issue["labels"]]
        statuses = [self._status_in(name) for name in labels if self.is_status(name)]
        title = one_line(issue["title"], 256)
        return Item(
            id=f"{self.repository.name.lower()}#{issue['number']}:{key}",
            kind=ChannelTrigger.BOARD,
            change=change,
            sender=login(by),
            subject=title,
            body=clean_body(without_markers(issue.get("body"))),
            at=iso_time(second),
            ref={"number": issue["number"]},
            authentic=bool(by),
            automatic=ours or (change != Change.OVERDUE and _is_bot(by)),
            more={
                "sender_name": by["login"] if by else "",
                "author": login(issue["user"]),
                "ours": ours,
                "number": issue["number"],
                "title": title,
                "url": issue["html_url"],
                "status": statuses[-1] if statuses and issue["state"] == "open" else issue["state"],
                "assignees": [login(each) for each in issue.get("assignees") or []],
                "labels": labels,
                "due": ((issue.get("milestone") or {}).get("due_on") or "")[:10],
                **more,
            },
        )

    def _status_in(self, label: str) -> str:
        return label[len(self.status_prefix) :].strip()


def _key(record: Record) -> str:
    return f"event:{record['id']}" if "event" in record else f"issue:{record['number']}"


def _times(records: list[Record]) -> dict[str, float]:
    return {_key(each): created(each) for each in records}


def _is_bot(account: Record | None) -> bool:
    return account is not None and account.get("type") == "Bot"
