"""What is not private: the text that is committed (with `sync`, pushed), and the files that a contract may quote."""

import os
import posixpath
from collections.abc import Collection, Iterable, Iterator, Set
from contextlib import suppress
from functools import cached_property

from mdauto import files, limits
from mdauto.contract.model import Contract
from mdauto.contract.targets import INSTRUCTION_FILES, Targets, fold
from mdauto.contract.triggers import triggers_of
from mdauto.run import report
from mdauto.run.private import phrases
from mdauto.run.private.phrases import Phrase, Text
from mdauto.vocabulary import Decision
from mdauto.workspace import programs
from mdauto.workspace.git import objects
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import outputs, state
from mdauto.workspace.record.outcome import Withheld
from mdauto.workspace.workspace import Workspace

# The origins of private text that are no draft's path. No path starts with a slash.
COMMITS, MESSAGE, RUN, IGNORED = "/commits", "/message", "/run/", "/ignored/"
_NEVER_PRIVATE = ("automations/", "scripts/", "auto.yaml", state.PATH, f"{outputs.FOLDER}/")
_MAX_SEARCHES = 20


def pushed_commit(workspace: Workspace) -> str | None:
    """Return the remote's tip as last seen, if `sync` keeps a person's commits back from it."""
    sync, repo = workspace.settings.sync, workspace.repo
    if not sync or sync.publish == "all":
        return None
    branch = sync.branch or (repo.head().branch or repo.branch_left() or "").removeprefix("refs/heads/")
    return repo.git.line("rev-parse", "-q", "--verify", f"refs/remotes/{sync.remote}/{branch}", ok=(0, 1, 128)) or None


class Consent:
    """The origins whose text a contract's runs may publish."""

    def __init__(self, workspace: Workspace, contract: Contract, handed: Iterable[str] = ()) -> None:
        globs = [glob for trigger in triggers_of(contract) for glob in trigger.globs]
        named = [os.path.expanduser(each) for each in (*contract.sources, *globs) if each and "://" not in each]
        inside = (os.path.relpath(each, workspace.root) if os.path.isabs(each) else each for each in named)
        self._named = Targets([*map(posixpath.normpath, inside), *_NEVER_PRIVATE])
        self._files = {*handed, *programs.executed_by(workspace.root, contract.commands)}
        self.covers_all_drafts = (contract.drafts or workspace.settings.drafts) == "public"

    def covers(self, origin: str) -> bool:
        if origin == MESSAGE or origin.startswith(RUN):
            return False
        if self.covers_all_drafts and not origin.startswith(IGNORED):
            return True
        path = origin.removeprefix(IGNORED)
        is_instruction = fold(posixpath.basename(path)) in INSTRUCTION_FILES and path == origin
        return origin != COMMITS and (is_instruction or path in self._files or self._named.matches(path))


class Published:
    """Tells whether text is private as things stand. `quotable` are files with consent, and `given` other such text."""

    def __init__(
        self, workspace: Workspace, consent: Consent, quotable: Collection[str] = (), given: Collection[str] = ()
    ) -> None:
        self._workspace, self._consent, self._quotable, self._given = workspace, consent, quotable, given

    @cached_property
    def commit(self) -> str | None:
        return pushed_commit(self._workspace) or self._workspace.repo.head().commit

    def lacks(self, origin: str, wanted: Set[Phrase]) -> set[Phrase]:
        """Return nothing if all of these phrases are public, and else those that were not found."""
        if not wanted or self._consent.covers(origin):
            return set()
        missing = set(wanted)
        self._strike(missing, self._nearby(origin))
        # One phrase that stands nowhere settles it. A page that has one mostly has the others too, as after a move.
        for _ in range(_MAX_SEARCHES):
            if not missing:
                break
            tried = max(missing, key=lambda phrase: (len("".join(phrase)), phrase))
            self._strike(missing, self._pages_with(tried))
            if tried in missing:
                break
        return missing

    def still_hides(self, withheld: Withheld) -> bool:
        """Return whether any of the text that made a run private is so still."""
        waiting, seen = [withheld], set[str]()
        while waiting:
            for origin, passages in waiting.pop()["causes"].items():
                if not origin.startswith(RUN):
                    if origin == MESSAGE or self.lacks(origin, phrases.of(passages)):
                        return True
                elif origin not in seen:
                    seen.add(origin)
                    if (kept := report.kept(self._workspace, origin.removeprefix(RUN))) is None:
                        return True
                    waiting += [] if self.is_released(origin.removeprefix(RUN), kept.withheld) else [kept.withheld]
        return False

    def is_released(self, run: str, withheld: Withheld) -> bool:
        """Return whether a run was private only for its message, and has been accepted."""
        return set(withheld["causes"]) == {MESSAGE} and Decision.ACCEPTED in self._workspace.history.decisions(run)

    @staticmethod
    def _strike(missing: set[Phrase], texts: Iterable[str]) -> None:
        for text in texts:
            missing -= Text([text]).having(missing)
            if not missing:
                return

    def _nearby(self, origin: str) -> Iterator[str]:
        repo = self._workspace.repo
        yield from self._given
        if origin == COMMITS and self.commit:
            yield repo.git.line("log", "-1000", "--format=%B", self.commit, "--")
        elif not origin.startswith("/"):
            yield phrases.text_of(Versions(repo, self.commit, on_disk=False)[origin].committed.content)
        for path in self._quotable:
            with suppress(OSError):
                yield phrases.text_of(files.read_regular(repo.root / path, limits.PAGE_BYTES))

    def _pages_with(self, phrase: Phrase) -> Iterator[str]:
        """Yield the published files that have each word of a phrase. Git finds those without reading all into here."""
        repo, commit = self._workspace.repo, self.commit
        if not commit:
            return
        words = [flag for word in dict.fromkeys(phrase) for flag in ("-e", word[:100])]
        flags = ("--no-color", "--no-recurse-submodules", "--all-match", "-lzIiF")
        elsewhere = f":(exclude,literal){repo.full(outputs.FOLDER)}"
        git = repo.git.using(GIT_LITERAL_PATHSPECS="0")
        found = [
            name.partition(":")[2] for name in git.records("grep", *flags, *words, commit, "--", elsewhere, ok=(0, 1))
        ]
        entries = objects.tree_entries(repo.git, commit, found).values()
        for oids in objects.batches(entry.oid for entry in entries):
            yield from map(phrases.text_of, dict(objects.read_blobs(repo.git, oids, limits.PAGE_BYTES)).values())
