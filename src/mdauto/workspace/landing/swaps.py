"""Replacing a file that a person may be saving, so that no save is dropped.

A file is never overwritten. It is swapped out, and what came out is compared with what was expected. A note, written
first, lets a later process do that if this one is killed. All of this needs the landing lock.
"""

import errno
import os
import shutil
import time
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from mdauto import atomic, damage, files
from mdauto.errors import AutoError
from mdauto.workspace.git.merge import Conflict, merge
from mdauto.workspace.git.repository import Repository
from mdauto.workspace.landing.edits import Busy
from mdauto.workspace.record.receipt import digest

Change = Callable[[bytes | None], bytes | None]
PATIENCE = 5.0  # with a program that has a file open
MOMENT = 0.1  # in which most saves end
_KEPT = 1.0  # a program may have looked a file up before the swap, and be slow to open it


class HeldOpen(Busy):
    """A program has a file open for writing."""

    def __init__(self, file: Path, name: str) -> None:
        super().__init__(f"A program has {name} open for writing.", "Let it finish, or close the file there.")
        self.file = file


def look_when_closed(file: Path, seconds: float) -> atomic.Seen:
    """Read a file as soon as nobody writes to it, or as it is when the time is up."""
    deadline, pause = time.monotonic() + seconds, 0.0002
    while (seen := atomic.look(file)).is_open and time.monotonic() < deadline:
        time.sleep(pause := min(pause * 1.5, 0.02))
    return seen


def read_closed(file: Path, name: str, seconds: float = MOMENT) -> bytes | None:
    """Return a file's content, or raise HeldOpen."""
    content, is_open = look_when_closed(file, seconds)
    if is_open:
        raise HeldOpen(file, name)
    return content


class _Note(NamedTuple):
    """One swap. Its fields are stored, in front of the content that was expected to come out."""

    path: str  # from the top of the repository
    draft: str  # the new content, and after an exchange the old; from the folder of notes
    after: str | None  # the new content's digest


class Swaps:
    """The swaps of one working tree."""

    def __init__(self, repo: Repository) -> None:
        self._top = repo.top
        self._folder = repo.unsettled_swaps.parent
        self._unsettled = repo.unsettled_swaps
        self._changes: dict[Path, Change | None] = {}  # of this process's swaps, by note

    def draft(self, content: bytes) -> Path:
        """Write a file's next content to disk."""
        self._folder.mkdir(parents=True, exist_ok=True)
        file = self._folder / f"{os.urandom(6).hex()}.draft"
        files.write_durably(file, content)
        return file

    def put(
        self, target: Path, before: bytes | None, after: bytes | None, change: Change, draft: Path | None = None
    ) -> bool:
        """Replace `before` by `after`, where None is no file. Return False if the file came or went meanwhile.

        `change` makes the one of the other, and is applied to a save that came between them.
        """
        draft = draft or (None if after is None else self.draft(after))
        done, note = self._swap(target, before, after, draft)
        if note:
            self._changes[note] = change
            self._look_at(note, MOMENT)
        return done

    def _swap(
        self, target: Path, before: bytes | None, after: bytes | None, draft: Path | None
    ) -> tuple[bool, Path | None]:
        """Return whether the target was replaced, and the note of what came out."""
        try:
            return self._swap_on_one_disk(target, before, after, draft or self._folder / f"{os.urandom(6).hex()}.draft")
        except OSError as error:
            if error.errno != errno.EXDEV:  # a linked worktree on another disk
                raise
        beside = files.draft_beside(target)
        if draft:
            files.write_durably(beside, after or b"")
        return self._swap_on_one_disk(target, before, after, beside)

    def _swap_on_one_disk(
        self, target: Path, before: bytes | None, after: bytes | None, draft: Path
    ) -> tuple[bool, Path | None]:
        note = None
        try:
            if before is None:
                target.parent.mkdir(parents=True, exist_ok=True)
            else:
                if after is not None:
                    shutil.copymode(target, draft)
                note = self._write_note(target, draft, before, after)
                if after is None:
                    target.rename(draft)
                    return True, note
                if atomic.exchange(draft, target):
                    return True, note
                target.rename(_moved(draft))  # which leaves the name free for a moment
            atomic.rename_new(draft, target)
        except (FileExistsError, FileNotFoundError):
            if note and _moved(draft).exists():  # what took the free name may hold only an appended line
                self._set_aside(_moved(draft), target)
            draft.unlink(missing_ok=True)
            return False, None
        return True, note

    def _write_note(self, target: Path, draft: Path, before: bytes, after: bytes | None) -> Path:
        self._folder.mkdir(parents=True, exist_ok=True)
        if not self._unsettled.exists():
            self._unsettled.touch()
        note = self._folder / f"{time.time_ns()}-{os.urandom(3).hex()}.note"
        name = draft.name if draft.parent == self._folder else str(draft)
        facts = _Note(os.path.relpath(target, self._top), name, None if after is None else digest(after))
        with note.open("wb") as stream:
            stream.writelines([files.to_json(facts), b"\n", before])
        return note

    def _read_note(self, note: Path) -> tuple[_Note, bytes] | None:
        head, _, before = note.read_bytes().partition(b"\n")
        try:
            return damage.shaped(_Note(*files.from_json(head)), _Note), before
        except (ValueError, TypeError):
            # An empty one was cut short by a kill or a power cut, and a copy without a note is dropped.
            damage.set_aside(note, damage.Kind.INTENT) if head else note.unlink()
            return None

    def close_gaps(self) -> None:
        """Put a file back whose name a killed process left free, on a file system that cannot exchange."""
        for note in sorted(self._folder.glob("*.note")) if self._unsettled.exists() else ():
            if read := self._read_note(note):
                draft, target = self._folder / read[0].draft, self._top / read[0].path
                if draft.exists() and _moved(draft).exists():
                    try:
                        atomic.rename_new(_moved(draft), target)
                    except (FileExistsError, FileNotFoundError):
                        if not (target.exists() and target.samefile(draft)):
                            self._set_aside(_moved(draft), target)

    def settle(self) -> None:
        """Look once more at all that was swapped out: bring back late saves, and drop the copies that nobody writes."""
        deadline, seen, kept = time.monotonic() + PATIENCE, set[Path](), {self._unsettled}
        is_settled, in_use = True, None
        while notes := sorted(set(self._folder.glob("*.note")) - seen):  # bringing a save back is another swap
            for note in notes:
                seen.add(note)
                copy, is_open = self._look_at(note, deadline - time.monotonic() if note in self._changes else 0)
                if copy and is_open is None:
                    in_use = atomic.open_anywhere() if in_use is None else in_use
                    is_open = str(copy.resolve()) in in_use
                    copy = copy if is_open else self._look_at(note, 0, is_closed=True)[0]
                is_recent = copy and copy.parent == self._folder and abs(time.time() - note.stat().st_mtime) < _KEPT
                if copy and (is_open or is_recent):
                    kept |= {note, copy}
                    is_settled &= not is_open
                elif copy:
                    copy.unlink()
        for leftover in set(self._folder.glob("*")) - kept:
            files.remove(leftover)
        if is_settled:
            self._unsettled.unlink(missing_ok=True)
        else:
            self._unsettled.touch()

    def _look_at(self, note: Path, seconds: float, *, is_closed: bool = False) -> tuple[Path | None, bool | None]:
        """Bring back what was saved to a swapped-out copy. Return the copy if it is still there, and if it is open."""
        if not (read := self._read_note(note)):
            return None, False
        facts, before = read
        draft, target = self._folder / facts.draft, self._top / facts.path
        copy = _moved(draft) if os.path.lexists(_moved(draft)) else draft
        if os.path.lexists(copy) and not files.is_regular(copy):  # a link or a folder took the file's place
            self._set_aside(copy, target)
        late, is_open = look_when_closed(copy, seconds)
        if late is None:
            return None, False
        if late == before or is_open or (is_open is None and not is_closed):
            return copy, is_open
        # A copy with the new content is the draft of a swap that never took place.
        if digest(late) != facts.after:
            try:
                self._bring_back(target, before, late, facts.after, self._changes.get(note))
            except HeldOpen:
                return copy, True
            except Conflict:
                self._set_aside(copy, target)
        copy.unlink(missing_ok=True)
        note.unlink()
        return None, False

    def _bring_back(self, target: Path, before: bytes, late: bytes, after: str | None, change: Change | None) -> None:
        """Merge a save that went to the old file into the present one. Raises Conflict if it has no place there."""
        if files.obstacle(self._top, os.path.relpath(target, self._top)) or target.is_symlink() or target.is_dir():
            raise Conflict(target.name, "is not a plain file")
        now = read_closed(target, target.name)
        is_ours = (None if now is None else digest(now)) == after
        if now and not is_ours and before.endswith(b"\n") and late.startswith(before):
            # A program that appends without pause would outrun every swap.
            added = late[len(before) :]
            if (b"\n" + now).count(b"\n" + added) <= (b"\n" + before).count(b"\n" + added):
                with target.open("ab") as stream:
                    stream.write(added if now.endswith(b"\n") else b"\n" + added)
            return
        try:
            merged = change(late) if change and is_ours else merge(target.name, before, now, late)
        except (Conflict, AutoError):
            if not is_ours:
                raise Conflict(target.name, "was saved twice") from None
            merged = late  # a clashing save stays, as an uncommitted edit
        if merged != now:
            done, note = self._swap(target, now, merged, None if merged is None else self.draft(merged))
            if not done:
                raise HeldOpen(target, target.name)  # somebody is at it, so try again later
            if note:
                self._changes[note] = None

    def _set_aside(self, copy: Path, target: Path) -> None:
        if copy.parent != self._folder:
            copy = Path(shutil.move(copy, self._folder))
        damage.set_aside(copy, damage.Kind.SAVE, target.name)


def _moved(draft: Path) -> Path:
    """Return where the old file goes if it cannot be exchanged with the draft."""
    return draft.with_suffix(".old")
