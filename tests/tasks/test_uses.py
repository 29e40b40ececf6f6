"""The keys `uses` and `with`."""

from importlib import import_module
from pathlib import Path

import pytest

from mdauto.contract.checking import check_contract
from mdauto.contract.model import Contract
from mdauto.contract.schema import contract_schema, task_schemas
from mdauto.errors import InvalidFile
from mdauto.scheduling import approval
from mdauto.tasks import TASKS
from mdauto.workspace.workspace import Workspace

DIGEST = "uses: repo-digest\nwiki_targets: [wiki/git.md]\n"


def checked(keys):
    return check_contract("automations/task.md", f"---\n{keys}\n---\n".encode())


def test_the_table_and_the_schema_name_the_same_tasks():
    assert sorted(TASKS) == contract_schema()["properties"]["uses"]["enum"]
    assert all(callable(import_module(module).run) for module in TASKS.values())


@pytest.mark.parametrize(
    ("keys", "line", "said"),
    [
        ("uses: repo-digets", 2, "repo-digest"),
        ("uses: repo-digest", 2, "needs `wiki_targets`"),
        (DIGEST + "run: ls", 2, "both are set"),
        (DIGEST + "agents: [codex]", 4, "`uses` takes the place of an agent"),
        (DIGEST + "with:\n  days: 3", 5, "with: unknown key 'days'"),
        (DIGEST + "cloud: {uses: repo-digest}", 4, "the same on every machine"),
        ("uses: trending-repos\nwith:\n  days: many", 4, "with.days: 'many' is not a whole number"),
        ("with:\n  langauges: [C]\nuses: Trending-Repos", 3, "Rename it to `languages`"),
        ("run: ls\nwith: {days: 3}", 3, "there is no `uses`"),
    ],
)
def test_a_mistake_is_named_with_its_line(keys, line, said):
    with pytest.raises(InvalidFile) as raised:
        checked(keys)
    (problem,) = raised.value.problems
    assert problem.line == line and said in f"{problem.message} {problem.fix}"


def test_a_task_is_a_script_until_the_cloud_names_an_agent():
    data = check_contract("automations/a.md", f"---\n{DIGEST}cloud: {{agents: [codex]}}\n---\nWords.".encode())
    here, there = Contract.from_data(data), Contract.from_data(data["in_cloud"])
    assert (here.is_script, here.uses_an_agent, here.retries, here.promote.max_shrink) == (True, False, 2, 1)
    assert (there.is_script, there.uses_an_agent) == (False, True)
    assert Contract.from_data(here.to_data()) == here


def test_no_file_of_the_workspace_takes_a_tasks_place(desk):
    for name in ("mdauto/__init__.py", "json.py", "sitecustomize.py"):
        desk.put(name, "raise SystemExit('shadowed')\n")
    desk.put("automations/task.md", f"---\n{DIGEST}env: {{PYTHONPATH: .}}\n---\n")
    desk.commit()
    receipt = desk.run()
    assert (receipt["status"], receipt["agent"], receipt["changed"]) == ("promoted", "script", ["wiki/git.md"])


def test_approval_proves_a_task_and_covers_only_its_contract(desk):
    desk.automation(uses="spend-review", wiki_targets=["wiki/spend.md"], **{"with": {"weekly_limit": 5}})
    desk.auto("approve", "task", "--yes")
    workspace = Workspace(desk.root)
    assert workspace.history.landed()[0].test
    assert list(approval.approved_subject(workspace, "task")) == ["automations/task.md"]  # so an upgrade keeps it
    desk.automation(uses="spend-review", wiki_targets=["wiki/spend.md"], **{"with": {"weekly_limit": 50}})
    assert approval.status_of(workspace, workspace.catalog.contract("task")).state == "changed"


def test_the_manual_names_each_task_and_option():
    manual = (Path(__file__).parents[2] / "docs/reference/tasks.md").read_text()
    rows = {row.split("`")[1]: row for row in manual.splitlines() if row.startswith("| `")}
    for name, task in task_schemas().items():
        assert all(f"`{option}`" in rows[name] for option in task["properties"])
