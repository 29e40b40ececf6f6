"""The edits that a landing makes, each a function of a file's old content.

So one applies alike to HEAD, git's index and the working file. Applying a ledger's twice changes nothing more. A merge
may double repeated lines, so recovery checks first. The class names are stored in the intent log.
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any, NamedTuple, get_args

from mdauto import text
from mdauto.errors import AutoError
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.git.objects import Entry
from mdauto.workspace.landing import ledger_merges
from mdauto.workspace.record import log, state
from mdauto.workspace.record.receipt import digest


class Merge(NamedTuple):
    """A three-way change of a page. With no base it creates the file, and with nothing new it deletes it."""

    path: str
    base: bytes | None
    new: bytes | None

    def apply(self, old: bytes | None) -> bytes | None:
        return merge(self.path, self.base, self.new, old)


class DraftMerge(NamedTuple):
    """A three-way change of the working file alone, where it takes the place of the file's Merge."""

    path: str
    base: bytes | None
    new: bytes | None

    def apply(self, old: bytes | None) -> bytes | None:
        return merge(self.path, self.base, self.new, old)


class Removal(NamedTuple):
    """The deletion of a file that nobody has edited. It holds no content, so that any amount can go in one commit."""

    path: str
    working: str  # the digest of the file on disk
    entry: Sequence[str]  # in HEAD and in git's index
    tag: str

    def apply(self, old: bytes | None) -> bytes | None:
        if old is not None and digest(old) != self.working:
            raise Conflict(self.path, "would be deleted, but has other edits")
        return None


class LedgerMerge(NamedTuple):
    """A merge of another machine's version of a ledger."""

    path: str
    kind: str
    base: bytes | None
    new: bytes | None

    def apply(self, old: bytes | None) -> bytes | None:
        return ledger_merges.merged(self.kind, self.path, self.base, old, self.new, theirs_is_complete=True)


class LogEntry(NamedTuple):
    """An entry for the log, unless it is there already."""

    path: str
    entry: bytes
    unless: str | None = None  # a run whose entry may be there in other words

    def apply(self, old: bytes | None) -> bytes | None:
        old = log.HEADING if old is None else old
        text.require_utf8_family(self.path, old)
        if self.unless:
            is_there = self.unless.encode() in old and self.unless in log.runs_named(old)
        else:
            is_there = text.with_line_ends_of(old, self.entry) in old
        return old if is_there else log.with_entry(old, self.entry)


class LostEntries(NamedTuple):
    """Entries for the log, by run, but for the runs that it names already."""

    path: str
    entries: dict[str, bytes]

    def apply(self, old: bytes | None) -> bytes | None:
        old = log.HEADING if old is None else old
        text.require_utf8_family(self.path, old)
        named = log.runs_named(old)
        return log.with_entry(old, *(entry for run, entry in self.entries.items() if run not in named))


class DropLogEntries(NamedTuple):
    path: str
    runs: list[str]

    def apply(self, old: bytes | None) -> bytes | None:
        return old and log.without_runs(old, set(self.runs))


class RotatedEntries(NamedTuple):
    """Entries that leave the log for another file. One that a person has reworded meanwhile stays."""

    path: str
    entries: list[bytes]

    def apply(self, old: bytes | None) -> bytes | None:
        return old and log.without_entries(old, set(self.entries))


class StateKeys(NamedTuple):
    """New values for some automations' keys in state.json."""

    path: str
    automations: dict[str, state.Keys]
    last_good: bytes | None = None  # if set, a damaged version is replaced by this instead of being refused
    known_memories: list[Any] | None = None  # if set, any other memory is a person's newer edit, and stays

    def apply(self, old: bytes | None) -> bytes | None:
        try:
            return state.with_keys(self.last_good if old is None else old, self._sparing_edits(old))
        except state.DamagedState:
            if self.last_good is None:
                raise
            return state.with_keys(self.last_good, self.automations)

    def _sparing_edits(self, old: bytes | None) -> dict[str, state.Keys]:
        if self.known_memories is None or old is None:
            return self.automations
        memories = {slug: state.keys_of(state.parse(old), slug)["memory"] or {} for slug in self.automations}
        return {
            slug: keys if memories[slug] in self.known_memories else keys | {"memory": memories[slug]}
            for slug, keys in self.automations.items()
        }


class RenamedState(NamedTuple):
    path: str
    old: str
    new: str

    def apply(self, old: bytes | None) -> bytes | None:
        return old and state.with_slug(old, self.old, self.new)


class Block(NamedTuple):
    """New lines for a marked block of a file."""

    path: str
    name: str
    lines: bytes
    heading: bytes  # starts the file if there is none

    def apply(self, old: bytes | None) -> bytes | None:
        old = self.heading if old is None else old
        text.require_utf8_family(self.path, old)
        return text.with_block(old, self.name, self.lines)


class KeepBothSides(NamedTuple):
    path: str
    by_entry: bool = False

    def apply(self, old: bytes | None) -> bytes | None:
        return old and (log.with_both_sides(old) if self.by_entry else text.resolve_conflicts(old))


_LogEdit = LogEntry | LostEntries | DropLogEntries | RotatedEntries
Edit = Merge | DraftMerge | Removal | LedgerMerge | _LogEdit | StateKeys | RenamedState | Block | KeepBothSides
_KINDS: dict[str, Callable[..., Edit]] = {kind.__name__: kind for kind in get_args(Edit)}


class FastForward(NamedTuple):
    """A commit that has been made already."""

    commit: str
    entries: dict[str, Entry | None]  # what it has at the paths of the edits
    checkout: str | None  # HEAD with its other changes, for git to check out


class Proposal(NamedTuple):
    """The message and edits of one commit."""

    message: str
    edits: list[Edit]
    fast_forward: FastForward | None = None


class Busy(AutoError):
    """The repository cannot take a commit now."""

    exit_code = 75


def apply_all(edits: Iterable[Edit], content: bytes | None) -> bytes | None:
    for edit in edits:
        content = edit.apply(content)
    return content


def for_git(edits: Iterable[Edit]) -> list[Edit]:
    """Return the edits that apply to the committed and the staged version."""
    return [edit for edit in edits if not isinstance(edit, DraftMerge)]


def for_working(edits: Sequence[Edit]) -> list[Edit]:
    """Return the edits that apply to the working files."""
    drafts = {edit.path for edit in edits if isinstance(edit, DraftMerge)}
    return [edit for edit in edits if not (isinstance(edit, Merge) and edit.path in drafts)]


def by_path(edits: Iterable[Edit]) -> dict[str, list[Edit]]:
    grouped: dict[str, list[Edit]] = {}
    for edit in edits:
        grouped.setdefault(edit.path, []).append(edit)
    return grouped


def to_json(edits: Iterable[Edit]) -> list[list[Any]]:
    return [[type(edit).__name__, *edit] for edit in edits]


def from_json(stored: Iterable[list[Any]]) -> list[Edit]:
    return [_KINDS[kind](*values) for kind, *values in stored]
