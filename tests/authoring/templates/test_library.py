"""Every template, and `auto new --template`."""

import os
import pty
import subprocess

import frontmatter
import pytest
from support import AUTO

from mdauto.authoring.templates import answers, catalogue, filling
from mdauto.run.validate import validate
from mdauto.tasks import TASKS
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
        path = filling.create(workspace, template, template.name, given, {})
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


def test_an_answer_stays_text(desk):
    place = "no: [\"a\", '$(touch x)'] # <slug> {{x}} &b *c"
    spot = ("--set=latitude=-1.50", "--set=longitude=2")
    made = desk.json("new", "--template", "weather-day-plan", *spot, f"--set=place={place}", "--schedule=weekly")
    assert made["written"] == ["automations/weather-day-plan.md"]
    contract = Workspace(desk.root).catalog.contract("weather-day-plan")
    assert (contract.with_, contract.schedule) == ({"place": place, "units": "metric"}, ("weekly",))
    assert contract.sources[0].startswith("https://api.open-meteo.com/v1/forecast?latitude=-1.50&longitude=2&")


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


def test_no_template_copies_code_or_overwrites_a_contract(desk):
    assert {each.contract["uses"] for each in TEMPLATES if each.kind == "script"} <= set(TASKS)
    assert desk.json("new", "one", "--template=spend-review")["written"] == ["automations/one.md"]
    assert "exists already" in desk.auto("new", "one", "--template=daily-brief", exits=2).stderr
    assert not list(desk.root.rglob("*.py"))


def test_a_terminal_is_asked_only_for_what_is_missing(desk):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, b"\nnonsense\nhttps://example.org/a\nhttps://example.org/b\n\n")
    command = [AUTO, "new", "--template=morning-brief", "--set=notify=PHONE"]
    done = subprocess.run(command, cwd=desk.root, env=desk.env, stdin=terminal, capture_output=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert b"'nonsense' will not do" in done.stderr and b"secret" not in done.stderr and b"days" not in done.stderr
    contract = Workspace(desk.root).catalog.contract("morning-brief")
    assert (contract.sources, contract.with_["days"]) == (("https://example.org/a", "https://example.org/b"), 3)
