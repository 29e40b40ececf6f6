"""What the two commands that run most often may import. Imports are most of their time."""

import subprocess
import sys
from importlib.util import find_spec

import pytest
from support import ADD_FACT

# Each takes as long to import as a whole idle tick, or belongs to a feature that neither command uses.
LIBRARIES = """apprise dateutil fastapi feedparser genai_prices git httpx jinja2
    jsonschema keyring markdown_it pydantic regex rich"""
FEATURES = """server builder authoring tasks contract.checking run.private run.repos run.syncing scheduling.backends
    integrations.channels integrations.sources integrations.http integrations.agents.adapters"""
AT = "2026-03-02T10:00"


def imported(desk, *args):
    """By the second of two like commands, since the first fills the caches."""
    env = {"AUTO_TRUST": "committed", "PYTHONPROFILEIMPORTTIME": "1"}
    desk.auto(*args, at=AT, env=env)
    printed = desk.wait(desk.spawn(*args, at=AT, env=env)).stderr
    return {line.rpartition("|")[2].strip() for line in printed.splitlines() if line.startswith("import time:")}


@pytest.mark.parametrize(
    ("command", "libraries", "features", "most"),
    [
        (["run", "task"], "cronsim", "events health scheduling contract.schedule run.execute.prompt", 145),
    ],
    ids=["plain-run"],
)
def test_it_imports_only_what_it_uses(desk, command, libraries, features, most):
    desk.automation(run=ADD_FACT, schedule="daily")
    modules = imported(desk, *command)
    unwanted = {*f"{LIBRARIES} {libraries}".split(), *(f"mdauto.{name}" for name in f"{FEATURES} {features}".split())}
    assert [name for name in unwanted if name.startswith("mdauto.") and not find_spec(name)] == []
    assert modules & unwanted == set()
    assert 40 < sum(name.startswith("mdauto") for name in modules) <= most


def test_an_idle_tick_imports_next_to_nothing(desk):
    desk.automation(run=ADD_FACT, schedule="daily")
    imported(desk, "tick")
    modules = imported(desk, "tick")
    assert modules & {*LIBRARIES.split(), "click", "yaml", "sqlite3", "subprocess"} == set()
    assert 0 < sum(name.startswith("mdauto") for name in modules) <= 10


def test_ctrl_c_during_the_imports_is_no_traceback(desk):
    program = """import signal, sys
from mdauto.cli.main import main
sys.addaudithook(lambda event, args: event == "import" and args[0] == "click" and signal.raise_signal(signal.SIGINT))
signal.signal(signal.SIGINT, signal.default_int_handler)
main()"""
    done = subprocess.run([sys.executable, "-c", program, "list"], env=desk.env, capture_output=True, text=True)
    assert (done.returncode, done.stderr) == (1, "Stopped.\n")
