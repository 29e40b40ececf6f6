"""The system's means of changing a file that a program may be saving: renames that drop nothing, and leases."""

import ctypes
import errno
import fcntl
import os
import signal
import sys
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from mdauto import files

_LIBC = ctypes.CDLL(None, use_errno=True)
_HERE = -100  # AT_FDCWD
_EXCHANGE, _NO_REPLACE = 2, 4 if sys.platform == "darwin" else 1
_UNSUPPORTED = (errno.EINVAL, errno.ENOSYS, errno.ENOTSUP, errno.EOPNOTSUPP)


class Seen(NamedTuple):
    """A file's content, and whether a program had it open for writing. None where the system does not say."""

    content: bytes | None
    is_open: bool | None


def _rename(source: Path, target: Path, flag: int) -> bool:
    """Rename with a flag. Return False if the system or the file system lacks it."""
    sys.audit("os.rename", source, target, -1, -1)
    if hasattr(_LIBC, "renamex_np"):
        failed = _LIBC.renamex_np(bytes(source), bytes(target), flag)
    elif hasattr(_LIBC, "renameat2"):
        failed = _LIBC.renameat2(_HERE, bytes(source), _HERE, bytes(target), flag)
    else:
        return False
    if failed and (code := ctypes.get_errno()) not in _UNSUPPORTED:
        raise OSError(code, os.strerror(code), str(target))
    return not failed


def exchange(one: Path, other: Path) -> bool:
    """Give two files each other's names in one step. Return False where that cannot be done."""
    return _rename(one, other, _EXCHANGE)


def rename_new(source: Path, target: Path) -> None:
    """Rename a file, or raise FileExistsError if the name is taken."""
    if _rename(source, target, _NO_REPLACE):
        return
    link_or_copy(source, target)
    source.unlink()


def link_or_copy(source: Path, target: Path) -> None:
    """Give a file a second name, or raise FileExistsError. Without hard links, as on exFAT and SMB, it is copied."""
    try:
        os.link(source, target, follow_symlinks=False)
    except OSError as error:
        if error.errno not in (errno.EPERM, errno.EACCES, *_UNSUPPORTED):
            raise
        content = source.read_bytes()
        with target.open("xb") as stream:
            try:
                stream.write(content)
                files.flush(stream)
            except OSError:
                target.unlink()  # half a copy would pass for somebody else's file
                raise


def create(file: Path, content: bytes) -> None:
    """Write a new file whole, or raise FileExistsError."""
    file.parent.mkdir(parents=True, exist_ok=True)
    draft = files.draft_beside(file)
    try:
        files.write_durably(draft, content)
        rename_new(draft, file)
    finally:
        draft.unlink(missing_ok=True)


def look(file: Path) -> Seen:
    """Read a file under a lease, which Linux grants only while nobody writes, so the content is no half of a save."""
    try:
        stream = file.open("rb")
    except (FileNotFoundError, NotADirectoryError):
        return Seen(None, False)
    with stream:
        is_open = None
        if sys.platform == "linux":
            with suppress(OSError):  # another user's file, or a file system without leases
                # A writer's arrival is signalled, by default with SIGIO, which would end this process.
                fcntl.fcntl(stream, fcntl.F_SETSIG, signal.SIGURG)
                try:
                    fcntl.fcntl(stream, fcntl.F_SETLEASE, fcntl.F_RDLCK)
                    is_open = False
                except BlockingIOError:
                    is_open = None if _is_remote(stream.fileno()) else True
        return Seen(stream.read(), is_open)


def _is_remote(descriptor: int) -> bool:
    """Return whether a file is on NFS or SMB, which refuse a lease in the same words when the server gave them none."""
    facts = ctypes.create_string_buffer(256)  # struct statfs, which starts with the file system's type
    _LIBC.fstatfs(descriptor, facts)
    return int.from_bytes(facts.raw[:4], sys.byteorder) in (0x6969, 0xFF534D42, 0xFE534D42)


def open_anywhere() -> set[str]:
    """Return the paths that programs have open. It asks every process, so it is only for where leases do not tell."""
    import psutil

    return {file.path for process in psutil.process_iter(["open_files"]) for file in process.info["open_files"] or ()}
