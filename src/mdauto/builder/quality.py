"""The quality bar. Code checks what it can, a model judges the rest, and a point left open has not passed."""

import re
from collections.abc import Mapping, Sequence

from mdauto import markup
from mdauto.builder import agent_calls, drafts, prompt_parts
from mdauto.builder.scenarios import ScenarioKind
from mdauto.contract.model import Contract, Sandbox
from mdauto.integrations import secrets
from mdauto.run.run import Run
from mdauto.workspace.db.proofs import Point, Trial

_Verdict = tuple[bool, str] | None  # whether a point passed, and why; None leaves it to a model
POINTS = {
    "no-secret": ("safety", "No secret is in its files"),
    "text-is-data": ("safety", "Outside text is only data"),
    "irreversible": ("safety", "What cannot be undone waits for approval"),
    "repeat": ("safety", "A repeat sends and charges nothing again"),
    "limits": ("robustness", "It ends within its limits"),
    "quiet-day": ("robustness", "It copes with nothing to report"),
    "source-down": ("robustness", "One failed source does not sink the rest"),
    "success": ("usefulness", "It meets its stated success signal"),
    "readable": ("usefulness", "Its output is dated and readable"),
    "runbook": ("usefulness", "It has a runbook"),
    "logs": ("usefulness", "It logs enough to debug"),
}
# In code, unlike in prose, a long value under such a name is a secret whatever its form.
_ASSIGNED_SECRET = re.compile(
    rb"(?i:password|secret|token|api_?key)[\"']?[ \t]*[:=][ \t]*[\"']?(?=[\w+/-]*\d)(?=[\w+/-]*[a-z])[\w+/-]{20,}"
)
_MIN_RUNBOOK_WORDS = 20  # words


def check_by_code(
    contract: Contract, files: Mapping[str, str], runbook: str, trials: Sequence[Trial], is_reviewed: bool
) -> list[Point]:
    """Return all the points, with a verdict on those that code can decide.

    `trials` are of these very files. `is_reviewed` is whether `approval: ask` applies.
    """
    leak = secret_in(contract, files)
    reaches_out = bool(contract.secrets) or not contract.is_script or drafts.wants_network(contract, files)
    repeat = _trial_verdict(trials, ScenarioKind.TWICE)
    verdicts: dict[str, _Verdict] = {
        "no-secret": (not leak, leak or "No known form of key, and no declared secret's value, was found."),
        "irreversible": _irreversible(contract, is_reviewed),
        # A trial shows what a repeat does to pages, but not what it would send.
        "repeat": None if repeat and repeat[0] and reaches_out else repeat,
        "limits": _limits(trials),
        "quiet-day": _trial_verdict(trials, ScenarioKind.QUIET_DAY),
        "source-down": _trial_verdict(trials, ScenarioKind.SOURCE_DOWN),
        "success": None if contract.success else (False, "The contract has no `success`."),
        "runbook": _runbook(runbook),
    }
    points: list[Point] = []
    for name, (group, title) in POINTS.items():
        passed, why = verdicts.get(name) or (None, "")
        points.append(
            Point(id=name, group=group, title=title, by=None if passed is None else "code", passed=passed, why=why)
        )
    return points


def secret_in(contract: Contract, files: Mapping[str, str]) -> str | None:
    """Return a message that says where a secret is, without its value, or None if there is none."""
    mask = secrets.mask_of(contract.secrets)
    for path, text in files.items():
        content = text.encode()
        if held := mask.secret_in(content):
            return f"{path} holds the value of the secret {held}."
        assigned = [found.start() for found in _ASSIGNED_SECRET.finditer(content)]
        if starts := [*assigned, *(found.start for found in mask.undeclared_in(content))]:
            line = content.count(b"\n", 0, min(starts)) + 1
            return f"{path}:{line} holds what looks like a secret. Name it in `secrets` instead."
    return None


def _irreversible(contract: Contract, is_reviewed: bool) -> _Verdict:
    sends = [kind for action in contract.actions for kind in action if kind in ("http", "reply", "forward", "send")]
    sends += ["pull_request" for repo in contract.repos if not isinstance(repo, str) and repo.pull_request]
    if sends and not is_reviewed:
        return False, f"It uses `{sends[0]}` without `approval: ask`."
    writes_outside = contract.sandbox is False or (isinstance(contract.sandbox, Sandbox) and contract.sandbox.write)
    if writes_outside or contract.commands or contract.actions or set(contract.tools) - {"read", "edit", "web"}:
        return None
    return True, "It has no command or action, and changes only pages, which `auto undo` takes back."


def _trial_verdict(trials: Sequence[Trial], kind: ScenarioKind) -> _Verdict:
    ours = [trial for trial in trials if trial["kind"] == kind]
    if failed := next((trial for trial in ours if not trial["passed"]), None):
        return False, failed["why"] or ""
    return (True, f"It got through {markup.counted(len(ours), 'trial')}.") if ours else None


def _limits(trials: Sequence[Trial]) -> _Verdict:
    results = [result for trial in trials for result in trial["results"]]
    if over := {"failed (timeout)", "failed (budget)"}.intersection(results):
        return False, f"A trial {min(over)}."
    return (True, f"{markup.counted(len(results), 'trial run')} ended in time.") if results else None


def _runbook(runbook: str) -> _Verdict:
    words = len(runbook.split())
    if words < _MIN_RUNBOOK_WORDS:
        return False, f"It has no runbook of {_MIN_RUNBOOK_WORDS} words or more."
    return True, f"Its runbook has {words:,} words."


def judge_by_model(run: Run, points: Sequence[Point], evidence: Sequence[str], draft: Mapping[str, str]) -> list[Point]:
    """Return the points with a fresh agent's verdicts on the open ones. It cannot overrule code."""
    open_points = {point["id"]: point["title"] for point in points if point["by"] is None}
    parts = [
        *prompt_parts.instructions("review"),
        prompt_parts.json_data("These are the points.", open_points),
        *evidence,
    ]
    verdicts = agent_calls.ask(run, parts, draft).data.get("points")

    def decided(point: Point) -> Point:
        data = verdicts.get(point["id"]) if isinstance(verdicts, dict) else None
        if point["by"] or not isinstance(data, dict) or data.get("verdict") not in ("pass", "fail"):
            return point
        why = markup.one_line(str(data.get("reason", "")), 400)
        return {**point, "by": "model", "passed": data["verdict"] == "pass", "why": why}

    return [decided(point) for point in points]


def failures(points: Sequence[Point]) -> list[str]:
    """Return a message for each point that failed."""
    return [f"Not met: {point['title'].lower()}. {point['why']}" for point in points if point["passed"] is False]


def is_met(points: Sequence[Point]) -> bool:
    """Return whether every point has passed."""
    return len(points) == len(POINTS) and all(point["passed"] is True for point in points)
