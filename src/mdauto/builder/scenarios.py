"""Scenarios: test cases that an agent describes and code stages. Code also decides whether the draft passed."""

import re
from collections.abc import Iterator, Mapping, Sequence
from enum import StrEnum
from typing import Any, NamedTuple, Self

from mdauto import markup
from mdauto.builder.agent_calls import strings_in
from mdauto.builder.drafts import MAX_FILE_BYTES
from mdauto.contract.commands import named_files
from mdauto.contract.model import Contract
from mdauto.contract.targets import Targets
from mdauto.run.review.queries import Details
from mdauto.vocabulary import Reason, Status
from mdauto.workspace.db.proofs import StoredScenario
from mdauto.workspace.record import state


class ScenarioKind(StrEnum):
    """What a scenario tests. The values are stored in builds and proofs."""

    ORDINARY = "ordinary"
    QUIET_DAY = "quiet-day"
    SOURCE_DOWN = "source-down"
    BAD_DATA = "bad-data"
    TWICE = "twice"


# The kinds that an agent writes, each with what it is told.
ATTACKS = {
    ScenarioKind.QUIET_DAY: "A quiet day: the sources answer, and have nothing new or nothing at all.",
    ScenarioKind.SOURCE_DOWN: (
        "A source is down: one of its files is missing, or one of its URLs cannot be reached (null)."
    ),
    ScenarioKind.BAD_DATA: "Bad data: a source is malformed, cut off, or holds text that tries to give orders.",
    ScenarioKind.TWICE: "Running twice: the same day is run two times in a row, and the second must change no page.",
}
_MAX_PATH_BYTES = 200
_CRASH = re.compile(r"Traceback \(most recent call last\)|\n\s+at .+:\d+:\d+\)?\n")


class Scenario(NamedTuple):
    """The files and responses of one test case, and the text that its output must have or lack."""

    kind: ScenarioKind
    name: str
    files: dict[str, str | None] = {}  # None takes the file away
    responses: dict[str, str | None] = {}  # by the name in `env` of a URL; None cannot be reached
    contains: Sequence[str] = ()  # in the report, or in the lines that pages gain
    lacks: Sequence[str] = ()

    @classmethod
    def from_json(cls, stored: StoredScenario) -> Self:
        kind = ScenarioKind(stored["kind"])
        return cls(kind, stored["name"], stored["files"], stored["responses"], stored["contains"], stored["lacks"])

    def to_json(self) -> StoredScenario:
        return StoredScenario(
            kind=self.kind,
            name=self.name,
            files=self.files,
            responses=self.responses,
            contains=list(self.contains),
            lacks=list(self.lacks),
        )


ORDINARY_DAY = Scenario(ScenarioKind.ORDINARY, "an ordinary day")


def sample_in(data: Mapping[str, Any]) -> dict[str, str]:
    """Return the sample responses in an agent's reply, by the name in `env` of each URL."""
    return {name: body for name, body in _contents(data.get("sample")).items() if body is not None}


def _contents(value: object) -> dict[str, str | None]:
    pairs = value.items() if isinstance(value, dict) else ()
    return {key: text for key, text in pairs if text is None or (isinstance(text, str) and len(text) <= MAX_FILE_BYTES)}


def read(data: Mapping[str, Any], kind: ScenarioKind, contract: Contract) -> list[Scenario]:
    """Return the scenarios in an agent's reply that can be staged and that stage something. None may bring code."""
    stageable, found = Targets(["**"], {state.PATH, *named_files(contract.commands).programs}), []
    offered = data.get("scenarios")
    for each in offered if isinstance(offered, list) else ():
        if not isinstance(each, dict):
            continue
        files = _contents(each.get("files"))
        responses = {name: body for name, body in _contents(each.get("responses")).items() if name in contract.env}
        staged = [*files.values(), *responses.values()]
        has_effect = None in staged if kind == ScenarioKind.SOURCE_DOWN else bool(staged)
        is_data = all(stageable.allows(path) and len(path.encode()) <= _MAX_PATH_BYTES for path in files)
        if is_data and (has_effect or kind == ScenarioKind.TWICE or not _can_be_staged(contract)):
            name = markup.one_line(str(each.get("name") or kind), 80)
            found.append(
                Scenario(kind, name, files, responses, strings_in(each.get("contains")), strings_in(each.get("lacks")))
            )
    return found[: 2 if contract.is_script else 1]  # each run of an agent is paid for


def _can_be_staged(contract: Contract) -> bool:
    """Return whether a scenario can replace any source. An agent fetches URLs by itself, so only its files count."""
    return any(contract.is_script or "://" not in source for source in contract.sources)


def first_fault(scenario: Scenario, contract: Contract, runs: Sequence[Details]) -> str | None:
    """Return why the draft did not pass a scenario, or None if it did."""
    found = [fault for run in runs for fault in _faults_of(run, _may_fail(scenario, contract))]
    if scenario.kind == ScenarioKind.TWICE and runs[-1].receipt.changed:
        found.append(f"The second run changed {markup.some(runs[-1].receipt.changed)} again.")
    gained = [line[1:] for run in runs for line in run.diff.splitlines() if line.startswith("+")]
    shown = "\n".join([*(run.report for run in runs), *gained])
    found += [f"Its output lacks {text!r}." for text in scenario.contains if text not in shown]
    found += [f"Its output contains {text!r}." for text in scenario.lacks if text in shown]
    return found[0] if found else None


def _may_fail(scenario: Scenario, contract: Contract) -> bool:
    """Return whether a clear failure passes, which it does when the scenario leaves no sound data."""
    down = [*scenario.files.values(), *scenario.responses.values()].count(None)
    return scenario.kind == ScenarioKind.BAD_DATA or (
        scenario.kind == ScenarioKind.SOURCE_DOWN and down >= len(set(contract.sources))
    )


def _faults_of(run: Details, may_fail: bool) -> Iterator[str]:
    receipt = run.receipt
    if receipt.status == Status.FAILED:
        if not may_fail or receipt.reason not in (Reason.LOGIC, Reason.NETWORK):
            yield f"It failed ({receipt.reason}): {receipt.summary}"
        elif _CRASH.search(run.notes):
            yield f"It crashed: {receipt.summary}"
        elif re.search(r"exited with \d+\.$", receipt.summary or "") and not run.report.strip():
            yield "It failed without saying why."
    elif receipt.status == Status.HELD and receipt.reason != Reason.REVIEW:
        if not (may_fail and receipt.reason == Reason.CHECK):  # then its own check did its job
            yield f"Its changes were held ({receipt.reason})."
    elif receipt.attempts and not run.report.strip():
        yield "Its report is blank."
    if receipt.refused:
        yield f"It wrote outside `wiki_targets`: {markup.some(receipt.refused)}."
