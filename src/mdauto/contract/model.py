"""A contract as a value. Every command loads this module, so it imports neither YAML nor jsonschema."""

import re
from typing import Any, NamedTuple

from mdauto.contract.building import build, unbuild

CLOUD = "cloud"  # the runtime whose machines get a contract's cloud variant
ANY_HOST = "any"
OUTSIDE_THE_CLOUD = "outside the cloud"  # a runtime that no machine can join, since it has spaces

_TASKS_THAT_TAKE_ITEMS = ("feed-digest",)
_NOT_KEYS = {"path", "digest", "body", "slug", "in_cloud", "lines", "ignored"}
_UNIT_SECONDS = {
    **dict.fromkeys(("s", "sec", "secs", "second", "seconds"), 1),
    **dict.fromkeys(("m", "min", "mins", "minute", "minutes"), 60),
    **dict.fromkeys(("h", "hr", "hrs", "hour", "hours"), 3600),
    **dict.fromkeys(("d", "day", "days"), 86400),
    **dict.fromkeys(("w", "week", "weeks"), 7 * 86400),
}
# Twelve digits keep the sum finite, whatever is typed.
_AMOUNT = r"[0-9]{1,12}(?:\.[0-9]+)?"
_DURATION_PART = rf"({_AMOUNT})\s*([a-z]+)\s*"


class Promote(NamedTuple):
    """What a run's changes must satisfy to land without review."""

    check: str | None = None
    judge: str | None = None
    max_shrink: float = 0.5
    max_pages: int = 50
    evidence: str | None = None


class Generator(NamedTuple):
    """A command that rebuilds derived files."""

    command: str
    paths: tuple[str, ...]


class Budget(NamedTuple):
    """Spending limits, in US dollars but for the count of runs. None leaves a limit to the next wider setting."""

    per_run: float | None = None
    per_day: float | None = None
    runs_per_day: int | None = None
    per_month: float | None = None


class OtherRepo(NamedTuple):
    url: str
    branch: str | None = None
    name: str | None = None
    pull_request: bool = False


class Condition(NamedTuple):
    command: str


class Notify(NamedTuple):
    to: tuple[str, ...]
    on: tuple[str, ...] | None = None


class Sandbox(NamedTuple):
    """What a confined run is granted beyond the defaults."""

    read: tuple[str, ...] = ()
    write: tuple[str, ...] = ()
    network: tuple[str, ...] | None = None


def grants_of(*keys: bool | Sandbox) -> Sandbox | None:
    """Return what these values of `sandbox` grant together, or None if one of them turns it off."""
    if any(key is False for key in keys):
        return None
    given = [key for key in keys if isinstance(key, Sandbox)]
    networks = [key.network for key in given if key.network is not None]
    return Sandbox(
        tuple(path for key in given for path in key.read),
        tuple(path for key in given for path in key.write),
        tuple(host for network in networks for host in network) if networks else None,
    )


class Contract(NamedTuple):
    """One automation. After `body`, each field is the key of that name in schema.json."""

    path: str
    digest: str
    body: str
    slug: str
    title: str
    retries: int
    stated: tuple[str, ...] = ()  # the keys that its author set
    ignored: tuple[str, ...] = ()  # other tools' keys, which mean nothing here
    as_written: dict[str, str] = {}  # each target or source whose date has been filled in, to its placeholder form
    tags: tuple[str, ...] = ()
    schedule: tuple[str, ...] = ("on-demand",)
    agents: tuple[str, ...] = ()
    wiki_targets: tuple[str, ...] = ()
    sources: tuple[str, ...] = ()
    output_format: str = "markdown"
    output_schema: dict[str, Any] | None = None
    run: str | None = None
    uses: str | None = None
    with_: dict[str, Any] = {}  # with the task's defaults filled in
    promote: Promote = Promote()
    generates: tuple[Generator, ...] = ()
    approval: str = "auto"
    drafts: str | None = None
    timezone: str | None = None
    enabled: bool = True
    when: str | Condition = "always"
    batch: int | None = None
    catch_up: float | None = None
    grace: float | None = None
    notify: tuple[str, ...] | Notify = ()
    timeout: float = 1200.0
    env: dict[str, str] = {}
    secrets: tuple[str, ...] = ()
    model: str | dict[str, str] | None = None
    tools: tuple[str, ...] = ("read", "edit")
    budget: Budget = Budget()
    project: str | None = None
    runtime: str | None = None
    cloud: dict[str, Any] | None = None  # as written; the catalog applies it
    render: str | None = None
    success: str | None = None
    repair: str = "manual"
    author: tuple[str, ...] = ()
    resume: bool = False
    sandbox: bool | Sandbox = True
    repos: tuple[str | OtherRepo, ...] = ()
    triggers: tuple[dict[str, Any], ...] = ()
    match: dict[str, Any] | None = None
    actions: tuple[dict[str, Any], ...] = ()
    rule_order: int = 100
    pass_: bool = False
    max_per_day: int = 100

    @property
    def is_script(self) -> bool:
        """Whether code does its work in place of an agent: a command under `run`, or a built-in task under `uses`."""
        return bool(self.run or self.uses)

    @property
    def evidence(self) -> str:
        """What becomes of claims that are in no source: `mark`, `require` or `off`."""
        return self.promote.evidence or ("off" if self.is_script else "mark")

    @property
    def is_traced(self) -> bool:
        """Whether its runs have sources to name, or claims to look up."""
        return bool(self.sources) or self.watches_files or self.evidence != "off"

    @property
    def has_task(self) -> bool:
        """Whether it has a body or a script, which a rule with only actions has not."""
        return self.is_script or bool(self.body)

    @property
    def takes_items(self) -> bool:
        """Whether its runs are handed the items that wait in its sources."""
        return self.when == "sources-changed" or self.batch is not None or self.uses in _TASKS_THAT_TAKE_ITEMS

    @property
    def is_unconfined(self) -> bool:
        """Whether its author has turned the sandbox off, so that its runs can read the real workspace."""
        return "sandbox" in self.stated and self.sandbox is False

    @property
    def watches_files(self) -> bool:
        return any("files" in trigger for trigger in self.triggers)

    @property
    def is_given_text(self) -> bool:
        """Whether the runner reads its URLs and documents for it, which a command under `run` does for itself."""
        return not self.run

    @property
    def commands(self) -> list[str]:
        """Every shell command that it may run."""
        when = None if isinstance(self.when, str) else self.when.command
        return list(filter(None, (self.run, when, self.promote.check, *(step.command for step in self.generates))))

    @property
    def uses_an_agent(self) -> bool:
        """Whether its task, its judge, an action or its `match` starts an agent."""
        if (self.body and not self.is_script) or self.promote.judge:
            return True
        return any(map(_is_written_by_an_agent, self.actions)) or bool(self.questions)

    @property
    def questions(self) -> list[str]:
        """Everything that its `match` may ask an agent."""
        return questions_in(self.match) if self.match else []

    def without_powers(self) -> "Contract":
        """Return the terms on which an agent may work about this automation: who works, and who pays.

        The keys are listed, so that a new one reaches no such work until it is added here.
        """
        kept = ("path", "digest", "slug", "title", "agents", "model", "budget", "project", "timezone")
        return Contract(body="", retries=0, **{key: getattr(self, key) for key in kept})

    def for_outside_text(self) -> "Contract":
        """Return the contract as it runs on a stranger's words.

        Unless it says otherwise, nothing lands unread.
        """
        return self._replace(approval=self.approval if "approval" in self.stated else "ask")

    def to_data(self) -> dict[str, Any]:
        """Return what `from_data` takes, so that a run can be finished under the contract that it began with."""
        data: dict[str, Any] = unbuild(self)
        return data

    @classmethod
    def from_data(cls, data: dict[str, Any]) -> "Contract":
        """Build a contract from what `check_contract` returned."""
        retries = 2 if data.get("run") or data.get("uses") else 1
        derived = {"title": data["slug"].replace("-", " ").capitalize(), "retries": retries}
        return build(cls, derived | {"stated": sorted(set(data) - _NOT_KEYS)} | data)


def questions_in(condition: dict[str, Any]) -> list[str]:
    """Return everything that a checked condition may ask an agent, once each."""
    if "ask" in condition:
        return [condition["ask"]]
    parts = [condition["not"]] if "not" in condition else condition.get("all") or condition.get("any") or []
    return list(dict.fromkeys(question for part in parts for question in questions_in(part)))


def _is_written_by_an_agent(action: dict[str, Any]) -> bool:
    return "summarize" in action or isinstance(action.get("reply") or action.get("comment"), dict)


def parse_duration(text: str) -> float:
    """Return the seconds in `90s`, `1h 30m` or `20 minutes`. Anything else raises ValueError."""
    typed = text.strip().lower()
    if re.fullmatch(_AMOUNT, typed):
        raise ValueError(f"'{typed}' needs a unit, such as {typed}s, {typed}m or {typed}h")
    parts = re.findall(_DURATION_PART, typed) if re.fullmatch(f"(?:{_DURATION_PART})+", typed) else []
    if not parts or any(unit not in _UNIT_SECONDS for _, unit in parts):
        raise ValueError(f"'{text}' is not a duration such as 90s, 20m, 1h 30m, 1d or 2w")
    return sum(float(amount) * _UNIT_SECONDS[unit] for amount, unit in parts)
