"""Gemini CLI: `gemini`, with the prompt piped in."""

from collections.abc import Iterable, Mapping, Sequence
from io import StringIO

from mdauto.integrations.agents import own_settings
from mdauto.integrations.agents.arguments import option, toml
from mdauto.integrations.agents.event_reader import EventReader, tool_step
from mdauto.integrations.agents.failures import classify
from mdauto.integrations.agents.grants import Grants, ToolNames, checkout_of, group_of
from mdauto.integrations.agents.json_node import Node
from mdauto.integrations.agents.protocol import (
    Failure,
    Invocation,
    Launch,
    Needs,
    Reader,
    RunnerSetup,
    Step,
    StepKind,
    Usage,
)
from mdauto.limits import REPORT_BYTES
from mdauto.vocabulary import Reason

_TOOLS: ToolNames = {
    "read": ("read_file", "read_many_files", "list_directory", "glob", "grep_search"),
    "edit": ("write_file", "replace"),
    "web": ("web_fetch", "google_web_search"),
    "shell": ("run_shell_command",),
}
_NO_SERVER = "mdauto-allows-none"  # an empty list would allow them all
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
        state = own_settings.folder(env, "GEMINI_CLI_HOME", "") / ".gemini"
        hosts = ("generativelanguage.googleapis.com", "cloudcode-pa.googleapis.com", "oauth2.googleapis.com")
        return Needs(hosts, state=(state,), read_only=(state / "settings.json",))

    def launch(self, invocation: Invocation) -> Launch:
        grants = Grants.of(invocation.tools)
        policy = invocation.private / "policy.toml"
        policy.write_text(_policy(grants), encoding="utf-8")
        argv = [*invocation.program, "--output-format", "stream-json", "--skip-trust", f"--policy={policy}"]
        argv += ["--approval-mode", "auto_edit" if grants.has("edit") else "default"]
        argv += [f"--allowed-mcp-server-names={server}" for server in grants.servers or [_NO_SERVER]]
        if depth := len(invocation.folder.relative_to(checkout_of(invocation.folder)).parts):
            argv.append(f"--include-directories={'../' * depth}")  # it would cut a full path at any comma
        argv += [*option("--model", invocation.model), *option("--resume", invocation.session), *invocation.extra_args]
        # It loads a folder's settings and hooks if the folder is on this list, and before --skip-trust takes effect.
        trusted = invocation.private / "trusted-folders.json"
        trusted.write_text("{}", encoding="utf-8")
        return Launch(argv, {"GEMINI_CLI_TRUSTED_FOLDERS_PATH": str(trusted)})

    def reader(self, invocation: Invocation) -> Reader:
        return _Reader(invocation)

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        gaps = ["Gemini runs hooks in the checkout's .gemini folder if your own settings turn folder trust off."]
        if "shell" in tools and "edit" not in tools:
            gaps.append("Gemini can write files through the shell.")
        return gaps


def _policy(grants: Grants) -> str:
    allowed: list[dict[str, str]] = [{"toolName": tool} for tool in grants.tools(_TOOLS)]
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
            self.open_call(event["tool_id"], event["tool_name"].text)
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
        tool = self.close_call(event["tool_id"])
        error = event["error"]
        refused = error["type"].text == "policy_violation" or error["message"].text.startswith("Path not in workspace")
        if refused or (event["status"].text == "error" and self.grants.withholds(_group(tool))):
            yield self.deny(tool, _group(tool))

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
