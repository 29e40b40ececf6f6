"""Reading and writing git's trees, blobs and commits. Paths here are as git names them."""

import hashlib
import os
import time
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from typing import NamedTuple

from mdauto.workspace.git.command import Call, Git

FILE = "100644"
REGULAR = (FILE, "100755")
TREE = "040000"
SUBMODULE = "160000"
COMMITTER_EMAIL = "mdauto@localhost"
_BATCH = 200  # their ids fit in the smallest pipe
_CHUNK = 1 << 20


class Entry(NamedTuple):
    mode: str
    oid: str


Difference = tuple[Entry | None, Entry | None]  # before and after


def batches(items: Iterable[str], size: int = _BATCH) -> Iterator[list[str]]:
    """Yield the items few enough at a time for a command line, and for memory."""
    listed = list(items)
    return (listed[start : start + size] for start in range(0, len(listed), size))


def parse_tree(listing: Call) -> dict[str, Entry]:
    """Return the entries in the output of `ls-tree -z`, by path."""
    entries = {}
    for record in listing.records():
        facts, _, path = record.partition("\t")
        entries[path] = Entry(facts[:6], facts[facts.rindex(" ") + 1 :])
    return entries


def tree_entries(git: Git, commit: str | None, paths: Collection[str], *flags: str) -> dict[str, Entry]:
    entries: dict[str, Entry] = {}
    for batch in batches(paths) if commit else ():
        entries |= parse_tree(git.start("ls-tree", "-z", *flags, str(commit), "--", *batch))
    return entries


def differences(git: Git, before: str, after: str) -> dict[str, Difference]:
    records = git.records("diff-tree", "-r", "-z", "--no-renames", "--ignore-submodules=none", before, after)
    found = {}
    for facts, path in zip(records[::2], records[1::2], strict=True):
        words = facts.lstrip(":").split(" ")
        old, new = (Entry(mode, oid) if int(mode) else None for mode, oid in zip(words[:2], words[2:4], strict=True))
        found[path] = (old, new)
    return found


def renames(git: Git, before: str, after: str) -> dict[str, str]:
    """Return each new name by the old."""
    records = git.records("diff-tree", "-r", "-z", "--find-renames", "--diff-filter=R", "--name-status", before, after)
    return dict(zip(records[1::3], records[2::3], strict=True))


def read_blobs(git: Git, oids: Iterable[str], limit: float = float("inf")) -> Iterator[tuple[str, bytes]]:
    """Yield each blob that exists and has at most `limit` bytes, once."""
    for batch in batches(dict.fromkeys(oids)):
        call = git.start("cat-file", "--batch", "--buffer")
        call.send("".join(f"{oid}\n" for oid in batch).encode())
        stream = call.process.stdout
        assert stream
        for oid in batch:
            last_word = stream.readline().rpartition(b" ")[2].strip()
            if not last_word.isdigit():
                continue
            size = int(last_word)
            if size <= limit:
                yield oid, stream.read(size)
            else:
                for start in range(0, size, _CHUNK):
                    stream.read(min(_CHUNK, size - start))
            stream.read(1)
        call.output()


def blob_id(content: bytes, object_format: str) -> str:
    return hashlib.new(object_format, b"blob %d\0%s" % (len(content), content)).hexdigest()


def format_of(oid: str) -> str:
    return "sha256" if len(oid) == 64 else "sha1"


def write_commit(
    git: Git,
    parent: str | None,
    message: str,
    files: Mapping[str, Entry | None],
    blobs: Iterable[bytes],
    *,
    merging: str | None = None,
    meanwhile: Callable[[], None] = lambda: None,
) -> str:
    """Store the blobs and a commit that sets or deletes `files`. No ref moves and no hook runs."""
    stream = [part for blob in blobs for part in (b"blob\ndata %d\n" % len(blob), blob, b"\n")]
    stream.append(f"commit refs/auto/unnamed\nmark :1\ncommitter mdauto <{COMMITTER_EMAIL}> ".encode())
    stream.append(f"{int(time.time())} {time.strftime('%z')}\n".encode() + _data(message.encode(errors="replace")))
    stream.append(f"from {parent}\n".encode() if parent else b"")
    stream.append(f"merge {merging}\n".encode() if merging else b"")
    for path, entry in sorted(files.items(), key=lambda item: item[1] is not None):
        action = f"M {entry.mode} {entry.oid} " if entry else "D "
        stream.append(action.encode() + _quoted(path) + b"\n")
    stream.append(b"\nget-mark :1\nreset refs/auto/unnamed\n\ndone\n")
    call = git.using("core.ignorecase=false").start("fast-import", "--quiet", "--done")
    call.send(b"".join(stream))
    try:
        meanwhile()
    finally:
        commit = call.output()
    return commit.decode().strip()


def index_info(files: Mapping[str, Entry | None], object_format: str) -> Sequence[str]:
    """Return the records for `update-index -z --index-info`."""
    absent = Entry("0", "0" * len(blob_id(b"", object_format)))
    return [f"{(entry or absent).mode} {(entry or absent).oid}\t{path}" for path, entry in files.items()]


def _data(content: bytes) -> bytes:
    return b"data %d\n%s\n" % (len(content), content)


def _quoted(path: str) -> bytes:
    return b'"%s"' % os.fsencode(path).replace(b"\\", b"\\\\").replace(b'"', b'\\"').replace(b"\n", b"\\n")
