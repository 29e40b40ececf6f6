"""OpenCode: `opencode run`."""

import json
import re
from collections.abc import Iterable, Mapping, Sequence

from mdauto.integrations.agents import own_settings
from mdauto.integrations.agents.arguments import option
from mdauto.integrations.agents.event_reader import EventReader, tool_step
from mdauto.integrations.agents.failures import classify
from mdauto.integrations.agents.grants import Grants, ToolNames, group_of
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
from mdauto.vocabulary import Reason

_TOOLS: ToolNames = {
    "read": ("read", "glob", "grep", "list"),
    "edit": ("edit", "write", "apply_patch"),
    "web": ("webfetch", "websearch"),
    "shell": ("bash",),
}
_AGENT = "mdauto"
_REFUSALS = ("The user rejected permission", "The user has specified a rule")


class OpenCode:
    programs: Sequence[str] = ("opencode",)
    login = (
        "Run `opencode auth login`, or name the provider's key, such as ANTHROPIC_API_KEY, in the agent's `secrets`."
    )
    key_variables: Sequence[str] = ("ANTHROPIC_API_KEY", "OPENAI_API_KEY", "OPENROUTER_API_KEY")
    runner_setup = RunnerSetup("npm install --global opencode-ai", needs_node=True)
    home_variables: Sequence[str] = ("OPENCODE_CONFIG", "OPENCODE_CONFIG_DIR")
    cumulative: Sequence[str] = ()

    def needs(self, env: Mapping[str, str]) -> Needs:
        state = own_settings.folder(env, "XDG_DATA_HOME", ".local/share") / "opencode"
        settings = own_settings.folder(env, "XDG_CONFIG_HOME", ".config") / "opencode"
        return Needs(("api.anthropic.com", "api.openai.com", "openrouter.ai"), state=(state,), read_only=(settings,))

    def launch(self, invocation: Invocation) -> Launch:
        argv = [*invocation.program, "run", "--format", "json", "--dir", str(invocation.folder), "--agent", _AGENT]
        argv += ["--title", _AGENT]  # or it pays a model for one, and leaves that out of the cost
        argv += [*option("--model", invocation.model), *option("--session", invocation.session), *invocation.extra_args]
        config = {
            # An agent of our own, because its rules come after those in a person's settings, and the last match wins.
            "agent": {_AGENT: {"mode": "primary", "permission": _permissions(Grants.of(invocation.tools))}},
            "share": "disabled",
            # These two run programs, and settings that are programs, from the checkout.
            "formatter": False,
            "lsp": False,
        }
        env = {
            "OPENCODE_CONFIG_CONTENT": json.dumps(config),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            "PWD": str(invocation.folder),  # it believes this over its working directory
        }
        return Launch(argv, env)

    def reader(self, invocation: Invocation) -> Reader:
        return _Reader(invocation)

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        grants = Grants.of(tools)
        gaps = ["OpenCode runs any plugins in the checkout's .opencode folder."]  # even with --pure
        if grants.runs_commands and not grants.has("edit"):
            gaps.append("OpenCode can write files through the shell, by redirecting any allowed command.")
        return gaps


def _permissions(grants: Grants) -> dict[str, str | dict[str, str]]:
    rules: dict[str, str | dict[str, str]] = {"*": "deny"}
    rules |= {re.sub(r"[^A-Za-z0-9_-]", "_", server) + "_*": "allow" for server in grants.servers}
    rules |= dict.fromkeys(grants.tools(_TOOLS), "allow")
    if grants.commands:
        rules["bash"] = {"*": "deny"} | {f"{command} *": "allow" for command in grants.commands}
    return rules


class _Reader(EventReader):
    _model_answered = False

    def read(self, kind: str, event: Node) -> Iterable[Step]:
        yield from self.note_session(event["sessionID"])
        part = event["part"]
        if kind == "step_start":
            self.reopen()
            self._model_answered, self.so_far.text = True, ""
        elif kind == "text" and part["synthetic"].flag:
            self.reopen()  # the step that stopped was its summary of a long conversation, and it tells itself to go on
        elif kind == "text":
            self.so_far.text = part["text"].text
            yield Step(StepKind.SAY, self.so_far.text)
        elif kind == "tool_use":
            yield from self._on_tool_call(part["tool"].text, part["state"])
        elif kind == "step_finish":
            self._on_step_finish(part)
        elif kind == "error":
            # An unknown model is only an "Unexpected server error", before the first step.
            yield self.fail(
                _failure_of(event["error"], otherwise=Reason.LOGIC if self._model_answered else Reason.CONFIG)
            )

    def failure(self, exit_code: int | None, stderr: str) -> Failure | None:
        failure = super().failure(exit_code, stderr)
        if failure and failure.reason == Reason.LOGIC and exit_code == 0 and self.so_far.denials and not self.ended:
            return Failure(Reason.CONFIG, f"It stopped when `{self.so_far.denials[-1].tool}` was refused.")
        return failure

    def _on_tool_call(self, tool: str, state: Node) -> Iterable[Step]:
        failed = state["status"].text == "error"
        if tool == "invalid":  # stands in for a tool that was not offered
            tool, failed = state["input"]["tool"].text, True
        yield tool_step(tool, state["input"])
        group = group_of(tool, _TOOLS)
        if state["error"].text.startswith(_REFUSALS) or (failed and self.grants.withholds(group)):
            yield self.deny(tool, group)

    def _on_step_finish(self, part: Node) -> None:
        tokens = part["tokens"]
        cache, output = tokens["cache"], tokens["output"].count + tokens["reasoning"].count
        used = Usage(tokens["input"].count, cache["write"].count, cache["read"].count, output)
        self.add_tokens(used.input + used.written, used.cached, used.output)
        if cost := part["cost"].number:  # it prints 0 for a model whose price it does not know
            self.so_far.cost_usd = (self.so_far.cost_usd or 0) + cost
        else:
            self.add_unpriced("", used)
        if part["reason"].text == "stop":
            self.succeed()


def _failure_of(error: Node, otherwise: Reason) -> Failure:
    name, data = error["name"].text, error["data"]
    otherwise = Reason.NETWORK if data["isRetryable"].flag else otherwise
    failure = classify(data["message"].text or name, data["statusCode"].count, otherwise)
    return failure._replace(reason=Reason.AUTH) if name == "ProviderAuthError" else failure
