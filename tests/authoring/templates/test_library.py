"""Every template, and `auto new --template`."""

import os
import pty
import subprocess
import sys
from pathlib import Path

import frontmatter
import pytest
from support import AUTO

from mdauto.authoring.templates import answers, catalogue, filling
from mdauto.run.validate import validate
from mdauto.workspace.workspace import Workspace

TEMPLATES = [catalogue.load(name) for name in catalogue.names()]
CHANNELS = {
    "issues": {"github": {"repo": "example/site", "token": "TOKEN", "api_url": "http://127.0.0.1:9"}},
    "work-mail": {"slack": {"token": "TOKEN", "channel": "C0123456789"}},
}


@pytest.mark.parametrize(("wiki", "answer_all"), [("wiki", False), (".", True)])
def test_every_template_validates(desk, wiki, answer_all):
    desk.settings(channels=CHANNELS, wiki=wiki)
    workspace = Workspace(desk.root)
    for template in TEMPLATES:
        asked = [each for each in template.questions if answer_all or each.default is None]
        given = answers.gather(template, [f"{each.name}={each.example}" for each in asked], None)
        path, *_ = filling.create(workspace, template, template.name, given, {})
        text = desk.text(path)
        assert "Runbook" in text and frontmatter.loads(text)["success"] and not filling._BLANK.search(text), text
    found = validate(Workspace(desk.root))
    assert (found.problems, found.checked) == ([], catalogue.names())
    assert [each["name"] for each in desk.json("templates") if each["kind"] == "rule"] == [
        "ci-failure-triage",
        "new-item-comment",
        "overdue-nudge",
    ]
    assert not Workspace(desk.root).catalog.contract("overdue-nudge").uses_an_agent


def test_scripts_pass_ruff_and_strict_mypy(tmp_path):
    scripts = {tmp_path / f"{each.script_name}.py": each.script for each in TEMPLATES if each.script}
    for file, source in scripts.items():
        file.write_text(source)
    settings = Path(__file__).parents[3] / "pyproject.toml"
    for tool in (
        ["ruff", "check", "--config", settings],
        ["ruff", "format", "--diff", "--config", settings],
        ["mypy", "--strict", "--config-file="],
    ):
        done = subprocess.run([sys.executable, "-m", *tool, *scripts], cwd=tmp_path, capture_output=True, text=True)
        assert done.returncode == 0, done.stdout + done.stderr


def test_an_answer_stays_text(desk):
    place = "no: [\"a\", '$(touch x)'] # <slug> {{x}} &b *c"
    spot = ("--set=latitude=-1.50", "--set=longitude=2")
    made = desk.json("new", "--template", "weather-day-plan", *spot, f"--set=place={place}", "--schedule=weekly")
    assert made["written"] == ["automations/weather-day-plan.md", "scripts/weather_day_plan.py"]
    contract = Workspace(desk.root).catalog.contract("weather-day-plan")
    assert (contract.env["PLACE"], contract.env["LATITUDE"], contract.schedule) == (place, "-1.50", ("weekly",))
    assert contract.run == '"$AUTO_PYTHON" scripts/weather_day_plan.py'


def test_a_refusal_writes_nothing(desk):
    for said, *args in (
        ("Did you mean page-watch?", "page-wach"),
        ('--set urls="https://example.org/pricing"', "page-watch"),
        ("will not do for urls", "page-watch", "--set=urls=file:///etc"),
        ("one of weekly_limit", "spend-review", "--set=limit=3"),
        ("set twice", "spend-review", "--set=weekly_limit=3", "--set=weekly_limit=4"),
        ("was not written", "spend-review", "--schedule=sometimes"),
        ("was not written", "knowledge-refresh", "--set=pages=../elsewhere"),
        ("--run cannot", "spend-review", "--run=true"),
    ):
        assert said in desk.auto("new", "--template", *args, exits=2).stderr
    assert desk.uncommitted() == []


def test_a_rule_needs_its_channel(desk):
    assert "issues" in desk.auto("new", "--template=overdue-nudge", "--set=channel=issues", exits=2).stderr
    assert desk.uncommitted() == []


def test_a_script_is_shared_until_it_is_edited_and_nothing_is_overwritten(desk):
    def new(slug):
        return desk.json("new", slug, "--template=spend-review")["written"][1:]

    assert (new("one"), new("two")) == (["scripts/spend_review.py"], [])
    desk.put("scripts/spend_review.py", "mine")
    assert new("three") == ["scripts/spend_review_2.py"]
    assert "spend_review_2.py" in desk.text("automations/three.md") and desk.text("scripts/spend_review.py") == "mine"
    assert "exists already" in desk.auto("new", "one", "--template=daily-brief", exits=2).stderr


def test_a_terminal_is_asked_only_for_what_is_missing(desk):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\nnonsense\nhttps://example.org/a\nhttps://example.org/b\n\n")
    command = [AUTO, "new", "--template=morning-brief", "--set=notify=PHONE"]
    done = subprocess.run(command, cwd=desk.root, env=desk.env, stdin=terminal, capture_output=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert b"'nonsense' will not do" in done.stderr and b"secret" not in done.stderr and b"days" not in done.stderr
    contract = Workspace(desk.root).catalog.contract("morning-brief")
    assert (contract.sources, contract.env["DAYS"]) == (("https://example.org/a", "https://example.org/b"), "3")
