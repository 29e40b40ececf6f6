"""OpenCode: `opencode run`, with a stand-in for the person's folder of settings."""

import json
import re
import shlex
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

import json5

from mdauto.integrations.agents import own_settings
from mdauto.integrations.agents.answer import Failure, Usage
from mdauto.integrations.agents.arguments import option
from mdauto.integrations.agents.event_reader import EventReader, host_in, tool_step
from mdauto.integrations.agents.failures import classify
from mdauto.integrations.agents.grants import Grants, ToolNames, fetchable, group_of
from mdauto.integrations.agents.json_node import Node
from mdauto.integrations.agents.own_settings import Table, pick, table
from mdauto.integrations.agents.protocol import Invocation, Launch, Reader, RunnerSetup, Step, StepKind
from mdauto.integrations.process.policy import Needs
from mdauto.vocabulary import Reason

_TOOLS: ToolNames = {
    "read": ("read", "glob", "grep", "list"),
    "edit": ("edit", "write", "apply_patch"),
    "web": ("webfetch", "websearch"),
    "shell": ("bash",),
}
_AGENT = "mdauto"
_CARRIED = ("provider", "model", "small_model", "enabled_providers", "disabled_providers")
_FILE = r"\{file:([^}]+)\}"  # a setting that is read from a file
_HOSTS = {
    "anthropic": ["api.anthropic.com"],
    "openai": ["api.openai.com", "auth.openai.com", "chatgpt.com"],
    "google": ["generativelanguage.googleapis.com"],
    "openrouter": ["openrouter.ai"],
    "github-copilot": ["*.githubcopilot.com"],
    "groq": ["api.groq.com"],
    "mistral": ["api.mistral.ai"],
    "xai": ["api.x.ai"],
    "deepseek": ["api.deepseek.com"],
}
_CLOUDS = {"amazon-bedrock": "bedrock", "google-vertex": "vertex"}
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
        data, carried = _data(env), pick(_own_settings(env), _CARRIED)
        providers = table(carried, "provider")
        hosts = ["opencode.ai", "models.opencode.ai", "models.dev"]  # its own provider, and the list of models
        hosts += own_settings.hosts_of(table(each, "options").get("baseURL") for each in providers.values())
        read_only = [Path(path) for path in re.findall(_FILE, json.dumps(carried, ensure_ascii=False))]
        names = _providers_in_use(env, carried)
        unknown = [name for name in names if name not in _HOSTS]
        catalog = own_settings.read(own_settings.home(env) / ".cache/opencode/models.json") if unknown else {}
        for name in names:
            hosts += _HOSTS.get(name) or own_settings.hosts_of([table(catalog, name).get("api")])
            if cloud := _CLOUDS.get(name):
                hosts += own_settings.cloud_hosts(cloud, env)
                read_only += own_settings.cloud_login(cloud, env)
        hidden = [data / name for name in ("snapshot", "worktree", "tool-output")]
        return Needs(hosts, (data,), read_only, hidden)

    def launch(self, invocation: Invocation) -> Launch:
        grants, own, private = Grants.of(invocation.tools), _own_settings(invocation.env), invocation.private
        argv = [*invocation.program, "run", "--format", "json", "--dir", str(invocation.folder), "--agent", _AGENT]
        argv += ["--title", _AGENT]  # or it pays a model for one, and leaves that out of the cost
        argv += [*option("--model", invocation.model), *option("--session", invocation.session), *invocation.extra_args]
        servers = pick(table(own, "mcp"), grants.servers)
        settings = pick(own, _CARRIED) | {
            # An agent of our own, because its rules come last, and the last match wins.
            "agent": {_AGENT: {"mode": "primary", "permission": _permissions(grants, invocation)}},
            "mcp": servers,
            "shell": str(_shell_without_keys(invocation, own)),
            "share": "disabled",
            "autoupdate": False,
            "snapshot": False,
            # These two run programs, and settings that are programs, from the checkout.
            "formatter": False,
            "lsp": False,
        }
        _data(invocation.env).mkdir(mode=0o700, parents=True, exist_ok=True)
        last_used = own_settings.folder(invocation.env, "XDG_STATE_HOME", ".local/state") / "opencode" / "model.json"
        own_settings.write(private / "state" / "opencode" / "model.json", json.dumps(own_settings.read(last_used)))
        folder = _folder_without_plugins(private)
        env = {
            "OPENCODE_CONFIG": str(own_settings.write(private / "opencode.json", json.dumps(settings))),
            "OPENCODE_CONFIG_DIR": str(folder),
            "XDG_CONFIG_HOME": str(folder.parent),
            "XDG_STATE_HOME": str(private / "state"),
            "OPENCODE_DISABLE_PROJECT_CONFIG": "1",
            "OPENCODE_DISABLE_CLAUDE_CODE": "1",  # or it sends ~/.claude/CLAUDE.md
            "OPENCODE_DISABLE_EXTERNAL_SKILLS": "1",
            "PWD": str(invocation.folder),  # it believes this over its working directory
        }
        return Launch(argv, env, own_settings.needs_of_servers(servers, invocation.env))

    def reader(self, invocation: Invocation) -> Reader:
        return _Reader(invocation)

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        grants = Grants.of(tools)
        gaps = ["OpenCode runs any plugins in the checkout's .opencode folder."]  # even with --pure
        if grants.runs_commands and not grants.has("edit"):
            gaps.append("OpenCode can write files through the shell, by redirecting any allowed command.")
        return gaps


def _data(env: Mapping[str, str]) -> Path:
    return own_settings.folder(env, "XDG_DATA_HOME", ".local/share") / "opencode"


def _own_settings(env: Mapping[str, str]) -> Table:
    """Return the person's settings, from the least to the most specific file."""
    usual = own_settings.folder(env, "XDG_CONFIG_HOME", ".config") / "opencode"
    folders = [usual, *map(Path, filter(None, [env.get("OPENCODE_CONFIG_DIR")]))]
    files = [folder / name for folder in folders for name in ("config.json", "opencode.json", "opencode.jsonc")]
    settings: Table = {}
    for file in (*files, *map(Path, filter(None, [env.get("OPENCODE_CONFIG")]))):
        settings = _merged(settings, _with_full_paths(own_settings.read(file, json5.loads), file.parent, env))
    return settings


def _merged(below: Table, above: Table) -> Table:
    return below | {
        key: _merged(table(below, key), value) if isinstance(value, dict) else value for key, value in above.items()
    }


def _with_full_paths(settings: Table, folder: Path, env: Mapping[str, str]) -> Table:
    def in_full(found: re.Match[str]) -> str:
        path = own_settings.home(env) / found[1][2:] if found[1].startswith("~/") else folder / found[1]
        return f"{{file:{path}}}"

    return table(json.loads(re.sub(_FILE, in_full, json.dumps(settings, ensure_ascii=False))))


def _providers_in_use(env: Mapping[str, str], carried: Table) -> list[str]:
    """Return the providers that the person has logged in to, has set up, or has given a key for."""
    names = [*own_settings.read(_data(env) / "auth.json"), *table(carried, "provider")]
    names += [str(carried["model"]).partition("/")[0]] if "model" in carried else []
    keyed = [name.removesuffix("_API_KEY").lower() for name in env if name.endswith("_API_KEY")]
    names += ["google" if name in ("gemini", "google_generative_ai") else name for name in keyed]
    return list(dict.fromkeys(names))


def _folder_without_plugins(private: Path) -> Path:
    """Return an empty folder of settings that looks set up, or each start would download the kit for plugins."""
    folder = private / "config" / "opencode"
    (folder / "node_modules").mkdir(parents=True, exist_ok=True)
    installed = {"packages": {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}}
    own_settings.write(folder / "package-lock.json", json.dumps(installed))
    return folder


def _shell_without_keys(invocation: Invocation, own: Table) -> Path:
    """Write the shell for its commands, since it has no setting that keeps a variable from them."""
    keys = [f"{name.upper()}_API_KEY" for name in (*_HOSTS, "opencode", "gemini", "google_generative_ai")]
    keys += re.findall(r"\{env:(\w+)\}", json.dumps(table(own, "provider")))
    names = shlex.join(key for key in keys if key.isidentifier())
    return own_settings.write(invocation.private / "sh", f'#!/bin/sh\nunset {names}\nexec bash "$@"\n', 0o700)


def _permissions(grants: Grants, invocation: Invocation) -> dict[str, str | dict[str, str]]:
    rules: dict[str, str | dict[str, str]] = {"*": "deny"}
    rules |= {re.sub(r"[^A-Za-z0-9_-]", "_", server) + "_*": "allow" for server in grants.servers}
    rules |= dict.fromkeys(grants.tools(_TOOLS), "allow")
    if (hosts := fetchable(invocation)) is None:
        rules["webfetch"] = "allow"
    elif hosts:
        # Its wildcard also matches a slash, so `*.host` would match any URL with that in its path.
        sites = [f"{scheme}://{host}" for host in hosts if "*" not in host for scheme in ("https", "http")]
        # Under the tool's exact name, it takes no patterns.
        rules["webfetch*"] = {"*": "deny"} | {site + path: "allow" for site in sites for path in ("", "/*")}
    if granted := (*invocation.read, *invocation.write):
        folders = (path.parent if path.is_file() else path for path in granted)
        rules["external_directory"] = {"*": "deny"} | {f"{folder}/*": "allow" for folder in folders}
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
        group, host = group_of(tool, _TOOLS), host_in(state["input"])
        if state["error"].text.startswith(_REFUSALS) or (failed and self.was_withheld(group, host)):
            yield self.deny(tool, group, host)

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
