"""What a run proposes, complete enough for any later process to land it."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from mdauto.workspace.record.receipt import Receipt


class PageChange(NamedTuple):
    """One file as the run found it and as it left it. None stands for no file."""

    path: str
    base: bytes | None
    new: bytes | None
    private: bool = False  # uncommitted or filtered, so that its lines must not appear in a committed patch


@dataclass(kw_only=True, repr=False, eq=False)
class Outcome:
    receipt: Receipt
    contract: dict[str, Any]  # as it was when the run began
    branch: str | None
    base_commit: str | None
    stage: str = "running"  # then `finished`
    report: str = ""
    notes: list[str] = field(default_factory=list)  # the runner's own words, in markdown
    json_report: str | None = None
    pages: list[PageChange] = field(default_factory=list)
    attachments: dict[str, bytes] = field(default_factory=dict)
    publications: list[dict[str, Any]] = field(default_factory=list)  # pull requests to open
    programs: str | None = None  # the digest of the scripts that `generates` would run
    hooks: dict[str, Any] | None = None
    lease: dict[str, Any] | None = None  # while an agent that called `auto begin` has the run
    waiting: str | None = None  # why it has not landed

    def to_json(self) -> dict[str, Any]:
        return {**vars(self), "receipt": self.receipt.to_json()}

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> "Outcome":
        pages = [PageChange(*page) for page in data["pages"]]
        return cls(**{**data, "receipt": Receipt.from_json(data["receipt"]), "pages": pages})

    def as_pending(self) -> Receipt:
        return replace(self.receipt, status="pending", reason=None, changed=[])

    def fail(self, reason: str, summary: str) -> None:
        self.receipt.status, self.receipt.reason, self.receipt.summary = "failed", reason, summary
        self.receipt.memory, self.pages, self.publications = None, [], []

    def hold(self, reason: str, note: str) -> None:
        self.receipt.status, self.receipt.reason = "held", reason
        self.receipt.changed = []
        self.notes.insert(0, note)
