"""What this clone remembers about its rules' triggers and channels."""

from typing import Any, NotRequired, TypedDict

from mdauto.workspace.db.facts import Facts


class SeenFiles(TypedDict):
    """The watched files as they were at the last scan, and the commit of that moment."""

    commit: str | None
    cursor: dict[str, Any]


class Reminded(TypedDict):
    """The commit at which a rule's waiting files were last looked for, and digests of its records of taken items."""

    commit: str | None
    records: list[str]


class ArrivedRun(TypedDict):
    """A run that a trigger with `all` has seen, while it waits for the others."""

    run: dict[str, Any]
    chain: list[str]


class PollState(TypedDict):
    """How far a channel has been read, and how its last poll went."""

    identity: list[Any]  # its kind, and the settings that say which mailbox, chat or board it is
    cursor: dict[str, Any] | None
    polled: float
    rest: float  # the seconds for which the service asked to be left alone
    error: NotRequired[str | None]
    fix: NotRequired[str]


# By trigger id.
WRITTEN_AT = Facts[float]("trigger-born/")
FIRED_AT = Facts[float]("trigger-fired/")
ARRIVED = Facts[dict[str, ArrivedRun]]("joined/")

SEEN_FILES = Facts[SeenFiles]("events/files")
REMINDED = Facts[Reminded]("reminded/")  # by slug

POLLS = Facts[PollState]("channel/")  # by channel
FORWARD_TIMES = Facts[list[float]]("forwards/")  # by channel
ALLOWED_SENDERS = Facts[bool]("allowed/")  # by `<channel>/<sender>`
