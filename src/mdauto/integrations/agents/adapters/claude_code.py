"""Claude Code: `claude -p`."""

import json
import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path

from mdauto.integrations.agents import own_settings
from mdauto.integrations.agents.adapters import claude_folder
from mdauto.integrations.agents.answer import Failure, Usage
from mdauto.integrations.agents.arguments import option
from mdauto.integrations.agents.event_reader import EventReader, host_in, label, tool_step
from mdauto.integrations.agents.failures import classify
from mdauto.integrations.agents.grants import Grants, ToolNames, checkout_of, fetchable, group_of
from mdauto.integrations.agents.json_node import Node
from mdauto.integrations.agents.own_settings import Table, matching, pick, table
from mdauto.integrations.agents.protocol import CHARS_A_TOKEN, Invocation, Launch, Reader, RunnerSetup, Step, StepKind
from mdauto.integrations.process.policy import Mechanism, Needs
from mdauto.vocabulary import Reason

_TOOLS: ToolNames = {
    "read": ("Read", "Glob", "Grep"),
    "edit": ("Edit", "Write", "NotebookEdit"),
    "web": ("WebFetch", "WebSearch"),
    "shell": ("Bash",),
}
_ENV = {
    "CLAUDE_CODE_MAX_RETRIES": "3",  # its own ten take three minutes, and the runner retries too
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # notes kept outside the checkout would reach later runs unjudged
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # or it replaces @PATH in the prompt by that file, whatever the rules say
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
}
_LOGIN_COMMANDS = ("apiKeyHelper", "awsAuthRefresh", "awsCredentialExport", "gcpAuthRefresh")
_CARRIED = (*_LOGIN_COMMANDS, "forceLoginMethod", "forceLoginOrgUUID", "skipWebFetchPreflight", "cleanupPeriodDays")
_CARRIED_OF_MODEL = ("model", "fallbackModel", "modelOverrides", "effortLevel", "alwaysThinkingEnabled")
_CARRIED_ENV = (
    r"(ANTHROPIC|AWS|GOOGLE|GCLOUD|CLOUD_ML|VERTEX_REGION|DISABLE)_\w+|API_TIMEOUT_MS|NODE_EXTRA_CA_CERTS"
    r"|MAX_THINKING_TOKENS|CLAUDE_CODE_(USE_\w+|SKIP_\w+_AUTH|CLIENT_\w+|DISABLE_\w+|OAUTH_TOKEN|MAX_OUTPUT_TOKENS)"
)
_KEYS = (
    *("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN", "ANTHROPIC_CUSTOM_HEADERS", "CLAUDE_CODE_OAUTH_TOKEN"),
    *("ANTHROPIC_FOUNDRY_API_KEY", "AWS_BEARER_TOKEN_BEDROCK"),
)
_REASONS = {
    "error_max_budget_usd": Reason.BUDGET,
    "error_max_turns": Reason.BUDGET,
    "no_credential": Reason.AUTH,
    "authentication_failed": Reason.AUTH,
    "rate_limit": Reason.RATE_LIMIT,
    "overloaded": Reason.RATE_LIMIT,
    "billing_error": Reason.RATE_LIMIT,
    "server_error": Reason.NETWORK,
}


class ClaudeCode:
    programs: Sequence[str] = ("claude",)
    login = "Run `claude auth login`, or name ANTHROPIC_API_KEY or CLAUDE_CODE_OAUTH_TOKEN in the agent's `secrets`."
    key_variables: Sequence[str] = ("ANTHROPIC_API_KEY", "CLAUDE_CODE_OAUTH_TOKEN")
    runner_setup = RunnerSetup("npm install --global @anthropic-ai/claude-code", needs_node=True)
    home_variables: Sequence[str] = ("CLAUDE_CONFIG_DIR",)
    cumulative: Sequence[str] = ("cost_usd", "tokens")

    def needs(self, env: Mapping[str, str]) -> Needs:
        carried = _carried(env)
        variables = {**env, **carried["env"]}
        hosts = ["api.anthropic.com", "platform.claude.com"]
        hosts += own_settings.hosts_of(matching(variables, r"ANTHROPIC_\w*BASE_URL").values())
        if resource := variables.get("ANTHROPIC_FOUNDRY_RESOURCE"):
            hosts.append(f"{resource}.services.ai.azure.com")
        read_only = own_settings.files_in(
            [*pick(carried, _LOGIN_COMMANDS).values(), *matching(variables, r"\w+_(CERTS?|CLIENT_KEY)").values()], env
        )
        for cloud in ("bedrock", "vertex"):
            if variables.get(f"CLAUDE_CODE_USE_{cloud.upper()}", "") not in ("", "0", "false"):
                hosts += own_settings.cloud_hosts(cloud, variables)
                read_only += own_settings.cloud_login(cloud, variables)
        return Needs(hosts, read_only=read_only, has_own_sandbox=True)

    def launch(self, invocation: Invocation) -> Launch:
        grants, env, private = Grants.of(invocation.tools), invocation.env, invocation.private
        offered = grants.tools(_TOOLS) + (["Bash"] if grants.commands else [])
        offered += ["WebFetch"] if fetchable(invocation) != () and not grants.has("web") else []
        argv = [*invocation.program, "-p", "--output-format", "stream-json", "--verbose"]
        argv += ["--restricted", "--setting-sources", ""]  # neither the person's settings nor the checkout's
        argv += ["--tools", ",".join(offered)]
        settings, rules = _carried(env), _allow_rules(grants, invocation)
        # --allowedTools would cut a rule in two at an inner bracket. --settings does not, but `args` may replace it.
        if any(rule.count(")") > 1 for rule in rules):
            settings["permissions"]["allow"] = rules
        elif rules:
            argv += ["--allowedTools", *rules]
        argv += ["--permission-mode", "dontAsk"]  # also closes the list of rules
        argv += [f"--add-dir={path}" for path in _other_folders(invocation)]
        if grants.runs_commands and invocation.mechanism == Mechanism.SEATBELT and invocation.can_nest:
            settings["sandbox"] = _own_sandbox(invocation)
        servers, granted = _servers(grants, env)
        if any(_spelled(name).startswith("claude_ai_") for name in grants.servers):
            # An account's connectors stand in no file, so they load only along with all the rest.
            settings["deniedMcpServers"] = [{"serverName": name} for name in servers if name not in granted]
            needs = Needs(hosts=("mcp-proxy.anthropic.com",))
        else:
            listed = own_settings.write(private / "mcp.json", json.dumps({"mcpServers": granted}))
            argv += ["--strict-mcp-config", f"--mcp-config={listed}"]
            needs = Needs()
        argv.append(f"--settings={own_settings.write(private / 'settings.json', json.dumps(settings))}")
        if invocation.budget_usd is not None:
            argv += ["--max-budget-usd", str(invocation.budget_usd)]
        argv += [*option("--model", invocation.model), *option("--resume", invocation.session), *invocation.extra_args]
        before_each_command = own_settings.write(private / "commands.sh", f"unset {' '.join(_KEYS)}\n")
        # As a setting, the person's proxy would replace the sandbox's. As a variable, that one goes through it.
        proxies = matching(table(_own_settings(env), "env"), r"(?i)(https?|no)_proxy")
        ours = {name: str(value) for name, value in proxies.items()} | _ENV
        ours |= {"CLAUDE_ENV_FILE": str(before_each_command)}
        ours |= {"CLAUDE_CODE_TMPDIR": env["TMPDIR"]} if env.get("TMPDIR") else {}
        needs = needs.plus(own_settings.needs_of_servers(granted, env))
        return claude_folder.added_to(Launch(argv, ours, needs), invocation)

    def reader(self, invocation: Invocation) -> Reader:
        return _Reader(invocation)

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        grants = Grants.of(tools)
        gaps = []
        if grants.has("shell") and not grants.has("edit"):
            gaps.append("Claude Code can write files through the shell.")
        if grants.commands:
            gaps.append("Claude Code also runs commands that it deems read-only.")
        return gaps


def _own_settings(env: Mapping[str, str]) -> Table:
    return own_settings.read(claude_folder.real(env) / "settings.json")


def _carried(env: Mapping[str, str]) -> Table:
    """Return those of the person's settings that choose the login, provider and model, or that forbid something."""
    settings = _own_settings(env)
    variables = matching(table(settings, "env"), _CARRIED_ENV)
    return pick(settings, (*_CARRIED, *_CARRIED_OF_MODEL)) | {
        "env": {name: str(value) for name, value in variables.items() if name not in _ENV},
        "permissions": pick(table(settings, "permissions"), ["deny"]),
    }


def _servers(grants: Grants, env: Mapping[str, str]) -> tuple[Table, Table]:
    """Return the person's MCP servers, and those of them that are granted."""
    servers = table(own_settings.read(claude_folder.account_file(env)), "mcpServers") if grants.servers else {}
    return servers, {name: each for name, each in servers.items() if _spelled(name) in map(_spelled, grants.servers)}


def _spelled(server: str) -> str:
    return re.sub(r"[^A-Za-z0-9_-]", "_", server)


def _other_folders(invocation: Invocation) -> list[Path]:
    """Return the folders that its file tools may enter besides the working one.

    It reads all that is in them, so a single file's folder is among them only where our sandbox hides the rest.
    """
    paths = (checkout_of(invocation.folder), *invocation.read, *invocation.write)
    folders = dict.fromkeys(path.parent if invocation.is_held and path.is_file() else path for path in paths)
    return [folder for folder in folders if folder.is_dir() and folder != invocation.folder]


def _own_sandbox(invocation: Invocation) -> Table:
    """Return the settings that confine its commands where ours does not."""
    programs = [path for path in invocation.env.get("PATH", "").split(":") if path.startswith("/")]
    readable = (checkout_of(invocation.folder), invocation.private, *invocation.read, *invocation.write, *programs)
    hosts = None if "web" in invocation.tools else invocation.hosts
    return {
        "enabled": True,
        "failIfUnavailable": True,
        "allowUnsandboxedCommands": False,
        "autoAllowBashIfSandboxed": False,
        "filesystem": {
            "denyRead": ["~/"],
            "allowRead": list(map(str, readable)),
            "allowWrite": list(map(str, invocation.write)),
        },
        "network": {"allowedDomains": ["*"] if hosts is None else _domains(hosts)},
    }


def _domains(hosts: Sequence[str]) -> list[str]:
    return list(dict.fromkeys(re.sub(r":\d+$", "", host) for host in hosts))


def _allow_rules(grants: Grants, invocation: Invocation) -> list[str]:
    rules, hosts = [], fetchable(invocation)
    if grants.has("read"):
        readable = (checkout_of(invocation.folder), *invocation.read, *invocation.write)
        rules += [_path_rule("Read", path) for path in readable]
    if grants.has("edit"):  # Edit covers every tool that writes a file
        rules += [_path_rule("Edit", path) for path in (invocation.folder, *invocation.write)]
    rules += ["WebFetch"] if hosts is None else [_rule("WebFetch", f"domain:{host}") for host in _domains(hosts)]
    rules += [tool for group, tool in (("web", "WebSearch"), ("shell", "Bash")) if grants.has(group)]
    rules += [_rule("Bash", f"{command} *") for command in grants.commands]
    return rules + [f"mcp__{_spelled(server)}" for server in grants.servers]


def _path_rule(tool: str, path: Path) -> str:
    literal = re.sub(r"([\\*?\[\]])", r"\\\1", str(path))
    return _rule(tool, f"/{literal}" if path.is_file() else f"/{literal}/**")


def _rule(tool: str, pattern: str) -> str:
    escaped = re.sub(r"([\\()])", r"\\\1", pattern)
    return f"{tool}({escaped})"


def _group(tool: str) -> str:
    return f"mcp:{tool.split('__')[1]}" if tool.startswith("mcp__") else group_of(tool, _TOOLS)


class _Reader(EventReader):
    _renews_login = False
    _error_code = ""

    def __init__(self, invocation: Invocation) -> None:
        super().__init__(invocation)
        self._replies: deque[str] = deque(maxlen=200)  # subagents' replies come interleaved

    def read(self, kind: str, event: Node) -> Iterable[Step]:
        subtype = event["subtype"].text
        if kind == "system" and subtype == "init":
            yield from self.note_session(event["session_id"])
            self.so_far.model = event["model"].text or None
            self._renews_login = event["apiKeySource"].text not in ("", "ANTHROPIC_API_KEY")
        elif kind == "system" and subtype == "api_retry":
            yield self._on_retry(event)
        elif kind == "system" and subtype == "permission_denied":
            tool = event["tool_name"].text
            yield self.deny(tool, _group(tool), self.close_call(event["tool_use_id"])[1])
        elif kind == "assistant":
            yield from self._on_message(event)
        elif kind == "user":
            yield from self._on_tool_results(event["message"]["content"])
        elif kind == "result":
            yield from self._on_result(event)

    def _on_retry(self, event: Node) -> Step:
        code, status = event["error"].text, event["error_status"].count
        message = f"{label(code)} (HTTP {status})" if status else f"No answer from the API ({label(code)})"
        failure = classify(message, status, _REASONS.get(code, Reason.NETWORK))
        # A subscription's first 401 may be a token that it is about to renew.
        if failure.reason == Reason.AUTH and (not self._renews_login or event["attempt"].count > 1):
            return self.fail(failure)
        return self.retry(failure)

    def _on_message(self, event: Node) -> Iterable[Step]:
        self._error_code = event["error"].text
        if self._error_code:
            return  # the program's own message, which the result repeats
        self._count(event["message"])
        for block in event["message"]["content"]:
            if block["type"].text == "text":
                yield Step(StepKind.SAY, block["text"].text)
            elif block["type"].text == "tool_use":
                self.open_call(block["id"], block["name"].text, block["input"])
                yield tool_step(block["name"].text, block["input"])

    def _count(self, reply: Node) -> None:
        """Count a reply's tokens, since the dollars come only with the result.

        Each block of a reply is an event that repeats its `usage`, whose output was counted when the reply began.
        """
        used, name = reply["usage"], label(reply["id"].text)
        if not used.members():
            return
        output = sum(block[key].size for block in reply["content"] for key in ("text", "thinking", "input"))
        usage = Usage(output=output // CHARS_A_TOKEN)
        if not name or name not in self._replies:
            self._replies.append(name)
            usage = Usage(
                input=used["input_tokens"].count,
                written=used["cache_creation_input_tokens"].count,
                cached=used["cache_read_input_tokens"].count,
                output=max(usage.output, used["output_tokens"].count),
            )
        self.add_unpriced(reply["model"].text, usage)

    def _on_tool_results(self, blocks: Node) -> Iterable[Step]:
        for block in blocks:
            tool, host = self.close_call(block["tool_use_id"])
            # A tool that was never offered is missing from the program's own list of denials.
            if block["is_error"].flag and self.was_withheld(_group(tool), host):
                yield self.deny(tool, _group(tool), host)

    def _on_result(self, event: Node) -> Iterable[Step]:
        self.so_far.cost_usd = event["total_cost_usd"].number
        if self.so_far.cost_usd or event["modelUsage"].members():  # an interrupted one may report nothing
            self.so_far.unpriced = {}
        self.so_far.tokens = None  # each result has the totals
        for used in event["modelUsage"].members().values():  # `usage` is all zeros when the budget ran out
            uncached = used["inputTokens"].count + used["cacheCreationInputTokens"].count
            self.add_tokens(uncached, used["cacheReadInputTokens"].count, used["outputTokens"].count)
        for refused in event["permission_denials"]:
            tool = refused["tool_name"].text
            if all(denial.tool != tool for denial in self.so_far.denials):
                yield self.deny(tool, _group(tool), host_in(refused["tool_input"]))
        if event["is_error"].flag is False and event["subtype"].text == "success":
            self.so_far.text = event["result"].text
            self.succeed()
        else:
            yield self.fail(self._failure_of(event))
        yield from self.note_session(event["session_id"])

    def _failure_of(self, result: Node) -> Failure:
        subtype, status = result["subtype"].text, result["api_error_status"].count
        codes = (subtype, result["api_error"].text, self._error_code)
        known = next((_REASONS[code] for code in codes if code in _REASONS), None)
        # Only after an API error is `result` the program's text and not the model's.
        from_api = status or self._error_code or result["terminal_reason"].text == "api_error"
        errors = "\n".join(error.text for error in result["errors"])
        failure = classify(errors or (result["result"].text if from_api else subtype), status)
        return failure._replace(reason=known) if known and not status else failure
