"""Cursor's CLI: `cursor-agent -p`. Written from its documentation, and not run."""

from collections.abc import Iterable, Mapping, Sequence

from mdauto.integrations.agents import own_settings
from mdauto.integrations.agents.arguments import option
from mdauto.integrations.agents.event_reader import EventReader, tool_step
from mdauto.integrations.agents.failures import classify, tidy
from mdauto.integrations.agents.grants import Grants, ToolNames, group_of
from mdauto.integrations.agents.json_node import Node
from mdauto.integrations.agents.protocol import Failure, Invocation, Launch, Needs, Reader, RunnerSetup, Step, StepKind
from mdauto.vocabulary import Reason

_TOOLS: ToolNames = {
    "read": ("read", "ls", "glob", "grep", "semSearch"),
    "edit": ("write", "edit", "delete"),
    "web": ("webFetch", "webSearch", "fetch"),
    "shell": ("shell",),
}
_INSTALL = """\
curl -fsS https://cursor.com/install | bash
echo "$HOME/.local/bin" >> "$GITHUB_PATH"
"""
_REFUSALS = {"rejected", "permissionDenied", "writePermissionDenied"}


class Cursor:
    programs: Sequence[str] = ("cursor-agent", "agent")  # other products install an `agent` too
    login = "Run `cursor-agent login` (or `agent login`), or name CURSOR_API_KEY in the agent's `secrets`."
    key_variables: Sequence[str] = ("CURSOR_API_KEY",)
    runner_setup = RunnerSetup(_INSTALL)
    home_variables: Sequence[str] = ("CURSOR_CONFIG_DIR",)
    cumulative: Sequence[str] = ()

    def needs(self, env: Mapping[str, str]) -> Needs:
        state = own_settings.folder(env, "CURSOR_CONFIG_DIR", ".cursor")
        login = own_settings.folder(env, "XDG_CONFIG_HOME", ".config") / "cursor"
        return Needs(hosts=("*.cursor.sh", "*.cursorapi.com"), state=(state, login))

    def launch(self, invocation: Invocation) -> Launch:
        grants = Grants.of(invocation.tools)
        argv = [
            *invocation.program,
            "-p",
            "--output-format",
            "stream-json",
            "--trust",
            "--workspace",
            str(invocation.folder),
        ]
        if _is_read_only(grants):
            argv += ["--mode", "ask"]
        if _needs_force(grants):
            argv.append("--force")
        argv += [*option("--model", invocation.model), *option("--resume", invocation.session), *invocation.extra_args]
        return Launch(argv, {})

    def reader(self, invocation: Invocation) -> Reader:
        return _Reader(invocation)

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        grants = Grants.of(tools)
        gaps = []
        if _needs_force(grants):
            gaps.append("Cursor needs --force, which allows every command, site and MCP tool that you have not denied.")
        if not grants.has("edit") and not _is_read_only(grants):
            gaps.append("Cursor can edit files whenever it may run commands.")
        if not grants.has("read"):
            gaps.append("Cursor can always read files.")
        gaps.append("Cursor loads the checkout's .cursor folder, with any hooks and permissions in it.")
        return gaps


def _is_read_only(grants: Grants) -> bool:
    return not (grants.has("edit") or grants.runs_commands)


def _needs_force(grants: Grants) -> bool:
    return not _is_read_only(grants) or grants.has("web") or bool(grants.servers)


class _Reader(EventReader):
    def read(self, kind: str, event: Node) -> Iterable[Step]:
        yield from self.note_session(event["session_id"])
        if kind == "system":
            self.so_far.model = event["model"].text or self.so_far.model
        elif kind == "assistant":
            text = "".join(block["text"].text for block in event["message"]["content"])
            self.so_far.text = text if text.strip() else self.so_far.text
            yield Step(StepKind.SAY, text)
        elif kind == "tool_call":
            yield from self._on_tool_call(event)
        elif kind == "result":
            yield from self._on_result(event)

    def failure(self, exit_code: int | None, stderr: str) -> Failure | None:
        failure = super().failure(exit_code, stderr)
        if failure and failure.reason == Reason.LOGIC and tidy(stderr):  # where it says what went wrong
            return classify(stderr)
        return failure

    def _on_tool_call(self, event: Node) -> Iterable[Step]:
        for key, call in event["tool_call"].members().items():
            if key != "function" and not key.endswith("ToolCall"):
                continue
            tool = call["name"].text or key.removesuffix("ToolCall")
            if event["subtype"].text == "started":
                yield tool_step(tool, call["args"])
            elif _REFUSALS & call["result"].members().keys():
                server = call["args"]["providerIdentifier"].text
                yield self.deny(tool, f"mcp:{server}" if server else group_of(tool, _TOOLS))

    def _on_result(self, event: Node) -> Iterable[Step]:
        usage = event["usage"]
        uncached = usage["inputTokens"].count + usage["cacheWriteTokens"].count
        self.add_tokens(uncached, usage["cacheReadTokens"].count, usage["outputTokens"].count)
        if event["subtype"].text == "success" and not event["is_error"].flag:
            self.so_far.text = self.so_far.text or event["result"].text
            self.succeed()
        else:
            # `result` joins all that the model said, so it is no evidence.
            yield self.fail(classify(event["error"].text or event["error"]["message"].text))
