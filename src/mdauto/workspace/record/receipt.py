"""A run's receipt: the frontmatter of its output, and what `--json` prints."""

import hashlib
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import datetime
from enum import StrEnum
from typing import TYPE_CHECKING, Any, NamedTuple, TypedDict

from mdauto import markup
from mdauto.vocabulary import COMPLETED, LANDED, SLEPT, Decision, Reason, RunTrigger, Status
from mdauto.wiki import pages

VERSION = 1
NO_OP = "No durable wiki update needed"
PRIVATE_CLAIM = "(on a private page)"
_WORDS: dict[str, type[StrEnum]] = {"status": Status, "reason": Reason, "trigger": RunTrigger, "decision": Decision}
# A receipt without the key `repair` is a repair's if its `because` is one of these.
_BECAUSE_OF_REPAIR = ("Because a repair was asked for.", "Because it failed 3 times in a row, and `repair` is `auto`.")
DECIDED_FIELDS = ("decision_reason", "turned_down", "edited")
_NOT_STORED = ("output", "commit", "decision", *DECIDED_FIELDS, "superseded_by", "dry_run", "labels")

KEPT_LOCAL = "Its report is private, and stays on the machine that ran it."
UNNAMED = "(a page that is not committed)"
# What a bare receipt has. A new field is left out of one until it is listed here.
_BARE = """version run slug agent status reason because trigger test repair slot key started finished attempts changed
    uncommitted supersedes cost_usd cost_estimated tokens tool_calls model session comparison duplicate_of memory
    after brief bare local_memory contract sources queue unreadable patch edits sandbox output commit"""


if TYPE_CHECKING:

    class Backlog(TypedDict):
        """The queue of an automation's sources, as a run left it."""

        taken: int
        waiting: int
        since: str | None  # when the oldest of those was first seen
        reserved: dict[str, int]  # by held run, the items that come back if it is rejected

    class Unreadable(TypedDict):
        source: str
        cause: str
        transient: bool
        since: str

    class Unsourced(TypedDict):
        path: str
        line: int
        text: str

else:  # before Python 3.12, REST's models would need typing_extensions, which every tick would then import
    Backlog = Unreadable = Unsourced = dict[str, Any]


@dataclass(kw_only=True, repr=False)
class Receipt:
    """The facts of one run. What is unset or not known is None."""

    version: int = VERSION
    run: str
    slug: str
    agent: str | None = None
    status: Status
    reason: Reason | None = None
    summary: str | None = None
    brief: bool = False  # its report is the work, as with a digest, or a contract without targets
    because: str | None = None
    trigger: RunTrigger = RunTrigger.MANUAL
    test: bool = False
    repair: bool = False
    slot: str | None = None
    key: str | None = None
    started: str
    finished: str | None = None
    attempts: int = 0
    changed: list[str] = field(default_factory=list)
    uncommitted: list[str] = field(default_factory=list)  # those of `changed` whose change stays uncommitted
    refused: list[str] = field(default_factory=list)
    supersedes: list[str] = field(default_factory=list)
    cost_usd: float | None = None
    cost_estimated: bool = False
    tokens: dict[str, int] | None = None
    tool_calls: int | None = None
    model: str | None = None
    session: str | None = None
    sandbox: str | None = None  # the mechanism that confined it, or `none`
    comparison: str | None = None
    duplicate_of: str | None = None
    after: str | None = None  # the automation's newest run on the branch when it started, or "" if there was none
    metrics: dict[str, Any] | None = None
    memory: dict[str, Any] | None = None
    bare: bool = False  # it has private text, so most of its record is not committed
    local_memory: str | None = None  # the run on whose machine alone the automation's newest memory is
    contract: str | None = None
    sources: str | None = None
    queue: Backlog | None = None
    unreadable: list[Unreadable] = field(default_factory=list)
    read: list[str] = field(default_factory=list)
    unsourced: list[Unsourced] = field(default_factory=list)
    patch: str | None = None
    edits: str | None = None
    output: str | None = None
    commit: str | None = None
    decision: Decision | None = None
    decision_reason: str | None = None
    turned_down: list[str] = field(default_factory=list)  # the pages that were left out when it was accepted
    edited: list[str] = field(default_factory=list)  # those that a person edited first
    superseded_by: str | None = None
    dry_run: bool = False
    labels: dict[str, Any] | None = None  # from `organize`, on this machine

    def __repr__(self) -> str:
        return f"<Receipt {self.run} {self.slug} {self.status}>"

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Receipt":
        """Read what `to_json` gave, in this or an earlier release. Raises TypeError or ValueError for anything else."""
        given = {key: value for key, value in data.items() if value is not None and key in _FIELDS}
        given.setdefault("repair", given.get("because") in _BECAUSE_OF_REPAIR)
        given.update((key, words(given[key])) for key, words in _WORDS.items() if key in given)
        return cls(**given)

    def to_json(self) -> dict[str, Any]:
        return {key: str(value) if isinstance(value, StrEnum) else value for key, value in vars(self).items()}

    @property
    def date(self) -> str:
        return self.started[:10]

    @property
    def started_at(self) -> datetime:
        return datetime.fromisoformat(self.started)

    @property
    def finished_at(self) -> datetime:
        return datetime.fromisoformat(self.finished or self.started)

    @property
    def completed(self) -> bool:
        return self.status in COMPLETED

    @property
    def is_blocked(self) -> bool:
        return self.reason == Reason.BLOCKED

    @property
    def is_report(self) -> bool:
        """Whether it changed no page, and is there to be read."""
        return self.brief and self.status == Status.NO_OP and not self.reason

    @property
    def awaits_decision(self) -> bool:
        return self.status == Status.HELD and not (self.decision or self.superseded_by)

    @property
    def is_quiet(self) -> bool:
        """Whether a history folds it away: it did nothing, or a rule archived it, and it needs nobody."""
        did_nothing = (self.status == Status.NO_OP and not self.brief) or self.reason == Reason.UNCHANGED
        return (did_nothing or bool((self.labels or {}).get("archived"))) and not (
            self.is_blocked or self.awaits_decision
        )

    @property
    def is_taken_in(self) -> bool:
        """Whether later runs build on this one: they get its memory, and cover the time since it started."""
        is_unreviewed = self.status in (Status.PROMOTED, Status.NO_OP) and not (self.comparison or self.reason)
        return (
            not self.test
            and self.attempts > 0
            and (is_unreviewed or self.decision in (Decision.ACCEPTED, Decision.UNDONE))
        )

    @property
    def verdict(self) -> str:
        return f"{self.status} ({self.reason})" if self.reason else self.status

    @property
    def label(self) -> str:
        """The verdict, as the log and the commit's subject give it."""
        return self.verdict + (", duplicate" if self.duplicate_of else ", test run" if self.test else "")


_FIELDS = frozenset(each.name for each in fields(Receipt))


class Remarks(NamedTuple):
    """What a decision's file says, beyond its verdict."""

    at: str = ""
    reason: str | None = None
    changed: Sequence[str] = ()
    partial: bool = False  # pages were chosen, so its pull requests are turned down too
    turned_down: Sequence[str] = ()
    edited: Sequence[str] = ()
    typed: Mapping[str, str] = {}  # by page, the `line_id` of each line that the person added, with spaces between
    cut: Mapping[str, str] = {}  # likewise, of the page's own lines that they removed
    local: bool = False  # the rest is private, and stays on the machine that decided

    @classmethod
    def from_json(cls, data: Mapping[str, Any]) -> "Remarks":
        """Read what is sound of a decision's file, which a person may have edited."""

        def is_sound(key: str, value: object) -> bool:
            if key in ("typed", "cut"):
                return isinstance(value, dict) and all(isinstance(each, str) for each in value.values())
            if key in ("changed", "turned_down", "edited"):
                return isinstance(value, list) and all(isinstance(each, str) for each in value)
            return isinstance(value, str if key in ("at", "reason") else bool)

        return cls(**{key: data[key] for key in cls._fields if is_sound(key, data.get(key))})

    def to_json(self) -> dict[str, Any]:
        return {key: value for key, value in self._asdict().items() if value}

    def has_typed(self, path: str) -> Callable[[bytes], bool]:
        """Return a test of whether the person added a line to a page, so that it is not the run's."""
        return _among(self.typed.get(path, ""))

    def has_cut(self, path: str) -> Callable[[bytes], bool]:
        return _among(self.cut.get(path, ""))


def line_id(line: bytes) -> str:
    return digest(line)[:10]


def _among(ids: str) -> Callable[[bytes], bool]:
    known = set(ids.split())
    return lambda line: bool(known) and line_id(line) in known


class DecisionRecord(NamedTuple):
    """A decision on a run, and the commit that holds it."""

    run: str
    decision: Decision
    commit: str
    remarks: Remarks = Remarks()


class Reverted(NamedTuple):
    """A run, or a decision on it, that a commit takes off the branch."""

    run: str
    decision: Decision | None
    commit: str


Record = Receipt | DecisionRecord | Reverted


def bare_copy(receipt: Receipt, unnamed: Collection[str]) -> Receipt:
    """Return the receipt without any word that the run chose, or the names of these pages."""
    bare = Receipt(**{key: value for key, value in vars(receipt).items() if key in _BARE.split()})
    bare.summary = SLEPT if receipt.summary == SLEPT else KEPT_LOCAL  # a tick goes by that one
    bare.changed, bare.uncommitted = (without_names(paths, unnamed) for paths in (receipt.changed, receipt.uncommitted))
    return bare


def without_names(paths: list[str], unnamed: Collection[str]) -> list[str]:
    return list(dict.fromkeys(UNNAMED if path in unnamed else path for path in paths))


def digest(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def render_output(receipt: Receipt, body: str) -> bytes:
    import yaml

    stored = {key: value for key, value in receipt.to_json().items() if key not in _NOT_STORED}
    header = yaml.dump(stored, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=1 << 20)
    return f"---\n{header}---\n\n{body.strip(chr(10))}\n".encode(errors="replace")


def parse_output(content: bytes) -> tuple[Receipt, str] | None:
    """Return the receipt and the report, or None if this file is not a run's output."""
    if b"\nrun:" not in content[:4096]:
        return None
    try:
        header, body = pages.split(markup.decode(content))
        # A notes app may have rewritten the frontmatter with its times unquoted.
        receipt = Receipt.from_json(
            {key: value.isoformat() if isinstance(value, datetime) else value for key, value in header.items()}
        )
        sound = receipt.started_at.tzinfo and receipt.finished_at.tzinfo and isinstance(receipt.run, str)
        sound = sound and (receipt.slot is None or datetime.fromisoformat(receipt.slot).tzinfo)
    except (TypeError, ValueError):
        return None
    receipt.summary = None if receipt.summary is None else str(receipt.summary)
    receipt.read = list(map(str, receipt.read)) if isinstance(receipt.read, list) else []
    receipt.unsourced = [
        Unsourced(path=str(each.get("path")), line=each["line"], text=str(each.get("text")))
        for each in (receipt.unsourced if isinstance(receipt.unsourced, list) else ())
        if isinstance(each, dict) and isinstance(each.get("line"), int)
    ]
    lists = (receipt.changed, receipt.uncommitted, receipt.refused, receipt.supersedes, receipt.unreadable)
    sound = sound and all(isinstance(each, list) for each in lists)
    return (receipt, body.strip("\r\n")) if sound and receipt.status in LANDED else None
