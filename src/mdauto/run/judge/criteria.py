"""The promotion criteria that need only the changes. Each gives the sentence that says why not, or None."""

from collections.abc import Sequence

from mdauto import markup, text
from mdauto.contract.model import Contract, Promote
from mdauto.contract.targets import Targets
from mdauto.vocabulary import Reason
from mdauto.wiki import pages
from mdauto.workspace.record.outcome import PageChange

_MIN_GUARDED_LINES = 20  # lines


def first_objection(
    contract: Contract, changes: Sequence[PageChange], targets: Targets, always: str | None
) -> tuple[Reason, str] | None:
    """Return the reason to hold, and its sentence. `always` is why this run is reviewed whatever it changed."""
    objections = (
        (Reason.SHRINK, _shrink(contract.promote, changes)),
        (Reason.TOO_MANY_PAGES, _too_many(contract.promote, changes)),
        (Reason.BROKEN_PAGE, next(filter(None, map(_broken, changes)), None)),
        (Reason.REVIEW, always or _protected(contract, changes, targets)),
    )
    return next(((reason, sentence) for reason, sentence in objections if sentence), None)


def _shrink(promote: Promote, changes: Sequence[PageChange]) -> str | None:
    if promote.max_shrink >= 1:
        return None
    created = [_lines(page.new or b"") for page in changes if page.base is None]
    for page in changes:
        if page.base is None:
            continue
        if page.new is None and not _take_renamed(_lines(page.base), created, promote.max_shrink):
            return f"{markup.inline(page.path)} would be deleted."
        if page.new is not None and len(page.base.splitlines()) >= _MIN_GUARDED_LINES:
            lost = 1 - len(text.to_lf(page.new)) / len(text.to_lf(page.base))
            if lost > promote.max_shrink:
                limit = f"`max_shrink` is {promote.max_shrink:.0%}"
                return f"{markup.inline(page.path)} would lose {lost:.0%} of its size, and {limit}."
    return None


def _lines(content: bytes) -> set[bytes]:
    return set(filter(None, content.splitlines()))


def _take_renamed(old: set[bytes], created: list[set[bytes]], max_shrink: float) -> bool:
    """Return whether a new page keeps enough of a deleted one's lines to be its rename, and use that page up."""
    needed = sum(map(len, old)) * (1 - max_shrink)
    for new in created:
        if sum(map(len, old & new)) >= needed:
            created.remove(new)
            return True
    return False


def _too_many(promote: Promote, changes: Sequence[PageChange]) -> str | None:
    if len(changes) <= promote.max_pages:
        return None
    return f"{markup.counted(len(changes), 'page')} would change, and `max_pages` is {promote.max_pages}."


def _broken(page: PageChange) -> str | None:
    base, name = page.base or b"", markup.inline(page.path)
    if page.new is None:
        return None
    if text.count_conflict_markers(page.new) > text.count_conflict_markers(base):
        return f"{name} would gain conflict markers."
    header = pages.raw_frontmatter(page.new)
    if not header and pages.is_page(page.path) and _is_pushed_down(base, page.new):
        return f"The frontmatter of {name} would be broken: it would no longer start the page."
    untouched = header == pages.raw_frontmatter(base) if header else b"---" not in page.new[:6]
    if pages.is_page(page.path) and not untouched and (fault := _fault(page.new)) and not _fault(base):
        return f"The frontmatter of {name} would be broken: {markup.inline(fault)}."
    return None


def _is_pushed_down(base: bytes, new: bytes) -> bool:
    header = pages.raw_frontmatter(base)
    return header is not None and text.to_lf(header).removeprefix(b"\xef\xbb\xbf").rstrip() in text.to_lf(new)


def _fault(content: bytes) -> str | None:
    header = pages.raw_frontmatter(content)
    try:
        pages.split(markup.decode(header or content))
    except ValueError as error:
        return str(error) if header else "it is never closed"
    return None


def _protected(contract: Contract, changes: Sequence[PageChange], targets: Targets) -> str | None:
    paths = [page.path for page in changes] + [path for step in contract.generates for path in step.paths]
    protected = [markup.inline(path) for path in paths if targets.is_protected(path)]
    return f"A change to a protected path is always reviewed: {markup.some(protected)}." if protected else None
