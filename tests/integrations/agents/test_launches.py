"""The command line and environment that each program is given."""

import json
import tomllib
from pathlib import Path

import pytest

from mdauto.integrations.agents.adapters import ADAPTERS
from mdauto.integrations.agents.protocol import Invocation

DEFAULT = ["read", "edit", "web"]


@pytest.fixture(params=ADAPTERS)
def agent(request):
    return request.param


@pytest.fixture
def launch(agent, tmp_path):
    folder, private = tmp_path / "checkout" / "workspace", tmp_path / "private"
    for made in (folder, folder.parent / ".git", private):
        made.mkdir(parents=True)
    return lambda tools, **fields: ADAPTERS[agent].launch(Invocation(["npx", "it"], folder, private, tools, **fields))


def after(argv, flag):
    return argv[argv.index(flag) + 1]


def claude_rules(argv):
    if "--settings" in argv:
        return json.loads(after(argv, "--settings"))["permissions"]["allow"]
    return argv[argv.index("--allowedTools") + 1 : argv.index("--permission-mode")] if "--allowedTools" in argv else []


def codex_settings(argv):
    return tomllib.loads("\n".join(argv[index + 1] for index, flag in enumerate(argv) if flag == "-c"))


def gemini_rules(argv):
    path = next(argument.removeprefix("--policy=") for argument in argv if argument.startswith("--policy="))
    everything, *rules = tomllib.loads(Path(path).read_text(encoding="utf-8"))["rule"]
    assert (everything["toolName"], everything["decision"]) == ("*", "deny")
    assert all(rule["decision"] == "allow" and rule["priority"] > everything["priority"] for rule in rules)
    return rules


def opencode_rules(started):
    config = json.loads(started.env["OPENCODE_CONFIG_CONTENT"])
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
        settings = codex_settings(argv)
        shell = settings["features"].get("shell_tool", True)
        uses = [shell, after(argv, "-s") != "read-only", settings["web_search"] != "disabled", shell]
    elif agent == "cursor":
        uses = [True, "ask" not in argv, "--force" in argv, "--force" in argv]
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
    if agent not in ("codex", "cursor"):
        assert groups <= set(tools)


@pytest.mark.parametrize("tools", [[], ["read"]], ids=str)
def test_a_judge_can_neither_edit_nor_use_the_web(agent, launch, tools):
    assert not allowed(agent, launch(tools)) & {"edit", "web"}


def test_an_empty_prefix_grants_nothing(launch):
    assert launch(["read", "shell: ", "mcp:"]) == launch(["read"])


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
    assert not {"HOME", *adapter.home_variables} & env.keys()
    assert adapter.programs[0] in adapter.login


def test_launching_writes_nothing_in_the_checkout(launch, tmp_path):
    launch([*DEFAULT, "shell:ls", "mcp:mail"])
    assert sorted(path.name for path in (tmp_path / "checkout").rglob("*")) == [".git", "workspace"]


@pytest.mark.parametrize("agent", ["claude-code"])
def test_claude_code(launch, tmp_path):
    argv = launch(["read", "shell:git log", "mcp:claude.ai Gmail"], budget_usd=2.5).argv
    assert claude_rules(argv) == [f"Read(/{tmp_path}/checkout/**)", "Bash(git log *)", "mcp__claude_ai_Gmail"]
    assert (after(argv, "--max-budget-usd"), after(argv, "--setting-sources")) == ("2.5", "user")
    assert "--strict-mcp-config" not in argv
    assert "--strict-mcp-config" in launch(DEFAULT).argv
    bracketed = launch(["shell:f(1) Edit"]).argv
    assert json.loads(after(bracketed, "--settings"))["permissions"]["allow"] == [r"Bash(f\(1\) Edit *)"]


@pytest.mark.parametrize("agent", ["codex"])
def test_codex(launch, tmp_path):
    argv = launch([*DEFAULT, "mcp:my.mail"], session="s1", extra_args=["--oss"]).argv
    assert argv[-5:] == ["--oss", "resume", "--", "s1", "-"]
    assert after(argv, "-C") == str(tmp_path / "checkout" / "workspace")
    settings = codex_settings(argv)
    assert settings["projects"][str(tmp_path / "checkout")] == {"trust_level": "untrusted"}
    assert settings["mcp_servers"] == {"my.mail": {"default_tools_approval_mode": "approve"}}
    assert settings["features"]["unbounded_connection_retries"] is False
    assert settings["sandbox_workspace_write"]["network_access"] is False
    assert codex_settings(launch([*DEFAULT, "shell"]).argv)["sandbox_workspace_write"]["network_access"] is True


@pytest.mark.parametrize("agent", ["gemini"])
def test_gemini(launch):
    prefix = 'say "🙂"\n[[rule]]'
    argv = launch([f"shell:{prefix}", "mcp:mail"]).argv
    command, server = gemini_rules(argv)
    assert (command["commandPrefix"], server["mcpName"]) == (prefix, "mail")
    assert {"--allowed-mcp-server-names=mail", "--include-directories=../"} <= set(argv)


@pytest.mark.parametrize("agent", ["opencode"])
def test_opencode(launch):
    started = launch(["shell:git log", "mcp:mail"])
    assert opencode_rules(started) == {"*": "deny", "mail_*": "allow", "bash": {"*": "deny", "git log *": "allow"}}
    assert started.env["PWD"] == after(started.argv, "--dir")
