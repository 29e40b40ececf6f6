"""`auto rename` and `auto remove`. Each is one commit."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta
from functools import partial
from typing import NamedTuple

from mdauto import clock, files, markup
from mdauto.authoring import new as new_contracts
from mdauto.contract.checking import check_contract
from mdauto.contract.model import Contract
from mdauto.contract.renaming import renamed
from mdauto.contract.triggers import triggers_of
from mdauto.errors import AutoError
from mdauto.run import admit, syncing
from mdauto.run.maintenance import index, proposal
from mdauto.run.request import Observer
from mdauto.run.review import queries
from mdauto.run.review.decide import refuse_inside_a_run
from mdauto.run.session import Session
from mdauto.scheduling import backends
from mdauto.workspace import programs
from mdauto.workspace.catalog import FOLDER
from mdauto.workspace.db import slugs
from mdauto.workspace.git.merge import Conflict
from mdauto.workspace.landing import lander
from mdauto.workspace.landing.edits import DraftMerge, Edit, Merge, Proposal
from mdauto.workspace.landing.renaming import carrying_over
from mdauto.workspace.landing.versions import Versions
from mdauto.workspace.record import renames
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace

Change = Callable[[bytes], bytes]


class Done(NamedTuple):
    slug: str
    commit: str | None
    notes: list[str]  # what is left for the person


def rename(workspace: Workspace, typed: str, wanted: str, observer: Observer) -> Done:
    """Give an automation another slug, also in the rules that name it. All that it has done and learnt goes along."""
    with _alone_with(workspace, typed, "rename", observer) as old:
        contract, new = workspace.catalog.contract(old), new_contracts.free_slug(workspace, wanted)
        if workspace.history.landed(slug=new, limit=1):
            raise AutoError(f"An automation called {new} has run here before, and keeps that name.", "Choose another.")
        if not syncing.is_all_pushed(workspace):
            message = (
                f"Other machines would go on running it as {old}, since this branch is not in step with the remote."
            )
            raise AutoError(message, "Run `auto sync`, push your own commits, and rename it then.")
        change = partial(_renamed, old=old, new=new)
        paths = {contract.path: f"{FOLDER}/{new}.md"} | {each.path: each.path for each in _naming(workspace, old)}
        record = _record(workspace, old, new, paths)

        def edits(versions: Versions) -> Iterator[Edit]:
            yield from (Merge(record.path, None, record.to_bytes()), *carrying_over(versions, record))
            for path, target in paths.items():
                yield from _rewriting(versions, path, target, change)

        commit = _land(workspace, f"Rename the automation {old} to {new}", "rename", edits)
        workspace.history.refresh()
        index.refresh_in_session(workspace)
    notes = [f"{path} now names {new}." for path in paths if path != contract.path]
    scripts = programs.executed_by(workspace.root, programs.commands_of(contract))
    texts = {**scripts, paths[contract.path]: files.read(workspace.root / paths[contract.path]) or b""}
    if naming := [path for path, content in texts.items() if re.search(rf"outputs/.*/{old}/".encode(), content)]:
        notes.append(f"Its attachments now go to outputs/DATE/{new}/, but {markup.some(naming)} has a folder {old}/.")
    return Done(new, commit, [*notes, *_scheduler_notes(workspace), f"`auto rename {new} {old}` takes this back."])


def remove(workspace: Workspace, typed: str, observer: Observer) -> Done:
    """Delete a contract, with its approval and pauses here. Its pages, outputs, memory and held runs stay."""
    with _alone_with(workspace, typed, "remove", observer) as slug:
        if rules := [each.path for each in _naming(workspace, slug)]:
            raise AutoError(
                f"{slug} is still named in {markup.some(rules)}.", "Take it out there, or remove that first."
            )
        path, notes = f"{FOLDER}/{slug}.md", []
        file = Versions(workspace.repo, workspace.repo.head().commit)[path]
        if file.working and not file.is_clean:
            kept = workspace.local / "removed" / f"{slug}-{digest(file.working)[:8]}.md"
            files.replace(kept, file.working)
            notes.append(f"It had lines that were never committed. A copy is in {kept}.")

        def edits(versions: Versions) -> Iterator[Edit]:
            yield from (Merge(path, versions[path].committed.content, None), DraftMerge(path, file.working, None))

        commit = _land(workspace, f"Remove the automation {slug}", "remove", edits)
        (workspace.root / FOLDER).mkdir(exist_ok=True)  # it is what marks a workspace
        slugs.forget(workspace.database, slug)
        index.refresh_in_session(workspace)
    if held := [run.run for run in queries.awaiting_decision(workspace) if run.slug == slug]:
        notes.append(f"Its held runs stay in the inbox until you decide: {markup.some(held)}.")
    way_back = [f"`git revert {commit[:12]}` takes this back."] if commit else []
    return Done(slug, commit, [*notes, *_scheduler_notes(workspace), *way_back])


@contextmanager
def _alone_with(workspace: Workspace, typed: str, verb: str, observer: Observer) -> Iterator[str]:
    """Open a session in which no run of an automation starts or lands, and give its slug."""
    refuse_inside_a_run(verb)
    workspace.check_state()
    with Session(workspace, observer) as session:
        slug = workspace.catalog.known(typed)
        is_free = admit.take_slug(workspace, slug, session.held, wait=False)
        waiting = [each for each in workspace.journal.outcomes() if each.receipt.slug == slug]
        if waiting or not is_free:
            fix = f"Wait for it, or end it with `auto stop {slug}`. `auto inbox` says why one cannot land."
            raise AutoError(f"A run of {slug} is under way, or waits to land.", fix)
        yield slug


def _renamed(content: bytes, old: str, new: str) -> bytes:
    return renamed(content.decode(errors="surrogateescape"), old, new).encode(errors="surrogateescape")


def _naming(workspace: Workspace, slug: str) -> list[Contract]:
    """Return the other rules that wait for an automation, or run it."""
    return [
        each
        for each in workspace.catalog.valid()
        if each.slug != slug
        and ({"run": slug} in each.actions or any(slug in trigger.automations for trigger in triggers_of(each)))
    ]


def _record(workspace: Workspace, old: str, new: str, paths: dict[str, str]) -> renames.Rename:
    """Return the record of a rename. Raises InvalidFile if a contract would not be valid afterwards."""
    triggers: dict[str, str] = {}
    for path, target in paths.items():
        content = (workspace.root / path).read_bytes()
        sides = (check_contract(path, content), check_contract(target, _renamed(content, old, new)))
        before, after = (triggers_of(Contract.from_data(side)) for side in sides)
        triggers |= {was.id: now.id for was, now in zip(before, after, strict=True) if was.id != now.id}
    newest = [run.started_at for run in workspace.history.anywhere(slug=old, limit=1)]
    until = max([clock.now() - timedelta(seconds=1), *newest])
    order = max((each.order for each in renames.on_disk(workspace.root)), default=0) + 1
    return renames.Rename(order, old, new, clock.stamp(until), triggers)


def _rewriting(versions: Versions, path: str, target: str, change: Change) -> Iterator[Edit]:
    """Yield the edits that change a file and perhaps move it. What was uncommitted in it stays so."""
    file = versions[path]
    if file.blocked:
        raise AutoError(f"{path} {file.blocked}.", "Make it a plain file first.")
    for kind, content in ((Merge, file.committed.content), (DraftMerge, file.working)):
        if content is not None and path == target:
            yield kind(path, content, change(content))
        elif content is not None:
            yield from (kind(path, content, None), kind(target, None, change(content)))


def _land(workspace: Workspace, subject: str, kind: str, edits: Callable[[Versions], Iterator[Edit]]) -> str | None:
    def compose(versions: Versions) -> tuple[Proposal, None]:
        made = list(edits(versions))
        for path in (edit.path for edit in made if edit.path.startswith(f"{FOLDER}/")):
            if versions[path].staged != versions[path].committed:
                raise AutoError(f"{path} has a staged change.", f"Commit it, or run `git restore --staged {path}`.")
        return proposal(subject, kind, made), None

    try:
        return lander.land(workspace.repo, compose).commit
    except Conflict as conflict:
        raise AutoError(f"Nothing was changed: {conflict}.", "Try again.") from None


def _scheduler_notes(workspace: Workspace) -> list[str]:
    """Return what a scheduler needs now, as one with a task for each automation does."""
    return list(dict.fromkeys(f"{found.message} {found.fix}" for _, found in backends.findings(workspace)))
