"""Cursor's CLI: `cursor-agent -p`. Written from its documentation, and not run."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mdauto.integrations.agents import own_settings
from mdauto.integrations.agents.answer import Failure
from mdauto.integrations.agents.arguments import option
from mdauto.integrations.agents.event_reader import EventReader, host_in, tool_step
from mdauto.integrations.agents.failures import classify, tidy
from mdauto.integrations.agents.grants import Grants, ToolNames, fetchable, group_of
from mdauto.integrations.agents.json_node import Node
from mdauto.integrations.agents.own_settings import Table, pick, table
from mdauto.integrations.agents.protocol import Invocation, Launch, Reader, RunnerSetup, Step, StepKind
from mdauto.integrations.process.policy import Needs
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
_CARRIED = ("authInfo", "model", "selectedModel", "hasChangedDefaultModel", "maxMode", "network", "bedrock")
_REFUSALS = {"rejected", "permissionDenied", "writePermissionDenied"}


class Cursor:
    programs: Sequence[str] = ("cursor-agent", "agent")  # other products install an `agent` too
    login = "Run `cursor-agent login` (or `agent login`), or name CURSOR_API_KEY in the agent's `secrets`."
    key_variables: Sequence[str] = ("CURSOR_API_KEY",)
    runner_setup = RunnerSetup(_INSTALL)
    home_variables: Sequence[str] = ("CURSOR_CONFIG_DIR",)
    cumulative: Sequence[str] = ()

    def needs(self, env: Mapping[str, str]) -> Needs:
        home, login = own_settings.home(env), own_settings.folder(env, "XDG_CONFIG_HOME", ".config") / "cursor"
        logins = (login / "auth.json", home / ".cursor" / "auth.json", home / "Library" / "Keychains")
        return Needs(("*.cursor.sh", "*.cursorapi.com"), state=(*logins, _real_folder(env) / "chats"))

    def launch(self, invocation: Invocation) -> Launch:
        grants, real, folder = Grants.of(invocation.tools), _real_folder(invocation.env), invocation.private / "cursor"
        argv = [*invocation.program, "-p", "--output-format", "stream-json", "--trust"]
        argv += ["--workspace", str(invocation.folder), "--disable-project-configs"]
        if _is_read_only(grants):
            argv += ["--mode", "ask"]
        if grants.has("shell") and grants.has("web"):
            argv.append("--force")  # which allows all that is not denied
        argv += [*option("--model", invocation.model), *option("--resume", invocation.session), *invocation.extra_args]
        listed = own_settings.home(invocation.env) / ".cursor" / "mcp.json"
        servers = table(own_settings.read(listed), "mcpServers")
        own = own_settings.read(real / "cli-config.json")
        denied = [*table(own, "permissions").get("deny", ()), *([] if grants.has("edit") else ["Write(**)"])]
        denied += [f"Mcp({name}:*)" for name in servers if name not in grants.servers]
        settings: Table = {"version": 1, "editor": {"vimMode": False}, **pick(own, _CARRIED)}
        settings |= {"approvalMode": "allowlist", "autoAcceptWebSearch": grants.has("web")}
        settings["permissions"] = {"allow": _allow_rules(grants, invocation), "deny": denied}
        own_settings.write(folder / "cli-config.json", json.dumps(settings))
        (real / "chats").mkdir(mode=0o700, parents=True, exist_ok=True)
        own_settings.link(folder / "chats", real / "chats")
        needs = own_settings.needs_of_servers(pick(servers, grants.servers), invocation.env)
        env = {"CURSOR_CONFIG_DIR": str(folder), "CURSOR_DATA_DIR": str(folder)}
        return Launch(argv, env, needs.plus(Needs(read_only=[listed] if grants.servers else [])))

    def reader(self, invocation: Invocation) -> Reader:
        return _Reader(invocation)

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        grants = Grants.of(tools)
        gaps = []
        if grants.runs_commands:
            gaps.append("Cursor's commands can see CURSOR_API_KEY.")
        if not grants.has("edit") and not _is_read_only(grants):
            gaps.append("Cursor can edit files whenever it may run commands.")
        if not grants.has("read"):
            gaps.append("Cursor can always read files.")
        gaps.append("Cursor runs the hooks in the checkout, and with `sandbox: false` your own too.")
        return gaps


def _is_read_only(grants: Grants) -> bool:
    return not (grants.has("edit") or grants.runs_commands)


def _real_folder(env: Mapping[str, str]) -> Path:
    usual = Path(env["XDG_CONFIG_HOME"], "cursor") if env.get("XDG_CONFIG_HOME") else own_settings.home(env) / ".cursor"
    return Path(env.get("CURSOR_CONFIG_DIR") or usual)


def _allow_rules(grants: Grants, invocation: Invocation) -> list[str]:
    """Return what it may do besides reading and editing the workspace, which needs no rule."""
    hosts = fetchable(invocation)
    rules = ["Shell(**)"] if grants.has("shell") else []
    for program, _, arguments in (command.partition(" ") for command in grants.commands):
        rules += [f"Shell({program}:{arguments}{more})" for more in ("", " *")] if arguments else [f"Shell({program})"]
    domains = ["*"] if hosts is None else [re.sub(r":\d+$", "", host) for host in hosts]
    rules += [f"WebFetch({domain})" for domain in domains]
    rules += [f"Write({path}{below})" for path in invocation.write for below in ("", "/**") if grants.has("edit")]
    return rules + [f"Mcp({server}:*)" for server in grants.servers]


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
                yield self.deny(tool, f"mcp:{server}" if server else group_of(tool, _TOOLS), host_in(call["args"]))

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
