"""The same happenings, as each program would print them. Every method gives a list of events."""

TOKENS = {"input": 70, "cached": 30, "output": 9}


class ClaudeCode:
    cost, model = 0.25, "sonnet"

    def start(self, session):
        return [{"type": "system", "subtype": "init", "session_id": session, "model": self.model}]

    def say(self, text):
        return [{"type": "assistant", "message": {"content": [{"type": "text", "text": text}]}}]

    def write(self, path, error=False):
        call = {"type": "tool_use", "id": path, "name": "Write", "input": {"file_path": path}}
        result = {"type": "tool_result", "tool_use_id": path, "is_error": error}
        return [
            {"type": "assistant", "message": {"content": [call]}},
            {"type": "user", "message": {"content": [result]}},
        ]

    def refused_write(self, path):
        return self.write(path, error=True), ""

    def finish(self, text, measured=True):
        models = {
            "sonnet": {
                "inputTokens": 40,
                "cacheCreationInputTokens": 20,
                "cacheReadInputTokens": 30,
                "outputTokens": 8,
            },
            "haiku": {"inputTokens": 10, "outputTokens": 1},
        }
        spent = {"total_cost_usd": self.cost, "modelUsage": models} if measured else {}
        return [*self.say(text), {"type": "result", "subtype": "success", "is_error": False, "result": text, **spent}]

    def api_error(self, status, message):
        result = {"type": "result", "subtype": "success", "is_error": True, "terminal_reason": "api_error"}
        return [result | {"api_error_status": status, "result": message}], 1, ""


class Codex:
    cost = model = None

    def start(self, session):
        return [{"type": "thread.started", "thread_id": session}, {"type": "turn.started"}]

    def say(self, text):
        return [{"type": "item.completed", "item": {"type": "agent_message", "text": text}}]

    def write(self, path):
        item = {"type": "file_change", "changes": [{"path": path}]}
        return [{"type": "item.started", "item": item}, {"type": "item.completed", "item": item}]

    def refused_write(self, path):
        return [], "2026-01-01T00:00:00Z ERROR codex_core::tools::router: error=patch rejected: not here\n"

    def finish(self, text, measured=True):
        usage = {"input_tokens": 100, "cached_input_tokens": 30, "output_tokens": 9} if measured else None
        return [*self.say(text), {"type": "turn.completed", "usage": usage}]

    def api_error(self, status, message):
        message = f"unexpected status {status}: {message}" if status else message
        return [{"type": "turn.failed", "error": {"message": message}}], 1, ""


class Cursor:
    cost, model = None, "Auto"
    start, say = ClaudeCode.start, ClaudeCode.say

    def write(self, path, outcome="success"):
        call = {"args": {"path": path}}
        return [
            {"type": "tool_call", "subtype": "started", "tool_call": {"editToolCall": call}},
            {
                "type": "tool_call",
                "subtype": "completed",
                "tool_call": {"editToolCall": call | {"result": {outcome: {}}}},
            },
        ]

    def refused_write(self, path):
        return self.write(path, "rejected"), ""

    def finish(self, text, measured=True):
        usage = {"inputTokens": 50, "cacheWriteTokens": 20, "cacheReadTokens": 30, "outputTokens": 9}
        result = {"type": "result", "subtype": "success", "is_error": False, "result": f"All it said before. {text}"}
        return [*self.say(text), result | ({"usage": usage} if measured else {})]

    def api_error(self, status, message):
        return [], 1, f"HTTP {status}: {message}" if status else message


class Gemini:
    cost, model = None, "gemini-pro"

    def start(self, session):
        prompt = {"type": "message", "role": "user", "content": "The prompt."}
        return [{"type": "init", "session_id": session, "model": self.model}, prompt]

    def say(self, text):
        return [{"type": "message", "role": "assistant", "content": piece} for piece in (text[:3], text[3:])]

    def write(self, path, status="success"):
        return [
            {"type": "tool_use", "tool_id": path, "tool_name": "write_file", "parameters": {"file_path": path}},
            {"type": "tool_result", "tool_id": path, "status": status},
        ]

    def refused_write(self, path):
        return self.write(path, "error"), ""

    def finish(self, text, measured=True):
        stats = {"input_tokens": 100, "cached": 30, "output_tokens": 9} if measured else None
        return [*self.say(text), {"type": "result", "status": "success", "stats": stats}]

    def api_error(self, status, message):
        result = {"type": "result", "status": "error", "error": {"message": f"[API Error: {message}]"}}
        return [result], (status or 1) % 256, ""


class OpenCode:
    cost, model = 0.25, None

    def start(self, session):
        return [{"type": "step_start", "sessionID": session}]

    def say(self, text):
        return [{"type": "text", "part": {"text": text}}]

    def write(self, path, **state):
        state = {"status": "completed", "input": {"filePath": path}} | state
        return [
            {"type": "tool_use", "part": {"tool": "write", "state": state}},
            {"type": "step_finish", "part": {"reason": "tool-calls"}},
            {"type": "step_start"},
        ]

    def refused_write(self, path):
        return self.write(path, status="error", error="The user has specified a rule against this."), ""

    def finish(self, text, measured=True):
        tokens = {"input": 50, "output": 5, "reasoning": 4, "cache": {"read": 30, "write": 20}}
        spent = {"cost": self.cost, "tokens": tokens} if measured else {"cost": 0}
        return [*self.say(text), {"type": "step_finish", "part": {"reason": "stop", **spent}}]

    def api_error(self, status, message):
        return (
            [{"type": "error", "error": {"name": "APIError", "data": {"statusCode": status, "message": message}}}],
            1,
            "",
        )


STREAMS = {
    "claude-code": ClaudeCode(),
    "codex": Codex(),
    "cursor": Cursor(),
    "gemini": Gemini(),
    "opencode": OpenCode(),
}
