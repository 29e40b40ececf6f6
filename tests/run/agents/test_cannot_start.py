"""Agents that are installed, and cannot work."""

import pytest
from run.agents.fakes import SESSION, printing
from scheduling.clockwork import audited, feb

from mdauto.integrations.process import interpreter


def command(output, status="failed"):
    item = {"type": "command_execution", "command": "ls", "aggregated_output": output, "status": status}
    return {"type": "item.completed", "item": item}


def only(agent, *events):
    return printing([*agent.stream.start(SESSION), *events, *agent.stream.finish("Nothing to do.")])


@pytest.mark.parametrize(
    ("head", "cause"),
    [
        (b"#!/bin/sh\n", None),
        (b"#!/usr/bin/env -S sh -e\n", None),
        (b"#!/usr/bin/env A=1 sh\n", None),
        (b"\x7fELF\0", None),
        (b"#!/usr/bin/env no-node\n", "needs no-node, which is not on PATH"),
        (b"#! /no/python -u\n", "needs /no/python, which is missing"),
        (b"#!/bin/sh\r\n", "Windows line ends"),
        (b"echo hello\n", "neither a binary nor a script"),
    ],
)
def test_a_first_line_shows_whether_a_program_can_start(tmp_path, head, cause):
    (tmp_path / "agent").write_bytes(head)
    found = interpreter.problem(str(tmp_path / "agent"), "/bin:/usr/bin")
    assert found is None if cause is None else cause in found


@pytest.mark.parametrize("line", ["#!/usr/bin/env no-node", "#!/nowhere/no-node"])
def test_an_agent_without_its_interpreter_is_named_and_gives_way(desk, claude, codex, line):
    (desk.bin / "claude").write_text(f"{line}\n")
    codex.will(codex.works())
    desk.automation(agents=["claude-code", "codex"])
    for words in (["validate"], ["approve", "task", "--yes"], ["audit"]):
        assert "no-node" in desk.auto(*words).stdout
    run = desk.run()
    assert (run["status"], run["agent"], run["tool_calls"]) == ("promoted", "codex", 1)
    assert "codex took over from claude-code (config)" in desk.text(run["output"])


def test_an_interpreter_that_the_scheduler_cannot_find_is_named(desk, claude):
    desk.install("crontab", 'if [ "$1" = -l ]; then cat "$OUTSIDE/tab"; else cat "$1" > "$OUTSIDE/tab"; fi')
    (desk.outside / "tab").touch()
    (desk.bin / "claude").write_text("#!/usr/bin/env node\n")
    desk.automation(agents=["claude-code"], schedule="daily")
    assert "needs node" in desk.auto("schedule", "install", "cron", at=feb(1)).stdout
    (desk.outside / "node").symlink_to("/bin/sh")
    found = audited(desk, feb(1), env={"PATH": f"{desk.bin}:{desk.outside}"})[1]
    assert "the scheduler's PATH" in found["agent-missing"]["message"]


def test_codex_without_its_sandbox_gives_way_unless_a_command_worked(desk, claude, codex):
    broken = command("bwrap: Creating new namespace failed: Operation not permitted\n")
    read_only = command("sh: 1: cannot create ../a.md: Read-only file system\n")
    codex.will(only(codex, broken), only(codex, command("", "completed"), broken), only(codex, read_only))
    claude.will(claude.works())
    desk.automation(agents=["codex", "claude-code"])
    assert "sandbox cannot start: bwrap: Creating" in desk.text(desk.run()["output"])
    runs = [desk.run(), desk.run()]
    assert [(run["agent"], run["reason"]) for run in runs] == [("codex", None), ("codex", "blocked")]


def test_three_no_ops_without_a_tool_have_gone_quiet(desk, claude):
    claude.will(only(claude))
    desk.automation()
    assert [desk.run()["tool_calls"] for _ in range(3)] == [0, 0, 0]
    assert "used no tool" in audited(desk, None)[1]["gone-quiet"]["message"]
