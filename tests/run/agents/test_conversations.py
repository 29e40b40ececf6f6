"""`resume: true` and `auto continue`."""

from run.agents.fakes import SESSION, Fake
from support import ADD_FACT, GATE, PAGE, TOPIC

ANOTHER = "22222222-2222-4222-8222-222222222222"


def test_resumed_runs_share_a_path_and_each_pays_its_own_share(desk, claude):
    claude.will(claude.works(cost=8), claude.works(session=ANOTHER), claude.works(cost=11), claude.works(cost=12.5))
    desk.automation(resume=True)
    assert "started a new conversation" in desk.auto("run", "task").stderr
    desk.run("task", "--test")
    second = desk.run("task", "--agent", "claude")
    third = desk.json("continue", second["run"], "Add the dates.")
    assert [(run["status"], run["cost_usd"]) for run in (second, third)] == [("promoted", 3), ("promoted", 1.5)]
    first, trial, *later = claude.calls
    assert (first.option("--resume"), trial.option("--resume")) == (None, None)
    assert {(call.option("--resume"), call.folder) for call in later} == {(SESSION, first.folder)}
    assert all("The folder was reset" in call.prompt for call in later)
    assert "Add the dates." in later[1].prompt


def test_a_lost_conversation_is_never_replaced_unasked(desk, codex, claude):
    codex.will(codex.works(), codex.works(session=ANOTHER))
    desk.automation(agents=["codex", "claude-code"], resume=True)
    desk.run()
    said = desk.auto("run", "task", exits=1).stdout
    assert "failed (config)" in said
    assert "`auto run task --new-conversation`" in said
    assert desk.run("task", "--new-conversation")["session"] == ANOTHER
    codex.will(codex.fails(401).replace(SESSION, ANOTHER))
    assert desk.run(exits=1)["reason"] == "auth"
    assert ANOTHER in codex.calls[-1].argv
    desk.automation(agents=["claude-code"], resume=True)
    assert desk.run(exits=1)["summary"] == "Its conversation is with codex, not claude-code."
    assert claude.calls == []


def test_a_plain_command_has_no_conversation(desk):
    plain = Fake(desk, "plain").will("echo Done.")
    desk.settings(agents={"plain": {"command": ["plain"]}})
    desk.automation(resume=True)
    assert (desk.run(exits=1)["reason"], plain.calls) == ("config", [])
    desk.automation()
    assert "left no conversation to continue" in desk.auto("continue", desk.run()["run"], exits=2).stderr


def test_a_follow_up_is_queued_and_then_finds_the_held_change(desk, claude):
    claude.will(claude.works(f"{GATE}; echo first >> {PAGE}"), claude.works(f"echo second >> {PAGE}"))
    desk.automation(promote={"check": f"grep second {PAGE}"})
    running = desk.spawn("run", "task")
    desk.await_gate()
    queued = desk.spawn("continue", claude.calls[0].env["AUTO_RUN"], "Pass the check.")
    assert "Queued until" in queued.stderr.readline()
    desk.open_gate()
    desk.wait(running, exits=3)
    assert "promoted" in desk.wait(queued).stdout
    assert desk.text(PAGE) == f"{TOPIC}first\nsecond\n"
    assert claude.calls[0].folder == claude.calls[1].folder


def test_a_follow_up_on_a_dry_run_lands_nothing_and_one_on_a_script_is_refused(desk, claude):
    claude.will(claude.works())
    desk.automation()
    head, dry = desk.head(), desk.run("task", "--dry-run")
    assert (desk.json("continue", dry["run"])["dry_run"], desk.head()) == (True, head)
    desk.automation(run=ADD_FACT)
    assert "now runs a script" in desk.auto("continue", dry["run"], exits=2).stderr
