"""A build's state. It is saved after each step, so that going on never pays for a step twice."""

import re
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from pathlib import Path
from typing import Any, Self, TypedDict

from mdauto import clock, damage, files, locks
from mdauto.errors import AutoError
from mdauto.workspace.db.proofs import Point, StoredScenario, Trial
from mdauto.workspace.workspace import Workspace


class BuildStatus(StrEnum):
    """Where a build stands. The values are stored and printed."""

    RUNNING = "running"
    WAITING = "waiting"  # for answers or consent
    STALLED = "stalled"
    STOPPED = "stopped"  # by a person
    DONE = "done"
    DUPLICATE = "duplicate"
    FAILED = "failed"


class Step(StrEnum):
    """What a build does next. The values are stored and printed."""

    PLAN = "plan"
    DRAFT = "draft"
    TEST = "test"
    ATTACK = "attack"
    FIX = "fix"
    REVIEW = "review"
    DELIVER = "deliver"


class ConsentKind(StrEnum):
    """What the person may be asked to allow. Each value is also the name of the option that allows it."""

    NETWORK = "network"
    UNSANDBOXED = "unsandboxed"


RESUMABLE = (BuildStatus.WAITING, BuildStatus.STALLED, BuildStatus.STOPPED)
FINISHED = (BuildStatus.DONE, BuildStatus.DUPLICATE, BuildStatus.FAILED)
CONSENTS: dict[str, str] = {
    ConsentKind.NETWORK: "May the drafted code use the network while it is tested? It can read the workspace's files.",
    ConsentKind.UNSANDBOXED: (
        "May the drafted code run without a sandbox? It can then do all that you can, network included."
    ),
}
_FLAGS = {ConsentKind.NETWORK: "--allow-network` (or `--no-network`)", ConsentKind.UNSANDBOXED: "--allow-unsandboxed`"}


class ProgressNote(TypedDict):
    at: str
    text: str


@dataclass(kw_only=True)
class Build:
    """All that a build knows and has made so far. Its fields are the keys of its stored JSON."""

    id: str
    request: str
    started: str
    agent: str | None = None
    model: str | None = None
    network: bool | None = None  # None until the person has said
    unsandboxed: bool = False
    status: BuildStatus = BuildStatus.RUNNING
    step: Step = Step.PLAN
    message: str = ""
    questions: list[str] = field(default_factory=list)  # those not yet answered
    answers: dict[str, str] = field(default_factory=dict)
    consent: ConsentKind | None = None  # the one that it waits for
    slug: str = ""
    plan: str = ""
    files: dict[str, str] = field(default_factory=dict)
    digests: dict[str, str] = field(default_factory=dict)  # of all that the trials ran
    sample: dict[str, str] = field(default_factory=dict)  # what each URL answers on an ordinary day
    scenarios: list[StoredScenario] = field(default_factory=list)
    unstaged: list[str] = field(default_factory=list)  # the kinds of which the agent gave no scenario
    trials: list[Trial] = field(default_factory=list)  # of the files as they are now
    faults: list[str] = field(default_factory=list)
    mended: list[list[str]] = field(default_factory=list)  # the faults of each earlier round
    quality: list[Point] = field(default_factory=list)
    cost_usd: float | None = None
    cost_estimated: bool = False
    progress: list[ProgressNote] = field(default_factory=list)

    @classmethod
    def from_json(cls, data: dict[str, Any]) -> Self:
        """Read what `save` wrote."""
        build = cls(**data)
        build.status, build.step = BuildStatus(build.status), Step(build.step)
        build.consent = ConsentKind(build.consent) if build.consent else None
        return build

    @property
    def round(self) -> int:
        return len(self.mended) + 1

    @property
    def next_step(self) -> str:
        """What the person should do next, in words."""
        resume = f"`auto build --resume {self.id}"
        if self.status == BuildStatus.WAITING:
            answers = ' --answer "..."' * len(self.questions)
            return f"{resume} {_FLAGS[self.consent]}." if self.consent else f"{resume}{answers}`."
        return {
            BuildStatus.DONE: f"read its files, then `auto approve {self.slug}`.",
            BuildStatus.DUPLICATE: f"edit automations/{self.slug}.md, or say what should differ in a new build.",
            BuildStatus.FAILED: "`auto build` with a more exact sentence. The draft is in `auto build --list --json`.",
            BuildStatus.STALLED: f"{resume}`, with `--agent` or `--model` to try another.",
            BuildStatus.STOPPED: f"{resume}`, or `auto build --discard {self.id}`.",
        }.get(self.status, "wait.")

    def note(self, text: str) -> None:
        self.progress.append({"at": clock.stamp(clock.now()), "text": text})

    def view(self) -> dict[str, Any]:
        """Return what `--json` prints."""
        asked = CONSENTS[self.consent] if self.consent else None
        return asdict(self) | {"round": self.round, "consent_question": asked, "next": self.next_step}


def _folder(workspace: Workspace) -> Path:
    return workspace.local / "builds"


def lock_file(workspace: Workspace, build: str) -> Path:
    return _folder(workspace) / f"{build}.lock"


def stop_file(workspace: Workspace, build: str) -> Path:
    """Return the file whose presence asks a build's process to stop."""
    return _folder(workspace) / f"{build}.stop"


def claim(workspace: Workspace, build: str) -> locks.Lock:
    """Take the lock that lets one process work on a build. Raises AutoError if another has it."""
    # Wait briefly, since other commands take this lock for a moment to see whether it is held.
    if lock := locks.attempt(lock_file(workspace, build), timeout=0.3):
        return lock
    raise AutoError(f"The build {build} is running.", "`auto build --list` shows how it stands.")


def save(workspace: Workspace, build: Build) -> None:
    files.save_json(_folder(workspace) / f"{build.id}.json", asdict(build))


def delete(workspace: Workspace, build: str) -> None:
    for file in (_folder(workspace) / f"{build}.json", stop_file(workspace, build), lock_file(workspace, build)):
        files.remove(file)


def load(workspace: Workspace, build: str) -> Build:
    """Return the build whose id starts with `build`. One whose process has gone is read as stalled."""
    found = list(_folder(workspace).glob(f"{build}*.json")) if re.fullmatch("[0-9a-f]{1,12}", build) else []
    if len(found) != 1 or not (loaded := _read(workspace, found[0])):
        raise AutoError(f"There is no single build {build!r} on this machine.", "`auto build --list` shows the ids.")
    return loaded


def _read(workspace: Workspace, file: Path) -> Build | None:
    is_alive = locks.is_held(lock_file(workspace, file.stem))
    loaded = damage.load(file, damage.Kind.BUILD, lambda data: damage.record(Build, data, Build.from_json))
    if loaded is None:
        return None
    if loaded.status == BuildStatus.RUNNING and not (is_alive or locks.is_held(lock_file(workspace, loaded.id))):
        loaded.status, loaded.message = BuildStatus.STALLED, "Its process is not running."
    return loaded


def load_all(workspace: Workspace) -> list[Build]:
    """Return every build on this machine. The one that changed last comes first."""
    saved = sorted(_folder(workspace).glob("*.json"), key=_changed_at, reverse=True)
    return [build for file in saved if (build := _read(workspace, file))]


def _changed_at(file: Path) -> int:
    found = files.status(file)  # it may just have been discarded
    return found.st_mtime_ns if found else 0
