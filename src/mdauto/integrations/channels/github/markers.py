"""The hidden markers that tell our changes from the person's own, when both are made with the person's login.

GitHub's events have no room for a marker. So a hidden one goes into the issue that we create, or into a comment just
before we move one. It names the change and the issue's last event, and claims the first such change after that.
"""

import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from urllib.parse import quote

from mdauto.integrations.channels.github.repository import Repository, created, login
from mdauto.integrations.channels.protocol import ChannelError
from mdauto.integrations.github import Record
from mdauto.markup import inline

CLAIM_SECONDS = 120  # a marker whose change was never made must not claim the person's, later
_MARKER = re.compile(r"\n{0,2}<!-- mdauto (\S+) after ([0-9]{1,20}) -->")


def marker(change: str, after: int = 0) -> str:
    """Return the HTML comment that claims the first such change after the event with the id `after`."""
    return f"\n\n<!-- mdauto {change} after {after} -->"


def without_markers(text: str | None) -> str:
    return _MARKER.sub("", text or "")


def labeled(name: str) -> str:
    """Return the name that a marker gives to adding this label."""
    return f"labeled:{quote(name.lower(), safe='')}"


@contextmanager
def marker_comment(repository: Repository, number: int, change: str, status: str) -> Iterator[None]:
    """Post a comment with a marker for the change that the block makes, and delete it if that is refused.

    The comment comes first, so that no poll can see the change without it.
    """
    if repository.owner_login is None:  # an app's changes are a bot's already
        yield
        return
    last = max((each["id"] for each in repository.paginate(f"issues/{number}/events")), default=0)
    text = f"mdauto is setting the status to {inline(status)}.{marker(change, last)}"
    comment = repository.send("POST", f"issues/{number}/comments", body=text)
    try:
        yield
    except ChannelError as error:
        if not error.maybe_sent:
            with suppress(ChannelError):
                repository.send("DELETE", f"issues/comments/{comment['id']}")
        raise


class OwnChanges:
    """The test of whether mdauto made a change. It serves one poll, and asks about each issue once."""

    def __init__(self, repository: Repository) -> None:
        self.repository = repository
        self._claimed: dict[int, set[int]] = {}

    def has_issue(self, issue: Record) -> bool:
        return any(change == "created" for change, _, _ in self._markers(issue))

    def has_event(self, event: Record) -> bool:
        if login(event["actor"]) != self.repository.owner_login:
            return False
        issue = event["issue"]
        if issue["number"] not in self._claimed:
            self._claimed[issue["number"]] = set(self._claims(issue))
        return event["id"] in self._claimed[issue["number"]]

    def _claims(self, issue: Record) -> Iterator[int]:
        """Yield the ids of the issue's events that our markers claim."""
        path = f"issues/{issue['number']}"
        markers = [
            found for each in (issue, *self.repository.paginate(f"{path}/comments")) for found in self._markers(each)
        ]
        if not markers:
            return
        events = [
            each
            for each in self.repository.paginate(f"{path}/events")
            if login(each["actor"]) == self.repository.owner_login
        ]
        for change, after, second in markers:
            alike = [each for each in events if _change(each) == change and created(each) <= second + CLAIM_SECONDS]
            yield min((each["id"] for each in alike if each["id"] > after), default=0)

    def _markers(self, writing: Record) -> list[tuple[str, int, float]]:
        """Return the markers in an issue or a comment. Anyone can copy one, so it counts only under our login."""
        found = _MARKER.findall(writing.get("body") or "")
        if not found or login(writing["user"]) != self.repository.owner_login:
            return []
        return [(change, int(after), created(writing)) for change, after in found]


def _change(event: Record) -> str:
    return labeled(event["label"]["name"]) if event["event"] == "labeled" else str(event["event"])
