"""Which paths a run may change."""

import pytest
from support import ADD_FACT, PAGE, TOPIC

from mdauto.contract.commands import named_files
from mdauto.contract.targets import Targets


@pytest.mark.parametrize(
    ("target", "inside", "outside"),
    [
        ("wiki/*.md", "wiki/a.md", "wiki/deep/a.md"),
        ("wiki/**/*.md", "wiki/a.md", "wiki/deep/a.txt"),
        ("wiki/tools", "wiki/tools/deep/a.md", "wiki/tools-old/a.md"),
        ("wiki/*/", "wiki/tools/a.md", "wiki/a.md"),
        ("wiki/[a-f]?.md", "wiki/c1.md", "wiki/g1.md"),
        ("wiki/[z-a].md", "wiki/[z-a].md", "wiki/m.md"),
        ("[2026] Plans/", "[2026] Plans/a.md", "Plans/a.md"),
        ("wiki/caf\u00e9.md", "wiki/cafe\u0301.md", "wiki/cafe.md"),
        ("wiki/", "wiki/\U0001f469\u200d\U0001f4bb at 9\u202fAM\u3000.md", "wiki/a\nb.md"),
        ("**", "a.md", "Outputs/a.md"),
    ],
)
def test_a_target_matches(target, inside, outside):
    assert Targets([target]).allows(inside)
    assert not Targets([target]).allows(outside)


@pytest.mark.parametrize(
    "path",
    [
        "Automations/a.md",
        "SCRIPTS/a.md",
        "Auto.YAML",
        "wiki/.hidden/a.md",
        ".github/ci.yml",
        "wiki/deep/Claude.md",
        "wiki/agents.MD",
        "GEMINI.md",
        "wiki/HEARTBEAT.md",
        "a/OpenCode.json",
        "Tools/Check.sh",
        "scr\u200cipts/a.py",
    ],
)
def test_a_protected_path_must_be_named_in_full(path):
    assert not Targets(["**", path.partition("/")[0] + "/"], ["tools/check.sh"]).allows(path)
    assert Targets([path], ["tools/check.sh"]).allows(path)


@pytest.mark.parametrize(
    ("command", "program"),
    [
        ("X=1 python3 -u tools/a.py --fast", "tools/a.py"),
        ("cd tools && ./build", "tools/build"),
        ("bash -ec 'true; tools/build now'", "tools/build"),
        ('echo "made $(tools/build now)"', "tools/build"),
        ("python -m tools.build", "tools/build.py"),
        ("python -c \"exec(open('tools/a.py').read())\"", "tools/a.py"),
        ("sh wiki/steps.md", "wiki/steps.md"),
        ("sh < wiki/steps.md", "wiki/steps.md"),
        ("make index", "Makefile"),
    ],
)
def test_a_commands_program_is_found(command, program):
    assert program in named_files([command]).programs


@pytest.mark.parametrize(
    "command",
    [
        'echo "wiki/a.md was updated"',
        "python -c \"print(open('wiki/a.md').read())\"",
        "cat <<END\nwiki/a.md is new\nEND",
        "python - wiki/a.md <<END\npass\nEND",
        "sh -c 'wc wiki/a.md' > wiki/a.md",
    ],
)
def test_a_page_that_a_command_mentions_is_not_a_program(command):
    assert "wiki/a.md" not in named_files([command]).programs


def test_only_the_targets_land_and_the_rest_is_kept_aside(desk):
    desk.put("wiki/lint", "true\n")
    desk.automation("other", run="true", promote={"check": "sh wiki/lint"})
    strays = "notes.md wiki/CLAUDE.md wiki/.env wiki/lint automations/task.md outputs/old.md"
    ledgers = "state.json wiki/log.md wiki/index.md"
    script = f"for f in {strays} {ledgers}; do echo stray >> $f; done; ln -s topic.md wiki/link.md; {ADD_FACT}"
    desk.automation(run=f'{script}; echo "{PAGE} {"長" * 100}"', wiki_targets=["**"], promote={"check": "sh wiki/lint"})
    desk.put("automations/task.md", desk.text("automations/task.md").replace("'**'", "wiki/"))
    desk.commit()

    run = desk.run()
    assert (run["status"], run["changed"]) == ("promoted", ["wiki/index.md", PAGE])
    assert run["refused"] == sorted([*strays.split(), "wiki/link.md"])
    assert desk.git("show", "--format=", "--name-only").split() == sorted([run["output"], PAGE, *ledgers.split()])
    assert "stray" not in desk.text("state.json")
    assert "An edit to state.json was dropped" in desk.text(run["output"])
    shown = desk.auto("show", run["run"]).stdout
    assert "wiki/CLAUDE.md: it is protected" in shown
    assert "notes.md: it is not in `wiki_targets`" in shown
    assert "+stray" in shown.partition("kept only on this machine")[2]


def test_a_protected_path_that_is_named_is_held_and_never_run(desk):
    desk.put("scripts/check.sh", "true\n")
    rewrite = f"""echo 'touch "$OUTSIDE/ran"' > scripts/check.sh; {ADD_FACT}"""
    desk.automation(run=rewrite, wiki_targets=[PAGE, "scripts/check.sh"], promote={"check": "sh scripts/check.sh"})
    run = desk.run(exits=3)
    assert (run["reason"], desk.text(PAGE)) == ("review", TOPIC)
    assert desk.json("accept", run["run"])["changed"] == ["scripts/check.sh", PAGE]
    assert not (desk.outside / "ran").exists()


def test_a_page_in_an_ignored_folder_is_refused_and_a_source_there_is_not(desk):
    desk.put(".gitignore", "own/\nnode_modules/\n")
    script = "mkdir -p wiki/node_modules; echo x | tee wiki/own/new.md > wiki/node_modules/README.md"
    desk.automation(run=script, wiki_targets=["wiki/"], sources=["wiki/own/"])
    desk.put("wiki/own/source.md", "Mine.\n")
    run = desk.run()
    assert (run["reason"], run["refused"]) == ("blocked", ["wiki/own/new.md"])
    assert "check-ignore" in run["summary"]
