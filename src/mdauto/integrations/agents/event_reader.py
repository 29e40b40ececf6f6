"""What the readers of all the programs share: the outcome, the conversation's id, tool calls and denials."""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import replace

from mdauto.integrations.agents.answer import Answer, CannotStart, Denial, Failure, Usage
from mdauto.integrations.agents.failures import classify, tidy
from mdauto.integrations.agents.grants import Grants, fetchable
from mdauto.integrations.agents.json_node import Node, encodable
from mdauto.integrations.agents.protocol import Invocation, Step, StepKind
from mdauto.vocabulary import Reason

_MAX_DENIALS = 50
_MAX_OPEN_CALLS = 200
_MAX_MODELS = 20
_LABEL_CHARS = 300

# The argument that says most about a tool call, in the spellings of all the programs.
_TELLING_ARGUMENTS = ("command", "url", "query", "pattern", "file_path", "filePath", "path", "dir_path", "prompt")
_PATH_ARGUMENTS = ("file_path", "filePath", "path", "absolute_path", "notebook_path")
_COMMAND_CHARS = 4000
_SHELL_WORD = re.compile(r"""'[^']*'|"(?:\\.|[^"\\])*+"|(?:\\.|[^\s'"\\;|&<>()])+""")


class EventReader(ABC):
    """The base of readers of one JSON event a line. A subclass says what its program's events mean."""

    def __init__(self, invocation: Invocation) -> None:
        self.grants = Grants.of(invocation.tools)
        self._fetches = fetchable(invocation) != ()
        self.so_far = Answer()
        self._wanted_session = invocation.session
        self._wrong_session: Failure | None = None
        self._failure: Failure | None = None
        self._retrying: Failure | None = None
        self._succeeded = False
        self._started = False
        self._tool_calls = 0
        self._stray_line = ""
        self._open_calls: dict[str, tuple[str, str]] = {}

    @abstractmethod
    def read(self, kind: str, event: Node) -> Iterable[Step]:
        """Take one event, whose `type` is `kind`."""

    @property
    def ended(self) -> bool:
        return self._succeeded or bool(self._wrong_session or self._failure)

    def feed(self, line: str) -> Sequence[Step]:
        event = Node.parse(line)
        kind = event["type"].text
        if not kind:
            self._stray_line = encodable(line[:_LABEL_CHARS].strip()) or self._stray_line
            return []
        self._started = True
        steps = [step for step in self.read(kind, event) if step.text.strip()]
        self._tool_calls += sum(step.kind == StepKind.TOOL for step in steps)
        if any(step.kind in (StepKind.SAY, StepKind.TOOL) for step in steps):
            self._retrying = None  # the model has answered since
        return steps

    def answer(self, exit_code: int | None, stderr: str) -> Answer:
        failure = self._wrong_session or self.failure(exit_code, stderr)
        return replace(self.so_far, failure=failure, tool_calls=self._tool_calls, denials=list(self.so_far.denials))

    def failure(self, exit_code: int | None, stderr: str) -> Failure | None:
        """Return why the invocation failed, or None if it succeeded."""
        if self._succeeded and not exit_code:
            return None
        if known := self._failure or self._retrying:
            return known
        if exit_code and not self._started:
            # No model has spoken yet, so this is the program's own complaint, mostly about how it was called.
            said = classify(tidy(stderr) or self._stray_line or f"It exited with {exit_code}.")
            return CannotStart(Reason.CONFIG, said.message) if said.reason == Reason.LOGIC else said
        ending = "was ended" if exit_code is None else f"exited with {exit_code}"
        when = "after" if self._succeeded else "without"
        return Failure(Reason.LOGIC, f"The program {ending} {when} reporting success.\n{tidy(stderr)}".strip())

    def succeed(self) -> None:
        self._succeeded, self._failure, self._retrying = True, None, None

    def reopen(self) -> None:
        """Withdraw a success, because the program went on after what looked like its end."""
        self._succeeded = False

    def fail(self, failure: Failure) -> Step:
        """Record a failure. The first stands: a later one may only be the program's reaction to being stopped."""
        self._succeeded, self._failure = False, self._failure or failure
        return Step(StepKind.ERROR, failure.message)

    def retry(self, failure: Failure) -> Step:
        """Record that the program is trying again. If nothing more comes, this is why it failed."""
        self._retrying = failure
        return Step(StepKind.RETRY, failure.message)

    def note_session(self, session: Node) -> Iterable[Step]:
        """Record the conversation's id, or a failure if it is not the one that was to be continued."""
        if not session.text or self.so_far.session or self._wrong_session:
            return
        if self._wanted_session and session.text != self._wanted_session:
            # The new id is not reported, so that nobody takes it for the conversation to continue next time.
            message = f"Asked to continue conversation {self._wanted_session}, it started {label(session.text)}."
            self._wrong_session = Failure(Reason.CONFIG, message)
            yield Step(StepKind.ERROR, message)
        else:
            self.so_far.session = session.text

    def add_tokens(self, uncached: int, cached: int, output: int) -> None:
        if uncached or cached or output:
            counts = {"input": max(uncached, 0), "cached": cached, "output": output}
            before = self.so_far.tokens or {}
            self.so_far.tokens = {key: before.get(key, 0) + count for key, count in counts.items()}

    def add_unpriced(self, model: str, usage: Usage) -> None:
        """Record tokens for which the program has given no dollars."""
        unpriced, model = self.so_far.unpriced, label(model)
        if any(usage):
            model = model if model in unpriced or len(unpriced) < _MAX_MODELS else ""
            unpriced[model] = unpriced.get(model, Usage()).plus(usage)

    def open_call(self, call: Node, tool: str, arguments: Node) -> None:
        """Remember a call's tool and host, for programs whose results name only the call."""
        if len(self._open_calls) >= _MAX_OPEN_CALLS:
            del self._open_calls[next(iter(self._open_calls))]
        self._open_calls[label(call.text)] = (label(tool), host_in(arguments))

    def close_call(self, call: Node) -> tuple[str, str]:
        """Forget a call, and return its tool and host."""
        return self._open_calls.pop(label(call.text), ("", ""))

    def was_withheld(self, group: str, host: str) -> bool:
        """Return whether a call that failed could not have been allowed. A fetch may just have met a dead page."""
        return self.grants.withholds(group) and not (host and self._fetches)

    def deny(self, tool: str, group: str, host: str = "") -> Step:
        """Record a refused tool call."""
        denial = Denial(label(tool), label(group), host if group == "web" else "")
        denials = self.so_far.denials
        # A refused write decides the run's status, so it is kept however many denials came before.
        first_write = group == "edit" and all(earlier.group != "edit" for earlier in denials)
        if denial not in denials and (len(denials) < _MAX_DENIALS or first_write):
            denials.append(denial)
        return Step(StepKind.DENIED, denial.tool)


def tool_step(tool: str, arguments: Node) -> Step:
    """Return the step for a tool call, with its most telling argument."""
    detail = next((text for key in _TELLING_ARGUMENTS if (text := arguments[key].text)), "")
    return Step(StepKind.TOOL, label(f"{tool} {detail}"), _files_named(arguments))


def _files_named(arguments: Node) -> tuple[str, ...]:
    """Return a call's paths, and the words of its command, also of one that is quoted for `bash -c`."""
    names = [arguments[key].text for key in _PATH_ARGUMENTS]
    commands = [arguments["command"].text[:_COMMAND_CHARS]]
    for _ in range(3):
        commands = [word for each in commands for word in _SHELL_WORD.findall(each)]
        commands = [word[1:-1] if word[0] == "'" else re.sub(r'\\(.)|"', r"\1", word) for word in commands]
        names += commands
    return tuple(name for name in dict.fromkeys(names) if name and len(name) < 1024 and "\n" not in name)


def host_in(arguments: Node) -> str:
    """Return the host, with any port, of the URL in a call's arguments."""
    found = re.match(r"https?://([a-z0-9.-]{1,253}(?::\d{1,5})?)(?:[/?#]|$)", arguments["url"].text[:300].lower())
    return found[1] if found else ""


def label(text: str) -> str:
    """Return the text as one short line."""
    return " ".join(text[:_LABEL_CHARS].split())
