"""What a run proposes, complete enough for any later process to land it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple, NotRequired, TypedDict

from mdauto.vocabulary import Reason, Status
from mdauto.workspace.record.receipt import Receipt


class HookJob(TypedDict):
    """The commands of `after_wiki_change`, and the digest of the scripts that they ran when the run began."""

    commands: list[str]
    timeout: float
    programs: str
    id: NotRequired[str]  # set when it is enqueued


class HandedItem(TypedDict):
    names: list[str]  # by which `left` may give it back; a file's path comes first
    version: str
    keys: list[str]
    is_first: bool  # this version has never been taken
    was_rejected: bool


class Handed(TypedDict):
    """The items that a run was given and has kept, with what its record of them needs."""

    order: int
    items: list[HandedItem]
    watched: list[str]  # the paths in `sources`, and the files that its triggers have named
    unseen: list[str]  # the files among them that wait for another run
    carried: dict[str, list[Any]]  # by path, the records that stand for release 0.1.0's cursors
    committed: bool
    drafted: NotRequired[list[list[str]]]  # its own edits as they stand in pages that have uncommitted lines


class Withheld(TypedDict):
    """Why some of a run's record stays on this machine, and what does."""

    causes: dict[str, list[str]]  # the private passages that it repeats or has read, by their origin
    named: list[str]  # those origins, for a person
    has_read: bool  # so any of its words may be about them
    is_bare: bool  # else only its memory stays
    holds: bool  # none of its changes may be committed unless it is accepted
    only_message: bool  # accepting it publishes its report and memory
    fields: list[str]  # those that stay although a bare receipt could have them


class PageChange(NamedTuple):
    """One file as the run found it and as it left it. None stands for no file."""

    path: str
    base: bytes | None
    new: bytes | None
    private: bool = False  # uncommitted or filtered, so that its lines must not appear in a committed patch


@dataclass(kw_only=True, repr=False, eq=False)
class Outcome:
    """A run's receipt with all that it proposes. The journal stores its fields."""

    receipt: Receipt
    contract: dict[str, Any]  # as it was when the run began
    branch: str | None
    base_commit: str | None
    stage: str = "running"  # then `finished`
    report: str = ""
    notes: list[str] = field(default_factory=list)  # the runner's own words, in markdown
    json_report: str | None = None
    pages: list[PageChange] = field(default_factory=list)
    details: PageChange | None = None  # what it added to the log, as a change to an empty file
    attachments: dict[str, bytes] = field(default_factory=dict)
    publications: list[dict[str, Any]] = field(default_factory=list)  # pull requests to open
    programs: str | None = None  # the digest of the scripts that `generates` would run
    hooks: HookJob | None = None
    lease: dict[str, Any] | None = None  # while an agent that called `auto begin` has the run
    memory_seen: dict[str, Any] | None = None  # in state.json on disk, when the run began
    builds_on: list[str] = field(default_factory=list)  # the pending runs that must land first
    handed: Handed | None = None
    withheld: Withheld | None = None
    waiting: str | None = None  # why it has not landed

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "receipt": self.receipt.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Outcome":
        pages = [PageChange(*page) for page in data["pages"]]
        details = PageChange(*data["details"]) if data.get("details") else None
        return cls(**{**data, "receipt": Receipt.from_json(data["receipt"]), "pages": pages, "details": details})

    @property
    def proposed(self) -> list[PageChange]:
        """All that it wrote in the wiki: its pages, and what it added to the log."""
        return [*self.pages, self.details] if self.details else self.pages

    @property
    def is_bare(self) -> bool:
        return bool(self.withheld and self.withheld["is_bare"])

    def as_pending(self) -> Receipt:
        return replace(self.receipt, status=Status.PENDING, reason=None, changed=[])

    def fail(self, reason: Reason, summary: str) -> None:
        self.receipt.status, self.receipt.reason, self.receipt.summary = Status.FAILED, reason, summary
        self.receipt.memory, self.pages, self.details, self.publications = None, [], None, []

    def hold(self, reason: Reason, note: str) -> None:
        self.receipt.status, self.receipt.reason = Status.HELD, reason
        self.receipt.changed, self.receipt.edits = [], None
        self.notes.insert(0, note)
