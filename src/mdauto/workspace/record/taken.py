"""The committed record of the items that one run took from its sources. It holds digests, and no names."""

import hashlib
import json
from binascii import b2a_base64
from typing import NamedTuple

from mdauto.workspace.record import outputs

VERSION = 1
GONE = "-"  # the version of a file that was removed
ANY = "*"  # the version of an entry that counts as taken whatever it says
VERSION_LENGTH = 10
ACCEPTED = ".accepted.txt"


class Record(NamedTuple):
    """Each of `items` is a version, followed by the keys that the item is known by."""

    run: str
    order: int  # above that of every record that the run saw, so that no clock decides which is the later
    items: list[list[str]]
    held: bool = False
    comparison: str | None = None
    committed: bool = False  # each of its files was as the branch had it

    def to_bytes(self) -> bytes:
        header = {"version": VERSION} | {key: value for key, value in self._asdict().items() if key != "items"}
        return "".join(f"{line}\n" for line in (json.dumps(header), *map(" ".join, self.items))).encode()

    @classmethod
    def from_bytes(cls, content: bytes) -> "Record":
        """Read what `to_bytes` gave. Raises ValueError, TypeError or KeyError for anything else."""
        first, *lines = content.decode("utf-8-sig").splitlines()
        header = json.loads(first)
        if header["version"] != VERSION:
            raise ValueError("a newer mdauto wrote it")
        known = {key: header[key] for key in ("held", "comparison", "committed")}
        return cls(str(header["run"]), int(header["order"]), [line.split() for line in lines if line.strip()], **known)


def key_of(name: str) -> str:
    """Return the short digest under which an item is recorded."""
    return b2a_base64(hashlib.sha256(name.encode(errors="surrogatepass")).digest()[:9], newline=False).decode()


def folder_of(slug: str) -> str:
    return f"{outputs.FOLDER}/taken/{slug}"


def path_of(slug: str, date: str, run: str) -> str:
    """Return a record's path. A folder for each month keeps the trees that a commit rewrites small."""
    return f"{folder_of(slug)}/{date[:7]}/{run}.txt"


def accepted_copy(path: str) -> str:
    """Return where an acceptance repeats a held run's record, so that it stands if the run's own commit is reverted."""
    return path.removesuffix(".txt") + ACCEPTED
