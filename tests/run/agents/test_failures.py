"""Classes of failure, retries, and the next agent taking over."""

from run.agents.fakes import SESSION, printing
from support import PAGE, TALLY, TOPIC

SPOIL = f"echo spoilt >> {PAGE}; echo stray > wiki/stray.md"


def test_only_passing_trouble_is_retried_and_no_other_agent_is_asked(desk, claude, codex):
    desk.automation(agents=["claude-code", "codex"], retries=3, timeout="2s")
    out_of_money = printing([{"type": "result", "subtype": "error_max_budget_usd", "is_error": True}])
    turns = {
        "config": (claude.fails(404, "No such model.", SPOIL), "No such model."),
        "logic": (printing(claude.stream.start(SESSION)), "without reporting success"),
        "budget": (out_of_money, "raise `budget` in automations/task.md"),
        "timeout": ("sleep 1000", "raise `timeout` in automations/task.md"),
    }
    for count, (reason, (turn, words)) in enumerate(turns.items(), 1):
        claude.will(turn)
        said = desk.auto("run", "task", exits=1).stdout
        assert f"failed ({reason})" in said
        assert words in said
        assert (len(claude.calls), codex.calls, desk.text(PAGE)) == (count, [], TOPIC)


def test_a_retry_and_then_the_next_agent_each_start_clean(desk, claude, codex):
    claude.will(claude.fails(500, "Broken.", SPOIL), claude.fails(429, "Slow down.", SPOIL))
    codex.will(codex.works())
    desk.automation(agents=["cursor", "claude-code", "codex"])
    run = desk.run()
    assert (run["agent"], run["attempts"], run["refused"]) == ("codex", 3, [])
    assert run["output"].endswith("/codex.md")
    assert desk.text(PAGE) == f"{TOPIC}new {run['run']}\n"
    output = desk.text(run["output"])
    assert "Attempt 1 failed (network): Broken." in output
    assert "codex took over from claude-code (rate-limit): Slow down." in output


def test_a_logged_out_agent_is_not_retried_and_each_says_how_to_log_in(desk, claude, codex):
    claude.will(claude.fails(401))
    codex.will(codex.fails(401))
    desk.automation(agents=["claude-code", "codex"])
    done = desk.auto("run", "task", exits=1)
    assert "failed (auth)" in done.stdout
    assert "`claude auth login`" in done.stdout
    assert "`codex login`" in done.stdout
    assert "Warning: codex took over from claude-code (auth)" in done.stderr
    assert (len(claude.calls), len(codex.calls)) == (1, 1)


def test_an_agent_whose_key_is_missing_gives_way(desk, claude, codex):
    claude.will(claude.works())
    desk.settings(agents={"codex": {"secrets": ["CODEX_API_KEY"]}})
    desk.automation(agents=["codex", "claude-code"])
    assert desk.run()["agent"] == "claude-code"
    alone = desk.run("task", "--agent", "codex", exits=1)
    assert (alone["reason"], codex.calls) == ("config", [])
    assert "CODEX_API_KEY" in alone["summary"]


def test_a_program_that_retries_a_rate_limit_until_the_timeout_gives_way(desk, claude, codex):
    retry = {"type": "system", "subtype": "api_retry", "error": "rate_limit", "error_status": 429}
    claude.will(f"{printing([retry])}; sleep 1000")
    codex.will(codex.works())
    desk.automation(agents=["claude-code", "codex"], retries=0, timeout="3s")
    assert desk.run()["agent"] == "codex"


def test_a_script_asks_for_a_retry_with_exit_75(desk):
    desk.automation(run=f"{TALLY}; exit 75", retries=1)
    run = desk.run(exits=1)
    assert (run["reason"], run["attempts"], desk.tally()) == ("network", 2, 2)


def test_with_no_agent_installed_it_says_what_it_looked_for(desk):
    desk.automation(agents=["codex", "claude-code"])
    said = desk.auto("run", "task", exits=1).stdout
    assert "No agent is installed: looked for codex, claude." in said
    assert "`command` under `agents` in auto.yaml" in said
