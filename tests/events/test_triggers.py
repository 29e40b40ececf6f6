import os
import time

from events.rules import emit, heard, later, notes, rule, verdicts
from support import ADD_FACT
from workspace.sync.fleet import Fleet

SEEN = {"note": "{{path}} {{change}}"}


def test_files_count_from_the_rule_on_by_their_content(desk):
    desk.put("raw/old.txt", "there before\n")
    desk.put("todo.md", "there before\n")
    time.sleep(0.02)  # file times are coarse
    rule(desk, "drops", {"files": "raw/*.txt"}, SEEN)
    rule(desk, "losses", {"files": {"glob": ["raw", "todo.md"], "changes": ["removed"]}}, SEEN)
    desk.put("raw/new {{path}}.txt", "new\n")
    desk.put("raw/other.pdf", "new\n")
    desk.auto("tick")
    assert notes(desk) == ["raw/new {{path}}.txt added"]

    desk.put("raw/old.txt", "changed\n")
    desk.put("raw/new {{path}}.txt", "new\n")
    for gone in ("raw/other.pdf", "todo.md"):
        (desk.root / gone).unlink()
    desk.auto("tick")
    assert sorted(notes(desk)[1:]) == ["raw/old.txt changed", "raw/other.pdf removed", "todo.md removed"]

    (desk.root / "raw").rename(desk.outside / "moved")
    desk.auto("tick")
    assert sorted(notes(desk)[4:]) == ["raw/new {{path}}.txt removed", "raw/old.txt removed"]


def test_a_folder_elsewhere_that_is_gone_for_a_while_keeps_its_files(desk):
    drive, away = desk.outside / "drive", desk.outside / "away"
    rule(desk, "scans", {"files": {"glob": f"{drive}/*.pdf", "changes": ["added", "removed"]}}, SEEN)
    desk.put(drive / "a.pdf", "scan")
    desk.auto("tick")
    for old, new in ((drive, away), (away, drive)):
        old.rename(new)
        desk.auto("tick")

    assert notes(desk) == [f"{drive}/a.pdf added"]


def test_neither_a_fresh_clone_nor_a_mended_typo_makes_old_files_new(desk):
    desk.env["GIT_COMMITTER_DATE"] = later(hours=-1)
    rule(desk, "drops", {"files": "raw/**"}, SEEN)
    rule(desk, "other", {"files": "wiki/new/**"}, SEEN)
    desk.put("raw/old.txt", "written after the rule, as a checkout does\n")
    desk.commit()
    desk.put("raw/first.txt", "new\n")
    desk.auto("tick")
    sound = desk.text("automations/drops.md")
    desk.put("automations/drops.md", sound.replace("triggers", "trigers"))
    desk.put("raw/second.txt", "new\n")
    desk.put("wiki/new/page.md", "new\n")
    desk.auto("tick")
    desk.put("automations/drops.md", sound)

    desk.auto("tick")

    assert [each["what"] for each in heard(desk, "drops")] == ["raw/first.txt was added", "raw/second.txt was added"]


def test_run_triggers_wait_for_any_or_all_and_rest(desk):
    desk.automation("a", run=ADD_FACT)
    desk.automation("b", run='test ! -e "$OUTSIDE/broken"')
    desk.run("a")  # before the rules, so it does not count
    time.sleep(0.02)
    for slug, trigger in {
        "both": {"all": ["a", "b"]},
        "either": {"any": ["a", "b"]},
        "first": {"any": ["b"], "once": True},
        "rested": {"any": ["a", "b"], "cooldown": "1h"},
        "broken": {"any": ["a", "b"], "status": ["failed"]},
    }.items():
        rule(desk, slug, {"run": trigger}, {"note": slug}, **{"pass": True})
    desk.run("b")
    desk.run("a", "--dry-run")
    desk.auto("tick")
    assert sorted(notes(desk)) == ["either", "first", "rested"]

    desk.run("a")
    desk.run("b", at=later(hours=2))
    (desk.outside / "broken").touch()
    desk.run("b", exits=1, at=later(hours=2))
    desk.auto("tick", at=later(hours=2))

    assert {each["slug"]: each["counts"] for each in desk.json("history", "--events")["rules"]} == {
        "both": {"fired": 1},
        "either": {"fired": 3},
        "first": {"fired": 1, "resting": 1},
        "rested": {"fired": 2, "resting": 1},
        "broken": {"fired": 1},
    }


def test_an_output_trigger_hears_only_the_reports_own_words_and_its_filters(desk):
    desk.automation("loud", run="echo 'This Needs attention.'", tags=["security"], project="lab")
    desk.automation("quoting", run="""echo 'It said "needs attention" and `needs attention`.'""", tags=["security"])
    filters = {
        "plain": {},
        "tag": {"tag": "security", "project": "lab", "automation": "loud"},
        "night": {"between": "22:00-06:00"},
        "day": {"between": "06:00-22:00"},
        "other-tag": {"tag": "money"},
        "other-project": {"project": "home"},
    }
    for slug, keys in filters.items():
        trigger = {"output": {"phrase": "needs attention", **keys}}
        rule(desk, slug, trigger, {"note": slug + " {{run.slug}}"}, **{"pass": True})
    night = f"{later(days=1)[:10]}T23:30:00"
    desk.run("loud", at=night)
    desk.run("quoting", at=night)

    desk.auto("tick", at=night)

    assert sorted(notes(desk)) == ["night loud", "plain loud", "tag loud"]


def test_a_goal_fires_when_behind_its_line_and_then_rests_for_a_week(desk):
    desk.automation("stats", run='cat "$OUTSIDE/result" > "$AUTO_RESULT"')
    goal = {"automation": "stats", "metric": "readers", "target": 1000, "by": later(days=100)[:10]}
    rule(desk, "goal", {"goal": goal}, {"note": "{{metric}} {{value}} of {{target}}"})
    for day, readers in ((0, 0), (2, 50), (10, 60), (12, 61), (18, 62)):
        (desk.outside / "result").write_text(f'{{"metrics": {{"readers": {readers}}}}}')
        desk.run("stats", at=later(days=day))
        if day in (10, 18):
            desk.auto("tick", at=later(days=day))

    assert notes(desk) == ["readers 60 of 1000", "readers 62 of 1000"]
    assert [each["verdict"] for each in heard(desk, "goal")] == ["fired", "resting", "fired"]


def test_rules_are_tried_in_order_and_the_history_says_why(desk):
    main = {"any": [{"field": "branch", "equals": "main"}, {"field": "branch", "regex": "^v[0-9]"}]}
    rule(desk, "z-log", "deploy*", {"note": "log"}, rule_order=1, **{"pass": True})
    rule(desk, "a-main", "deploy", {"note": "main"}, match=main)
    rule(desk, "b-rest", "deploy", {"note": "rest"})
    desk.auto("emit", "deploy", "branch=main", "--id", "1")
    assert "left out 1 duplicate" in desk.auto("emit", "deploy", "--id", "1").stderr
    desk.auto("emit", "deploy", "--data", "-", stdin='{"branch": "V2"}')
    emit(desk, "unheard")
    assert "Line 2 is not JSON" in desk.auto("emit", "deploy", "--lines", stdin="{}\nno\n", exits=None).stderr
    assert "queued" in desk.auto("history", "--events").stdout

    desk.auto("tick")

    assert sorted(notes(desk)) == ["log", "log", "main", "rest"]
    shown = " ".join(desk.auto("history", "--events", env={"COLUMNS": "250"}).stdout.split())
    for words in ("a-main matched first", 'branch is not "main"', "No rule listens", "b-rest: 1 fired, 1 taken"):
        assert words in shown


def test_a_rule_acts_only_once_approved_and_keeps_its_events_through_an_edit_or_a_pause(desk):
    desk.git("config", "--unset", "auto.trust")
    desk.automation(run=ADD_FACT, triggers=[{"event": "go"}])
    emit(desk, "go")
    assert desk.json("tick") == []
    desk.auto("approve", "task", "--yes")
    desk.auto("pause", "task")
    emit(desk, "go")
    assert desk.json("tick") == []
    desk.auto("resume", "task")
    desk.automation(run=f"{ADD_FACT}; true", triggers=[{"event": "go"}])
    emit(desk, "go")
    assert desk.json("tick") == []
    assert "changed since it was approved" in heard(desk, "task")[-1]["why"]

    desk.auto("approve", "task", "--yes")

    assert [run["because"] for run in desk.json("tick")] == ["Because the event go arrived, and 1 more event followed."]
    assert verdicts(desk, "task") == ["unapproved", "fired", "fired"]


def test_a_bad_rule_is_told_its_line_and_the_fix(desk):
    faults = {
        "triggers: [{file: raw}]": "files",
        "triggers: [{run: {status: [failed]}}]": "either `any` or `all`",
        "triggers: [{output: {phrase: x, between: night}}]": "two times of day",
        "match: {field: a, includes: b}": "did you mean `contains`",
        "match: {field: a, regex: '('}": "not a regular expression",
        "actions: [{note: '{{a | upper}}'}]": "no filter or logic",
        "actions: [{run: '{{name}}'}]": "cannot be a command or a template",
        "actions: [{http: {url: 'https://{{host}}/'}}]": "host",
        f"actions: [{'{note: x}, ' * 11}]": "the most is 10",
    }
    for number, fault in enumerate(faults):
        rest = [line for line in ("triggers: [{event: go}]", "actions: [{note: x}]") if line[:7] != fault[:7]]
        desk.put(f"automations/bad-{number}.md", os.linesep.join(["---", fault, *rest, "---", ""]))

    done = desk.auto("validate", exits=None, env={"COLUMNS": "400"})

    assert done.returncode
    for number, words in enumerate(faults.values()):
        assert words in (done.stdout + done.stderr).split(f"bad-{number}.md:2")[1].split("automations/")[0]


def test_deciding_on_another_machines_run_does_not_fire_for_it_again(make_desk, tmp_path):
    fleet = Fleet(make_desk, tmp_path / "remote.git")
    first = fleet.first
    first.automation(run=ADD_FACT, approval="ask")
    first.automation("rule", "", triggers=[{"run": "task"}], actions=[{"note": "Ran."}])
    second = fleet.clone()
    for desk in (first, second):
        desk.auto("approve", "rule", "--yes")
    held = first.run(exits=3)["run"]
    first.auto("tick")
    second.auto("reject", held)
    second.auto("tick")
    assert ["Ran." in desk.auto("inbox").stdout for desk in (first, second)] == [True, False]
