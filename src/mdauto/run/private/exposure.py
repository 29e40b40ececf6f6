"""The private text that a run is shown. It is noted before the run starts, so that any process can screen the run."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from mdauto import damage, files, limits
from mdauto.run.private import phrases
from mdauto.run.private.published import COMMITS, IGNORED, MESSAGE, RUN, Consent, pushed_commit
from mdauto.run.run import Run
from mdauto.vocabulary import Status
from mdauto.workspace.git import objects
from mdauto.workspace.git.command import GitError
from mdauto.workspace.journal import EXPOSURE
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import trailers
from mdauto.workspace.record.outcome import Outcome
from mdauto.workspace.scratch.snapshot import Snapshot
from mdauto.workspace.sync.unpushed import Unpushed
from mdauto.workspace.workspace import Workspace

Passages = dict[str, list[str]]  # by origin
_IGNORED_LISTED, _IGNORED_READ, _IGNORED_BYTES = 5000, 100, limits.MB


class Exposure(NamedTuple):
    passages: Passages
    quotable: list[str]  # the uncommitted files that the run has consent for
    earlier: list[str]  # the runs whose report, memory or conversation it was given


def note(
    run: Run,
    snapshot: Snapshot,
    earlier: Sequence[str],
    pending: Sequence[Outcome],
    feedback: Sequence[tuple[str, str | None, str]],
) -> None:
    """Write down what is private among a run's inputs, unless an earlier attempt has."""
    if (run.folder / EXPOSURE).exists():
        return
    events, handed = run.request.events, run.outcome.handed
    named = [event["fields"]["path"] for event in events if event["kind"] == "files"]
    named += [item["names"][0] for item in handed["items"] if "://" not in item["names"][0]] if handed else []
    consent, passages = Consent(run.workspace, run.contract, named), Passages()
    if not consent.covers_all_drafts:
        for origin, found in (
            *_drafts(snapshot, consent, pending),
            *_unpushed(run.workspace, snapshot.commit, consent),
        ):
            if found and not (run.contract.uses and origin in run.contract.wiki_targets):  # it writes that anew
                passages.setdefault(origin, []).extend(found)
    for decided, path, text in feedback:
        if not (path and consent.covers(path)):
            passages.setdefault(RUN + decided, []).append(text)
    if run.request.outside_text:
        passages[MESSAGE] = [str(event["fields"].get(key) or "") for event in events for key in ("subject", "body")]
    quotable = [*named, *(path for path in snapshot.drafts if not consent.covers_all_drafts and consent.covers(path))]
    earlier = [*earlier, *([run.request.follows.run] if run.request.follows else [])]
    if passages or earlier or run.contract.is_unconfined:
        files.save_json(run.folder / EXPOSURE, Exposure(passages, quotable, earlier))


def read(run: Run) -> Exposure | None:
    """Return what `note` wrote, or None if that is damaged."""
    return _load(run.folder)


def has_passages(folder: Path) -> bool:
    """Return whether the run that has this folder, and has not landed, was shown private text."""
    found = _load(folder)
    return bool(found and found.passages)


def _load(folder: Path) -> Exposure | None:
    return damage.load(folder / EXPOSURE, damage.Kind.PRIVATE, lambda data: damage.shaped(Exposure(*data), Exposure))


def _drafts(snapshot: Snapshot, consent: Consent, pending: Sequence[Outcome]) -> Iterator[tuple[str, list[str]]]:
    """Yield the uncommitted lines of each draft. What a pending run wrote is shown as a draft, but is no person's."""
    coming = [page for each in pending if each.receipt.status == Status.PROMOTED for page in each.pages]
    paths = [path for path, exists in snapshot.drafts.items() if exists and not consent.covers(path)]
    for batch in objects.batches(paths):
        versions = Versions(snapshot.repo, snapshot.commit, on_disk=False)
        versions.load(batch)
        for path in batch:
            known = [phrases.text_of(versions[path].committed.content)]
            for page in (page for page in coming if page.path == path):
                known += phrases.added(phrases.text_of(page.base), phrases.text_of(page.new))
            draft = files.read_regular(snapshot.copy_of(path), limits.PAGE_BYTES)
            yield path, phrases.added("\n".join(known), phrases.text_of(draft))


def _unpushed(workspace: Workspace, head: str | None, consent: Consent) -> Iterator[tuple[str, list[str]]]:
    """Yield the messages of a person's unpushed commits, and the lines that each adds. A run can read git's log."""
    repo, tip = workspace.repo, pushed_commit(workspace)
    if not (head and tip) or head == tip:
        return
    theirs = [commit for commit in Unpushed(workspace, head, tip).commits.values() if not commit.trailer]
    yield COMMITS, [commit.message for commit in theirs if trailers.RUN not in commit.message]
    asked = "".join(f"{commit.oid}\n" for commit in theirs).encode()
    records = repo.git.records(
        "diff-tree", "--stdin", "--no-commit-id", "--root", "-r", "-z", "--no-renames", stdin=asked
    )
    changes = [
        (repo.relative(name), *facts.split(" ")[2:4]) for facts, name in zip(records[::2], records[1::2], strict=True)
    ]
    changes = [change for change in changes if not consent.covers(change[0])]
    for start in range(0, len(changes), 50):
        some = changes[start : start + 50]
        blobs = dict(objects.read_blobs(repo.git, [oid for _, *oids in some for oid in oids], limits.PAGE_BYTES))
        for path, old, new in some:
            yield path, phrases.added(phrases.text_of(blobs.get(old)), phrases.text_of(blobs.get(new)))


def ignored_files(workspace: Workspace, consent: Consent, opened: Sequence[str]) -> Passages:
    """Return the text of the ignored files that an unconfined run is likeliest to have read.

    A checkout has none without consent, and a vault may have thousands. So these are the ones that its steps name, and
    those that were last read or written.
    """
    repo, inside = workspace.repo, f"{workspace.root}/"
    named = [name.removeprefix(inside) for name in map(os.path.normpath, opened) if name.startswith(inside)]
    chosen = []
    with suppress(GitError):  # such as a name behind a link
        chosen = sorted(repo.ignored([name for name in named if os.path.isfile(inside + name)], even_if_tracked=False))
    found = ((path, files.status(repo.root / path)) for path in islice(_ignored(workspace), _IGNORED_LISTED))
    small = {path: status for path, status in found if status and status.st_size <= _IGNORED_BYTES}
    room = _IGNORED_BYTES
    for path in sorted(small, key=lambda path: -max(small[path].st_atime, small[path].st_mtime))[:_IGNORED_READ]:
        if small[path].st_size <= room and not consent.covers(IGNORED + path):
            chosen.append(path)
            room -= small[path].st_size
    passages = Passages()
    for path in chosen:
        with suppress(OSError):
            passages[IGNORED + path] = [phrases.text_of(files.read_regular(repo.root / path, limits.PAGE_BYTES))]
    return passages


def _ignored(workspace: Workspace) -> Iterator[str]:
    """Yield the ignored files, with those in folders of tools and packages left out."""
    git = workspace.repo.git.using(folder=workspace.root)
    listed = git.records("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--directory")
    yield from (path for path in listed if not path.endswith("/"))
    for top in (path for path in listed if path.endswith("/")):
        for parent, folders, names in os.walk(workspace.root / top):
            name = os.path.basename(parent)
            if name.startswith(".") or name in ("node_modules", "__pycache__") or "pyvenv.cfg" in names:
                folders.clear()
            else:
                yield from (os.path.relpath(f"{parent}/{each}", workspace.root) for each in names)
