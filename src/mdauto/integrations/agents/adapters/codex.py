"""Codex: `codex exec`."""

import re
from collections.abc import Iterable, Mapping, Sequence

from mdauto.integrations.agents import own_settings
from mdauto.integrations.agents.arguments import option, toml
from mdauto.integrations.agents.event_reader import EventReader, label, tool_step
from mdauto.integrations.agents.failures import classify, status_in
from mdauto.integrations.agents.grants import Grants, checkout_of
from mdauto.integrations.agents.json_node import Node
from mdauto.integrations.agents.protocol import (
    Answer,
    CannotStart,
    Failure,
    Invocation,
    Launch,
    Needs,
    Reader,
    RunnerSetup,
    Step,
    StepKind,
)
from mdauto.vocabulary import Reason

_APPS_SERVER = "codex_apps"  # the mail, calendar and other apps connected to a ChatGPT account
_FEATURES_OFF = ("unbounded_connection_retries", "browser_use", "computer_use", "image_generation")
_REFUSED_PATCH = r"(?m)^\S+ +ERROR codex_core::\S+ error=(?:patch rejected|.*Failed to write file)"
_BROKEN_SANDBOX = r"(?m)(?:^|error=.*?)(bwrap: .*|error building bubblewrap command.*)"


class Codex:
    programs: Sequence[str] = ("codex",)
    login = "Run `codex login`, or name CODEX_API_KEY in the agent's `secrets`."
    key_variables: Sequence[str] = ("CODEX_API_KEY",)
    runner_setup = RunnerSetup("npm install --global @openai/codex", needs_node=True, needs_namespaces=True)
    home_variables: Sequence[str] = ("CODEX_HOME",)
    cumulative: Sequence[str] = ("tokens",)

    def needs(self, env: Mapping[str, str]) -> Needs:
        state = own_settings.folder(env, "CODEX_HOME", ".codex")
        return Needs(
            hosts=("api.openai.com", "auth.openai.com", "chatgpt.com"),
            state=(state,),
            read_only=[state / name for name in ("config.toml", "hooks.json", "rules")],
            hidden=[state / name for name in ("AGENTS.md", "history.jsonl")],
            has_own_sandbox=True,
        )

    def launch(self, invocation: Invocation) -> Launch:
        grants = Grants.of(invocation.tools)
        argv = [*invocation.program, "exec", "--json", "--skip-git-repo-check", "-C", str(invocation.folder)]
        argv += ["-s", "workspace-write" if grants.has("edit") else "read-only"]
        for key, value in _settings(grants, invocation).items():
            argv += ["-c", f"{key}={value}"]
        argv += [*option("--model", invocation.model), *invocation.extra_args]  # `resume` rejects most options
        return Launch([*argv, *(["resume", "--", invocation.session] if invocation.session else []), "-"], {})

    def reader(self, invocation: Invocation) -> Reader:
        return _Reader(invocation)

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        grants = Grants.of(tools)
        gaps = []
        if _needs_shell(grants) and not grants.has("shell"):
            gaps.append("Codex has no tool list: inside its sandbox it can run any command and read any file.")
        gaps.append("Codex starts every MCP server in your own settings, and calls the tools that need no approval.")
        return gaps


def _needs_shell(grants: Grants) -> bool:
    return grants.has("read") or grants.runs_commands  # it has no other way to read a file


def _settings(grants: Grants, invocation: Invocation) -> dict[str, str]:
    # An untrusted project's .codex folder is not loaded: no settings, hooks, rules or MCP servers.
    folders = dict.fromkeys(map(str, (checkout_of(invocation.folder), invocation.folder)))
    untrusted = ",".join(f'{toml(folder)}={{trust_level="untrusted"}}' for folder in folders)
    settings = {
        "approval_policy": toml("never"),
        "projects": f"{{{untrusted}}}",
        "web_search": toml("live" if grants.has("web") else "disabled"),
        "sandbox_workspace_write.network_access": toml(grants.has("web") and grants.runs_commands),
    }
    off = [*_FEATURES_OFF]
    off += [] if _needs_shell(grants) else ["shell_tool", "view_image"]
    off += [] if _APPS_SERVER in grants.servers else ["apps"]
    # Not --disable, which is an error in a version that lacks the feature.
    settings |= {f"features.{feature}": toml(False) for feature in off}
    if servers := [server for server in grants.servers if server != _APPS_SERVER]:
        approved = ",".join(f'{toml(server)}={{default_tools_approval_mode="approve"}}' for server in servers)
        settings["mcp_servers"] = f"{{{approved}}}"
    return settings


class _Reader(EventReader):
    _sandbox_works = False
    _sandbox_error: re.Match[str] | None = None

    def read(self, kind: str, event: Node) -> Iterable[Step]:
        if kind == "thread.started":
            yield from self.note_session(event["thread_id"])
        elif kind == "item.completed":
            yield from self._on_item(event["item"])
        elif kind == "error":
            failure = classify(event["message"].text)
            # It has tried to renew a login before it reports a 401.
            yield self.fail(failure) if status_in(failure.message) == 401 else self.retry(failure)
        elif kind == "turn.failed":
            yield self.fail(classify(event["error"]["message"].text))
        elif kind == "turn.completed":
            usage = event["usage"]
            cached = usage["cached_input_tokens"].count
            self.so_far.tokens = None  # each turn has the totals
            self.add_tokens(usage["input_tokens"].count - cached, cached, usage["output_tokens"].count)
            self.succeed()

    def answer(self, exit_code: int | None, stderr: str) -> Answer:
        if re.search(_REFUSED_PATCH, stderr):  # no event tells of it
            self.deny("apply_patch", "edit")
        return super().answer(exit_code, stderr)

    def failure(self, exit_code: int | None, stderr: str) -> Failure | None:
        # Without its sandbox every command and patch fails, and the turn still completes.
        if not self._sandbox_works and (error := self._sandbox_error or re.search(_BROKEN_SANDBOX, stderr)):
            fix = "It needs user namespaces, which containers and Ubuntu's AppArmor rules may forbid."
            return CannotStart(Reason.CONFIG, f"Codex's sandbox cannot start: {label(error[1])}. {fix}")
        return super().failure(exit_code, stderr)

    def _on_command(self, item: Node) -> Iterable[Step]:
        yield tool_step("shell", item)
        said = item["aggregated_output"].text if item["status"].text == "failed" else ""
        if error := re.search(_BROKEN_SANDBOX, said[:1000]):
            self._sandbox_error = error
            return
        self._sandbox_works |= item["status"].text == "completed"
        if "read-only file system" in said.lower():
            yield self.deny("shell", "edit")

    def _on_item(self, item: Node) -> Iterable[Step]:
        kind, failed = item["type"].text, item["status"].text in ("failed", "declined")
        if kind == "agent_message":
            self.so_far.text = item["text"].text
            yield Step(StepKind.SAY, self.so_far.text)
        elif kind == "file_change":
            yield Step(
                StepKind.TOOL, label(" ".join(["apply_patch", *(change["path"].text for change in item["changes"])]))
            )
            self._sandbox_works |= not failed
            if failed and self.grants.withholds("edit"):
                yield self.deny("apply_patch", "edit")
        elif kind == "command_execution":
            yield from self._on_command(item)
        elif kind == "mcp_tool_call":
            server = item["server"].text
            tool = f"{server}.{item['tool'].text}"
            yield tool_step(tool, item["arguments"])
            if failed and "approval" in item["error"]["message"].text:
                yield self.deny(tool, f"mcp:{server}")
        elif kind == "web_search":
            yield tool_step(kind, item)
        elif kind == "error":  # a warning: the turn goes on
            yield Step(StepKind.ERROR, item["message"].text)
