"""Each fix that is offered for a key is applied as a person would, and must leave what was meant."""

import re

import pytest
import yaml
from contract.typed_files import contract, framed, problems, settings

from mdauto.contract import writing
from mdauto.contract.schema import reading_schema


def mended(keys):
    """Return the keys after each fix has been followed."""
    data = yaml.load(keys, yaml.BaseLoader)
    for problem in problems(framed(keys)):
        key = re.search(r"['`](.+?)['`]", problem.message)[1]
        value = data.pop(key)
        if found := re.match(r"Rename it to `(\w+)`", problem.fix):
            place, entry = None, {found[1]: value}
        elif found := re.match(r"Indent it below a `(\w+):`", problem.fix):
            place, entry = found[1], {key: value}
        elif found := re.match(r"Replace it with `(.+?)`(?: under `(\w+)`)?", problem.fix):
            place, entry = found[2], yaml.load(found[1], yaml.BaseLoader)
        else:
            assert problem.fix.startswith("Remove it: ")
            continue
        mapping = data.setdefault(place, {}) if place else data
        assert not mapping.keys() & entry.keys()
        mapping |= entry
    return yaml.safe_dump(data)


def meaning(keys):
    return contract(keys)._replace(digest="")


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("paused: true", "enabled: false"),
        ("paused: until May", "enabled: false"),
        ("pasued: yes", "enabled: false"),
        ("disabled: false", "enabled: true"),
        ("isActive: false", "enabled: false"),
        ("status: PAUSED", "enabled: false"),
        ("paused: true\ndisabled: true\nstate: paused", "enabled: false"),
        ("enabled: no\npaused: true", "enabled: false"),
        ("timeout-minutes: 45", "timeout: 45m"),
        ("timeoutSeconds: 90", "timeout: 90s"),
        ("timeout_ms: 1500", "timeout: 1.5s"),
        ("max_runtime: 2h", "timeout: 2h"),
        ("max_budget_usd: $2.50", "budget: {per_run: 2.5}"),
        ("max_usd_per_day: 5\nmonthly_budget: 40", "budget: {per_day: 5, per_month: 40}"),
        ("max_week_usd: 7\nbudget: {per_run: 2}", "budget: {per_run: 2, per_day: 1}"),
        ("max-daily-ai-credits: 250", "budget: {per_day: 2.5}"),
        ("max_runs_per_day: 3", "budget: {runs_per_day: 3}"),
        ("per_day: 3", "budget: {per_day: 3}"),
        ("requires_approval: true", "approval: ask"),
        ("output: reports/week.md", "wiki_targets: reports/week.md"),
        ("output: json", "output_format: json"),
        ("cron: 0 9 * * 1\ntz: Asia/Tokyo", "schedule: 0 9 * * 1\ntimezone: Asia/Tokyo"),
    ],
)
def test_a_fix_keeps_what_was_meant(typed, meant):
    assert meaning(mended(typed)) == meaning(meant)


def test_each_listed_mistake_is_mended_with_each_example():
    for name, entry in reading_schema("contract")["properties"].items():
        for mistake in entry.get("x-mistakes", ()):
            for example in entry["examples"]:
                assert meaning(mended(yaml.safe_dump({mistake: example}))) == meaning(yaml.safe_dump({name: example}))


@pytest.mark.parametrize(
    ("keys", "said"),
    [
        ("enabled: true\npaused: true", "disagrees with `enabled`. Remove it, and write `enabled: false`"),
        ("schedule: daily\ncron: 0 7 * * *", "disagrees with `schedule`"),
        ("budget: {per_day: 9}\nmax_daily_usd: 2", "write `per_day: 2` under `budget`"),
        ("agents: codex\ncommand: make", "cannot stand beside `agents`"),
        ("run: make\nagent: codex", "cannot stand beside `run`"),
        ("format: html", "markdown, json, diff"),
        ("retry: true", "not a whole number"),
        ("environment: production", "expected keys and values"),
        ("allowed-tools: Read, Bash(git log:*)", "shell:COMMAND"),
        ("max_duration: 30", "needs a unit"),
        ("on:\n  schedule:\n    - cron: 0 7 * * *", "`auto import`"),
        ("schedule:\n  cron: 0 7 * * *", "Write it like"),
        ("timezone: Asia/Mumbai", "Write it like"),
        ("timezone: Asia/Delhi", "Write it like"),
        ("timezone: CEST", "Write it like"),
    ],
)
def test_no_fix_is_offered_that_would_fail_or_change_the_meaning(keys, said):
    [problem] = problems(framed(keys))
    assert said in problem.fix
    assert not re.search("Rename|Replace|quotes|Did you mean", problem.fix)


def test_a_comment_stays_out_of_the_quotes():
    [problem] = problems(framed("schedule: */5 * * * *  # often"))
    assert contract(problem.fix.partition("quotes: ")[2]).schedule == ("*/5 * * * *",)


def test_a_project_that_is_not_enabled_is_told_to_pause():
    [problem] = problems(b"projects:\n  lab:\n    enabled: false\n", "auto.yaml")
    entry = re.match("Replace it with `(.+)`", problem.fix)[1]
    assert settings(f"projects:\n  lab:\n    {entry}\n").projects["lab"].paused


@pytest.mark.parametrize("keys", ["status: draft", "active: true", "mode: fast", "cost: 5", "max_tokens_per_day: 9"])
def test_a_key_that_asks_for_no_pause_or_cap_of_ours_is_listed_as_ignored(keys):
    assert contract(keys).ignored == (keys.partition(":")[0],)


@pytest.mark.parametrize(
    ("keys", "body", "paths"),
    [
        ("", "Write the report to `scans/today.md`, then update `wiki/notes.md`.", ["scans/today.md", "wiki/notes.md"]),
        ("", "Read raw/a.md. Save a summary\nas daily/YYYY-MM-DD.md.", ["daily/*.md"]),
        ("", "Put one page for each paper under papers/ today.", ["papers/"]),
        ("", "Add what is new to [[Reading list]].", []),
        ("", "Update the wiki with the news.", []),
        ("", "Write a summary of wiki/notes.md.", None),
        ("", "Report on the links. Do not edit wiki/notes.md.", None),
        ("", "Save the chart to outputs/chart.html, and write to ~/mine.md or https://example.org/a.md.", None),
        ("run: date >> wiki/log-book.md 2>/dev/null", "", ["wiki/log-book.md"]),
        ("run: cat wiki/a.md > /tmp/a.md", "Update wiki/a.md.", None),
    ],
)
def test_the_files_that_a_task_changes(keys, body, paths):
    assert writing.changed_paths(contract(keys, body=body)) == paths


def test_validate_names_what_would_have_no_effect_until_it_is_mended(desk):
    task = "---\ntools: [read, edit]\ncreated: 2026-01-01\n{}\n---\nUpdate `wiki/tides.md`.\n"
    desk.put("automations/job.md", task.format("max_turns: 5\nmax_per_day: 2"))
    said = desk.auto("validate").stdout
    assert "no effect: 'max_turns'." in said
    assert "`runs_per_day: 2` under `budget`" in said
    desk.put("automations/job.md", task.format(re.search(r"Write `(wiki_targets: .*)`", said)[1]))
    assert not re.search("wiki_targets|no effect", desk.auto("validate").stdout)
