"""Running one child to its end: its output goes to disk, masked, and nothing that it started outlives it."""

import os
import selectors
import subprocess
import time
from collections.abc import Callable, Mapping, Sequence
from contextlib import ExitStack
from pathlib import Path
from typing import IO, NamedTuple

from mdauto import limits, markup
from mdauto.integrations.masking import Mask
from mdauto.vocabulary import Reason

_POLL = 0.05
_AFTER_ITS_ANSWER = 3.0
_LONGEST_LINE = 16 * limits.MB
_TAIL = 4 * limits.KB


class Command(NamedTuple):
    argv: Sequence[str]
    folder: Path
    env: Mapping[str, str]
    stdin: bytes = b""


class Supervision(NamedTuple):
    mark: str  # the id in the child's environment
    transcript: Path  # `.out` and `.err` are added
    timeout: float
    mask: Mask
    interruption: Callable[[], str | None] = lambda: None
    on_line: Callable[[str], None] | None = None
    has_answered: Callable[[], bool] = lambda: False


class Ending(NamedTuple):
    """`cut_short` is timeout, flood, answered or the interruption's reason. Then there is no exit code."""

    exit_code: int | None
    cut_short: str | None
    stdout_file: Path
    stderr_tail: str

    def stdout(self, limit: int) -> bytes:
        with self.stdout_file.open("rb") as stream:
            return stream.read(min(limit, self.stdout_file.stat().st_size))

    def last_words(self) -> str:
        with self.stdout_file.open("rb") as stream:
            stream.seek(max(0, self.stdout_file.stat().st_size - _TAIL))
            return "\n".join(filter(None, (markup.decode(stream.read()).strip(), self.stderr_tail)))


def shell(command: str) -> list[str]:
    return ["/bin/sh", "-c", command]


class _Stream:
    def __init__(self, file: IO[bytes], mask: Mask, on_line: Callable[[str], None] | None) -> None:
        self.size = 0
        self.tail = b""
        self._file, self._mask, self._on_line = file, mask, on_line
        self._held_back = b""
        self._line = bytearray()

    def take(self, chunk: bytes) -> None:
        """An empty chunk is the end."""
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
            self._line += rest[: max(0, _LONGEST_LINE - len(self._line))]


def run(command: Command, supervision: Supervision) -> Ending:
    """Raises OSError if the program cannot be started."""
    from mdauto.integrations.process import reaper

    watch = reaper.Watch(supervision.mark)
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
            reaper.remember(child.pid, out_file.with_name("child"))
            cut_short = _follow(child, selector, supervision, lambda: watch.look(child.pid))
        finally:
            if child.poll() is None:
                watch.look(child.pid)
            watch.end_all(child.pid)
        for _ in range(64):  # what was written but not yet read
            if not _pump(selector, 0):
                break
        out.take(b"")
        err.take(b"")
    return Ending(None if cut_short else child.returncode, cut_short, out_file, markup.decode(err.tail).strip())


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
    child: subprocess.Popen[bytes], selector: selectors.BaseSelector, supervision: Supervision, look: Callable[[], None]
) -> str | None:
    streams = [key.data for key in selector.get_map().values()]
    started = looked = time.monotonic()
    answered, quiet = None, 0.0005
    while child.poll() is None:
        if selector.get_map():
            _pump(selector, _POLL)
        else:
            time.sleep(quiet := min(quiet * 2, _POLL))
        now = time.monotonic()
        if now - looked > 1:  # a child may clear its environment and lose its parent
            look()
            looked = now
        answered = answered or (now if supervision.has_answered() else None)
        if reason := supervision.interruption():
            return "answered" if answered and reason != Reason.STOPPED else reason
        if answered and (now - answered > _AFTER_ITS_ANSWER or now - started > supervision.timeout):
            return "answered"
        if now - started > supervision.timeout:
            return "timeout"
        if sum(stream.size for stream in streams) > limits.TRANSCRIPT_BYTES:
            return "flood"
    return None


def _pump(selector: selectors.BaseSelector, timeout: float) -> bool:
    ready = selector.select(timeout)
    for key, _ in ready:
        if chunk := os.read(key.fd, 1 << 16):
            key.data.take(chunk)
        else:
            selector.unregister(key.fileobj)
    return bool(ready)
