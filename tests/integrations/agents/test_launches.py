"""The command line and environment that each program is given."""

import json
import re
import tomllib
from functools import partial
from pathlib import Path

import pytest

from mdauto import locks
from mdauto.errors import AutoError
from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.integrations.agents.protocol import Invocation

DEFAULT = ["read", "edit", "web"]


@pytest.fixture(params=ADAPTERS)
def agent(request):
    return request.param


@pytest.fixture
def home(tmp_path):
    return tmp_path / "home"


@pytest.fixture
def launch(agent, tmp_path, home):
    folder, private = tmp_path / "checkout" / "workspace", tmp_path / "private"
    for made in (folder, folder.parent / ".git", private):
        made.mkdir(parents=True)
    start = partial(Invocation, ["npx", "it"], folder, private, env={"HOME": str(home)})
    return lambda tools, **fields: ADAPTERS[agent].launch(start(tools, **fields))


def put(file, settings):
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_text(settings if isinstance(settings, str) else json.dumps(settings), encoding="utf-8")


def after(argv, flag):
    return argv[argv.index(flag) + 1]


def named_json(argv, flag):
    (path,) = [argument.removeprefix(f"{flag}=") for argument in argv if argument.startswith(f"{flag}=")]
    return json.loads(Path(path).read_text())


def claude_rules(argv):
    if "--allowedTools" in argv:
        return argv[argv.index("--allowedTools") + 1 : argv.index("--permission-mode")]
    return named_json(argv, "--settings")["permissions"].get("allow", [])


def codex_settings(started):
    if "CODEX_HOME" in started.env:
        return tomllib.loads(Path(started.env["CODEX_HOME"], "config.toml").read_text())
    argv = started.argv
    return tomllib.loads("\n".join(argv[index + 1] for index, flag in enumerate(argv) if flag == "-c"))


def cursor_settings(started):
    return json.loads(Path(started.env["CURSOR_CONFIG_DIR"], "cli-config.json").read_text())


def gemini_rules(argv):
    path = next(argument.removeprefix("--policy=") for argument in argv if argument.startswith("--policy="))
    everything, *rules = tomllib.loads(Path(path).read_text(encoding="utf-8"))["rule"]
    assert (everything["toolName"], everything["decision"]) == ("*", "deny")
    assert all(rule["decision"] == "allow" and rule["priority"] > everything["priority"] for rule in rules)
    return rules


def opencode_rules(started):
    config = json.loads(Path(started.env["OPENCODE_CONFIG"]).read_text())
    rules = config["agent"][after(started.argv, "--agent")]["permission"]
    assert next(iter(rules.items())) == ("*", "deny")
    return rules


def allowed(agent, started):
    """The groups that a launch lets the program use without limit, going by the program's own settings."""
    argv = started.argv
    if agent == "claude-code":
        rules = {rule if rule.startswith("Bash") else rule.partition("(")[0] for rule in claude_rules(argv)}
        uses = [tool in rules and tool in after(argv, "--tools") for tool in ("Read", "Edit", "WebFetch", "Bash")]
    elif agent == "codex":
        settings = codex_settings(started)
        shell = settings["features"].get("shell_tool", True)
        writes = (
            settings["permissions"][settings["default_permissions"]]["filesystem"][":workspace_roots"]["."] == "write"
        )
        uses = [shell, writes, settings["web_search"] != "disabled", shell]
    elif agent == "cursor":
        rules = cursor_settings(started)["permissions"]
        forced = [rule in rules["allow"] or "--force" in argv for rule in ("WebFetch(*)", "Shell(**)")]
        uses = [True, "Write(**)" not in rules["deny"], *forced]
    elif agent == "gemini":
        tools = [rule["toolName"] for rule in gemini_rules(argv) if "commandPrefix" not in rule]
        uses = [tool in tools for tool in ("read_file", "write_file", "web_fetch", "run_shell_command")]
    else:
        uses = [opencode_rules(started).get(tool) == "allow" for tool in ("read", "edit", "webfetch", "bash")]
    return {group for group, used in zip(("read", "edit", "web", "shell"), uses, strict=True) if used}


def test_the_order_of_preference():
    assert list(ADAPTERS) == ["claude-code", "codex", "cursor", "gemini", "opencode"]
    assert list(ADAPTERS["cursor"].programs) == ["cursor-agent", "agent"]


@pytest.mark.parametrize("tools", [[], ["read"], ["web"], DEFAULT, [*DEFAULT, "shell"], ["read", "shell:ls"]], ids=str)
def test_it_allows_what_is_granted_and_owns_up_to_any_more(agent, launch, tools):
    groups = allowed(agent, launch(tools))
    assert groups >= set(tools) - {"shell:ls"}
    confession = " ".join(ADAPTERS[agent].unenforced(tools))
    words = {"read": "read", "edit": "edit", "web": "site", "shell": "command"}
    assert all(words[group] in confession for group in groups - set(tools))
    if agent != "codex":
        assert groups <= set(tools) | ({"read"} if agent == "cursor" else set())


@pytest.mark.parametrize("tools", [[], ["read"]], ids=str)
def test_a_judge_can_neither_edit_nor_use_the_web(agent, launch, tools):
    assert not allowed(agent, launch(tools)) & {"edit", "web"}


def test_an_empty_prefix_grants_nothing(launch, tmp_path):
    def files():
        return {file: file.read_text() for file in (tmp_path / "private").rglob("*") if file.is_file()}

    assert (launch(["read", "shell: ", "mcp:"])[:2], files()) == (launch(["read"])[:2], files())


@pytest.mark.parametrize("value", ["big model; $(x)", "--force"])
@pytest.mark.parametrize("field", ["model", "session"])
def test_a_value_stays_one_argument_and_is_never_an_option(launch, field, value):
    argv = launch(["read"], **{field: value}).argv
    (holder,) = [argument for argument in argv if value in argument]
    assert holder.endswith(f"={value}") or argv[argv.index(holder) - 1] == "--"


def test_the_persons_program_and_arguments_are_kept_whole(launch):
    argv = launch(DEFAULT, extra_args=["--effort", "very low"]).argv
    assert (argv[:2], after(argv, "--effort")) == (["npx", "it"], "very low")


def test_a_subscription_login_is_left_alone(agent, launch):
    adapter, env = ADAPTERS[agent], launch(DEFAULT).env
    assert not [name for name in (*env, *adapter.home_variables) if "KEY" in name or "TOKEN" in name]
    assert "HOME" not in env
    assert adapter.programs[0] in adapter.login


def test_launching_writes_nothing_in_the_checkout(launch, tmp_path):
    launch([*DEFAULT, "shell:ls", "mcp:mail"])
    assert sorted(path.name for path in (tmp_path / "checkout").rglob("*")) == [".git", "workspace"]


@pytest.mark.parametrize(("agent", "name"), [("gemini", "oauth_creds.json")])
def test_a_login_that_is_renewed_in_a_stand_in_home_is_renewed_for_the_person(agent, name, launch, home, tmp_path):
    login = home / f".{agent}" / name
    put(login, "old")
    launch(DEFAULT)
    next((tmp_path / "private").rglob(name)).write_text("new")
    assert login.read_text() == "new"
    state = ADAPTERS[agent].needs({"HOME": str(home)}).state
    assert login in state and login.parent not in state


PROVIDER = "https://someone:secret@Models.example:8443/v1"
SETTINGS = {
    "claude-code": (".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": PROVIDER}, "apiKeyHelper": "sh ~/key"}),
    "codex": (
        ".codex/config.toml",
        f'profile = "work"\nprofiles.work.model_provider = "own"\n[model_providers.own]\nbase_url = "{PROVIDER}"\n'
        'auth = {command = "sh", args = ["~/key"]}',
    ),
    "opencode": (
        ".config/opencode/opencode.jsonc",
        '\ufeff// Mine.\r\n{"provider": {"own": {"options": {"baseURL": "HERE", "apiKey": "{file:~/key}",}}}}'.replace(
            "HERE", PROVIDER
        ),
    ),
}


@pytest.mark.parametrize("agent", SETTINGS)
def test_it_needs_the_persons_provider_and_what_gives_its_key(agent, home):
    name, settings = SETTINGS[agent]
    put(home / name, settings)
    put(home / "key", "echo dummy")
    needs = ADAPTERS[agent].needs({"HOME": str(home)})
    assert "models.example:8443" in needs.hosts
    assert home / "key" in needs.read_only
    put(home / name, "{ half a line")
    with pytest.raises(AutoError, match=re.escape(name)):
        ADAPTERS[agent].needs({"HOME": str(home)})


@pytest.mark.parametrize("agent", ["claude-code"])
def test_claude_code(launch, tmp_path, home):
    servers = {"mail": {"type": "http", "url": "https://mail.example/mcp"}, "bank": {"command": "bank"}}
    put(home / ".claude.json", {"mcpServers": servers})
    proxy = {"HTTPS_PROXY": "http://proxy.example"}
    own = {"model": "opus", "hooks": {"Stop": []}, "permissions": {"allow": ["Bash"], "deny": ["Read(.env)"]}}
    put(
        home / ".claude/settings.json",
        own | {"env": {"CLAUDE_CODE_SHELL_PREFIX": "x", "AWS_REGION": "eu-west-1"} | proxy},
    )
    started = launch(["read", "shell:f(1) Edit", "mcp:mail"], budget_usd=2.5, hosts=["a.example:8443"], session="s1")
    rules = [f"Read(/{tmp_path}/checkout/**)", "WebFetch(domain:a.example)", r"Bash(f\(1\) Edit *)", "mcp__mail"]
    assert named_json(started.argv, "--settings") == {
        "model": "opus",
        "env": {"AWS_REGION": "eu-west-1"},
        "permissions": {"deny": ["Read(.env)"], "allow": rules},
    }
    assert (after(started.argv, "--max-budget-usd"), after(started.argv, "--setting-sources")) == ("2.5", "")
    assert proxy.items() <= started.env.items()
    assert {"--strict-mcp-config", "--restricted"} <= set(started.argv)
    assert list(named_json(started.argv, "--mcp-config")["mcpServers"]) == ["mail"]
    assert started.needs.hosts == ("mail.example",)

    argv = launch(["mcp:claude.ai Gmail"]).argv
    assert (claude_rules(argv), "--strict-mcp-config" in argv) == (["mcp__claude_ai_Gmail"], False)
    assert named_json(argv, "--settings")["deniedMcpServers"] == [{"serverName": "mail"}, {"serverName": "bank"}]

    argv = launch(["read", "shell"], mechanism="seatbelt", hosts=["a.example"], read=[home / ".claude.json"]).argv
    assert named_json(argv, "--settings")["sandbox"]["network"] == {"allowedDomains": ["a.example"]}
    assert f"--add-dir={home}" not in argv


@pytest.mark.parametrize("agent", ["codex"])
@pytest.mark.parametrize("store", ["file", "keyring"])
def test_codex(launch, tmp_path, home, store):
    servers = '[mcp_servers."my.mail"]\ncommand = "mail"\n[mcp_servers.bank]\ncommand = "bank"'
    put(home / ".codex/config.toml", f'cli_auth_credentials_store = "{store}"\nnotify = ["x"]\n{servers}')
    started = launch([*DEFAULT, "mcp:my.mail"], session="s1", extra_args=["--oss"])
    assert started.argv[-5:] == ["--oss", "resume", "--", "s1", "-"]
    assert after(started.argv, "-C") == str(tmp_path / "checkout" / "workspace")
    assert ("--ignore-user-config" in started.argv) == ("CODEX_HOME" not in started.env) == (store == "keyring")
    settings = codex_settings(started)
    assert settings["projects"][str(tmp_path / "checkout")] == {"trust_level": "untrusted"}
    assert settings["mcp_servers"] == {"my.mail": {"command": "mail", "default_tools_approval_mode": "approve"}}
    assert (settings["features"]["unbounded_connection_retries"], "notify" in settings) == (False, False)


@pytest.mark.parametrize("agent", ["codex"])
def test_codex_gives_up_its_own_limits_only_to_ours(launch):
    def has_network(tools, **fields):
        return codex_settings(launch(tools, **fields))["permissions"]["mdauto"]["network"]["enabled"]

    assert (has_network(DEFAULT), has_network([*DEFAULT, "shell"])) == (False, True)
    listed = {each: has_network(["read"], hosts=["a.example"], mechanism=each) for each in ("bubblewrap", "seatbelt")}
    assert listed == {"bubblewrap": True, "seatbelt": False}
    modes = [codex_settings(launch(DEFAULT, mechanism=each, can_nest=False)) for each in ("landlock", "none")]
    assert [settings.get("sandbox_mode") for settings in modes] == ["danger-full-access", None]


@pytest.mark.parametrize("agent", ["cursor"])
def test_cursor(launch, home):
    own = {"model": {"modelId": "m"}, "approvalMode": "unrestricted", "permissions": {"allow": ["Shell(**)"]}}
    put(home / ".cursor/cli-config.json", own)
    put(home / ".cursor/mcp.json", {"mcpServers": {"mail": {}, "bank": {}}})
    started = launch(["read", "edit", "shell:git log", "mcp:mail"], hosts=["a.example"])
    settings = cursor_settings(started)
    assert (settings["model"], settings["approvalMode"]) == (own["model"], "allowlist")
    rules = ["Shell(git:log)", "Shell(git:log *)", "WebFetch(a.example)", "Mcp(mail:*)"]
    assert settings["permissions"] == {"allow": rules, "deny": ["Mcp(bank:*)"]}
    assert not {"--force", "--yolo"} & {*started.argv, *launch(DEFAULT).argv}


@pytest.mark.parametrize("agent", ["gemini"])
def test_gemini(launch):
    prefix = 'say "🙂"\n[[rule]]'
    argv = launch([f"shell:{prefix}", "mcp:mail"]).argv
    command, server = gemini_rules(argv)
    assert (command["commandPrefix"], server["mcpName"]) == (prefix, "mail")
    assert "--allowed-mcp-server-names=mail" in argv
    pattern = gemini_rules(launch(["read"], hosts=["*.a.example"]).argv)[-1]["argsPattern"]
    urls = ["w.a.example/page", "w.a.example.b.example", "b.example/.a.example/", "w.a.example@b.example"]
    assert [url for url in urls if re.search(pattern, f'{{\0"url":"https://{url}"\0}}')] == urls[:1]


@pytest.mark.parametrize("agent", ["opencode"])
def test_opencode(launch):
    started = launch(["shell:git log", "mcp:mail"])
    assert opencode_rules(started) == {"*": "deny", "mail_*": "allow", "bash": {"*": "deny", "git log *": "allow"}}
    assert started.env["PWD"] == after(started.argv, "--dir")


@pytest.mark.parametrize("agent", ["claude-code"])
def test_with_a_shell_claude_code_gets_one_conversation_and_renews_its_login_alone(launch, home):
    login = home / ".claude/.credentials.json"
    put(login, {"claudeAiOauth": {"expiresAt": 2}})
    put(home / ".claude/projects/other/s0.jsonl", "")
    put(home / ".claude/projects/moved/s1.jsonl", "")
    started = launch(["shell"], session="s1", mechanism="landlock")
    stand_in = Path(started.env["CLAUDE_CONFIG_DIR"])
    assert [file.name for file in stand_in.glob("projects/*/*")] == ["s1.jsonl"]
    assert list(started.needs.state) == [(stand_in / "projects").resolve()]
    with started.lending_login() as keep_in_step:
        assert locks.is_held(home / ".claude/mdauto.lock")
        put(stand_in / login.name, {"claudeAiOauth": {"expiresAt": 10**14}})
        keep_in_step()
        assert not locks.is_held(home / ".claude/mdauto.lock")


@pytest.mark.parametrize("agent", ["codex"])
def test_a_login_that_either_side_renews_reaches_the_other(launch, home):
    theirs = home / ".codex/auth.json"
    put(theirs, '"first"')
    put(home / "other", '"other"')
    started = launch(["read"])
    lent = Path(started.env["CODEX_HOME"], "auth.json")
    with started.lending_login() as keep_in_step:
        for changes, expected in [
            ({}, ['"first"'] * 2),
            ({lent: '"half'}, ['"first"', '"half']),
            ({lent: '"second"'}, ['"second"'] * 2),
            ({lent: '"void"', theirs: '"third"'}, ['"third"'] * 2),
        ]:
            for file, text in changes.items():
                file.write_text(text)
            keep_in_step()
            assert [theirs.read_text(), lent.read_text()] == expected
        lent.unlink()
        lent.symlink_to(home / "other")
    assert theirs.read_text() == '"third"'
