import json

import pytest

from mdauto.authoring.importers import discovery
from mdauto.errors import AutoError

TASK = 'id = "{id}"\nname = "Tides"\nprompt = "{prompt}"\nrrule = "FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR,SA,SU"\n'


def task(id="tides", prompt="Note the tides."):
    return TASK.format(id=id, prompt=prompt)


def test_an_import_is_uncommitted_and_runs_only_when_ordered(desk):
    head, crontab = desk.head(), "# Greet\n* * * * * echo hello\n"
    assert "run: echo hello" in desk.auto("import", "-", "--dry-run", stdin=crontab).stdout
    assert desk.uncommitted() == []
    [result] = desk.json("import", "-", stdin=crontab + "\n")
    assert (desk.uncommitted(), desk.head()) == ([f"?? {result['path']}"], head)
    assert {receipt["status"] for receipt in desk.json("tick")} <= {"skipped"}
    assert desk.run("greet")["summary"] == "hello"


def test_a_bad_file_does_not_stop_the_folder(desk):
    files = {"a/automation.toml": "prompt = ", "b/automation.toml": task(), "b/memory.md": "Notes.\n"}
    for name, text in (files | {"skills/x/SKILL.md": "A skill."}).items():
        desk.put(f"old/{name}", text)
    assert [result["status"] for result in desk.json("import", "old", exits=1)] == ["failed", "imported"]


def test_a_repeat_adds_nothing_even_after_an_edit_and_a_rename(bring, desk):
    bring("automation.toml", task())
    desk.put("automations/sea.md", desk.text("automations/tides.md").replace("Note", "Record"))
    (desk.root / "automations/tides.md").unlink()
    [(result, _)] = bring("automation.toml", task())
    assert (result.status, result.path) == ("skipped", "automations/sea.md")


def test_the_same_task_at_the_same_times_is_a_duplicate(bring, desk):
    desk.put("automations/mine.md", "---\nschedule: daily\n---\nNote the tides.\n")
    [(result, _)] = bring("automation.toml", task())
    assert (result.status, result.path) == ("skipped", "automations/mine.md")


def test_nothing_is_overwritten(bring, desk):
    desk.put("automations/tides.md", "a draft")
    [(result, _)] = bring("automation.toml", task())
    assert (result.slug, desk.text("automations/tides.md")) == ("tides-2", "a draft")


def test_an_invalid_result_is_not_written(bring, desk):
    [(result, _)] = bring("crontab", "CRON_TZ=Nowhere/Land\n@daily tidy\n")
    assert (result.status, desk.uncommitted()) == ("failed", [])
    assert "time zone" in result.reason


def test_a_command_in_another_encoding_is_refused(bring):
    found = bring("crontab", "@daily cat café\n@daily tidy\n".encode("latin-1"))
    assert [result.status for result, _ in found] == ["failed", "imported"]


@pytest.mark.parametrize("scheduler", ["codex", "claude", "cron"])
def test_our_own_wrappers_are_not_imported(desk, bring, scheduler):
    desk.automation(schedule="daily")
    desk.install("crontab", '[ "$1" = -l ] || cat > "$HOME/saved.cron"')
    desk.auto("schedule", "install", scheduler, exits=None)
    [result] = desk.json("import", str(desk.home))
    assert result["status"] == "skipped"
    assert "calls mdauto" in result["reason"]


def test_a_persons_own_call_of_auto_is_not_imported(bring, desk):
    desk.automation()
    lines = "* * * * * /opt/bin/auto -C '/my notes' tick\n@daily cd notes && auto run other\n"
    assert [result.status for result, _ in bring("crontab", lines)] == ["skipped", "skipped"]
    assert bring("automation.toml", task(prompt="Call `auto run task`."))[0][0].status == "skipped"
    assert bring("automation.toml", task(prompt="Then auto run the tests."))[0][0].status == "imported"


def test_a_secret_in_a_prompt_or_env_is_only_named(bring):
    token = "ghp_" + "a1" * 18
    job = {"id": "a", "prompt": f"Log in with {token}.", "env": {"MAIL_PASSWORD": "plum"}}
    [(result, contract)] = bring("jobs.json", json.dumps([job]))
    assert contract.secrets == ("MAIL_PASSWORD", "SECRET_A_2")
    assert contract.body.strip() == "Log in with $SECRET_A_2."
    assert "plum" not in str(result)


@pytest.mark.parametrize(("path", "message"), [("missing", "does not exist"), ("wiki", "There is no job")])
def test_a_path_with_no_job_is_an_error(desk, path, message):
    with pytest.raises(AutoError, match=message):
        discovery.at(desk.root / path)
