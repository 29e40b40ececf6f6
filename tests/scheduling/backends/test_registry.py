import subprocess
import sys

import pytest

from mdauto.contract.settings import Sync
from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.integrations.agents.adapters.gemini import Gemini
from mdauto.integrations.agents.protocol import RunnerSetup
from mdauto.scheduling.backends.entry import Entry
from mdauto.scheduling.backends.github import workflow
from mdauto.scheduling.backends.github.needs import Needs
from mdauto.scheduling.backends.registry import BACKENDS, scheduler_for
from mdauto.scheduling.backends.tickers.ticker import Ticker


@pytest.mark.parametrize("name", BACKENDS)
def test_each_row_names_a_scheduler_and_says_whether_it_ticks(name):
    scheduler = scheduler_for(None, Entry(name, "/notes", "/notes/.git/auto", "python", {}, "", 0))
    assert isinstance(scheduler, Ticker) == BACKENDS[name].ticks


def test_the_table_imports_no_backend_and_no_agent():
    code = "import sys, mdauto.scheduling.backends; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert "mdauto.scheduling.backends.registry" in loaded
    assert not loaded & {"mdauto.integrations.agents.adapters", *(backend.module for backend in BACKENDS.values())}


def test_a_runner_installs_a_new_agent_as_its_adapter_says(monkeypatch):
    class Newcomer(Gemini):
        runner_setup = RunnerSetup("pip install newcomer")

    monkeypatch.setitem(ADAPTERS, "newcomer", Newcomer())
    needs = Needs(("newcomer",), (), namespaces=False, pull_requests=False)
    plan = workflow.Plan("mdauto", "", Sync("origin"), 1, [], [needs], ".", workflow.VERSIONS)
    built = workflow.build(plan)
    assert {"name": "Install newcomer", "run": "pip install newcomer"} in built["jobs"][needs.job]["steps"]
    assert "cursor" not in workflow.as_text(built) and "setup-node" not in workflow.as_text(built)
