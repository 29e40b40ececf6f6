"""What the runner asks of an agent program, and what it learns from one."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from enum import StrEnum
from pathlib import Path
from types import MappingProxyType
from typing import NamedTuple, Protocol

from mdauto.integrations.agents.answer import Answer
from mdauto.integrations.process.policy import Mechanism, Needs

CHARS_A_TOKEN = 4


class Invocation(NamedTuple):
    """What an agent program is asked to do, once. The prompt always goes on stdin."""

    program: Sequence[str]
    folder: Path  # the workspace inside the scratch checkout, at the path where the program sees it
    private: Path  # an empty folder outside the checkout, which the program may read and write at this same path
    tools: Sequence[str] = ()
    model: str | None = None
    budget_usd: float | None = None
    session: str | None = None  # a conversation to continue
    extra_args: Sequence[str] = ()
    mechanism: str = Mechanism.NONE
    can_nest: bool = True  # the program's own sandbox can start: inside ours, or on macOS in place of ours
    hosts: Sequence[str] | None = ()  # what it may fetch: `host`, `*.host` or `host:port`; None for any
    read: Sequence[Path] = ()  # granted, besides the checkout; with the git objects that the checkout borrows
    write: Sequence[Path] = ()  # likewise, with its temp and cache folders
    env: Mapping[str, str] = MappingProxyType({})  # what the program will get, which says where its settings are

    @property
    def is_held(self) -> bool:
        """Whether our sandbox is around every program. On macOS some have only their own."""
        return self.mechanism in (Mechanism.BUBBLEWRAP, Mechanism.LANDLOCK)


class Launch(NamedTuple):
    """The command line and extra variables that start an invocation."""

    argv: Sequence[str]
    env: Mapping[str, str]
    needs: Needs = Needs()  # of this invocation alone, such as those of its MCP servers
    quote: Callable[[str], str] = str  # spells the prompt so that the program takes all of it for text
    # Entered while the program runs. What it gives is called every moment.
    lending_login: Callable[[], AbstractContextManager[Callable[[], None]]] = lambda: nullcontext(lambda: None)


class StepKind(StrEnum):
    SAY = "say"
    TOOL = "tool"
    DENIED = "denied"
    RETRY = "retry"
    ERROR = "error"


class Step(NamedTuple):
    """One line of a transcript."""

    kind: StepKind
    text: str
    reads: tuple[str, ...] = ()  # what a tool call names that may be a file: its paths, or its command's words


class Reader(Protocol):
    """The parser of one invocation's stdout, which works in bounded memory."""

    @property
    def ended(self) -> bool:
        """Whether the outcome is known, so that a program that lingers may be stopped."""

    def feed(self, line: str) -> Sequence[Step]:
        """Take one line, which may be anything at all, and return the transcript's steps in it."""

    def answer(self, exit_code: int | None, stderr: str) -> Answer:
        """Return the outcome. `exit_code` is None if the runner ended the program; `stderr` is the end of it."""


class RunnerSetup(NamedTuple):
    """How a fresh GitHub Actions runner gets an agent program."""

    script: str  # for bash; it must leave the program on the PATH of later steps
    needs_node: bool = False
    needs_namespaces: bool = False  # the program has a sandbox of its own, built on user namespaces


class Adapter(Protocol):
    """All that mdauto knows of one agent program."""

    programs: Sequence[str]  # looked for on PATH, in this order
    login: str  # how a person logs in
    key_variables: Sequence[str]  # any one of these secrets stands in for a login; the first is the one suggested
    runner_setup: RunnerSetup
    home_variables: Sequence[str]  # where it keeps its login, if moved; passed through, and never a key
    cumulative: Sequence[str]  # which of cost_usd and tokens cover the whole conversation after a resume

    def needs(self, env: Mapping[str, str]) -> Needs:
        """Return what the program needs when it starts with this environment, going by the person's settings too."""

    def launch(self, invocation: Invocation) -> Launch:
        """Return the command for an invocation, writing any files that it needs to `invocation.private`."""

    def reader(self, invocation: Invocation) -> Reader:
        """Return a new parser for the invocation's output."""

    def unenforced(self, tools: Sequence[str]) -> Sequence[str]:
        """Return a sentence for each limit in `tools` that this program cannot hold."""
