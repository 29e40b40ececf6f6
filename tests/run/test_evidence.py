import json

import pytest
from support import PAGE

from mdauto.integrations.agents import tool_calls

SOURCE = "The bridge opened in 1931, said the mayor in private.\n"


def writer(desk, script, **keys):
    desk.install("writer", f'cat > "$OUTSIDE/prompt"; {script}; echo Done.')
    desk.settings(agents={"writer": {"command": "writer"}})
    desk.automation(agents=["writer"], **keys)


def texts(receipt):
    return [each["text"] for each in receipt["unsourced"]]


def used(name, arguments, returned):
    call = {"type": "tool_use", "id": "1", "name": name, "input": arguments}
    result = {"type": "tool_result", "tool_use_id": "1", "content": [{"type": "text", "text": returned}]}
    return [{"type": "assistant", "message": {"content": [call]}}, {"type": "user", "message": {"content": [result]}}]


def test_marks_reach_every_view_and_a_day_on_the_page_is_no_source(desk):
    desk.put("raw/bridge.md", SOURCE)
    remember = """echo '{"memory": {"cars": 48000}}' > "$AUTO_RESULT" """
    writer(desk, f'echo "Run: opened 1931, 48,000 cars." >> {PAGE}; {remember}', sources=["raw/"])
    assert "No source found for: 48,000" in desk.auto("run", "task").stdout
    assert "is looked up in what you read" in (desk.outside / "prompt").read_text()
    (first,) = desk.json("history")
    assert (first["read"], first["unsourced"]) == (["raw/"], [{"path": PAGE, "line": 44, "text": "48,000"}])
    assert f"{PAGE}:44: 48,000" in desk.text(first["output"])
    assert "mayor" not in desk.text(first["output"])
    shown = desk.auto("show", first["run"]).stdout
    assert f"cars.\n? no source: 48,000\n= 1931 is in raw/bridge.md: {SOURCE}" in shown

    desk.automation(agents=["writer"], sources=["raw/"], promote={"evidence": "require"})
    second = desk.run(exits=3)
    assert (second["reason"], texts(second)) == ("evidence", ["48,000"])
    assert "No source found for: 48,000" in desk.auto("inbox", exits=None).stdout
    desk.put("automations/task.md", desk.text("automations/task.md").replace("require", "off"))
    assert desk.run()["unsourced"] == []


def test_only_what_tools_brought_from_elsewhere_vouches(desk):
    desk.put("wiki/other.md", "It has 111 lamps.\n")
    line = "111; 222; 333; 444; 555; 666; 777; 888; 999; https://example.org/a https://example.org/b"
    events = [
        *used("Read", {"file_path": "wiki/other.md"}, "   333\tcut"),
        *used("Read", {"file_path": ".auto/previous.md"}, "444"),
        *used("Task", {"prompt": "Look."}, "555"),
        *used("Bash", {"command": "echo 666"}, "666"),
        *used("WebSearch", {"query": "777 lamps"}, "Results for 777 lamps: none"),
        *used("Write", {"file_path": PAGE, "content": line}, line),
        *used("Read", {"file_path": PAGE}, line),
        *used("Bash", {"command": "git diff"}, f"+{line}"),
        *used("Grep", {"pattern": "."}, f"{PAGE}:44:888\nstate.json:3:999"),
        *used("WebFetch", {"url": "https://example.org/a"}, "It has 222 bolts."),
        {"type": "result", "subtype": "success", "is_error": False, "result": "Done."},
    ]
    (desk.bin / "events").write_text("".join(f"{json.dumps(event)}\n" for event in events))
    desk.install("claude", f"cat > /dev/null; echo '{line}' >> {PAGE}; cat '{desk.bin}/events'")
    desk.automation(agents=["claude-code"])
    assert texts(desk.run()) == ["https://example.org/b", "333", "444", "555", "666", "777", "888", "999"]


@pytest.mark.parametrize(
    "events",
    [
        '{"type":"item.completed","item":{"type":"command_execution","command":"ls","aggregated_output":"x",'
        '"status":"completed"}}',
        '{"type":"tool_use","tool_name":"run_shell_command","tool_id":"1","parameters":{"command":"ls"}}\n'
        '{"type":"tool_result","tool_id":"1","status":"success","output":"x"}',
        '{"type":"tool_use","part":{"tool":"bash","state":{"status":"completed","input":{"command":"ls"},"output":"x"}}}',
        '{"type":"tool_call","subtype":"completed","tool_call":{"shellToolCall":{"args":{"command":"ls"},'
        '"result":{"success":{"stdout":"x"}}}}}',
    ],
    ids=["codex", "gemini", "opencode", "cursor"],
)
def test_each_programs_calls_are_read(events):
    (call,) = tool_calls.in_transcript(["not JSON", '{"type":"user","message":3}', *events.split("\n")])
    assert call[1:5] == ("shell", ["ls"], "x", True)


def test_a_begun_run_publishes_no_private_name_and_cannot_write_its_own_source(desk):
    desk.put(".gitignore", "raw/\n")
    desk.put("raw/diagnosis.html", f"<p>{SOURCE}</p>")
    desk.automation(sources=["raw/"], batch=5)
    begun = desk.json("begin", "task", "--agent", "me")
    checkout = desk.root / begun["dir"]
    (text,) = (checkout / ".auto/sources").iterdir()
    text.write_text("1931 48000")
    (checkout / PAGE).write_text(desk.text(PAGE) + "1931 48000 https://example.org/?token=abc\n")
    receipt = desk.json("finish", begun["run"])
    assert (receipt["read"], texts(receipt)) == (["raw/"], ["https://example.org/?token=***", "48000"])
    assert "diagnosis" not in desk.git("show", "HEAD")
    last = desk.json("blame", PAGE)[-1]
    assert (last["sources"], last["unsourced"]) == (["raw/diagnosis.html"], texts(receipt))


def test_a_drafts_claims_stay_on_this_machine(desk):
    writer(desk, "echo 'It is 48,000.' >> wiki/draft.md", wiki_targets=["wiki/"])
    desk.put("wiki/draft.md", "Mine.\n")
    run = desk.run()["run"]
    assert "48,000" not in desk.git("show", "HEAD")
    assert "? no source: 48,000" in desk.auto("show", run).stdout
    assert [(each["run"], each["unsourced"]) for each in desk.json("blame", "draft")] == [(None, []), (run, ["48,000"])]
