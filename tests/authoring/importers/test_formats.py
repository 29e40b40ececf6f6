import json

import pytest

CODEX = """version = 1
id = "tide-table"
name = "Tide table"
prompt = "Note today's tides.\\nKeep it short."
status = "PAUSED"
rrule = "RRULE:FREQ=WEEKLY;BYHOUR=6;BYMINUTE=30;BYDAY=SU,MO,TU,WE,TH,FR,SA"
model = "small-model"
reasoning_effort = "high"
cwds = ["/srv/harbour"]
"""
CLAUDE = "---\nname: seed-order\ndescription: Weekly: check the seeds\n---\n\nList the seeds that run low.\n"
WORKFLOW = """---
on:
  schedule:
    - cron: "15 7 * * 1-5"
      timezone: Europe/Oslo
  issues:
  workflow_dispatch:
engine: {id: claude, model: sonnet}
timeout-minutes: 12
env:
  LEVEL: brief
  FEED: ${{ secrets.FEED }}
safe-outputs:
---
# Café status

Sum up ${{ github.repository }}.
"""


def notes(result):
    return "\n".join(result.notes)


def test_codex_keeps_the_pause_the_model_and_the_times(bring):
    [(result, contract)] = bring("tide-table/automation.toml", CODEX)
    assert (contract.slug, contract.schedule, contract.enabled) == ("tide-table", ("daily at 6:30",), False)
    assert (contract.agents, contract.model) == (("codex",), "small-model")
    assert contract.body.strip() == "Note today's tides.\nKeep it short."
    for mention in ("reasoning_effort", "/srv/harbour", "wiki_targets", "Turn the old job off in Codex"):
        assert mention in notes(result)


@pytest.mark.parametrize(
    ("rule", "schedule", "zone"),
    [
        ("FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR;BYHOUR=8;BYMINUTE=0", "weekdays at 8:00", None),
        ("FREQ=WEEKLY;BYDAY=TU,SA;BYHOUR=0;BYMINUTE=5", "weekly on tuesday, saturday at 0:05", None),
        ("FREQ=WEEKLY;INTERVAL=2;BYDAY=MO", "FREQ=WEEKLY;INTERVAL=2;BYDAY=MO", None),
        ("RRULE:FREQ=HOURLY;INTERVAL=4", "RRULE:FREQ=HOURLY;INTERVAL=4", None),
        ("DTSTART;TZID=Asia/Tokyo:20260105T070000\nRRULE:FREQ=DAILY", None, "Asia/Tokyo"),
        ("FREQ=SOMETIMES", "on-demand", None),
    ],
)
def test_codex_rules(bring, rule, schedule, zone):
    [(result, contract)] = bring("a/automation.toml", f'prompt = "Look."\nrrule = {json.dumps(rule)}\n')
    assert (contract.schedule, contract.timezone) == ((schedule or rule,), zone)
    assert ("A schedule is not carried over" in notes(result)) == (schedule == "on-demand")


def test_a_deleted_codex_task_stays_deleted(bring):
    [(result, _)] = bring("automation.toml", CODEX.replace("PAUSED", "DELETED"))
    assert result.status == "skipped"


def test_a_claude_task_has_no_schedule(bring):
    [(result, contract)] = bring("seed-order/SKILL.md", CLAUDE)
    assert (contract.title, contract.schedule, contract.agents) == ("Seed order", ("on-demand",), ("claude-code",))
    assert "set `schedule`" in notes(result)


def test_a_schedule_that_a_person_added_to_a_claude_task_is_kept(bring):
    [(_, contract)] = bring("SKILL.MD", CLAUDE.replace("name:", 'schedule: "0 8 * * 1-5"\nname:'))
    assert contract.schedule == ("weekdays at 8:00",)


def test_openclaw(bring):
    turn = {"kind": "agentTurn", "message": "Check the hives.", "model": "m/1", "timeoutSeconds": 90, "thinking": "low"}
    cron = {"kind": "cron", "expr": "0 0 7 * * 1", "tz": "Asia/Kolkata"}
    jobs = [
        {"id": "a", "name": "Hives", "enabled": False, "schedule": cron, "payload": turn, "delivery": {"to": "x"}},
        "not a job",
        {"jobId": "b", "schedule": {"kind": "every", "everyMs": 5400000}, "payload": {"text": "Stretch."}},
        {"id": "c", "schedule": {"kind": "at", "at": "2090-02-01T16:00:00"}, "payload": {"text": "Renew."}},
        {"id": "d", "schedule": "*/20 * * * *", "payload": {"kind": "command", "argv": ["echo", "a b"]}},
        {"id": "e", "schedule": {"kind": "at", "atMs": 86400000}, "payload": {"text": "Gone."}},
    ]
    hives, bad, stretch, renew, command, gone = bring("jobs.json", json.dumps({"version": 1, "jobs": jobs}))
    assert (hives[1].schedule, hives[1].timezone) == (("weekly on monday at 7:00",), "Asia/Kolkata")
    assert (hives[1].enabled, hives[1].model, hives[1].timeout) == (False, "m/1", 90)
    assert "payload.thinking" in notes(hives[0])
    assert "`notify`" in notes(hives[0])
    assert bad[0].status == "failed"
    assert (stretch[1].slug, stretch[1].schedule) == ("b", ("every 90m",))
    assert renew[1].schedule == ("once: 2090-02-01T16:00+00:00",)
    assert (command[1].run, command[1].schedule) == ("echo 'a b'", ("*/20 * * * *",))
    assert "no time left" in notes(gone[0])


def test_hermes(bring, desk):
    jobs = [
        {"id": "a", "script": "disk.sh", "no_agent": True, "schedule": {"kind": "interval", "minutes": 120}},
        {
            "id": "b",
            "prompt": "Sum up.",
            "script": "get.py",
            "schedule": "every 2h",
            "state": "paused",
            "skills": ["x"],
        },
        {"id": "c", "prompt": "Look.", "schedule": {"kind": "cron", "expr": "0 9 * * *"}, "repeat": {"times": 3}},
        {"id": "d", "prompt": "", "schedule": "daily"},
    ]
    disk, summary, limited, empty = bring("cron/jobs.json", json.dumps({"jobs": jobs}))
    assert (disk[1].run, disk[1].schedule) == (f"bash {desk.outside.resolve()}/scripts/disk.sh", ("every 2h",))
    assert "scratch checkout" in notes(disk[0])
    assert (summary[1].run, summary[1].enabled) == (None, False)
    assert "get.py" in notes(summary[0])
    assert "skills" in notes(summary[0])
    assert "after 3 more runs" in notes(limited[0])
    assert "nothing to do" in empty[0].reason


def test_a_github_workflow(bring):
    [(result, contract)] = bring("status.md", WORKFLOW)
    assert (contract.slug, contract.schedule, contract.timezone) == (
        "cafe-status",
        ("weekdays at 7:15",),
        "Europe/Oslo",
    )
    assert (contract.agents, contract.model, contract.timeout) == (("claude-code",), "sonnet", 720)
    assert (contract.env, contract.secrets) == ({"LEVEL": "brief"}, ("FEED",))
    for mention in ("on.issues", "safe-outputs", "${{ github.repository }}"):
        assert mention in notes(result)


@pytest.mark.parametrize(
    ("on", "schedule"),
    [
        ("daily", "daily at 9:00"),
        ("{schedule: daily around 3pm on weekdays}", "weekdays at 15:00"),
        ("daily between 9am utc-5 and 5pm utc-5", "daily at 14:00"),
        ("weekly on monday around 04:00 utc+05:30", "weekly on sunday at 22:30"),
        ("every 2h on weekdays", "0 */2 * * 1-5"),
        ("bi-weekly", "every 2 weeks"),
        ("every 2mo", "0 9 1 */2 *"),
        ("[push]", "on-demand"),
    ],
)
def test_fuzzy_github_schedules(bring, on, schedule):
    [(_, contract)] = bring("plan.md", f"---\non: {on}\n---\nPlan.\n")
    assert (contract.schedule, contract.timezone) == ((schedule,), "UTC")


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("automation.toml", CODEX),
        ("SKILL.md", CLAUDE),
        ("status.md", WORKFLOW),
        ("jobs.json", '{"jobs": [\n{"id": "a", "prompt": "Look."}]}\n'),
        ("crontab", "A=1\n# Tidy\n@daily tidy\n"),
    ],
)
def test_a_byte_order_mark_and_crlf_change_nothing(bring, name, text):
    plain = bring(name, text, dry_run=True)
    assert plain[0][0].status == "imported"
    assert bring(name, "\ufeff" + text.replace("\n", "\r\n"), dry_run=True) == plain
