"""The proofs of builds and repairs: what the runner saw when it tested an automation's files."""

from typing import Literal, NotRequired, TypedDict

from mdauto.workspace.db.facts import Facts


class Point(TypedDict):
    """One point of the quality bar. `by` and `passed` are None while it is open."""

    id: str
    group: str
    title: str
    by: Literal["code", "model"] | None
    passed: bool | None
    why: str


class StoredScenario(TypedDict):
    """The fields of the builder's `Scenario`."""

    kind: str
    name: str
    files: dict[str, str | None]
    responses: dict[str, str | None]
    contains: list[str]
    lacks: list[str]


class Trial(TypedDict):
    """The result of running a draft in one scenario."""

    kind: str
    name: str
    passed: bool
    why: str | None  # why it did not pass
    results: list[str]  # how each of its runs ended
    network: bool
    sandboxed: bool
    report: str
    notes: str
    diff: str


class StoredProof(TypedDict):
    """The trials and points of one build or repair, with the digests of the files that they are about."""

    at: str
    by: Literal["build", "repair"]
    id: str  # of the build, or of the repair's run
    files: dict[str, str]  # digests, by path
    request: NotRequired[str]  # of a build
    trials: list[Trial]
    scenarios: list[StoredScenario]
    sample: dict[str, str]  # what each URL answers on an ordinary day
    mended: list[list[str]]  # the faults of each earlier round
    quality: list[Point]


PROOFS = Facts[list[StoredProof]]("proof/")  # by slug, newest first
