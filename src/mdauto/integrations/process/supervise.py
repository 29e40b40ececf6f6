"""Running one child to its end: its output goes to disk, masked, and nothing that it started outlives it."""

import os
import selectors
import shutil
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from enum import StrEnum
from pathlib import Path
from typing import IO, TYPE_CHECKING, NamedTuple

from mdauto import limits, markup
from mdauto.integrations.masking import Mask
from mdauto.vocabulary import Reason

if TYPE_CHECKING:
    from mdauto.integrations.process.reaper import ProcessTracker

_POLL = 0.05
_LINGER_SECONDS = 3.0
_MAX_LINE_BYTES = 16 * limits.MB
_TAIL = 4 * limits.KB


class CutShort(StrEnum):
    """Why the supervisor itself ended a child."""

    TIMEOUT = "timeout"
    FLOOD = "flood"  # it printed too much
    ANSWERED = "answered"  # it lingered after its answer


class Command(NamedTuple):
    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str]
    stdin: bytes = b""
    is_contained: bool = False  # the system ends all that it started, when it or the runner ends


class Supervision(NamedTuple):
    """The limits on a child, and where its output goes."""

    mark: str  # the id in the child's environment
    transcript: Path  # `.out` and `.err` are added
    timeout: float
    mask: Mask
    interruption: Callable[[], str | None] = lambda: None
    on_line: Callable[[str], None] | None = None
    has_answered: Callable[[], bool] = lambda: False


class Ending(NamedTuple):
    """How a child ended. If `cut_short` is a `CutShort` or an interruption's reason, there is no exit code."""

    exit_code: int | None
    cut_short: str | None
    stdout_file: Path
    stderr_tail: str

    def stdout(self, limit: int) -> bytes:
        """Return at most the first `limit` bytes of stdout."""
        with self.stdout_file.open("rb") as stream:
            return stream.read(min(limit, self.stdout_file.stat().st_size))

    def output_tail(self) -> str:
        """Return the ends of stdout and stderr."""
        with self.stdout_file.open("rb") as stream:
            stream.seek(max(0, self.stdout_file.stat().st_size - _TAIL))
            return "\n".join(filter(None, (markup.decode(stream.read()).strip(), self.stderr_tail)))


def shell(command: str) -> list[str]:
    """Return the arguments that run a shell command."""
    return ["/bin/sh", "-c", command]


@contextmanager
def keeping_awake() -> Iterator[None]:
    """Keep a Mac from falling asleep for idleness meanwhile. A closed lid still sends it to sleep."""
    program = shutil.which("caffeinate")
    if program is None:
        yield
        return
    argv, nothing = [program, "-i", "-w", str(os.getpid())], subprocess.DEVNULL  # -w: it ends if we are killed
    with subprocess.Popen(argv, stdin=nothing, stdout=nothing, stderr=nothing) as child:
        try:
            yield
        finally:
            child.kill()


class _Stream:
    """One output stream of a child, which is masked, written to a file and cut into lines."""

    def __init__(self, file: IO[bytes], mask: Mask, on_line: Callable[[str], None] | None) -> None:
        self.size = 0
        self.tail = b""
        self._file, self._mask, self._on_line = file, mask, on_line
        self._held_back = b""
        self._line = bytearray()

    def take(self, chunk: bytes) -> None:
        """Take the next chunk. An empty one is the end of the stream."""
        if chunk:
            ready, self._held_back = self._mask.split_stream(self._held_back + chunk)
        else:
            ready, self._held_back = self._mask.content(self._held_back), b""
        self._file.write(ready)
        self._file.flush()
        self.size += len(ready)
        self.tail = (self.tail + ready[-_TAIL:])[-_TAIL:]
        if self._on_line:
            *ended, rest = (ready if chunk else ready + b"\n").split(b"\n")
            for piece in ended:
                if line := self._line + piece:
                    self._on_line(markup.decode(bytes(line)))
                self._line.clear()
            self._line += rest[: max(0, _MAX_LINE_BYTES - len(self._line))]


def run(command: Command, supervision: Supervision) -> Ending:
    """Run the command to its end, and end all that it started. Raises OSError if it cannot be started."""
    tracker = None if command.is_contained else _tracker(supervision.mark)
    out_file, err_file = (Path(f"{supervision.transcript}{suffix}") for suffix in (".out", ".err"))
    with ExitStack() as stack:
        out = _Stream(stack.enter_context(out_file.open("wb")), supervision.mask, supervision.on_line)
        err = _Stream(stack.enter_context(err_file.open("wb")), supervision.mask, None)
        child = stack.enter_context(_start(command, stack))
        selector = stack.enter_context(selectors.DefaultSelector())
        for pipe, stream in ((child.stdout, out), (child.stderr, err)):
            assert pipe
            selector.register(pipe, selectors.EVENT_READ, stream)
        try:
            if tracker:
                tracker.write_pid_file(child.pid, out_file.with_name("child"))
            cut_short = _follow(child, selector, supervision, tracker)
        finally:
            if child.poll() is None:
                tracker = tracker or _tracker(supervision.mark)
                tracker.scan(child.pid)
            if tracker:
                tracker.end_all(child.pid)
        # What was written but not yet read. A sandbox's pipes close when the last process in it has been ended.
        for _ in range(64):
            if not (selector.get_map() and _pump(selector, 0 if tracker else _LINGER_SECONDS)):
                break
        out.take(b"")
        err.take(b"")
    return Ending(None if cut_short else child.returncode, cut_short, out_file, markup.decode(err.tail).strip())


def _tracker(mark: str) -> "ProcessTracker":
    from mdauto.integrations.process.reaper import ProcessTracker  # psutil is slow to import

    return ProcessTracker(mark)


def _start(command: Command, stack: ExitStack) -> subprocess.Popen[bytes]:
    stdin: IO[bytes] | int = subprocess.DEVNULL
    if command.stdin:
        from tempfile import TemporaryFile

        stdin = stack.enter_context(TemporaryFile())  # noqa: SIM115  # a file never blocks us, read or not
        stdin.write(command.stdin)
        stdin.seek(0)
    environment = {**command.env, "PWD": str(command.folder)}
    return subprocess.Popen(
        [word.encode(errors="surrogateescape") for word in command.argv],  # contracts are UTF-8, whatever the locale
        cwd=command.folder,
        env={name: value.encode(errors="surrogateescape") for name, value in environment.items()},
        stdin=stdin,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        start_new_session=True,
    )


def _follow(
    child: subprocess.Popen[bytes],
    selector: selectors.BaseSelector,
    supervision: Supervision,
    tracker: "ProcessTracker | None",
) -> str | None:
    """Read the child's output until it exits, or return the reason to end it early."""
    streams = [key.data for key in selector.get_map().values()]
    started = scanned = time.monotonic()
    answered, quiet = None, 0.0005
    while child.poll() is None:
        if selector.get_map():
            _pump(selector, _POLL)
        else:
            time.sleep(quiet := min(quiet * 2, _POLL))
        now = time.monotonic()
        if tracker and now - scanned > 1:  # a child may clear its environment and lose its parent
            tracker.scan(child.pid)
            scanned = now
        answered = answered or (now if supervision.has_answered() else None)
        if reason := supervision.interruption():
            return CutShort.ANSWERED if answered and reason != Reason.STOPPED else reason
        if answered and (now - answered > _LINGER_SECONDS or now - started > supervision.timeout):
            return CutShort.ANSWERED
        if now - started > supervision.timeout:
            return CutShort.TIMEOUT
        if sum(stream.size for stream in streams) > limits.TRANSCRIPT_BYTES:
            return CutShort.FLOOD
    return None


def _pump(selector: selectors.BaseSelector, timeout: float) -> bool:
    """Read a chunk from each pipe that is ready, and return whether any was."""
    ready = selector.select(timeout)
    for key, _ in ready:
        if chunk := os.read(key.fd, 1 << 16):
            key.data.take(chunk)
        else:
            selector.unregister(key.fileobj)
    return bool(ready)
