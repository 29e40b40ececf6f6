"""The lines that a patch adds and removes, as text."""

import os
import re
from collections.abc import Iterator
from typing import NamedTuple

from mdauto.workspace.git.repository import Repository

# Whatever a person's settings say, so that every machine reads the same lines.
FLAGS = (
    *("--patch", "--unified=0", "--inter-hunk-context=0", "--diff-algorithm=histogram", "--no-renames", "--no-color"),
    *("--no-ext-diff", "--no-textconv", "--no-relative", "--src-prefix=a/", "--dst-prefix=b/"),
)
# The first commit of a shallow clone would seem to have written everything.
SETTINGS = ("core.quotePath=false", "log.follow=false", "log.showRoot=false")


class Hunk(NamedTuple):
    """Neighbouring lines of a page, without the blank ones."""

    path: str
    removed: list[bytes]
    added: list[bytes]


def hunks_in(repo: Repository, patch: bytes) -> Iterator[Hunk]:
    for file in re.split(rb"(?m)^diff --git ", patch)[1:]:
        names = file.partition(b"\n")[0]  # the same name twice
        name = re.sub(rb'^"|"$|\\(.)', rb"\1", names[: len(names) // 2]).removeprefix(b"a/")
        for lines in re.findall(rb"(?m)(?:^[-+\\].*\n)+", file.partition(b"\n@@")[2]):
            yield Hunk(repo.relative(os.fsdecode(name)), _marked(lines, b"-"), _marked(lines, b"+"))


def _marked(lines: bytes, mark: bytes) -> list[bytes]:
    return [line[1:].removesuffix(b"\r") for line in lines.split(b"\n") if line[:1] == mark and line[1:].strip()]
