"""The workflow, as data and as text. Values reach its shell lines only through variables."""

from collections.abc import Iterator
from typing import Any, NamedTuple

import yaml

from mdauto.contract.settings import Sync
from mdauto.errors import AutoError
from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.scheduling.backends.github.crons import Cron
from mdauto.scheduling.backends.github.needs import RUNTIMES, Needs
from mdauto.scheduling.backends.github.source import SECRET
from mdauto.scheduling.backends.workflow_file import MARK

Data = dict[str, Any]

SOURCE = "MDAUTO_SOURCE"
VERSIONS = {"actions/checkout": "v6", "actions/setup-python": "v6", "actions/setup-node": "v6"}
_SETUP_SCRIPT = "scripts/github-setup.sh"
_NAMESPACES = """\
sudo apt-get update -q
sudo apt-get install -qy bubblewrap
sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
"""
# The checkout would leave the token in a file. A run inherits none of these variables.
_LOGIN = {
    "AUTO_GIT_TOKEN": "${{ github.token }}",
    "GIT_CONFIG_COUNT": "1",
    "GIT_CONFIG_KEY_0": "credential.${{ github.server_url }}.helper",
    "GIT_CONFIG_VALUE_0": '!f() { echo username=x-access-token; echo "password=$AUTO_GIT_TOKEN"; }; f',
}
# With `exec`, a cancelled job's signal reaches the run. On one stream, what it prints stays between its two marks.
_RUN = 'exec auto schedule github-run "$AUTO_DUE" "$GITHUB_RUN_ID" 2>&1'


class Plan(NamedTuple):
    """Everything that a workflow is built from."""

    name: str
    folder: str  # the workspace's, from the top of the repository
    sync: Sync
    max_parallel: int
    crons: list[Cron]
    jobs: list[Needs]
    source: str
    versions: dict[str, str]


def build(plan: Plan) -> Data:
    """Return the workflow as data: one job that lists what is due, and one for each set of needs."""
    for text in (plan.folder, plan.sync.branch or "", plan.source):
        if "${{" in text:
            raise AutoError(f"GitHub would take {text!r} for an expression.", "Rename it.")
    schedule = {"schedule": [cron.entry for cron in plan.crons]} if plan.crons else {}
    return {
        "name": plan.name,
        "on": schedule | {"workflow_dispatch": {}},
        "permissions": {},
        "env": {"AUTO_RUNTIME": ",".join(RUNTIMES), "AUTO_TRUST": "committed"},
        "defaults": {"run": {"shell": "bash", "working-directory": f"./{plan.folder}".removesuffix("/")}},
        "jobs": {"due": _due_job(plan)} | {needs.job: _run_job(plan, needs) for needs in plan.jobs},
    }


def _due_job(plan: Plan) -> Data:
    outputs = {needs.job: f"${{{{ steps.due.outputs.{needs.job} }}}}" for needs in plan.jobs}
    listing = " ".join(['auto schedule github-due "$GITHUB_OUTPUT"', *outputs])
    return {
        "runs-on": "ubuntu-latest",
        "timeout-minutes": 15,
        "permissions": {"contents": "read"},
        **({"outputs": outputs} if outputs else {}),
        "steps": [*_checkout_steps(plan), {"name": "List what is due", "id": "due", "env": _LOGIN, "run": listing}],
    }


def _run_job(plan: Plan, needs: Needs) -> Data:
    due = f"needs.due.outputs.{needs.job}"
    secrets = {name: f"${{{{ secrets.{name} }}}}" for name in needs.secrets}
    return {
        "needs": "due",
        "if": f"{due} != ''",
        "runs-on": "ubuntu-latest",
        "timeout-minutes": "${{ matrix.minutes }}",
        "permissions": {"contents": "write"} | ({"pull-requests": "write"} if needs.pull_requests else {}),
        "strategy": {
            "fail-fast": False,
            "max-parallel": plan.max_parallel,
            "matrix": {"include": f"${{{{ fromJSON({due}) }}}}"},
        },
        "concurrency": f"{plan.name}/${{{{ matrix.slug }}}}",
        "env": {"AUTO_DUE": "${{ matrix.slug }}"},
        "steps": [
            *_checkout_steps(plan, with_history=True),  # it tells a person's text from that of runs
            *_install_steps(plan, needs),
            {"name": "Run", "env": _LOGIN | secrets, "run": _RUN},
            {"name": "Push what is left", "if": "always()", "env": _LOGIN, "run": "auto sync"},
        ],
    }


def _checkout_steps(plan: Plan, *, with_history: bool = False) -> Iterator[Data]:
    # With a ref named, a job that waited or is run again gets the branch as it is now.
    checkout = {"ref": plan.sync.branch or "${{ github.ref }}", "persist-credentials": False}
    yield _uses(plan, "actions/checkout", checkout | ({"fetch-depth": 0} if with_history else {}))
    if plan.sync.remote != "origin":
        renaming = 'git remote rename origin "$REMOTE"'
        yield {"name": "Name the remote", "env": {"REMOTE": plan.sync.remote}, "run": renaming}
    yield _uses(plan, "actions/setup-python", {"python-version": "3.13"})
    is_secret = plan.source.startswith(SECRET)
    yield {
        "name": "Install mdauto",
        "working-directory": ".",
        "env": {SOURCE: f"${{{{ secrets.{plan.source.removeprefix(SECRET)} }}}}" if is_secret else plan.source},
        "run": f'pip install --quiet "${{{SOURCE}:?}}"',
    }


def _install_steps(plan: Plan, needs: Needs) -> Iterator[Data]:
    setups = {agent: ADAPTERS[agent].runner_setup for agent in needs.agents}
    if any(setup.needs_node for setup in setups.values()):
        yield _uses(plan, "actions/setup-node", {"node-version": "22", "package-manager-cache": False})
    for agent, setup in setups.items():
        yield {"name": f"Install {agent}", "run": setup.script}
    yield {"name": "Let a sandbox start", "run": _NAMESPACES}
    yield {"name": "Set up the rest", "run": f"[ ! -e {_SETUP_SCRIPT} ] || bash -e {_SETUP_SCRIPT}"}


def _uses(plan: Plan, action: str, inputs: Data) -> Data:
    return {"uses": f"{action}@{plan.versions[action]}", "with": inputs}


class _Dumper(yaml.SafeDumper):
    def ignore_aliases(self, data: Any) -> bool:
        return True

    def represent_text(self, text: str) -> yaml.ScalarNode:
        return self.represent_scalar("tag:yaml.org,2002:str", text, "|" if "\n" in text else None)


_Dumper.add_representer(str, _Dumper.represent_text)


def as_text(workflow: Data) -> str:
    """Return the workflow as YAML, under the comment that marks it as mdauto's."""
    written = yaml.dump(workflow, Dumper=_Dumper, sort_keys=False, width=100_000, allow_unicode=True)
    return f"{MARK} Run that again to change it.\n{written}"
