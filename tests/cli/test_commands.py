"""The command line as a whole: its help, its refusals, and what the shell completes."""

import json
import re
import runpy
import shlex
import subprocess
from pathlib import Path

import click
import pytest
from support import ADD_FACT, AUTO

from mdauto.cli.group import auto

_REFERENCES = runpy.run_path(str(Path(__file__).parents[2] / "scripts/write_references.py"))
ROOT, *COMMANDS = _REFERENCES["contexts"](click.Context(auto, info_name="auto", terminal_width=78))


def parse(words):
    """The command that these words call. Raises as it would for wrong usage."""
    context = auto.make_context("auto", list(words))
    while isinstance(context.command, click.Group):
        name, command, rest = context.command.resolve_command(context, words[words.index(_next(context, words)) :])
        context, words = command.make_context(name, list(rest), context), rest
    return context.command_path


def _next(context, words):
    return next(word for word in words if word in context.command.list_commands(context))


@pytest.mark.parametrize("context", COMMANDS, ids=lambda context: context.command_path)
def test_a_command_explains_each_option_and_has_an_example_that_parses(context, tmp_path, monkeypatch):
    options = [each for each in context.command.params if isinstance(each, click.Option) and not each.hidden]
    assert [option.name for option in options if not option.help] == []

    monkeypatch.chdir(tmp_path)
    Path(".auto").mkdir()
    Path(".auto/report.md").touch()
    example = context.command.help.partition("Example: ")[2].strip()
    assert example in context.get_help(), "It must fit one line, to be copied."
    call = re.findall(r"\$\(auto (.*)\)", example) or [example.rpartition("auto ")[2]]
    assert parse(shlex.split(call[0])).startswith(context.command_path)


def test_the_help_begins_with_five_commands_and_gives_each_one_line():
    sections = ROOT.get_help().partition("Start here:\n")[2].split("\n\n")
    assert [line.split()[0] for line in sections[0].splitlines()] == ["init", "new", "run", "approve", "audit"]
    assert [line for section in sections for line in section.splitlines() if line.startswith("   ")] == []


def test_every_refusal_is_one_json_document_of_one_shape(desk):
    desk.automation("bad", shedule="daily")
    mistyped, misused, invalid = (desk.json(*args, exits=2) for args in (["rnu"], ["stop"], ["run", "bad"]))
    assert mistyped == {"error": "There is no command 'rnu'. Did you mean `auto run`?", "fix": "", "problems": []}
    assert misused["error"] == "Name one automation, or pass --all."
    assert [(each["file"], "schedule" in each["fix"]) for each in invalid["problems"]] == [("automations/bad.md", True)]
    assert json.loads(desk.auto("run", "bda", "--json", exits=2).stdout)["fix"] == "Did you mean bad?"


def test_bash_completes_commands_slugs_and_run_ids(desk):
    desk.automation("asking", run=ADD_FACT, approval="ask")
    desk.automation("quiet", run="true")
    desk.put("automations/a $(name).md", "")
    held, quiet = desk.run("asking", exits=3)["run"], desk.run("quiet")["run"]
    (desk.bin / "auto").symlink_to(AUTO)
    lines = ["hist", "run a", "show ", f"undo {quiet[:5]}", "accept ", "new --template page-w", "-C / run "]
    script = 'eval "$(auto completion bash)"\n' + "".join(
        f"COMP_WORDS=(auto {shlex.join(line.split(' '))}); COMP_CWORD={len(line.split(' '))}; COMPREPLY=()\n"
        '_auto_completion auto; echo "${COMPREPLY[*]}"\n'
        for line in lines
    )
    done = subprocess.run(["bash", "-c", script], cwd=desk.root, env=desk.env, capture_output=True, text=True)
    if "not supported for Bash versions" in done.stderr:
        pytest.skip("This bash is older than 4.4.")
    assert done.stderr == ""
    assert done.stdout.splitlines() == [
        "history",
        "asking",
        f"asking quiet {quiet} {held}",
        quiet,
        held,
        "page-watch",
        "",
    ]
