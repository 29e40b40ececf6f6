"""`auto compare`."""

from support import PAGE, TOPIC


def test_every_agent_sees_one_snapshot_and_a_person_picks(desk, claude, codex, opencode):
    meanwhile = f'echo edited > "{desk.root}/draft.md"'
    claude.will(claude.works(f"echo claude >> {PAGE}; {meanwhile}"))
    codex.will(codex.works(f"cat draft.md >> {PAGE}"))
    opencode.will(opencode.fails(401))
    desk.automation(agents=["claude-code", "cursor", "opencode", "codex"], sandbox=False)  # for `meanwhile`
    desk.put("draft.md", "as it was\n")
    runs = desk.json("compare", "task")
    outcomes = [(run["agent"], run["reason"]) for run in runs]
    assert outcomes == [("claude-code", "review"), ("opencode", "auth"), ("codex", "review")]
    assert (len({run["output"] for run in runs}), desk.text(PAGE)) == (3, TOPIC)
    desk.auto("accept", runs[2]["run"])
    assert desk.text(PAGE) == f"{TOPIC}as it was\n"


def test_the_table_shows_cost_and_changes_and_who_was_left_out(desk, claude, codex):
    claude.will(claude.works())
    desk.automation(agents=["claude-code", "cursor", "codex"], budget={"runs_per_day": 1})
    done = desk.auto("compare", "task", at="2026-03-02T09:00")
    rows = {line.split()[0]: line for line in done.stdout.splitlines() if line.strip()}
    assert "$0.25" in rows["claude-code"]
    assert "1 page, +1 -0" in rows["claude-code"]
    assert "skipped (budget)" in rows["codex"]
    assert "cursor is not installed" in done.stderr


def test_a_follow_up_on_one_side_still_waits_to_be_picked(desk, claude):
    claude.will(claude.works(f"echo first >> {PAGE}"), claude.works(f"echo second >> {PAGE}"))
    desk.automation()
    [side] = desk.json("compare", "task")
    better = desk.json("continue", side["run"], exits=3)
    assert (better["comparison"], desk.text(PAGE)) == (side["comparison"], TOPIC)
    desk.auto("accept", better["run"])
    assert desk.text(PAGE) == f"{TOPIC}first\nsecond\n"


def test_a_side_that_changes_nothing_leaves_memory_and_the_cursor_alone(desk, claude):
    remember = """echo '{"memory": {"seen": 1}}' > "$AUTO_RESULT" """
    claude.will(claude.works(remember), claude.works(":"))
    desk.automation()
    desk.auto("compare", "task")
    desk.run()
    assert ('"seen"' in claude.calls[1].prompt, "covers everything" in claude.calls[1].prompt) == (False, True)
