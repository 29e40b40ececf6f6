"""The wiki's own rules in the prompt, and dated targets."""

from datetime import date
from importlib.resources import files

import pytest

from mdauto.contract import paths
from mdauto.contract.faults import BadValue
from mdauto.contract.targets import with_date

GUIDE = (files("mdauto.authoring") / "starter/AGENTS.md").read_text()
FIRST_GUIDE = (
    GUIDE[: GUIDE.index("4. `uses`")]
    + "4. For a script, put it in `scripts/` and set `run`. Its stdout is the report. `automations/repo-digest.md` is a"
    + " model.\n"
    + GUIDE[GUIDE.index("5. Name secrets") :]
)
FORMAT = "```markdown\n---\ntitle: Name\nkind: person\n---\n```"


def test_the_prompt_has_each_rule_once_and_nothing_that_is_not_for_the_agent(desk):
    (desk.outside / "far.md").write_text("FAR\n")
    mine = FIRST_GUIDE.replace("- Work tied to the calendar.\n", "- Work tied to the calendar.\n- AMONG\n")
    imports = "@AGENTS.md\nSee @docs/style.md, @.env @../outside/far.md @link.md @.git/HEAD `@docs/code.md`\n"
    pages = {
        "AGENTS.md": f"ABOVE\n\n{mine}\n{FORMAT}\n".replace("\n", "\r\n"),
        "CLAUDE.md": imports,
        "docs/style.md": "STYLE @deep.md @../CLAUDE.md\n",
        "docs/deep.md": "DEEP\n",
        "docs/code.md": "CODE\n",
        "docs/ops.md": "OPS\n",
        ".env": "HIDDEN\n",
        ".gitignore": ".env\n",
        "wiki/AGENTS.md": "INNER\n",
    }
    for path, content in pages.items():
        desk.put(path, content)
    for link, target in {"link.md": ".env", "wiki/CLAUDE.md": "AGENTS.md", "wiki/HEARTBEAT.md": "../.env"}.items():
        (desk.root / link).symlink_to(target)
    runbook = "## Runbook\n\nSee `docs/ops.md`.\n\n```sh\n# RESTART\n```\n\n### Later\n\nPAGER"
    desk.automation(body=f"Read `docs/style.md`.\n\n{runbook}\n\n## Report\n\nAFTER")
    prompt = desk.auto("prompt", "task").stdout
    assert prompt.startswith(f"# Standing instructions: AGENTS.md\n\nABOVE\n\n- AMONG\n\n{FORMAT}\n\n# Standing")
    assert [prompt.count(mark) for mark in ("ABOVE", "STYLE", "DEEP", "INNER", "AFTER")] == [1] * 5
    assert [mark for mark in ("FAR", "HIDDEN", "CODE", "ref: refs", "OPS", "RESTART", "PAGER") if mark in prompt] == []
    assert "Leave `wiki/log.md` alone" in prompt


@pytest.mark.parametrize(
    ("typed", "filled"),
    [
        ("daily/{{ date }}.md", "daily/2027-01-03.md"),
        ("{{date:YYYY/MM-MMMM/YYYYMMDD dddd}}", "2027/01-January/20270103 Sunday"),
        ("{{date:gggg-[W]ww}} {{date:GGGG-[W]WW}} {{date:MMM Do, YY [Q]Q}}", "2027-W02 2026-W53 Jan 3rd, 27 Q1"),
    ],
)
def test_dates_are_written_as_obsidian_writes_them(typed, filled):
    assert with_date(paths.dated_target(typed), date(2027, 1, 3)) == filled


def test_any_other_placeholder_is_an_error():
    for typed in ("{{title}}.md", "a/{{date", "{{date:HH-mm}}", "{{date:yyyy}}", "{{date:%Y}}", "{{date+1d}}"):
        for check in (paths.dated_target, paths.source):
            with pytest.raises(BadValue):
                check(typed)
    for check, typed in ((paths.dated_target, "{{date:[..]/YYYY}}"), (paths.target, "{{date}}.md")):
        with pytest.raises(BadValue):
            check(typed)


def test_a_run_keeps_the_date_that_it_began_on_in_its_own_zone(desk):
    desk.put("inbox/2026-03-03.md", "News.\n")
    desk.automation(
        run="mkdir daily; cat inbox/$AUTO_DATE.md > daily/$AUTO_DATE.md; echo x > daily/2026-03-02.md; echo Done.",
        wiki_targets=["daily/{{date}}.md"],
        sources=["inbox/{{date}}.md"],
        when="sources-changed",
        timezone="Asia/Tokyo",
        approval="ask",
    )
    run = desk.run(at="2026-03-02T20:00", exits=3)
    assert (run["refused"], run["queue"]["taken"]) == (["daily/2026-03-02.md"], 1)
    assert desk.json("accept", run["run"], at="2026-03-09T09:00")["changed"] == ["daily/2026-03-03.md"]
    # A day without a note is no outage.
    later = desk.run(at="2026-03-10T01:00", exits=None)
    assert (later["status"] != "failed", later["unreadable"]) == (True, [])
