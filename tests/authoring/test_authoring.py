"""`new`, `list`, `validate`, `schema`, `prompt` and `index`."""

import json

from support import ADD_FACT, PAGE


def test_new_writes_a_contract_that_says_what_was_asked(desk):
    asked = ("--title", "No: #1", "--schedule", "weekdays 8am", "--agent", "claude", "--target", "wiki/*.md")
    assert desk.json("new", "watch.md", *asked) == {"slug": "watch", "path": "automations/watch.md"}
    [listed] = desk.json("list")
    assert (listed["title"], listed["agents"], listed["wiki_targets"]) == ("No: #1", ["claude-code"], ["wiki/*.md"])
    for args, said in [
        (["watch"], "exists already"),
        (["Release Watch"], "as in release-watch"),
        (["a", "--schedule", "dayly"], "automations/a.md was not written.\nschedule: "),
        (["a", "--agent", "nobody"], "no agent 'nobody'"),
    ]:
        assert said in desk.auto("new", *args, exits=2).stderr
    assert desk.uncommitted() == ["?? automations/watch.md"]


def test_a_new_automation_is_listed_for_agents_but_not_in_a_persons_own_guide(desk):
    desk.auto("init")
    desk.auto("new", "watch", "--schedule", "daily")
    assert "automations/watch.md" in desk.text("AGENTS.md") and "unlisted" not in desk.auto("audit", exits=None).stdout
    desk.put("AGENTS.md", "# Mine\n")
    desk.auto("new", "other", "--schedule", "daily")
    assert desk.text("AGENTS.md") == "# Mine\n"


def test_a_broken_contract_is_explained_and_stops_no_other(desk):
    desk.automation(run=ADD_FACT)
    desk.put("automations/bad.md", "---\nshedule: daily\nwiki_targets: ../x.md\n---\nTask\n")
    desk.put("automations/README.md", "Not a contract")
    desk.put("automations/_draft.md", "Not a contract")
    (desk.root / "automations/gone.md").symlink_to("nowhere")
    found = desk.json("validate", exits=2)
    places = [(problem["file"], problem["line"]) for problem in found["problems"] if problem["fix"]]
    assert places == [("automations/bad.md", 2), ("automations/bad.md", 3), ("automations/gone.md", None)]
    assert "See `auto validate bad`" in desk.auto("list").stdout
    assert "automations/bad.md:2" in desk.json("run", "bad", exits=2)["error"]
    assert "Did you mean task?" in desk.auto("run", "tsak", exits=2).stderr
    assert desk.run("./automations/task.md")["status"] == "promoted"


def test_bad_settings_or_state_stop_a_run_before_it_starts(desk):
    desk.automation(run='touch "$OUTSIDE/ran"')
    for path, content, said in [
        ("auto.yaml", "timezone: Mars/Olympus\n", "auto.yaml:1"),
        ("auto.yml", "", "Rename it to auto.yaml"),
        ("state.json", "{", "state.json is damaged"),
        ("wiki/log.md", "# Log\n".encode("utf-16"), "wiki/log.md is saved as UTF-16"),
    ]:
        desk.put(path, content)
        error = desk.auto("run", "task", exits=2).stderr
        assert said in error
        assert "Fix: " in error
        (desk.root / path).unlink()
    assert not (desk.outside / "ran").exists()


def test_the_schemas_are_printed(desk):
    assert "wiki_targets" in json.loads(desk.auto("schema").stdout)["properties"]
    assert "after_wiki_change" in desk.json("schema", "--settings")["properties"]


def test_the_prompt_has_its_parts_in_order(desk):
    for path, content in {
        "AGENTS.md": "STANDING",
        "wiki/HEARTBEAT.md": "HEARTBEAT-TEXT",
        "wiki/my style.md": "LINKED [further](far.md)\n```\n",
        "wiki/far.md": "INDIRECT",
        "wiki/deep/Glossary.md": "WIKILINKED",
        "notes/a.txt": "BACKTICKED",
        "notes/big.txt": "HUGE" * 20_000,
        "README.md": "ANOTHER-README",
        "automations/README.md": "NEAREST",
        ".gitignore": ".env",
        ".env": "IGNORED",
        "../outside/file": "ELSEWHERE",
    }.items():
        desk.put(path, content)
    (desk.root / "loop").symlink_to("loop")
    links = "[s](../wiki/my%20style.md#top) [r](README.md) [[glossary|g]] `notes/a.txt` `notes/big.txt`"
    desk.automation(body=f"BODY {links} `.env` `../outside/file` `.git/config` `loop` `{'長' * 100}`", sources="a, b")
    prompt = desk.json("prompt", "task")["prompt"]
    parts = ["STANDING", "HEARTBEAT-TEXT", "BODY", "LINKED", "NEAREST", "BACKTICKED", "WIKILINKED", "# This run"]
    assert sorted(parts, key=prompt.index) == parts
    assert "# Referenced file: notes/big.txt" in prompt
    assert f"`{PAGE}`" in prompt.partition("# Rules")[2]
    left_out = ("INDIRECT", "HUGE", "IGNORED", "ELSEWHERE", "ANOTHER-README", "[core]")
    assert [word for word in left_out if word in prompt] == []


def test_the_index_lists_what_the_curated_part_does_not(desk):
    curated = "# Mine\r\n\r\n[[topic]]\r\n"
    desk.put("wiki/_index.md", curated)
    desk.put("wiki/tools/a (1).md", "---\ntitle: A [1]\nsummary: The first\n---\n")
    desk.put("wiki/broken.md", "---\ntitle: [\n---\n")
    desk.put("CLAUDE.md", "Mine.\n")
    (desk.root / "AGENTS.md").symlink_to("CLAUDE.md")
    desk.automation(run="true", schedule="daily")
    desk.put("wiki/draft.md", "# Draft\n")

    assert desk.json("index")["changed"] == ["wiki/_index.md", "CLAUDE.md"]
    block = "\n## Pages\n\n- [broken](broken.md)\n\n## tools\n\n- [A \\[1\\]](tools/a%20%281%29.md): The first\n\n"
    expected = f"\n<!-- auto:index -->\n{block}<!-- /auto:index -->\n"
    assert desk.text("wiki/_index.md") == curated + expected.replace("\n", "\r\n")
    assert desk.text("CLAUDE.md").startswith("Mine.\n\n<!-- auto:automations -->\n- [task](automations/task.md): Task")
    assert desk.uncommitted() == ["?? wiki/draft.md"]
    assert desk.json("index") == {"changed": [], "commit": None}

    desk.settings(index_limit=2)
    desk.auto("index")
    assert "- Pages: 2 pages\r\n- tools: 1 page\r\n" in desk.text("wiki/_index.md")


def test_the_list_of_automations_does_not_commit_a_draft(desk):
    desk.put("AGENTS.md", "Mine.\n")
    desk.commit()
    desk.automation("draft", commit=False)
    desk.auto("index")
    assert "[draft]" in desk.text("AGENTS.md")
    assert desk.git("show", "HEAD:AGENTS.md") == "Mine.\n"


def test_an_ignored_guide_is_never_committed(desk):
    desk.put(".gitignore", "AGENTS.md\n")
    desk.automation()
    desk.auto("index")
    assert desk.git("ls-files", "AGENTS.md") == ""


def test_a_page_with_a_wide_space_in_its_name_has_its_title(desk):
    desk.put("wiki/a\u3000b.md", "# Its title\n")
    desk.commit()
    desk.auto("index")
    assert "[Its title]" in desk.text("wiki/index.md")


def test_approving_a_contract_that_was_written_by_hand_lists_it_and_leaves_no_edit(desk):
    desk.auto("init")
    desk.commit()
    desk.automation("hand", run="true", schedule="daily")
    desk.auto("approve", "hand", "--yes")
    assert "automations/hand.md" in desk.text("AGENTS.md") and desk.uncommitted() == []
