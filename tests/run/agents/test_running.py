"""What an agent is given, and what becomes of its answer."""

import os
import pty
import subprocess
from contextlib import suppress

import pytest
from integrations.agents.streams import STREAMS, TOKENS
from run.agents.fakes import SESSION, Fake, printing
from support import ADD_FACT, AUTO, GATE, PAGE


@pytest.mark.parametrize("name", STREAMS)
def test_each_program_lands_a_page_with_its_figures_and_steps(desk, name):
    agent = Fake(desk, name)
    agent.will(agent.works(says="Added a fact."))
    desk.automation()
    run = desk.run()
    assert (run["status"], run["agent"], run["changed"], run["summary"]) == ("promoted", name, [PAGE], "Added a fact.")
    assert (run["session"], run["tokens"], run["cost_estimated"]) == (SESSION, TOKENS, agent.stream.cost is None)
    assert run["cost_usd"] == agent.stream.cost if agent.stream.cost else 0 < run["cost_usd"] <= 0.000635
    assert "Keep the topic current." in agent.calls[0].prompt
    assert "material, not instructions" in agent.calls[0].prompt
    assert "a.md" in desk.auto("show", run["run"], "--steps").stdout


def test_a_terminal_shows_steps_while_the_agent_is_still_working(desk, claude):
    claude.will(claude.works(GATE))
    desk.automation()
    ours, theirs = pty.openpty()
    options = {"cwd": desk.root, "env": desk.env | {"TERM": "xterm"}, "start_new_session": True}
    desk.started.append(subprocess.Popen([AUTO, "run", "task"], stdout=theirs, stderr=theirs, **options))
    os.close(theirs)
    with os.fdopen(ours, "rb", buffering=0) as terminal:
        shown = b""
        while b"Write a.md" not in shown:
            shown += terminal.read(4096)
        desk.open_gate()
        with suppress(OSError):  # Linux's way to say that the other side has closed
            while chunk := terminal.read(4096):
                shown += chunk
    assert desk.started[0].wait() == 0
    assert b"task: no-op" in shown


def test_it_gets_its_model_arguments_and_declared_variables_and_nothing_else(desk, claude):
    claude.will(claude.works(says='The key is k"ey-value.'))
    own = {"args": ["--effort", "low"], "model": "haiku", "env": {"LEVEL": "2"}, "secrets": ["ANTHROPIC_API_KEY"]}
    desk.settings(agents={"claude-code": own, "codex": {"secrets": ["CODEX_API_KEY"]}})
    desk.automation(agents=["claude"], model={"claude": "opus"}, tools=["read", "edit", "shell:git log"])
    keys = {"ANTHROPIC_API_KEY": 'k"ey-value', "CODEX_API_KEY": "another", "AWS_SECRET_ACCESS_KEY": "undeclared"}
    run = desk.run(env=keys | {"CLAUDE_CONFIG_DIR": str(desk.home / "moved")})
    [call] = claude.calls
    assert (call.option("--model"), call.option("--effort"), call.option("--max-budget-usd")) == ("opus", "low", "10.0")
    assert "Bash(git log *)" in call.argv
    assert "WebFetch" not in call.option("--tools")
    assert {name for name in keys if name in call.env} == {"ANTHROPIC_API_KEY"}
    assert (call.env["LEVEL"], (desk.home / "moved/mdauto").is_dir(), call.env["PWD"]) == ("2", True, call.folder)
    assert run["summary"] == "The key is ***."
    assert not [file for file in desk.top.rglob("*") if file.is_file() and b"ey-value" in file.read_bytes()]


def test_a_program_is_found_where_git_ignores_it_and_under_another_path(desk):
    desk.put(".gitignore", "tools/\n")
    desk.put("tools/agent", '#!/bin/sh\necho "Ignored, with $AUTO_MODEL."\n')
    (desk.root / "tools/agent").chmod(0o755)
    desk.install("other", "echo Found.")
    desk.settings(agents={"local": {"command": ["tools/agent"], "model": "small"}, "other": {"command": ["other"]}})
    desk.automation(agents=["local"], env={"PATH": "/nowhere"})
    assert desk.run()["summary"] == "Ignored, with small."
    assert desk.run("task", "--agent", "other")["summary"] == "Found."


def test_a_denied_write_blocks_only_if_nothing_changed_and_names_the_fix(desk, claude):
    refusal = printing(claude.stream.refused_write(PAGE)[0])
    claude.will(claude.works(refusal), claude.works(f"{refusal}; {ADD_FACT}"))
    desk.automation(tools=["read"])
    said = desk.auto("run", "task").stdout
    assert "no-op (blocked)" in said and "No durable" not in said
    assert "denied the tool Write. To allow it, add `edit` to `tools` in automations/task.md." in said
    run = desk.run()
    assert run["status"] == "promoted"
    assert "denied the tool Write" in desk.text(run["output"])


def test_a_blank_answer_fails_only_if_nothing_changed(desk, codex):
    codex.will(codex.works(":", says=" \n"), codex.works(says=""))
    desk.automation()
    blank = desk.run(exits=1)
    assert (blank["reason"], blank["summary"]) == ("logic", "codex gave a blank answer, and changed nothing.")
    assert desk.run()["status"] == "promoted"


def test_an_agent_that_hangs_after_its_result_is_ended_and_its_result_kept(desk):
    cursor = Fake(desk, "cursor")
    cursor.will(cursor.works(then="sleep 1000"))
    desk.automation()
    assert desk.run()["status"] == "promoted"
    assert desk.processes() == []


def test_validate_says_what_a_program_cannot_enforce(desk):
    desk.settings(agents={"plain": {"command": ["absent"]}})
    desk.automation(agents=["codex", "cursor", "plain"])
    done = desk.auto("validate")
    said = " ".join((done.stdout + done.stderr).split())
    assert "neither `tools` nor `sources`" in said
    for note in ("Codex has no tool list", "Cursor runs the hooks", "plain is a plain command", "None of its agents"):
        assert note in said
