"""The promotion criteria that run no command. Each gives the sentence that says why not, or None."""

from collections.abc import Sequence

from mdauto import markup, text
from mdauto.contract.model import Contract, Promote
from mdauto.contract.targets import Targets
from mdauto.vocabulary import Reason
from mdauto.wiki import pages
from mdauto.workspace.record.outcome import PageChange


def first_objection(
    contract: Contract,
    changes: Sequence[PageChange],
    targets: Targets,
    always: str | None,
    loss: str | None,
    links: str | None = None,
    unsourced: str | None = None,
) -> tuple[Reason, str] | None:
    """Return the reason to hold, and its sentence.

    `always` is why this run is reviewed whatever it changed, `loss` what `damage` found, `links` what
    `broken_links` did, and `unsourced` what `evidence` did.
    """
    objections = (
        (Reason.SHRINK, loss),
        (Reason.TOO_MANY_PAGES, _too_many(contract.promote, changes)),
        (Reason.BROKEN_PAGE, next(filter(None, map(_broken, changes)), None)),
        (Reason.BROKEN_LINK, links),
        (Reason.EVIDENCE, unsourced),
        (Reason.REVIEW, always or _protected(contract, changes, targets)),
    )
    return next(((reason, sentence) for reason, sentence in objections if sentence), None)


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
    if not header and pages.is_page(page.path) and pages.raw_frontmatter(base) and not _fault(page.new):
        return f"{name} would lose its frontmatter."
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
