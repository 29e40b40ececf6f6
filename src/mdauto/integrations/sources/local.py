"""Listing files, folders and globs, with a digest of each file's content."""

import hashlib
import os
import stat
import time
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import NamedTuple

from mdauto.contract.targets import is_glob
from mdauto.integrations.sources.model import CannotRead, digest_of
from mdauto.integrations.sources.walking import Walk
from mdauto.markup import some

# The coarsest file systems keep times to two seconds, so a younger file can change again and look the same.
SETTLING_NS = 3_000_000_000
DIGEST_LENGTH = 20
# By path, the digest of a file's content, followed by a cache key that saves reading it again.
Files = dict[str, str]


class Listing(NamedTuple):
    files: Files
    unread: str  # names what could not be read


def list_files(root: Path, source: str, known: Files, is_ours: Callable[[str], bool]) -> Listing:
    """Return the files of a file, folder or glob. `known` is the last listing. Raises CannotRead.

    `is_ours` is asked about new files by their workspace paths, and leaves them out unless the source names them.
    """
    top = os.path.realpath(root)
    inside, failures = os.path.join(top, ""), dict[str, str]()

    def failed(path: str, error: OSError) -> None:
        failures[path] = error.strerror or str(error)

    owned = _ownership_test(top, is_ours)
    paths = _paths(top, source, Walk(top, failed, known), known, owned)
    now = _untouched(top, paths, known)
    for path in [path for path in paths if path not in now] if len(now) < len(paths) else ():
        try:
            if found := record(path if path[0] == "/" else inside + path, known.get(path, "")):
                now[path] = found
        except (FileNotFoundError, NotADirectoryError):
            continue  # deleted since it was listed, or only supposed by the end of a glob
        except OSError as error:
            failed(path, error)

    unread = some([f"{path or '.'}: {cause}" for path, cause in sorted(failures.items())], 3)
    if failures and not now:
        raise CannotRead(unread)
    if failures:  # what could not be read was not removed
        folders = tuple(os.path.join(path, "") for path in failures)
        now |= {path: known[path] for path in known.keys() - now.keys() if path in failures or path.startswith(folders)}
    return Listing(now, unread)


def _untouched(top: str, paths: list[str], known: Files) -> Files:
    """Return the known records that still hold, with as little work for each as can be."""
    found, lstat, folder = Files(), os.lstat, os.open(top, os.O_RDONLY)
    try:
        for path in paths if known else ():
            try:
                if (its := known[path]).endswith(_cache_key(lstat(path, dir_fd=folder))):
                    found[path] = its
            except (KeyError, OSError):  # `record` looks again
                continue
    finally:
        os.close(folder)
    return found


def _cache_key(status: os.stat_result) -> str:
    """The ctime gives away a tool that puts the mtime back."""
    return f" {hash((status.st_size, status.st_mtime_ns, status.st_ctime_ns))}"


def differences(known: Files, now: Files) -> dict[str, str]:
    """Return, by path, whether a file was added, changed or removed between two listings."""
    found = {path: "removed" for path in known if path not in now}
    for path in [path for path, its in now.items() if known.get(path) is not its]:
        if path not in known:
            found[path] = "added"
        elif known[path][:DIGEST_LENGTH] != now[path][:DIGEST_LENGTH]:
            found[path] = "changed"
    return found


def _paths(top: str, source: str, walk: Walk, known: Files, is_ours: Callable[[str], bool]) -> list[str]:
    path = os.path.expanduser(source)
    file = os.path.join(top, path)
    if is_glob(path) and not os.path.lexists(file):
        return [found for found in dict.fromkeys(walk.matching(path)) if found in known or not is_ours(found)]
    try:
        mode = os.stat(file).st_mode
    except OSError as error:
        raise CannotRead(error.strerror or str(error)) from error
    path = str(Path(path))
    if stat.S_ISDIR(mode):
        return [found for found in walk.below("" if path == "." else path) if found in known or not is_ours(found)]
    if not stat.S_ISREG(mode):
        raise CannotRead("Neither a file nor a folder")
    return [path]


def _ownership_test(top: str, is_ours: Callable[[str], bool]) -> Callable[[str], bool]:
    """Return `is_ours` for a path however it is spelled: absolute, with `..`, or by way of a link."""
    inside = os.path.join(top, "")
    real_folder = cache(lambda folder: os.path.join(os.path.realpath(os.path.join(top, folder)), ""))

    def owned(path: str) -> bool:
        folder, slash, name = path.rpartition("/")
        file = real_folder(folder or slash) + name
        places = [file, os.path.realpath(file)] if os.path.islink(file) else [file]
        return any(place.startswith(inside) and is_ours(place[len(inside) :]) for place in places)

    return owned


def record(file: str, known: str = "") -> str | None:
    """Return a file's digest and cache key, or None for a pipe, a socket or a device, which is never opened."""
    status = os.lstat(file)
    if not stat.S_ISREG(status.st_mode):
        if not stat.S_ISLNK(status.st_mode):
            return None
        if not os.path.isfile(file):
            return digest_of(os.readlink(file))[:DIGEST_LENGTH]
        status = os.stat(file)
    cache_key = _cache_key(status)
    if known.endswith(cache_key):
        return known
    settled = time.time_ns() - max(status.st_mtime_ns, status.st_ctime_ns) > SETTLING_NS
    # Not blocking, in case a pipe has just taken the file's place.
    with open(file, "rb", buffering=0, opener=lambda name, flags: os.open(name, flags | os.O_NONBLOCK)) as stream:
        if not stat.S_ISREG(os.fstat(stream.fileno()).st_mode):
            return None
        digest = hashlib.file_digest(stream, "sha256").hexdigest()[:DIGEST_LENGTH]
    return digest + cache_key if settled else digest
