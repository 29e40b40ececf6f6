"""`auto suggest`: finding work that is done by hand on a rhythm, and what would take it over."""

import os
import shlex
from collections import defaultdict
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import StrEnum
from typing import NamedTuple

from mdauto import clock, markup
from mdauto.authoring.importers import page_history
from mdauto.authoring.importers.rhythm import LOOK_BACK, Rhythm, rhythm_of
from mdauto.contract.schedule import Timetable
from mdauto.errors import AutoError
from mdauto.vocabulary import RunTrigger
from mdauto.workspace.db.runs import Kind
from mdauto.workspace.db.suggestions import DISMISSED
from mdauto.workspace.record.receipt import digest
from mdauto.workspace.workspace import Workspace


class SuggestionKind(StrEnum):
    BUILD = "build"  # a new automation, for pages that are kept by hand
    SCHEDULE = "schedule"  # for an automation that is run by hand


class Suggestion(NamedTuple):
    id: str
    kind: SuggestionKind
    evidence: str
    schedule: str
    command: str | None = None
    pages: tuple[str, ...] = ()
    slug: str | None = None


def suggestions(workspace: Workspace) -> list[Suggestion]:
    """Return the suggestions that have not been dismissed."""
    now, stored = clock.local_now(workspace.settings.timezone), DISMISSED.all(workspace.database)
    # A dismissal covers each page, so that it holds when the group or its rhythm changes.
    dismissed = {subject for subjects in stored.values() for subject in subjects}
    return [*_for_runs(workspace, now, dismissed), *_for_pages(workspace, now, dismissed)]


def dismiss(workspace: Workspace, suggestion_id: str) -> None:
    """Stop suggesting anything for the pages or the automation of this suggestion."""
    if DISMISSED.get(workspace.database, suggestion_id):
        return
    found = next((each for each in suggestions(workspace) if each.id == suggestion_id), None)
    if not found:
        raise AutoError(f"There is no suggestion {suggestion_id!r}.", "`auto suggest` lists them, with their ids.")
    DISMISSED.set(workspace.database, [found.slug] if found.slug else list(found.pages), found.id)


def _for_runs(workspace: Workspace, now: datetime, dismissed: set[str]) -> Iterator[Suggestion]:
    for contract in workspace.catalog.valid():
        has_a_trigger = contract.triggers or Timetable.parse(contract.schedule, UTC).by_clock
        if has_a_trigger or not contract.enabled or contract.slug in dismissed:
            continue
        runs = workspace.history.landed(Kind.NOT_TEST, slug=contract.slug, started_from=now - LOOK_BACK)
        zone = clock.zone(contract.timezone or workspace.settings.timezone)
        moments = [run.started_at.astimezone(zone) for run in runs if run.trigger == RunTrigger.MANUAL]
        if rhythm := rhythm_of(moments, now.date()):
            evidence = f"{contract.slug} was run by hand {rhythm}."
            yield Suggestion(_id(contract.slug), SuggestionKind.SCHEDULE, evidence, rhythm.schedule, slug=contract.slug)


def _for_pages(workspace: Workspace, now: datetime, dismissed: set[str]) -> Iterator[Suggestion]:
    together: dict[Rhythm, list[str]] = defaultdict(list)
    for page, moments in sorted(page_history.manual_commits(workspace, now - LOOK_BACK).items()):
        if page in dismissed or not ("*" in page or (workspace.root / page).exists()):
            continue
        if rhythm := rhythm_of((moment.astimezone(now.tzinfo) for moment in moments), now.date()):
            together[rhythm].append(page)
    for rhythm, pages in together.items():
        tasks = [f"add a dated page to {page}" if "*" in page else f"update {page}" for page in pages]
        request = f"{' and '.join(tasks)}, {rhythm.schedule}, in the way that the git history shows"
        evidence = f"{markup.some(pages)} {'was' if len(pages) == 1 else 'were'} committed by hand {rhythm}."
        command = shlex.join(["auto", "build", request])
        yield Suggestion(_id(pages[0]), SuggestionKind.BUILD, evidence, rhythm.schedule, command, tuple(pages))


def _id(subject: str) -> str:
    return digest(os.fsencode(subject))[:8]
