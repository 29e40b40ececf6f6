"""The names of a run's files under outputs/."""

import posixpath
import re
from collections.abc import Collection
from itertools import count

from mdauto.vocabulary import Decision
from mdauto.workspace.record.receipt import Receipt

FOLDER = "outputs"
PRUNED = f"{FOLDER}/pruned.jsonl"
_DECISION_FILE = rf"\.({'|'.join(Decision)})\.json$"


def folder_of(receipt: Receipt) -> str:
    return f"{FOLDER}/{receipt.date}/{receipt.slug}"


def free_stem(agent: str, taken: Collection[str]) -> str:
    """Return `agent`, then `agent-2`: the first name that no file in the folder starts with."""
    stems = {name.casefold().partition(".")[0] for name in taken}
    return next(stem for stem in (agent if n == 1 else f"{agent}-{n}" for n in count(1)) if stem not in stems)


def free_name(name: str, taken: Collection[str]) -> str:
    """Return `name`, or the like with a number."""
    stem, suffix = posixpath.splitext(name)
    used = {other.casefold() for other in taken}
    names = (name if n == 1 else f"{stem}-{n}{suffix}" for n in count(1))
    return next(name for name in names if name.casefold() not in used)


def beside(output: str, suffix: str) -> str:
    return output.removesuffix(".md") + suffix


def decision_path(output: str, decision: Decision) -> str:
    return beside(output, f".{decision}.json")


def decision_in(path: str) -> Decision | None:
    found = re.search(_DECISION_FILE, path)
    return Decision(found[1]) if found else None
