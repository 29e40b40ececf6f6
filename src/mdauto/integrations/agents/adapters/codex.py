"""Codex: `codex exec`, in a stand-in home, since no flag keeps it from sending the AGENTS.md of the real one."""

import glob
import os
import re
import shutil
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from pathlib import Path

import tomli_w

from mdauto.integrations.agents import logins, own_settings
from mdauto.integrations.agents.answer import Answer, CannotStart, Failure
from mdauto.integrations.agents.arguments import option, toml
from mdauto.integrations.agents.event_reader import EventReader, label, tool_step
from mdauto.integrations.agents.failures import classify, status_in
from mdauto.integrations.agents.grants import Grants, checkout_of, fetchable
from mdauto.integrations.agents.json_node import Node
from mdauto.integrations.agents.own_settings import Table, pick, table
from mdauto.integrations.agents.protocol import Invocation, Launch, Reader, RunnerSetup, Step, StepKind
from mdauto.integrations.process.policy import Mechanism, Needs
from mdauto.vocabulary import Reason

_APPS_SERVER = "codex_apps"  # the mail, calendar and other apps connected to a ChatGPT account
_FEATURES_OFF = (
    *("unbounded_connection_retries", "browser_use", "computer_use", "image_generation"),
    *("hooks", "plugins", "memories", "shell_snapshot"),
)
_CARRIED = (
    r"model|model_(provider|providers|reasoning_\w+|verbosity|context_window|auto_compact_token_limit|catalog_json)"
    r"|service_tier|oss_provider|\w+_base_url|forced_\w+|\w+_credentials_store"
)
_WRITTEN, _INSTALLATION = ("sessions", "thread-writer-locks"), "installation_id"  # all that it must write in its home
_LOGINS = ("auth.json", ".credentials.json")  # its own, and those of MCP servers
_KEYS = ("CODEX_API_KEY", "CODEX_ACCESS_TOKEN")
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
        real, carried = _real_home(env), _carried(_own_settings(env))
        provider = _provider(carried)
        hosts = ["api.openai.com", "auth.openai.com", "chatgpt.com"]
        hosts += own_settings.hosts_of([provider.get("base_url"), *own_settings.matching(carried, r"\w+_url").values()])
        commands = [carried.get("model_catalog_json"), *pick(table(provider, "auth"), ("command", "args")).values()]
        read_only = [real / ".env", *own_settings.files_in(commands, env)]
        chosen = str(carried.get("model_provider", ""))
        if chosen == "amazon-bedrock":
            region = {"AWS_REGION": str(table(provider, "aws").get("region") or env.get("AWS_REGION", ""))}
            hosts += own_settings.cloud_hosts("bedrock", region)
            read_only += own_settings.cloud_login("bedrock", env)
        hosts += {"ollama": ["localhost:11434"], "lmstudio": ["localhost:1234"]}.get(chosen, [])
        state = [real / name for name in (*_WRITTEN, _INSTALLATION)] if _is_in_keyring(carried, real) else []
        return Needs(hosts, state, read_only, has_own_sandbox=True)

    def launch(self, invocation: Invocation) -> Launch:
        grants, real = Grants.of(invocation.tools), _real_home(invocation.env)
        own = _own_settings(invocation.env, invocation.extra_args)
        (real / own_settings.CONVERSATIONS).mkdir(mode=0o700, parents=True, exist_ok=True)
        servers = pick(table(own, "mcp_servers"), grants.servers)
        approved = {name: table(each) | {"default_tools_approval_mode": "approve"} for name, each in servers.items()}
        carried = _carried(own)
        settings = carried | {"mcp_servers": approved} | _limits(grants, invocation, _provider(carried))
        argv = [*invocation.program, "exec", "--json", "--skip-git-repo-check", "-C", str(invocation.folder)]
        if is_in_keyring := _is_in_keyring(carried, real):  # where the login is filed under the home's path
            argv += ["--ignore-user-config", "--ignore-rules"]
            argv += [word for key, value in settings.items() for word in ("-c", f"{key}={toml(value)}")]
        argv += [*option("--model", invocation.model), *invocation.extra_args]  # `resume` rejects most options
        argv += [*(["resume", "--", invocation.session] if invocation.session else []), "-"]
        launch = Launch(argv, {}, own_settings.needs_of_servers(servers, invocation.env))
        return _in_real_home(launch, invocation) if is_in_keyring else _in_stand_in_home(launch, invocation, settings)

    def reader(self, invocation: Invocation) -> Reader:
        return _Reader(invocation)

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        grants = Grants.of(tools)
        gaps = []
        if _needs_shell(grants) and not grants.has("shell"):
            gaps.append("Codex has no tool list: it reads by running any command, inside the sandbox.")
        if not grants.has("edit"):
            gaps.append("Codex can write in its checkout on a machine where its own sandbox cannot start.")
        return gaps


def _needs_shell(grants: Grants) -> bool:
    return grants.has("read") or grants.runs_commands  # it has no other way to read a file


def _real_home(env: Mapping[str, str]) -> Path:
    return own_settings.folder(env, "CODEX_HOME", ".codex")


def _own_settings(env: Mapping[str, str], arguments: Sequence[str] = ()) -> Table:
    """Return the person's settings, with the profile that they or the arguments choose laid over them."""
    settings = own_settings.read(_real_home(env) / "config.toml")
    named = re.search(r"(?:^| )(?:-p|--profile)[ =]([\w.-]+)", " ".join(arguments))
    if profile := str(named[1] if named else settings.get("profile", "")):
        layer = table(settings, "profiles", profile) | own_settings.read(_real_home(env) / f"{profile}.config.toml")
        settings |= {key: table(settings, key) | table(value) or value for key, value in layer.items()}
    return settings


def _carried(settings: Table) -> Table:
    """Return the settings that choose the login, provider and model."""
    return own_settings.matching(settings, _CARRIED)


def _provider(carried: Table) -> Table:
    return table(carried, "model_providers", str(carried.get("model_provider")))


def _is_in_keyring(carried: Table, real: Path) -> bool:
    return carried.get("cli_auth_credentials_store") in ("keyring", "auto") and not (real / "auth.json").exists()


def _in_real_home(launch: Launch, invocation: Invocation) -> Launch:
    real = _real_home(invocation.env)
    for name in _WRITTEN:
        (real / name).mkdir(exist_ok=True)
    (real / _INSTALLATION).touch()
    return launch._replace(env={"CODEX_SQLITE_HOME": str(invocation.private)})


def _in_stand_in_home(launch: Launch, invocation: Invocation, settings: Table) -> Launch:
    home, real = invocation.private / "codex", _real_home(invocation.env)
    own_settings.write(home / "config.toml", tomli_w.dumps(settings))
    own_settings.link(home / ".env", real / ".env")
    transcript = invocation.session and f"*/*/*/rollout-*-{glob.escape(invocation.session).replace('/', '')}.jsonl*"
    conversation = own_settings.conversation_folder(real, "sessions", transcript)
    own_settings.link(home / "sessions", conversation)
    return launch._replace(
        env={"CODEX_HOME": str(home)},
        needs=launch.needs.plus(Needs(state=[conversation])),
        lending_login=partial(logins.lending, real, home, _LOGINS),
    )


def _limits(grants: Grants, invocation: Invocation, provider: Table) -> Table:
    off = [*_FEATURES_OFF]
    off += [] if _needs_shell(grants) else ["shell_tool", "view_image"]
    off += [] if _APPS_SERVER in grants.servers else ["apps"]
    keys = [*_KEYS, *pick(provider, ["env_key"]).values(), *table(provider, "env_http_headers").values()]
    folders = (checkout_of(invocation.folder), invocation.folder)
    limits = {
        "approval_policy": "never",
        # An untrusted project's .codex folder is not loaded: no settings, hooks, rules or MCP servers.
        "projects": {str(folder): {"trust_level": "untrusted"} for folder in folders},
        "web_search": "live" if grants.has("web") else "disabled",
        "features": dict.fromkeys(off, False),
        "analytics": {"enabled": False},
        "skills": {"include_instructions": False, "bundled": {"enabled": False}},  # also those in ~/.agents
        "allow_login_shell": False,  # which would run the person's profile
        "shell_environment_policy": {"exclude": keys},
    }
    if not invocation.can_nest and invocation.mechanism != Mechanism.NONE:
        return limits | {"sandbox_mode": "danger-full-access"}  # ours alone holds it
    # Its sandbox opens the network whole or not at all, so listed hosts need our proxy around it.
    is_filtered = invocation.mechanism == Mechanism.BUBBLEWRAP and fetchable(invocation) != ()
    is_open = fetchable(invocation) is None and grants.runs_commands
    profile = {"filesystem": _file_rules(grants, invocation), "network": {"enabled": is_filtered or is_open}}
    return limits | {"default_permissions": "mdauto", "permissions": {"mdauto": profile}}


def _file_rules(grants: Grants, invocation: Invocation) -> Table:
    """Return what its own sandbox lets commands read and write."""
    if invocation.mechanism == Mechanism.SEATBELT:  # there is none of ours around it
        readable = [":minimal", *_programs(invocation), checkout_of(invocation.folder), *invocation.read]
        rules = {str(path): "read" for path in readable if path != invocation.folder}
    else:
        real, stand_in = _real_home(invocation.env), invocation.private / "codex"
        lent = [name for name in (*_LOGINS, ".env", own_settings.CONVERSATIONS) if (real / name).exists()]
        secret = [*(real / name for name in lent), *(stand_in / name for name in lent if name in _LOGINS)]
        secret.append(stand_in / "config.toml")
        rules = {":root": "read"} | {str(path.resolve()): "none" for path in secret}
    access = "write" if grants.has("edit") else "read"
    rules |= {str(path): access for path in invocation.write if path.exists()}
    # It takes a path with a wildcard's characters for a pattern, and does not start if that allows anything.
    literal = {path: rule for path, rule in rules.items() if rule == "none" or not glob.has_magic(path)}
    return literal | {":workspace_roots": {".": access}}


def _programs(invocation: Invocation) -> list[Path]:
    """Return the folders on PATH, and the installation of Codex, which starts itself to run each command."""
    path = invocation.env.get("PATH", "")
    program = Path(shutil.which(invocation.program[0], path=path) or invocation.program[0]).resolve()
    installation = next((folder for folder in program.parents if folder.name == "@openai"), program.parent)
    return [
        installation,
        *(Path(folder) for folder in path.split(":") if os.path.isabs(folder) and os.path.isdir(folder)),
    ]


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
        elif re.search(r"(?m): (Permission denied|Operation not permitted)$", said):  # how Landlock and Seatbelt refuse
            yield self.deny("shell", "read")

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
