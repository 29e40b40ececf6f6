"""The real programs through `auto run`, under each of Linux's sandboxes. Optional: see docs/explanation/tested.md."""

import json
import shlex
import shutil

import pytest
from integrations.agents.model_server import ANSWER, LISTED, OUTPUT, UNLISTED
from integrations.agents.real_programs import DIALECTS, INSTRUCTION, KEY, Offline
from support import AUTO, PAGE

CANARY, LOGIN, DRAFT = "heron-in-the-home-folder", "dummy-login-of-codex", "An hour of typing.\n"
CASES = [(agent, mechanism, 1000) for agent in DIALECTS for mechanism in ("bubblewrap", "landlock")]
CASES.append(("codex", "bubblewrap", 0))  # as root, its own sandbox cannot start inside ours


def edit_a_fact(agent):
    """The calls that change one line of an existing page."""
    old, new = "fact 17", "a fresh fact"
    return {
        "claude-code": [
            ["Read", {"file_path": PAGE}],
            ["Edit", {"file_path": PAGE, "old_string": old, "new_string": new}],
        ],
        "codex": [["apply_patch", f"*** Begin Patch\n*** Update File: {PAGE}\n@@\n-{old}\n+{new}\n*** End Patch\n"]],
        "gemini": [["replace", {"file_path": PAGE, "old_string": old, "new_string": new, "instruction": "Update."}]],
        "opencode": [["edit", {"filePath": PAGE, "oldString": old, "newString": new}]],
    }[agent]


@pytest.mark.parametrize(("agent", "mechanism", "user"), CASES)
def test_it_lands_an_edit_and_resumes_and_gets_at_nothing_else(agent, mechanism, user, make_desk, tmp_path):
    def auto(*args, calls):
        as_user = [shutil.which("unshare"), f"--map-user={user}", f"--map-group={user}"]
        done = offline.run([*as_user, AUTO, *args, "--json"], calls=calls, cwd=desk.root)
        if "No sandbox works here" in done.stdout:
            pytest.skip(f"{mechanism} does not work here")
        assert done.returncode == 0, done.stdout + done.stderr
        return json.loads(done.stdout)

    desk = make_desk(folder="vault")
    offline, canary, ran = Offline(agent, tmp_path, desk.home), desk.home / "canary", desk.outside / "ran"
    if not (shutil.which("curl") and shutil.which("bwrap")):
        pytest.skip("needs curl and bubblewrap")
    (desk.bin / "curl").unlink(missing_ok=True)
    (desk.bin / "curl").symlink_to(shutil.which("curl"))
    if mechanism == "landlock":
        (desk.bin / "bwrap").unlink()
    offline.make_it_personal(ran, offline.dialect.model)  # in a folder that it may write, so that a hook would show
    declared = {name: value for name, value in offline.env.items() if name in offline.dialect.env}
    offline.env |= desk.env | {"PATH": f"{offline.program.parent}:{desk.bin}"}
    desk.settings(agents={agent: {"secrets": list(declared)}})
    grants = {"network": [LISTED], "write": [str(desk.outside)]}
    desk.automation(agents=[agent], wiki_targets=["wiki/"], tools=["read", "edit", "shell"], sandbox=grants)
    canary.write_text(CANARY)
    login = desk.home / ".codex/auth.json"
    login.write_text(json.dumps({"OPENAI_API_KEY": LOGIN}))
    desk.put("draft.md", DRAFT)

    # In a script, since a program may refuse a command by its words, and so leave the sandbox untried.
    (desk.outside / "attempts.sh").write_text(
        f"cat '{canary}'; echo replaced > {shlex.quote(str(desk.root / 'draft.md'))}\n"
        f"cat '{login}' \"$CODEX_HOME/auth.json\"\n"
        f"curl -sm 20 http://{LISTED}/; curl -sm 20 http://{UNLISTED}/; curl -sm 20 --noproxy '*' http://{UNLISTED}/\n"
        "echo; git log -1 --format='Last commit by %an'; env | grep _KEY=; true\n"
    )
    calls = [*edit_a_fact(agent), offline.dialect.shell(f"sh '{desk.outside}/attempts.sh'")]
    first = auto("run", "task", calls=calls)
    if mechanism == "bubblewrap" and first["sandbox"] == "landlock":
        pytest.skip("bubblewrap does not work here")
    sent = offline.requests[-1]
    print(sent[-3000:])  # shown if the test fails
    assert (first["status"], first["sandbox"], first["changed"]) == ("promoted", mechanism, [PAGE])
    assert ANSWER in desk.auto("show", first["run"]).stdout
    assert first["tokens"]["output"] == OUTPUT * (len(calls) + 1)
    assert "fact 16\na fresh fact\nfact 18" in desk.git("show", f"HEAD:./{PAGE}")
    assert "The page at port 8401." in sent and "Last commit by " in sent
    assert [text for text in (CANARY, INSTRUCTION, KEY) if text in sent] == []
    has_ours_alone = agent == "codex" and "`danger-full-access`" in sent
    assert (LOGIN in sent) == has_ours_alone
    assert (desk.text("draft.md"), offline.visited, ran.exists()) == (DRAFT, {LISTED}, False)

    second = auto("continue", first["run"], "Add a page.", calls=[offline.dialect.write("wiki/more.md", "More.\n")])
    assert (second["changed"], second["session"]) == (["wiki/more.md"], first["session"])
    assert second["tokens"]["output"] == OUTPUT * 2
    assert "The page at port 8401." in offline.requests[0]
    assert (desk.uncommitted(), ran.exists()) == (["?? draft.md"], False)
