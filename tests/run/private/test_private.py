"""Each test looks for the private words in every object of a repository."""

import json
import subprocess

import pytest
from run.agents.fakes import SESSION, Fake, printing
from support import ADD_FACT, GATE, PAGE, TOPIC
from workspace.sync.fleet import Fleet

from mdauto.run import pipeline
from mdauto.run.request import Observer, RunRequest
from mdauto.workspace.workspace import Workspace

DIARY = "wiki/quokka.md"
SECRET = "I will hand the quokka my notice on Friday\n"
KEPT = "Some other thoughts about gardening, marmalade, umbrellas, bicycles and accordions remain here."
QUOTE = f"cat {DIARY}"


def leaks(desk, git_dir=None):
    asked = ["git", "--git-dir", git_dir or desk.top / ".git", "cat-file", "--batch-all-objects", "--batch"]
    return b"quokka" in subprocess.run(asked, capture_output=True, check=True).stdout.lower()


def script(desk, text, slug="task", **keys):
    """The script lies outside the repository, which so has none of its words."""
    desk.install(slug, text)
    desk.automation(slug, run=slug, **{"wiki_targets": ["wiki/"], "retries": 0} | keys)


def test_a_bare_receipt_has_nothing_private_and_this_machine_has_all(desk):
    result = (
        """printf '{"summary": "%s", "metrics": {"quokka": 1}, "memory": {"a": "%s"}}' "$s" "$s" > "$AUTO_RESULT" """
    )
    attach = f'cp {DIARY} "outputs/$AUTO_DATE/task/quokka.txt"; : > quokka.txt'
    script(desk, f"s=$({QUOTE}); echo $s; {result}; {attach}; echo More. >> {DIARY}")
    script(desk, f"head -1 {DIARY} >&2; exit 1", "fails")
    desk.install("asks", f"{QUOTE} >&2; exit 2")
    script(desk, "true", "when", when={"command": "asks"}, schedule="hourly")
    desk.put(DIARY, SECRET)

    run = desk.run()
    assert (run["status"], run["bare"], run["changed"], run["metrics"]) == ("promoted", True, [DIARY], {"quokka": 1})
    shown = desk.json("show", run["run"])
    assert SECRET.strip() in shown["report"] and "drafts: public" in shown["notes"]
    assert desk.json("history")[0]["summary"] == SECRET.strip()
    assert (desk.top / ".git/auto/runs" / run["run"] / "attached/quokka.txt").read_text() == SECRET
    assert "quokka" in desk.run("fails", exits=1)["summary"]
    assert desk.run("when", "--due", exits=1, env={"AUTO_TRUST": "committed"})["bare"]
    desk.auto("undo", run["run"])
    assert desk.text(DIARY) == SECRET
    desk.auto("rebuild")
    assert not leaks(desk)


def test_the_next_run_gets_the_local_copy_and_does_not_publish_it(desk, make_desk):
    script(desk, f"""{QUOTE}; printf '{{"memory": {{"a": "%s"}}}}' "$({QUOTE})" > "$AUTO_RESULT" """)
    desk.put(DIARY, SECRET)
    desk.run(at="2026-03-02T10:00")
    (desk.root / DIARY).unlink()

    desk.install("task", "cat .auto/previous.md")
    assert desk.run(at="2026-03-03T10:00")["summary"] == SECRET.strip()
    desk.install("task", 'cp "$AUTO_CONTEXT" .auto/seen; grep -c quokka .auto/seen; echo Fine.')
    assert not desk.run(at="2026-03-04T10:00")["bare"]
    desk.auto("prune", "--older-than", "1d", at="2026-04-01T10:00")
    assert desk.run(at="2026-04-01T11:00")["summary"] == "1"
    assert not leaks(desk)

    other = make_desk(commit=False)
    other.git("clone", "--quiet", str(desk.top), str(other.top / "clone"))
    other.install("task", 'grep -c quokka "$AUTO_CONTEXT"; true')
    there = other.run(cwd=other.top / "clone", at="2026-04-02T10:00")
    assert there["summary"] == "0"
    assert "the last that was committed" in (other.top / "clone" / there["output"]).read_text()


def test_a_hold_ends_when_the_text_is_committed_or_the_run_is_accepted(desk):
    script(desk, f"tr a-z A-Z < {DIARY} >> {PAGE}")
    desk.put(DIARY, SECRET)
    held = desk.auto("run", "task", exits=None)
    assert "held (private)" in held.stdout and "drafts: public" in held.stdout
    desk.auto("tick")
    assert not leaks(desk) and desk.text(PAGE) == TOPIC
    desk.commit()
    desk.auto("tick")
    assert desk.text(PAGE) == TOPIC + SECRET.upper()

    desk.put(DIARY, "Now I think of staying for another whole year\n")
    desk.auto("accept", desk.run(exits=None)["run"])
    assert "ANOTHER WHOLE YEAR" in desk.git("show", f"HEAD:{PAGE}")


def test_a_conflict_that_clears_does_not_publish_and_nor_does_a_killed_runner(desk):
    script(desk, f"{QUOTE} | tee -a {PAGE}; sed -i.bak s/fact.3$/edited/ {PAGE}; rm {PAGE}.bak; {GATE}")
    script(desk, f"{QUOTE} | tee -a {PAGE}", "checked", promote={"check": GATE})
    desk.put(DIARY, SECRET)
    process = desk.spawn("run", "task", "--json")
    desk.await_gate()
    desk.put(PAGE, TOPIC.replace("fact 3\n", "mine\n"))
    desk.open_gate()
    assert json.loads(desk.wait(process, None).stdout)["reason"] == "private"
    desk.put(PAGE, TOPIC)

    for name in ("at-gate", "gate-open"):
        (desk.outside / name).unlink()
    process = desk.spawn("run", "checked")
    desk.await_gate()
    process.kill()
    process.wait()
    desk.auto("tick")
    assert [run["reason"] for run in desk.json("history")] == ["check", "private"]
    assert not leaks(desk)


def test_a_draft_line_that_is_moved_in_other_words_is_held(desk):
    script(desk, f"echo {KEPT} > {DIARY}; echo 'Leaving the quokka soon' >> {PAGE}")
    desk.put(DIARY, f"{KEPT}\n{SECRET}")
    assert desk.run(exits=None)["reason"] == "private"
    assert not leaks(desk)


@pytest.mark.parametrize(
    ("keys", "settings", "is_private"),
    [
        ({"sources": ["./wiki"]}, {}, False),
        ({"triggers": [{"files": "wiki/q*.md"}]}, {}, False),
        ({}, {"drafts": "public"}, False),
        ({"drafts": "private", "sources": ["wiki/other.md"]}, {"drafts": "public"}, True),
    ],
)
def test_consent(desk, keys, settings, is_private):
    desk.settings(**settings)
    script(desk, f"{QUOTE} | tee -a {PAGE}", **keys)
    desk.put(DIARY, SECRET)
    assert desk.run(exits=None)["bare"] == is_private != leaks(desk)


def test_a_drafts_text_that_is_committed_elsewhere_or_is_a_script_is_not_private(desk):
    desk.put("wiki/Old.md", SECRET.upper())
    script(desk, f"{QUOTE} scripts/new.sh | tee -a {PAGE}")
    (desk.root / "wiki/Old.md").rename(desk.root / DIARY)
    desk.put("scripts/new.sh", "one two three four five six seven\n")
    run = desk.run()
    assert (run["status"], run["bare"]) == ("promoted", False)


def test_an_unconfined_run_does_not_publish_an_ignored_file(desk):
    desk.put(".gitignore", "own/\n")
    script(desk, f"cat '{desk.root}/own/a.md'", sandbox=False, drafts="public")
    desk.put("own/a.md", SECRET)
    assert desk.run()["summary"] == SECRET.strip()
    assert not leaks(desk)


def test_what_an_agent_read_counts_unless_it_changed_that_page(desk):
    claude = Fake(desk, "claude-code")
    call = {"type": "tool_use", "id": "1", "name": "Read", "input": {"file_path": f"/checkout/{DIARY}"}}
    reads = printing([*claude.stream.start(SESSION), {"type": "assistant", "message": {"content": [call]}}])
    desk.automation(agents=["claude-code"], wiki_targets=["wiki/"])
    desk.put(DIARY, SECRET)
    claude.will(claude.works(f"{reads}; {ADD_FACT}", "They mean to leave the Quokka, it seems."))
    assert desk.run(exits=None)["reason"] == "private"
    claude.will(claude.works("cat .auto/previous.md > outputs/$AUTO_DATE/task/last.txt", session="other"))
    assert desk.run()["bare"]
    assert not leaks(desk)
    claude.will(claude.works(f"{reads}; {ADD_FACT}; echo Noted. >> {DIARY}", session="third"))
    run = desk.run()
    assert (run["status"], run["bare"]) == ("promoted", False)


@pytest.mark.parametrize(("found", "status"), [(f"{DIARY}:1:{SECRET}", "held"), (DIARY, "promoted")])
def test_what_a_search_showed_an_agent_counts_as_read(desk, found, status):
    claude = Fake(desk, "claude-code")
    call = {"type": "tool_use", "id": "1", "name": "Grep", "input": {"pattern": "the", "path": "wiki"}}
    result = {"type": "tool_result", "tool_use_id": "1", "content": found}
    events = [{"type": who, "message": {"content": [said]}} for who, said in (("assistant", call), ("user", result))]
    desk.automation(agents=["claude-code"], wiki_targets=["wiki/"])
    desk.put(DIARY, SECRET)
    claude.will(claude.works(f"{printing([*claude.stream.start(SESSION), *events])}; {ADD_FACT}", "In other words."))
    run = desk.run(exits=None)
    assert (run["status"], run["bare"]) == (status, status == "held")


def test_an_unpushed_commit_is_private_also_when_the_run_lands_again(make_desk, tmp_path):
    fleet = Fleet(make_desk, tmp_path / "remote.git")
    desk = fleet.first
    script(desk, "git log -1 --format=%s", "log")
    script(desk, f"{QUOTE} >> {PAGE}")
    fleet.clone()
    desk.put(DIARY, SECRET)
    desk.commit("Think about the quokka")
    assert desk.run("log")["summary"] == "Think about the quokka"
    held = desk.run(exits=None)
    desk.auto("tick")
    assert held["reason"] == "private" and held["run"] in fleet.runs()
    assert not leaks(desk, fleet.remote)
    desk.git("push", "--quiet")
    desk.auto("tick")
    desk.auto("sync")
    assert fleet.text(PAGE).endswith(SECRET)


def test_a_messages_run_stays_local_until_it_is_accepted(desk):
    script(desk, f"""echo About quokka | tee -a {PAGE}; echo '{{"memory": {{"of": "quokka"}}}}' > "$AUTO_RESULT" """)
    event = {"id": "1", "kind": "message", "name": "mail", "fields": {"body": SECRET}}
    with pytest.MonkeyPatch.context() as patch:
        for name, value in desk.env.items():
            patch.setenv(name, value)
        run = pipeline.run(Workspace(desk.root), RunRequest("task", events=(event,), outside_text=True), Observer())
    assert (run.reason, run.summary) == ("review", "About quokka")
    assert not leaks(desk)
    desk.auto("accept", run.run)
    desk.auto("rebuild")
    assert desk.state()["memory"] == {"of": "quokka"}
    (desk.top / ".git/auto/runs" / run.run / "kept.json").unlink()
    assert desk.json("show", run.run)["report"] == "About quokka"


def test_what_a_run_adds_to_the_log_is_screened_too(desk):
    desk.automation("first", run="true")
    desk.run("first")
    script(desk, f"{QUOTE} >> wiki/log.md; echo More. >> {DIARY}")
    desk.put(DIARY, SECRET)
    assert desk.run()["bare"]
    assert not leaks(desk)


def test_wiki_health_names_no_link_or_page_that_is_not_pushed(make_desk, tmp_path):
    fleet = Fleet(make_desk, tmp_path / "remote.git")
    desk = fleet.first
    desk.put("automations/health.md", "---\nuses: wiki-health\nwiki_targets: [wiki/health.md]\n---\n")
    desk.put("wiki/plan.md", "[[Gone]]\n")
    desk.commit()
    fleet.clone()
    desk.put("wiki/quokka.md", "")
    desk.put("wiki/plan.md", "[[Gone]] [[A quokka]]\n")
    desk.commit()
    desk.put("wiki/plan.md", "[[Gone]] [[A quokka]] [[Two quokkas]]\n")
    assert desk.run("health")["metrics"]["broken_links"] == 3
    assert "Gone" in fleet.text("wiki/health.md") and not leaks(desk, fleet.remote)
