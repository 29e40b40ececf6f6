"""`promote.judge`."""

from support import ADD_FACT, PAGE, TOPIC

CRITERIA = {"judge": "Every fact has a source."}


def test_another_agent_decides_read_only_and_without_the_contracts_secrets(desk, claude, codex):
    codex.will(codex.works())
    claude.will(claude.judges("pass", does=f"echo meddled >> {PAGE}"))
    desk.automation(agents=["codex", "claude-code"], promote=CRITERIA, secrets=["TOKEN"])
    run = desk.run(env={"TOKEN": "made-up"})
    assert (run["status"], run["agent"], run["cost_usd"]) == ("promoted", "codex", 0.250635)
    assert desk.text(PAGE) == f"{TOPIC}new {run['run']}\n"
    [call] = claude.calls
    assert (call.option("--tools"), "TOKEN" in call.env) == ("Read,Glob,Grep", False)
    assert CRITERIA["judge"] in call.prompt
    assert f"+new {run['run']}" in call.prompt
    assert "said yes: It is sourced." in desk.text(run["output"])


def test_anything_but_a_yes_holds_the_changes(desk, claude):
    desk.automation(run=ADD_FACT, promote=CRITERIA)
    turns = {
        "said no: No source.": claude.judges("fail", "No source."),
        "gave no verdict": claude.works(":", says='{"code": "guessed", "verdict": "pass"}'),
        "`claude auth login`": claude.fails(401),
    }
    for words, turn in turns.items():
        claude.will(turn)
        said = desk.auto("run", "task", exits=3).stdout
        assert "held (judge)" in said
        assert words in said
    assert desk.text(PAGE) == TOPIC


def test_the_author_judges_afresh_if_no_other_agent_can(desk, claude, codex):
    claude.will(claude.works(), claude.judges("pass"))
    desk.settings(agents={"codex": {"secrets": ["CODEX_API_KEY"]}})
    desk.automation(agents=["codex"], promote=CRITERIA, resume=True)
    run = desk.run("task", "--agent", "claude")
    assert (run["status"], run["cost_usd"], codex.calls) == ("promoted", 0.5, [])
    assert claude.calls[1].option("--resume") is None
