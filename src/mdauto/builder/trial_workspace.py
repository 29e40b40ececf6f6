"""A throwaway copy of the workspace with a draft in it. Runs land there, and nothing follows from them."""

import os
import shutil
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from mdauto import files
from mdauto.contract.model import Contract, Promote, Sandbox, grants_of
from mdauto.contract.settings import AgentSettings, Settings
from mdauto.errors import AutoError
from mdauto.integrations.process import sandbox
from mdauto.run import stages
from mdauto.run.execute import condition
from mdauto.run.prepare import RunInputs
from mdauto.run.request import Observer, RunRequest
from mdauto.run.review import queries
from mdauto.run.run import Run, Trial
from mdauto.run.session import Session
from mdauto.vocabulary import RunTrigger, Status
from mdauto.workspace.catalog import FOLDER, SETTINGS
from mdauto.workspace.git.command import Git
from mdauto.workspace.landing import lander
from mdauto.workspace.scratch import pool
from mdauto.workspace.scratch.checkout import RUN_FOLDER
from mdauto.workspace.scratch.snapshot import Snapshot
from mdauto.workspace.scratch.sources import bring_in
from mdauto.workspace.workspace import Workspace

_MAX_SCRIPT_SECONDS = 300.0
# The keys that reach a trial as they were drafted. A new key reaches none until it is added here.
KEPT_KEYS = (
    *(
        "path",
        "digest",
        "slug",
        "title",
        "timezone",
        "body",
        "agents",
        "model",
        "run",
        "uses",
        "with_",
        "when",
        "batch",
        "generates",
    ),
    *("wiki_targets", "output_schema", "render"),
    "secrets",  # only their names: the values are dummies
)
_GIT = ("user.name=auto", "user.email=auto@localhost", "commit.gpgSign=false", "gc.auto=0", "maintenance.auto=false")


class Consent(NamedTuple):
    """What the person has allowed drafted code."""

    network: bool = False
    unsandboxed: bool = False


def sandbox_problem(contract: Contract) -> str | None:
    """Return why a contract's commands cannot be confined on this machine, or None if they can."""
    try:
        if contract.commands or contract.uses:
            sandbox.working(narrows=True)
    except AutoError as error:
        return error.message
    return None


def folder_of(workspace: Workspace, name: str) -> Path:
    return pool.home_of(workspace.repo) / f"trial-{name}"


@contextmanager
def set_up(
    workspace: Workspace, name: str, draft: Mapping[str, str], sources: Sequence[str] = ()
) -> Iterator["TrialWorkspace"]:
    """Yield a trial workspace that holds the draft, and remove it afterwards.

    Only one process at a time may use a `name`. Of ignored files, only `sources` are copied.
    """
    folder = folder_of(workspace, name)
    root = folder / "workspace"
    files.remove(folder)
    snapshot = Snapshot(workspace.repo, workspace.repo.head().commit, folder / "snapshot")
    with ExitStack() as cleanup:
        cleanup.callback(files.remove, folder)
        with pool.borrowed(workspace.repo, os.urandom(6).hex()) as checkout:
            checkout.show(snapshot, None)
            bring_in(checkout, snapshot, sources)
            shutil.copytree(checkout.root, root, ignore=_not_copied)
        snapshot.discard()
        (root / FOLDER).mkdir(exist_ok=True)
        (root / SETTINGS).unlink(missing_ok=True)  # its addresses may hold tokens
        _write(root, draft)
        Git(root).run("init", "--quiet", "--template=")
        trial_workspace = TrialWorkspace(workspace, Workspace(root))
        cleanup.callback(files.remove, pool.home_of(trial_workspace.copy.repo))
        cleanup.callback(lander.wait_until_unlocked)
        yield trial_workspace


def _not_copied(folder: str, names: list[str]) -> list[str]:
    return [name for name in names if name in (".git", RUN_FOLDER) or os.path.islink(os.path.join(folder, name))]


def _write(root: Path, contents: Mapping[str, str | None]) -> None:
    for path, content in contents.items():
        if content is None or (root / path).is_dir():
            files.remove(root / path)
        if content is not None and not files.obstacle(root, path):
            files.replace(root / path, content.encode())


class TrialWorkspace:
    """A copy of the workspace in a git repository of its own, where a draft's runs are confined."""

    def __init__(self, real: Workspace, copy: Workspace) -> None:
        self._real, self.copy = real, copy
        self.is_asked_to_stop: Callable[[], bool] = lambda: False
        self._git = copy.repo.git.using(*_GIT)
        self._start = self._commit()
        copy.settings = real.settings

    def _commit(self) -> str:
        self._git.run("add", "--all", "--force")
        self._git.run("commit", "--quiet", "--allow-empty", "--message", "Stage a trial")
        return self._git.line("rev-parse", "HEAD")

    def stage(self, contents: Mapping[str, str | None], responses: Mapping[str, str | None]) -> dict[str, str]:
        """Reset the copy, and write a scenario's files and responses. Return the URL of each response."""
        lander.wait_until_unlocked()
        self._git.run("reset", "--hard", "--quiet", self._start)
        if contents:
            _write(self.copy.root, contents)
            self._commit()
        folder = self.copy.root.with_name("responses")
        files.remove(folder)
        _write(folder, responses)
        return {name: (folder / name).as_uri() for name in responses}

    def run(
        self, contract: Contract, urls: Mapping[str, str], consent: Consent, allowance: float | None
    ) -> queries.Details:
        """Run the contract once in the copy, with dummy secrets. `urls` replace variables of its `env`."""
        copy, limited = self.copy, trial_contract(contract, consent)
        copy.settings = self._trial_settings()
        request = RunRequest(contract.slug, trigger=RunTrigger.SCHEDULE, because="Because a draft is being tested.")

        def work(run: Run) -> None:
            run.allowance = allowance
            run.interruption.also_stop_when(self.is_asked_to_stop)
            run.stand_in_for_secrets({name: f"dummy-{os.urandom(8).hex()}" for name in contract.secrets})
            shown, real = [copy.root.with_name("responses")], self._real.repo
            run.trial = Trial({**contract.env, **urls}, consent.network, shown, hidden=[real.top, real.common_dir])
            with RunInputs.of(run) as inputs:
                _work(run, inputs, consent)

        with Session(copy, Observer(), notify=False) as session:
            receipt = session.run(limited, request._replace(auxiliary=True), work)
        if receipt.status == Status.PENDING:
            raise AutoError(f"A trial could not land in the workspace's copy. {queries.details(copy, receipt).notes}")
        return queries.details(copy, receipt)

    def _trial_settings(self) -> Settings:
        """Return the copy's settings, with no hook, channel or notification. The real workspace keeps the budget."""
        real = self._real

        def placed(agent: AgentSettings) -> AgentSettings:
            if not agent.command or "/" not in agent.command[0]:
                return agent
            return agent._replace(command=(str(real.root / os.path.expanduser(agent.command[0])), *agent.command[1:]))

        kept = {key: getattr(real.settings, key) for key in ("timezone", "wiki", "index", "log", "index_limit")}
        agents = {name: placed(agent) for name, agent in real.settings.agents.items()}
        return Settings(agents=agents, after_wiki_change=(), **kept)


def trial_contract(contract: Contract, consent: Consent) -> Contract:
    """Return the contract that a trial runs: the kept keys, a few more in a limited form, and defaults for the rest.

    Nobody has read the draft yet, so nothing in it may reach beyond the copy, or keep its pages from landing there.
    """
    tools, promote = ("read", "edit", "web") if consent.network else ("read", "edit"), contract.promote
    return Contract(
        **{key: getattr(contract, key) for key in KEPT_KEYS},
        retries=0,
        sandbox=not consent.unsandboxed
        and Sandbox(network=(grants_of(contract.sandbox) or Sandbox()).network if consent.network else ()),
        tools=tuple(tool for tool in contract.tools if tool in tools),
        output_format="markdown" if contract.output_format == "diff" else contract.output_format,
        promote=Promote(
            check=promote.check, max_shrink=promote.max_shrink, max_pages=promote.max_pages, evidence=promote.evidence
        ),
        timeout=min(contract.timeout, _MAX_SCRIPT_SECONDS) if contract.is_script else contract.timeout,
        # The runner itself would read those outside the workspace, and it is in no sandbox.
        sources=tuple(source for source in contract.sources if not source.startswith(("/", "~", "../"))),
    )


def _work(run: Run, inputs: RunInputs, consent: Consent) -> None:
    if condition.holds(run, inputs):
        # The runner fetches outside the sandbox, so it does only what the draft itself would be allowed.
        inputs.hand_sources_to(run, may_fetch=consent.network and run.contract.is_given_text)
        stages.execute_and_judge(run, inputs)
