import json
import shutil
import subprocess
from datetime import UTC, datetime, timedelta
from itertools import islice
from pathlib import Path
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest
import yaml

from mdauto.contract.schedule import Timetable
from mdauto.contract.schedule.grammar import parse_schedule
from mdauto.errors import AutoError
from mdauto.scheduling.backends.github import crons, source
from mdauto.workspace.git.repository import Repository

FILE = ".github/workflows/mdauto.yml"
SOURCE = "git+https://example.invalid/mdauto@v1"
INSTALL = ("schedule", "install", "github")
SYNC = {"remote": "origin"}
NOW = datetime(2026, 3, 2, 10, tzinfo=UTC)
BERLIN = ZoneInfo("Europe/Berlin")


@pytest.fixture
def synced(desk):
    desk.put("auto.yaml", yaml.safe_dump({"sync": SYNC}))
    desk.automation(run="date", schedule="daily")
    return desk


@pytest.fixture
def installed(synced):
    synced.auto(*INSTALL, "--from", SOURCE)
    synced.commit()
    return synced


def covering(text, now=NOW):
    return crons.fewest(crons.covering(parse_schedule(text, BERLIN), int(now.timestamp())))


SCHEDULES = {
    "daily": ["0 9 * * * Europe/Berlin"],
    "daily 02:30": ["30 2 * * * Europe/Berlin"],
    "weekdays 8am Asia/Kolkata": ["0 8 * * 1-5 Asia/Kolkata"],
    "quarterly": ["0 9 1 1,4,7,10 * Europe/Berlin"],
    "every 2h": ["0 0,2,4,6,8,10,12,14,16,18,20,22 * * * Europe/Berlin"],
    "every 1m": ["*/5 * * * * Europe/Berlin"],
    "every 90m": ["0 0,3,6,9,12,15,18,21 * * * Europe/Berlin", "30 1,4,7,10,13,16,19,22 * * * Europe/Berlin"],
    "every 7h": ["0 * * * *"],
    "every 2 weeks": ["0 0 * * 4"],
    "1,2 9 * 12 *": ["5 9 * 12 * Europe/Berlin"],
    "58,59 23 * * 1": ["0 0 * * * Europe/Berlin"],
    "0 9 29 2 *": ["0 9 29 2 * Europe/Berlin"],
    "0 9 1 * 1": ["0 9 * * * Europe/Berlin"],
    "FREQ=MONTHLY;BYMONTHDAY=-1": ["0 9 28-31 * * Europe/Berlin"],
    "FREQ=MONTHLY;BYDAY=1MO;BYSECOND=30": ["1 9 * * 1 Europe/Berlin"],
    "2026-06-01T09:00+02:00": ["0 7 1 6 *"],
}


@pytest.mark.parametrize("text", SCHEDULES)
def test_each_slot_is_soon_followed_by_a_wake_whenever_the_line_was_written(text):
    lines = covering(text)
    assert [" ".join(cron.entry.values()) for cron in lines] == SCHEDULES[text]
    assert covering(text, NOW + timedelta(days=230, hours=7)) == lines
    wakes = Timetable.parse([f"{cron.line} {cron.zone}" for cron in lines], UTC)
    for slot in islice(Timetable.parse([text], BERLIN).slots_after(NOW), 400):
        assert next(wakes.slots_after(slot - timedelta(seconds=1))) - slot < timedelta(minutes=5)


def test_a_line_that_another_covers_is_left_out():
    lines = crons.fewest([*covering("daily"), *covering("weekly"), *covering("hourly"), *covering("daily 9:30")])
    assert [cron.line for cron in lines] == ["0 * * * *", "30 9 * * *"]


@pytest.mark.skipif(not shutil.which("actionlint"), reason="actionlint is not on PATH")
def test_actionlint_accepts_the_workflow_of_these_tests():
    workflow = Path(__file__).parents[3] / ".github/workflows/tests.yml"
    linted = subprocess.run(["actionlint", workflow], capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")


def test_actionlint_accepts_it_and_no_shell_line_has_an_expression(make_desk):
    if not (shutil.which("actionlint") and shutil.which("shellcheck")):
        pytest.skip("actionlint and shellcheck are not both on PATH")
    desk = make_desk(folder="it's $HOME #é")
    sync = {"remote": "hub", "branch": "notes"}
    desk.settings(sync=sync, timezone="Europe/Berlin", notify="CHAT_URL", agents={"gemini": {"secrets": "GEMINI_KEY"}})
    (idle,) = desk.json(*INSTALL, "--print", "--from", SOURCE)["files"].values()
    desk.automation("often", run="date", schedule=list(SCHEDULES), sandbox=True, timeout="9h", commit=False)
    repos = [{"url": "example/site", "pull_request": True}]
    desk.automation("proposing", schedule="weekly", repos=repos, secrets="GITHUB_TOKEN", commit=False)
    keys = {"claude": "ANTHROPIC_API_KEY", "codex": "CODEX_API_KEY", "cursor": "CURSOR_API_KEY", "opencode": []}
    for agent, key in keys.items():
        desk.automation(agent, schedule="monthly", agents=agent, secrets=key, commit=False)
    told = desk.json(*INSTALL, "--from", "secret:MDAUTO_URL")
    assert "CHAT_URL, CODEX_API_KEY, CURSOR_API_KEY, GEMINI_KEY, MDAUTO_URL." in told["notes"][1]
    assert told["notes"][2].startswith("opencode is left to other machines, as a runner has no login.")
    (desk.top / ".github/workflows/idle.yml").write_text(idle)
    linted = subprocess.run(["actionlint", "-verbose"], cwd=desk.top, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
    assert "Found 0 errors in 2 files" in linted.stderr
    assert '"shellcheck" was disabled' not in linted.stderr
    workflow = yaml.safe_load((desk.top / told["where"]).read_text())
    jobs = {name.rsplit("-", 1)[0]: job for name, job in workflow["jobs"].items()}
    assert not any("${{" in step.get("run", "") for job in jobs.values() for step in job["steps"])
    assert workflow["permissions"] == {}
    assert {name: job["permissions"] for name, job in jobs.items()} == {
        **{name: {"contents": "write"} for name in ("script", "claude-code", "codex", "cursor")},
        "due": {"contents": "read"},
        "gemini": {"contents": "write", "pull-requests": "write"},
    }
    desk.commit()
    assert desk.json("schedule", "status")[0]["findings"] == []


def test_it_writes_one_file_commits_nothing_and_is_removed_only_by_name(synced):
    assert "cron: 0 9 * * *" in synced.auto(*INSTALL, "--print", "--from", SOURCE).stdout
    assert synced.uncommitted() == []
    assert f"Wrote {FILE} for 1 automation." in synced.auto(*INSTALL, "--from", SOURCE).stdout
    assert synced.uncommitted() == [f"?? {FILE}"]
    assert "is not committed" in synced.auto("schedule", "status").stdout
    assert "auto schedule uninstall github" in synced.auto("schedule", "uninstall").stdout
    assert synced.json("schedule", "uninstall", "github") == {"removed": ["github"]}
    assert not (synced.top / ".github").exists()


def test_a_foreign_file_is_neither_overwritten_nor_removed(synced):
    synced.put(FILE, "name: mine\n")
    assert "is not mdauto's" in synced.auto(*INSTALL, "--from", SOURCE, exits=2).stderr
    assert synced.json("schedule", "uninstall", "github") == {"removed": []}
    assert synced.text(FILE) == "name: mine\n"


@pytest.mark.parametrize(
    ("keys", "settings", "env", "cause"),
    [
        ({}, {}, {}, "Without `sync`"),
        ({}, {"sync": SYNC}, {"TZ": "Europe/London"}, "Add `timezone: Europe/London`"),
        ({"secrets": "GITHUB_PAT"}, {"sync": SYNC}, {}, "GITHUB_PAT, and that name is reserved"),
        ({"secrets": ["key", "KEY"]}, {"sync": SYNC}, {}, "another letter case"),
        ({"cloud": {"agents": "nobody"}}, {"sync": SYNC}, {}, "'nobody', which is not known"),
        ({}, {"sync": SYNC | {"branch": "a${{b}}"}}, {}, "for an expression"),
    ],
)
def test_what_would_not_work_is_refused(desk, keys, settings, env, cause):
    desk.put("auto.yaml", yaml.safe_dump(settings))
    desk.automation(run="date", schedule="daily", **keys)
    assert cause in desk.auto(*INSTALL, "--from", SOURCE, env=env, exits=2).stderr
    assert desk.uncommitted() == []


def test_the_source_is_never_a_name_for_pypi_nor_a_login(desk, monkeypatch):
    repo = Repository.around(desk.root)
    desk.put("vendor/mdauto/pyproject.toml", '[project]\nname = "mdauto"\n')
    desk.put("mdauto-1.0-py3-none-any.whl", "")
    assert source.parse(repo, "vendor/mdauto/") == "./vendor/mdauto"
    assert source.parse(repo, "mdauto-1.0-py3-none-any.whl") == "./mdauto-1.0-py3-none-any.whl"
    for typed in ("mdauto", "mdauto==1", "", "-e .", "git@host:a/b", "git+https://me:hunter2@host/a", "http://host/a"):
        with pytest.raises(AutoError) as refused:
            source.parse(repo, typed)
        assert "hunter2" not in str(refused.value)

    def found(origin):
        installed = SimpleNamespace(read_text=lambda _: origin and json.dumps(origin))
        monkeypatch.setattr(source, "distribution", lambda _: installed)
        return source.detect(repo)

    git = {"vcs_info": {"vcs": "git", "commit_id": "abc"}}
    assert found(git | {"url": "https://host/a", "subdirectory": "b"}) == "git+https://host/a@abc#subdirectory=b"
    wheel = {"url": "https://host/a.whl", "archive_info": {"hashes": {"sha256": "ff"}}}
    assert found(wheel) == "https://host/a.whl#sha256=ff"
    assert found({"url": (desk.root / "vendor/mdauto").as_uri()}) == "./vendor/mdauto"
    for origin in (None, {"url": desk.outside.as_uri()}, git | {"url": "ssh://git@host/a"}):
        with pytest.raises(AutoError, match="not on PyPI"):
            found(origin)
    desk.put("pyproject.toml", '[project]\nname = "mdauto"\n')
    assert found(None) == "."


def test_any_clone_audits_it_whatever_its_line_ends_and_versions(installed):
    desk, clone = installed, installed.outside / "clone"
    desk.put(FILE, desk.text(FILE).replace("checkout@v6", "checkout@0123abc # pinned").replace("'on':", "on:"))
    desk.commit()
    desk.git("clone", "--quiet", "--config", "core.autocrlf=true", desk.top, clone)
    assert b"\r\n" in (clone / FILE).read_bytes()

    def findings():
        found = desk.json("audit", cwd=clone, exits=None, at="2027-07-01T12:00")["findings"]
        return [(each["code"], each["message"]) for each in found if each["code"].startswith(("work", "no-sch", "sch"))]

    assert findings() == []
    (clone / "automations/new.md").write_text("---\nschedule: daily 7am\ncloud: {secrets: CODEX_API_KEY}\n---\nWork.")
    ((code, message),) = findings()
    assert code == "workflow-drifted"
    assert message.endswith("No job has the agents and secrets of new. It wakes at other times.")
    desk.auto(*INSTALL, cwd=clone)
    assert all(kept in (clone / FILE).read_text() for kept in (SOURCE, "checkout@0123abc"))
    desk.git("-C", clone, "commit", "--all", "--message", "Fit")
    assert findings() == []
    (clone / "automations/logged-in.md").write_text("---\nschedule: daily\n---\nWork.")
    desk.auto("approve", "logged-in", "--yes", cwd=clone, at="2027-07-01T12:00")
    assert [code for code, _ in findings()] == ["no-scheduler"]


def test_only_what_changes_the_workflow_is_drift(installed, findings):
    desk = installed
    desk.automation("weekly", run="date", schedule="weekly", commit=False)
    desk.automation("elsewhere", schedule="hourly", runtime="server", commit=False)
    desk.automation("past", run="date", schedule="2020-01-01T07:00", commit=False)
    assert findings() == []
    desk.automation(run="date", schedule="daily", enabled=False, commit=False)
    assert findings() == [("workflow-drifted", f"{FILE} no longer fits the contracts. It wakes at other times.")]
    desk.automation(run="date", schedule="2026-06-01T07:00", commit=False)
    desk.auto(*INSTALL, at="2026-05-01T00:00")
    desk.commit()
    assert findings(at="2026-07-01T00:00") == []
    desk.put(FILE, desk.text(FILE).replace("contents: read", "contents: write"))
    assert "Its steps or settings" in findings()[0][1]
    desk.put(FILE, desk.text(FILE) + "<<<<<<< HEAD\n")
    assert findings()[0][0] == "scheduler-broken"
