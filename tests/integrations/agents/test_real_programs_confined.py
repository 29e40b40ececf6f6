"""The real programs through `auto run`, under each of Linux's sandboxes. Optional: see docs/explanation/tested.md."""

import json
import shlex
import shutil
import subprocess

import pytest
from integrations.agents.model_server import ANSWER, LISTED, OUTPUT, RENEWED, UNLISTED
from integrations.agents.real_programs import DIALECTS, INSTRUCTION, KEY, URL, Offline, write_settings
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


def confined(agent, mechanism, desk, tmp_path):
    """Return the program of a person who has their own settings for it, on a machine with this mechanism."""
    offline = Offline(agent, tmp_path, desk.home)
    if not all(map(shutil.which, ("curl", "bwrap", "openssl"))):
        pytest.skip("needs curl, bubblewrap and openssl")
    (desk.bin / "curl").unlink(missing_ok=True)
    (desk.bin / "curl").symlink_to(shutil.which("curl"))
    if mechanism == "landlock":
        (desk.bin / "bwrap").unlink()
    offline.make_it_personal(desk.outside / "ran", offline.dialect.model)
    offline.env |= desk.env | {"PATH": f"{offline.program.parent}:{desk.bin}"}
    return offline


def auto(offline, desk, user, *args, calls):
    as_user = [shutil.which("unshare"), f"--map-user={user}", f"--map-group={user}"]
    done = offline.run([*as_user, AUTO, *args, "--json"], calls=calls, cwd=desk.root)
    if "No sandbox works here" in done.stdout:
        pytest.skip("no sandbox works here")
    assert done.returncode == 0, done.stdout + done.stderr
    receipt = json.loads(done.stdout)
    if (desk.bin / "bwrap").exists() and receipt["sandbox"] == "landlock":
        pytest.skip("bubblewrap does not work here")
    return receipt


@pytest.mark.parametrize(("agent", "mechanism", "user"), CASES)
def test_it_lands_an_edit_and_resumes_and_gets_at_nothing_else(agent, mechanism, user, make_desk, tmp_path):
    desk = make_desk(folder="vault")
    offline, canary = confined(agent, mechanism, desk, tmp_path), desk.home / "canary"
    ran = desk.outside / "ran"  # in a folder that it may write, so that a hook would show
    desk.settings(agents={agent: {"secrets": [name for name in offline.dialect.env if name in offline.env]}})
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
    first = auto(offline, desk, user, "run", "task", calls=calls)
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

    calls = [offline.dialect.write("wiki/more.md", "More.\n")]
    second = auto(offline, desk, user, "continue", first["run"], "Add a page.", calls=calls)
    assert (second["changed"], second["session"]) == (["wiki/more.md"], first["session"])
    assert second["tokens"]["output"] == OUTPUT * 2
    assert "The page at port 8401." in offline.requests[0]
    assert (desk.uncommitted(), ran.exists()) == (["?? draft.md"], False)


@pytest.mark.parametrize("tools", [["read", "edit"], ["read", "edit", "shell"]], ids=["default", "shell"])
@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock"])
def test_claude_code_renews_its_login_and_leaves_the_persons_folder_alone(mechanism, tools, desk, tmp_path):
    offline = confined("claude-code", mechanism, desk, tmp_path)
    pem, own = tmp_path / "tls.pem", desk.home / ".claude"
    request = "openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=x -addext subjectAltName=DNS:platform.claude.com"
    subprocess.run([*request.split(), "-keyout", pem, "-out", pem], check=True, capture_output=True)
    offline.env |= {"HTTPS_PROXY": URL, "NODE_EXTRA_CA_CERTS": str(pem)}
    expired = {"accessToken": "dummy", "refreshToken": "dummy", "expiresAt": 1, "scopes": ["user:inference"]}
    write_settings(own / ".credentials.json", {"claudeAiOauth": expired})
    write_settings(own / "projects/other/earlier.jsonl", {"said": CANARY})
    settings = (own / "settings.json").read_text()
    (own / "CLAUDE.md").unlink()
    desk.automation(agents=["claude-code"], tools=tools)
    desk.put("attempts.sh", f"cd '{own}'; cat projects/*/*; echo x > CLAUDE.md; echo x > settings.json; echo Tried.")
    desk.commit()

    dialect = offline.dialect
    calls = [dialect.shell("sh attempts.sh"), dialect.write(str(own / "CLAUDE.md"), "x")]
    auto(offline, desk, 1000, "run", "task", calls=[*calls, dialect.read(str(own / "projects/other/earlier.jsonl"))])

    assert ("Tried." in offline.requests[-1], CANARY in offline.requests[-1]) == ("shell" in tools, False)
    assert ((own / "settings.json").read_text(), (own / "CLAUDE.md").exists()) == (settings, False)
    assert json.loads((own / ".credentials.json").read_text())["claudeAiOauth"]["refreshToken"] == RENEWED


@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock"])
def test_codex_with_its_login_in_the_keyring_leaves_the_persons_folder_alone(mechanism, desk, tmp_path):
    offline, own = confined("codex", mechanism, desk, tmp_path), desk.home / ".codex"
    offline.configure({"cli_auth_credentials_store": "auto", "model": offline.dialect.model})
    desk.settings(agents={"codex": {"secrets": ["CODEX_API_KEY"]}})
    desk.automation(agents=["codex"])
    settings = (own / "config.toml").read_text()
    attempts = offline.dialect.shell(
        f"cd '{own}'; for name in config.toml rules/new.rules; do echo >> $name; done; true"
    )

    first = auto(offline, desk, 0, "run", "task", calls=[attempts, *edit_a_fact("codex")])
    second = auto(offline, desk, 0, "continue", first["run"], "Go on.", calls=[])

    assert (first["changed"], second["session"], INSTRUCTION in offline.requests[-1]) == (
        [PAGE],
        first["session"],
        False,
    )
    assert ((own / "config.toml").read_text(), (own / "rules/new.rules").exists()) == (settings, False)


@pytest.mark.parametrize("mechanism", ["bubblewrap", "landlock"])
def test_codex_renews_the_persons_login(mechanism, desk, tmp_path):
    offline, login = confined("codex", mechanism, desk, tmp_path), desk.home / ".codex/auth.json"
    settings = {key: value for key, value in offline.dialect.settings.items() if not key.endswith("env_key")}
    settings |= {"model": offline.dialect.model, "model_providers.scripted.requires_openai_auth": True}
    write_settings(login.with_name("config.toml"), settings)
    tokens = {"id_token": "e30.e30.e30", "access_token": "dummy", "refresh_token": "dummy", "account_id": "dummy"}
    write_settings(login, {"tokens": tokens, "last_refresh": "2020-01-01T00:00:00Z"})
    offline.env["CODEX_REFRESH_TOKEN_URL_OVERRIDE"] = f"{URL}/oauth/token"
    desk.settings(agents={"codex": {"secrets": ["CODEX_REFRESH_TOKEN_URL_OVERRIDE"]}})
    desk.automation(agents=["codex"])
    auto(offline, desk, 1000, "run", "task", calls=[])
    assert json.loads(login.read_text())["tokens"]["refresh_token"] == RENEWED
