import os
import pty
import shutil
import subprocess

import pytest
from scheduling.clockwork import armed, audited, clone_of, ends_with, feb, slots, tick, trusted
from support import ADD_FACT, AUTO, PAGE, TALLY

from mdauto.workspace.db.scheduling import APPROVALS
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace


def test_it_shows_what_it_may_do_and_asks_only_on_a_terminal(desk):
    desk.automation(schedule="every 5m", run=ADD_FACT, secrets=["TOKEN"], sources=["wiki/"], approval="ask")
    refused = desk.auto("approve", "task", at=feb(1), exits=2)
    shown = (f"change: {PAGE}", "read: ", "secrets: TOKEN", "2027-02-01 09:05", "very frequent", "Keep the topic")
    assert [part for part in (*shown, "held for your review", "one test run") if part not in refused.stdout] == []
    assert "--yes" in refused.stderr
    assert [tick(desk, feb(1, time)) for time in ("09:05", "09:06")] == [["unapproved"], []]
    assert audited(desk, feb(1, "09:06"))[1]["unapproved"]["level"] == "warning"


@pytest.mark.parametrize(("answer", "outcome"), [("y", "no-op"), ("", "unapproved")])
def test_the_prompt_takes_yes_and_defaults_to_no(desk, answer, outcome):
    desk.automation(schedule="daily", run="true")
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{answer}\n".encode())
    env = desk.env | {"AUTO_NOW": feb(1, "08:00")}
    done = subprocess.run([AUTO, "approve", "task"], cwd=desk.root, env=env, stdin=terminal, capture_output=True)
    os.close(keyboard)
    os.close(terminal)
    assert b"Approve it? [y/N]" in done.stderr and (done.returncode == 0) == (answer == "y")
    assert tick(desk, feb(1)) == [outcome]


def test_a_script_is_armed_only_by_a_proving_run_in_the_schedulers_environment(desk):
    desk.automation(schedule="daily", run="true", secrets=["TOKEN"])
    only_in_this_shell = {"TOKEN": "a-value-from-the-shell"}
    failed = desk.json("approve", "task", "--yes", at=feb(1, "08:00"), env=only_in_this_shell, exits=1)
    assert not failed["approved"] and "TOKEN" in failed["proving_run"]["summary"]
    assert tick(desk, feb(1)) == ["unapproved"]
    desk.automation(schedule="daily", run="true")
    proof = desk.json("approve", "task", "--yes", at=feb(1, "10:00"))["proving_run"]
    assert proof["test"] and proof["slot"] is None
    assert desk.json("approve", "task", "--yes", at=feb(1, "11:00"))["proving_run"] is None
    assert tick(desk, feb(2)) == ["no-op"]


def test_it_warns_of_limits_that_will_not_hold_and_of_a_task_left_unwritten(desk):
    desk.settings(agents={"mine": {"command": ["cat"]}})
    desk.auto("new", "task", "--agent", "mine")
    assert desk.json("approve", "task", "--yes")["warnings"] == [
        "Its task is still the placeholder that `auto new` wrote.",
        "mine is a plain command, so `tools` does not limit it.",
    ]


def test_a_run_cannot_approve(desk):
    desk.automation("other", schedule="daily", run="true")
    desk.automation(run=f"'{AUTO}' -C '{desk.root}' approve other --yes")
    assert "inside a run" in desk.text(desk.run(exits=1)["output"])
    assert desk.run("other", "--due", at=feb(1))["run"] == desk.json("history", "other")[0]["run"]
    assert slots(desk, "other") == [("01T09:00", "unapproved")]


def test_it_warns_of_the_cost_at_the_rate_of_recent_runs(desk):
    desk.automation(schedule="daily")
    assert not any("costly" in line for line in desk.json("approve", "task", "--yes")["warnings"])
    trial = Receipt(run="abc", slug="task", status="no-op", started=feb(1), cost_usd=3.0, dry_run=True)
    Workspace(desk.root).history.add_local(trial)
    assert "about $90.00 a month" in desk.auto("approve", "task", at=feb(2, "12:00")).stdout


def test_a_python_scripts_imports_are_covered(desk):
    desk.install("python3", "echo report")
    desk.put("scripts/job.py", "from parts import feed\n")
    desk.put("scripts/parts/feed.py", "LIMIT = 1\n")
    desk.automation(schedule="daily", run="python3 scripts/job.py")
    desk.auto("approve", "task", "--yes", at=feb(1, "08:00"))
    desk.put("scripts/unrelated.py", "pass\n")
    assert tick(desk, feb(1)) == ["no-op"]
    desk.put("scripts/parts/feed.py", "LIMIT = 2\n")
    assert tick(desk, feb(2)) == ["unapproved"]


def test_any_change_to_what_runs_needs_approval_again(desk, make_desk):
    desk.put("scripts/job.sh", ". scripts/shared.sh\n")
    desk.put("scripts/shared.sh", "echo one\n")
    desk.automation(schedule="daily", run="sh scripts/job.sh")
    desk.auto("approve", "task", "--yes", at=feb(1, "08:00"))
    desk.put("auto.yaml", "max_parallel: 2\n")
    assert tick(desk, feb(1)) == ["no-op"]
    edits = {
        "automations/task.md": "Also this.",
        "scripts/job.sh": "echo job",
        "scripts/shared.sh": "echo two",
        "auto.yaml": "after_wiki_change: [reindex]",
    }
    for path, line in edits.items():
        before = desk.text(path)
        desk.put(path, f"{before}{line}\n")
        finding = audited(desk, feb(1, "10:00"))[1]["unapproved"]
        assert finding["level"] == "error" and finding["message"].startswith(f"{path} changed")
        assert line.split("[")[-1].strip("]") in desk.auto("approve", "task", exits=2).stdout.split("It may:")[0]
        desk.put(path, before)
    desk.put("scripts/shared.sh", "echo two\n")
    assert tick(desk, feb(2)) == ["unapproved"]
    assert "-echo one\n+echo two" in desk.auto("approve", "task", "--yes", at=feb(2, "10:00")).stdout
    assert tick(desk, feb(2, "10:05")) == ["no-op"]
    desk.commit()
    assert tick(clone_of(desk, make_desk), feb(3)) == ["unapproved"]


def test_trust_covers_only_what_is_committed(desk):
    desk.automation(schedule="daily", run="true")
    assert tick(desk, feb(1), env={"AUTO_TRUST": "committed"}) == ["no-op"]
    desk.git("config", "auto.trust", "committed")
    desk.automation(schedule="daily", run="echo more", commit=False)
    assert tick(desk, feb(2)) == ["unapproved"]
    assert audited(desk, feb(2))[1]["unapproved"]["fix"].startswith("Commit them")
    desk.commit()
    assert tick(desk, feb(2, "09:05")) == ["no-op"]


def test_a_pause_holds_until_its_end_or_a_resume_and_not_against_a_person(desk):
    armed(desk)
    said = desk.auto("pause", "task", "--for", "2d", "--reason", "on holiday", at=feb(1, "08:30")).stdout
    assert said == "task: It is paused until 2027-02-03 08:30 UTC: on holiday. Run `auto resume task`.\n"
    assert [tick(desk, feb(1, time)) for time in ("09:00", "09:01")] == [["paused"], []]
    assert "on holiday" in desk.auto("next", "task", at=feb(2)).stdout
    assert desk.run(at=feb(2, "08:00"))["status"] == "no-op"
    assert tick(desk, feb(3))[-1] == "no-op"
    desk.auto("pause", "--all")
    assert tick(desk, feb(4)) == ["paused"]
    assert audited(desk, feb(20))[0] == "paused"
    assert "auto resume --all" in desk.auto("resume", "task").stdout
    desk.auto("resume", "--all")
    assert tick(desk, feb(4, "12:00")) == ["no-op"]


def test_a_project_is_paused_as_one_and_the_stricter_approval_applies(desk):
    trusted(desk, project="research", run=ADD_FACT, approval="auto")
    trusted(desk, "apart")
    assert [each["slug"] for each in desk.json("pause", "--project", "research")] == ["task"]
    assert "no project" in desk.auto("pause", "--project", "other", exits=2).stderr
    assert tick(desk, feb(1)) == ["paused", "no-op"]
    desk.auto("resume", "research")
    desk.settings(projects={"research": {"paused": True}})
    assert tick(desk, feb(1, "09:05")) == []
    desk.settings(projects={"research": {"approval": "ask"}})
    assert tick(desk, feb(1, "09:10")) == ["review"]
    desk.settings(approval="ask", projects={"research": {"approval": "auto"}})
    assert desk.run(exits=3)["reason"] == "review"


def test_five_failures_in_a_row_pause_it_and_network_trouble_does_not_count(desk):
    trusted(desk)
    for day, code in enumerate((1, 1, 75, 1, 1, 1), 1):
        ends_with(desk, code)
        assert tick(desk, feb(day)) == ["logic" if code == 1 else "network"]
    assert tick(desk, feb(7)) == ["paused"]
    assert "auto resume task" in audited(desk, feb(7))[1]["failing"]["fix"]
    desk.auto("resume", "task")
    assert tick(desk, feb(7, "10:00")) + tick(desk, feb(8)) == ["logic", "logic"]


def test_finding_nothing_to_do_ends_a_row_of_failures(desk):
    trusted(desk, schedule="hourly", when={"command": 'exit "$(cat "$OUTSIDE/exit")"'})
    for hour, code in enumerate((1, 2, 2, 2, 1, 2, 2, 1), 10):
        ends_with(desk, code)
        desk.run("task", "--due", at=feb(1, f"{hour}:00"), exits=None)
    assert slots(desk)[-1] == ("01T17:00", "unchanged")


def test_a_running_watch_counts_as_a_scheduler(desk):
    desk.automation(run="true", schedule="daily")
    assert "No scheduler" in desk.auto("approve", "task", exits=2).stdout
    desk.auto("tick", "--via", "watch")
    assert "No scheduler" not in desk.auto("approve", "task", exits=2).stdout


def test_loaded_code_is_protected_and_an_earlier_releases_approval_covers_it_as_it_was(desk):
    desk.put("lib/helper.sh", "echo Done.\n")
    desk.put("scripts/job.sh", "# the plan\n. ./lib/helper.sh\n")
    desk.put("scripts/plan.sh", "echo Another job.\n")
    desk.automation("writer", run="echo true > lib/helper.sh", wiki_targets=["lib/"])
    desk.automation(schedule="daily", run="sh scripts/job.sh")
    desk.auto("approve", "task", "--yes", at=feb(1, "08:00"))
    assert desk.run("writer", at=feb(1, "08:01"), exits=None)["refused"] == ["lib/helper.sh"]

    database = Workspace(desk.root).database
    stored = APPROVALS.get(database, "task")
    del stored["follows_loads"], stored["subject"]["lib/helper.sh"]
    stored["subject"]["scripts/plan.sh"] = ["digest", "echo Since edited.\n"]
    APPROVALS.set(database, stored, "task")
    for day, (helper, outcome) in enumerate([("New", "unapproved"), ("Done", "no-op"), ("New", "unapproved")], 1):
        desk.put("lib/helper.sh", f"echo {helper}.\n")
        assert tick(desk, feb(day))[-1] == outcome


def test_an_agents_grants_are_covered(desk):
    desk.settings(agents={"mine": {"command": ["cat"]}})
    desk.automation(schedule="daily", agents=["mine"])
    desk.auto("approve", "task", "--yes", at=feb(1, "08:00"))
    desk.settings(agents={"mine": {"command": ["cat"], "sandbox": {"read": ["~/Papers"]}}})
    assert tick(desk, feb(1)) == ["unapproved"]


def test_trust_tells_many_automations_apart_with_one_look_at_git(desk):
    desk.git("config", "auto.trust", "committed")
    scripts = {f"job-{n}": f"scripts/{n}.sh" for n in range(10)} | {"ignored": "scripts/own/x.sh", "new": "new/x.sh"}
    desk.put(".gitignore", "own/\n")
    for slug, script in scripts.items():
        desk.automation(slug, schedule="daily", run=f"sh {script}", commit=False)
        desk.put(script, "true\n")
    desk.git("add", ".gitignore", "automations", "scripts")
    desk.git("commit", "--message", "Add them")
    desk.put("scripts/1.sh", "false\n")
    desk.put("scripts/unused.sh", "true\n")
    desk.automation("job-2", schedule="daily", run="false", commit=False)
    desk.git("add", "automations")
    desk.install("git", f'case " $* " in *" status "*) AUTO_RUN=1; {TALLY};; esac; exec {shutil.which("git")} "$@"')

    found = desk.json("audit", at=feb(1), exits=1)["automations"]

    unapproved = {each["slug"] for each in found if any(f["code"] == "unapproved" for f in each["findings"])}
    assert (unapproved, desk.tally()) == ({"job-1", "job-2", "ignored", "new"}, 1)
