"""What a run is given, and what it leaves: receipt, state, log, attachments and memory."""

import json

import pytest
import yaml
from support import ADD_FACT, PAGE, TALLY, TOPIC

DAY = "2026-03-02T09:00:00"
FOLDER = "outputs/2026-03-02/task"
ATTACH = 'cd "outputs/$AUTO_DATE/$AUTO_SLUG"'


def result(**keys):
    return f"printf '%s' '{json.dumps(keys)}' > \"$AUTO_RESULT\""


def test_a_run_lands_its_whole_record_in_one_commit(desk):
    desk.put("state.json", '{"mine": 1, "automations": {"task": {"note": "é"}}}')
    desk.put("wiki/log.md", "# Diary\r\n\r\nMine")
    desk.automation(run=f"{ADD_FACT}; {result(metrics={'facts': 1})}; echo One fact.", timezone="Asia/Tokyo")
    before = desk.head()
    run = desk.run(at="2026-03-01T23:00:00")

    assert (run["output"], run["commit"]) == (f"{FOLDER}/script.md", desk.head())
    assert desk.git("log", "--format=%P %(trailers:key=Auto-Run,valueonly)", "-1").split() == [before, run["run"]]
    assert (run["summary"], run["metrics"], run["cost_usd"]) == ("One fact.", {"facts": 1}, None)
    assert run["started"].endswith("+09:00")
    assert yaml.safe_load(desk.text(run["output"]).split("---\n")[1]).items() <= run.items()
    assert json.loads(desk.text("state.json"))["mine"] == 1
    assert (desk.state()["note"], desk.state()["last_run_id"]) == ("é", run["run"])
    assert desk.text("wiki/log.md").startswith("# Diary\r\n\r\nMine\r\n\r\n## [2026-03-02] automation | Task\r\n")
    assert desk.uncommitted() == []
    assert desk.run(at=DAY)["output"] == f"{FOLDER}/script-2.md"


def test_the_environment_is_an_allow_list(desk):
    desk.automation(run="env; cat", env={"PLAIN": "on"})
    run = desk.run(env={"SOME_API_KEY": "x", "LC_TIME": "C"}, stdin="typed=1")
    assert "No durable wiki update needed" in desk.text(run["output"])
    seen = dict(line.split("=", 1) for line in desk.json("show", run["run"])["report"].splitlines())
    assert (seen["PLAIN"], seen["LC_TIME"], seen["AUTO_RUN"]) == ("on", "C", run["run"])
    assert seen["AUTO_CONTEXT"] == f"{seen['PWD']}/.auto/context.json"
    assert not {"SOME_API_KEY", "typed"} & set(seen)


def test_memory_and_since_move_only_when_a_run_is_taken_in(desk):
    def step(name, then="true", *flags, exits=0, **keys):
        script = f'cp .auto/context.json .auto/previous.md "$OUTSIDE"; echo {name}; {result(memory={"by": name})}'
        desk.automation(run=f"{script}; {then}", **keys)
        run = desk.run("task", *flags, exits=exits, at=f"2026-03-{10 + len(runs)}T09:00:00")
        runs[name] = run
        context = json.loads((desk.outside / "context.json").read_text())
        return context["memory"].get("by"), context["since"], (desk.outside / "previous.md").read_text().strip()

    runs = {}
    assert step("first") == (None, None, "")
    after_first = ("first", runs["first"]["started"], "first")
    assert step("failed", "exit 1", exits=1) == after_first
    assert desk.state()["consecutive_failures"] == 1
    state = desk.text("state.json")
    assert step("dry", ADD_FACT, "--dry-run") == after_first
    assert step("test", ADD_FACT, "--test") == after_first
    assert (runs["test"]["changed"], runs["test"]["test"], desk.text("state.json")) == ([PAGE], True, state)
    assert step("held", ADD_FACT, exits=3, approval="ask") == after_first
    *memory_and_since, previous = step("peek", "true", "--dry-run")
    assert memory_and_since == [*after_first[:2]]
    assert "is held for a person's decision" in previous and previous.endswith("\n\nheld")
    desk.auto("accept", runs["held"]["run"])
    *memory_and_since, previous = step("last")
    assert memory_and_since == ["held", runs["held"]["started"]] and previous.endswith("was accepted.\n\nheld")


@pytest.mark.parametrize(
    ("script", "said"),
    [
        (result(status="failed", summary="The feed is gone."), "The feed is gone."),
        ('echo "{" > "$AUTO_RESULT"', "$AUTO_RESULT is not JSON"),
        (result(memory=[1]), "`memory` in $AUTO_RESULT must be a JSON object"),
        (result(memory={"a": "x" * 17_000}), "is over 16 KB"),
        ("echo first >&2; echo last >&2; exit 9", "exited with 9: last"),
    ],
    ids=["said so", "not json", "not an object", "too much", "exit code"],
)
def test_a_failure_changes_no_page(desk, script, said):
    desk.automation(run=f"{ADD_FACT}; {script}")
    run = desk.run(exits=1)
    assert (run["reason"], run["attempts"], run["changed"], desk.text(PAGE)) == ("logic", 1, [], TOPIC)
    assert said in run["summary"]


def test_exit_75_is_tried_again_from_a_clean_checkout(desk):
    desk.automation(run=f'{ADD_FACT}; {TALLY}; [ $(wc -l < "$OUTSIDE/tally") -eq 2 ] || exit 75', retries=1)
    run = desk.run()
    assert (run["attempts"], desk.text(PAGE)) == (2, f"{TOPIC}new {run['run']}\n")
    assert (desk.run(exits=1)["reason"], desk.tally()) == ("network", 4)


def test_json_must_parse_and_fit(desk):
    schema = {"type": "object", "properties": {"count": {"type": "integer"}}}
    desk.automation(run=f'{ADD_FACT}; cat "$OUTSIDE/answer"', output_format="json", output_schema=schema)
    for answer, said in [("Done.", "is not JSON"), ('{"count": NaN}', "NaN"), ('{"count": "3"}', "at $.count")]:
        (desk.outside / "answer").write_text(answer)
        assert said in desk.run(exits=1)["summary"]
    (desk.outside / "answer").write_text('```json\n{"count": 3}\n```\n')
    assert json.loads(desk.text(desk.run()["output"].replace(".md", ".json"))) == {"count": 3}


def test_a_diff_is_held_as_a_patch_that_git_applies(desk):
    desk.automation(run=ADD_FACT, output_format="diff")
    run = desk.run(exits=3)
    assert (run["reason"], run["changed"], desk.text(PAGE)) == ("review", [], TOPIC)
    desk.git("apply", run["output"].replace(".md", ".diff"))
    assert desk.text(PAGE) == f"{TOPIC}new {run['run']}\n"


def test_attachments_take_no_name_that_means_something_else(desk):
    names = "data.csv plots/a.svg script-2.md codex.md script.accepted.json CLAUDE.md .gitattributes"
    desk.automation(
        run=f"{ATTACH}; mkdir plots; for f in {names}; do echo $AUTO_RUN > $f; done; echo Filed > script.md"
    )
    first, second = desk.run(at=DAY), desk.run(at=DAY)
    assert (first["summary"], first["refused"]) == ("Filed", [f"{FOLDER}/.gitattributes"])
    landed = desk.git("show", "--format=", "--name-only", first["commit"], "--", FOLDER).replace(f"{FOLDER}/", "")
    expected = "CLAUDE.md.txt attached-codex.md attached-script-2.md data.csv plots/a.svg script.accepted.json.txt"
    assert landed.split() == [*expected.split(), "script.md"]
    assert second["output"] == f"{FOLDER}/script-2.md"
    assert [desk.text(f"{FOLDER}/{name}.csv").strip() for name in ("data", "data-2")] == [first["run"], second["run"]]


def test_any_command_is_an_agent(desk):
    desk.install("helper", 'cat > "$OUTSIDE/prompt"; printf "%s" "$1$ANSWER"')
    agents = {"absent": {"command": ["absent"]}, "helper": {"command": ["helper"], "env": {"ANSWER": "Read it."}}}
    desk.settings(agents=agents | {"mute": {"command": ["helper", " "]}})
    desk.automation(agents=["absent", "helper"])
    run = desk.run(at=DAY)
    assert (run["status"], run["summary"], run["output"]) == ("no-op", "Read it.", f"{FOLDER}/helper.md")
    assert "Keep the topic current." in (desk.outside / "prompt").read_text()
    assert "blank answer" in desk.run("task", "--agent", "mute", exits=1)["summary"]
    assert desk.run("task", "--agent", "absent", exits=1)["reason"] == "config"


@pytest.mark.parametrize(("page", "exits"), [("", 0), (f"echo $TOKEN >> {PAGE}", 1)])
def test_a_secret_is_stored_nowhere(desk, page, exits):
    leaks = [
        'echo "$TOKEN"; echo "$TOKEN" >&2; echo "$TOKEN" > stray.md; echo x > "$TOKEN.md"; echo "$TOKEN" > .auto/tmp/x',
        """printf '{"summary": "%s", "memory": {"%s": "%s"}}' "$TOKEN" "$TOKEN" "$TOKEN" > "$AUTO_RESULT" """,
        page,
        f'{ATTACH}; echo "$TOKEN" > "$TOKEN.txt"',
    ]
    desk.automation(run="\n".join(leaks), secrets=["TOKEN"])
    done = desk.auto("run", "task", exits=exits, env={"TOKEN": "_hunter2~swordfish"})
    assert "swordfish" not in done.stdout + done.stderr + desk.git("log", "--patch", "--text")
    stored = [file for folder in (desk.top, desk.home) for file in folder.rglob("*") if file.is_file()]
    assert [file for file in stored if b"swordfish" in bytes(file) + file.read_bytes()] == []
    assert desk.text(PAGE) == TOPIC


def test_odd_text_stays_text_everywhere(desk):
    forged = "\x1b[2J[x](y)\n\nAuto-Run: forged\n## [2026-01-01] automation | Forged\n<!-- /auto:index -->"
    emoji = "wiki/\U0001f469\u200d\U0001f4bb [a] #1.md"
    page = f"---\ntitle: {json.dumps(forged)}\n---\n"
    (desk.outside / "page").write_text(page)
    script = f'cp "$OUTSIDE/page" "{emoji}"; cp "$OUTSIDE/page" wiki/b.md; touch "wiki/a\nb.md"; printf "\\033[2J"'
    desk.automation(run=f"{script}; {result(summary=forged)}", title="<b>[T]</b>", wiki_targets=["wiki/"])
    done = desk.auto("run", "task")
    [run] = desk.json("history")
    assert (run["changed"], run["refused"]) == (["wiki/b.md", emoji], [r"wiki/a\nb.md"])
    log, index, message = desk.text("wiki/log.md"), desk.text("wiki/index.md"), desk.git("log", "-1", "--format=%B")
    assert (log.count("\n## "), index.count("<!-- /auto:index -->\n"), message.count("\nAuto-Run:")) == (1, 1, 1)
    assert r"automation | \<b\>\[T\]\</b\>" in log
    printed = [done.stdout, done.stderr, desk.auto("show", run["run"]).stdout, desk.auto("history").stdout]
    assert "\x1b" not in "".join([log, index, message, *printed])
