import json

import pytest

from mdauto.builder import assessing, quality, scenarios
from mdauto.builder.scenarios import Scenario
from mdauto.cli.build import validate_quality
from mdauto.contract.model import Contract
from mdauto.run.request import Observer
from mdauto.run.review.queries import Details
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

RUNBOOK = "## Runbook\n\n" + "If it fails, read its output first. " * 4


def contract(**keys):
    return Contract(path="automations/a.md", digest="", body="", slug="a", title="A", retries=0, run="sh a.sh", **keys)


@pytest.fixture
def assess(desk, monkeypatch):
    for name, value in desk.env.items():
        monkeypatch.setenv(name, value)
    monkeypatch.delenv("XDG_CACHE_HOME", raising=False)
    return lambda: {
        each["id"]: (each["by"], each["passed"]) for each in assessing.assess(Workspace(desk.root), "task", Observer())
    }


def test_without_an_agent_code_checks_what_it_can_and_the_rest_has_not_passed(desk, assess, capsys):
    desk.automation(run="true", body=RUNBOOK)
    marks = assess()
    decided = {"no-secret": ("code", True), "runbook": ("code", True), "success": ("code", False)}
    assert marks == dict.fromkeys(quality.POINTS, (None, None)) | decided
    for as_json in (True, False):
        with pytest.raises(SystemExit, match="1"):
            validate_quality(Workspace(desk.root), [], as_json)
        printed, warned = capsys.readouterr()
        assert json.loads(printed)["ok"] is False if as_json else printed.count("(not judged)") == 8
        assert "No agent is installed" in warned


def test_a_model_judges_the_rest_and_cannot_overrule_code(desk, model, assess):
    desk.automation(run="true", success="It ran.")
    model.says(review=[model.review(logs="fail", readable="maybe")])
    marks = assess()
    assert (marks["runbook"], marks["success"]) == (("code", False), ("model", True))
    assert (marks["logs"], marks["readable"]) == (("model", False), (None, None))


@pytest.mark.parametrize(
    ("line", "is_secret"),
    [
        ("API_KEY = 'a8f3k2m9x7q1w5e4r6t0y2u8'", True),
        ("curl https://shop:hunter22@example.org/", True),
        ("token = os.environ['SHOP_TOKEN']", False),
        ("see the task-list-for-the-year-2026-and-after page", False),
    ],
)
def test_secrets_are_found_and_never_quoted(line, is_secret):
    found = quality.secret_in(contract(), {"a.sh": f"first\n{line}\n"})
    assert found == ("a.sh:2 holds what looks like a secret. Name it in `secrets` instead." if is_secret else None)


def test_an_outward_action_needs_review():
    def mark(is_reviewed):
        return quality.check_by_code(contract(actions=({"http": {}},)), {}, "", [], is_reviewed)[2]["passed"]

    assert (mark(False), mark(True)) == (False, None)


@pytest.mark.parametrize(
    "files",
    [{}, {"scripts/a.sh": ":"}, {"a.sh": ":"}, {"../x": ""}, {"/x": ""}, {".git/config": ""}, {"state.json": ""}],
)
def test_a_scenario_must_stage_data_and_nothing_else(files):
    assert scenarios.read({"scenarios": [{"files": files}]}, "bad-data", contract(sources=("data/",))) == []


@pytest.mark.parametrize(
    ("sources", "notes", "summary", "words"),
    [
        (("a",), "", "The script exited with 1: a is missing", None),
        (("a", "b"), "", "The script exited with 1: a is missing", "It failed"),
        (("a",), "Traceback (most recent call last):", "The script exited with 1: OSError", "It crashed"),
        (("a",), "", "The script exited with 1.", "without saying why"),
    ],
)
def test_only_a_clear_failure_of_the_last_source_gets_through(sources, notes, summary, words):
    receipt = Receipt(run="r", slug="a", status="failed", reason="logic", summary=summary, started="")
    day = Scenario("source-down", "a is gone", {"a": None})
    why = scenarios.first_fault(day, contract(sources=sources), [Details(receipt, notes, "", "", "")])
    assert words in why if words else why is None
