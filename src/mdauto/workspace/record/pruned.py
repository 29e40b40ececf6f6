"""outputs/pruned.jsonl: a line for each `auto prune`, with the ids and keys of the runs that it removed.

A shallow clone has no other way to know that those keys are used, nor a squash which of its deletions were reverts.
"""

import json
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress

from mdauto import markup
from mdauto.vocabulary import RunTrigger
from mdauto.workspace.record.receipt import Receipt

_KEPT = ("run", "slug", "key", "status", "reason", "test", "started", "finished")


def line(before: str, removed: Iterable[str], runs: Iterable[Receipt]) -> bytes:
    """Return the line for a prune of these runs. An event's key is left out, since its rule keeps it on one machine."""
    keyed = [run.to_json() for run in runs if run.key and run.trigger != RunTrigger.EVENT]
    keys = [{name: run[name] for name in _KEPT} for run in keyed]
    return json.dumps({"before": before, "runs": " ".join(sorted(removed)), "keys": keys}).encode() + b"\n"


def ids(content: bytes) -> set[str]:
    return {run for listed in re.findall(r'"runs": "([\w ]*)"', markup.decode(content)) for run in listed.split()}


def keyed_runs(content: bytes) -> Iterator[Receipt]:
    """Yield what is kept of each pruned run that had a key."""
    for each in content.splitlines():
        with suppress(ValueError, LookupError, TypeError):  # a line that a person has damaged hides no other
            yield from [Receipt.from_json(run) for run in json.loads(each)["keys"]]
