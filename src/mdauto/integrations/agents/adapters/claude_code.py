"""Claude Code: `claude -p`."""

import json
import re
from collections import deque
from collections.abc import Iterable, Mapping, Sequence

from mdauto.integrations.agents import own_settings
from mdauto.integrations.agents.arguments import option
from mdauto.integrations.agents.event_reader import EventReader, label, tool_step
from mdauto.integrations.agents.failures import classify
from mdauto.integrations.agents.grants import Grants, ToolNames, checkout_of, group_of
from mdauto.integrations.agents.json_node import Node
from mdauto.integrations.agents.protocol import (
    CHARS_A_TOKEN,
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
    "read": ("Read", "Glob", "Grep"),
    "edit": ("Edit", "Write", "NotebookEdit"),
    "web": ("WebFetch", "WebSearch"),
    "shell": ("Bash",),
}
_ENV = {
    "CLAUDE_CODE_MAX_RETRIES": "3",  # its own ten take three minutes, and the runner retries too
    "CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1",  # notes kept outside the checkout would reach later runs unjudged
}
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
        state = own_settings.folder(env, "CLAUDE_CONFIG_DIR", ".claude")
        return Needs(
            hosts=("api.anthropic.com", "platform.claude.com"),
            state=(state, own_settings.folder(env, "CLAUDE_CONFIG_DIR", "") / ".claude.json"),
            read_only=[state / name for name in ("settings.json", "CLAUDE.md", "hooks", "plugins", "skills")],
            hidden=[state / name for name in ("history.jsonl", "file-history")],
            has_own_sandbox=True,
        )

    def launch(self, invocation: Invocation) -> Launch:
        grants = Grants.of(invocation.tools)
        offered = grants.tools(_TOOLS) + (["Bash"] if grants.commands else [])
        argv = [*invocation.program, "-p", "--output-format", "stream-json", "--verbose"]
        argv += ["--setting-sources", "user"]  # hooks in the checkout would run with no question asked
        argv += ["--tools", ",".join(offered)]
        argv += _allow_options(_allow_rules(grants, invocation))
        argv += ["--permission-mode", "dontAsk"]  # also closes the list of rules
        if not grants.servers:
            argv.append("--strict-mcp-config")
        if invocation.budget_usd is not None:
            argv += ["--max-budget-usd", str(invocation.budget_usd)]
        argv += [*option("--model", invocation.model), *option("--resume", invocation.session), *invocation.extra_args]
        return Launch(argv, dict(_ENV))

    def reader(self, invocation: Invocation) -> Reader:
        return _Reader(invocation)

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        grants = Grants.of(tools)
        gaps = []
        if grants.has("shell") and not grants.has("edit"):
            gaps.append("Claude Code can write files through the shell.")
        if grants.commands:
            gaps.append("Claude Code also runs commands that it deems read-only, and those that your settings allow.")
        if grants.servers:
            gaps.append("Claude Code also calls tools of other MCP servers if your own settings allow them.")
        return gaps


def _allow_options(rules: list[str]) -> list[str]:
    # --allowedTools would cut a rule in two at an inner bracket. --settings does not, but a person's own replaces it.
    if any(rule.count(")") > 1 for rule in rules):
        return ["--settings", json.dumps({"permissions": {"allow": rules}})]
    return ["--allowedTools", *rules] if rules else []


def _allow_rules(grants: Grants, invocation: Invocation) -> list[str]:
    rules = []
    if grants.has("read"):
        top = re.sub(r"([\\*?\[\]])", r"\\\1", str(checkout_of(invocation.folder)))
        rules.append(_rule("Read", f"/{top}/**"))
    if grants.has("edit"):
        rules.append("Edit(./**)")  # covers every tool that writes a file
    rules += [tool for group in ("web", "shell") if grants.has(group) for tool in _TOOLS[group]]
    rules += [_rule("Bash", f"{command} *") for command in grants.commands]
    return rules + ["mcp__" + re.sub(r"[^A-Za-z0-9_-]", "_", server) for server in grants.servers]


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
            yield self.deny(event["tool_name"].text, _group(event["tool_name"].text))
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
                self.open_call(block["id"], block["name"].text)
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
            tool = self.close_call(block["tool_use_id"])
            # A tool that was never offered is missing from the program's own list of denials.
            if block["is_error"].flag and self.grants.withholds(_group(tool)):
                yield self.deny(tool, _group(tool))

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
                yield self.deny(tool, _group(tool))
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
