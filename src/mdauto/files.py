"""Files that are written whole or not at all, and read without following what a run may have planted."""

import fcntl
import json
import os
import shutil
import stat
import sys
from binascii import a2b_base64, b2a_base64
from contextlib import suppress
from pathlib import Path
from typing import IO, Any


def read(file: Path) -> bytes | None:
    try:
        return file.read_bytes()
    except (FileNotFoundError, NotADirectoryError):
        return None


def read_regular(file: Path, limit: int) -> bytes | None:
    """Return up to `most` bytes of a plain file; None for a link, a pipe, a folder or nothing."""
    if not is_regular(file):
        return None
    with file.open("rb") as stream:
        return stream.read(min(limit, os.fstat(stream.fileno()).st_size))


def read_end(file: Path, limit: int) -> bytes:
    """Return at most the last `limit` bytes of a file, or none if it is missing."""
    with suppress(FileNotFoundError), file.open("rb") as stream:
        stream.seek(max(0, os.fstat(stream.fileno()).st_size - limit))
        return stream.read(limit)
    return b""


def status(file: Path) -> os.stat_result | None:
    try:
        return file.lstat()
    except (FileNotFoundError, NotADirectoryError):
        return None


def is_regular(file: Path) -> bool:
    found = status(file)
    return found is not None and stat.S_ISREG(found.st_mode)


def obstacle(root: Path, path: str) -> str | None:
    """Return the first of the path's folders that is a link or a file."""
    parts = path.split("/")
    for depth in range(1, len(parts)):
        folder = "/".join(parts[:depth])
        found = status(root / folder)
        if found is None:
            return None
        if not stat.S_ISDIR(found.st_mode):
            return folder
    return None


def write_durably(file: Path, content: bytes) -> None:
    with file.open("wb") as stream:
        stream.write(content)
        flush(stream)


def flush(stream: IO[bytes]) -> None:
    """Make what was written outlast a loss of power."""
    stream.flush()
    os.fsync(stream.fileno())
    if hasattr(fcntl, "F_FULLFSYNC"):  # on macOS, fsync leaves the data in the drive's own cache
        with suppress(OSError):  # some file systems, such as network ones, offer no more than fsync
            fcntl.fcntl(stream, fcntl.F_FULLFSYNC)


def draft_beside(file: Path) -> Path:
    return file.with_name(f".auto-{os.getpid()}-{os.urandom(4).hex()}.tmp")


def replace(file: Path, content: bytes, *, private: bool = False) -> None:
    """Write beside one of mdauto's own files, then rename over it. A person's file takes `lander.rewrite`."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = draft_beside(file)
    try:
        if private:
            draft.touch(0o600)
        write_durably(draft, content)
        with suppress(FileNotFoundError):
            shutil.copymode(file, draft)
        draft.replace(file)
    finally:
        draft.unlink(missing_ok=True)


def remove(path: Path) -> None:
    """Delete a file, link or tree, even one that a run made read-only."""
    found = status(path)
    if found is None:
        return
    if not stat.S_ISDIR(found.st_mode):
        path.unlink(missing_ok=True)
        return
    try:
        shutil.rmtree(path)
    except PermissionError:
        path.chmod(0o700)
        for child in path.iterdir():
            remove(child)
        path.rmdir()


def walk(folder: Path) -> list[str]:
    """Return everything below a folder that is not itself a folder, as relative paths. Links are not followed."""
    found: list[str] = []
    for parent, folders, names in os.walk(folder):
        folders[:] = [name for name in folders if name != ".git"]
        links = [name for name in folders if os.path.islink(os.path.join(parent, name))]
        inside = os.path.join(parent[len(str(folder)) + 1 :], "")
        found += [inside + name for name in names + links if name != ".git"]
    return found


def to_json(value: Any) -> bytes:
    return json.dumps(value, default=lambda content: {"\0base64": b2a_base64(content).decode()}).encode()


def from_json(content: bytes) -> Any:
    """Return what `to_json` was given, bytes included."""
    return json.loads(content, object_hook=_bytes_again)


def save_json(file: Path, value: Any) -> None:
    """Store a value, for `damage.load` to read."""
    replace(file, to_json(value))


def _bytes_again(value: dict[str, Any]) -> Any:
    return a2b_base64(value["\0base64"]) if "\0base64" in value else value


def cache_folder() -> Path:
    """Return mdauto's folder in the user's cache. Every run asks, and platformdirs is slow to import."""
    usual = Path.home() / ("Library/Caches" if sys.platform == "darwin" else ".cache")
    named = os.environ.get("XDG_CACHE_HOME", "")
    return Path(named if os.path.isabs(named) else usual, "mdauto").resolve()
