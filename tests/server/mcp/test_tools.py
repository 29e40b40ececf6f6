"""The official client, over stdio."""

import asyncio
import json
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters
from support import ADD_FACT, AUTO, GATE, PAGE, TALLY, TOPIC, until


def drive(desk, conversation):
    async def connected():
        server = StdioServerParameters(command=AUTO, args=["-C", str(desk.root), "mcp"], env=desk.env)
        async with Client(server) as client:
            return await conversation(client)

    return asyncio.run(connected())


@pytest.mark.slow
def test_the_official_client_drives_every_tool(desk, approve):
    desk.automation(run=f"{TALLY}; {GATE}; {ADD_FACT}; seq 20000")
    desk.settings(after_wiki_change=["echo noise"])
    approve()
    text = f"---\nwiki_targets: [{PAGE}]\n---\nKeep the topic current.\n"

    async def conversation(client):
        answered = set()

        async def call(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert not result.is_error, result.content
            answered.add(tool)
            return result.structured_content

        async def refusal(tool, **arguments):
            result = await client.call_tool(tool, arguments)
            assert result.is_error
            return result.content[0].text

        misspelt = await refusal("run_automation", slug="task", dryrun=True, wait_seconds=0)
        assert "no argument dryrun. It takes slug, idempotency_key, dry_run, wait_seconds." in misspelt
        assert "no argument name. It takes slug." in await refusal("get_automation", name="task")
        assert "no argument slug. It takes none." in await refusal("audit", slug="task")

        going = await call("run_automation", slug="task", idempotency_key="once", wait_seconds=0)
        again = await call("run_automation", slug="task", idempotency_key="once", wait_seconds=0)
        assert (going["status"], again["run"]) == ("running", going["run"])
        desk.open_gate()
        landed = await call("get_run", run=going["run"], wait_seconds=50)
        assert (landed["status"], desk.tally(), "[Cut here." in landed["report"]) == ("promoted", 1, True)

        assert "schedule" in await refusal("create_automation", slug="mine", text="---\nshedule: daily\n---\nDo.\n")
        assert (await call("create_automation", slug="mine", text=text))["approved"] is False
        assert "not approved" in await refusal("run_automation", slug="mine", dry_run=True)
        assert "not approved" in await refusal("begin_run", slug="mine", agent="codex")
        approve("mine")
        begun = await call("begin_run", slug="mine", agent="codex")
        assert "Keep the topic current." in begun["prompt"]
        Path(begun["dir"], PAGE).write_text(f"{TOPIC}by hand\n")
        finished = await call("finish_run", run=begun["run"], report="Rewrote the end.")
        assert (finished["status"], finished["report"]) == ("promoted", "Rewrote the end.")
        assert desk.text(PAGE) == f"{TOPIC}by hand\n"
        assert [each["run"] for each in (await call("list_runs", grep="the END"))["runs"]] == [begun["run"]]
        for name in ("mine", finished["commit"]):
            assert (await call("get_run", run=name))["report"] == "Rewrote the end."
        blamed = await call("blame", page=PAGE, first_line=44)
        assert [(each["text"], each["run"]) for each in blamed["lines"]] == [("by hand", begun["run"])]
        assert "has ended" in await refusal("finish_run", run=begun["run"])
        await call("undo_run", run=begun["run"], reason="Too soon.")
        assert "by hand" not in desk.text(PAGE)
        held = await call("begin_run", slug="mine", agent="codex")
        Path(held["dir"], PAGE).write_text("")
        assert (await call("finish_run", run=held["run"], report="Emptied it."))["status"] == "held"
        assert (await call("reject_run", run=held["run"], reason="Keep it."))["decision"] == "rejected"

        digest = (await call("get_automation", slug="mine"))["digest"]
        assert (await call("update_automation", slug="mine", text=f"{text}More.\n", digest=digest))["approved"] is False
        assert "has changed" in await refusal("update_automation", slug="mine", text=text, digest=digest)
        assert "not approved" in await refusal("begin_run", slug="mine", agent="codex")
        assert [each["slug"] for each in (await call("audit"))["automations"]] == ["mine", "task"]

        assert "no automation" in await refusal("delete_automation", slug="../wiki/topic")
        await call("delete_automation", slug="mine")
        assert [each["slug"] for each in (await call("list_automations"))["automations"]] == ["task"]
        assert (desk.root / finished["output"]).exists()

        tools = {tool.name: tool for tool in (await client.list_tools()).tools}
        assert set(tools) == answered
        assert {tool.input_schema["additionalProperties"] for tool in tools.values()} == {False}
        assert tools["delete_automation"].annotations.destructive_hint is True

    drive(desk, conversation)


def test_stdout_has_only_the_protocol_and_a_run_outlives_its_client(desk, approve):
    desk.automation(run=f"echo noise; echo noise >&2; {GATE}; {ADD_FACT}")
    approve()
    server = desk.spawn("mcp")

    def send(**message):
        print(json.dumps({"jsonrpc": "2.0", **message}), file=server.stdin, flush=True)

    client = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}
    send(id=1, method="initialize", params=client)
    assert json.loads(server.stdout.readline())["result"]["serverInfo"]["name"] == "mdauto"
    send(method="notifications/initialized")
    send(id=2, method="tools/call", params={"name": "run_automation", "arguments": {"slug": "task", "wait_seconds": 0}})
    run = json.loads(server.stdout.readline())["result"]["structuredContent"]["run"]
    desk.await_gate()
    assert desk.wait(server).stdout == ""
    desk.open_gate()
    until(lambda: f"new {run}" in desk.text(PAGE))
