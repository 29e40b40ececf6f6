"""Gemini CLI: `gemini`, with the prompt piped in, and in a stand-in home that has none of the person's hooks."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from io import StringIO
from pathlib import Path

import json5

from mdauto.integrations.agents import own_settings
from mdauto.integrations.agents.answer import Failure, Usage
from mdauto.integrations.agents.arguments import option, toml
from mdauto.integrations.agents.event_reader import EventReader, tool_step
from mdauto.integrations.agents.failures import classify
from mdauto.integrations.agents.grants import Grants, ToolNames, checkout_of, fetchable, group_of
from mdauto.integrations.agents.json_node import Node
from mdauto.integrations.agents.own_settings import Table, pick, table
from mdauto.integrations.agents.protocol import Invocation, Launch, Reader, RunnerSetup, Step, StepKind
from mdauto.integrations.process.policy import Needs
from mdauto.limits import REPORT_BYTES
from mdauto.vocabulary import Reason

_TOOLS: ToolNames = {
    "read": ("read_file", "read_many_files", "list_directory", "glob", "grep_search"),
    "edit": ("write_file", "replace"),
    "web": ("web_fetch", "google_web_search"),
    "shell": ("run_shell_command",),
}
_NO_SERVER = "mdauto-allows-none"  # an empty list would allow them all
_LOGINS = ("oauth_creds.json", "google_accounts.json", "gemini-credentials.json", "mcp-oauth-tokens.json")
_KEYS = ("GEMINI_API_KEY", "GOOGLE_API_KEY", "GOOGLE_CLOUD_ACCESS_TOKEN")
_HOSTS = ("generativelanguage", "cloudcode-pa", "oauth2")
_EXIT_REASONS = {
    41: Reason.AUTH,
    42: Reason.CONFIG,
    44: Reason.CONFIG,
    52: Reason.CONFIG,
    53: Reason.BUDGET,
    55: Reason.CONFIG,
}
# After an API error it exits with the HTTP status, of which the system keeps one byte.
_EXIT_STATUSES = {status % 256: status for status in (400, 401, 403, 404, 429, 500, 502, 503, 504)}


class Gemini:
    programs: Sequence[str] = ("gemini",)
    login = "Run `gemini` and sign in, or name GEMINI_API_KEY in the agent's `secrets`."
    key_variables: Sequence[str] = ("GEMINI_API_KEY",)
    runner_setup = RunnerSetup("npm install --global @google/gemini-cli", needs_node=True)
    home_variables: Sequence[str] = ("GEMINI_CLI_HOME",)
    cumulative: Sequence[str] = ()

    def needs(self, env: Mapping[str, str]) -> Needs:
        real = _real_folder(env)
        hosts = [f"{name}.googleapis.com" for name in _HOSTS]
        hosts += own_settings.hosts_of(own_settings.matching(env, r"GOOGLE_\w+_BASE_URL").values())
        read_only = [_key_file(env)]
        chosen = table(_own_settings(env), "security", "auth").get("selectedType")
        if chosen == "vertex-ai" or env.get("GOOGLE_GENAI_USE_VERTEXAI"):
            hosts += own_settings.cloud_hosts("vertex", env)
            read_only += own_settings.cloud_login("vertex", env)
        return Needs(hosts, [*(real / name for name in _LOGINS), real / "tmp"], read_only)

    def launch(self, invocation: Invocation) -> Launch:
        grants, real, home = Grants.of(invocation.tools), _real_folder(invocation.env), invocation.private / "gemini"
        policy = own_settings.write(invocation.private / "policy.toml", _policy(grants, fetchable(invocation)))
        argv = [*invocation.program, "--output-format", "stream-json", "--skip-trust", f"--policy={policy}"]
        argv += ["--approval-mode", "auto_edit" if grants.has("edit") else "default"]
        argv += [f"--allowed-mcp-server-names={server}" for server in grants.servers or [_NO_SERVER]]
        argv += [*option("--model", invocation.model), *option("--resume", invocation.session), *invocation.extra_args]
        settings = _settings(grants, invocation)
        own_settings.write(home / ".gemini" / "settings.json", json.dumps(settings))
        (real / "tmp").mkdir(mode=0o700, parents=True, exist_ok=True)  # its sessions
        for name in (*_LOGINS, "tmp"):
            own_settings.link(home / ".gemini" / name, real / name)
        own_settings.link(home / ".env", _key_file(invocation.env))
        needs = own_settings.needs_of_servers(settings["mcpServers"], invocation.env)
        # Its own redaction would also take away the secrets that the contract declares for commands.
        before_each_command = own_settings.write(invocation.private / "commands.sh", f"unset {' '.join(_KEYS)}\n")
        env = {"GEMINI_CLI_HOME": str(home), "BASH_ENV": str(before_each_command)}
        return Launch(argv, env, needs, _without_at_commands)

    def reader(self, invocation: Invocation) -> Reader:
        return _Reader(invocation)

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        return ["Gemini can write files through the shell."] if "shell" in tools and "edit" not in tools else []


def _real_folder(env: Mapping[str, str]) -> Path:
    return own_settings.folder(env, "GEMINI_CLI_HOME", "") / ".gemini"


def _key_file(env: Mapping[str, str]) -> Path:
    return _real_folder(env) / ".env"


def _own_settings(env: Mapping[str, str]) -> Table:
    return own_settings.read(_real_folder(env) / "settings.json", json5.loads)


def _settings(grants: Grants, invocation: Invocation) -> Table:
    own = _own_settings(invocation.env)
    others = (checkout_of(invocation.folder), *invocation.read, *invocation.write)
    return pick(own, ("model", "modelConfigs", "privacy", "billing")) | {
        # It deletes old sessions, the person's too, by the rule that it finds here.
        "general": pick(table(own, "general"), ("maxAttempts", "sessionRetention")) | {"enableAutoUpdate": False},
        "security": pick(table(own, "security"), ["auth"]),
        "advanced": {"ignoreLocalEnv": True},
        "context": {
            "includeDirectories": [str(path) for path in others if path.is_dir() and path != invocation.folder]
        },
        # Otherwise Google fetches whatever URLs a free text names, which no rule or proxy can limit.
        "experimental": {"directWebFetch": fetchable(invocation) is not None},
        "mcpServers": pick(table(own, "mcpServers"), grants.servers),
    }


def _without_at_commands(prompt: str) -> str:
    """Escape each @ as markdown does. No setting keeps it from replacing @PATH by that file."""
    return re.sub(r"(?<!\\)@(?=\S)", r"\\@", prompt)


def _url_pattern(host: str) -> str:
    """Return a pattern for a call whose only argument is a URL on this host. It puts NULs around each argument."""
    name = re.escape(host).replace(r"\*", r"[\w.-]+")
    return rf'^\{{\x00?"url":"https?://{name}("|[/?#][^"]*")\x00?\}}$'


def _policy(grants: Grants, hosts: Sequence[str] | None) -> str:
    allowed: list[dict[str, str]] = [{"toolName": tool} for tool in grants.tools(_TOOLS)]
    allowed += [{"toolName": "web_fetch"}] if hosts is None and not grants.has("web") else []
    allowed += [{"toolName": "web_fetch", "argsPattern": _url_pattern(host)} for host in hosts or ()]
    allowed += [{"toolName": "run_shell_command", "commandPrefix": command} for command in grants.commands]
    allowed += [{"toolName": "*", "mcpName": server} for server in grants.servers]
    # The two highest priorities, so that nothing in a person's settings widens the list.
    rules = ['toolName = "*"\ndecision = "deny"\npriority = 998\n']
    for conditions in allowed:
        rule = "".join(f"{key} = {toml(value)}\n" for key, value in conditions.items())
        if conditions == {"toolName": "run_shell_command"}:
            rule += "allowRedirection = true\nallowCommandSubstitution = true\n"
        rules.append(f'{rule}decision = "allow"\npriority = 999\n')
    return "\n".join(f"[[rule]]\n{rule}" for rule in rules)


def _group(tool: str) -> str:
    return f"mcp:{tool.split('_')[1]}" if tool.startswith("mcp_") else group_of(tool, _TOOLS)


class _Reader(EventReader):
    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self._message = StringIO()  # a message comes in pieces
        self._last_error = ""

    def read(self, kind: str, event: Node) -> Iterable[Step]:
        if kind == "init":
            yield from self.note_session(event["session_id"])
            self.so_far.model = event["model"].text or None
        elif kind == "message" and event["role"].text == "assistant":
            if self._message.tell() <= REPORT_BYTES:
                self._message.write(event["content"].text)
        elif kind == "tool_use":
            yield Step(StepKind.SAY, self._take_message())
            self.open_call(event["tool_id"], event["tool_name"].text, event["parameters"])
            yield tool_step(event["tool_name"].text, event["parameters"])
        elif kind == "tool_result":
            yield from self._on_tool_result(event)
        elif kind == "error":
            self._last_error = event["message"].text
            yield Step(StepKind.ERROR, self._last_error)
        elif kind == "result":
            yield from self._on_result(event)

    def failure(self, exit_code: int | None, stderr: str) -> Failure | None:
        failure = super().failure(exit_code, stderr)
        if failure and exit_code in _EXIT_REASONS:
            return failure._replace(reason=_EXIT_REASONS[exit_code])
        if failure and exit_code in _EXIT_STATUSES:
            return classify(failure.message, _EXIT_STATUSES[exit_code])
        return failure

    def _take_message(self) -> str:
        text, self._message = self._message.getvalue(), StringIO()
        return text

    def _on_tool_result(self, event: Node) -> Iterable[Step]:
        tool, host = self.close_call(event["tool_id"])
        error = event["error"]
        refused = error["type"].text == "policy_violation" or error["message"].text.startswith("Path not in workspace")
        if refused or (event["status"].text == "error" and self.was_withheld(_group(tool), host)):
            yield self.deny(tool, _group(tool), host)

    def _on_result(self, event: Node) -> Iterable[Step]:
        self.so_far.text = self._take_message()
        yield Step(StepKind.SAY, self.so_far.text)
        stats = event["stats"]
        cached = stats["cached"].count
        self.add_tokens(stats["input_tokens"].count - cached, cached, stats["output_tokens"].count)
        for model, used in stats["models"].members().items():  # it may have chosen several by itself
            read, cached = used["input_tokens"].count, used["cached"].count
            output = max(used["output_tokens"].count, used["total_tokens"].count - read)  # only the total has thoughts
            self.add_unpriced(model, Usage(input=max(read - cached, 0), cached=cached, output=output))
        if event["status"].text == "success":
            self.succeed()
        else:
            yield self.fail(classify(event["error"]["message"].text or self._last_error))
