"""The criterion `evidence`, and what the receipt, the output and this machine keep of it."""

from mdauto import files, limits, markup
from mdauto.integrations.sources import credentials
from mdauto.run.judge.evidence.gathering import Gathering
from mdauto.run.judge.evidence.origins import Origins, decoded
from mdauto.run.marks import Kept, Mark
from mdauto.run.run import Run
from mdauto.wiki import claims, pages, tokens
from mdauto.wiki.lookup import Lookup
from mdauto.workspace.git import objects
from mdauto.workspace.journal import EVIDENCE
from mdauto.workspace.record.receipt import PRIVATE_CLAIM, Unsourced
from mdauto.workspace.scratch import sources
from mdauto.workspace.scratch.checkout import Checkout

_IN_OUTPUT, _KEPT = 10, 2000


def record(run: Run, checkout: Checkout) -> str | None:
    """Fill in the receipt's `read` and `unsourced`, and return the sentence that holds the run, or None."""
    origins = Origins(run, checkout)
    run.receipt.read = [_shown(run, name) for name in _public_sources(run, origins)][: limits.LISTED_SOURCES]
    marks, gaps = _marks(run, origins) if run.contract.evidence != "off" else ([], [])
    missing = [mark for mark in marks if mark.source is None]
    kept = sorted(marks, key=lambda mark: mark.source is not None)[:_KEPT]
    files.save_json(run.folder / EVIDENCE, Kept(kept, [_shown(run, name) for name in _all_sources(run, origins)]))
    if not missing:
        return None
    private = {page.path for page in run.outcome.pages if page.private}
    run.receipt.unsourced = listed = [
        Unsourced(
            path=run.mask.text(mark.path), line=mark.line, text=PRIVATE_CLAIM if mark.path in private else mark.text
        )
        for mark in missing[: limits.LISTED_CLAIMS]
    ]
    lines = [f"- {markup.inline(each['path'])}:{each['line']}: {markup.inline(each['text'])}" for each in listed]
    more = [f"- and {len(missing) - _IN_OUTPUT:,} more"] if len(missing) > _IN_OUTPUT else []
    heading = " ".join(
        [f"Not found in what the run read: {len(missing):,} of {markup.counted(len(marks), 'claim')}.", *gaps]
    )
    run.note("\n".join([heading, "", *lines[:_IN_OUTPUT], *more]))
    if run.contract.evidence != "require":
        return None
    return (
        f"`promote.evidence` is `require`, and it would add {markup.counted(len(missing), 'claim')} without a source."
    )


def _marks(run: Run, origins: Origins) -> tuple[list[Mark], list[str]]:
    added = [
        (page.path, claim)
        for page in run.outcome.pages
        if pages.is_page(page.path) or page.path.lower().endswith(".txt")
        for claim in claims.added(decoded(page.base), decoded(page.new), run.receipt.date)
    ]
    if not added:
        return [], []
    lookup = Lookup(claim for _, claim in added)
    gathering = Gathering(run, origins, lookup)
    gathering.go_through()
    marks = []
    for path, claim in added:
        source, passage = (
            (_shown(run, each, 600) for each in found) if (found := lookup.passage(claim)) else (None, None)
        )
        marks.append(Mark(path, claim.line, _shown(run, claim.text), source, passage))
    return marks, list(gathering.gaps)


def _shown(run: Run, text: str, width: int = 200) -> str:
    """Return a text on one line, without secrets or the credentials of its URLs."""
    for url in reversed(list(tokens.urls(text))):
        text = text[: url.start] + credentials.shown(text[url.start : url.end]) + text[url.end :]
    return markup.one_line(run.mask.text(text), width)


def _as_named(run: Run, origins: Origins) -> list[str]:
    """Return the sources as the contract names them, which is public. Of a queue, only those that had news."""
    repo, changes = run.workspace.repo, origins.context.get("changes")
    if run.contract.takes_items and changes:
        return [each["source"] for each in changes if "://" in each["source"]]
    urls = [
        source[url.start : url.end] for source in run.contract.sources for url in tokens.urls(source) if url.is_telling
    ]
    return [*(source for source in run.contract.sources if sources.paths_of(repo, source)), *urls]


def _all_sources(run: Run, origins: Origins) -> list[str]:
    changes = origins.context.get("changes", ())
    entries = [entry["link"] for each in changes for key in ("new", "updated") for entry in each.get(key, ())]
    return list(dict.fromkeys([*origins.handed(), *filter(None, entries), *_as_named(run, origins)]))


def _public_sources(run: Run, origins: Origins) -> list[str]:
    """Return what the run was handed. A feed stands for its entries, and a source for files that are not published."""
    repo, handed = run.workspace.repo, origins.handed()
    inside = [repo.full(path) for path in handed if sources.is_inside(repo, path)]
    published = objects.tree_entries(repo.git, _published_commit(run), inside) if inside else {}
    names = [path for path in handed if repo.full(path) in published]
    for change in origins.context.get("changes", ()):
        if change["source"] in run.contract.sources and {*change.get("added", ()), *change.get("changed", ())} - {
            *names
        }:
            names.append(change["source"])
    return list(dict.fromkeys([*names, *_as_named(run, origins)]))


def _published_commit(run: Run) -> str | None:
    return run.outcome.base_commit
