"""Searching runs' reports, summaries and changed paths. Private reports count on the machine that keeps them."""

import re
import unicodedata
from collections.abc import Iterator

from mdauto import files, limits, markup
from mdauto.errors import AutoError
from mdauto.run import report
from mdauto.workspace.db import texts
from mdauto.workspace.git import objects
from mdauto.workspace.git.conversion import Conversions
from mdauto.workspace.record.receipt import Receipt
from mdauto.workspace.workspace import Workspace

_BATCH = 1000


def prepared(workspace: Workspace, phrase: str) -> str:
    """Bring the runs' texts up to date, and return the value of the filter `text` that finds this phrase."""
    if not (wanted := _folded(phrase)):
        raise AutoError("There is nothing to search for.", "Give a word or a phrase.")
    workspace.history.refresh()
    stamps = texts.lacking(workspace.database)
    for batch in objects.batches(stamps, _BATCH):
        found = _texts(workspace, workspace.history.anywhere(runs=batch))
        texts.store(workspace.database, [(run, stamps[run], text) for run, text in found])
    return wanted


def text_of(receipt: Receipt, notes: str, its_report: str) -> str:
    """Return what a search sees of a run. Of the runner's own words, that is only the pages that a held run names."""
    held = [markup.plain(paths) for paths in re.findall(r"(?m)^It would change: (.*)", notes)]
    title = (receipt.labels or {}).get("title") or ""
    return "\n".join(map(_folded, [receipt.summary or "", title, *receipt.changed, *held, its_report]))


def _folded(text: str) -> str:
    """Return a text as it is whatever its case, line breaks and way of encoding accents."""
    return " ".join(unicodedata.normalize("NFKC", text.encode(errors="replace").decode()).casefold().split())


def _texts(workspace: Workspace, runs: list[Receipt]) -> Iterator[tuple[str, str]]:
    pruned: dict[str, Receipt] = {}
    for run in runs:
        if run.bare or not run.output:
            body = report.body_of(workspace, run, private_too=True) if run.attempts else ""
            yield run.run, text_of(report.in_full(workspace, run), *report.split(body))
        elif report.is_output_of(run, content := files.read_regular(workspace.root / run.output, limits.PAGE_BYTES)):
            yield run.run, text_of(run, *report.split(report.body_in(content or b"")))
        else:
            pruned[f"{run.commit}:{workspace.repo.full(run.output)}"] = run
    conversions = Conversions(workspace.repo, [str(run.output) for run in pruned.values()])
    blobs = dict(objects.read_blobs(workspace.repo.git, pruned, limits.PAGE_BYTES))
    for name, run in pruned.items():
        content = conversions.readable(str(run.output), name, blobs[name]) if name in blobs else b""
        yield run.run, text_of(run, *report.split(report.body_in(content)))
